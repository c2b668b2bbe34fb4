"""The inner loops of evolution: binning, scoring a pair of trees, and fitting a committee's matrices."""

import numpy as np

from cbrshell.support.arrays import Array
from cbrshell.support.compiling import helper, kernel

EVENNESS = 0.6  # bins are between equally wide (0) and equally full (1)
SPILL = 0.15  # the share that a cell gives each neighbour when a pair is scored
STEP_SPILL = 0.25  # and in each softening of a Newton step: a binomial blur
PRIOR = 1e-3  # the share of the rarest class's weight that a cell starts with, so that an empty one has the prior
MARKED = 0.4  # the probability above which a cell counts as of a class; the best F-measure lies below a half
MAX_STEP = 2.0  # log-odds: a Newton step is unbounded where the model is sure and wrong
MIN_ODDS, MAX_ODDS = 1e-20, 1e20  # well within float32


@kernel
def systematic(chances: Array, jitters: Array) -> Array:
    """Cut the chances, laid end to end, into as many equal lengths as there are jitters, and draw once from each."""
    total = 0.0
    for index in range(len(chances)):
        total += chances[index]
    drawn, step = np.empty(len(jitters), np.intp), total / len(jitters)
    count, passed, last, mark = 0, 0.0, 0, jitters[0] * step
    for index in range(len(chances)):
        if chances[index] > 0:
            passed, last = passed + chances[index], index
            while passed > mark:
                drawn[count], count = index, count + 1
                mark = (count + jitters[count]) * step if count < len(jitters) else np.inf
    for rest in range(count, len(jitters)):  # only rounding leaves any
        drawn[rest] = last
    return drawn


@kernel
def gather(image: Array, spots: Array, counts: Array) -> Array:
    """The values at `spots` of a flat image; `counts` receives their histogram."""
    values = np.empty(len(spots), np.uint8)
    for index in range(len(spots)):
        values[index] = image[spots[index]]
        counts[values[index]] += 1
    return values


@kernel
def bin_levels(values: Array, counts: Array, bins: int) -> Array:
    """Replace `values` by their bins, which are narrow where values crowd, and return the bin of each grey level."""
    total = 0.0
    for level in range(256):
        total += counts[level] ** EVENNESS
    ranks, below, rank, edge = np.empty(256, np.uint8), 0.0, 0, total / bins
    for level in range(256):
        share = counts[level] ** EVENNESS
        if share > 0 and below > 0 and below + share / 2 > edge and rank < bins - 1:
            rank += 1
            edge = below + (total - below) / (bins - rank)
        ranks[level] = rank
        below += share
    for index in range(len(values)):
        values[index] = ranks[values[index]]
    return ranks


@helper
def _soften(cells: Array, spare: Array, spill: float) -> None:
    """Let each cell share with its neighbours, in place."""
    last = len(cells) - 1
    for i in range(last + 1):
        for j in range(last + 1):
            spare[i, j] = cells[i, j] + spill * (cells[max(i - 1, 0), j] + cells[min(i + 1, last), j] - 2 * cells[i, j])
    for i in range(last + 1):
        for j in range(last + 1):
            cells[i, j] = spare[i, j] + spill * (spare[i, max(j - 1, 0)] + spare[i, min(j + 1, last)] - 2 * spare[i, j])


@kernel
def cross_check(
    first: Array, second: Array, groups: Array, weights: Array, bins: int, totals: Array, out: Array
) -> None:
    """Make a smoothed matrix of each class from each half of the pixels, and try it on the other half.

    `first`, `second` (bins), `groups` (half * classes + class) and `weights` have shape (pixels,), and `totals` holds
    the weight of each class. `out` receives the hits and the false alarms of all classes but the background, and
    half the squared error of all classes' probabilities, which is Brier's score.
    """
    classes = len(totals)
    counts = np.zeros((2 * classes, bins, bins))
    for index in range(len(first)):
        counts[groups[index], first[index], second[index]] += weights[index]
    smooth, spare = counts.copy(), np.empty((bins, bins))
    for group in range(2 * classes):
        _soften(smooth[group], spare, SPILL)
    total, rarest = 0.0, np.inf
    for label in range(classes):
        total += totals[label]
        rarest = min(rarest, totals[label]) if totals[label] > 0 else rarest
    doubt = min(rarest, total) * PRIOR + 1e-12
    hits = false_alarms = error = 0.0
    for fitted, tried in ((0, classes), (classes, 0)):
        for i in range(bins):
            for j in range(bins):
                evidence, pixels = doubt, 0.0
                for label in range(classes):
                    evidence += smooth[fitted + label, i, j]
                    pixels += counts[tried + label, i, j]
                if pixels == 0:
                    continue
                winner, surest = 0, MARKED
                for label in range(classes):
                    chance = (smooth[fitted + label, i, j] + doubt * totals[label] / total) / evidence
                    own = counts[tried + label, i, j]
                    error += (pixels - own) * chance**2 + own * (1 - chance) ** 2
                    if label and chance > surest:
                        winner, surest = label, chance
                if winner:
                    hits += counts[tried + winner, i, j]
                    false_alarms += pixels - counts[tried + winner, i, j]
    out[0], out[1], out[2] = hits, false_alarms, error / 2


@kernel
def boost(
    codes: Array, targets: Array, weights: Array, odds: Array, grids: Array, rate: float, doubt: float, softness: int
) -> None:
    """Fit `grids` of log-odds, (lookups, bins, bins), by a small smoothed Newton step of the log-likelihood on each.

    `codes[lookup, pixel]` is a flat cell of that grid. `targets` (0 or 1), `weights` and `odds` are float32 of shape
    (pixels,). `odds` holds each pixel's odds of being a target, and is kept up to date. `doubt` damps each step.
    """
    bins = grids.shape[1]
    cell_gradients, cell_hessians, spare = np.empty((bins, bins)), np.empty((bins, bins)), np.empty((bins, bins))
    sums, factors = np.empty((bins * bins, 2)), np.empty(bins * bins, np.float32)
    gradients, hessians = np.empty(len(odds), np.float32), np.empty(len(odds), np.float32)
    one = np.float32(1)
    for lookup in range(len(grids)):
        cells = codes[lookup]
        for index in range(len(odds)):
            chance = odds[index] / (one + odds[index])
            gradients[index] = weights[index] * (targets[index] - chance)
            hessians[index] = weights[index] * chance * (one - chance)
        for cell in range(bins * bins):
            sums[cell, 0] = sums[cell, 1] = 0
        for index in range(len(odds)):
            sums[cells[index], 0] += gradients[index]
            sums[cells[index], 1] += hessians[index]
        for cell in range(bins * bins):
            cell_gradients[cell // bins, cell % bins] = sums[cell, 0]
            cell_hessians[cell // bins, cell % bins] = sums[cell, 1]
        for _ in range(softness):
            _soften(cell_gradients, spare, STEP_SPILL)
            _soften(cell_hessians, spare, STEP_SPILL)
        for i in range(bins):
            for j in range(bins):
                step = cell_gradients[i, j] / (cell_hessians[i, j] + doubt)
                change = rate * max(-MAX_STEP, min(MAX_STEP, step))
                grids[lookup, i, j] += change
                factors[i * bins + j] = np.exp(change)
        for index in range(len(odds)):
            odds[index] = max(np.float32(MIN_ODDS), min(np.float32(MAX_ODDS), odds[index] * factors[cells[index]]))
