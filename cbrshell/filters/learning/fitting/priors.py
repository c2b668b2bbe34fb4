"""How common each class really is. Strokes make a rare class seem common, but the unpainted pixels show its share.

The shares are found by expectation-maximisation, as in Saerens, Latinne and Decaestecker, "Adjusting the Outputs of a
Classifier to New a Priori Probabilities" (2002).
"""

from typing import NamedTuple

import numpy as np

from cbrshell.filters.learning import seeds
from cbrshell.filters.learning.committee import Committee
from cbrshell.filters.learning.sampling.examples import Examples
from cbrshell.filters.learning.sampling.pool import Pool, draw_pool
from cbrshell.filters.learning.sampling.samples import Sample
from cbrshell.filters.learning.sampling.views import systematic
from cbrshell.filters.votes import softmax
from cbrshell.images.labels import BACKGROUND
from cbrshell.support.arrays import Array

NEGLIGIBLE = 0.1  # so small a share of unpainted pixels cannot move the classes' shares much
VIEWS, PIXELS, ITERATIONS = 96, 30_000, 40
KEPT = 0.4  # the share of its strokes that a class keeps against the background, however rare it seems


class Unpainted(NamedTuple):
    """A sample of the examples' unpainted pixels."""

    pool: Pool
    spots: Array
    share: float  # of all pixels
    painted: Array  # each class's share of the painted ones

    def corrections(self, committee: Committee, least: Array) -> Array:
        """For each class, the factor by which it is commoner in the whole images than where they are painted.

        Over that of the background, it is at least `least`, which `least_corrections` gives.
        """
        chances = softmax(committee.log_odds(self.pool, self.spots)).astype(float)
        factors, painted = np.ones(len(chances)), np.maximum(self.painted, 1e-12)
        for _ in range(ITERATIONS):
            corrected = chances * factors[:, None]
            found = (corrected / corrected.sum(0)).mean(1) * (self.painted > 0)
            factors = self.share * found / painted + 1 - self.share
            factors[1:] = np.maximum(factors[1:], least * factors[BACKGROUND])
        return factors


def least_corrections(log_odds: list[Array], sample: Sample) -> Array:
    """For each class but the background, the factor below which a filter would miss too much of its very strokes.

    Where a rare class is hard to tell, the estimate of its share runs to nothing.
    """
    least = np.zeros(len(log_odds))
    for index, own in enumerate(log_odds):
        if (is_own := sample.labels == index + 1).any():
            weights = sample.weights[is_own].astype(float)
            least[index] = np.exp(-max(np.quantile(own[is_own], 1 - KEPT, weights=weights, method="inverted_cdf"), 0))
    return least


def draw_unpainted(examples: Examples, seed: int) -> Unpainted | None:
    """None if nearly everything is painted."""
    areas, share = examples.areas.sum(0), examples.unpainted_share
    if share < NEGLIGIBLE:
        return None
    rest, key = examples.unpainted(), (seed, seeds.UNPAINTED)
    pool = draw_pool(rest, np.ones(len(rest.cells)), min(len(rest.cells), VIEWS), 0, key)
    return Unpainted(pool, systematic(pool.weights, PIXELS, np.random.default_rng(key)), share, areas / areas.sum())
