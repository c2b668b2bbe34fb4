"""Anderson's Unit RBF: Gaussians of weight +1 or -1, ever narrower, centred by Linear Pixel Shuffling."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.nets.critic import Critic, miss
from cbrshell.nets.engine.product import product
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.checks import finite, whole

ALPHA = 1.4655712318767682  # the real root of a^3 = a^2 + 1
BETA = ALPHA * (ALPHA - 1)
MAX_STEPS = 100_000
STEEPNESS = 16  # of the sigmoid that turns o(x) into a critique: 0.99 lies safely inside the support
_BLOCK = 512


def lps(n: int) -> Array:
    """The first `n` centres of Linear Pixel Shuffling, in the unit square, with shape (n, 2).

    Example:
        (np.floor (* 256 (at (lps 42) 3)))
    """
    return _centres(np.arange(1, whole("n", n, 0, 100_000_000) + 1))


def _centres(indices: Array) -> Array:
    return np.outer(indices, [ALPHA, BETA]) % 1


def _bell(exponents: Array) -> Array:
    return np.exp(np.maximum(exponents, -40))  # anything smaller is lost in the sum, and would turn denormal


class UnitRbf(Critic, Saved):
    """o(x) = sum of d exp(-k |x - c_k|^2). `terms` holds d times k for each k whose d is not 0."""

    kind = "unit-rbf"
    fields = ("terms",)
    inputs = 2

    def __init__(self, terms: Any) -> None:
        self.terms = finite("the terms", terms, (len(terms),), np.int32)
        self.indices, self.signs = abs(self.terms), np.sign(self.terms)
        if len(terms) and not 1 <= self.indices.min() <= self.indices.max() <= MAX_STEPS:
            raise CbrError(f"the index of a term must be from 1 to {MAX_STEPS:,}")
        self.centres = _centres(self.indices)

    def first(self, n: int) -> "UnitRbf":
        """The same with only its first `n` terms."""
        return UnitRbf(self.terms[: whole("the number of terms", n)])

    def surface(self, side: int = 256) -> Array:
        """o at the middle of each cell of a square grid, indexed [x, y]. A Gaussian factors by axis."""
        grid = (np.arange(side, dtype=np.float32)[:, None] + 0.5) / side
        centres, indices = self.centres.astype(np.float32), self.indices.astype(np.float32)
        along_x, along_y = (_bell(-indices * (grid - centres[:, axis]) ** 2) for axis in (0, 1))
        return product(along_x * self.signs, along_y.T)

    def _sums(self, points: Array) -> tuple[Array, Array]:
        """o and its gradient at each point."""
        sums, slopes = np.empty((len(points), 1)), np.empty((len(points), 2))
        for first in range(0, len(points), _BLOCK):
            ways = self.centres - points[first : first + _BLOCK, None]
            bells = self.signs * _bell(-self.indices * (ways**2).sum(2))
            sums[first : first + _BLOCK, 0] = bells.sum(1)
            slopes[first : first + _BLOCK] = np.einsum("pk,pka->pa", 2 * self.indices * bells, ways)
        return sums, slopes

    def judge(self, rows: Array) -> Array:
        return self.advise(rows, np.ones(1, np.float32))[0]

    def advise(self, rows: Array, aim: Array) -> tuple[Array, Array]:
        sums, slopes = self._sums(rows)
        critiques = (0.5 + 0.5 * np.tanh(STEEPNESS / 2 * sums)).astype(np.float32)
        return critiques, (slopes * miss(aim, critiques)).astype(np.float32)

    def __len__(self) -> int:
        return len(self.terms)

    def __repr__(self) -> str:
        return f"(unit-rbf :terms {len(self)})"


def _as_region(what: str, value: Any, shape: tuple[int, ...]) -> Array:
    """Booleans, from those or from two whole numbers that stand for them, such as 0 and 255 or -1 and 1."""
    values = finite(what, value, shape)
    inside = values > 0
    if (values % 1).any() or any(part.size and np.ptp(part) for part in (values[inside], values[~inside])):
        raise CbrError(
            f"{what} must be true inside and false outside, not numbers from {values.min():g} to {values.max():g}: "
            "a Unit RBF learns a region. Compare them with a level, as in (> values 0.5)"
        )
    return inside


def unit_rbf(region: Array | Callable[[Array], Array], steps: int = 3000) -> UnitRbf:
    """A Unit RBF that is positive on a region of the unit square. It also serves as a critic for `create`.

    `region` is a Boolean array indexed [x, y], or a function that says which of some points (n, 2) lie inside.

    Example:
        (create (unit-rbf (fn [p] (< (np.hypot (- (at p : 0) 0.5) (- (at p : 1) 0.5)) 0.3))) :n 3)
    """
    centres = lps(whole("steps", steps, 1, MAX_STEPS))
    if callable(region):
        inside = _as_region("what the region's function returns", region(centres.copy()), (len(centres),))
    else:
        cells = np.asanyarray(region)
        if cells.ndim != 2 or not cells.size or cells.dtype.kind not in "buif":
            raise CbrError("the region must be a function or a two-dimensional array")
        inside = _as_region("the region", cells, cells.shape)[tuple((centres * cells.shape).astype(int).T)]
    wanted, (xs, ys) = np.where(inside, 1.0, -1.0), centres.T.copy()
    sums, terms, at = np.zeros(len(centres)), [], 0
    # Keeping o up to date at all later centres lets a whole run of correct centres be skipped in one comparison.
    while (wrong := wanted[at:] * sums[at:] <= 0).any():
        at += int(wrong.argmax()) + 1
        terms.append(wanted[at - 1] * at)
        sums[at:] += wanted[at - 1] * _bell(-at * ((xs[at:] - xs[at - 1]) ** 2 + (ys[at:] - ys[at - 1]) ** 2))
    return UnitRbf(terms)
