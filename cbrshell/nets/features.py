"""A fixed feature-detection layer in front of another critic."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cbrshell.errors import CbrError
from cbrshell.nets.critic import Critic, as_critic, as_rows
from cbrshell.nets.engine.plan import MAX_WEIGHTS
from cbrshell.nets.engine.product import product
from cbrshell.nets.net import Net, only_used
from cbrshell.nets.ranges import is_ordinary
from cbrshell.support.arrays import Array
from cbrshell.support.checks import finite, instance, whole


class FeatureNet(Net):
    """A critic that sees a field of `shape` through its correlations with `prototypes`, at every `stride`th place.

    `prototypes` is one small array, or a list of them. A perfect match gives 1. `net` gets one input for each
    prototype and place, and is what training changes; its gradients are passed back to the field. With a `power`
    above 1, negative correlations count as 0 and the rest are raised to it, so that only good matches stand out.

    Example:
        (feature-net (np.ones [3 3]) (backprop-net [16 8 1]) [8 8] :stride 2)
    """

    kind = "feature-net"
    fields = ("prototypes", "net", "shape", "stride", "span", "power")

    def __init__(
        self,
        prototypes: Any,
        net: Critic,
        shape: Sequence[int],
        stride: int = 1,
        span: Sequence[float] | None = None,
        power: int = 1,
    ) -> None:
        super().__init__(span)
        self.shape: tuple[int, ...] = tuple(whole("the field's size", size) for size in np.ravel(shape).tolist())
        self.prototypes = finite("the prototypes", prototypes)
        if len(self.shape) not in (1, 2) or self.prototypes.ndim - len(self.shape) not in (0, 1):
            raise CbrError("the field must be a row or an image, and each prototype must have as many dimensions")
        self.inputs = whole("the size of the field", int(np.prod(self.shape)), 1, MAX_WEIGHTS)
        self.net, self.stride = as_critic(net), whole("stride", stride)
        self.power = whole("power", power, 1, 8)
        self.outputs, self.tolerance = net.outputs, net.tolerance
        self._field = (1, *self.shape)[-2:]
        masks = self.prototypes.reshape(-1, *(1, *self.prototypes.shape[-len(self.shape) :])[-2:])
        self._masks = masks / np.maximum((masks**2).sum((1, 2), keepdims=True), 1e-12)
        self._places = tuple(slice(min(self.stride // 2, size - 1), None, self.stride) for size in self._field)
        self._grid = (
            len(masks),
            *(len(range(size)[place]) for size, place in zip(self._field, self._places, strict=True)),
        )
        if net.inputs != np.prod(self._grid):
            raise CbrError(f"the layer gives {np.prod(self._grid)} features, but the net behind it takes {net.inputs}")
        if isinstance(net, Net):
            self.batch, self.takes_whole_set = net.batch, net.takes_whole_set

    def features(self, patterns: Array) -> Array:
        """The rows that the net behind sees."""
        return self._sharpened(self._correlations(as_rows("the patterns", patterns, self.inputs, self.shape)))

    def _sharpened(self, correlations: Array) -> Array:
        return correlations if self.power == 1 else np.maximum(correlations, 0) ** self.power

    def _blocks(self, count: int) -> list[slice]:
        """Few enough patterns at a time that all of their windows fit in the cache."""
        size = 1 + 500_000 // (self._masks[0].size * self._grid[1] * self._grid[2])
        return [slice(first, first + size) for first in range(0, count, size)]

    def _canvas(self, count: int) -> tuple[Array, Array]:
        """Fields of zeros with a rim: views of their insides, and of the window at each place."""
        (height, width), (tall, wide) = self._field, self._masks.shape[1:]
        canvas = np.zeros((count, height + tall, width + wide), np.float32)
        windows = sliding_window_view(canvas, (tall, wide), (1, 2), writeable=True)[:, :height, :width]
        return canvas[:, tall // 2 :, wide // 2 :][:, :height, :width], windows[:, *self._places]

    def _correlations(self, rows: Array) -> Array:
        found, masks = np.empty((len(rows), *self._grid), np.float32), self._masks.reshape(len(self._masks), -1)
        for block in self._blocks(len(rows)):
            inside, windows = self._canvas(len(rows[block]))
            inside[...] = rows[block].reshape(inside.shape)
            sums = product(windows.reshape(-1, masks.shape[1]), masks.T)
            found[block] = np.moveaxis(sums.reshape(*windows.shape[:3], -1), 3, 1)
        return found.reshape(len(rows), self.net.inputs)

    def leeway(self, aim: Array) -> float | Array:
        return self.net.leeway(aim)

    def judge(self, rows: Array) -> Array:
        return self.net.judge(self.features(rows))

    def advise(self, rows: Array, aim: Array) -> tuple[Array, Array]:
        correlations = self._correlations(rows)
        critiques, gradients = self.net.advise(self._sharpened(correlations), aim)
        if self.power > 1:
            gradients = gradients * self.power * np.maximum(correlations, 0) ** (self.power - 1)
        gradients = gradients.reshape(-1, *self._grid)
        inside, windows = self._canvas(len(rows))
        for y, x in np.ndindex(self._masks.shape[1:]):  # windows overlap, so one offset at a time
            windows[..., y, x] += np.einsum("nmij,m->nij", gradients, self._masks[:, y, x])
        return critiques, np.ascontiguousarray(inside).reshape(rows.shape)

    @property
    def _learner(self) -> Net:
        return instance("the critic behind the features", self.net, Net, "a net, if it is to be trained")

    def suit(self, rows: Array) -> None:
        if self._learner.is_new and not is_ordinary(rows):
            self._learner.suit(self.features(rows))

    def suit_targets(self, targets: Callable[[], Array]) -> None:
        if self._learner.is_new:
            self._learner.suit_targets(targets)

    def options(self) -> dict[str, Any]:
        return self.net.options() if isinstance(self.net, Net) else {}

    def configure(self, **options: Any) -> None:
        self._learner.configure(**options)

    def learn(self, inputs: Array, targets: Array, batches: Array) -> list[float]:
        inputs, targets, batches = only_used(inputs, targets, batches)
        losses = self._learner.learn(self.features(inputs), targets, batches)
        self.age, self.is_settled = self._learner.age, self._learner.is_settled
        return losses

    def become(self, other: "FeatureNet") -> None:
        self._learner.become(other._learner)  # the user may hold the inner net too
        self.age, self.curve, self.range = other.age, other.curve, other.range

    def __repr__(self) -> str:
        return f"(feature-net :shape [{' '.join(map(str, self.shape))}] :stride {self.stride} {self.net!r})"
