"""Running a filter's net: a U-Net (Ronneberger and others, 2015) whose skips are added, and whose finest level has
one place for each 2x2 pixels.

Weights and activities are whole numbers, and no sum exceeds what float32 holds exactly. So any order of adding gives
the same bits: in a tile, on another processor, or in an exported file, which copies this one.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from cbrshell.filters.net.features import NEUTRAL, Reading, features_of
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2, deferred

net_kernels = deferred("cbrshell.filters.net.kernels")

WIDTHS = (16, 16, 32, 32, 32)  # the channels of each level, from the finest
GRAIN = 32  # pixels to a place of the coarsest level
REACH = 205  # pixels: 124 for the windows, 31 for where a pixel lies in a grain, and 50 for the features
SAME, HALVED, DOUBLED, FEATURES = range(4)  # how a layer takes its inputs; the features, at every second pixel

# Weights, int8 of shape (window, window, inputs, outputs); int32 biases; and the bits by which sums are shifted down.
Layer = tuple[Array, Array, int]


def convolved(inputs: Array, layer: Layer, taken: int, onto: Array | None = None) -> Array:
    """A layer's outputs plus `onto`, cut to 0 to 255, which is also the activation. All are uint8, (h, w, channels).

    An exported file has `convolved_in_numpy` under this name.
    """
    return net_kernels.convolved(inputs, layer, taken, onto)


def convolved_in_numpy(inputs: Array, layer: Layer, taken: int, onto: Array | None = None) -> Array:
    weights, biases, shift = layer
    values = inputs.astype(np.float32) - NEUTRAL * (taken == FEATURES)
    if taken == HALVED:
        values = np.floor((values[::2, ::2] + values[::2, 1::2] + values[1::2, ::2] + values[1::2, 1::2] + 2) / 4)
    if taken == DOUBLED:
        values = values.repeat(2, 0).repeat(2, 1)
    stride = 2 if taken == FEATURES else 1
    height, width, rim = len(values), values.shape[1], (len(weights) - stride) // 2
    padded = np.pad(values, ((rim, rim), (rim, rim), (0, 0)))
    sums = biases.astype(np.float32)
    for down, right in np.ndindex(weights.shape[:2]):
        seen = padded[down : down + height : stride, right : right + width : stride]
        sums = sums + seen @ weights[down, right].astype(np.float32)
    return (np.floor(sums / 2**shift) + (0 if onto is None else onto)).clip(0, 255).astype(np.uint8)


def _with_wider_view(activities: Array, layers: Iterator[Layer], coarser_levels: int) -> Array:
    if coarser_levels:
        coarse = _with_wider_view(convolved(activities, next(layers), HALVED), layers, coarser_levels - 1)
        activities = convolved(coarse, next(layers), DOUBLED, activities)
    return convolved(activities, next(layers), SAME, activities)


def run_net(image: Array, reading: Reading, layers: Sequence[Layer], each: Callable = map) -> list[Array]:
    """The score of each class but the background, as uint8 of shape (h, w): 128, plus 8 for each unit of log-odds."""
    height, width = image.shape[:2]
    features = features_of(image, reading, each)
    features = cv2.copyMakeBorder(features, 0, -height % GRAIN, 0, -width % GRAIN, cv2.BORDER_REPLICATE)
    first, *inner, last = layers
    activities = _with_wider_view(convolved(features, first, FEATURES), iter(inner), len(WIDTHS) - 1)
    # Each place has, for its upper and then its lower row, the scores of its left and then its right pixel.
    places = convolved(activities, last, SAME)
    pairs = places.view(f"V{places.shape[2] // 2}").swapaxes(1, 2).copy()
    scores = pairs.view(np.uint8).reshape(*features.shape[:2], -1)[:height, :width]
    return [np.ascontiguousarray(scores[..., index]) for index in range(scores.shape[2])]
