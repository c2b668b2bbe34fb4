"""The painted examples, cut into cells from which training views are drawn."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import Scaling, as_grey, as_image
from cbrshell.images.labels import FOREGROUND, UNPAINTED, as_labels
from cbrshell.support.arrays import Array

CELL = 128  # the most pixels on a cell's side
HELD_OUT = 2  # pixels fall in parts 0 and 1, which check each other in the search, or in this one, which it never sees
_PARTS = np.array([0, 1, 0, 1, HELD_OUT], np.uint8)


class Cell(NamedTuple):
    example: int
    rows: slice
    columns: slice
    foreground: int
    painted: int


class Examples:
    """Images in 8 bits, and their labels. They are in colour only if all of them are."""

    def __init__(self, images: Sequence[Any], goals: Sequence[Any], scaling: Scaling | None = None) -> None:
        if len(images) != len(goals):
            raise CbrError(f"each image needs one goal, but there are {len(images)} images and {len(goals)} goals")
        images = [as_image(image) for image in images]
        self.scaling = scaling or Scaling.suiting(images)
        self.images = [self.scaling.apply(image) for image in images]
        if any(image.ndim == 2 for image in self.images):
            self.drop_colour()
        self.labels = [
            as_labels(goal, image.shape, f"goal {count}" if len(goals) > 1 else "the goal")
            for count, (image, goal) in enumerate(zip(self.images, goals, strict=True), 1)
        ]
        self.cells = [
            cell for index, labels in enumerate(self.labels) for cell in _cells(index, labels) if cell.painted
        ]
        self.foreground = np.array([cell.foreground for cell in self.cells])
        self.painted = np.array([cell.painted for cell in self.cells])
        if not self.foreground.sum():
            raise CbrError("no goal has any foreground to learn from")
        if self.foreground.sum() == self.painted.sum():
            raise CbrError("no goal has any background to learn from")
        self.block = self._largest_fair_block()

    def drop_colour(self) -> None:
        self.images = [as_grey(image) for image in self.images]

    def parts(self, example: int, rows: Array, columns: Array, block: int | None = None) -> Array:
        """The part of each pixel. Parts are blocks, since neighbouring pixels are too alike to check each other."""
        block = block or self.block
        return _PARTS[(rows // block * 2 + columns // block + example) % 5]

    def _largest_fair_block(self) -> int:
        """The largest block that gives every part a share of both classes, however small the fault or the stroke."""
        spots = [(index, kind, *_some_of(labels, kind)) for index, labels in enumerate(self.labels) for kind in (0, 1)]
        for block in (64, 32, 16, 8, 4, 2):
            counts = np.zeros((2, 3))
            for index, kind, rows, columns, weight in spots:
                counts[kind] += weight * np.bincount(self.parts(index, rows, columns, block), minlength=3)
            if (counts >= counts.sum(1, keepdims=True) * [0.25, 0.25, 0.1]).all():
                return block
        return 1


def _some_of(labels: Array, kind: int) -> tuple[Array, Array, float]:
    """Rows and columns of up to about 100,000 pixels of one kind, and how many pixels each stands for."""
    chosen = labels == kind
    stride = int(np.sqrt(np.count_nonzero(chosen) / 100_000)) | 1
    rows, columns = np.nonzero(chosen[::stride, ::stride])
    return rows * stride, columns * stride, stride**2


def _cells(example: int, labels: Array) -> list[Cell]:
    rows, columns = (np.linspace(0, size, -(-size // CELL) + 1).astype(int).tolist() for size in labels.shape)
    windows = [
        (slice(top, bottom), slice(left, right))
        for top, bottom in zip(rows, rows[1:], strict=False)
        for left, right in zip(columns, columns[1:], strict=False)
    ]
    return [
        Cell(example, *window, *(int(np.count_nonzero(test)) for test in (part == FOREGROUND, part != UNPAINTED)))
        for window in windows
        for part in [labels[window]]
    ]
