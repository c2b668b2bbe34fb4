"""A fixed feature-detection layer in front of another critic."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbrshell.errors import Array, CbrError, finite, instance, whole
from cbrshell.heavy import cv2
from cbrshell.nets.critic import MAX_WEIGHTS, Critic, as_critic, as_rows, as_span
from cbrshell.nets.net import Net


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
        span: Sequence[float] = (0, 1),
        power: int = 1,
    ) -> None:
        super().__init__()
        self.shape: tuple[int, ...] = tuple(whole("the field's size", size) for size in np.ravel(shape).tolist())
        self.prototypes = finite("the prototypes", prototypes)
        if len(self.shape) not in (1, 2) or self.prototypes.ndim - len(self.shape) not in (0, 1):
            raise CbrError("the field must be a row or an image, and each prototype must have as many dimensions")
        self.inputs = whole("the size of the field", int(np.prod(self.shape)), 1, MAX_WEIGHTS)
        self.net, self.stride, self.span = as_critic(net), whole("stride", stride), as_span(span)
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
        return self._sharpened(self._correlations(as_rows("the patterns", patterns, self.inputs)))

    def _sharpened(self, correlations: Array) -> Array:
        return correlations if self.power == 1 else np.maximum(correlations, 0) ** self.power

    def _correlations(self, rows: Array) -> Array:
        found = np.empty((len(rows), *self._grid), np.float32)
        for field, maps in zip(rows.reshape(-1, *self._field), found, strict=True):
            for mask, one in zip(self._masks, maps, strict=True):
                one[...] = cv2.filter2D(field, -1, mask, borderType=cv2.BORDER_CONSTANT)[self._places]
        return found.reshape(len(rows), self.net.inputs)

    def judge(self, rows: Array) -> Array:
        return self.net.judge(self.features(rows))

    def advise(self, rows: Array, aim: Array) -> tuple[Array, Array]:
        correlations = self._correlations(rows)
        critiques, pulls = self.net.advise(self._sharpened(correlations), aim)
        pulls = pulls * self.power * np.maximum(correlations, 0) ** (self.power - 1)
        directions, spikes = np.zeros((len(rows), *self._field), np.float32), np.zeros(self._field, np.float32)
        anchor = tuple((size - 1) // 2 for size in self._masks.shape[:0:-1])
        for direction, maps in zip(directions, pulls.reshape(-1, *self._grid), strict=True):
            for mask, one in zip(self._masks, maps, strict=True):
                spikes[self._places] = one
                direction += cv2.filter2D(spikes, -1, mask[::-1, ::-1], anchor=anchor, borderType=cv2.BORDER_CONSTANT)
        return critiques, directions.reshape(rows.shape)

    @property
    def _learner(self) -> Net:
        return instance("the critic behind the features", self.net, Net, "a net, if it is to be trained")

    def options(self) -> dict[str, Any]:
        return self._learner.options()

    def configure(self, **options: Any) -> None:
        self._learner.configure(**options)

    def learn(self, inputs: Array, targets: Array, batches: Array) -> list[float]:
        used, places = np.unique(batches, return_inverse=True)
        losses = self._learner.learn(self.features(inputs[used]), targets[used], places.reshape(batches.shape))
        self.age, self.is_settled = self._learner.age, self._learner.is_settled
        return losses

    def become(self, other: "FeatureNet") -> None:
        self._learner.become(other._learner)  # the user may hold the inner net too
        self.age, self.curve = other.age, other.curve

    def __repr__(self) -> str:
        return f"(feature-net :shape [{' '.join(map(str, self.shape))}] :stride {self.stride} {self.net!r})"
