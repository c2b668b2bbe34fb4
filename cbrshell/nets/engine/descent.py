"""Training a convolutional stack: Muon for its inner layers, Adam for the rest, and a running average of weights."""

from typing import Any

import numpy as np

from cbrshell.nets.engine.memory import Weights
from cbrshell.nets.engine.stack import Optimizer, Stack
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import deferred

muon = deferred("cbrshell.nets.engine.muon")

ADAM_MEMORY = 0.99


class AveragedDescent:
    """`matrices` are the layers that Muon steps, and `decay` what they lose in a step, in rates.

    `average` is over about the last share `averaged` of the steps, so that no end need be known to cool down for.
    """

    def __init__(self, stack: Stack, matrices: list[Weights], averaged: float, decay: float = 0) -> None:
        self.stack, self._matrices, self._averaged, self._decay = stack, matrices, averaged, decay
        self.average, self.speeds = stack.weights.copy(), np.zeros_like(stack.weights)

    def step(self, rate: float, age: int) -> None:
        """After the stack's `gradients`, take step number `age`, counted from 0."""
        stack, freshness = self.stack, np.float32(min(1, 1 / (self._averaged * (age + 1))))

        def orthogonal_steps(start: int, end: int) -> None:
            for weights in self._matrices:
                if start <= weights.start < end:
                    part, shape = slice(weights.start, weights.biases), (weights.inputs, weights.width)
                    stack.weights[part] *= np.float32(1 - rate * self._decay)
                    muon.step(
                        *(flat[part].reshape(shape) for flat in (stack.weights, stack.gradient, self.speeds)), rate
                    )

        stack.descend(Optimizer(rate, memory=ADAM_MEMORY), age, orthogonal_steps)
        self.average += (stack.weights - self.average) * freshness

    def _arrays(self) -> list[Array]:
        return [self.stack.weights, *self.stack.moments, self.average, self.speeds]

    def state(self) -> list[Any]:
        return [self.stack.blocks(flat) for flat in self._arrays()]

    def restore(self, state: list[Any]) -> None:
        for flat, blocks in zip(self._arrays(), state, strict=True):
            self.stack.fill(flat, blocks)
