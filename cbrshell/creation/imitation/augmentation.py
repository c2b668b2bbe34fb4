"""Shifted, stretched and turned copies of examples, which put off the time when a net begins to copy.

The net is told how each was varied (as by Karras and others, 2022) and creates as if nothing had been, so the
variations do not show in its creations.
"""

import math

import numpy as np

from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

VARIATIONS = 4  # each has an amount from -1 to 1

# What an amount of 1 does: to places, as a share of the side, and to values.
SHIFT, STRETCH, WARP, GAIN = 0.05, 0.15, 0.05, 0.2
TURN = 14  # degrees


def draw_amounts(count: int, share: float, rng: "np.random.Generator") -> Array:
    """Of shape (count, VARIATIONS), with about `share` of them not 0."""
    amounts = (rng.standard_normal((count, VARIATIONS), np.float32) / 2).clip(-1, 1)
    return amounts * (rng.random(amounts.shape) < share)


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
    (height, width), varied = images.shape[1:3], images.copy()
    for index in np.flatnonzero(amounts.any(1)):
        across, down, turn, stretch = amounts[index].tolist()
        move = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), TURN * turn, math.exp(STRETCH * stretch))
        move[:, 2] += np.rint([1.5 * SHIFT * across * width, 1.5 * SHIFT * down * height])  # whole pixels do not blur
        for channel, plane in enumerate(np.moveaxis(images[index], 2, 0)):
            varied[index, ..., channel] = cv2.warpAffine(
                np.ascontiguousarray(plane), move, (width, height), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
            )
    return varied


def varied(fields: Array, mean: Array, amounts: Array) -> Array:
    """Curves or images of shape (patterns, *sides, channels), each varied by its `amounts`."""
    return _varied_curves(fields, mean, amounts) if fields.ndim == 3 else _varied_images(fields, amounts)
