"""Giving each pixel of a soft edge to a tone on either side, and not to a third that the blend resembles."""

import itertools

import numpy as np

from cbrshell.images.depth import BAND
from cbrshell.images.goals.marks import NOISE
from cbrshell.images.goals.pictures.blends import bleed, distances, nearest, off_blends
from cbrshell.images.goals.pictures.census import looked_up
from cbrshell.images.goals.pictures.tones import FOREIGN
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

REACH = 4  # pixels from the middle of a soft edge to the tones on its sides
SAME = 2 * NOISE  # a colour this near a tone may be that tone
_STEPS = [
    (down * far, right * far) for down in (-1, 0, 1) for right in (-1, 0, 1) for far in (1, 2, REACH) if down or right
]
_SQUARE = np.ones((3, 3), np.uint8)


def tone_places(places: Array, colours: Array, is_clear: Array, tones: Array) -> Array:
    """The place of each pixel's tone, as uint8; a transparent pixel's is one past the last.

    `places`, of shape (h, w), are among `colours`, some of which may be clear.
    """
    table, gaps = nearest(colours, tones)
    table[is_clear] = len(tones)
    labels = looked_up(table, places)
    if len(tones) < 3:
        return labels
    sure = np.where(gaps <= SAME, table, np.uint8(len(tones)))
    for top in range(0, len(places), BAND):
        first = max(top - REACH - 1, 0)
        band = places[first : top + BAND + REACH + 1]
        settled = _settled(band, table.take(band), sure.take(band), colours, tones)
        labels[top : top + BAND] = settled[top - first : top - first + BAND]
    return labels


def _settled(places: Array, labels: Array, sure: Array, colours: Array, tones: Array) -> Array:
    """`labels`, with each pixel that is not part of an area given to the likeliest of the tones round it."""
    none = len(tones)
    is_core = (cv2.erode(sure, _SQUARE) == cv2.dilate(sure, _SQUARE)) & (sure != none)
    cores = np.where(is_core, sure, np.uint8(none))
    is_doubtful = (cv2.erode(cores, _SQUARE) != labels) & ~is_core & (labels != none)
    rows, columns = np.nonzero(is_doubtful)
    bits = np.append(1 << np.arange(none), 0)  # a set of tones is a number
    areas, met = np.zeros(len(rows), int), bits[sure[rows, columns]]
    padded_cores, padded_sure = (np.pad(plane, REACH, "edge") for plane in (cores, sure))
    spots = (rows + REACH) * padded_sure.shape[1] + columns + REACH
    for down, right in _STEPS:
        moved = spots + down * padded_sure.shape[1] + right
        areas |= bits.take(padded_cores.take(moved))
        met |= bits.take(padded_sure.take(moved))
    strays = np.flatnonzero(areas & bits[labels[rows, columns]] == 0)
    order = strays[np.lexsort((areas[strays], met[strays]))]
    changes = np.flatnonzero(np.diff(areas[order]) | np.diff(met[order])) + 1
    for group in np.split(order, changes) if len(order) else ():
        sides = _sides(tones, bits[:-1] & areas[group[0]] > 0, bits[:-1] & met[group[0]] > 0)
        spot = rows[group], columns[group]
        labels[spot] = _likeliest(colours[places[spot]], labels[spot], sides, tones)
    return labels


def _sides(tones: Array, has_area: Array, is_met: Array) -> Array:
    """The tones that are really there: those with an area, and those that are no blend of the others."""
    is_side = is_met | has_area
    for place in np.flatnonzero(is_met & ~has_area):
        is_side[place] = False
        is_side[place] = off_blends(tones[place][None], tones[is_side])[0] > FOREIGN
    return np.flatnonzero(is_side)


def _likeliest(colours: Array, labels: Array, sides: Array, tones: Array) -> Array:
    """The nearest of the `sides` to each colour, unless its own label explains it much better than their blends."""
    if not len(sides):
        return labels
    places, gaps = nearest(colours, tones[sides])
    slack = FOREIGN + max((bleed(*pair) for pair in itertools.combinations(tones[sides], 2)), default=0)
    is_blend = np.minimum(gaps, off_blends(colours, tones[sides])) <= distances(colours, tones[labels]) + slack
    return np.where(is_blend, sides[places], labels)
