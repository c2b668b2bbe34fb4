"""Training a filter's net on batches of crops."""

import math
from typing import Any, NamedTuple

import numpy as np

from cbrshell.filters.learning import seeds
from cbrshell.filters.learning.sampling.examples import HELD_OUT
from cbrshell.filters.learning.training.architecture import as_blocks, as_inputs, folded, new_stack, quantised
from cbrshell.filters.learning.training.crops import CROP, Crops
from cbrshell.filters.learning.training.loss import to_deltas
from cbrshell.filters.learning.training.teaching import STROKE
from cbrshell.filters.net.features import Reading, features_of
from cbrshell.filters.net.saved_net import FilterNet
from cbrshell.images.labels import UNPAINTED
from cbrshell.nets.engine.descent import AveragedDescent
from cbrshell.support.arrays import Array

BATCH = 4  # crops
RATE, DECAY, FIRST_GAIN = 0.012, 0.3, 1.4
WARM_UP, COOLING = 20, 100  # updates over which the rate rises, and after which it falls as the square root of time
AVERAGED = 0.15  # the share of all updates so far over which weights are averaged
TRIAL_UPDATES = 480  # for so long the held-out regions stay unseen, and the net as it is then gives the estimate
STROKE_WEIGHT = 3  # against a pixel whose class the lookups have guessed
DICE_MEMORY = 0.9  # a batch is too small to give the Dice loss's sums, so they run on over batches


class Batch(NamedTuple):
    """Each has a row for each crop, folded."""

    inputs: Array
    labels: Array
    weights: Array  # how much each pixel counts


class NetTrainer:
    """`start`, if it is given, reads the same and has as many classes."""

    def __init__(self, reading: Reading, classes: int, seed: int, start: FilterNet | None = None) -> None:
        self.reading, self.classes, self.seed = reading, classes, seed
        self.stack = new_stack(CROP, reading, classes)
        if start:
            self.stack.fill(self.stack.weights, as_blocks(start))
        else:
            self.stack.randomise(np.random.default_rng((seed, seeds.FIRST_WEIGHTS)), FIRST_GAIN)
        self.descent = AveragedDescent(self.stack, self.stack.layout[:-1], AVERAGED, DECAY)
        self.updates = 0
        self.dice: Array = np.full((2, classes - 1), CROP**2, np.float32)
        self._trial: FilterNet | None = None
        self._next: tuple[Any, Any] = None, None  # a batch that was drawn ahead, after its crops and its update

    @property
    def net(self) -> FilterNet:
        return quantised(self.stack.blocks(self.descent.average), self.reading, self.classes)

    @property
    def trial(self) -> FilterNet:
        """The net as it last was before it saw the held-out regions."""
        return self._trial or self.net

    @property
    def overlap(self) -> float:
        """The soft F-measure on the latest crops."""
        return float(np.mean(self.dice[0] / self.dice[1]))

    def update(self, crops: Crops) -> None:
        made_for, batch = self._next
        batch = batch if made_for == (crops, self.updates) else self.batch(crops, self.updates)
        age = self.updates + 1

        def learn_from(shard: Array, gradient: Array) -> Array:
            # Drawing crops needs the interpreter, so one thread does all of it while the others are in kernels.
            if shard[0] == 0:
                self._next = (crops, age), self.batch(crops, age)
            return self._gradient(Batch(*(column[shard[0] : shard[-1] + 1] for column in batch)), gradient)

        dice = sum(self.stack.gradients(np.arange(BATCH), learn_from)) / BATCH
        self.descent.step(RATE * min(age / WARM_UP, 1, math.sqrt(COOLING / age)), self.updates)
        self.dice = self.dice + (dice + 1 - self.dice) * np.float32(max(1 - DICE_MEMORY, 1 / age))
        self.updates = age
        if age == TRIAL_UPDATES:
            self._trial = self.net

    def batch(self, crops: Crops, update: int) -> Batch:
        rng = np.random.default_rng((self.seed, seeds.CROPS, update))
        drawn = [crops.draw(rng) for _ in range(BATCH)]
        inputs = as_inputs(np.array([features_of(crop.image, self.reading) for crop in drawn]))
        labels, parts = (
            folded(np.array([crop.labels for crop in drawn])),
            folded(np.array([crop.parts for crop in drawn])),
        )
        by_part = np.ones(STROKE + 1, np.float32)
        by_part[STROKE], by_part[HELD_OUT] = STROKE_WEIGHT, update >= TRIAL_UPDATES
        return Batch(inputs, labels, by_part.take(parts) * (labels != UNPAINTED))

    def _gradient(self, batch: Batch, gradient: Array) -> Array:
        """Fill `gradient`, and return the sum of the crops' own `dice`."""
        outputs, dice = self.stack.forward(batch.inputs, batch.inputs[:, :0].copy()), np.zeros_like(self.dice)
        for row, labels, weights in zip(outputs, batch.labels, batch.weights, strict=True):
            to_deltas(row.reshape(-1, self.classes - 1), labels, weights, self.dice, dice)
        self.stack.backward(outputs, gradient)
        return dice

    def state(self) -> dict[str, Any]:
        return {"descent": self.descent.state(), "updates": self.updates, "dice": self.dice, "trial": self._trial}

    def restore(self, state: dict[str, Any]) -> None:
        self.descent.restore(state["descent"])
        self.updates, self.dice, self._trial = state["updates"], state["dice"], state["trial"]
