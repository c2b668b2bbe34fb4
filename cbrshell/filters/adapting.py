"""Making new filters from old without a goal: shifting, and mapping an operation onto the rules."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.filter import Filter, as_filter
from cbrshell.filters.matrix import GREY, Matrix, tally
from cbrshell.images.depth import as_image
from cbrshell.support.arrays import Array
from cbrshell.support.checks import number
from cbrshell.support.lazy import cv2

FLAT = 0.01  # grey levels: the deviation below which a result is constant, and says nothing about a gain
WIDTHS = (1, 4, 16, 64)  # cells: where no pixel fell, ever wider neighbourhoods decide


def relight(image: Array, gain: float = 1.0, offset: float = 0.0) -> Array:
    """The image times `gain`, plus `offset`, in its own depth.

    Example:
        (relight image :gain 0.7)
    """
    image = as_image(image)
    values = image * np.float32(number("gain", gain)) + np.float32(number("offset", offset))
    return values if image.dtype.kind == "f" else np.rint(values.clip(0, np.iinfo(image.dtype).max)).astype(image.dtype)


def _before_and_after(filter: Filter, image: Array, changed: Any) -> Any:
    """Each lookup, with the results of its trees on the image and on the changed image."""
    after = changed(image) if callable(changed) else changed
    return zip(as_filter(filter).lookups, filter.operands(image), filter.operands(after), strict=True)


def _axis_map(old: Array, new: Array) -> tuple[float, float]:
    """The gain and offset that give the new values the mean and spread of the old ones."""
    (old_mean, old_spread), (new_mean, new_spread) = (np.ravel(cv2.meanStdDev(values)) for values in (old, new))
    gain = old_spread / new_spread if min(old_spread, new_spread) > FLAT else 1.0
    return gain, old_mean - gain * new_mean


def shift(filter: Filter, image: Array, relit: Array | Callable[[Array], Array]) -> Filter:
    """The filter with its rules moved for other light. No goal is needed.

    `image` is one on which it works. `relit` shows the same kind of scene in the new light, or is a function that
    makes it from `image`.

    Example:
        (shift f image (relight image :gain 0.7))
    """
    matrices = []
    for lookup, old, new in _before_and_after(filter, image, relit):
        gains, offsets = np.transpose(list(map(_axis_map, old, new)))
        for matrix in lookup.matrices:
            axes = np.column_stack([matrix.axes[:, 0] * gains, matrix.axes[:, 0] * offsets + matrix.axes[:, 1]])
            matrices.append(matrix.changed(axes=axes))
    return filter.with_matrices(matrices)


def map_rules(filter: Filter, image: Array, operation: Callable[[Array], Array]) -> Filter:
    """The filter for images that have been through `operation`, which may be any function that keeps pixels in place.

    Each pixel of `image` carries its vote from the cell that it fell in to the cell that it falls in now.

    Example:
        (map-rules f image (fn [x] (blur x 3)))
    """
    matrices = []
    for lookup, old, new in _before_and_after(filter, image, operation):
        if old[0].shape != new[0].shape:
            raise CbrError("the operation must keep the image's size")
        matrices += [_carried(matrix, old, new) for matrix in lookup.matrices]
    return filter.with_matrices(matrices)


def _carried(matrix: Matrix, old: tuple[Array, Array], new: tuple[Array, Array]) -> Matrix:
    votes, counts = tally(*new, matrix.pixels[old].ravel()), tally(*new)
    totals = np.zeros((2, 256, 256))
    for width in WIDTHS:
        totals += [cv2.GaussianBlur(one.astype(np.float32), (0, 0), width) / width**3 for one in (votes, counts)]
    return Matrix(np.rint((totals[0] + GREY * 1e-12) / (totals[1] + 1e-12)).clip(0, 255), matrix.weight)
