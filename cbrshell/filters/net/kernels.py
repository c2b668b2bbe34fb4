"""The compiled twin of `unet.convolved_in_numpy`. It takes a row at a time, so that no layer is ever held in floats."""

import numpy as np

from cbrshell.filters.net.features import NEUTRAL
from cbrshell.filters.net.unet import DOUBLED, FEATURES, HALVED, Layer
from cbrshell.nets.engine.instructions import aligned_zeros, padded
from cbrshell.nets.engine.kernels import multiply_windows
from cbrshell.support.arrays import Array
from cbrshell.support.compiling import helper, kernel
from cbrshell.support.threads import spread

TASK_WORK = 40_000_000  # multiplications: a third of a millisecond, which repays handing them to a thread
LEAST_ROWS = 16  # of a task, which reads a few more than it makes
F, U = np.float32, np.uintp  # unsigned indices need no test for wrapping, and so vectorise
BLOCK = 16  # a layer's inputs come in multiples of this many channels, unless they are the features


@helper
def _take_row(inputs: Array, row: int, taken: int, channels: int, into: Array) -> None:
    """Fill `into` with a row of the inputs as the layer takes them. Each of their rows is flat."""
    if taken == HALVED:
        upper, lower = inputs[2 * row], inputs[2 * row + 1]
        for place in range(len(into) // channels):
            for first in range(0, channels, BLOCK):
                to, left = U(place * channels + first), U(2 * place * channels + first)
                right = left + U(channels)
                for i in range(U(BLOCK)):
                    total = F(upper[left + i]) + F(upper[right + i]) + F(lower[left + i]) + F(lower[right + i])
                    into[to + i] = np.floor((total + F(2)) * F(0.25))
    elif taken == DOUBLED:
        source = inputs[row // 2]
        for place in range(len(into) // channels):
            for first in range(0, channels, BLOCK):
                to, at = U(place * channels + first), U(place // 2 * channels + first)
                for i in range(U(BLOCK)):
                    into[to + i] = F(source[at + i])
    else:
        source, zero = inputs[row], F(NEUTRAL if taken == FEATURES else 0)
        for i in range(len(into)):
            into[i] = F(source[i]) - zero


@helper
def _finish_row(sums: Array, scale: float, onto: Array, outputs: int, out: Array) -> None:
    """`sums` has a padded row for each place, where `onto`, which may be empty, and `out` have `outputs` values."""
    width, flat = sums.shape[1], sums.reshape(-1)
    if len(onto):
        for i in range(len(out)):
            out[i] = np.int32(min(max(np.floor(flat[i] * F(scale)) + F(onto[i]), F(0)), F(255)))
        return
    values = out if width == outputs else np.empty(len(flat), np.uint8)
    for i in range(len(flat)):
        values[i] = np.int32(min(max(flat[i] * F(scale), F(0)), F(255)))
    if width != outputs:
        for place in range(U(len(sums))):
            for i in range(U(outputs)):
                out[place * U(outputs) + i] = values[place * U(width) + i]


@kernel
def _convolve_rows(
    inputs: Array, taken: int, window: int, weights: Array, scale: float, onto: Array, out: Array, first: int,
    end: int, recent: Array, sums: Array,
) -> None:  # fmt: skip
    """Rows `first` to `end` of `out`. `recent` is a ring of `window` rows of inputs, which end in zeros."""
    channels, stride = (len(weights) - 1) // window**2, 2 if taken == FEATURES else 1
    rim, starts = (window - stride) // 2, np.empty(window, np.intp)
    length, loaded = len(sums) * stride * channels, first * stride - rim
    for row in range(first, end):
        top = row * stride - rim
        for wanted in range(loaded, top + window):
            into = recent[wanted % window][rim * channels : rim * channels + length]
            if 0 <= wanted < len(out) * stride:
                _take_row(inputs, wanted, taken, channels, into)
            else:
                for i in range(length):
                    into[i] = 0
        loaded = top + window
        for down in range(window):
            starts[down] = (top + down) % window * recent.shape[1]
        multiply_windows(recent, starts, stride * channels, weights, sums)
        _finish_row(sums, scale, onto[row], out.shape[1] // len(sums), out[row])


def _floats(rows: int, columns: int) -> Array:
    return aligned_zeros(rows * columns).reshape(rows, columns)


def convolved(inputs: Array, layer: Layer, taken: int, onto: Array | None) -> Array:
    weights, biases, shift = layer
    window, _, channels, outputs = weights.shape
    zoom = {HALVED: 0.5, FEATURES: 0.5, DOUBLED: 2}.get(taken, 1)
    height, width = (int(side * zoom) for side in inputs.shape[:2])
    matrix = _floats(window**2 * channels + 1, padded(outputs))
    matrix[:-1, :outputs], matrix[-1, :outputs] = weights.reshape(-1, outputs), biases
    out = np.empty((height, width * outputs), np.uint8)
    source = inputs.reshape(len(inputs), -1)
    added = np.empty((height, 0), np.uint8) if onto is None else onto.reshape(height, -1)
    rows = max(LEAST_ROWS, TASK_WORK // (width * matrix.size))

    def fill(first: int) -> None:
        recent = _floats(window, padded((width * (1 + (taken == FEATURES)) + window) * channels))
        sums, end = _floats(width, matrix.shape[1]), min(first + rows, height)
        _convolve_rows(source, taken, window, matrix, 0.5**shift, added, out, first, end, recent, sums)

    spread(fill, range(0, height, rows))
    return out.reshape(height, width, outputs)
