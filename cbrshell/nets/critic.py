"""What a critic is: anything with a critique, and a direction that improves its input."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.jobs.user_code import Redefinable, retrying
from cbrshell.nets.coding import PLAIN, Coding, as_coding
from cbrshell.nets.engine.plan import MAX_WEIGHTS
from cbrshell.support.arrays import Array
from cbrshell.support.attributes import Checks, Guarded, unchecked
from cbrshell.support.checks import finite, instance, number, numeric, whole

UNIT_SPAN = (0.0, 1.0)
CLEAR_MAJORITY = 0.3  # a classifier that misses by less gives odds of over two to one


def as_span(span: Any) -> tuple[float, float]:
    low, high = finite("span, the lowest and highest value of an input,", span, (2,), np.float64).tolist()
    finite("span", span)  # as float32, in which nets compute
    if low >= high:
        raise CbrError(f"span must be [low high] with low below high, not [{low:g} {high:g}]")
    return low, high


@lru_cache(maxsize=4)
def bounds_of(span: tuple[float, float], inputs: int) -> Array:
    """The span for each input. The array is shared, so it must not be changed."""
    bounds = np.empty((2, inputs), np.float32)
    bounds[0], bounds[1] = span
    return bounds


def as_rows(
    what: str, value: Any, width: int | None = None, shape: tuple[int, ...] | None = None, dtype: type = np.float32
) -> Array:
    """Patterns as rows. Images are flattened; a single pattern, a vector or one of `shape`, becomes one row."""
    rows = numeric(what, value, dtype)
    if rows.shape == shape:
        rows = rows.reshape(1, -1)
    elif rows.ndim != 2 or width not in (None, rows.shape[1]):
        if rows.ndim > 2 or (rows.ndim == 1 and width in (None, 1)):
            rows = rows.reshape(len(rows), int(np.prod(rows.shape[1:])))
        elif rows.ndim < 2:
            rows = rows.reshape(1, -1)
        if width not in (None, rows.shape[1]):
            raise CbrError(f"{what} are {rows.shape[1]} wide, but must be {width} wide")
    return rows if rows.flags.writeable else rows.copy()  # Numba would compile everything again for read-only arrays


class Critic(Guarded):
    """A subclass sets `inputs` and defines `judge` and `advise`, which take float32 rows."""

    inputs: int
    outputs: int = 1
    span: tuple[float, float] = UNIT_SPAN
    shape: tuple[int, ...] | None = None  # of one pattern, where it is not a plain row
    coding: Coding = PLAIN
    tolerance = 0.01  # how near its target a creation's critique must come, unless the user says otherwise
    knows_distance = False  # its direction is the whole way to a good pattern, so a step must not go further
    knows_noise = False  # it is a `creation.annealing.NoiseCritic`

    @property
    def adjustable(self) -> Checks:  # type: ignore[override]
        checks = {
            "tolerance": lambda value: number("tolerance", value, 0),
            "coding": as_coding,
            "provenance": unchecked,
        }
        return checks if self.knows_noise else checks | {"span": as_span, "shape": self.as_shape}

    def as_shape(self, sizes: Any) -> tuple[int, ...] | None:
        """`sizes` as the shape of one of its patterns."""
        if sizes is None:
            return None
        shape = tuple(whole("a pattern's size", size) for size in np.ravel(sizes).tolist())
        whole("the size of a pattern", math.prod(shape), self.inputs, self.inputs)
        return shape

    @property
    def bounds(self) -> Array:
        """The lowest and highest value of each input, as float32 of shape (2, inputs)."""
        return bounds_of(tuple(self.span), self.inputs).copy()

    def as_rows(self, what: str, patterns: Any) -> Array:
        """The user's patterns as the rows that `judge` and `advise` take."""
        return as_rows(what, patterns, self.inputs, self.shape)

    def as_patterns(self, rows: Array) -> Array:
        """Rows as a new array of the user's patterns."""
        return rows.reshape(-1, *(self.shape or (self.inputs,))).copy()

    def leeway(self, aim: Array) -> float | Array:
        """How far from `aim` all outputs, or each, may be and still mean yes, if a creation can get no nearer."""
        return 0.0

    def judge(self, rows: Array) -> Array:
        """The critique of each row, of shape (rows, outputs)."""
        raise CbrError(f"{type(self).__name__} must define a judge method")

    def advise(self, rows: Array, aim: Array) -> tuple[Array, Array]:
        """The critiques, and for each row a direction that brings its critique nearer `aim`. NaN aims are ignored."""
        raise CbrError(f"{type(self).__name__} must define an advise method")

    def __call__(self, things: Any) -> Array:
        patterns = self.coding.encode(things)
        rows = self.as_rows("the patterns", patterns)
        critiques = self.judge(finite("the patterns", rows))
        critiques = critiques[:, 0] if self.outputs == 1 else critiques
        is_single = np.ndim(patterns) < 2 and len(rows) == 1 and self.inputs > 1 or np.shape(patterns) == self.shape
        return critiques[0] if is_single else critiques


def as_critic(value: Any) -> Critic:
    return instance("the critic", value, Critic, "a net, or a function wrapped by custom-critic")


def classifier_leeway(aim: Array, lowest: float = 0) -> float:
    """For outputs that only approach `lowest` and 1, and in a thin region may stay well short of them."""
    return CLEAR_MAJORITY * all(value in (lowest, 1) or value != value for value in aim.tolist())


def miss(aim: Array, critiques: Array) -> Array:
    """How far each critique lies below its aim; 0 for outputs that have none."""
    return np.where(np.isnan(aim), np.float32(0), aim - critiques)


def critique(critic: Critic, patterns: Array) -> Array:
    """What a critic thinks of each pattern: one number each, or a row if it has several outputs.

    Example:
        (critique critic (uniform 3 critic.inputs))
    """
    return as_critic(critic)(patterns)


class CustomCritic(Critic):
    """A critic from a function that gives each row a score, 1 being perfect.

    `gradient` gives the score's gradient for each row. Without it, finite differences are used.

    Example:
        (create (custom-critic (fn [x] (- 1 (abs (- (.sum x :axis 1) 2)))) 8) :n 3)
    """

    def __init__(
        self,
        score: Callable[[Array], Array],
        inputs: int,
        gradient: Callable[[Array], Array] | None = None,
        span: Sequence[float] = (0, 1),
    ) -> None:
        self.score = Redefinable("the score", score)
        self.gradient = None if gradient is None else Redefinable("the gradient", gradient)
        self.inputs, self.span = whole("inputs", inputs, 1, MAX_WEIGHTS), as_span(span)

    def _scores(self, rows: Array) -> Array:
        return finite("the critic's scores", np.ravel(self.score(rows.astype(np.float64))), (len(rows),), np.float64)

    def judge(self, rows: Array) -> Array:
        return retrying(self._scores, rows).astype(np.float32)[:, None]

    def _slopes(self, rows: Array) -> Array:
        if self.gradient:
            return finite("the critic's gradient", self.gradient(rows.astype(np.float64)), rows.shape)
        slopes, step = np.empty(rows.shape, np.float32), 1e-5 * (self.span[1] - self.span[0])
        base, block = self._scores(rows), max(1, 1_000_000 // rows.size)
        for first in range(0, self.inputs, block):
            columns = np.arange(first, min(first + block, self.inputs))
            steps = np.where(rows[:, columns] + step > self.span[1], -step, step).T  # stay inside the span
            probes = np.repeat(rows[None].astype(np.float64), len(columns), axis=0)
            probes[np.arange(len(columns)), :, columns] += steps
            slopes[:, columns] = ((self._scores(probes.reshape(-1, self.inputs)).reshape(steps.shape) - base) / steps).T
        return slopes

    def advise(self, rows: Array, aim: Array) -> tuple[Array, Array]:
        critiques = self.judge(rows)
        return critiques, retrying(self._slopes, rows) * miss(aim, critiques)

    def __repr__(self) -> str:
        return f"(custom-critic {self.score.name} {self.inputs})"
