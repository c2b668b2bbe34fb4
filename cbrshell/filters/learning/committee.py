"""Fitting the matrices of several lookups together, so that their votes add up to the log-odds of foreground."""

from typing import NamedTuple

import numpy as np

from cbrshell.filters.filter import count_votes
from cbrshell.filters.learning.sampling.views import Pool, kernels, systematic
from cbrshell.filters.trees import Pair
from cbrshell.support.arrays import Array

BINS = 16
PASSES, RATE = 12, 0.3  # stopping this early is what keeps the matrices smooth
DOUBT = 2e-3  # a cell with less than this share of the rarer class's weight stays nearly grey
SOFTNESS = 2


class Sample(NamedTuple):
    """Some pixels of a pool, with weights that make them stand for all of it."""

    spots: Array
    is_foreground: Array
    weights: Array

    def where(self, chosen: Array) -> "Sample":
        return Sample(*(column[chosen] for column in self))


def binned(image: Array, spots: Array, bins: int) -> tuple[Array, Array]:
    """The bins of the values at `spots` of a flat image, and the bin of each grey level."""
    counts = np.zeros(256, np.int64)
    values = kernels.gather(image, spots, counts)
    return values, kernels.bin_levels(values, counts, bins)


def balanced(weights: Array, is_foreground: Array) -> Array:
    """The weights, scaled so that those of each class add up to 1."""
    black = weights * is_foreground
    white = weights - black
    return black / max(black.sum(), 1e-20) + white / max(white.sum(), 1e-20)


def attention(pool: Pool, errors: Array | None, allowed: Array | bool = True) -> Array:
    """How much each pixel deserves to be drawn: both classes alike, and most of all where the filter errs."""
    weights = pool.weights * allowed
    chances = balanced(weights, pool.is_foreground)
    if errors is not None:
        wrong = weights * errors
        chances += wrong * (4 / max(wrong.sum(), 1e-9))
    return chances


def draw(pool: Pool, chances: Array, count: int, rng: "np.random.Generator") -> Sample:
    spots = systematic(chances, count, rng)
    return Sample(spots, pool.is_foreground[spots], pool.weights[spots] / chances[spots])


class Committee(NamedTuple):
    """Pairs of trees, and for each a small table of log-odds with the bin of every grey level on both axes."""

    pairs: list[Pair]
    bins: Array  # (lookups, 2, 256)
    tables: Array  # (lookups, bins, bins)
    bias: float

    @classmethod
    def fit(cls, pairs: list[Pair], pool: Pool, sample: Sample) -> "Committee":
        values = pool.values([tree for pair in pairs for tree in pair])
        columns = [binned(value, sample.spots, BINS) for value in values]
        codes = np.empty((len(pairs), len(sample.spots)), np.uint16)
        for index, code in enumerate(codes):
            code[:] = columns[2 * index][0] * np.uint16(BINS) + columns[2 * index + 1][0]
        black, white = (float(sample.weights[sample.is_foreground == kind].sum()) + 1e-9 for kind in (True, False))
        tables = np.zeros((len(pairs), BINS, BINS))
        odds = np.full(len(sample.spots), black / white, np.float32)
        passes = int(PASSES * max(1, 6 / max(len(pairs), 1)))
        targets = sample.is_foreground.astype(np.float32)
        kernels.boost(codes, targets, sample.weights, odds, tables, passes, RATE, DOUBT * min(black, white), SOFTNESS)
        bins = np.array([ranks for _, ranks in columns], np.uint8).reshape(-1, 2, 256)
        return cls(list(pairs), bins, tables, float(np.log(black / white)))

    def matrices(self) -> list[Array]:
        """Each table spread over 256x256 cells."""
        return [table[rows][:, columns] for table, (rows, columns) in zip(self.tables, self.bins, strict=True)]

    def log_odds(self, pool: Pool, spots: Array | slice = slice(None)) -> Array:
        if not self.pairs:
            return np.full(len(pool.weights[spots]), self.bias, np.float32)
        columns = [[values[spots][None] for values in pool.values(list(pair))] for pair in self.pairs]
        voters = zip(columns, self.matrices(), strict=True)
        return count_votes((first, second, table.astype(np.float32)) for (first, second), table in voters)[
            0
        ] + np.float32(self.bias)

    def errors(self, pool: Pool) -> Array:
        """How far its probability of foreground is from the goal, at every pixel of the pool."""
        return np.abs(0.5 + 0.5 * np.tanh(self.log_odds(pool) / 2) - pool.is_foreground)
