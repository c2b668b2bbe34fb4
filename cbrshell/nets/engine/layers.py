"""The layers that nets are stacks of. Each has a forward and a backward step; a `Stack` holds the weights."""

from collections.abc import Sequence

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.nets.engine.instructions import GRADIENT, WEIGHTS, WORK
from cbrshell.nets.engine.memory import Field, Operand, Size, Weights
from cbrshell.nets.engine.plan import FEW, ONCE, Plan
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.checks import number, whole

MAX_WINDOW = 63


class Layer:
    reach = 0  # how many places beyond the edge it reads

    def forward(self, plan: Plan, inputs: Field) -> Field:
        """Write the instructions that compute the outputs, and remember in the plan what `backward` needs."""
        raise CbrError(f"{type(self).__name__} must define a forward method")

    def backward(self, plan: Plan, deltas: Field) -> Field:
        """From the outputs' deltas, write the instructions for the weights' gradient and the inputs' deltas."""
        raise CbrError(f"{type(self).__name__} must define a backward method")


def _weighted_sums(plan: Plan, windows: Operand, channels: int, weights: Weights, outputs: Field) -> None:
    """Each output place is the biases plus the weighted sum of a window, which has a segment for each input place."""
    by_segment = weights.by_row()._replace(segments=np.arange(len(windows.segments)) * channels * weights.width)
    biases = Operand(WEIGHTS, weights.biases)
    plan.multiply(
        outputs.by_place(), windows, by_segment, Size(each=outputs.area), Size(channels), weights.width, biases
    )


def _gradient(plan: Plan, inputs: Field, window: Array, step: int, weights: Weights, deltas: Field) -> None:
    """Sum inputs times deltas over all places, `step` floats of input apart. The borders' deltas add nothing."""
    seen = Operand(WORK, inputs.start, np.add.outer(window, np.arange(inputs.channels)).ravel(), step=step)
    every_delta = Operand(WORK, deltas.start, step=deltas.width)
    plan.multiply(weights.gradient, seen, every_delta, Size(weights.inputs), deltas.extent, weights.width)
    plan.gather(Operand(GRADIENT, weights.biases), every_delta, ONCE, weights.width, deltas.extent)


class Dense(Layer):
    """Each of `units` sees every input."""

    def __init__(self, units: int, gain: float = 1.0) -> None:
        self.units, self.gain = units, gain

    def forward(self, plan: Plan, inputs: Field) -> Field:
        weights = plan.new_weights(inputs.area * inputs.channels, self.units, self.gain)
        outputs = plan.field((), self.units)
        _weighted_sums(plan, inputs.by_pattern(inputs.grid), inputs.channels, weights, outputs)
        plan.remember(inputs, weights)
        return outputs

    def backward(self, plan: Plan, deltas: Field) -> Field:
        inputs, weights = plan.recall()
        _gradient(plan, inputs, inputs.grid, inputs.pitch, weights, deltas)
        passed = plan.like(inputs)
        if plan.capacity <= FEW and not inputs.sides:
            plan.dot(passed, deltas, weights)
            return passed
        columns = np.add.outer(inputs.grid, np.arange(inputs.channels)).ravel()
        transposed = plan.transposed(weights, columns, inputs.pitch, self.units * inputs.pitch)
        plan.multiply(
            passed.by_pattern(), deltas.by_pattern(), transposed, Size(each=1), Size(self.units), inputs.pitch
        )
        return passed


class Convolution(Layer, Saved):
    """A layer for `backprop-net`: `channels` filters, each slid along a curve or over an image.

    `window` is an odd length for curves, or [height width] for images. Beyond the edge there are zeros.

    Example:
        (backprop-net [[28 28] (convolution 16 [3 3]) (pooling) 32 1])
    """

    kind = "convolution"
    fields = ("channels", "window", "gain")

    def __init__(self, channels: int, window: int | Sequence[int], gain: float = 1.0) -> None:
        self.channels, self.gain = whole("a convolution's channels", channels), number("gain", gain)
        self.window = [whole("a window's size", size, 1, MAX_WINDOW) for size in np.ravel(window).tolist()]
        if len(self.window) not in (1, 2) or not all(size % 2 for size in self.window):
            raise CbrError(f"a window must be an odd length, or [height width] with both odd, not {self.window}")
        self.reach = max(self.window) // 2

    def _offsets(self, field: Field) -> Array:
        if len(field.sides) != len(self.window):
            found = ("a plain vector", "a curve", "an image")[len(field.sides)]
            raise CbrError(f"{self!r} cannot slide over {found}; convolutions come first, with windows of one kind")
        return field.offsets([np.arange(size) - size // 2 for size in self.window])

    def forward(self, plan: Plan, inputs: Field) -> Field:
        window = self._offsets(inputs)
        weights = plan.new_weights(len(window) * inputs.channels, self.channels, self.gain)
        outputs = plan.field(inputs.sides, self.channels)
        _weighted_sums(plan, inputs.by_place(window), inputs.channels, weights, outputs)
        plan.remember(inputs, weights)
        return outputs

    def backward(self, plan: Plan, deltas: Field) -> Field:
        inputs, weights = plan.recall()
        window = self._offsets(inputs)
        _gradient(plan, inputs, window, inputs.width, weights, deltas)
        # The deltas pass back by a convolution too, with the window mirrored and each of its matrices transposed.
        block = self.channels * inputs.width
        blocks = np.arange(len(window)) * block
        columns = np.add.outer(blocks, np.arange(inputs.channels)).ravel()
        transposed = plan.transposed(weights, columns, inputs.width, len(window) * block)._replace(segments=blocks)
        passed, mirrored = plan.like(inputs), deltas.by_place(-self._offsets(deltas))
        plan.multiply(
            passed.by_place(), mirrored, transposed, Size(each=inputs.area), Size(self.channels), inputs.width
        )
        return passed

    def __repr__(self) -> str:
        return f"(convolution {self.channels} [{' '.join(map(str, self.window))}])"


class Activation(Layer):
    """One of `instructions.ACTIVATIONS` other than linear, applied to each value."""

    def __init__(self, name: str) -> None:
        self.name = name

    def forward(self, plan: Plan, inputs: Field) -> Field:
        outputs = plan.activate(inputs, self.name)
        plan.remember(inputs, outputs)
        return outputs

    def backward(self, plan: Plan, deltas: Field) -> Field:
        inputs, outputs = plan.recall()
        return plan.times_slope(deltas, inputs, outputs, self.name)


class Squashing(Activation):
    """A net's last activation. Deltas pass it unchanged: they are given for its sums, where they do not vanish."""

    def backward(self, plan: Plan, deltas: Field) -> Field:
        plan.recall()
        return deltas


def _halved(plan: Plan, fine: Field, scale: float) -> Field:
    """The sum of each two places along every side, times `scale`."""
    coarse = plan.field(tuple((side + 1) // 2 for side in fine.sides), fine.channels)
    corners = fine.in_every_pattern(fine.offsets([np.arange(0, side, 2) for side in fine.sides]))
    blocks = Operand(WORK, fine.start, corners, fine.offsets([np.arange(2)] * len(fine.sides)))
    plan.gather(coarse.by_place(), blocks, Size(each=coarse.area), coarse.width, scale=scale)
    return coarse


def _doubled(plan: Plan, coarse: Field, sides: tuple[int, ...], scale: float) -> Field:
    """Each place repeated along every side until those are `sides`, times `scale`."""
    fine = plan.field(sides, coarse.channels)
    parents = coarse.in_every_pattern(coarse.offsets([np.arange(side) // 2 for side in sides]))
    plan.gather(fine.by_place(), Operand(WORK, coarse.start, parents), Size(each=fine.area), fine.width, scale=scale)
    return fine


class Pooling(Layer, Saved):
    """A layer for `backprop-net` that halves a curve or an image, by taking the mean of neighbours.

    Example:
        (backprop-net [[100 3] (convolution 16 5) (pooling) (convolution 16 5) (pooling) 1])
    """

    kind = "pooling"
    reach = 1  # an odd side is made even with a zero

    def forward(self, plan: Plan, inputs: Field) -> Field:
        if not inputs.sides:
            raise CbrError("pooling needs a curve or an image, so it belongs among the convolutions")
        plan.remember(inputs)
        return _halved(plan, inputs, 0.5 ** len(inputs.sides))

    def backward(self, plan: Plan, deltas: Field) -> Field:
        (inputs,) = plan.recall()
        return _doubled(plan, deltas, inputs.sides, 0.5 ** len(inputs.sides))

    def __repr__(self) -> str:
        return "(pooling)"


class Upsampling(Layer):
    """The way back from `Pooling` to a field of `sides`: each place is repeated."""

    reach = 1

    def __init__(self, sides: tuple[int, ...]) -> None:
        self.sides = sides

    def forward(self, plan: Plan, inputs: Field) -> Field:
        return _doubled(plan, inputs, self.sides, 1.0)

    def backward(self, plan: Plan, deltas: Field) -> Field:
        return _halved(plan, deltas, 1.0)


class Conditioning(Layer):
    """Adds to each channel, at every place, a weighted sum of the pattern's conditions, such as its noise level."""

    def forward(self, plan: Plan, inputs: Field) -> Field:
        shifts, outputs = Dense(inputs.channels).forward(plan, plan.conditions), plan.like(inputs)
        at_every_place = Operand(WORK, shifts.start, shifts.in_every_pattern(np.zeros(inputs.area, np.intp)))
        plan.gather(outputs.by_place(), at_every_place, Size(each=inputs.area), inputs.width, onto=inputs.by_place())
        return outputs

    def backward(self, plan: Plan, deltas: Field) -> Field:
        totals = plan.field((), deltas.channels)
        plan.gather(totals.by_pattern(), deltas.by_pattern(deltas.grid), Size(each=1), deltas.width)
        Dense(deltas.channels).backward(plan, totals)
        return deltas


class Chain(Layer):
    """Layers one after another."""

    def __init__(self, *layers: Layer) -> None:
        self.layers, self.reach = layers, max((layer.reach for layer in layers), default=0)

    def forward(self, plan: Plan, inputs: Field) -> Field:
        for layer in self.layers:
            inputs = layer.forward(plan, inputs)
        return inputs

    def backward(self, plan: Plan, deltas: Field) -> Field:
        for layer in reversed(self.layers):
            deltas = layer.backward(plan, deltas)
        return deltas


class Residual(Chain):
    """A chain whose outputs are added to its inputs (He and others, 2016)."""

    def forward(self, plan: Plan, inputs: Field) -> Field:
        return plan.add(inputs, super().forward(plan, inputs))

    def backward(self, plan: Plan, deltas: Field) -> Field:
        return plan.add(deltas, super().backward(plan, deltas))
