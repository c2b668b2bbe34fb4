"""The painted examples, cut into cells from which training views are drawn."""

import copy
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.applying.resampling import shrunk
from cbrshell.images.depth import as_grey, as_image, channels_of
from cbrshell.images.labels import BACKGROUND, UNPAINTED, as_labels, is_marked
from cbrshell.images.scaling import Scaling
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

CELL = 128  # the most pixels on a cell's side
HELD_OUT = 2  # pixels fall in parts 0 and 1, which check each other in the search, or in this one, which it never sees
_PARTS = np.array([0, 1, 0, 1, HELD_OUT], np.uint8)  # along a row of blocks, so a fifth is held out
BLOCKS = (64, 32, 16, 8, 4, 2)  # the sides that are tried for a part's blocks, in pixels
FAIR_SHARES = (0.25, 0.25, 0.1)  # of each class, the least that each part must get; even shares are 0.4, 0.4 and 0.2
FAIR_CLASSES = 0.75  # the share of them that must: among many, some tiny class would fail at any size
COUNTED_PIXELS = 100_000  # of a class in an example: enough to tell those shares


class Cell(NamedTuple):
    example: int
    rows: slice
    columns: slice
    areas: Array  # (classes,), in pixels

    @property
    def painted(self) -> int:
        return int(self.areas.sum())

    @property
    def foreground(self) -> int:
        """The pixels of every class but the background."""
        return int(self.areas[1:].sum())


class Examples:
    """Images as uint8 of one number of channels, and their labels. `checked_examples` makes them from a user's."""

    def __init__(self, images: list[Array], labels: list[Array], scaling: Scaling, classes: int) -> None:
        self.images, self.labels, self.scaling, self.classes = images, labels, scaling, classes

    @property
    def channels(self) -> int:
        return channels_of(self.images[0])

    def in_grey(self) -> "Examples":
        grey = copy.copy(self)  # with the cells and the block, if those are known already
        grey.images = [as_grey(image) for image in self.images]
        return grey

    def shrunk(self, factors: Sequence[float]) -> "Examples":
        """The examples, each shrunk by its factor."""
        if set(factors) == {1}:
            return self
        images = list(map(shrunk, self.images, factors))
        labels = list(map(_shrunk_labels, self.labels, factors, images))
        smaller = Examples(images, labels, self.scaling, self.classes)
        smaller.are_strokes = self.are_strokes  # they may now touch
        if not (smaller.cells and smaller.foreground.any()):
            raise CbrError(f"nothing is left of the foreground when the examples are shrunk {max(factors):g} times")
        return smaller

    def largest_first(self) -> tuple["Examples", list[int]]:
        """The examples with their classes numbered by area after the background, and the new label of each old one."""
        if self.classes == 2:
            return self, [0, 1]
        order = [BACKGROUND, *(1 + np.argsort(-self.areas.sum(0)[1:], kind="stable"))]
        table = np.full(256, UNPAINTED, np.uint8)
        table[order] = range(self.classes)
        renumbered = Examples(self.images, [table[one] for one in self.labels], self.scaling, self.classes)
        return renumbered, table[: self.classes].tolist()

    def each_class(self) -> Iterator["Examples"]:
        """For each class that is painted but the background, the examples in which it is the only foreground."""
        for label in np.flatnonzero(self.areas[:, 1:].sum(0)) + 1:
            labels = [np.where(one == UNPAINTED, one, one == label) for one in self.labels]
            yield Examples(self.images, labels, self.scaling, 2)

    def unpainted(self) -> "Examples":
        """The examples with only their unpainted pixels painted, as background, so that those can be sampled."""
        labels = [np.where(one == UNPAINTED, np.uint8(BACKGROUND), np.uint8(UNPAINTED)) for one in self.labels]
        return Examples(self.images, labels, self.scaling, self.classes)

    def with_hues(self) -> "Examples | None":
        """Those of the colour examples that are not all grey, if there are any."""
        chosen = [index for index, image in enumerate(self.images) if (image[..., :2] != image[..., 1:]).any()]
        if len(chosen) in (0, len(self.images)):
            return self if chosen else None
        images, labels = ([column[index] for index in chosen] for column in (self.images, self.labels))
        return Examples(images, labels, self.scaling, self.classes)

    @functools.cached_property
    def cells(self) -> list[Cell]:
        """Those in which anything is painted."""
        cells = (cell for index, labels in enumerate(self.labels) for cell in _cells(index, labels, self.classes))
        return [cell for cell in cells if cell.painted]

    @functools.cached_property
    def areas(self) -> Array:
        """The number of pixels of each class in each cell, of shape (cells, classes)."""
        return np.array([cell.areas for cell in self.cells])

    @functools.cached_property
    def foreground(self) -> Array:
        """The number of pixels in each cell that are of any class but the background."""
        return self.areas[:, 1:].sum(1)

    def pixels_of(self, cell: Cell, label: int) -> tuple[Array, Array]:
        """The rows and columns, in its example, of a cell's pixels of one class."""
        window = self.labels[cell.example][cell.rows, cell.columns]
        rows, columns = np.divmod(np.flatnonzero(window == label), window.shape[1])
        return rows + cell.rows.start, columns + cell.columns.start

    def outlines(self, example: int) -> Array:
        """For each class, the number of pixels' sides at which it meets another in an example."""
        labels, counts = self.labels[example], np.zeros(self.classes, int)
        for one, other in ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])):
            differ = one != other
            sides = np.stack([one[differ], other[differ]])
            counts += np.bincount(sides[:, (sides != UNPAINTED).all(0)].ravel(), minlength=self.classes)
        return counts

    @property
    def unpainted_share(self) -> float:
        return 1 - float(self.areas.sum()) / sum(labels.size for labels in self.labels)

    @functools.cached_property
    def are_strokes(self) -> bool:
        """Whether most is unpainted, and the foreground ends more often at that than at another class."""
        if self.unpainted_share < 0.5:
            return False
        open_ends = edges = 0
        for cell in (cell for cell in self.cells if cell.foreground):
            window = self.labels[cell.example][cell.rows, cell.columns]
            for one, other in ((window[1:], window[:-1]), (window[:, 1:], window[:, :-1])):
                low, high = np.minimum(one, other), np.maximum(one, other)
                open_ends += int(np.count_nonzero((high == UNPAINTED) & is_marked(low)))
                edges += int(np.count_nonzero((high != UNPAINTED) & (low != high)))
        return open_ends > edges

    def interest(self, trouble: Array | None = None) -> Array:
        """How much each cell deserves to be viewed: for each class in it, its size, and the filter's `trouble`."""
        of_classes = np.mean([_as_shares(np.sqrt(areas)) for areas in self.areas.T[1:]], axis=0)
        reasons = [of_classes, _as_shares(self.areas.sum(1))]
        return np.sum(reasons if trouble is None else [*reasons, _as_shares(trouble)], axis=0)

    def parts(self, example: int, rows: Array, columns: Array) -> Array:
        """The part of each pixel. Parts are blocks, since neighbouring pixels are too alike to check each other."""
        return _parts(example, rows, columns, self.block)

    def held_out(self, example: int) -> Array:
        """The mask of an example's pixels that are in the part HELD_OUT."""
        (height, width), period = self.labels[example].shape, len(_PARTS) * self.block
        pattern = self.parts(example, *np.indices((period, period))) == HELD_OUT
        return np.tile(pattern, (height // period + 1, width // period + 1))[:height, :width]

    @functools.cached_property
    def block(self) -> int:
        """The largest block that gives every part a share of the classes, however small the fault or the stroke."""
        counted = [
            (example, kind, *_some_of(labels, kind))
            for example, labels in enumerate(self.labels)
            for kind in range(self.classes)
        ]
        for block in BLOCKS:
            counts = np.zeros((self.classes, len(FAIR_SHARES)))
            for example, kind, rows, columns, weight in counted:
                parts = _parts(example, rows, columns, block)
                counts[kind] += weight * np.bincount(parts, minlength=len(FAIR_SHARES))
            is_fair = (counts >= counts.sum(1, keepdims=True) * FAIR_SHARES).all(1)
            if is_fair[BACKGROUND] and is_fair[1:].mean() > FAIR_CLASSES:
                return block
        return 1


def _shrunk_labels(labels: Array, factor: float, image: Array) -> Array:
    """The label at the middle of each pixel of the shrunk `image` or, so that no stroke is lost, any that it covers."""
    rows, columns = (
        np.minimum((np.arange(new) + 0.5) * factor, old - 1).astype(int)
        for new, old in zip(image.shape, labels.shape, strict=False)
    )
    middles = labels[rows][:, columns]
    if factor < 2 or not (middles == UNPAINTED).any():
        return middles
    covered = cv2.erode(labels, np.ones((int(factor), int(factor)), np.uint8))  # UNPAINTED is the highest label
    return np.where(middles == UNPAINTED, covered[rows][:, columns], middles)


def _as_shares(amounts: Array) -> Array:
    return amounts / max(amounts.sum(), 1e-9)


def _with_like_channels(images: list[Array]) -> list[Array]:
    """The images, in which grey ones among colour ones have become colour."""
    counts = [channels_of(image) for image in images]
    if set(counts) == {1, 3}:
        return [image if image.ndim == 3 else np.dstack([image] * 3) for image in images]
    if odd := [index for index, count in enumerate(counts) if count != counts[0]]:
        raise CbrError(
            f"image 1 has {counts[0]} channel(s) and image {odd[0] + 1} has {counts[odd[0]]}; all need the same"
        )
    return images


def checked_examples(
    images: Sequence[Any], goals: Sequence[Any], scaling: Scaling | None = None, classes: int = 0
) -> Examples:
    """A user's images and goals, if something can be learned from them. `classes` is their number, or 0 if unknown."""
    if len(images) != len(goals):
        raise CbrError(f"each image needs one goal, but there are {len(images)} images and {len(goals)} goals")
    images = _with_like_channels([as_image(image) for image in images])
    scaling = scaling or Scaling.suiting_each_channel(images)
    scaled = [scaling.apply(image) for image in images]
    labels = [
        as_labels(goal, image.shape, f"goal {count}" if len(goals) > 1 else "the goal")
        for count, (image, goal) in enumerate(zip(scaled, goals, strict=True), 1)
    ]
    highest = max(int(one.max(where=one != UNPAINTED, initial=BACKGROUND)) for one in labels)
    if highest == BACKGROUND:
        raise CbrError("no goal has any foreground to learn from")
    if not any((one == BACKGROUND).any() for one in labels):
        raise CbrError("no goal has any background to learn from; the background is false, or the label 0")
    if classes and highest >= classes:
        raise CbrError(f"the goals have labels up to {highest}, but their paint has only {classes} classes")
    return Examples(scaled, labels, scaling, classes or highest + 1)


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


def _cells(example: int, labels: Array, classes: int) -> Iterator[Cell]:
    height, width = labels.shape
    for rows, columns in itertools.product(_spans(height), _spans(width)):
        window = labels[rows, columns]
        yield Cell(example, rows, columns, np.array([np.count_nonzero(window == kind) for kind in range(classes)]))
