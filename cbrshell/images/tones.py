"""Finding the few tones in which a goal was painted, under JPEG's ringing and soft brush edges."""

from typing import NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.paint import WHITE, Colour
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

NOISE = 16  # a tone this near another, in every channel, may be the same one after JPEG
_LUMA = np.array([0.299, 0.587, 0.114])


class Tones(NamedTuple):
    colours: list[Colour]
    places: Array  # in that list, of each pixel's colour; -1 where it is transparent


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
    """The distinct colours, how many painted pixels have each, and each pixel's place among them."""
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
    bands = (slice(top, top + 512) for top in range(0, len(places), 512))  # `bincount` widens its input to 8 bytes
    return sum((np.bincount(places[band][chosen[band]], minlength=size) for band in bands), np.zeros(size, int))


def _farthest(colours: Array, counts: Array, origin: Array) -> Array:
    return colours[np.argmax(((colours - origin) ** 2).sum(1) * (counts > 0))]


def _plateaus(pixels: Array, opaque: Array, slack: float) -> Array:
    """The pixels amid others of their own tone: what a brush leaves, and an edge or ringing does not."""
    window = np.ones((5, 5), np.uint8)
    ranges = np.atleast_3d(cv2.morphologyEx(np.ascontiguousarray(pixels), cv2.MORPH_GRADIENT, window))
    return (ranges.max(2) <= slack) & opaque


def find_tones(channels: Array) -> Tones:
    """The one to three tones of a goal, and the nearest of them to each pixel."""
    pixels, opaque = _as_rgb_and_opaque(channels)
    colours, counts, places = _palette(pixels, opaque)
    if not counts.any():
        return Tones([], np.full(opaque.shape, -1, np.int8))
    tones = colours[counts > 0]
    if len(tones) > 3 or _is_ringing(tones) or _is_soft_edge(tones, pixels, opaque):
        tones = _blurred_tones(colours, counts, places, pixels, opaque)
    nearest = np.argmin([((colours - tone) ** 2).sum(1) for tone in tones], axis=0).astype(np.int8)
    found = [(*(int(value) for value in tone), WHITE[3]) for tone in tones]
    return Tones(found, np.where(opaque, nearest[places], np.int8(-1)))


def _is_ringing(tones: Array) -> bool:
    """Whether a few light colours differ too little to be meant as different. Dark ones may be labels."""
    return bool(len(tones) > 1 and np.ptp(tones, axis=0).max() < NOISE and tones.max() > NOISE)


def _is_soft_edge(tones: Array, pixels: Array, opaque: Array) -> bool:
    """Whether the middle one of three tones is only a blend of the others, at edges or as dither."""
    if len(tones) < 3 or tones.max() < NOISE or _off_line(tones[1:2], tones[0], tones[2])[0] > 0.1:
        return False
    return not (_plateaus(pixels, opaque, 0) & (pixels == tones[1, : pixels.shape[2]]).all(2)).any()


def _off_line(colours: Array, near: Array, far: Array) -> Array:
    """How far each colour is from any blend of two others, as a share of the distance between those."""
    along = ((colours - near) @ (far - near) / ((far - near) ** 2).sum()).clip(0, 1)
    return np.linalg.norm(colours - near - np.outer(along, far - near), axis=1) / np.linalg.norm(far - near)


def _blurred_tones(colours: Array, counts: Array, places: Array, pixels: Array, opaque: Array) -> Array:
    commonest = colours[counts.argmax()]
    far = _farthest(colours, counts, commonest)
    near = _farthest(colours, counts, far)
    if abs(far - near).max() < NOISE:
        if counts.max() < counts.sum() / 2 or far.max() < NOISE and (counts > counts.sum() / 1000).sum() > 2:
            raise NotAGoal(f"it has {np.count_nonzero(counts)} tones that hardly differ")
        return commonest[None]
    along = (colours - near) @ (far - near) / ((far - near) ** 2).sum()
    # The extremes overshoot where JPEG rings, so each end is the commonest colour near it.
    tones = [colours[np.argmax(counts * side)] for side in (along < 0.25, along > 0.75)]
    contrast = np.linalg.norm(tones[1] - tones[0])
    flat = _count(places, _plateaus(pixels, opaque, max(2, abs(tones[1] - tones[0]).max() / 40)), len(colours))
    for _ in range(2):
        apart = np.min([np.linalg.norm(colours - tone, axis=1) for tone in tones], axis=0) / contrast
        if flat[apart > 0.25].sum() > max(0.1 * counts[apart > 0.25].sum(), 8):
            tones.append(colours[np.argmax(flat * (apart > 0.25))])
    strangers = counts * (_off_line(colours, *tones[:2]) > 0.5)
    if (
        len(tones) == 2
        and strangers.sum() > 0.1 * counts[np.linalg.norm(colours - commonest, axis=1) > contrast / 4].sum()
    ):
        tones.append(colours[strangers.argmax()])  # a third colour, in strokes too thin to have a plateau
    if len(tones) > 3 or counts[apart < 0.004].sum() < 0.25 * counts.sum():
        raise NotAGoal("it has many tones, where a goal has two, or black, white and an unpainted grey")
    return np.array(tones)
