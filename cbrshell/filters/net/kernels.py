"""The compiled twin of `unet.convolved_in_numpy`. It takes a row at a time, so that no layer is ever held in floats."""

import math

import numpy as np

from cbrshell.filters.net.features import NEUTRAL
from cbrshell.filters.net.unet import DOUBLED, FEATURES, HALVED, Layer
from cbrshell.nets.engine.instructions import VECTOR, aligned_zeros, padded
from cbrshell.nets.engine.kernels import multiply_windows
from cbrshell.support.arrays import Array
from cbrshell.support.compiling import helper, kernel
from cbrshell.support.threads import spread

TASK_WORK = 25_000_000  # multiplications: a quarter of a millisecond, which repays handing them to a thread
LEAST_ROWS = 16  # of a task, which reads a few more than it makes
F, U = np.float32, np.uintp  # unsigned indices need no test for wrapping, and so vectorise


@helper
def _take_row(inputs: Array, row: int, taken: int, channels: int, into: Array) -> None:
    """Fill `into` with a row of the inputs as the layer takes them. Each of their rows is flat."""
    if taken == HALVED:
        upper, lower = inputs[2 * row], inputs[2 * row + 1]
        for place in range(len(into) // channels):
            for first in range(0, channels, VECTOR):
                to, left = U(place * channels + first), U(2 * place * channels + first)
                right = left + U(channels)
                for i in range(U(VECTOR)):
                    total = F(upper[left + i]) + F(upper[right + i]) + F(lower[left + i]) + F(lower[right + i])
                    into[to + i] = np.floor((total + F(2)) * F(0.25))
    else:
        source, zero = inputs[row], F(NEUTRAL if taken == FEATURES else 0)
        for i in range(len(into)):
            into[i] = F(source[i]) - zero


@helper
def _finish_row(sums: Array, scale: float, onto: Array, out: Array) -> None:
    """`onto` may be empty."""
    if len(onto):
        for i in range(len(out)):
            out[i] = np.int32(min(max(np.floor(sums[i] * F(scale)) + F(onto[i]), F(0)), F(255)))
    else:
        for i in range(len(out)):
            out[i] = np.int32(min(max(sums[i] * F(scale), F(0)), F(255)))


@kernel
def _convolve_rows(
    inputs: Array, channels: int, taken: int, matrix: Array, scale: float, onto: Array, out: Array, first: int,
    end: int, recent: Array, sums: Array,
) -> None:  # fmt: skip
    """Make `sums` for rows `first` to `end`, and finish them. `recent` is a ring of the input rows under the window."""
    window, stride, repeats = len(recent), 2 if taken == FEATURES else 1, 2 if taken == DOUBLED else 1
    rim, starts = (window - stride) // 2, np.empty(window, np.intp)
    length, loaded = inputs.shape[1] // (2 if taken == HALVED else 1), first * stride - rim
    for row in range(first, end):
        top = row * stride - rim
        for wanted in range(loaded, top + window):
            into = recent[wanted % window][rim * channels : rim * channels + length]
            if 0 <= wanted < len(out) * stride // repeats:
                _take_row(inputs, wanted, taken, channels, into)
            else:
                for i in range(length):
                    into[i] = 0
        loaded = top + window
        for down in range(window):
            starts[down] = (top + down) % window * recent.shape[1]
        multiply_windows(recent, starts, length // len(sums), matrix, sums)
        for copy in range(row * repeats, (row + 1) * repeats):
            _finish_row(sums.reshape(-1), scale, onto[copy], out[copy])


def _floats(rows: int, columns: int) -> Array:
    return aligned_zeros(rows * columns).reshape(rows, columns)


def _as_matrix(weights: Array, biases: Array, stride: int, group: int) -> Array:
    """The weights, and under them the biases, that give the outputs of `group` neighbouring places at once."""
    window, _, channels, outputs = weights.shape
    matrix = _floats(window * (window + (group - 1) * stride) * channels + 1, group * outputs)
    by_place = matrix[:-1].reshape(window, -1, channels, group, outputs)
    for place in range(group):
        by_place[:, place * stride : place * stride + window, :, place] = weights
    matrix[-1].reshape(group, outputs)[:] = biases
    return matrix


def convolved(inputs: Array, layer: Layer, taken: int, onto: Array | None) -> Array:
    weights, biases, shift = layer
    window, _, channels, outputs = weights.shape
    height, width = (side // (2 if taken in (HALVED, FEATURES) else 1) for side in inputs.shape[:2])
    repeats = 2 if taken == DOUBLED else 1
    if taken == DOUBLED:  # the window is one place, so its sums can be doubled instead
        weights, biases = np.tile(weights, 2), np.tile(biases, 2)
    # Places are grouped to fill whole vectors, and two at a time for the faster tile of the product.
    filled = VECTOR * (2 if window > 1 and width % 2 == 0 else 1)
    group = filled // math.gcd(filled, len(biases))
    matrix = _as_matrix(weights, biases, 2 if taken == FEATURES else 1, group)
    out, source = np.empty((height * repeats, width * len(biases)), np.uint8), inputs.reshape(len(inputs), -1)
    added = np.empty((len(out), 0), np.uint8) if onto is None else onto.reshape(out.shape)
    rows = max(LEAST_ROWS, TASK_WORK // (width * weights.size))

    def fill(first: int) -> None:
        recent = _floats(window, padded(source.shape[1] // (2 if taken == HALVED else 1) + window * channels))
        sums, end = _floats(width // group, matrix.shape[1]), min(first + rows, height)
        _convolve_rows(source, channels, taken, matrix, 0.5**shift, added, out, first, end, recent, sums)

    spread(fill, range(0, height, rows))
    return out.reshape(len(out), -1, outputs)
