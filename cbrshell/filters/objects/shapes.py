"""Objects' geometry, from the rows of `kernels.outline_sums`."""

import math

import numpy as np

from cbrshell.filters.objects import kernels
from cbrshell.support.arrays import Array


def is_on_border(sums: Array, shape: tuple[int, ...]) -> Array:
    return (sums[:, [kernels.TOP, kernels.LEFT, kernels.BOTTOM, kernels.RIGHT]] == [0, 0, *shape]).any(1)


def raggedness(sums: Array) -> Array:
    """1 for an ellipse, and more as an object has a longer outline and less area than the ellipse of its spread."""
    shape = shapes(sums, 1, 1)
    long, short = (np.sqrt(shape[axis] ** 2 / 4 + 1 / 3) for axis in ("major_axis", "minor_axis"))  # of whole pixels
    outline = np.pi * (3 * (long + short) - np.sqrt((3 * long + short) * (long + 3 * short)))  # Ramanujan's formula
    return _crofton(sums, 1, 1) / outline * np.pi * long * short / shape["area"]


def shapes(sums: Array, across: float, down: float) -> dict[str, Array]:
    """What depends on the width and height of a pixel."""
    pixels = sums[:, kernels.AREA]
    x, y, xx, xy, yy = sums[:, [kernels.X, kernels.Y, kernels.XX, kernels.XY, kernels.YY]].T / pixels
    xx, xy, yy = (xx - x * x) * across**2, (xy - x * y) * across * down, (yy - y * y) * down**2
    most, least = _principal(xx, xy, yy)
    area, outline = pixels * across * down, _crofton(sums, across, down)
    # Length and width are those of a ribbon with the same area and outline, which may bend and branch. That says
    # little about a compact object, so it is at least as long as a straight bar with the same spread.
    ribbon = (outline + np.sqrt(np.maximum(outline**2 - 16 * area, 0))) / 4
    length = np.maximum(ribbon, np.sqrt(12 * _principal(xx + across**2 / 12, xy, yy + down**2 / 12)[0]))
    return {
        "area": area,
        "x": (x + sums[:, kernels.FIRST_X]) * across,
        "y": (y + sums[:, kernels.TOP]) * down,
        "perimeter": sums[:, kernels.PERIMETER] * outline / _crofton(sums, 1, 1),
        "major_axis": 4 * np.sqrt(most),
        "minor_axis": 4 * np.sqrt(least),
        "length": length,
        "width": area / length,
    }


def _principal(xx: Array, xy: Array, yy: Array) -> tuple[Array, Array]:
    """The variances along the principal axes."""
    middle, half_gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    return np.maximum(middle + half_gap, 0), np.maximum(middle - half_gap, 0)


def _crofton(sums: Array, across: float, down: float) -> Array:
    """The length of the outline by Crofton's formula, from how often lines in four directions enter the object.

    Unlike the perimeter, it counts both sides of a line that is one pixel wide. Each direction stands for the angles
    that are nearest to it, and its lines for the gaps between them.
    """
    slant, diagonal_gap = math.atan2(down, across), across * down / math.hypot(across, down)
    weights = [slant * down, (math.pi / 2 - slant) * across, math.pi / 4 * diagonal_gap]
    return (sums[:, [kernels.ACROSS, kernels.DOWN, kernels.DIAGONAL]] * weights).sum(1)
