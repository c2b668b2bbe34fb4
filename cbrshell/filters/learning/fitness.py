"""The one fitness that every search uses: how well a pair's matrix does on pixels that it was not made from."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cbrshell.filters import trees
from cbrshell.filters.learning.committee import binned, kernels
from cbrshell.filters.learning.sampling.samples import Sample
from cbrshell.filters.matrix import GREY, Model, by_majority
from cbrshell.filters.trees import Pair, Tree
from cbrshell.filters.votes import winners
from cbrshell.images.labels import BACKGROUND, Confusion, count_confusion
from cbrshell.support.arrays import Array
from cbrshell.support.threads import spread

BINS = 12  # on each axis; fewer than a committee has, since a score rests on fewer pixels
GAPS = 15  # the window that fills in a sampled matrix before it is approximated: most centres would fall on grey
PAIRS_PER_TASK = 16  # a score alone is less work than handing it to a thread
# The shares of its gain that a pair pays for each operation, and for each box blur's worth of time.
NODE_PENALTY, COST_PENALTY = 0.004, 0.002
REACH_PENALTY = 0.005  # and, from strokes, for each pixel that its trees reach
_TINY = 1e-12  # a sample may lack a class, and a matrix may mark nothing

Approximation = Callable[[Array], Model]  # rules for cells of shape (256, 256)


def prior_error(totals: Sequence[float]) -> float:
    """Brier's score of a matrix that knows only the weight of each class."""
    whole = sum(totals) + _TINY
    return sum(own * (whole - own) for own in totals) / (2 * whole) + _TINY


@functools.lru_cache(1 << 14)  # each tree is scored in many pairs
def _known_reach(tree: Tree) -> float:
    reach = trees.reach(tree)
    return reach if reach < math.inf else 0


class Score(NamedTuple):
    """What a fitness function is given. `gain` is the share of the squared error that the lookup removes.

    With more than two classes, the pixels of all but the background are counted together.
    """

    gain: float
    precision: float
    recall: float
    specificity: float
    f_measure: float
    nodes: int
    cost: float
    reach: float = 0  # in pixels, of both trees together

    @classmethod
    def of(cls, confusion: Confusion, gain: float | None = None, members: Sequence[Tree] = ()) -> "Score":
        """The score of the trees `members`. Without a `gain`, each pixel is taken to be wholly right or wrong."""
        hits, false_alarms, foreground, background = confusion
        foreground, background = foreground + _TINY, background + _TINY
        return cls(
            1 - confusion.errors / prior_error([background, foreground]) if gain is None else gain,
            hits / (hits + false_alarms + _TINY),
            hits / foreground,
            max(1 - false_alarms / background, 0),
            Confusion(hits, false_alarms, foreground, background).f_measure,
            sum(map(trees.nodes, members)),
            sum(map(trees.cost, members)),
            sum(map(_known_reach, members)),
        )


Fitness = Callable[[Score], float]


def default_fitness(score: Score) -> float:
    """The gain, less a small share for each operation and for its time."""
    return score.gain - abs(score.gain) * (NODE_PENALTY * score.nodes + COST_PENALTY * score.cost)


def fitness_for_strokes(score: Score) -> float:
    """Strokes keep away from edges, so they cannot show that a wide window blurs them. This charges for width."""
    return default_fitness(score) - abs(score.gain) * REACH_PENALTY * score.reach


class Scorer:
    """Scores pairs by two-fold cross-validation on a sample of pixels, and remembers every score.

    `results` gives, for a list of trees, a flat uint8 image of each, which the sample's spots index. `halves` is 0 or
    1 for each pixel of the sample. With an `approximation`, a pair is scored by the rules for its matrix.
    """

    def __init__(
        self,
        results: Callable[[list[Tree]], list[Array]],
        sample: Sample,
        halves: Array,
        classes: int,
        approximation: Approximation | None = None,
    ) -> None:
        self.results, self.sample, self.halves, self.approximation = results, sample, halves, approximation
        self.groups = (classes * halves + sample.labels).astype(np.uint8)  # as `cross_check` takes them
        self.totals = np.bincount(sample.labels, sample.weights, classes)
        self._sides = float(self.totals[1:].sum()), float(self.totals[BACKGROUND])  # foreground and background
        self.prior_error = prior_error(self.totals.tolist())
        self.columns: dict[Tree, Array] = {}  # each tree's bin at every pixel of the sample
        self.scores: dict[Pair, Score] = {}

    def __call__(self, pairs: list[Pair]) -> list[Score]:
        new = [pair for pair in dict.fromkeys(pairs) if pair not in self.scores]
        if not self.approximation:
            spread(self._column, set(trees.members(new)) - self.columns.keys())
        size = 1 if self.approximation else PAIRS_PER_TASK
        tasks = [new[start : start + size] for start in range(0, len(new), size)]
        scores = spread(lambda task: [self.score(pair) for pair in task], tasks)
        self.scores.update(zip(new, itertools.chain(*scores), strict=True))
        return [self.scores[pair] for pair in pairs]

    def score(self, pair: Pair) -> Score:
        if self.approximation:
            return self._score_of_rules(pair, self.approximation)
        sums = np.empty(3)
        kernels.cross_check(*map(self._column, pair), self.groups, self.sample.weights, BINS, self.totals, sums)
        hits, false_alarms, squared_error = sums.tolist()
        confusion = Confusion(hits, false_alarms, *self._sides)
        return Score.of(confusion, 1 - squared_error / self.prior_error, pair)

    def _column(self, tree: Tree) -> Array:
        column = self.columns.get(tree)
        if column is None:
            (image,) = self.results([tree])
            column, _ = binned(image, self.sample.spots, BINS)
            self.columns[tree] = column
        return column

    def _score_of_rules(self, pair: Pair, approximation: Approximation) -> Score:
        """The paper's matrix of one half, turned into rules, and the rules tried on the other half."""
        first, second = (image[self.sample.spots] for image in self.results(list(pair)))
        is_fitted = self.halves == 0
        fitted, tried = self.sample.where(is_fitted), self.sample.where(~is_fitted)
        leans = []
        for label in range(1, len(self.totals)):
            cells = class_by_majority(first[is_fitted], second[is_fitted], fitted, label, GAPS)
            leans.append(GREY - approximation(cells).recall()[first[~is_fitted], second[~is_fitted]].astype(np.int16))
        found = winners(leans, 0)
        each = [
            count_confusion(found == label, tried.labels == label, tried.weights) for label in range(1, len(leans) + 1)
        ]
        hits, false_alarms, foreground, _ = map(sum, zip(*each, strict=True))
        background = float(tried.weights[tried.labels == BACKGROUND].sum())
        return Score.of(Confusion(hits, false_alarms, foreground, background), None, pair)


def class_by_majority(first: Array, second: Array, sample: Sample, label: int, window: int = 1) -> Array:
    """The paper's matrix of one class against all others, for the values of two trees at a sample's pixels."""
    return by_majority(first, second, sample.labels == label, sample.weights, window)
