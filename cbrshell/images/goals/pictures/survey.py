"""How the pixels of each colour lie: in areas, in strokes, or along the edges between other colours."""

import math
from typing import NamedTuple

import numpy as np

from cbrshell.images.goals.pictures.blends import distances
from cbrshell.images.goals.pictures.census import TRANSPARENT, Census, sample_spots, share_of_each, windows
from cbrshell.support.arrays import Array

PLATEAU = 5  # pixels on a side: narrower than a brush, wider than a soft edge
SOLID = 0.1  # the share of a colour's pixels amid their own kind that shows it to be no blend
THIN = 0.5  # the share of a colour's pixels that must lie in one way for it to be a stroke, or an edge
CHANCE = 8  # so many pixels can be anything
FLAT = 24  # levels: the most that noise varies within a brush stroke
CLUSTER = 36  # levels: the reach of one tone's noisy plateaus
APART = 0.25  # of a goal's contrast: nearer than this to a tone, a colour without plateaus is dither or ringing


class Survey(NamedTuple):
    """For each of a census's values. All but the first two are shares of its pixels."""

    is_tidy: Array  # it is solid, or in strokes or dots on one solid colour
    is_plain: Array  # it is tidy, and neither an edge, ringing nor dither: it was painted so
    on_edge: Array  # between two other colours
    alone: Array  # in a thin stroke, with the commonest colour on both sides
    exact: Array  # on a plateau of that very value
    flat: Array  # on a plateau with some noise


def survey(census: Census, colours: Array) -> Survey:
    spots = sample_spots(census)
    owners, is_clear = census.places.flat[spots], census.values == TRANSPARENT

    def share(is_so: Array) -> Array:
        return share_of_each(owners, is_so, len(colours))

    near = windows(census.places, spots, 3)
    is_own = near == owners[:, None]
    is_solid = (share(is_own.all(1)) >= SOLID) | is_clear
    partners = near[np.arange(len(spots)), is_own.argmin(1)]
    is_thin = (is_own | (near == partners[:, None])).all(1) & is_solid[partners]
    contrast = distances(colours, colours[census.counts.argmax()]).max()
    is_bold = is_clear[partners] | (distances(colours[owners], colours[partners]) > APART * contrast)

    around = windows(census.places, spots, PLATEAU)
    exact = share((around == owners[:, None]).all(1))
    levels = colours.astype(np.uint8)[around.T]
    flat = share((levels.max(0) - levels.min(0)).max(1) <= FLAT)

    is_ground = distances(colours, colours[census.counts.argmax()]) <= CLUSTER
    ring = is_ground[windows(census.places, spots, 3, step=PLATEAU)]
    alone = share((ring & ring[:, ::-1]).sum(1) >= 4)  # in two directions
    on_edge = share(_is_on_edge(colours.astype(np.float32)[windows(census.places, spots, 3, step=PLATEAU - 1)]))

    is_dot = is_bold & (census.counts > CHANCE)[owners]
    is_painted = is_solid | (share(is_thin & (is_dot | (is_own.sum(1) > 1))) >= THIN)
    is_edge = (exact == 0) & (on_edge > THIN)
    is_edge &= is_edge.sum() <= math.comb(np.count_nonzero(exact), 2)  # more than the areas can have are stripes
    return Survey(is_solid | (share(is_thin) >= THIN), is_painted & ~is_edge, on_edge, alone, exact, flat)


def _is_on_edge(rings: Array) -> Array:
    """Whether, in two directions, the colours on either side differ from each other and from the pixel's own.

    `rings` has shape (spots, 9, 3): each pixel's colour in the middle, and those of eight others round it.
    """
    own, one, other = rings[:, 4:5], rings[:, :4], rings[:, :4:-1]
    are_three = np.minimum(distances(one, other), np.minimum(distances(one, own), distances(other, own))) > CLUSTER
    return np.count_nonzero(are_three, axis=1) >= 2
