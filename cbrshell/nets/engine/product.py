"""A matrix product whose bits do not depend on the number of threads, unlike BLAS's."""

import numpy as np

from cbrshell.support.arrays import Array
from cbrshell.support.lazy import deferred

kernels = deferred("cbrshell.nets.engine.kernels")

PAD = 16  # the kernels' rows are whole multiples of this


def padded(width: int) -> int:
    """Whole vectors, and never a multiple of 256: rows that far apart all compete for the same few cache lines."""
    width = (width + PAD - 1) // PAD * PAD
    return width if width % 256 else width + PAD


def aligned_zeros(size: int) -> Array:
    """A float32 buffer that starts on a cache line; vectors that straddle two lines load half as fast."""
    spare = np.zeros(size + PAD, np.float32)
    start = -spare.ctypes.data // 4 % PAD
    return spare[start : start + size]


def product(left: Array, right: Array) -> Array:
    """left @ right in float32."""
    (rows, depth), width = left.shape, right.shape[1]
    wide = np.zeros((depth, padded(width)), np.float32)
    wide[:, :width] = right
    out = np.empty((rows, padded(width)), np.float32)
    flat = np.require(left, np.float32, ["C", "W"]).reshape(-1)
    kernels.multiply(flat, 0, depth, 1, wide.reshape(-1), 0, out.reshape(-1), 0, (rows, depth, padded(width)))
    return out[:, :width]
