"""What every trainable critic shares."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.jobs import streams
from cbrshell.nets.critic import UNIT_SPAN, Critic, as_span
from cbrshell.nets.ranges import InputRange, centres_and_spreads, is_ordinary
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.attributes import Checks, unchecked
from cbrshell.support.checks import choice, finite, instance, near_miss, whole

CURVE_POINTS = 1024
PREFERENCES = ("batch", "tolerance", "coding")  # saved where the user has set them on a net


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


def only_used(inputs: Array, targets: Array, batches: Array) -> tuple[Array, Array, Array]:
    """The patterns that `batches` index, and the batches as indices of those, for a net that must prepare each."""
    is_used = np.zeros(len(inputs), bool)
    is_used[batches] = True
    return inputs[is_used], targets[is_used], (np.cumsum(is_used) - 1)[batches]


def as_batch_size(batch: Any) -> int:
    return whole("batch", batch, 1, 1_000_000)


class Net(Critic, Saved):
    """A critic that learns. A subclass defines `learn`, and lists in `learned` the arrays that it changes."""

    batch = 32  # patterns a step, unless the user says otherwise
    takes_whole_set = False  # trains on all stored patterns at every step
    notices_nan = False  # refuses patterns with NaN or infinity as it learns, so that `train` need not look
    learned: tuple[str, ...] = ()
    is_settled = False  # has nothing more to learn from the last patterns that it saw

    def __init__(self, span: Any = None) -> None:
        self.age = 0
        self.curve = Curve()
        self.range = InputRange(span)
        self.standard: Array | None = None  # where the inputs need scaling: each one's centre, and its spread

    @property
    def span(self) -> tuple[float, float]:
        return self.range.span

    @span.setter
    def span(self, span: Any) -> None:
        self.range.told = as_span(span)

    @property
    def bounds(self) -> Array:
        measured = self.range.measured
        return super().bounds if measured is None else measured

    @property
    def is_new(self) -> bool:
        """It has never been trained. Its age alone does not tell, since a change of optimiser starts that again."""
        return not self.age and not self.curve.points

    def suit(self, rows: Array) -> None:
        """Before the first step: choose a scaling, if the net could not learn from such inputs as they are."""
        self.standard = None if is_ordinary(rows) else centres_and_spreads(rows, is_pooled=self.shape is not None)

    def suit_targets(self, targets: Callable[[], Array]) -> None:
        """Likewise for the outputs, if they have no bounds. Only then are `targets` drawn."""

    def standardised(self, rows: Array) -> Array:
        return rows if self.standard is None else (rows - self.standard[0]) / self.standard[1]

    def in_users_units(self, directions: Array) -> Array:
        """A gradient with respect to standardised inputs, as one with respect to the user's."""
        return directions if self.standard is None else directions / self.standard[1]

    def learn(self, inputs: Array, targets: Array, batches: Array) -> list[float]:
        """Take a step for each row of `batches`, which indexes the patterns, and return each step's loss."""
        raise CbrError(f"{type(self).__name__} must define a learn method")

    def options(self) -> dict[str, Any]:
        """The options of `train` that belong to this kind of net, with their present values."""
        return {}

    def configure(self, **options: Any) -> None:
        self._check_names(options)
        for name, value in options.items():
            setattr(self, name, value)

    def _check_names(self, options: dict[str, Any]) -> None:
        for name in options.keys() - self.options().keys():
            raise CbrError(f"a {self.kind} has no option :{name}{near_miss(name, self.options())}")

    @property
    def adjustable(self) -> Checks:  # type: ignore[override]
        return {**super().adjustable, "batch": as_batch_size} | dict.fromkeys(
            [*self.options(), *self.learned], unchecked
        )

    def _adjust(self, name: str, value: Any) -> None:
        if name in self.options():
            self.configure(**{name: value})
        else:
            super()._adjust(name, value)

    def data(self) -> dict[str, Any]:
        ranges = {"span": self.range.told, "range": self.range.data(), "standard": self.standard}
        own = {name: getattr(self, name) for name in PREFERENCES if getattr(self, name) != getattr(type(self), name)}
        return self._essentials() | ranges | ({"preferences": own} if own else {})

    def _essentials(self) -> dict[str, Any]:
        learned = {name: getattr(self, name) for name in self.learned}
        return super().data() | {"learned": learned, "age": self.age, "curve": self.curve.data(), "shape": self.shape}

    def identity(self) -> dict[str, Any]:
        """The range and the scaling follow from the same patterns as the weights, and so add nothing."""
        return self._essentials() | {"span": self.range.told or UNIT_SPAN}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        learned, age, curve = data.pop("learned"), data.pop("age"), data.pop("curve")
        seen, standard = data.pop("range", (None, 0)), data.pop("standard", None)  # format 1 has neither
        shape = data.get("shape") if "shape" in cls.fields else data.pop("shape")
        preferences = data.pop("preferences", {})
        with streams.using(streams.Stream(0)):  # loading must not move the user's random stream
            net = cls(**data)
        net.age, net.curve = whole("a net's age", age, 0), Curve(*curve)
        net.range.restore(net.inputs, *seen)
        net.standard = None if standard is None else finite("a net's scaling", standard, (2, net.inputs))
        net.shape = net.as_shape(shape) or net.shape
        for name, value in preferences.items():
            setattr(net, choice("a net's preference", name, PREFERENCES), net.adjustable[name](value))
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
