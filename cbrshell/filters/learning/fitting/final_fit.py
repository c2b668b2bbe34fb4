"""From evolved pairs to lookups: their matrices and their threshold."""

import functools
from typing import NamedTuple

import numpy as np

from cbrshell.filters import trees
from cbrshell.filters.filter import Filter, Lookup
from cbrshell.filters.learning import seeds
from cbrshell.filters.learning.boosting import POOL_VIEWS, Boosting
from cbrshell.filters.learning.committee import Committee
from cbrshell.filters.learning.fitness import GAPS, Approximation, Fitness, Score, class_by_majority
from cbrshell.filters.learning.fitting.priors import Unpainted, draw_unpainted, least_corrections
from cbrshell.filters.learning.sampling.examples import HELD_OUT
from cbrshell.filters.learning.sampling.pool import Pool
from cbrshell.filters.learning.sampling.samples import Sample, attention, draw_sample
from cbrshell.filters.learning.searches import dominators
from cbrshell.filters.matrix import GREY, MAX_WEIGHT, Matrix
from cbrshell.filters.trees import Pair
from cbrshell.images.labels import BACKGROUND, Confusion
from cbrshell.support.arrays import Array
from cbrshell.support.threads import spread

FEW_LOOKUPS, MANY_VIEWS = 4, 288  # more lookups than this have more cells to fill, and get more views than a round
PIXELS = 160_000
MIN_WEIGHT = 0.01  # a matrix that has learned nothing still needs a scale
STEPS = 20  # thresholds that are tried in each unit of log-odds
LENIENCE = 0.15  # log-odds: a filter is less sure on new images than on those that it learned from


class Fitted(NamedTuple):
    lookups: list[Lookup]
    trial: list[Lookup]  # the same pairs, fitted without the held-out regions


class FinalFit(NamedTuple):
    """The pixels of the last fit, and how it is made. `prepare_final_fit` draws them."""

    pool: Pool
    sample: Sample
    plain: Sample  # every painted pixel of the views that were not varied
    unpainted: Unpainted | None  # if there is much that is not painted
    fitness: Fitness | None  # the user's, which picks the threshold in place of the F-measure
    approximation: Approximation | None  # if given, each matrix is the rules for the paper's matrix

    def fit(self, pairs: list[Pair]) -> Fitted:
        self.pool.compute(trees.members(pairs))
        is_held_out = self.pool.parts[self.sample.spots] == HELD_OUT
        rest = self.sample.where(~is_held_out)
        # The trial is judged on painted pixels, so it keeps their shares of the classes.
        final, trial = spread(
            lambda given: self._matrices(pairs, *given), [(self.sample, self.unpainted), (rest, None)]
        )
        lookups = [
            Lookup(
                *pair,
                tuple(
                    one.changed(seen=seen)
                    for one, seen in zip(matrices, self._paper_matrices(pair, self.plain), strict=True)
                ),
            )
            for pair, matrices in zip(pairs, final, strict=True)
        ]
        return Fitted(lookups, [Lookup(*pair, tuple(matrices)) for pair, matrices in zip(pairs, trial, strict=True)])

    @property
    def labels(self) -> range:
        """Those of the classes that have matrices."""
        return range(1, self.pool.classes)

    def _paper_matrices(self, pair: Pair, sample: Sample, window: int = 1) -> list[Array]:
        first, second = (values[sample.spots] for values in self.pool.values(list(pair)))
        return [class_by_majority(first, second, sample, label, window) for label in self.labels]

    def _matrices(self, pairs: list[Pair], sample: Sample, unpainted: Unpainted | None) -> list[list[Matrix]]:
        """For each pair and class."""
        if self.approximation:
            (pair,) = pairs
            models = map(self.approximation, self._paper_matrices(pair, sample, GAPS))
            return [[Matrix(model.recall(), model=model) for model in models]]
        committee = Committee.fit(pairs, self.pool, sample)
        fitted = committee.log_odds(self.pool, sample.spots)
        offsets = committee.bias - self._thresholds(fitted, sample)
        if unpainted:
            corrections = unpainted.corrections(committee, least_corrections(fitted, sample))
            offsets += np.log(corrections[1:] / corrections[BACKGROUND])
        # A committee's log-odds are the sum of its lookups', and a filter's are the mean.
        return [
            [_as_matrix(log_odds * len(pairs) + offset) for log_odds, offset in zip(own, offsets, strict=True)]
            for own in committee.matrices()
        ]

    def _thresholds(self, log_odds: list[Array], sample: Sample) -> list[float]:
        """For each class in turn, by how much it is to lead the strongest of its rivals."""
        thresholds, moved = [], list(log_odds)
        for index, label in enumerate(self.labels):
            rival = functools.reduce(np.maximum, moved[:index] + moved[index + 1 :], np.zeros(1, np.float32))
            thresholds.append(
                best_threshold(moved[index] - rival, sample.labels == label, sample.weights, self.fitness)
            )
            moved[index] = moved[index] - thresholds[-1]
        return thresholds


def prepare_final_fit(boosting: Boosting, lookups: int, fitness: Fitness | None) -> FinalFit:
    """A fit for so many lookups, on views that no round has seen."""
    pool = boosting.new_pool(MANY_VIEWS if lookups > FEW_LOOKUPS else POOL_VIEWS, seeds.FINAL_POOL)
    errors = boosting.guide.errors(pool) if boosting.guide else None
    rng = np.random.default_rng((boosting.seed, seeds.FINAL_FIT))
    sample = draw_sample(pool, attention(pool, errors), PIXELS, rng)
    spots = np.flatnonzero(pool.is_plain & (pool.weights > 0))
    plain = Sample(spots, pool.labels[spots], pool.weights[spots])
    return FinalFit(
        pool, sample, plain, draw_unpainted(boosting.examples, boosting.seed), fitness, boosting.approximation
    )


def _as_matrix(log_odds: Array) -> Matrix:
    """Log-odds of shape (256, 256) as grey levels, in which the surest cell is pure black or white."""
    weight = float(np.clip(abs(log_odds).max(), MIN_WEIGHT, MAX_WEIGHT))
    return Matrix(np.rint(GREY - GREY * (log_odds / weight).clip(-1, 1)), weight)


def best_threshold(log_odds: Array, is_foreground: Array, weights: Array, fitness: Fitness | None) -> float:
    """The log-odds above which to mark pixels: the best by `fitness`, or a little below the best F."""
    if not is_foreground.any():
        return 0.0
    levels, ranks = np.unique(np.floor(log_odds * STEPS), return_inverse=True)

    def from_each_level_up(chosen: Array) -> list[float]:
        at_each_level = np.bincount(ranks, weights * chosen, len(levels))
        return np.cumsum(at_each_level[::-1])[::-1].tolist()

    hits, false_alarms = from_each_level_up(is_foreground), from_each_level_up(~is_foreground)
    foreground, background = hits[0], false_alarms[0]
    confusions = [Confusion(*marked, foreground, background) for marked in zip(hits, false_alarms, strict=True)]
    scores = [Score.of(confusion) for confusion in confusions]
    best = int(np.argmax([fitness(score) if fitness else score.f_measure for score in scores]))
    lowest_marked, top_of_unmarked = levels[best], levels[max(best - 1, 0)] + 1
    threshold = float(lowest_marked + top_of_unmarked) / (2 * STEPS)
    return threshold if fitness else threshold - LENIENCE


def pareto_front(filters: list[Filter]) -> list[Filter]:
    """The filters that no other beats on expected precision, recall and cost at once, cheapest first."""
    useful = [one for one in filters if one.is_useful] or filters
    by_merit = {(one.expected["precision"], one.expected["recall"], -one.cost): one for one in useful if one.expected}
    beaten = dominators(list(by_merit))
    front = [one for one, count in zip(by_merit.values(), beaten, strict=True) if not count]
    return sorted(front, key=lambda one: one.cost)
