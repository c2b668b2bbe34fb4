"""Goals as arrays: true on the foreground, and masked where they are not painted."""

from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.support.arrays import Array

BACKGROUND, FOREGROUND, UNPAINTED = 0, 1, 2


def as_labels(goal: Any, shape: tuple[int, ...] | None = None, what: str = "the goal") -> Array:
    """A goal as uint8 of shape (h, w) that holds BACKGROUND, FOREGROUND and UNPAINTED."""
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


class Confusion(NamedTuple):
    """How a mask meets a goal, in pixels or in their weights."""

    hits: float  # foreground that is marked: true positives
    false_alarms: float  # background that is marked: false positives
    foreground: float
    background: float

    @property
    def errors(self) -> float:
        return self.foreground - self.hits + self.false_alarms

    @property
    def f_measure(self) -> float:
        """The harmonic mean of precision and recall; 1 if there is nothing to find and nothing is marked."""
        total = self.hits + self.false_alarms + self.foreground
        return 2 * self.hits / total if total else 1.0


def count_confusion(is_marked: Array, is_foreground: Array, weights: Array | None = None) -> Confusion:
    """The confusion of two bool arrays of one shape. `weights` has that shape too, and is summed in its own type."""

    def total(chosen: Array) -> float:
        return float(np.count_nonzero(chosen) if weights is None else weights[chosen].sum())

    is_background = ~is_foreground
    return Confusion(
        hits=total(is_marked & is_foreground),
        false_alarms=total(is_marked & is_background),
        foreground=total(is_foreground),
        background=total(is_background),
    )


def f_measure(found: Array, goal: Array) -> float:
    """How well a mask matches a goal, from 0 to 1: the harmonic mean of precision and recall over painted pixels.

    Example:
        (f-measure (f image) goal)
    """
    marks = as_labels(found, what="the mask") == FOREGROUND
    labels = as_labels(goal, marks.shape)
    marks &= labels != UNPAINTED  # so that unpainted pixels are neither hits nor false alarms
    return count_confusion(marks, labels == FOREGROUND).f_measure
