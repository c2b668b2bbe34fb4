"""Telling what examples are, from their values: a table's rows, curves or images, and where their channels lie."""

import math
from typing import NamedTuple

import numpy as np

from cbrshell.support.arrays import Array

SHORTEST_CURVE = 12
SHORTEST_SIDE = 5
MOST_COLOURS = 4
MOST_CURVE_CHANNELS = 16  # beside an axis several times as long, so few are channels even if they look ordered
MOST_COLUMNS = 1024  # a longer vector is taken for a curve, since a dense net could not learn it
LOOKED_AT = 1000  # examples


class Layout(NamedTuple):
    """A pattern has `channels` values at each place of `sides`: none for a table, one for curves, two for images."""

    sides: tuple[int, ...]
    channels: int
    channels_first: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.sides) * self.channels

    def fields(self, rows: Array) -> Array:
        """Rows in the user's order, viewed as (patterns, *sides, channels)."""
        if self.channels_first:
            return np.moveaxis(rows.reshape(len(rows), self.channels, *self.sides), 1, -1)
        return rows.reshape(len(rows), *self.sides, self.channels)

    def rows(self, fields: Array) -> Array:
        """The way back from `fields`."""
        fields = fields.reshape(len(fields), *self.sides, self.channels)
        return (np.moveaxis(fields, -1, 1) if self.channels_first else fields).reshape(len(fields), self.size)

    def at_every_place(self, by_channel: Array) -> Array:
        """A row that holds each channel's value wherever that channel is."""
        return self.rows(np.broadcast_to(by_channel, (1, *self.sides, self.channels)))[0].copy()

    def __str__(self) -> str:
        if not self.sides:
            return f"rows of {self.channels} value(s)"
        kind = f"curves of {self.sides[0]} points" if len(self.sides) == 1 else "images of {1}x{0}".format(*self.sides)
        return kind + f" with {self.channels} channels" * (self.channels > 1)


def _likeness(scores: Array, lag: int) -> float:
    """The mean correlation of columns `lag` apart, in standard scores."""
    return float(np.mean(scores[:, lag:] * scores[:, :-lag]))


def _standard_scores(columns: Array) -> Array:
    spreads = columns.std(0)
    return (columns - columns.mean(0)) / np.where(spreads > 0, spreads, 1)


def _is_ordered(columns: Array) -> bool:
    """Whether the columns are points along an axis: in one unit, and more like their neighbours than the others."""
    spreads = columns.std(0)
    varying = spreads[spreads > 0]
    if len(varying) < 2:
        return False
    is_one_unit = np.median(abs(np.diff(np.log(varying)))) < math.log(1.5) and varying.max() < 10 * np.quantile(
        varying, 0.9
    )
    scores, count = _standard_scores(columns), columns.shape[1]
    near, far = _likeness(scores, 1), (_likeness(scores, count // 3 + 1) + _likeness(scores, count // 2)) / 2
    return bool(is_one_unit and (near > 0.95 or 1 - near < 0.85 * (1 - max(far, 0))))


def _flattened_width(rows: Array) -> int | None:
    """If the rows are images laid end to end, their width: the lag at which likeness comes back."""
    scores, length = _standard_scores(rows), rows.shape[1]
    widths = [width for width in range(6, length // 6 + 1) if length % width == 0 and 1 / 3 <= width**2 / length <= 3]
    for width in widths:
        below, beside = _likeness(scores, width), [_likeness(scores, width + step) for step in (-1, 1)]
        if below > max(*beside, _likeness(scores, width // 2) + 0.15, 0.6 * _likeness(scores, 1)):
            return width
    return None


def _layout_of_vectors(rows: Array) -> Layout:
    length = rows.shape[1]
    if width := _flattened_width(rows):
        return Layout((length // width, width), 1)
    is_curve = length > MOST_COLUMNS or (length >= SHORTEST_CURVE and _is_ordered(rows))
    return Layout((length,), 1) if is_curve else Layout((), length)


def _curves(shape: tuple[int, ...]) -> Layout:
    return Layout((max(shape),), min(shape), shape[0] < shape[1])


def _layout_of_matrices(examples: Array, is_bytes: bool) -> Layout:
    height, width = shape = examples.shape[1:]
    across = (examples if width < height else examples.swapaxes(1, 2)).reshape(-1, min(shape))
    if min(shape) >= SHORTEST_SIDE and (is_bytes or height == width or _is_ordered(across)):
        return layout_by_shape(shape)
    return _curves(shape) if max(shape) >= SHORTEST_CURVE else Layout((), height * width)


def layout_by_shape(shape: tuple[int, ...]) -> Layout:
    """For a pattern with one to three axes, where there are no examples to go by."""
    if len(shape) == 1:
        return Layout(shape, 1)
    if len(shape) == 2:
        shorter, longer = sorted(shape)
        is_slender = shorter < SHORTEST_SIDE or (shorter <= MOST_CURVE_CHANNELS and longer >= 4 * shorter)
        return _curves(shape) if is_slender and longer >= SHORTEST_CURVE else Layout(shape, 1)
    first, middle, last = shape
    return Layout((first, middle), last) if last <= max(first, MOST_COLOURS) else Layout((middle, last), first, True)


def infer_layout(examples: Array) -> Layout:
    """From examples with up to three axes each. A wrong guess makes learning slower, and changes no shape."""
    sample = examples[:: 1 + len(examples) // LOOKED_AT].astype(np.float64)
    shape = [size for size in sample.shape[1:] if size > 1] or [1]
    sample = sample.reshape(-1, *shape)
    if len(shape) == 1:
        return _layout_of_vectors(sample)
    if len(shape) == 2:
        return _layout_of_matrices(sample, examples.dtype == np.uint8)
    return layout_by_shape(tuple(shape))
