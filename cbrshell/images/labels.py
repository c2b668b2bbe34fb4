"""Goals as arrays: true on the foreground, and masked where they are not painted."""

from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.support.arrays import Array

BACKGROUND, FOREGROUND, UNPAINTED = 0, 1, 2


def as_labels(goal: Any, shape: tuple[int, ...] | None = None, what: str = "the goal") -> Array:
    """A goal as an array of BACKGROUND, FOREGROUND and UNPAINTED."""
    values = np.asarray(goal)
    if values.dtype != bool:
        if values.dtype.kind not in "uif" or not ((values == 0) | (values == 1)).all():
            raise CbrError(f"{what} must be true on the foreground and false elsewhere; read files with load-goal")
        values = values == 1
    if shape is not None and values.shape != shape[:2]:
        sizes = ["x".join(map(str, size[::-1])) for size in (values.shape, shape[:2])]
        raise CbrError(f"{what} is {sizes[0]} but its image is {sizes[1]}")
    if hasattr(goal, "mask"):
        return np.where(goal.mask, np.uint8(UNPAINTED), values.view(np.uint8))
    return values.view(np.uint8)


def f_measure(found: Array, goal: Array) -> float:
    """How well a mask matches a goal, from 0 to 1: the harmonic mean of precision and recall over painted pixels.

    Example:
        (f-measure (f image) goal)
    """
    marks = as_labels(found, what="the mask") == FOREGROUND
    labels = as_labels(goal, marks.shape)
    wanted = labels == FOREGROUND
    total = np.count_nonzero(marks & (labels != UNPAINTED)) + np.count_nonzero(wanted)
    return float(2 * np.count_nonzero(marks & wanted) / total) if total else 1.0
