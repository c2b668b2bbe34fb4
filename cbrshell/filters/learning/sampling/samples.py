"""Samples: some of a pool's pixels, drawn by importance, with weights that make them stand for all of it."""

from typing import NamedTuple

import numpy as np

from cbrshell.filters.learning.sampling.pool import Pool
from cbrshell.filters.learning.sampling.views import systematic
from cbrshell.support.arrays import Array

ERROR_ATTENTION = 4  # the chances that the errors share, where each class has 1


class Sample(NamedTuple):
    """Each has shape (pixels,)."""

    spots: Array  # indices into flat images
    is_foreground: Array
    weights: Array  # float32

    def where(self, chosen: Array) -> "Sample":
        return Sample(*(column[chosen] for column in self))


def balanced(weights: Array, is_foreground: Array) -> Array:
    """The weights, scaled so that those of each class add up to 1."""
    foreground = weights * is_foreground
    background = weights - foreground
    return foreground / max(foreground.sum(), 1e-20) + background / max(background.sum(), 1e-20)


def attention(pool: Pool, errors: Array | None, allowed: Array | bool = True) -> Array:
    """How much each pixel of the pool deserves to be drawn: both classes alike, and most where the filter errs."""
    weights = pool.weights * allowed
    chances = balanced(weights, pool.is_foreground)
    if errors is not None:
        wrong = weights * errors
        chances += wrong * (ERROR_ATTENTION / max(wrong.sum(), 1e-9))
    return chances


def draw_sample(pool: Pool, chances: Array, count: int, rng: "np.random.Generator") -> Sample:
    """Importance sampling: `count` pixels, drawn by `chances`, whose weights undo that favour."""
    spots = systematic(chances, count, rng)
    return Sample(spots, pool.is_foreground[spots], pool.weights[spots] / chances[spots])
