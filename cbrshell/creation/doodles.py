"""Doodles: curves given by their curvature."""

from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.support.arrays import Array
from cbrshell.support.checks import finite

SUBDIVISIONS = 8


class Doodles:
    """Curves to show. `points` has shape (doodles, points, 2)."""

    def __init__(self, points: Array, converged: Array | None = None) -> None:
        self.points, self.converged = points, converged

    def __len__(self) -> int:
        return len(self.points)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.points, dtype, copy=copy)

    def __repr__(self) -> str:
        return f"(doodles :count {len(self)})"


def doodle(kappa: Array) -> Doodles:
    """The curve for each row of curvatures, in radians a segment, ready for `show`.

    Example:
        (show (doodle (np.sin (np.cumsum (normal 4 50 :deviation 0.3) :axis 1))))
    """
    rows = np.atleast_2d(finite("the curvatures", kappa, dtype=np.float64))
    if rows.ndim != 2 or not rows.shape[1]:
        raise CbrError(f"doodle needs a row of curvatures for each doodle, not an array of shape {list(rows.shape)}")
    turns = np.repeat(rows / SUBDIVISIONS, SUBDIVISIONS, axis=1)
    headings = np.cumsum(turns, axis=1) - turns / 2
    moves = np.stack([np.cos(headings), np.sin(headings)], axis=2) / SUBDIVISIONS
    return Doodles(np.pad(np.cumsum(moves, axis=1), ((0, 0), (1, 0), (0, 0))), getattr(kappa, "converged", None))
