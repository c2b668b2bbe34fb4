"""Goals as arrays: a class for each pixel, 0 for the background, and masked where they are not painted."""

from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.paint import MAX_CLASSES
from cbrshell.support.arrays import Array

BACKGROUND, FOREGROUND, UNPAINTED = 0, 1, 255  # further classes follow FOREGROUND


def as_labels(goal: Any, shape: tuple[int, ...] | None = None, what: str = "the goal") -> Array:
    """A mask or a label image as uint8 of shape (h, w), which holds UNPAINTED where the goal is masked."""
    values, unpainted = np.asarray(goal), getattr(goal, "mask", None)
    if values.dtype != bool:
        values = values if unpainted is None else np.where(unpainted, 0, values)
        is_whole = values.dtype.kind in "ui" or (values.dtype.kind == "f" and (values == np.rint(values)).all())
        if not (is_whole and values.size and values.min() >= 0 and values.max() < MAX_CLASSES):
            raise CbrError(
                f"{what} must be true on the foreground and false elsewhere, or hold classes from 0 to "
                f"{MAX_CLASSES - 1}; read files with load-goal"
            )
        values = values.astype(np.uint8, copy=False)
    if shape is not None and values.shape != shape[:2]:
        sizes = ["x".join(map(str, size[::-1])) for size in (values.shape, shape[:2])]
        raise CbrError(f"{what} is {sizes[0]} but its image is {sizes[1]}")
    labels = values.view(np.uint8)
    return labels if unpainted is None else np.where(unpainted, np.uint8(UNPAINTED), labels)


def is_marked(labels: Array) -> Array:
    """Where the labels are of any class but the background."""
    return (labels != BACKGROUND) & (labels != UNPAINTED)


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
