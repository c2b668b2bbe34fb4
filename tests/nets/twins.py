"""A plain NumPy twin of each layer's forward step, in float64. Finite differences of these check the backward steps."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cbrshell.nets.engine import layers

ACTIVATIONS = {
    "relu": lambda s: np.maximum(s, 0),
    "tanh": np.tanh,
    "sigmoid": lambda s: 1 / (1 + np.exp(-s)),
    "silu": lambda s: s / (1 + np.exp(-s)),
    "linear": lambda s: s,
}


def affine(x, block):
    return x @ block[:-1] + block[-1]


def convolve(x, window, block):
    axes = tuple(range(1, x.ndim - 1))
    padded = np.pad(x, [(0, 0), *((size // 2,) * 2 for size in window), (0, 0)])
    windows = np.moveaxis(sliding_window_view(padded, window, axes), x.ndim - 1, -1)
    return affine(windows.reshape(*x.shape[:-1], -1), block)


def pool(x):
    for axis in range(1, x.ndim - 1):
        x = np.add.reduceat(x, range(0, x.shape[axis], 2), axis) / 2
    return x


def upsample(x, sides):
    for axis, side in enumerate(sides, 1):
        x = x.take(np.arange(side) // 2, axis)
    return x


def forward(layer, x, blocks, conditions=None):
    """`x` has shape (patterns, *sides, channels); `blocks` iterates over the weights, each with its biases last."""
    match layer:
        case layers.Chain():
            y = x
            for part in layer.layers:
                y = forward(part, y, blocks, conditions)
            return x + y if isinstance(layer, layers.Residual) else y
        case layers.Dense():
            return affine(x.reshape(len(x), -1), next(blocks))
        case layers.Convolution():
            return convolve(x, layer.window, next(blocks))
        case layers.Activation():
            return ACTIVATIONS[layer.name](x)
        case layers.Pooling():
            return pool(x)
        case layers.Upsampling():
            return upsample(x, layer.sides)
        case layers.Conditioning():
            return x + affine(conditions, next(blocks)).reshape(len(x), *[1] * (x.ndim - 2), -1)
    raise AssertionError(f"{layer} has no twin")


def differences(function, array, step=1e-6, places=None):
    """The slope of `function()` along each element of `array`, or along those at `places`."""
    slopes = np.zeros(array.shape)
    for index in np.ndindex(array.shape) if places is None else places:
        array[index] += step
        above = function()
        array[index] -= 2 * step
        slopes[index] = (above - function()) / (2 * step)
        array[index] += step
    return slopes
