"""Geometry that figures and terminals share."""

import math

import numpy as np

from cbrshell.support.arrays import Array


def grid(count: int, most_columns: int = 20) -> tuple[int, int]:
    """Rows and columns for `count` cells, about square."""
    columns = min(count if count <= 4 else math.ceil(math.sqrt(count)), most_columns)
    return math.ceil(count / columns), columns


def fitted(cell: Array, style: str) -> list[Array]:
    """A cell's paths in the unit square, y upward. Doodles are each enlarged to fill it; graphs keep their scale."""
    if style == "graphs":
        return list(cell * 0.86 + 0.07)
    low, high = cell.min(0), cell.max(0)
    return [0.5 + (cell - (low + high) / 2) * (0.82 / (np.max(high - low) or 1))]


def cell_label(index: int, failed: Array | None) -> str:
    return f"{index + 1}{'!' if failed is not None and failed[index] else ''}"
