"""A watershed of the distance from the outline, cut only at necks.

Each cell is a hill whose height is its radius. The limits are ratios, so cells of any size are treated alike.
"""

from typing import NamedTuple

import numpy as np

from cbrshell.filters.objects import kernels
from cbrshell.support.arrays import Array

# Two hills that touch are one if any of these holds.
NECK = 0.94  # their saddle is over this share of the lower peak,
DIP = 0.3  # or less than so many pixels below it, as the pixel grid alone can make it
LEAST_RADIUS = 1.5  # the lower peak is under so many pixels,
BUD = 0.25  # or under this share of the higher

# Sizes are in discs of a part's own radius.
JUNCTION = 0.6  # a smaller part between three or more is only where they overlap
# A clump is a crack or a fibre, and stays whole, if all of these hold.
THREAD_PART = 2.2  # its parts are larger than this,
THREAD = 10  # and together larger than this
EVENNESS = 1.55  # their size times their necks' share of their width is over this
CHAIN = 1.2  # it has no more necks to a part, as a sheet of cells would


class Cuts(NamedTuple):
    """The highest saddle between each two parts that touch, highest first."""

    one: Array
    other: Array
    height: Array

    @classmethod
    def between(cls, parts: Array, saddles: Array) -> "Cuts":
        one, other = np.sort(parts[saddles[:, :2].astype(int)]).T
        firsts = np.sort(np.unique(one.astype(np.int64) * len(parts) + other, return_index=True)[1])
        firsts = firsts[one[firsts] != other[firsts]]
        return cls(one[firsts], other[firsts], saddles[firsts, 2])


class Distances(NamedTuple):
    """From the outline, in 16 bits: a large image has no room for floats beside its labels."""

    steps: Array
    step: float  # in pixels


def watershed(distances: Distances, least_radius: float = 0) -> tuple[Array, Array]:
    """The parts, as an int32 image that numbers them from 1, and whether each is a thread."""
    hills = np.empty(distances.steps.shape, np.int32)
    peaks, areas = np.zeros((2, kernels.climb(distances.steps, hills) + 1))
    saddles = kernels.survey(distances.steps, hills, peaks, areas)
    peaks *= distances.step
    saddles[:, 2] *= distances.step
    saddles = saddles[np.argsort(-saddles[:, 2], kind="stable")]
    rim = np.concatenate([hills[0], hills[-1], hills[:, 0], hills[:, -1]])
    # For each hill, the highest one of its part and of its clump.
    parts = kernels.merge(
        _without_junctions(saddles, peaks, areas, rim), peaks, NECK, DIP, float(max(least_radius, LEAST_RADIUS)), BUD
    )
    clumps = kernels.merge(saddles, peaks, 0.0, 0.0, np.inf, 0.0)
    cuts = Cuts.between(parts, saddles)
    is_thread = _are_threads(clumps, parts, cuts, peaks, areas)
    parts = np.where(is_thread[clumps], clumps, parts)
    tops, numbers = np.unique(parts, return_inverse=True)
    kernels.renumber(hills, numbers.astype(np.int32))
    return hills, is_thread[tops[1:]]


def _without_junctions(saddles: Array, peaks: Array, areas: Array, rim: Array) -> Array:
    """Where three cells overlap, the middle is a hill too, and would join them all. This leaves it one way out."""
    parts = kernels.merge(saddles, peaks, 1.0, DIP, 0.0, 0.0)
    cuts, (one, other) = Cuts.between(parts, saddles), parts[saddles[:, :2].astype(int)].T
    is_small = np.bincount(parts, areas, len(peaks)) < JUNCTION * np.pi * peaks**2
    is_small[parts[rim]] = False  # the image's edge has cut it
    is_junction = is_small & (np.bincount(np.append(cuts.one, cuts.other), minlength=len(peaks)) >= 3)
    ways = np.flatnonzero((is_junction[one] | is_junction[other]) & (one != other))
    _, highest = np.unique(np.where(is_junction[one], one, other)[ways], return_index=True)
    changed = saddles.copy()
    changed[ways, 2] = 0
    changed[ways[highest], 2] = np.inf
    return changed


def _are_threads(clumps: Array, parts: Array, cuts: Cuts, peaks: Array, areas: Array) -> Array:
    """Which clumps are cracks or fibres of uneven width: their parts are long, and join end to end by wide necks."""

    def for_each_clump(hills: Array, values: Array | None = None) -> Array:
        return np.bincount(clumps[hills], values, len(peaks))

    tops = np.unique(parts[1:])
    count, lower = for_each_clump(tops), np.minimum(peaks[cuts.one], peaks[cuts.other])
    with np.errstate(invalid="ignore"):  # a clump of one part has no necks
        size = np.bincount(clumps, areas, len(peaks)) / for_each_clump(tops, np.pi * peaks[tops] ** 2)
        neck = for_each_clump(cuts.one, cuts.height) / for_each_clump(cuts.one, lower)
    is_even, is_chain = (size * neck > EVENNESS) | (count == 1), for_each_clump(cuts.one) <= CHAIN * count
    return is_chain & is_even & (size > THREAD_PART) & (size * count > THREAD)
