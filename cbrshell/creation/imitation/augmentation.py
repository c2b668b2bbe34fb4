"""Shifted, stretched and mirrored copies of examples, which put off the time when a net begins to copy.

The net is told how each was varied (as by Karras and others, 2022) and creates as if nothing had been, so the
variations do not show in its creations.
"""

import numpy as np

from cbrshell.support.arrays import Array

VARIATIONS = 4  # each has an amount from -1 to 1

# What an amount of 1 does: to places, as a share of the side, and to a curve's values.
SHIFT, STRETCH, WARP, GAIN = 0.05, 0.15, 0.05, 0.2
IMAGE_SHIFT = 0.1


def draw_amounts(count: int, share: float, is_image: bool, rng: "np.random.Generator") -> Array:
    """Of shape (count, VARIATIONS), with about `share` of them used. An image's last two are flips, and 0 or 1."""
    amounts = (rng.standard_normal((count, VARIATIONS), np.float32) / 2).clip(-1, 1)
    amounts *= rng.random(amounts.shape) < share
    if is_image:
        amounts[:, 2:] = amounts[:, 2:] > 0
    return amounts


def _varied_curves(curves: Array, mean: Array, amounts: Array) -> Array:
    length = curves.shape[1]
    along, (shift, stretch, warp, gain) = np.linspace(-0.5, 0.5, length), amounts.T[..., None]
    moves = SHIFT * shift + STRETCH * stretch * along + WARP * warp * np.sin(2 * np.pi * along)
    places = (np.arange(length) + moves * (length - 1)).clip(0, length - 1)
    before, each = places.astype(int).clip(0, length - 2), np.arange(len(curves))[:, None]
    part = (places - before)[..., None].astype(np.float32)
    moved = curves[each, before] * (1 - part) + curves[each, before + 1] * part
    return moved + (moved - mean) * (GAIN * gain[..., None])


def _varied_images(images: Array, amounts: Array) -> Array:
    """Pixels are only moved: interpolation would blur them, and the blur would show in creations."""
    picks = []
    for side, shift, flip in zip(images.shape[1:3], amounts.T[:2, :, None], amounts.T[2:, :, None], strict=True):
        places = np.where(flip, np.arange(side)[::-1], np.arange(side))
        picks.append((places + np.rint(IMAGE_SHIFT * side * shift).astype(int)).clip(0, side - 1))
    return images[np.arange(len(images))[:, None, None], picks[0][:, :, None], picks[1][:, None]]


def varied(fields: Array, mean: Array, amounts: Array) -> Array:
    """Curves or images of shape (patterns, *sides, channels), each varied by its `amounts`."""
    return _varied_curves(fields, mean, amounts) if fields.ndim == 3 else _varied_images(fields, amounts)
