"""A matrix product whose bits do not depend on the number of threads, unlike BLAS's."""

import numpy as np

from cbrshell.nets.engine.instructions import padded
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import deferred

kernels = deferred("cbrshell.nets.engine.kernels")


def product(left: Array, right: Array) -> Array:
    """left @ right in float32."""
    (rows, depth), width = left.shape, right.shape[1]
    wide = np.zeros((depth, padded(width)), np.float32)
    wide[:, :width] = right
    out = np.empty((rows, padded(width)), np.float32)
    kernels.multiply_matrices(np.require(left, np.float32, ["C", "W"]), wide, out)
    return out[:, :width]
