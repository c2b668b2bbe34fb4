"""The inner loops of evolution: binning, scoring a pair of trees, and fitting a committee's matrices."""

import numpy as np

from cbrshell.support.arrays import Array
from cbrshell.support.compiling import helper, kernel

EVENNESS = 0.6  # bins are between equally wide (0) and equally full (1)
SPILL = 0.15  # the share that a cell gives each neighbour when a pair is scored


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
def cross_check(first: Array, second: Array, groups: Array, weights: Array, bins: int, out: Array) -> None:
    """Make a smoothed matrix from each half of the pixels and try it on the other half.

    `groups` is 2 * half + class. `out` receives the weights of true positives, false positives, foreground and
    background, and the squared error of the matrices' probabilities.
    """
    counts = np.zeros((4, bins, bins))
    for index in range(len(first)):
        counts[groups[index], first[index], second[index]] += weights[index]
    smooth, spare = np.empty((4, bins, bins)), np.empty((bins, bins))
    white = black = 0.0
    for group in range(4):
        for i in range(bins):
            for j in range(bins):
                smooth[group, i, j] = counts[group, i, j]
                black += counts[group, i, j] * (group % 2)
                white += counts[group, i, j] * (1 - group % 2)
        _soften(smooth[group], spare, SPILL)
    prior, doubt = black / (black + white), min(black, white) * 1e-3 + 1e-12
    hits = alarms = error = 0.0
    for half in (0, 2):
        for i in range(bins):
            for j in range(bins):
                odds = smooth[half + 1, i, j] + doubt * prior
                chance = odds / (smooth[half, i, j] + smooth[half + 1, i, j] + doubt)
                whites, blacks = counts[2 - half, i, j], counts[3 - half, i, j]
                error += whites * chance**2 + blacks * (1 - chance) ** 2
                if chance > 0.4:
                    hits += blacks
                    alarms += whites
    out[0], out[1], out[2], out[3], out[4] = hits, alarms, black, white, error


@kernel
def boost(
    codes: Array,
    targets: Array,
    weights: Array,
    odds: Array,
    tables: Array,
    passes: int,
    rate: float,
    doubt: float,
    softness: int,
) -> None:
    """Fit tables of log-odds by small smoothed Newton steps on each in turn.

    `codes[table, pixel]` is a flat cell. `odds` holds each pixel's odds of foreground, and is kept up to date.
    """
    bins = tables.shape[1]
    slope, curve, spare = np.empty((bins, bins)), np.empty((bins, bins)), np.empty((bins, bins))
    sums, factors = np.empty((bins * bins, 2)), np.empty(bins * bins, np.float32)
    pulls, holds = np.empty(len(odds), np.float32), np.empty(len(odds), np.float32)
    one = np.float32(1)
    for _ in range(passes):
        for table in range(len(tables)):
            cells = codes[table]
            for index in range(len(odds)):
                chance = odds[index] / (one + odds[index])
                pulls[index] = weights[index] * (targets[index] - chance)
                holds[index] = weights[index] * chance * (one - chance)
            for cell in range(bins * bins):
                sums[cell, 0] = sums[cell, 1] = 0
            for index in range(len(odds)):
                sums[cells[index], 0] += pulls[index]
                sums[cells[index], 1] += holds[index]
            for cell in range(bins * bins):
                slope[cell // bins, cell % bins], curve[cell // bins, cell % bins] = sums[cell, 0], sums[cell, 1]
            for _ in range(softness):
                _soften(slope, spare, 0.25)
                _soften(curve, spare, 0.25)
            for i in range(bins):
                for j in range(bins):
                    change = rate * max(-2.0, min(2.0, slope[i, j] / (curve[i, j] + doubt)))
                    tables[table, i, j] += change
                    factors[i * bins + j] = np.exp(change)
            for index in range(len(odds)):
                odds[index] = max(np.float32(1e-20), min(np.float32(1e20), odds[index] * factors[cells[index]]))
