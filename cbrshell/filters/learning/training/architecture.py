"""A filter's net in layers that can be trained, and its weights to and from the whole numbers in which it is saved."""

import functools

import numpy as np

from cbrshell.filters.net.features import NEUTRAL, Reading, feature_count
from cbrshell.filters.net.saved_net import (
    EXACT,
    MAX_SHIFT,
    SCORES_PER_LOG_ODDS,
    FilterNet,
    largest_sum,
    layer_shapes,
)
from cbrshell.filters.net.unet import WIDTHS, Layer
from cbrshell.nets.engine.layers import Activation, Chain, Convolution, Pooling, Residual, Upsampling
from cbrshell.nets.engine.stack import Stack
from cbrshell.support.arrays import Array

FEATURE_STEPS, ACTIVITY_STEPS = 32, 16  # whole numbers to a unit of a feature, and of an activity
WINDOW, POINT = (3, 3), (1, 1)
SKIP_GAIN, RESIDUAL_GAIN, OUTPUT_GAIN = 0.7, 0.5, 0.1  # what is added to something else starts small
RELU = Activation("relu")


def _level(side: int, widths: tuple[int, ...]) -> Chain:
    """As `unet._with_wider_view`."""
    refined = Chain(Residual(Convolution(widths[0], WINDOW, RESIDUAL_GAIN)), RELU)
    if len(widths) == 1:
        return refined
    coarse = Chain(Pooling(), Convolution(widths[1], WINDOW), RELU, _level(side // 2, widths[1:]))
    return Chain(Residual(coarse, Convolution(widths[0], POINT, SKIP_GAIN), Upsampling((side, side))), RELU, refined)


@functools.cache
def _layers(side: int, classes: int) -> Chain:
    last = Convolution(4 * (classes - 1), POINT, OUTPUT_GAIN)
    return Chain(Convolution(WIDTHS[0], WINDOW), RELU, _level(side, WIDTHS), last)


def new_stack(side: int, reading: Reading, classes: int) -> Stack:
    """For crops of `side` pixels, which it takes and gives `folded`."""
    return Stack(_layers(side // 2, classes), (side // 2, side // 2), 4 * feature_count(reading))


def folded(images: Array) -> Array:
    """Each of some uint8 images as a row, in which every 2x2 pixels come together as the channels of one place."""
    pairs = images.reshape(len(images), images.shape[1] // 2, 2, -1).view(f"V{2 * images[0, 0, 0].size}")
    return pairs.swapaxes(2, 3).copy().view(np.uint8).reshape(len(images), -1)


def as_inputs(features: Array) -> Array:
    inputs = folded(features).astype(np.float32)
    inputs -= NEUTRAL
    inputs *= 1 / FEATURE_STEPS
    return inputs


def _units(index: int, count: int) -> tuple[float, float, float]:
    """Of one of `count` layers: the whole numbers to a unit of its inputs and of its outputs, and what is added."""
    is_last = index == count - 1
    outputs, zero = (SCORES_PER_LOG_ODDS, NEUTRAL) if is_last else (ACTIVITY_STEPS, 0)
    return ACTIVITY_STEPS if index else FEATURE_STEPS, outputs, zero + 0.5  # the half turns flooring into rounding


def _in_whole_numbers(weights: Array, biases: Array) -> Layer:
    """With the largest shift at which the weights fit in a byte, and their sums are exact."""
    for shift in range(MAX_SHIFT, -1, -1):
        whole = np.rint(weights * 2.0**shift), np.rint(biases * 2.0**shift)
        if abs(whole[0]).max() <= np.iinfo(np.int8).max and largest_sum(*whole) < EXACT:
            break
    return *whole, shift


def quantised(blocks: list[Array], reading: Reading, classes: int) -> FilterNet:
    """From each layer's weights, as `Stack.blocks` gives them."""
    layers = []
    for index, (block, shape) in enumerate(zip(blocks, layer_shapes(feature_count(reading), classes), strict=True)):
        inputs, outputs, zero = _units(index, len(blocks))
        weights = block[:-1] if index else block[:-1].reshape(*WINDOW, 2, 2, -1).swapaxes(1, 2)
        layers.append(_in_whole_numbers(weights.reshape(shape) * outputs / inputs, block[-1] * outputs + zero))
    return FilterNet(reading, classes, layers)


def as_blocks(net: FilterNet) -> list[Array]:
    """The way back from `quantised`."""
    blocks = []
    for index, (weights, biases, shift) in enumerate(net.layers):
        inputs, outputs, zero = _units(index, len(net.layers))
        rows = weights if index else weights.reshape(WINDOW[0], 2, WINDOW[1], 2, -1).swapaxes(1, 2)
        rows = rows.reshape(-1, len(biases)) / 2**shift * inputs
        blocks.append(np.vstack([rows, biases / 2**shift - zero]) / outputs)
    return blocks
