"""The columns that describe objects. Where scikit-image's `regionprops` has one, the definition is its."""

import math

import numpy as np

from cbrshell.filters.objects import kernels
from cbrshell.filters.objects.labelling import Objects
from cbrshell.filters.objects.units import PixelSize
from cbrshell.images.depth import MAX_CHANNELS
from cbrshell.support.arrays import Array

BOX = {"left": kernels.LEFT, "top": kernels.TOP, "right": kernels.RIGHT, "bottom": kernels.BOTTOM}
LENGTHS = ("perimeter", "major_axis", "minor_axis", "length", "width")
PHYSICAL = tuple(f"physical_{name}" for name in ("area", "x", "y", *LENGTHS))
MEANS = tuple(f"mean_{number}" for number in range(1, MAX_CHANNELS + 1))
USUAL = ("class", "object", "area", "x", "y", *BOX, *LENGTHS, "on_border")
COLUMNS = (*USUAL, "score", *MEANS, *PHYSICAL)  # all that there may be, in their order


def measure(found: Objects, image: Array | None, scores: Array | None, size: PixelSize | None) -> Array:
    """A record for each object. `scores`, of shape (h, w), is that of each pixel's own class."""
    count, (height, width) = len(found.classes), found.labels.shape
    box = {name: found.sums[:, column].astype(np.int32) for name, column in BOX.items()}
    columns = {"class": found.classes, "object": np.arange(1, count + 1, dtype=np.int32), **box}
    columns |= _shapes(found.sums, 1, 1) | {"area": found.areas}
    columns["on_border"] = (box["left"] == 0) | (box["top"] == 0) | (box["right"] == width) | (box["bottom"] == height)
    for names, values in ((("score",), scores), (MEANS, image)):
        if values is not None:
            sums = kernels.sums_over(found.labels, np.ascontiguousarray(np.atleast_3d(values)), count)
            columns |= dict(zip(names, sums.T / found.areas, strict=False))
    if size:
        columns |= {f"physical_{name}": values for name, values in _shapes(found.sums, *size[:2]).items()}
    records = np.empty(count, [(name, columns[name].dtype) for name in COLUMNS if name in columns])
    for name, values in columns.items():
        records[name] = values
    return records


def _shapes(sums: Array, across: float, down: float) -> dict[str, Array]:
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
