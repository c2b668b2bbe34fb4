"""The range of a net's inputs, which it takes from its patterns unless it is told, and the scaling that follows."""

from typing import Any

import numpy as np

from cbrshell.nets.critic import UNIT_SPAN, as_span
from cbrshell.support.arrays import Array
from cbrshell.support.checks import finite, whole

ENOUGH = 20  # patterns; fewer say little about a range
LARGE = 16  # random starting weights suit values up to about this, that vary by at least its inverse


class InputRange:
    """The lowest and highest value that each input may take in a creation."""

    def __init__(self, told: Any = None) -> None:
        self.told = None if told is None else as_span(told)
        self.seen: Array | None = None  # float32 of shape (2, inputs)
        self.count = 0

    def widen(self, rows: Array) -> None:
        ends = np.array([rows.min(0), rows.max(0)])
        if np.isfinite(ends).all():  # training refuses the others, with the reason
            earlier = ends if self.seen is None else self.seen
            self.seen = np.array([np.minimum(ends[0], earlier[0]), np.maximum(ends[1], earlier[1])])
            self.count = min(self.count + len(rows), ENOUGH)

    @property
    def measured(self) -> Array | None:
        """`seen`, unless a span was told, or the few patterns so far fit the usual one."""
        if self.told or self.seen is None:
            return None
        return None if self.count < ENOUGH and 0 <= self.seen.min() <= self.seen.max() <= 1 else self.seen

    @property
    def span(self) -> tuple[float, float]:
        """Over all inputs."""
        if (ends := self.measured) is None:
            return self.told or UNIT_SPAN
        return float(ends.min()), float(ends.max())

    def data(self) -> list[Any]:
        return [self.seen, self.count]

    def restore(self, inputs: int, seen: Any, count: Any) -> None:
        self.seen = None if seen is None else finite("the range of a net's inputs", seen, (2, inputs))
        self.count = whole("the count of a net's patterns", count, 0)


def is_ordinary(rows: Array) -> bool:
    """Whether a net can learn from such inputs as they are."""
    if not np.isfinite(rows).all():
        return True  # no scaling would help, and training refuses them
    largest = abs(rows).max()
    if not 1 / LARGE <= largest <= LARGE:
        return not largest
    return not _lies_aside(rows) and (len(rows) < ENOUGH or _varies_enough(rows))


def _lies_aside(rows: Array) -> bool:
    """Units start with their bends near zero, and learn slowly from a column that is further off than it is wide."""
    low, high = rows.min(0), rows.max(0)
    gaps, extents = np.maximum(low, -high), high - low
    return bool(((gaps >= 1) & (gaps > extents) & (extents > 0)).any())


def _varies_enough(rows: Array) -> bool:
    """Columns may be in different units, but a few quiet ones, like the corners of images, need no scaling."""
    extents = np.ptp(rows, axis=0)
    return bool(4 * np.count_nonzero((extents > 0) & (extents < 1 / LARGE)) <= np.count_nonzero(extents))


def centres_and_spreads(rows: Array, is_pooled: bool) -> Array:
    """Float32 of shape (2, inputs): what to subtract and what to divide by. If `is_pooled`, all inputs share both."""
    axis = None if is_pooled else 0
    centre, spread = rows.mean(axis, np.float64), rows.std(axis, np.float64)
    spread = np.where(spread > 0, spread, np.maximum(abs(centre), 1))
    return np.array([np.broadcast_to(one, rows.shape[1]) for one in (centre, spread)], np.float32)
