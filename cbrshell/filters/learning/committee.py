"""Fitting the matrices of several lookups together, so that their votes add up to the log-odds of foreground.

The model is an additive logistic regression, fitted by Newton steps as in LogitBoost (Friedman, Hastie and Tibshirani,
2000). Each term is a small grid over the binned results of a pair of trees.
"""

from typing import NamedTuple

import numpy as np

from cbrshell.filters import trees
from cbrshell.filters.learning.sampling.pool import Pool
from cbrshell.filters.learning.sampling.samples import Sample
from cbrshell.filters.trees import Pair
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import deferred

kernels = deferred("cbrshell.filters.learning.kernels")

BINS = 16  # on each axis of a grid
PASSES, RATE = 12, 0.3  # stopping this early is what keeps the matrices smooth
FEW = 6  # fewer lookups than this get more passes, and so as many steps in all
DOUBT = 2e-3  # a cell with less than this share of the rarer class's weight stays nearly grey
SOFTNESS = 2  # how often each step is blurred over neighbouring cells


def binned(image: Array, spots: Array, bins: int) -> tuple[Array, Array]:
    """The bins of the values at `spots` of a flat uint8 image, and the bin of each grey level; both uint8."""
    counts = np.zeros(256, np.int64)
    values = kernels.gather(image, spots, counts)
    return values, kernels.bin_levels(values, counts, bins)


class Committee(NamedTuple):
    """Pairs of trees, and for each a grid of log-odds. Checkpoints hold these fields, in this order."""

    pairs: list[Pair]
    bins: Array  # uint8, (lookups, 2, 256): the bin of every grey level, on both axes
    grids: Array  # float64, (lookups, BINS, BINS)
    bias: float

    @classmethod
    def fit(cls, pairs: list[Pair], pool: Pool, sample: Sample) -> "Committee":
        cells = np.empty((len(pairs), len(sample.spots)), np.uint16)
        bins = np.empty((len(pairs), 2, 256), np.uint8)
        values = pool.values(trees.members(pairs))
        for index, (first, second) in enumerate(zip(values[::2], values[1::2], strict=True)):
            rows, bins[index, 0] = binned(first, sample.spots, BINS)
            columns, bins[index, 1] = binned(second, sample.spots, BINS)
            cells[index] = rows * np.uint16(BINS) + columns
        foreground = float(sample.weights[sample.is_foreground].sum()) + 1e-9
        background = float(sample.weights[~sample.is_foreground].sum()) + 1e-9
        grids = np.zeros((len(pairs), BINS, BINS))
        odds = np.full(len(sample.spots), foreground / background, np.float32)
        passes = int(PASSES * max(1, FEW / max(len(pairs), 1)))
        targets, doubt = sample.is_foreground.astype(np.float32), DOUBT * min(foreground, background)
        kernels.boost(cells, targets, sample.weights, odds, grids, passes, RATE, doubt, SOFTNESS)
        return cls(list(pairs), bins, grids, float(np.log(foreground / background)))

    def matrices(self) -> list[Array]:
        """Each grid's log-odds for every pair of grey levels, of shape (256, 256)."""
        return [grid[rows][:, columns] for grid, (rows, columns) in zip(self.grids, self.bins, strict=True)]

    def log_odds(self, pool: Pool, spots: Array | slice = slice(None)) -> Array:
        """The log-odds of foreground at `spots` of the pool, as float32."""
        if not self.pairs:
            return np.full(len(pool.weights[spots]), self.bias, np.float32)
        votes = [matrix.astype(np.float32) for matrix in self.matrices()]
        return pool.votes(self.pairs, votes, spots) + np.float32(self.bias)

    def errors(self, pool: Pool) -> Array:
        """How far its probability of foreground is from the goal, at every pixel of the pool."""
        return np.abs(0.5 + 0.5 * np.tanh(self.log_odds(pool) / 2) - pool.is_foreground)
