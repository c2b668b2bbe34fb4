"""Finding the few tones in which a goal was painted, under JPEG's ringing and soft brush edges."""

from typing import NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.paint import WHITE, Colour
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

NOISE = 16  # a tone this near another, in every channel, may be the same one after JPEG
MOST_TONES = 3  # foreground, background and unpainted
CLEAR = -1  # the place of a transparent pixel

# Distances between colours, as shares of the contrast between a goal's two main tones.
EXACT = 0.004  # one level in 255: the tone itself
FLAT = 1 / 40  # the most that noise varies within a brush stroke
BLEND = 0.1  # a colour this near the line between two tones may be a mixture of them
APART = 0.25  # further than this from a tone, a colour is not that tone with noise on it
FOREIGN = 0.5  # further than this from the line between two tones, a colour is no ringing of theirs

PLATEAU = 5  # pixels on a side: narrower than a brush, wider than a soft edge
FLAT_LEVELS = 2  # the noise that is allowed within a plateau, however low the contrast
THIRD_TONE = 0.1  # the share of the pixels in question that it takes to make another tone...
THIRD_TONE_PIXELS = 8  # ...and the number of them on plateaus that chance can give
EXACT_SHARE = 0.25  # at least this much of a goal is in its very tones, even after JPEG; a photograph has less
STRAY = 1000  # a colour that fewer than one pixel in so many have is noise, and no label

_LUMA = np.array([0.299, 0.587, 0.114])  # ITU-R BT.601
_COUNTED_ROWS = 512  # at a time, since `bincount` widens its input to 8 bytes


class Tones(NamedTuple):
    colours: list[Colour]
    places: Array  # int8, (h, w): of each pixel's colour in that list; CLEAR where it is transparent


class NotAGoal(CbrError):
    """The picture has too many tones to be a goal."""


def lightness(colour: Colour) -> float:
    return float(_LUMA @ colour[:3])


def _as_rgb_and_opaque(channels: Array) -> tuple[Array, Array]:
    """Colours of shape (height, width, 1 or 3) in 8 bits, and which pixels are painted."""
    pixels = np.atleast_3d(channels)
    opaque = np.ones(pixels.shape[:2], bool)
    if pixels.shape[2] in (2, 4):
        pixels, alpha = pixels[..., :-1], pixels[..., -1]
        opaque = alpha > alpha.max() // 2  # a layer may be painted at less than full opacity
    top = pixels.max()
    if top > 255 or (pixels.dtype != np.uint8 and top <= 1):
        pixels = np.rint(pixels.clip(0) * np.float32(255 / (top or 1)))
    elif top == 1:  # labels 0 and 1
        pixels = pixels * 255
    return pixels.astype(np.uint8, copy=False), opaque


def _palette(pixels: Array, opaque: Array) -> tuple[Array, Array, Array]:
    """The distinct colours (n, 3), how many painted pixels have each (n,), and each pixel's place among them (h, w)."""
    if pixels.shape[2] == 1:
        colours, places = np.repeat(np.arange(256.0)[:, None], 3, axis=1), pixels[..., 0]
    else:
        codes = pixels[..., 0].astype(np.int32) << 16 | pixels[..., 1].astype(np.int32) << 8 | pixels[..., 2]
        present = np.zeros(1 << 24, bool)
        present[codes] = True
        distinct = np.flatnonzero(present)
        ranks = np.zeros(1 << 24, np.int32)
        ranks[distinct] = np.arange(len(distinct))
        colours, places = (distinct[:, None] >> [16, 8, 0] & 255).astype(float), ranks[codes]
    return colours, _count(places, opaque, len(colours)), places


def _count(places: Array, chosen: Array, size: int) -> Array:
    """How many of the chosen pixels have each place."""
    bands = (slice(top, top + _COUNTED_ROWS) for top in range(0, len(places), _COUNTED_ROWS))
    return sum((np.bincount(places[band][chosen[band]], minlength=size) for band in bands), np.zeros(size, int))


def _farthest(colours: Array, counts: Array, origin: Array) -> Array:
    return colours[np.argmax(((colours - origin) ** 2).sum(1) * (counts > 0))]


def _plateaus(pixels: Array, opaque: Array, slack: float) -> Array:
    """The pixels amid others of their own tone: what a brush leaves, and an edge or ringing does not."""
    window = np.ones((PLATEAU, PLATEAU), np.uint8)
    ranges = np.atleast_3d(cv2.morphologyEx(np.ascontiguousarray(pixels), cv2.MORPH_GRADIENT, window))
    return (ranges.max(2) <= slack) & opaque


def find_tones(channels: Array) -> Tones:
    """The one to three tones of a goal, as `read_channels` gives it, and the nearest of them to each pixel."""
    pixels, opaque = _as_rgb_and_opaque(channels)
    colours, counts, places = _palette(pixels, opaque)
    if not counts.any():
        return Tones([], np.full(opaque.shape, CLEAR, np.int8))
    tones = colours[counts > 0]
    if len(tones) > MOST_TONES or _is_ringing(tones) or _is_soft_edge(tones, pixels, opaque):
        tones = _blurred_tones(colours, counts, places, pixels, opaque)
    nearest = np.argmin([((colours - tone) ** 2).sum(1) for tone in tones], axis=0).astype(np.int8)
    found = [(*(int(value) for value in tone), WHITE[3]) for tone in tones]
    return Tones(found, np.where(opaque, nearest[places], np.int8(CLEAR)))


def _is_ringing(tones: Array) -> bool:
    """Whether a few light colours differ too little to be meant as different. Dark ones may be labels."""
    return bool(len(tones) > 1 and np.ptp(tones, axis=0).max() < NOISE and tones.max() > NOISE)


def _is_soft_edge(tones: Array, pixels: Array, opaque: Array) -> bool:
    """Whether the middle one of three tones is only a blend of the others, at edges or as dither."""
    if len(tones) < 3 or tones.max() < NOISE or _off_line(tones[1:2], tones[0], tones[2])[0] > BLEND:
        return False
    return not (_plateaus(pixels, opaque, 0) & (pixels == tones[1, : pixels.shape[2]]).all(2)).any()


def _along(colours: Array, near: Array, far: Array) -> Array:
    """Where each colour falls on the line from `near`, at 0, to `far`, at 1."""
    return (colours - near) @ (far - near) / ((far - near) ** 2).sum()


def _off_line(colours: Array, near: Array, far: Array) -> Array:
    """How far each colour is from any blend of two others, as a share of the distance between those."""
    along = _along(colours, near, far).clip(0, 1)
    return np.linalg.norm(colours - near - np.outer(along, far - near), axis=1) / np.linalg.norm(far - near)


def _check_blank(counts: Array, is_dark: bool) -> None:
    """Colours that hardly differ must be one tone with noise on it, and not a faint picture or many small labels."""
    has_main_tone = counts.max() >= counts.sum() / 2
    has_many_labels = is_dark and np.count_nonzero(counts > counts.sum() / STRAY) > 2
    if has_many_labels or not has_main_tone:
        raise NotAGoal(f"it has {np.count_nonzero(counts)} tones that hardly differ")


def _blurred_tones(colours: Array, counts: Array, places: Array, pixels: Array, opaque: Array) -> Array:
    """The tones, of shape (1 to 3, 3), of a goal in which they have been blurred into many colours."""
    commonest = colours[counts.argmax()]
    far = _farthest(colours, counts, commonest)
    near = _farthest(colours, counts, far)
    if abs(far - near).max() < NOISE:
        _check_blank(counts, is_dark=far.max() < NOISE)
        return commonest[None]

    # The extremes overshoot where JPEG rings, so each end is the commonest colour near it.
    along = _along(colours, near, far)
    tones = [colours[np.argmax(counts * side)] for side in (along < APART, along > 1 - APART)]
    contrast = np.linalg.norm(tones[1] - tones[0])
    slack = max(FLAT_LEVELS, FLAT * abs(tones[1] - tones[0]).max())
    flat = _count(places, _plateaus(pixels, opaque, slack), len(colours))

    for _ in range(2):  # look for a third tone, and then for one too many
        distances = np.min([np.linalg.norm(colours - tone, axis=1) for tone in tones], axis=0) / contrast
        is_apart = distances > APART
        if flat[is_apart].sum() > max(THIRD_TONE * counts[is_apart].sum(), THIRD_TONE_PIXELS):
            tones.append(colours[np.argmax(flat * is_apart)])
    if len(tones) == 2:  # a third colour may be in strokes too thin to have a plateau
        foreign = counts * (_off_line(colours, *tones) > FOREIGN)
        is_marked = np.linalg.norm(colours - commonest, axis=1) > APART * contrast
        if foreign.sum() > THIRD_TONE * counts[is_marked].sum():
            tones.append(colours[foreign.argmax()])
    if len(tones) > MOST_TONES or counts[distances < EXACT].sum() < EXACT_SHARE * counts.sum():
        raise NotAGoal("it has many tones, where a goal has two, or black, white and an unpainted grey")
    return np.array(tones)
