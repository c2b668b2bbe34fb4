"""The job that trains a net."""

from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.jobs import streams
from cbrshell.jobs.job import Job
from cbrshell.jobs.user_code import retrying
from cbrshell.nets.net import Net, as_batch_size
from cbrshell.nets.patterns import Patterns, PatternSet, as_patterns
from cbrshell.nets.ranges import ENOUGH, is_ordinary
from cbrshell.support.arrays import Array
from cbrshell.support.attributes import Checks, unchecked
from cbrshell.support.checks import finite, instance

# Finding a batch's range costs a tenth of a small step, so a generator's is looked at often only while it is new.
NEW_FOR, LOOK_EVERY = 64, 64
SUITED = 1000  # stored patterns from which a scaling is chosen, at most
SAMPLE = 256  # generated patterns from which a scaling is chosen, where one batch is too few


def _nets(option: str) -> property:
    """An option that stays with the net, as an attribute of the job."""

    def present(job: "Training") -> Any:
        try:
            return job.net.options()[option]
        except KeyError:
            raise AttributeError(f"a {job.net.kind} has no {option}") from None

    return property(present, lambda job, value: job.net.configure(**{option: value}))


class Training(Job):
    """Train a net, in place, on a pattern set, and return it.

    `rate`, `momentum` and `optimizer` (:adam or :sgd) stay with the net. `job.loss` is the recent mean squared error.

    Example:
        (train (backprop-net [2 8 1]) pairs :steps 500 :rate 0.02
          (every 250 (print job.loss)))
    """

    name = "train"
    default_steps = 5000
    measure = "loss"
    makes_drafts = True
    kept: tuple[str, ...] = ("loss", "batch", "settled_on")
    rate, momentum, optimizer = _nets("rate"), _nets("momentum"), _nets("optimizer")

    def __init__(
        self,
        net: Net,
        patterns: PatternSet,
        batch: int | None = None,
        rate: float | None = None,
        momentum: float | None = None,
        optimizer: str | None = None,
        seed: streams.Seed = None,
    ) -> None:
        super().__init__(seed)
        self.net: Net = instance("what is trained", net, Net, "a net, such as backprop-net makes")
        self.patterns = as_patterns(patterns)
        self.batch = net.batch if batch is None else as_batch_size(batch)
        self.loss: float | None = None
        options = {"optimizer": optimizer, "rate": rate, "momentum": momentum}
        net.configure(**{name: value for name, value in options.items() if value is not None})
        self.settled_on: int | None = None
        self._history = net.provenance
        self._shown = 0  # stored patterns whose range the net knows

    @property
    def adjustable(self) -> Checks:  # type: ignore[override]
        return {"batch": as_batch_size, **dict.fromkeys(self.net.options(), unchecked)}

    @property
    def result(self) -> Net:
        self.net.provenance = (*self._history[-99:], self.provenance())
        return self.net

    def advance(self, most: int) -> None:
        net, end = self.net, self.steps + most
        while self.steps < end and (self.settled_on is None or not self.done):
            batch = retrying(self._draw, min(end - self.steps, 1 + 100_000 // self.batch))
            taught = len(self.patterns.taught)
            losses = net.learn(*batch)
            net.curve.extend(losses)
            recent = losses[0] if self.loss is None else self.loss
            for step, loss in enumerate(losses, self.steps + 1):
                recent += (loss - recent) * (1 if net.takes_whole_set else max(0.02, 1 / step))
            vars(self).update(
                steps=self.steps + len(losses), loss=recent, settled_on=taught if net.is_settled else None
            )

    @property
    def done(self) -> bool:  # type: ignore[override]
        """True once the net has no more to learn, unless a clause has just taught it something."""
        return self.settled_on == len(self.patterns.taught)

    def _draw(self, steps: int) -> tuple[Array, Array, Array]:
        net = self.net
        if net.takes_whole_set:
            inputs, targets = self.patterns.everything(self.batch, self.rng)
            batches = np.arange(len(inputs))[None]
        else:
            inputs, targets, batches = self.patterns.batches(steps, self.batch, self.rng)
        if inputs.shape[1] != net.inputs:
            raise CbrError(f"the patterns are {inputs.shape[1]} wide, but the net takes {net.inputs} inputs")
        if targets.shape[1] != net.outputs:
            raise CbrError(f"the targets are {targets.shape[1]} wide, but the net has {net.outputs} output(s)")
        is_checked = net.notices_nan or (self.steps and isinstance(self.patterns, Patterns))  # `teach` checks the rest
        if not is_checked:
            finite("the patterns' inputs", inputs), finite("the patterns' targets", targets)
        if self.patterns.shape and not net.shape:  # so that creations are images where the patterns were
            net.shape = self.patterns.shape
        if net.is_new:
            self._suit(inputs, targets)
        self._show_range(inputs)
        return inputs, targets, batches

    def _to_scale_by(self, rows: Array, part: int) -> Array:
        """Enough rows to choose a scaling by, like these inputs (`part` 0) or targets (1)."""
        if not isinstance(self.patterns, Patterns) and len(rows) < ENOUGH and not is_ordinary(rows):
            return self.patterns.everything(SAMPLE, self.rng)[part]
        return rows[:: 1 + len(rows) // SUITED]

    def _suit(self, inputs: Array, targets: Array) -> None:
        net, rows = self.net, self._to_scale_by(inputs, 0)
        if net.range.told and len(rows) < ENOUGH and not is_ordinary(rows):  # the span says more than so few
            rows = np.vstack([rows, net.bounds])
        net.suit(rows)
        net.suit_targets(lambda: self._to_scale_by(targets, 1))

    def _show_range(self, inputs: Array) -> None:
        net, is_stored = self.net, isinstance(self.patterns, Patterns)
        if net.range.told:
            return
        if is_stored and len(inputs) > self._shown:
            net.range.widen(inputs[self._shown :])
            self._shown = len(inputs)
        elif not is_stored and (self.steps < NEW_FOR or self.steps % LOOK_EVERY == 0):
            net.range.widen(inputs)

    def settings(self) -> dict[str, Any]:
        return {"batch": self.batch, **self.net.options()}

    def inputs(self) -> dict[str, Any]:
        generator = {} if isinstance(self.patterns, Patterns) else {"generator": self.patterns}
        return {"net": self.net, "patterns": self._first_batch(streams.Stream(0))} | generator

    def early_inputs(self) -> dict[str, Any]:
        stream = streams.Stream(0)
        stream.globals = streams.active.get().globals  # `np.random` was the caller's
        return {"patterns": self._first_batch(stream)}

    def _first_batch(self, stream: streams.Stream) -> list[Array]:
        """Of a generator, this shows what it reads from files."""
        with streams.using(stream):
            return [] if self.patterns.is_empty else list(self.patterns.everything(self.batch, stream.rng))

    def state(self) -> dict[str, Any]:
        return super().state() | {"net": self.net, "taught": self.patterns.taught}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.net.become(state["net"])
        self.patterns.taught.become(state["taught"])
