"""Making new filters from old without a goal: shifting, mapping an operation onto the rules, and fusing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.filter import Filter, Lookup, as_filter
from cbrshell.filters.matrix import GREY, MAX_WEIGHT, Matrix, tally
from cbrshell.images.depth import as_image
from cbrshell.support.arrays import Array
from cbrshell.support.checks import choice, number
from cbrshell.support.lazy import cv2

FLAT = 0.01  # grey levels: the deviation below which a result is constant, and says nothing about a gain
WIDTHS = (1, 4, 16, 64)  # cells: where no pixel fell, ever wider neighbourhoods decide
UNION_WEIGHT = MAX_WEIGHT / 4  # so sure that one black cell among many grey ones still gives a high score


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
    for (_, _, matrix), old, new in _before_and_after(filter, image, relit):
        gains, offsets = np.transpose(list(map(_axis_map, old, new)))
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
    for (_, _, matrix), old, new in _before_and_after(filter, image, operation):
        if old[0].shape != new[0].shape:
            raise CbrError("the operation must keep the image's size")
        votes, counts = tally(new[0], new[1], matrix.pixels[old].ravel()), tally(*new)
        totals = np.zeros((2, 256, 256))
        for width in WIDTHS:
            totals += [cv2.GaussianBlur(one.astype(np.float32), (0, 0), width) / width**3 for one in (votes, counts)]
        matrices.append(Matrix(np.rint((totals[0] + GREY * 1e-12) / (totals[1] + 1e-12)).clip(0, 255), matrix.weight))
    return filter.with_matrices(matrices)


def fuse(*filters: Filter | list[Filter], by: str = "vote") -> Filter:
    """One filter that holds the lookups of all, each once. They vote; by :union, any black cell marks a pixel.

    :union is the paper's plain union of rules. It suits single lookups, which are each a whole filter.

    Example:
        (fuse f (evolve image goal :generations 4))
    """
    members = [as_filter(one) for given in filters for one in (given if isinstance(given, list | tuple) else [given])]
    if not members:
        raise CbrError("fuse needs at least one filter")
    first = members[0]
    if any(one.scaling.data() != first.scaling.data() for one in members):
        raise CbrError("these filters scale grey levels differently; learn them with the same :scaling to fuse them")
    if any(one.threshold != first.threshold for one in members):
        raise CbrError("these filters have different thresholds; give them one with (.changed f :threshold 0.5)")
    lookups = [lookup for one in members for lookup in one.lookups]
    if choice("by", by, ("vote", "union")) == "union":
        lookups = [lookup._replace(matrix=_black_only(lookup.matrix)) for lookup in lookups]
    fused = first.changed(lookups={_identity(lookup): lookup for lookup in lookups}.values())
    fused.provenance = tuple({repr(record): record for one in members for record in one.provenance}.values())
    return fused


def _black_only(matrix: Matrix) -> Matrix:
    """Pure black where the matrix is dark and grey elsewhere, so that nothing can outvote it."""
    return Matrix(np.where(matrix.pixels < GREY, 0, GREY), UNION_WEIGHT)


def _identity(lookup: Lookup) -> tuple[Any, ...]:
    return lookup.first, lookup.second, lookup.matrix.weight, lookup.matrix.pixels.tobytes()
