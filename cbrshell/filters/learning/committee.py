"""Fitting the matrices of several lookups together, so that their votes add up to the log-odds of each class.

The model is an additive multinomial logistic regression, fitted by Newton steps as in LogitBoost (Friedman, Hastie
and Tibshirani, 2000). Each term is a small grid over the binned results of a pair of trees.
"""

from typing import NamedTuple

import numpy as np

from cbrshell.filters import trees
from cbrshell.filters.learning.sampling.pool import Pool
from cbrshell.filters.learning.sampling.samples import Sample
from cbrshell.filters.trees import Pair
from cbrshell.filters.votes import softmax
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import deferred

kernels = deferred("cbrshell.filters.learning.kernels")

BINS = 16  # on each axis of a grid
PASSES, RATE = 12, 0.3  # stopping this early is what keeps the matrices smooth
FEW = 6  # fewer lookups than this get more passes, and so as many steps in all
DOUBT = 2e-3  # a cell with less than this share of the rarest class's weight stays nearly grey
SOFTNESS = 2  # how often each step is blurred over neighbouring cells


def binned(image: Array, spots: Array, bins: int) -> tuple[Array, Array]:
    """The bins of the values at `spots` of a flat uint8 image, and the bin of each grey level; both uint8."""
    counts = np.zeros(256, np.int64)
    values = kernels.gather(image, spots, counts)
    return values, kernels.bin_levels(values, counts, bins)


class Committee(NamedTuple):
    """Pairs of trees, and for each a grid of log-odds against the background for every other class.

    Checkpoints hold these fields, in this order.
    """

    pairs: list[Pair]
    bins: Array  # uint8, (lookups, 2, 256): the bin of every grey level, on both axes
    grids: Array  # float64, (classes - 1, lookups, BINS, BINS)
    bias: Array  # (classes - 1,)

    @classmethod
    def fit(cls, pairs: list[Pair], pool: Pool, sample: Sample) -> "Committee":
        cells = np.empty((len(pairs), len(sample.spots)), np.uint16)
        bins = np.empty((len(pairs), 2, 256), np.uint8)
        values = pool.values(trees.members(pairs))
        for index, (first, second) in enumerate(zip(values[::2], values[1::2], strict=True)):
            rows, bins[index, 0] = binned(first, sample.spots, BINS)
            columns, bins[index, 1] = binned(second, sample.spots, BINS)
            cells[index] = rows * np.uint16(BINS) + columns
        totals = np.array(sample.totals(pool.classes))
        doubt = DOUBT * (totals.min(where=totals > 0, initial=totals.max()) + 1e-9)
        priors = (totals[1:] + 1e-9) / (totals[0] + 1e-9)
        return cls(list(pairs), bins, _boosted(cells, sample, priors, doubt), np.log(priors))

    @classmethod
    def restored(cls, pairs: list[Pair], bins: Array, grids: Array, bias: Array | float) -> "Committee":
        """From a checkpoint. Formats 1 and 2 have no axis for the classes."""
        return cls(pairs, bins, grids.reshape(np.size(bias), len(pairs), BINS, BINS), np.atleast_1d(bias))

    def matrices(self) -> list[list[Array]]:
        """For each lookup and class, the log-odds of every pair of grey levels, of shape (256, 256)."""
        return [
            [grid[rows][:, columns] for grid in grids]
            for grids, (rows, columns) in zip(self.grids.swapaxes(0, 1), self.bins, strict=True)
        ]

    def log_odds(self, pool: Pool, spots: Array | slice = slice(None)) -> list[Array]:
        """Those of each class but the background at `spots` of the pool, as float32."""
        if not self.pairs:
            return [np.full(len(pool.weights[spots]), bias, np.float32) for bias in self.bias]
        votes = [[matrix.astype(np.float32) for matrix in matrices] for matrices in self.matrices()]
        totals = pool.votes(self.pairs, votes, spots)
        return [total + np.float32(bias) for total, bias in zip(totals, self.bias, strict=True)]

    def errors(self, pool: Pool) -> Array:
        """The probability that it gives to classes other than the goal's, at every pixel of the pool."""
        log_odds = self.log_odds(pool)
        if len(log_odds) == 1:  # as a tanh, the logistic function is quick and cannot overflow
            return np.abs(0.5 + 0.5 * np.tanh(log_odds[0] / 2) - pool.labels)
        return 1 - np.take_along_axis(softmax(log_odds), pool.labels[None], 0)[0]


def _boosted(cells: Array, sample: Sample, priors: Array, doubt: float) -> Array:
    """The grids. Each pass fits every class in turn against all the others, as they then stand."""
    grids = np.zeros((len(priors), len(cells), BINS, BINS))
    odds = np.repeat(priors.astype(np.float32)[:, None], len(sample.spots), axis=1)  # against the background
    targets = [(sample.labels == label).astype(np.float32) for label in range(1, len(priors) + 1)]
    for _ in range(int(PASSES * max(1, FEW / max(len(cells), 1)))):
        for index, own in enumerate(odds):
            rivals = sum((other for place, other in enumerate(odds) if place != index), np.float32(1))
            own /= rivals
            kernels.boost(cells, targets[index], sample.weights, own, grids[index], RATE, doubt, SOFTNESS)
            own *= rivals
            own.clip(None, kernels.MAX_ODDS, out=own)
    return grids
