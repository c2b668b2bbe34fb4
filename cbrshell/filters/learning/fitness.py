"""The one fitness that every search uses: how well a pair's matrix does on pixels that it was not made from."""

import itertools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from cbrshell.filters import trees
from cbrshell.filters.learning.committee import Sample, binned, kernels
from cbrshell.filters.learning.sampling.examples import CELL
from cbrshell.filters.learning.sampling.views import MARGIN, SIDE, Pool, systematic
from cbrshell.filters.matrix import GREY, by_majority
from cbrshell.filters.trees import Evaluator, Pair, Tree
from cbrshell.support.arrays import Array
from cbrshell.support.threads import spread

BINS = 12
GAPS = 15  # the window that fills in a sampled matrix before it is approximated: most centres would fall on grey
SHEET_VIEWS, SHEET_PIXELS = 12, 18_000

Approximation = Callable[[Array], Array]


class Score(NamedTuple):
    """What a fitness function is given. `gain` is the share of the squared error that the lookup removes."""

    gain: float
    precision: float
    recall: float
    specificity: float
    f_measure: float
    nodes: int
    cost: float

    @classmethod
    def of(
        cls, hits: float, alarms: float, black: float, white: float, error: float, members: Iterable[Tree]
    ) -> "Score":
        members = list(members)
        black, white = black + 1e-12, white + 1e-12
        return cls(
            1 - error * (black + white) / (black * white),
            hits / (hits + alarms + 1e-12),
            hits / black,
            1 - alarms / white,
            2 * hits / (hits + alarms + black),
            sum(map(trees.nodes, members)),
            sum(map(trees.cost, members)),
        )


def default_fitness(score: Score) -> float:
    """The gain, less a small share for each operation and for its time."""
    return score.gain - abs(score.gain) * (0.004 * score.nodes + 0.002 * score.cost)


class Judge:
    """Scores pairs on weighted pixels. `results` gives, for a list of trees, a flat image of each."""

    def __init__(
        self,
        results: Callable[[list[Tree]], list[Array]],
        sample: Sample,
        halves: Array,
        approximation: Approximation | None = None,
    ) -> None:
        self.results, self.sample, self.approximation = results, sample, approximation
        self.groups = (2 * halves + sample.is_foreground).astype(np.uint8)
        self.columns: dict[Tree, Array] = {}
        self.scores: dict[Pair, Score] = {}

    def __call__(self, pairs: list[Pair]) -> list[Score]:
        new = [pair for pair in dict.fromkeys(pairs) if pair not in self.scores]
        if not self.approximation:
            spread(self._column, {tree for pair in new for tree in pair} - self.columns.keys())
        size = 1 if self.approximation else 16  # a score alone is less work than handing it to a thread
        groups = spread(lambda start: list(map(self.score, new[start : start + size])), range(0, len(new), size))
        self.scores.update(zip(new, itertools.chain(*groups), strict=True))
        return [self.scores[pair] for pair in pairs]

    def score(self, pair: Pair) -> Score:
        if self.approximation:
            return self._score_approximated(pair, self.approximation)
        sums = np.empty(5)
        kernels.cross_check(*map(self._column, pair), self.groups, self.sample.weights, BINS, sums)
        hits, alarms, black, white, error = sums.tolist()
        return Score.of(hits, alarms, black, white, error, pair)

    def _column(self, tree: Tree) -> Array:
        column = self.columns.get(tree)
        if column is None:
            column = self.columns[tree] = binned(self.results([tree])[0], self.sample.spots, BINS)[0]
        return column

    def _score_approximated(self, pair: Pair, approximation: Approximation) -> Score:
        """The paper's matrix of one half, turned into rules, and the rules tried on the other half."""
        first, second = (image[self.sample.spots] for image in self.results(list(pair)))
        _, is_foreground, weights = self.sample
        half = self.groups < 2
        cells = approximation(by_majority(first[half], second[half], is_foreground[half], weights[half], GAPS))
        found, is_foreground, weights = cells[first[~half], second[~half]] < GREY, is_foreground[~half], weights[~half]
        tests = (found & is_foreground, found & ~is_foreground, is_foreground, ~is_foreground, found != is_foreground)
        hits, alarms, black, white, error = (float(weights[test].sum()) for test in tests)
        return Score.of(hits, alarms, black, white, error, pair)


class Sheet:
    """The views that matter most, side by side in one image, so that an operation is one call."""

    def __init__(self, pool: Pool, chances: Array, rng: "np.random.Generator") -> None:
        by_view = chances.reshape(len(pool.images), -1)
        views, repeats = np.unique(systematic(by_view.sum(1), SHEET_VIEWS, rng), return_counts=True)
        share = SHEET_PIXELS // SHEET_VIEWS
        inner = [systematic(by_view[view], share * repeat, rng) for view, repeat in zip(views, repeats, strict=True)]
        self.pool_spots = np.concatenate([view * CELL**2 + spots for view, spots in zip(views, inner, strict=True)])
        width = SIDE * len(views)
        self.spots = np.concatenate(
            [
                (spots // CELL + MARGIN) * width + place * SIDE + spots % CELL + MARGIN
                for place, spots in enumerate(inner)
            ]
        )
        self.evaluate = Evaluator(np.hstack([pool.images[view] for view in views]))

    def results(self, wanted: list[Tree]) -> list[Array]:
        return [self.evaluate(tree).reshape(-1) for tree in wanted]
