"""The critic that `imitate` makes."""

from typing import Any, Self

import numpy as np

from cbrshell.creation.annealing import NoiseCritic
from cbrshell.creation.imitation.denoiser import LOWEST_LEVEL, Denoiser
from cbrshell.creation.imitation.gaussian import Gaussian
from cbrshell.creation.imitation.standardiser import BLOCK, Standardiser
from cbrshell.nets.coding import PLAIN, Coding, as_coding
from cbrshell.nets.critic import miss
from cbrshell.nets.net import Curve
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.checks import finite, instance, number, whole

PROBES = 5  # levels of noise at which a pattern is tried
LOWEST_PROBE, HIGHEST_PROBE = 0.04, 0.4  # the first in standard units, the second of the widest deviation
PROBED_VALUES, MOST_DRAWS = 512, 16  # a small pattern is tried with several draws of noise, to make up so many values
TRAITS = PROBES + 2
LEAST_DEVIATION = 0.02  # of a trait, which is a logarithm
HARDER = 0.2  # by so much more does it count against a pattern to be harder to denoise than to be easier
ODD = 2.5  # deviations from the examples' traits, at which the critique is a half
ADVICE_LEVEL = 0.3


class ImitationCritic(NoiseCritic, Saved):
    """Its critique is near 1 for a pattern that is about as easy to denoise as examples that it never saw.

    `novelty` is how far its creations lie from the examples, over how far each example lies from the others.
    """

    kind = "imitation-critic"
    tolerance = 0.5
    knows_distance = True

    def __init__(self, standardiser: Standardiser, gaussian: Gaussian, coding: Coding | None = None) -> None:
        self.coding = as_coding(coding)
        self.standardiser = instance("the standardiser", standardiser, Standardiser, "a standardiser")
        self.inputs, self.shape, self.span = standardiser.size, standardiser.shape, standardiser.span
        instance("the Gaussian", gaussian, Gaussian, "a Gaussian")
        whole("the size of the Gaussian", len(gaussian.mean), self.inputs, self.inputs)
        self.denoiser = Denoiser(standardiser.layout, gaussian, standardiser.bounds)
        self.lowest_level, self.highest_level = LOWEST_LEVEL, self.denoiser.highest_level
        self.usual = np.array([np.zeros(TRAITS), np.ones(TRAITS)])  # the mean and deviation of each of the traits
        self.novelty, self.curve = 1.0, Curve()

    @property
    def bounds(self) -> Array:
        return self.denoiser.bounds

    def as_rows(self, what: str, patterns: Any) -> Array:
        return self.standardiser.as_standard_rows(what, patterns)

    def as_patterns(self, rows: Array) -> Array:
        return self.standardiser.as_patterns(rows)

    def in_users_units(self, rows: Array) -> Array:
        return self.standardiser.in_users_units(rows)

    def guess(self, noisy: Array, level: float) -> Array:
        return self.denoiser.guess(noisy, level)

    def rough(self, count: int, rng: "np.random.Generator") -> Array:
        return self.denoiser.gaussian.draw(count, rng)

    def traits(self, rows: Array) -> Array:
        """For each row, the logarithms of how badly it is denoised at each probe, and of how far it is from the mean.

        All get the same noise, so a row's traits do not depend on the others.
        """
        rng, draws = np.random.default_rng(0), min(-(-PROBED_VALUES // self.inputs), MOST_DRAWS)
        errors = np.zeros((len(rows), PROBES))
        levels = np.geomspace(LOWEST_PROBE, max(HIGHEST_PROBE * self.denoiser.widest, 1), PROBES).tolist()
        for probe, level in enumerate(levels):
            for noise in rng.standard_normal((draws, self.inputs), np.float32):
                errors[:, probe] += np.square(self.guess(rows + level * noise, level) - rows).mean(1, np.float64)
        return np.log(np.column_stack([errors / draws + 1e-6, self.denoiser.gaussian.distances(rows)]))

    def calibrate(self, held_out: Array, trained_on: Array) -> None:
        """Held-out examples say what is usual. Being few, they are helped by others, whose errors may be too low."""
        unseen, seen = self.traits(held_out), self.traits(trained_on)
        deviations = np.maximum(unseen.std(0), seen.std(0)) + LEAST_DEVIATION
        self.usual = np.array([np.maximum(unseen.mean(0), seen.mean(0)), deviations])

    def judge(self, rows: Array) -> Array:
        """Too easy is odd as well: a blank is easier to denoise than any example."""
        blocks = np.array_split(rows, 1 + rows.size // BLOCK)
        excess = (
            np.concatenate([self.traits(block.clip(-1e6, 1e6)) for block in blocks]) - self.usual[0]
        ) / self.usual[1]
        oddness = np.sqrt(np.square(excess).mean(1)) + HARDER * excess.mean(1)
        # It falls as a power, so that odd patterns keep their order instead of all getting 0.
        return (1 / (1 + (oddness / ODD) ** 4)).astype(np.float32)[:, None]

    def advise(self, rows: Array, aim: Array) -> tuple[Array, Array]:
        critiques = self.judge(rows)
        return critiques, (self.guess(rows, ADVICE_LEVEL) - rows) * np.sign(miss(aim, critiques))

    def data(self) -> dict[str, Any]:
        stack = self.denoiser.stack
        learned = {"weights": stack.blocks(stack.weights), "usual": self.usual, "curve": self.curve.data()}
        parts = {"standardiser": self.standardiser, "gaussian": self.denoiser.gaussian, "novelty": self.novelty}
        return parts | learned | {"coding": None if self.coding is PLAIN else self.coding}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        critic = cls(data["standardiser"], data["gaussian"], data["coding"])
        critic.denoiser.stack.fill(critic.denoiser.stack.weights, data["weights"])
        critic.usual = finite("the usual traits", data["usual"], (2, TRAITS), np.float64)
        number("the deviation of the usual traits", critic.usual[1].min(), 1e-6)
        critic.novelty, critic.curve = number("the novelty", data["novelty"], 0), Curve(*data["curve"])
        return critic

    def __repr__(self) -> str:
        return f'(imitation-critic "{self.standardiser.layout}" :novelty {self.novelty:.2f})'
