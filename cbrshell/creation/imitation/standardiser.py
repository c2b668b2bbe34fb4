"""Turning a user's arrays into rows in standard units, and creations back into such arrays."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cbrshell.creation.imitation.layout import LOOKED_AT, Layout, infer_layout
from cbrshell.errors import CbrError
from cbrshell.nets.critic import as_rows
from cbrshell.storage.annotated import AnnotatedArray, annotated
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.checks import choice, finite, instance, names, whole

TYPES = ("bool", "float16", "float32", "float64", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)))
MOST_DECIMALS = 6
SKEWED = 2.0  # a column more lopsided than this is learned on a logarithmic scale, or its small values would be lost
# A value at the end of its range is moved so much further out, in standard units. Creations that come only near it,
# as those of a net do, then still land on it, and black stays black.
GAP = 0.15
BLOCK = 2_000_000  # values that are looked at together

# The rows of `Standardiser.facts`, which has a column for each value of a pattern.
LOW, HIGH, STEP, ORIGIN, KNEE, CENTRE, SPREAD = FACTS = range(7)


def _blocks(rows: Array) -> Iterator[Array]:
    count = 1 + BLOCK // rows.shape[1]
    return (rows[first : first + count] for first in range(0, len(rows), count))


def _steps(rows: Array, layout: Layout, low: Array) -> Array:
    """For each channel, the step of the grid on which its values lie, such as 1, 255 or 0.01; 0 if there is none."""
    steps, sample = np.zeros(layout.channels), layout.fields(rows[:LOOKED_AT]).reshape(-1, layout.channels)
    precision = 4 * np.finfo(rows.dtype).eps if rows.dtype.kind == "f" else 0

    def on_grid(values: Array, scale: float) -> Array:
        sizes = abs(values.astype(np.float64) * scale)
        is_near = abs(sizes - np.rint(sizes)) <= np.minimum(precision * sizes, 0.01)
        return np.asarray((is_near & (sizes < 2**53)).all(0))

    for scale in 10.0 ** np.arange(MOST_DECIMALS + 1):
        fits, divisors = on_grid(sample, scale) & (steps == 0), np.zeros(layout.channels, np.int64)
        for block in _blocks(rows) if fits.any() else ():
            if rows.dtype.kind != "f" and (divisors == 1).all():
                break
            values = layout.fields(block).reshape(-1, layout.channels)
            fits &= on_grid(values, scale)
            counts = np.rint(np.where(fits, values - low, 0) * scale).astype(np.int64)
            divisors = np.gcd(divisors, np.gcd.reduce(counts, axis=0))
        steps[fits] = np.maximum(divisors[fits], 1) / scale
    return steps


def _skew(values: Array) -> float:
    return float(np.mean((values - values.mean()) ** 3) / (values.std() ** 3 or 1))


def _bend(values: Array, low: float, high: float) -> tuple[float, float]:
    """The origin and knee of the mildest asinh that evens out a lopsided column; a knee of 0 leaves it straight."""
    skew = _skew((values - low) / (high - low or 1))
    if abs(skew) < SKEWED:
        return 0.0, 0.0
    origin = low if skew > 0 else high
    distances = abs(values - origin)
    nearest = np.quantile(distances[distances > 0], 0.25)
    knees = np.geomspace(high - low, nearest, 24)
    return origin, next((knee for knee in knees if _skew(np.arcsinh(distances / knee)) < 0.5), nearest)


def _bent(values: Array, origin: Array, knee: Array) -> Array:
    return (
        np.where(knee > 0, np.arcsinh((values - origin) / np.where(knee > 0, knee, 1)), values)
        if knee.any()
        else values
    )


class Standardiser(Saved):
    """Knows the examples' shape, type, header and layout, and each value's range, grid and scale."""

    kind = "standardiser"
    fields = ("shape", "dtype", "layout", "facts", "columns")

    def __init__(self, shape: Sequence[int], dtype: str, layout: Any, facts: Array, columns: list[str] | None) -> None:
        self.shape, self.dtype = tuple(whole("a pattern's size", size) for size in shape), choice("type", dtype, TYPES)
        sides, channels, channels_first = layout
        whole("the number of a pattern's sides", len(sides), 0, 2)
        self.layout = Layout(
            tuple(whole("a pattern's side", side) for side in sides),
            whole("a pattern's channels", channels),
            instance("whether channels come first", channels_first, bool, "true or false"),
        )
        self.size = whole("the size of a pattern", math.prod(self.shape), self.layout.size, self.layout.size)
        self.facts = finite("a standardiser's facts", facts, (len(FACTS), self.size), np.float64)
        if self.facts[SPREAD].min() <= 0:
            raise CbrError("a standardiser's spreads must be above 0")
        self.columns = names("the columns", columns, self.shape)

    @classmethod
    def suiting(cls, examples: Array, columns: list[str] | None) -> "Standardiser":
        layout, rows = infer_layout(examples), examples.reshape(len(examples), -1)
        ends = np.array([rows.min(0), rows.max(0)], np.float64)
        channel_ends = layout.fields(ends).reshape(-1, layout.channels)
        low, high = channel_ends.min(0), channel_ends.max(0)
        sample = layout.fields(rows[:: 1 + rows.size // BLOCK]).astype(np.float64)
        origin, knee = np.zeros((2, layout.channels))
        if not layout.sides:
            origin, knee = np.transpose([_bend(*column) for column in zip(sample.T, low, high, strict=True)])
        sample, reach = _bent(sample, origin, knee), _bent(high, origin, knee) - _bent(low, origin, knee)
        centre = sample.reshape(-1, layout.channels).mean(0)
        spread = (sample - sample.mean(0)).reshape(-1, layout.channels).std(0)
        spread = np.where(reach > 0, np.maximum(spread, reach / 100), np.maximum(abs(centre), 1) / 100)
        by_channel = low, high, _steps(rows, layout, low), origin, knee, centre, spread
        facts = np.array([layout.at_every_place(fact) for fact in by_channel])
        has_own_range = (ends[0] == ends[1]) | (columns is not None)  # constants, and named columns
        facts[LOW : HIGH + 1, has_own_range] = ends[:, has_own_range]
        return cls(examples.shape[1:], examples.dtype.name, layout, facts, columns)

    @property
    def span(self) -> tuple[float, float]:
        return float(self.facts[LOW].min()), float(self.facts[HIGH].max())

    @property
    def bounds(self) -> Array:
        """The lowest and highest of each value, in standard units."""
        return self.standardised(self.facts[LOW : HIGH + 1])

    @property
    def grain(self) -> float:
        """The least by which two patterns can differ, in standard units; 0 unless all values lie on grids."""
        low, high, step = self.facts[LOW : STEP + 1]
        return float(np.ptp(self._scaled(np.array([low, low + step])), axis=0)[high > low].min())

    def standardised(self, rows: Array) -> Array:
        """Rows in the user's units as float32 rows that vary by about 1."""
        beyond = np.subtract(rows >= self.facts[HIGH], rows <= self.facts[LOW], dtype=np.float32)
        return self._scaled(rows) + beyond * np.float32(GAP)

    def _scaled(self, rows: Array) -> Array:
        bent = _bent(rows, self.facts[ORIGIN], self.facts[KNEE])
        return ((bent - self.facts[CENTRE]) / self.facts[SPREAD]).astype(np.float32)

    def in_users_units(self, rows: Array) -> Array:
        """The way back from `standardised`, in float64 and within the examples' range."""
        origin, knee, centre, spread = self.facts[ORIGIN:]
        values, is_bent = rows * spread + centre, knee > 0
        values[:, is_bent] = origin[is_bent] + knee[is_bent] * np.sinh(values[:, is_bent])
        return values.clip(self.facts[LOW], self.facts[HIGH])

    def as_standard_rows(self, what: str, patterns: Any) -> Array:
        return self.standardised(as_rows(what, patterns, self.size, self.shape, np.float64))

    def as_patterns(self, rows: Array) -> AnnotatedArray:
        made = np.empty(rows.shape, self.dtype)
        low, high, step = self.facts[LOW : STEP + 1]
        for block, target in zip(_blocks(rows), _blocks(made), strict=True):
            values = self.in_users_units(block)
            gridded = low + np.rint((values - low) / np.where(step > 0, step, 1)) * step
            tidy = np.where(step % 1 > 0, gridded.round(MOST_DECIMALS), gridded)  # 0.3, not 0.30000000000000004
            target[...] = np.where((step > 0) & (high > low), tidy, values)
        return annotated(made.reshape(-1, *self.shape), None, self.columns, self.layout)
