"""Creation by Refinement: move noise in the direction that a critic advises, until the critic approves."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.jobs import streams
from cbrshell.jobs.job import Job
from cbrshell.nets.critic import Critic, as_critic, as_rows, as_span
from cbrshell.storage.annotated import AnnotatedArray, annotated
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.checks import finite, number, numeric, whole
from cbrshell.support.lazy import deferred

kernels = deferred("cbrshell.creation.kernels")

MAX_VALUES = 250_000_000
_LONGEST = {True: 1.0, False: 1e30}  # the longest step, in lengths of the direction, by whether that is the whole way


def _as_aim(target: Any, outputs: int) -> Array:
    if type(target) is float and math.isfinite(target):
        return np.array([target] * outputs, np.float32)
    aim = numeric("the target", target).reshape(-1)  # None becomes NaN, which critics ignore
    if len(aim) not in (1, outputs) or not np.isfinite(aim).any():
        raise CbrError(f"the target must be one number, or one for each of the critic's {outputs} output(s)")
    return aim.repeat(outputs // len(aim))


def _new_record(pace: float) -> tuple[float, ...]:
    return np.inf, np.inf, np.inf, 0, pace


def refine_in_place(critic: Critic, creation: Array, free: Array) -> float:
    """One step of refinement at full pace for one large creation, whose critics take turns; returns the critique."""
    row, aim = creation.reshape(1, -1), np.ones(1, np.float32)
    critiques, directions = critic.advise(row, aim)
    records, rules = np.array([_new_record(1.0)]), (0.0, 1.0, *critic.span, _LONGEST[critic.knows_distance])
    records[0, 0] = -1  # an error that cannot be beaten, so that no copy of the best is kept
    kernels.refine(row, row, records, np.arange(1), critiques, directions, aim, free.reshape(-1), rules)
    return float(critiques[0, 0])


class Refinement(Job):
    """Create `n` patterns by refining noise until the critic's critique is within `tolerance` of `target`.

    For a critic with several outputs, `target` is a list, with None for those that do not matter. `start` gives
    patterns to begin from, and `free` a mask of the inputs that may change; `noise`, from 0 to 1, is how much of the
    free inputs is replaced by noise first (all of it, unless only `start` is given). A step moves `pace` of the span.
    A creation in a local minimum starts again, up to `restarts` times. `made.converged` says which succeeded.

    Example:
        (create critic :n 4)
        (create critic :n 4 :start [1 0] :free [False True])
    """

    name = "create"
    default_steps = 2000
    measure = "error"
    kept = ("rows", "best", "records", "active", "tries", "done")

    def __init__(
        self,
        critic: Critic,
        n: int | None = None,
        target: float | Sequence[float | None] = 1.0,
        tolerance: float | None = None,
        start: Any = None,
        free: Any = None,
        noise: float | None = None,
        span: Sequence[float] | None = None,
        pace: float = 0.02,
        restarts: int = 8,
        seed: streams.Seed = None,
    ) -> None:
        super().__init__(seed)
        self.critic, width = as_critic(critic), critic.inputs
        self.aim = _as_aim(target, critic.outputs)
        self.tolerance = critic.tolerance if tolerance is None else number("tolerance", tolerance, 0)
        self.span = critic.span if span is None else as_span(span)
        self.pace, self.restarts = number("pace", pace, 1e-6, 1), whole("restarts", restarts, 0)
        if start is None and free is not None:
            raise CbrError("with :free, give :start too: it holds the values of the inputs that stay fixed")
        self.start = (
            None if start is None else finite("start", as_rows("the patterns in start", start, width, critic.shape))
        )
        self.free = np.ones(width, bool) if free is None else finite("free", np.ravel(free), (width,), bool)
        self.noise = float(start is None or free is not None) if noise is None else number("noise", noise, 0, 1)
        given = 1 if self.start is None else len(self.start)
        count = given if n is None else whole("n", n, 0, MAX_VALUES // width)
        if given not in (1, count):
            raise CbrError(f"start holds {given} patterns, but n is {count}")
        self.active = np.arange(count)
        self.rows = self._beginnings(self.active, self.noise)
        self.best = self.rows.copy()
        self.records, self.tries = np.array([_new_record(self.pace)]).repeat(count, axis=0), np.zeros(count, int)
        self.done = not count

    def _beginnings(self, indices: Array, noise: float) -> Array:
        low, high = self.span
        if self.start is not None:
            start = self.start[indices % len(self.start)]
            if not noise:
                return start
        random = self.rng.random((len(indices), len(self.free)), np.float32) * np.float32(high - low) + np.float32(low)
        if self.start is None:
            return random if noise == 1 else random * np.float32(noise) + np.float32((1 - noise) * (low + high) / 2)
        return np.where(self.free, start + (random - start) * np.float32(noise), start)

    def step(self) -> None:
        active, critic = self.active, self.critic
        critiques, directions = critic.advise(
            self.rows if len(active) == len(self.rows) else self.rows[active], self.aim
        )
        if directions.shape != (len(active), critic.inputs) or critiques.shape != (len(active), critic.outputs):
            raise CbrError("a critic's advise must return critiques (rows, outputs) and directions (rows, inputs)")
        rules = self.tolerance, self.pace, *self.span, _LONGEST[critic.knows_distance]
        left = kernels.refine(
            self.rows, self.best, self.records, active, critiques, directions, self.aim, self.free, rules
        )
        self.active = active[:left]
        if left and (active[0] if left == 1 else self.active.min()) < 0:
            self._restart(~self.active[self.active < 0])
        self.done = not len(self.active)

    def _restart(self, stuck: Array) -> None:
        self.tries[stuck] += 1
        again = stuck[self.tries[stuck] <= self.restarts]
        if len(again):
            self.rows[again] = self._beginnings(again, self.noise or 0.25)
            self.records[again, 1:] = _new_record(self.pace)[1:]
        self.active = np.sort(np.concatenate([self.active[self.active >= 0], again]))

    @property
    def error(self) -> float | None:
        """The mean distance of the best critiques from the target."""
        return float(self.records[:, 0].mean()) if self.steps else None

    @property
    def result(self) -> AnnotatedArray:
        creations = self.best.reshape(-1, *(self.critic.shape or (self.critic.inputs,)))
        made = annotated(creations.copy(), self.records[:, 0] <= self.tolerance)
        made.provenance = (self.provenance(),)
        return made

    def shortfall(self) -> str | None:
        failed = np.count_nonzero(self.records[:, 0] > self.tolerance)
        advice = "`.converged` of the result says which; train the critic further, or raise :tolerance"
        return f"{failed} of {len(self.rows)} creations did not converge: {advice}" if failed else None

    def settings(self) -> dict[str, Any]:
        target = [None if value != value else value for value in self.aim.tolist()]
        options = {name: getattr(self, name) for name in ("tolerance", "noise", "pace", "restarts")}
        return {"n": len(self.rows), "target": target, "span": list(self.span), **options}

    def inputs(self) -> dict[str, Any]:
        critic = self.critic if isinstance(self.critic, Saved) else self.critic.judge(self.rows)
        return {"critic": critic, "start": self.start, "free": self.free}
