"""Creation by Refinement: move noise in the direction that a critic advises, until the critic approves."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from cbrshell.creation.annealing import Annealing, NoiseCritic
from cbrshell.creation.rules import Ascent, Brief, StepRule
from cbrshell.creation.sums import added_up
from cbrshell.errors import CbrError
from cbrshell.jobs import streams
from cbrshell.jobs.job import Job
from cbrshell.nets.critic import Critic, as_rows, as_span, bounds_of
from cbrshell.storage.annotated import AnnotatedArray, annotated
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.attributes import Checks
from cbrshell.support.checks import finite, number, numeric, whole

MAX_VALUES = 250_000_000


def _as_aim(target: Any, outputs: int) -> Array:
    if type(target) is float and abs(target) <= 1:
        return np.array([target] * outputs, np.float32)
    aim = numeric("the target", target).reshape(-1)  # None becomes NaN, which critics ignore
    matters = [value is not None for value in np.ravel(target).tolist()]
    if not np.isfinite(aim[matters]).all():
        raise CbrError("the target must not hold NaN or infinity; give None for an output that does not matter")
    if len(aim) not in (1, outputs) or not any(matters):
        raise CbrError(f"the target must be one number, or one for each of the critic's {outputs} output(s)")
    return aim.repeat(outputs // len(aim))


def _with_fixed_part(made: AnnotatedArray, given: Array, free: Array) -> AnnotatedArray:
    """The fixed values exactly as given, which the critic might round; in floats, if integers cannot hold them."""
    fixed, values = given[:, ~free], np.asarray(made).reshape(len(made), len(free))
    with np.errstate(invalid="ignore"):
        if values.dtype.kind != "f" and (fixed.astype(values.dtype) != fixed).any():
            values = values.astype(float)
    values[:, ~free] = fixed
    return annotated(values.reshape(made.shape), None, made.columns, made.layout)


def _as_mask(free: Any, critic: Critic) -> Array:
    mask, shape = finite("free", free) != 0, critic.shape or (critic.inputs,)
    if len(shape) == 3 and mask.shape == shape[:2]:  # of a colour image's pixels
        mask = np.broadcast_to(mask[..., None], shape)
    if mask.size != critic.inputs:
        raise CbrError(f"free must have one pattern's shape, {list(shape)}, not {list(mask.shape)}")
    return mask.ravel().copy()


def _as_given(start: Any, critic: Critic, unused: Array | None) -> Array:
    """The patterns to start from, as float64 rows in the user's units. Inputs that are `unused` may be NaN."""
    rows = as_rows("the patterns in start", critic.coding.encode(start), critic.inputs, critic.shape, float)
    return rows if unused is None else np.where(unused & np.isnan(rows), critic.span[0], rows)


class Refinement(Job):
    """Create `n` patterns by refining noise until the critic's critique is within `tolerance` of `target`.

    A list of critics adds them up, and those after the first may be plain functions. For a critic with several
    outputs, `target` is a list, with None for those that do not matter. With no `tolerance`, a creation that a net
    accepts stops where it can get no better. `start` gives patterns to begin from, and `free` a mask of the inputs
    that may change; `noise`, from 0 to 1, is how much of the free inputs is replaced by noise first (all of it, unless
    only `start` is given). A step moves `pace` of the span. A creation in a local minimum starts again, up to
    `restarts` times. `made.converged` says which succeeded.

    Example:
        (create critic :n 4)
        (create critic :n 4 :start [1 0] :free [False True])
    """

    name = "create"
    default_steps = 2000
    measure = "error"
    kept = ("active", "tries", "done")
    adjustable: Checks = {
        "tolerance": lambda value: number("tolerance", value, 0),
        "pace": lambda value: number("pace", value, 1e-6, 1),
        "restarts": lambda value: whole("restarts", value, 0),
    }

    def __init__(
        self,
        critic: Critic | Sequence[Any],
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
        self.lead, self.critic = lead, critic = added_up(critic)
        self.tolerance = critic.tolerance if tolerance is None else self.adjustable["tolerance"](tolerance)
        self.span = None if span is None else as_span(span)
        self.pace, self.restarts = self.adjustable["pace"](pace), self.adjustable["restarts"](restarts)
        if start is None and free is not None:
            raise CbrError("with :free, give :start too: it holds the values of the inputs that stay fixed")
        mask = np.ones(lead.inputs, bool) if free is None else _as_mask(free, lead)
        noise = float(start is None or free is not None) if noise is None else number("noise", noise, 0, 1)
        self.given = None if start is None else _as_given(start, lead, unused=mask if noise == 1 else None)
        given = 1 if self.given is None else len(self.given)
        count = given if n is None else whole("n", n, 0, MAX_VALUES // critic.inputs)
        if given not in (1, count):
            raise CbrError(f"start holds {given} patterns, but n is {count}")
        aim = _as_aim(target, critic.outputs)
        leeways = np.zeros(len(aim))
        if tolerance is None:
            leeways[:] = critic.leeway(aim)
        self.brief = Brief(
            n=count,
            aim=aim,
            leeways=leeways,
            start=None if self.given is None else finite("start", lead.as_rows("start", self.given)),
            free=mask,
            noise=noise,
            bounds=lead.bounds if self.span is None else lead.as_rows("the span", bounds_of(self.span, critic.inputs)),
        )
        self.rule: StepRule = (
            Annealing(lead, None if critic is lead else critic, self.brief)
            if isinstance(lead, NoiseCritic)
            else Ascent(critic, self.brief)
        )
        self.active, self.tries, self.done = np.arange(count), np.zeros(count, int), not count
        self.rule.begin(self.active, self)

    def advance(self, most: int) -> None:
        own, step = vars(self), self.rule.step
        for _ in range(most):
            active, stuck = step(own["active"], self)
            own["active"] = self._with_restarts(active, stuck) if len(stuck) else active
            own["steps"] += 1
            if not len(own["active"]):
                own["done"] = True
                break

    def _with_restarts(self, active: Array, stuck: Array) -> Array:
        self.tries[stuck] += 1
        again = stuck[self.tries[stuck] <= self.restarts]
        self.rule.begin(again, self)
        return np.sort(np.concatenate([active, again]))

    @property
    def error(self) -> float | None:
        """The mean distance of the best critiques from the target."""
        return float(self.rule.errors.mean()) if self.steps else None

    @property
    def converged(self) -> Array:
        return self.rule.errors <= max(self.tolerance, *self.brief.leeways.tolist())

    @property
    def result(self) -> Any:
        return self.lead.coding.decode(self.patterns)

    @property
    def patterns(self) -> AnnotatedArray:
        """The creations so far, before the critic's coding turns them into things."""
        patterns = self.lead.as_patterns(self.rule.best)
        made = patterns if isinstance(patterns, AnnotatedArray) else annotated(patterns, None)
        if self.given is not None and self.lead.knows_noise and not self.brief.free.all():
            made = _with_fixed_part(made, self.given, self.brief.free)
        made.converged = self.converged
        made.provenance = (self.provenance(),)
        return made

    def shortfall(self) -> str | None:
        failed = self.brief.n - np.count_nonzero(self.converged)
        advice = "`.converged` of the result says which; train the critic further, or raise :tolerance"
        return f"{failed} of {self.brief.n} creations did not converge: {advice}" if failed else None

    def settings(self) -> dict[str, Any]:
        target = [None if math.isnan(value) else value for value in self.brief.aim.tolist()]
        options = {"tolerance": self.tolerance, "noise": self.brief.noise, "pace": self.pace, "restarts": self.restarts}
        return {"n": self.brief.n, "target": target, "span": self.span and list(self.span), **options}

    def inputs(self) -> dict[str, Any]:
        critic = self.critic if isinstance(self.critic, Saved) else self.critic.judge(self.rule.best)
        is_plain = self.critic is self.lead and isinstance(self.critic, Saved)
        others = {} if is_plain else {"critics": [self.lead, self.critic]}
        return {"critic": critic, "start": self.brief.start, "free": self.brief.free} | others

    def state(self) -> dict[str, Any]:
        return super().state() | {name: getattr(self.rule, name) for name in self.rule.kept}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        for name in self.rule.kept:
            setattr(self.rule, name, state[name])
