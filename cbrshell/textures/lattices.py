"""Examples that repeat exactly. Grown from noise, such a pattern would crystallise in grains, with flaws between."""

import numpy as np

from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2


def _period(image: Array) -> int | None:
    """The fewest rows after which the image repeats, if it does so at least twice."""
    candidates = np.flatnonzero((image[1 : len(image) // 2 + 1] == image[0]).reshape(len(image) // 2, -1).all(1)) + 1
    sums = image.reshape(len(image), -1).sum(1)  # a quick test that most candidates fail
    fitting = (
        int(p) for p in candidates if np.array_equal(sums[p:], sums[:-p]) and np.array_equal(image[p:], image[:-p])
    )
    return next(fitting, None)


def repeated(example: Array, size: tuple[int, ...]) -> Array | None:
    """A whole number of the example's repeats, stretched as little as will fill `size`; None if it does not repeat."""
    rows = _period(example)
    columns = rows and _period(example[:rows].swapaxes(0, 1))
    if not rows or not columns:
        return None
    counts = max(1, round(size[0] / rows)), max(1, round(size[1] / columns))
    tiled = np.tile(np.atleast_3d(example[:rows, :columns]), (*counts, 1))
    return np.atleast_3d(cv2.resize(tiled, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT))
