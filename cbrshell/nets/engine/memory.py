"""Where a net's numbers lie: activities, weights, and the operands that instructions make of them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cbrshell.nets.engine.instructions import GRADIENT, WEIGHTS, WORK, padded
from cbrshell.support.arrays import Array


class Size(NamedTuple):
    """A number that depends on how many patterns are run: `fixed`, plus `each` for each of them."""

    fixed: int = 0
    each: int = 0


class Operand(NamedTuple):
    """Element k of segment s of row i lies at start + rows[i] + segments[s] + k * step of the bank."""

    bank: int
    start: int
    rows: Sequence[int] | Array = (0,)
    segments: Sequence[int] | Array = (0,)
    step: int = 1


class Field(NamedTuple):
    """A layer's activities, or their deltas, for up to `capacity` patterns.

    A pattern has `channels` values at each place of a grid of `sides`: () for a vector, (length,) for a curve and
    (height, width) for an image. Each side is followed by `border` places of zeros, which windows may read.
    """

    start: int
    sides: tuple[int, ...]
    channels: int
    border: int
    capacity: int

    @property
    def width(self) -> int:
        """The floats from one place to the next."""
        return padded(self.channels)

    @property
    def pitch(self) -> int:
        """The floats from one pattern to the next."""
        return self.width * math.prod(side + self.border for side in self.sides)

    @property
    def area(self) -> int:
        return math.prod(self.sides)

    def offsets(self, along: Sequence[Array]) -> Array:
        """The offset of every combination of the given coordinates, a list for each side, in C order."""
        found = np.zeros(1, np.intp)
        for side, coordinates in zip(self.sides, along, strict=True):
            found = np.add.outer(found * (side + self.border), coordinates).ravel()
        return found * self.width

    @property
    def grid(self) -> Array:
        """The offset of each place of the first pattern."""
        return self.offsets([np.arange(side) for side in self.sides])

    def in_every_pattern(self, offsets: Sequence[int] | Array) -> Array:
        return np.add.outer(np.arange(self.capacity) * self.pitch, offsets).ravel()

    def by_place(self, segments: Sequence[int] | Array = (0,)) -> Operand:
        """A row for each place of each pattern."""
        return Operand(WORK, self.start, self.in_every_pattern(self.grid), segments)

    def by_pattern(self, segments: Sequence[int] | Array = (0,)) -> Operand:
        """A row for each pattern."""
        return Operand(WORK, self.start, self.in_every_pattern([0]), segments)

    @property
    def extent(self) -> Size:
        """The places from the first pattern's first to the last one's last, with the borders between."""
        each = self.pitch // self.width
        return Size(int(self.grid[-1]) // self.width + 1 - each, each)


class Weights(NamedTuple):
    """A layer's weights: a padded row of `outputs` for each of its `inputs`, then a row of biases."""

    start: int
    inputs: int
    outputs: int
    gain: float  # of the random values that they start from

    @property
    def width(self) -> int:
        return padded(self.outputs)

    @property
    def size(self) -> int:
        return (self.inputs + 1) * self.width

    @property
    def biases(self) -> int:
        """Where they start."""
        return self.start + self.inputs * self.width

    def by_row(self, bank: int = WEIGHTS) -> Operand:
        return Operand(bank, self.start, np.arange(self.inputs) * self.width, step=self.width)

    @property
    def gradient(self) -> Operand:
        return self.by_row(GRADIENT)

    def within(self, flat: Array) -> Array:
        """A view, without padding, of this layer's part of an array laid out like the weights."""
        return flat[self.start : self.start + self.size].reshape(-1, self.width)[:, : self.outputs]
