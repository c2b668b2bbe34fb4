"""The marks of a goal that is a copy of its image, painted over in plain colours."""

from typing import Any

import numpy as np

from cbrshell.images.depth import BAND
from cbrshell.images.goals.marks import OUTSIDE, Mark, Marked, areas_of
from cbrshell.images.goals.pictures.blends import along, bleed, distances, off_line
from cbrshell.images.goals.pictures.census import scattered, windows
from cbrshell.images.goals.pictures.survey import CHANCE
from cbrshell.images.goals.pictures.tones import NotAGoal
from cbrshell.images.paint import MAX_CLASSES
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

PATCH, PATCHES = 5, 4000  # pixels on a side, and how many are compared
QUIET = 0.6  # the share of an image's patches that are taken to hold no edge
ALIKE = 0.6  # the correlation of a patch with its copy
COPIED = 0.15  # the least share of the quiet patches that a copy leaves unpainted
TRIES = 200  # lines through two patches, of which one gives the copy's levels from the image's
AGREEING = 3  # levels by which the mean of an unpainted patch may be off that line
ROUNDING = 3  # the most that a lossless copy's colours are off
NOISE_FACTOR, LEAST_NOISE = 5, 24  # times a lossy copy's usual error, and in levels: further off, a pixel was painted
RARE = 0.01  # of the painted pixels: what is left when so few are unexplained is edges and noise
PLAIN = 0.3  # the least share of a paint's pixels that have its very colour
SAME_HUE = 0.95  # a cosine. JPEG leaves thin strokes paler than the paint, but of its hue
_BIN = 16  # levels, in the search for a lossy copy's commonest colour
_SQUARE = np.ones((3, 3), np.uint8)


def _patches(copy: Array, image: Array) -> tuple[Array, Array]:
    spots = scattered(copy.shape[0] * copy.shape[1], PATCHES)
    own, theirs = (windows(np.atleast_3d(each), spots, PATCH).mean(2, dtype=np.float64) for each in (copy, image))
    return own, theirs


def is_copy(copy: Array, image: Array) -> bool:
    """Whether a picture repeats the image's levels or its grain. A plain goal follows its edges at most."""
    patches = _patches(copy, image)
    levels, ranges = [each.mean(1) for each in patches], np.ptp(patches[0], axis=1)
    is_same = (np.abs(levels[0] - levels[1]) <= AGREEING) & (ranges > 0) & (ranges < LEAST_NOISE)
    if is_same.mean() > COPIED and len(np.unique(levels[0][is_same] // AGREEING)) > 2 * CHANCE:
        return True
    own, theirs = (each - level[:, None] for each, level in zip(patches, levels, strict=True))
    grain = np.linalg.norm(theirs, axis=1)
    is_quiet = (grain > 0) & (grain <= np.quantile(grain, QUIET))
    is_alike = (own * theirs).sum(1) > ALIKE * grain * np.linalg.norm(own, axis=1) + 1e-6 * grain
    return bool(is_quiet.any() and (is_alike & (ranges < np.ptp(patches[0]) / 2))[is_quiet].mean() > COPIED)


def _levels(copy: Array, image: Array) -> tuple[float, float]:
    """The gain and offset with which the image was brought to 8 bits: the line on which most patches lie (RANSAC)."""
    patches = _patches(copy, image)
    own, theirs = (each.mean(1)[np.ptp(patches[0], axis=1) > 0] for each in patches)
    if len(own) < CHANCE:
        raise NotAGoal("it has many tones, where a goal has a few plain ones")
    one, other = np.random.default_rng(0).integers(len(own), size=(2, TRIES))
    gains = (own[one] - own[other]) / np.where(theirs[one] == theirs[other], np.inf, theirs[one] - theirs[other])
    lines = [(gain, own[at] - gain * theirs[at]) for gain, at in zip(gains, one, strict=True) if gain > 0]

    def agree(line: tuple[float, float]) -> Array:
        return np.abs(line[0] * theirs + line[1] - own) <= AGREEING

    line = max([(1.0, 0.0), *lines], key=lambda line: agree(line).sum())
    if agree(line).mean() < 2 * COPIED:
        raise NotAGoal("it has many tones, and is neither a few plain ones nor a painted copy of its image")
    if agree((1, 0)).sum() > (1 - COPIED) * agree(line).sum():
        return 1, 0
    gain, offset = np.polyfit(theirs[agree(line)], own[agree(line)], 1)
    return float(gain), float(offset)


def read_overpainted(copy: Array, image: Array) -> Marked:
    """`copy` is uint8, grey or RGB. `image` is of the same size, in any depth."""
    if image.shape[2:] not in ((), (3,)):
        raise NotAGoal("it has many tones, and only a grey or RGB image can be painted over")
    gain, offset = _levels(copy, image)
    copy, original = np.atleast_3d(copy), np.atleast_3d(image)
    changes = np.empty(copy.shape[:2], np.uint8)

    def before(where: Any) -> Array:
        return (original[where] * np.float32(gain) + np.float32(offset)).clip(0, 255)

    for top in range(0, len(copy), BAND):
        rows = slice(top, top + BAND)
        changes[rows] = np.rint(np.abs(copy[rows] - before(rows)).max(2))
    sample = changes.flat[scattered(changes.size)]
    is_lossless = np.mean((sample > 1) & (sample <= ROUNDING)) < RARE * np.mean(sample <= 1)
    limit = 1 if is_lossless else max(LEAST_NOISE, NOISE_FACTOR * np.median(sample[sample < LEAST_NOISE]))
    is_changed = (changes > limit).view(np.uint8)
    inner = cv2.erode(is_changed, _SQUARE)
    spots = np.flatnonzero(is_changed if is_lossless or not inner.any() else inner)
    if len(spots) < CHANCE:
        return Marked([OUTSIDE], np.zeros(changes.shape, np.uint8), np.array([changes.size]))
    where = np.unravel_index(spots[scattered(len(spots))], changes.shape)
    is_flat = ~np.ptp(windows(copy, np.ravel_multi_index(where, changes.shape), 3), axis=1).any(1)
    paints = _paints(_rgb(copy[where]), _rgb(before(where)), is_flat, limit, is_lossless)

    places = np.zeros(changes.shape, np.uint8)
    near = cv2.dilate(is_changed, _SQUARE, iterations=2)  # paint may be as dark or as light as what it covers
    for top in range(0, len(copy), BAND):
        down, across = np.nonzero(near[top : top + BAND])
        where = down + top, across
        places[where] = _painted(_rgb(copy[where]), _rgb(before(where)), paints, is_lossless)
    marks = [OUTSIDE, *(Mark((*(round(level) for level in paint), 255)) for paint in paints.tolist())]
    return Marked(marks, places, areas_of(places, len(marks)), is_exact=is_lossless)


def _rgb(colours: Array) -> Array:
    return np.broadcast_to(colours, (len(colours), 3)).astype(np.float32)


def _paints(colours: Array, originals: Array, is_flat: Array, limit: float, is_lossless: bool) -> Array:
    """The commonest colour, again and again, of the pixels that are no blend of a known paint with something."""
    paints: list[Array] = []
    fewest, reach = (CHANCE, 0) if is_lossless else (max(CHANCE, RARE * len(colours)), _BIN)
    slack = ROUNDING if is_lossless else 2 * limit
    while len(colours) > fewest:
        bins, members = np.unique(colours // (reach or 1) @ [1 << 16, 1 << 8, 1], return_inverse=True)
        paint = np.median(colours[members == np.bincount(members, 1 + CHANCE * is_flat).argmax()], axis=0)
        is_paint = np.abs(colours - paint).max(1) <= reach
        if is_paint.sum() <= fewest or len(bins) > len(colours) * (1 - RARE):
            break
        is_blend = off_line(colours, originals, paint) <= slack
        for other in paints:
            is_blend |= off_line(colours, other, paint) <= (slack if is_lossless else limit + bleed(other, paint))
        if not is_lossless:
            is_blend |= _hue(colours) @ _hue(paint) > SAME_HUE
        is_covered = is_blend & (along(colours, originals, paint) > 1 / 2)
        if is_paint.sum() < PLAIN * is_covered.sum() and is_lossless:
            break
        paints.append(paint)
        if is_lossless:  # a blend that fills an area is a paint too
            is_blend &= is_paint | ~is_flat | (np.abs(colours - originals).max(1) <= LEAST_NOISE)
        colours, originals, is_flat = colours[~is_blend], originals[~is_blend], is_flat[~is_blend]
    if not 0 < len(paints) < MAX_CLASSES:
        raise NotAGoal("it is a copy of its image, but not one that is painted over in a few plain, opaque colours")
    return np.array(paints)


def _hue(colours: Array) -> Array:
    """A unit vector, or a shorter one for a colour that is nearly grey."""
    chroma = colours - colours.mean(-1, keepdims=True)
    return chroma / np.linalg.norm(chroma, axis=-1, keepdims=True).clip(LEAST_NOISE)


def _painted(colours: Array, originals: Array, paints: Array, is_lossless: bool) -> Array:
    """Which paint covers more than half of each pixel, counted from 1; 0 if none does."""
    places, best = np.zeros(len(colours), np.uint8), distances(colours, originals)
    fits = np.full(len(colours), np.inf)
    for place, paint in enumerate(paints, 1):
        gaps = distances(colours, paint)
        fit = off_line(colours, originals, paint) + RARE * gaps if is_lossless else gaps
        is_better = fit < fits
        places[is_better] = place * (gaps <= best)[is_better]
        fits = np.minimum(fit, fits)
    return places
