"""From evolved pairs to a filter: the last fit, the threshold, and an estimate from pixels that were held out."""

from collections.abc import Callable

import numpy as np

from cbrshell.filters.filter import Lookup
from cbrshell.filters.learning.committee import Committee, Sample, attention, draw
from cbrshell.filters.learning.fitness import GAPS, Score
from cbrshell.filters.learning.sampling.examples import HELD_OUT
from cbrshell.filters.learning.sampling.views import Pool
from cbrshell.filters.matrix import GREY, MAX_WEIGHT, Matrix, Model, by_majority
from cbrshell.filters.trees import Pair
from cbrshell.support.arrays import Array
from cbrshell.support.threads import spread

PIXELS = 160_000
LENIENCE = 0.15  # log-odds: a filter is less sure on new images than on those that it learned from


class Finisher:
    """`merit` picks the threshold; `modeller`, if given, turns the paper's matrix into rules, to use instead."""

    def __init__(
        self,
        pool: Pool,
        guide: Committee | None,
        key: tuple[int, ...],
        merit: Callable[[Score], float] | None,
        modeller: Callable[[Array], Model] | None,
    ) -> None:
        self.pool, self.merit, self.modeller = pool, merit, modeller
        self.sample = draw(
            pool, attention(pool, guide.errors(pool) if guide else None), PIXELS, np.random.default_rng(key)
        )
        self.is_held_out = pool.parts[self.sample.spots] == HELD_OUT
        self.plain = np.flatnonzero(pool.is_plain & (pool.weights > 0))

    def __call__(self, pairs: list[Pair]) -> tuple[list[Lookup], dict[str, float]]:
        """The lookups, fitted to all pixels, and how they did on the held-out ones when fitted to the rest."""
        self.pool.values([tree for pair in pairs for tree in pair])
        rest = self.sample.where(~self.is_held_out)
        final, trial = spread(lambda sample: self._matrices(pairs, sample), (self.sample, rest))
        lookups = [
            Lookup(*pair, matrix.changed(seen=self._seen(pair))) for pair, matrix in zip(pairs, final, strict=True)
        ]
        return lookups, self._estimate(pairs, trial)

    def _paper_matrix(self, pair: Pair, spots: Array, weights: Array, window: int = 1) -> Array:
        first, second = (values[spots] for values in self.pool.values(list(pair)))
        return by_majority(first, second, self.pool.is_foreground[spots], weights, window)

    def _seen(self, pair: Pair) -> Array:
        return self._paper_matrix(pair, self.plain, self.pool.weights[self.plain])

    def _matrices(self, pairs: list[Pair], sample: Sample) -> list[Matrix]:
        if self.modeller:
            model = self.modeller(self._paper_matrix(pairs[0], sample.spots, sample.weights, GAPS))
            return [Matrix(model.recall(), model=model)]
        committee = Committee.fit(pairs, self.pool, sample)
        offset = committee.bias - self._threshold(committee.log_odds(self.pool, sample.spots), sample)
        matrices = []
        for table in committee.matrices():
            odds = table * len(pairs) + offset  # a filter's log-odds are the mean of its lookups'
            weight = float(np.clip(abs(odds).max(), 0.01, MAX_WEIGHT))
            matrices.append(Matrix(np.rint(GREY - GREY * (odds / weight).clip(-1, 1)), weight))
        return matrices

    def _threshold(self, log_odds: Array, sample: Sample) -> float:
        levels, ranks = np.unique(np.floor(log_odds * 20), return_inverse=True)
        hits, alarms = (
            np.cumsum(np.bincount(ranks, sample.weights * kind, len(levels))[::-1])[::-1].tolist()
            for kind in (sample.is_foreground, ~sample.is_foreground)
        )
        if not hits:
            return 0.0
        scores = [
            Score.of(hit, alarm, hits[0], alarms[0], hits[0] - hit + alarm, ())
            for hit, alarm in zip(hits, alarms, strict=True)
        ]
        best = int(np.argmax([self.merit(score) if self.merit else score.f_measure for score in scores]))
        return float(levels[best] + levels[max(best - 1, 0)] + 1) / 40 - (0 if self.merit else LENIENCE)

    def _estimate(self, pairs: list[Pair], matrices: list[Matrix]) -> dict[str, float]:
        spots, is_foreground, weights = self.sample.where(self.is_held_out & ~self.pool.is_graft[self.sample.spots])
        columns = (tuple(values[spots] for values in self.pool.values(list(pair))) for pair in pairs)
        found = (
            np.sum([matrix.votes(len(pairs))[cells] for matrix, cells in zip(matrices, columns, strict=True)], axis=0)
            > 0
        )
        hits, alarms, black, white = (
            float(weights[kind].sum(dtype=float))
            for kind in (found & is_foreground, found & ~is_foreground, is_foreground, ~is_foreground)
        )
        score, chance = (Score.of(*marked, black, white, 0, ()) for marked in ((hits, alarms), (black, white)))
        figures = {
            "precision": score.precision,
            "recall": score.recall,
            "f-measure": score.f_measure,
            "chance": chance.f_measure,
        }
        return {name: round(value, 4) for name, value in figures.items()}
