"""What is written for each slice of an image: its mask, or its scores."""

import re
from typing import Protocol

import numpy as np

from cbrshell.filters.filter import Filter
from cbrshell.images.depth import as_grey
from cbrshell.images.formats.marks import Mark
from cbrshell.images.paint import Paint
from cbrshell.support.arrays import Array

# Not "mask", which is what `save` writes: a saved mask is often a goal, and must not be taken for an earlier output.
MASK, SCORES = "applied-mask", "scores"
_NAME_LETTERS = 40  # of a class's name, in a file's


class Output(Protocol):
    mark: Mark
    palette: Array | None
    endings: list[str]  # what follows the input's stem in the name of each file

    def __call__(self, filter: Filter, image: Array) -> list[Array]:
        """The pixels of each file."""


class Masks:
    def __init__(self, paint: Paint, threshold: float | None) -> None:
        self._threshold = threshold
        self.palette, self.endings, foreground = paint.palette, [""], None
        if len(paint) == 2 and not paint.numbers:
            behind, in_front = as_grey(np.array([paint.colours], np.uint8)[..., :3].copy())[0]
            foreground = None if in_front == behind else "dark" if in_front < behind else "light"
        self.mark = Mark(MASK, foreground)

    def __call__(self, filter: Filter, image: Array) -> list[Array]:
        return [filter.paint.apply(filter(image, self._threshold))]


class Scores:
    """Darker where the filter is surer: one file for two classes, and one for each class of more."""

    def __init__(self, paint: Paint) -> None:
        self.mark = Mark(SCORES)
        self.palette: Array | None = None
        self.endings = [f"-{index}-{_in_a_name(paint.name(index))}".rstrip("-") for index in range(len(paint))]
        if len(paint) == 2:
            self.endings = [""]

    def __call__(self, filter: Filter, image: Array) -> list[Array]:
        scores = np.atleast_3d(filter.scores(image))
        return [np.rint(255 - 255 * plane).astype(np.uint8) for plane in np.moveaxis(scores, 2, 0)]


def _in_a_name(text: str) -> str:
    return "-".join(re.findall(r"\w+", text))[:_NAME_LETTERS]
