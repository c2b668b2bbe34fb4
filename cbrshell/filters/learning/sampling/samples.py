"""Samples: some of a pool's pixels, drawn by importance, with weights that make them stand for all of it."""

from typing import NamedTuple

import numpy as np

from cbrshell.filters.learning.sampling.pool import Pool
from cbrshell.filters.learning.sampling.views import systematic
from cbrshell.support.arrays import Array

ERROR_ATTENTION = 2  # the chances that the errors share, for each that the classes do


class Sample(NamedTuple):
    """Each has shape (pixels,)."""

    spots: Array  # indices into flat images
    labels: Array
    weights: Array  # float32

    def where(self, chosen: Array) -> "Sample":
        return Sample(*(column[chosen] for column in self))

    def totals(self, classes: int) -> list[float]:
        """The weight of each class."""
        return [float(self.weights[self.labels == label].sum()) for label in range(classes)]


def balanced(weights: Array, pool: Pool) -> Array:
    """The weights of the pool's pixels, scaled so that those of each class add up to 1."""
    shares = np.zeros_like(weights)
    for label in range(pool.classes):
        own = weights * (pool.labels == label)
        shares += own / max(own.sum(), 1e-20)
    return shares


def attention(pool: Pool, errors: Array | None, allowed: Array | bool = True) -> Array:
    """How much each pixel of the pool deserves to be drawn: all classes alike, and most where the filter errs."""
    weights = pool.weights * allowed
    chances = balanced(weights, pool)
    if errors is not None:
        wrong = weights * errors
        chances += wrong * (ERROR_ATTENTION * pool.classes / max(wrong.sum(), 1e-9))
    return chances


def draw_sample(pool: Pool, chances: Array, count: int, rng: "np.random.Generator") -> Sample:
    """Importance sampling: `count` pixels, drawn by `chances`, whose weights undo that favour."""
    spots = systematic(chances, count, rng)
    return Sample(spots, pool.labels[spots], pool.weights[spots] / chances[spots])
