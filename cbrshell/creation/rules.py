"""Step rules: how refinement turns a critic's advice into moves."""

from typing import NamedTuple, Protocol

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.nets.critic import Critic
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import deferred

kernels = deferred("cbrshell.creation.kernels")

RESTART_NOISE = 0.25  # for a creation that had none, and so would only take the same way again


class Brief(NamedTuple):
    """What is to be created. Patterns are float32 rows."""

    n: int
    aim: Array  # for each output; NaN where it does not matter
    leeways: Array  # for each output: a creation that can get no further counts as converged within these
    start: Array | None  # one row, or `n`
    free: Array  # Boolean, for each input
    noise: float
    bounds: Array  # of shape (2, inputs)

    def starts(self, indices: Array) -> Array:
        assert self.start is not None
        return self.start.take(indices, axis=0, mode="clip")


class Refining(Protocol):
    """What a rule reads from its job at each step, since a user may change it at the break loop."""

    tolerance: float
    pace: float

    @property
    def rng(self) -> "np.random.Generator": ...


class StepRule(Protocol):
    kept: tuple[str, ...]  # the attributes that a checkpoint holds
    best: Array  # a row for each creation

    @property
    def errors(self) -> Array:
        """How far the critique of each of `best` is from the aim."""

    def begin(self, indices: Array, job: Refining) -> None:
        """Start these creations from noise. The best that each has been so far is kept."""

    def step(self, active: Array, job: Refining) -> tuple[Array, Array]:
        """Move the active creations. Return those that go on, and those that have failed and may start again."""


def checked_advice(critic: Critic, rows: Array, aim: Array) -> tuple[Array, Array]:
    critiques, directions = critic.advise(rows, aim)
    if directions.shape != rows.shape or critiques.shape != (len(rows), critic.outputs):
        raise CbrError("a critic's advise must return critiques (rows, outputs) and directions (rows, inputs)")
    return critiques, directions


class Ascent:
    """Lewis's rule: short steps in the critic's direction, from uniform noise. A step that does harm slows the next."""

    kept: tuple[str, ...] = ("rows", "best", "records")
    rows: Array
    best: Array
    records: Array  # `kernels` names its columns

    def __init__(self, critic: Critic, brief: Brief) -> None:
        self.critic, self.brief = critic, brief
        self._has_begun = False
        self._stuck = np.empty(brief.n, np.intp)

    @property
    def errors(self) -> Array:
        return self.records[:, 0]

    def begin(self, indices: Array, job: Refining) -> None:
        is_restart = self._has_begun
        starts = self._noisy_starts(indices, self.brief.noise or RESTART_NOISE * is_restart, job)
        if is_restart:
            self.rows[indices], self.records[indices, 1:] = starts, (np.inf, np.inf, 0, job.pace)
        else:
            self.rows, self.best, self._has_begun = starts, starts.copy(), True
            self.records = np.array([(np.inf, np.inf, np.inf, 0, job.pace)]).repeat(len(indices), axis=0)

    def _noisy_starts(self, indices: Array, noise: float, job: Refining) -> Array:
        brief = self.brief
        if brief.start is not None and not noise:
            return brief.starts(indices)
        low, high = brief.bounds
        random = job.rng.random((len(indices), len(low)), np.float32)
        random *= high - low
        random += low
        if brief.start is None:
            return random if noise == 1 else random * np.float32(noise) + np.float32(1 - noise) * (low + high) / 2
        start = brief.starts(indices)
        return np.where(brief.free, start + (random - start) * np.float32(noise), start)

    def step(self, active: Array, job: Refining) -> tuple[Array, Array]:
        critic, brief = self.critic, self.brief
        rows = self.rows if len(active) == len(self.rows) else self.rows[active]
        moving, stuck = kernels.ascend(
            self.rows, self.best, self.records, active, *checked_advice(critic, rows, brief.aim), brief.aim, brief.free,
            brief.bounds, self._stuck, job.tolerance, brief.leeways, job.pace, critic.knows_distance,
        )  # fmt: skip
        return active[:moving], self._stuck[:stuck]


def follow_fully(critic: Critic, creation: Array, free: Array) -> float:
    """The rule for one large creation whose critics know the whole way and take turns. Returns the critique."""
    row = creation.reshape(1, -1)
    critiques, way = checked_advice(critic, row, np.ones(1, np.float32))
    kernels.follow(row[0], way[0], free.reshape(-1), *critic.span)
    return float(critiques[0, 0])
