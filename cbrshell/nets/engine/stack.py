"""A stack of layers with its weights: running it forward and backward, and stepping its optimiser, on all cores."""

from collections.abc import Callable
from functools import lru_cache
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np

from cbrshell.nets.engine import instructions as machine
from cbrshell.nets.engine.instructions import aligned_zeros
from cbrshell.nets.engine.layers import Layer
from cbrshell.nets.engine.memory import Weights
from cbrshell.nets.engine.plan import FEW, Plan, assemble
from cbrshell.nets.engine.product import kernels
from cbrshell.support.arrays import Array
from cbrshell.support.checks import finite
from cbrshell.support.threads import spread

BLOCK_PATTERNS, BLOCK_FLOATS = 192, 1_000_000  # the most that run at a time, so that their activities stay in the cache
SHARD_WORK = 6_000_000  # multiplications forward; less than this does not repay waking a thread
SHARD_REUSE = 96  # each shard writes a whole gradient, so it should use every weight at least this often
MOST_SHARDS = 4  # more would use more cores, but on few each costs a share of the step
ADAM_MEMORY = 0.999  # how much of its second moment Adam keeps at each step


class Optimizer(NamedTuple):
    """Adam (Kingma and Ba, 2015), or gradient descent with momentum."""

    rate: float
    momentum: float = 0.9
    is_adam: bool = True
    memory: float = ADAM_MEMORY


class _Survey(NamedTuple):
    layout: list[Weights]
    size: int  # of all weights, with their padding
    outputs: int
    floats: int  # of a pattern's activities
    work: int  # multiplications for a pattern, forward


# Planning takes as long as a hundred small steps, so nets that share their layers share their plans.
@lru_cache(maxsize=32)
def _survey(layer: Layer, sides: tuple[int, ...], channels: int, conditions: int) -> _Survey:
    plan = Plan(1, layer.reach, conditions)
    outputs = layer.forward(plan, plan.field(sides, channels))
    products = (one for one in plan.written if one.operation == machine.MULTIPLY)
    work = sum(one.rows.each * one.segments * one.depth.fixed * one.width.fixed for one in products)
    return _Survey(
        plan.weights, plan.used[machine.WEIGHTS], outputs.area * outputs.channels, plan.used[machine.WORK], work
    )


@lru_cache(maxsize=32)
def _compiled(
    layer: Layer, sides: tuple[int, ...], channels: int, conditions: int, capacity: int
) -> tuple[Array, Plan]:
    plan = Plan(capacity, layer.reach, conditions)
    inputs = plan.field(sides, channels)
    outputs = layer.forward(plan, inputs)
    forward, deltas = plan.take_instructions(), plan.like(outputs)
    ports = [inputs, plan.conditions, outputs, deltas, layer.backward(plan, deltas)]
    return assemble(ports, forward, plan.take_instructions()), plan


class Stack:
    """`layer` applied to patterns with `channels` values at each place of `sides`, and `conditions` numbers beside.

    Patterns go in and come out as float32 rows, with the channels of a place together. Work is cut into pieces by the
    size of the batch alone, so the number of cores changes no bit.
    """

    def __init__(self, layer: Layer, sides: tuple[int, ...], channels: int, conditions: int = 0) -> None:
        self.layer, self.sides, self.channels, self.conditions = layer, sides, channels, conditions
        self.layout, size, self.outputs, floats, self.work = _survey(layer, sides, channels, conditions)
        self._shard = -(-max(SHARD_WORK, SHARD_REUSE * size) // self.work)  # the fewest patterns in one
        self.least_to_share = 2 * self._shard
        self.block = max(1, min(BLOCK_PATTERNS, BLOCK_FLOATS // floats))
        self.state = aligned_zeros(4 * size).reshape(4, size)  # weights, gradient, momentum, Adam's second moment
        self._forget_workspaces()

    def _forget_workspaces(self) -> None:
        self._workspaces: dict[tuple[int, bool], tuple[int, tuple[Array, Array, Array]]] = {}
        self._gradients: Array = np.zeros(0, np.float32)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_workspaces", "_gradients")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, state=aligned_zeros(state["state"].size).reshape(4, -1))
        self.state[...] = state["state"]
        self._forget_workspaces()

    @property
    def weights(self) -> Array:
        return self.state[0]

    @property
    def gradient(self) -> Array:
        return self.state[1]

    @property
    def moments(self) -> Array:
        return self.state[2:]

    def blocks(self, flat: Array) -> list[Array]:
        """Views of each layer's part of a row of the state: a row for each of its inputs, then the biases."""
        return [weights.within(flat) for weights in self.layout]

    def fill(self, flat: Array, blocks: list[Any]) -> None:
        """Put what `blocks` gave, once saved and loaded, back into a row of the state."""
        for own, block in zip(self.blocks(flat), blocks, strict=True):
            own[...] = finite("a layer's weights", block, own.shape)

    def randomise(self, rng: "np.random.Generator", gain: float = 1.0) -> None:
        """Start the weights as Glorot and Bengio (2010) do."""
        for weights, block in zip(self.layout, self.blocks(self.weights), strict=True):
            width = (6 / (weights.inputs + weights.outputs)) ** 0.5 * gain * weights.gain
            block[:-1] = (rng.random(block[:-1].shape, np.float32) * 2 - 1) * width

    def workspace(self, count: int) -> tuple[Array, Array, Array]:
        """The code, this thread's working memory and the transposed weights, with room for `count` patterns."""
        key = get_ident(), count <= FEW
        capacity, made = self._workspaces.get(key) or (0, None)
        if made is None or capacity < count:
            code, plan = _compiled(self.layer, self.sides, self.channels, self.conditions, count)
            made = code, plan.new_workspace(), aligned_zeros(plan.used[machine.TRANSPOSED])
            self._workspaces[key] = count, made
        return made

    def in_blocks(self, count: int, function: Callable[[slice], Any]) -> list[Any]:
        """`function` of slices of `count` patterns, each of which is few enough to run at once."""
        pairs = -(-count // (2 * self.block))
        size = -(-count // (2 * pairs)) if count > self.block else self.block  # equal blocks in pairs, for two cores
        return spread(function, [slice(first, first + size) for first in range(0, count, size)])

    def forward(self, inputs: Array, conditions: Array) -> Array:
        """The outputs for a block of patterns. Their activities stay in this thread's workspace."""
        outputs = np.empty((len(inputs), self.outputs), np.float32)
        kernels.forward(self.state, *self.workspace(len(inputs)), inputs, conditions, outputs)
        return outputs

    def backward(self, deltas: Array, gradient: Array) -> float:
        """After `forward`, fill `gradient` from the outputs' deltas, and return its squared length."""
        return float(kernels.backward(self.state, *self.workspace(len(deltas)), deltas, gradient))

    def gradients(self, batch: Array, function: Callable[[Array, Array], Any]) -> list[Any]:
        """Cut a batch into shards, and call `function(shard, gradient)` for each, to fill that shard's gradient."""
        worth = min(max(len(batch) // self._shard, 1), MOST_SHARDS)
        shards = np.array_split(batch, 1 << worth.bit_length() - 1)  # a power of two shares out evenly
        if self._gradients.shape != (len(shards), len(self.weights)):
            self._gradients = aligned_zeros(len(shards) * len(self.weights)).reshape(len(shards), -1)
        return spread(lambda part: function(shards[part], self._gradients[part]), range(len(shards)), polls=False)

    def descend(self, optimizer: Optimizer, age: int, first: Callable[[int, int], None] | None = None) -> None:
        """After `gradients`, add them up and take step number `age`, counted from 0.

        The weights are stepped in parts. `first(start, end)` is called on each part once its gradient is whole.
        """

        def step(part: tuple[int, int]) -> None:
            kernels.add_shards(self.gradient, self._gradients, *part)
            if first:
                first(*part)
            kernels.update(self.state, *part, *optimizer, age)

        size = len(self.weights)
        middle = size // 2 // machine.VECTOR * machine.VECTOR
        if first:  # it sees whole layers
            middle = min((weights.start for weights in self.layout), key=lambda start: abs(start - middle))
        spread(step, [(0, middle), (middle, size)] if len(self._gradients) > 1 else [(0, size)], polls=False)
