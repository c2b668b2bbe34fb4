"""Muon (Jordan and others, 2024): a layer's momentum is made orthogonal, so that it learns in all directions."""

import numpy as np

from cbrshell.nets.engine.kernels import multiply_matrices
from cbrshell.support.arrays import Array
from cbrshell.support.compiling import kernel

MOMENTUM = np.float32(0.9)
ROUNDS = 5
LINEAR, CUBIC, QUINTIC = np.array([3.4445, -4.775, 2.0315], np.float32)  # each round maps every singular value nearer 1
LIKE_ADAM = 0.2  # the size of a step of each weight, in rates, at which one rate serves both optimisers


@kernel
def _direction(speeds: Array, gradient: Array, ahead: Array, transposed: Array) -> None:
    """Take the gradient into the momentum, leaving it zero, and fill `ahead` with Nesterov's step, of length 1."""
    length = 1e-30
    for i in range(len(speeds)):
        for j in range(speeds.shape[1]):
            speed = MOMENTUM * speeds[i, j] + gradient[i, j]
            speeds[i, j] = speed if abs(speed) > 1e-30 else 0
            ahead[i, j], gradient[i, j] = MOMENTUM * speed + gradient[i, j], 0
            length += ahead[i, j] ** 2
    scale = np.float32(length**-0.5)
    for i in range(len(speeds)):
        for j in range(speeds.shape[1]):
            ahead[i, j] *= scale
            transposed[j, i] = ahead[i, j]


@kernel
def _whitener(gram: Array) -> Array:
    """Newton-Schulz rounds, taken on the small Gram matrix: a matrix times the result is nearly orthogonal."""
    size = len(gram)
    whitener, factor, spare = np.zeros_like(gram), np.empty_like(gram), np.empty_like(gram)
    for i in range(size):
        whitener[i, i] = 1
    for _ in range(ROUNDS):
        multiply_matrices(gram, gram, factor)
        for i in range(size):
            for j in range(size):
                factor[i, j] = CUBIC * gram[i, j] + QUINTIC * factor[i, j]
            factor[i, i] += LINEAR
        multiply_matrices(whitener, factor, spare)
        whitener, spare = spare, whitener
        multiply_matrices(factor, gram, spare)
        multiply_matrices(spare, factor, gram)
    return whitener


def step(weights: Array, gradient: Array, speeds: Array, rate: float) -> None:
    """Step a matrix whose rows are whole vectors. Its gradient is left zero, so that another optimiser passes it by."""
    inputs, width = weights.shape
    ahead, orthogonal = np.empty((2, inputs, width), np.float32)
    transposed, gram = np.empty((width, inputs), np.float32), np.empty((width, width), np.float32)
    _direction(speeds, gradient, ahead, transposed)
    multiply_matrices(transposed, ahead, gram)
    multiply_matrices(ahead, _whitener(gram) * np.float32(rate * LIKE_ADAM * max(inputs, width) ** 0.5), orthogonal)
    weights -= orthogonal
