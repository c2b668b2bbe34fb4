"""What every trainable critic shares, and the job that trains one."""

import math
from typing import Any, Self

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.jobs import streams
from cbrshell.jobs.job import Job
from cbrshell.jobs.user_code import retrying
from cbrshell.nets.critic import Critic
from cbrshell.nets.patterns import PatternSet, as_patterns
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.checks import finite, instance, whole

CURVE_POINTS = 1024


class Curve:
    """A learning curve in bounded memory: the mean loss of each run of `stride` steps."""

    def __init__(self, points: Any = (), stride: int = 1, total: float = 0.0, count: int = 0) -> None:
        self.points: list[float] = finite("a learning curve", points, (len(points),), np.float64).tolist()
        self.stride = whole("a curve's stride", stride)
        self.total, self.count = float(total), whole("a curve's count", count, 0, stride - 1)

    def extend(self, losses: list[float]) -> None:
        for loss in losses:
            self.total += loss
            self.count += 1
            if self.count == self.stride:
                self.points.append(self.total / self.stride)
                self.total, self.count = 0.0, 0
                if len(self.points) >= CURVE_POINTS:
                    self.points = [(a + b) / 2 for a, b in zip(self.points[::2], self.points[1::2], strict=False)]
                    self.stride *= 2

    def data(self) -> list[Any]:
        return [np.array(self.points), self.stride, self.total, self.count]


class Net(Critic, Saved):
    """A critic that learns. A subclass defines `learn`, and lists in `learned` the arrays that it changes."""

    batch = 32  # patterns a step, unless the user says otherwise
    takes_whole_set = False  # trains on all stored patterns at every step
    learned: tuple[str, ...] = ()
    is_settled = False  # has nothing more to learn from the last patterns that it saw

    def __init__(self) -> None:
        self.age = 0
        self.curve = Curve()

    def learn(self, inputs: Array, targets: Array, batches: Array) -> list[float]:
        """Take a step for each row of `batches`, which indexes the patterns, and return each step's loss."""
        raise CbrError(f"{type(self).__name__} must define a learn method")

    def options(self) -> dict[str, Any]:
        """The options of `train` that belong to this kind of net, with their present values."""
        return {}

    def configure(self, **options: Any) -> None:
        for name, value in options.items():
            if name not in self.options():
                raise CbrError(f"a {self.kind} has no option :{name}")
            setattr(self, name, value)

    def data(self) -> dict[str, Any]:
        learned = {name: getattr(self, name) for name in self.learned}
        return super().data() | {"learned": learned, "age": self.age, "curve": self.curve.data(), "shape": self.shape}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        learned, age, curve = data.pop("learned"), data.pop("age"), data.pop("curve")
        shape = data.get("shape") if "shape" in cls.fields else data.pop("shape")
        with streams.using(streams.Stream(0)):  # loading must not move the user's random stream
            net = cls(**data)
        net.age, net.curve = whole("a net's age", age, 0), Curve(*curve)
        if shape is not None:
            net.shape = tuple(whole("a pattern's size", size) for size in shape)
            whole("the size of a pattern", math.prod(net.shape), net.inputs, net.inputs)
        net.relearn(instance("what a net has learned", learned, dict, "a dict of arrays"))
        return net

    def relearn(self, learned: dict[str, Any]) -> None:
        """Take saved arrays in place of the net's own, which have the same shapes."""
        for name in self.learned:
            own = getattr(self, name)
            own[...] = finite(f"the net's {name}", learned[name], own.shape, own.dtype)

    def become(self, other: Self) -> None:
        """Take the contents of `other`, as when a checkpoint is resumed."""
        vars(self).update(vars(other))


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
        self.batch = net.batch if batch is None else whole("batch", batch, 1, 1_000_000)
        self.loss: float | None = None
        options = {"optimizer": optimizer, "rate": rate, "momentum": momentum}
        net.configure(**{name: value for name, value in options.items() if value is not None})
        self.settled_on: int | None = None
        self._history = net.provenance

    @property
    def rate(self) -> float:
        return self.net.options()["rate"]

    @rate.setter
    def rate(self, value: float) -> None:
        self.net.configure(rate=value)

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
            for loss in losses:
                self.steps += 1
                recent += (loss - recent) * (1 if net.takes_whole_set else max(0.02, 1 / self.steps))
            self.loss = recent
            self.settled_on = taught if net.is_settled else None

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
        net.shape = net.shape or self.patterns.shape  # so that creations are images where the patterns were
        return inputs, targets, batches

    def settings(self) -> dict[str, Any]:
        return {"batch": self.batch, **self.net.options()}

    def inputs(self) -> dict[str, Any]:
        with streams.using(streams.Stream(0)):  # a generator is known by what it makes from a fixed stream
            return {"net": self.net, "patterns": list(self.patterns.everything(self.batch, streams.current()))}

    def state(self) -> dict[str, Any]:
        return super().state() | {"net": self.net, "taught": self.patterns.taught}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.net.become(state["net"])
        self.patterns.taught.become(state["taught"])
