"""Training a denoiser, and keeping a running average of its weights, which is what creates."""

import math

import numpy as np

from cbrshell.creation.imitation import augmentation
from cbrshell.creation.imitation.denoiser import LOWEST_LEVEL, Denoiser
from cbrshell.errors import Diverged
from cbrshell.nets.engine.descent import AveragedDescent
from cbrshell.support.arrays import Array

WARM_UP = 50  # steps
COOLING = 2000  # steps after which the rate falls as the square root of time, so that no end need be known
FULL_RATE_WIDTH = 64  # Adam moves all of a unit's weights at once, so a wider dense net gets a lower rate
AVERAGED = 0.1  # the share of all steps so far over which weights are averaged
# Levels of noise are drawn from a log-normal round this share of the root of the widest deviation.
USUAL_LEVEL, LEVEL_DEVIATION = 0.25, 1.5


class Trainer:
    def __init__(self, denoiser: Denoiser, rng: "np.random.Generator") -> None:
        self.denoiser, self.stack = denoiser, denoiser.stack
        self.stack.randomise(rng)
        # Muon's work for a layer does not grow with the batch, so it repays only layers that are used at many places.
        inner = self.stack.layout[1:-1] if denoiser.layout.sides else []
        self._care = 1.0 if denoiser.layout.sides else FULL_RATE_WIDTH / self.stack.layout[0].outputs
        matrices = [weights for weights in inner if weights.inputs >= weights.outputs and weights.inputs >= 32]
        self.descent = AveragedDescent(self.stack, matrices, AVERAGED)

    def step(self, clean: Array, augmented: float, rate: float, age: int, rng: "np.random.Generator") -> float:
        """Learn from a batch, of whose variations about the share `augmented` are used. Returns the mean error."""
        denoiser, layout, count = self.denoiser, self.denoiser.layout, len(clean)
        amounts = augmentation.draw_amounts(count, augmented, len(layout.sides) == 2, rng)
        # One level from each slice of the distribution, which the logistic stands in for, steadies the gradient.
        shares = (np.arange(count) + rng.random(count).clip(1e-6, 1 - 1e-6)) / count
        logs = math.log(USUAL_LEVEL * denoiser.widest**0.5) + LEVEL_DEVIATION / 1.7 * np.log(shares / (1 - shares))
        levels = np.exp(logs).clip(LOWEST_LEVEL, denoiser.highest_level).astype(np.float32)[:, None]
        seed = int(rng.integers(1 << 62))

        def squared_error(shard: Array, gradient: Array) -> float:
            rows = clean[shard]
            if amounts[shard].any():
                mean = layout.fields(denoiser.gaussian.mean[None])
                rows = layout.rows(augmentation.varied(layout.fields(rows), mean, amounts[shard])).clip(
                    *denoiser.bounds
                )
            noise = np.random.default_rng((seed, shard[0])).standard_normal(rows.shape, np.float32)
            return denoiser.gradient(rows, noise, levels[shard], amounts[shard], gradient)

        error = sum(self.stack.gradients(np.arange(count), squared_error)) / clean.size
        if not error < 1e6:
            raise Diverged(f"imitation diverged at step {age + 1}, most likely because :rate {rate:g} is too high")
        self.descent.step(rate * self._care * min((age + 1) / WARM_UP, 1, (COOLING / (age + 1)) ** 0.5), age)
        return error
