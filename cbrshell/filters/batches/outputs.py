"""What is written for each slice of an image: its mask, or its scores."""

import re
from typing import NamedTuple, Protocol

import numpy as np

from cbrshell.filters.filter import Filter
from cbrshell.images.depth import as_grey
from cbrshell.images.formats.marks import Mark
from cbrshell.images.formats.metadata import Metadata
from cbrshell.images.paint import Paint
from cbrshell.support.arrays import Array

# Not "mask", which is what `save` writes: a saved mask is often a goal, and must not be taken for an earlier output.
MASK, SCORES, OVERLAY, INSTANCES = KINDS = "applied-mask", "scores", "overlay", "instances"
FORCE = "--force, or :force in a script"
_NAME_LETTERS = 40  # of a class's name, in a file's


class OutputFile(NamedTuple):
    ending: str  # what follows the input's stem in its name
    mark: Mark
    palette: Array | None = None
    suffix: str | None = None  # if only one format can hold it


class Findings(NamedTuple):
    """What was measured on one slice."""

    objects: Array  # a record for each, with the fields of `measuring.measure`
    pixels: int
    doubt: float
    unit: str | None  # of the physical sizes, if there are any
    picture: bytes  # a small overlay, as JPEG, if a report is wanted


class Output(Protocol):
    files: list[OutputFile]

    def __call__(self, filter: Filter, image: Array, metadata: Metadata) -> tuple[list[Array], Findings | None]:
        """The pixels of each file, and the measurements if any are taken."""


class Masks:
    def __init__(self, paint: Paint, threshold: float | None) -> None:
        self._threshold, foreground = threshold, None
        if len(paint) == 2 and not paint.numbers:
            behind, in_front = as_grey(np.array([paint.colours], np.uint8)[..., :3].copy())[0]
            foreground = None if in_front == behind else "dark" if in_front < behind else "light"
        self.files = [OutputFile("", Mark(MASK, foreground), paint.palette)]

    def __call__(self, filter: Filter, image: Array, metadata: Metadata) -> tuple[list[Array], None]:
        return [filter.paint.apply(filter(image, self._threshold))], None


class Scores:
    """Darker where the filter is surer: one file for two classes, and one for each class of more."""

    def __init__(self, paint: Paint) -> None:
        endings = [f"-{index}-{_in_a_name(paint.name(index))}".rstrip("-") for index in range(len(paint))]
        self.files = [OutputFile(ending, Mark(SCORES)) for ending in (endings if len(paint) > 2 else [""])]

    def __call__(self, filter: Filter, image: Array, metadata: Metadata) -> tuple[list[Array], None]:
        scores = np.atleast_3d(filter.scores(image))
        return [np.rint(255 - 255 * plane).astype(np.uint8) for plane in np.moveaxis(scores, 2, 0)], None


def _in_a_name(text: str) -> str:
    return "-".join(re.findall(r"\w+", text))[:_NAME_LETTERS]
