"""The painted examples, cut into cells from which training views are drawn."""

import copy
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import Scaling, as_grey, as_image
from cbrshell.images.labels import BACKGROUND, FOREGROUND, UNPAINTED, as_labels
from cbrshell.support.arrays import Array

CELL = 128  # the most pixels on a cell's side
HELD_OUT = 2  # pixels fall in parts 0 and 1, which check each other in the search, or in this one, which it never sees
_PARTS = np.array([0, 1, 0, 1, HELD_OUT], np.uint8)  # along a row of blocks, so a fifth is held out
BLOCKS = (64, 32, 16, 8, 4, 2)  # the sides that are tried for a part's blocks, in pixels
FAIR_SHARES = (0.25, 0.25, 0.1)  # of each class, the least that each part must get; even shares are 0.4, 0.4 and 0.2
COUNTED_PIXELS = 100_000  # of a class in an example: enough to tell those shares


class Cell(NamedTuple):
    example: int
    rows: slice
    columns: slice
    foreground: int  # pixels
    painted: int


class Examples:
    """Images as uint8, all (h, w) or all (h, w, 3), and their labels. `checked_examples` makes them from a user's."""

    def __init__(self, images: list[Array], labels: list[Array], scaling: Scaling) -> None:
        self.images, self.labels, self.scaling = images, labels, scaling

    @property
    def is_colour(self) -> bool:
        return self.images[0].ndim == 3

    def in_grey(self) -> "Examples":
        grey = copy.copy(self)  # with the cells and the block, if those are known already
        grey.images = [as_grey(image) for image in self.images]
        return grey

    @functools.cached_property
    def cells(self) -> list[Cell]:
        """Those in which anything is painted."""
        return [cell for index, labels in enumerate(self.labels) for cell in _cells(index, labels) if cell.painted]

    @functools.cached_property
    def foreground(self) -> Array:
        """The number of foreground pixels in each cell."""
        return np.array([cell.foreground for cell in self.cells])

    def interest(self, trouble: Array | None = None) -> Array:
        """How much each cell deserves to be viewed: for its foreground, its size, and the filter's `trouble` in it."""
        reasons = [np.sqrt(self.foreground), np.array([cell.painted for cell in self.cells])]
        if trouble is not None:
            reasons.append(trouble)
        return np.sum([reason / max(reason.sum(), 1e-9) for reason in reasons], axis=0)

    def parts(self, example: int, rows: Array, columns: Array) -> Array:
        """The part of each pixel. Parts are blocks, since neighbouring pixels are too alike to check each other."""
        return _parts(example, rows, columns, self.block)

    @functools.cached_property
    def block(self) -> int:
        """The largest block that gives every part a share of both classes, however small the fault or the stroke."""
        counted = [
            (example, kind, *_some_of(labels, kind))
            for example, labels in enumerate(self.labels)
            for kind in (BACKGROUND, FOREGROUND)
        ]
        for block in BLOCKS:
            counts = np.zeros((2, len(FAIR_SHARES)))
            for example, kind, rows, columns, weight in counted:
                parts = _parts(example, rows, columns, block)
                counts[kind] += weight * np.bincount(parts, minlength=len(FAIR_SHARES))
            if (counts >= counts.sum(1, keepdims=True) * FAIR_SHARES).all():
                return block
        return 1


def checked_examples(images: Sequence[Any], goals: Sequence[Any], scaling: Scaling | None = None) -> Examples:
    """A user's images and goals, if something can be learned from them. They stay in colour only if all are."""
    if len(images) != len(goals):
        raise CbrError(f"each image needs one goal, but there are {len(images)} images and {len(goals)} goals")
    images = [as_image(image) for image in images]
    scaling = scaling or Scaling.suiting(images)
    scaled = [scaling.apply(image) for image in images]
    labels = [
        as_labels(goal, image.shape, f"goal {count}" if len(goals) > 1 else "the goal")
        for count, (image, goal) in enumerate(zip(scaled, goals, strict=True), 1)
    ]
    for kind, name in ((FOREGROUND, "foreground"), (BACKGROUND, "background")):
        if not any((one == kind).any() for one in labels):
            raise CbrError(f"no goal has any {name} to learn from")
    examples = Examples(scaled, labels, scaling)
    return examples if all(image.ndim == 3 for image in scaled) else examples.in_grey()


def _parts(example: int, rows: Array, columns: Array, block: int) -> Array:
    # Each row of blocks is shifted by two, so that held-out blocks lie a knight's move apart.
    return _PARTS[(rows // block * 2 + columns // block + example) % len(_PARTS)]


def _some_of(labels: Array, kind: int) -> tuple[Array, Array, float]:
    """Rows and columns of some of the pixels of one kind, and how many pixels each stands for."""
    chosen = labels == kind
    stride = int(np.sqrt(np.count_nonzero(chosen) / COUNTED_PIXELS)) | 1  # odd, so as not to beat with the blocks
    rows, columns = np.nonzero(chosen[::stride, ::stride])
    return rows * stride, columns * stride, stride**2


def _spans(length: int) -> list[slice]:
    """A side of an image in nearly equal pieces, none longer than a cell."""
    edges = np.linspace(0, length, math.ceil(length / CELL) + 1).astype(int).tolist()
    return [slice(start, stop) for start, stop in itertools.pairwise(edges)]


def _cells(example: int, labels: Array) -> Iterator[Cell]:
    height, width = labels.shape
    for rows, columns in itertools.product(_spans(height), _spans(width)):
        window = labels[rows, columns]
        foreground, painted = np.count_nonzero(window == FOREGROUND), np.count_nonzero(window != UNPAINTED)
        yield Cell(example, rows, columns, int(foreground), int(painted))
