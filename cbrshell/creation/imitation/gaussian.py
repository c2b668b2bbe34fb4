"""The examples as a Gaussian. Its Wiener filter is the best linear guess at what a noisy pattern was."""

from typing import NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.nets.engine.product import product
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.checks import finite, number

# Further axes would fit the examples much better than new patterns, and the net would learn to trust them too far.
EXAMPLES_AN_AXIS, MOST_AXES = 10, 48
ROUNDS = 12  # of subspace iteration
LEAST_VARIANCE = 1e-6
UNNOTICED = 1e-3  # a variance too small to make a pattern odd


def _orthonormal(rows: Array) -> Array:
    """Gram-Schmidt, in NumPy's own loops, since LAPACK's last bits change with its threads."""
    basis = rows.astype(np.float64)
    for done, row in enumerate(basis):
        length = np.sqrt(np.sum(row**2))
        row -= np.einsum("a,aj->j", np.einsum("aj,j->a", basis[:done], row), basis[:done])
        left = np.sqrt(np.sum(row**2))
        row *= 1 / left if left > 1e-6 * length else 0  # the examples may span fewer axes than were asked for
    return basis.astype(np.float32)


class Estimate(NamedTuple):
    guesses: Array
    error: Array  # a column: the deviation of the guesses from the truth
    whitened: Array  # the noisy patterns, with unit variance in every direction


class Gaussian(Saved):
    """A `mean`, `variances` along orthonormal `axes` of shape (axes, values), and the `rest` along every other."""

    kind = "gaussian"
    fields = ("mean", "axes", "variances", "rest")

    def __init__(self, mean: Array, axes: Array, variances: Array, rest: float) -> None:
        self.mean, self.variances = finite("the mean", mean, (len(mean),)), finite("variances", variances, (len(axes),))
        self.axes, self.rest = (
            finite("the axes", axes, (len(axes), len(mean))),
            number("the rest", rest, LEAST_VARIANCE),
        )
        if not len(axes) or self.variances.min() <= 0:
            raise CbrError("a Gaussian needs an axis, and variances above 0")
        self._across = self.axes.T.copy()

    @classmethod
    def fitted(cls, rows: Array, rng: "np.random.Generator") -> "Gaussian":
        mean, size = rows.mean(0, np.float64).astype(np.float32), rows.shape[1]
        centred, count = rows - mean, max(1, min(len(rows) // EXAMPLES_AN_AXIS, MOST_AXES, size))
        axes = rng.standard_normal((count, size), np.float32)
        for _ in range(ROUNDS):
            axes = _orthonormal(product(product(centred, axes.T).T, centred))
        variances = np.square(product(centred, axes.T)).mean(0)
        rest = max(float(np.square(centred).sum(1).mean() - variances.sum()) / max(size - count, 1), LEAST_VARIANCE)
        return cls(mean, axes, np.maximum(variances, rest), rest)

    def draw(self, count: int, rng: "np.random.Generator") -> Array:
        """Patterns that vary along the axes as the examples do."""
        return self.mean + product(
            rng.standard_normal((count, len(self.axes)), np.float32) * self.variances**0.5, self.axes
        )

    def distances(self, rows: Array) -> Array:
        """Two columns: each row's mean square along the axes, in their variances, and off them. Neither is ever 0."""
        centred = rows - self.mean
        along = product(centred, self._across)
        off = np.square(centred - product(along, self.axes)).mean(1)
        return np.column_stack([(np.square(along) / (self.variances + UNNOTICED)).mean(1), off]) + UNNOTICED

    def wiener(self, noisy: Array, levels: Array) -> Estimate:
        """For noise of deviation `levels`, a column."""
        noise, centred, size = levels**2, noisy - self.mean, len(self.mean)
        along = product(centred, self._across)

        def filtered(on_axes: Array, elsewhere: Array) -> Array:
            return product(along * (on_axes - elsewhere), self.axes) + elsewhere * centred

        gains, rest_gain = self.variances / (self.variances + noise), self.rest / (self.rest + noise)
        kept = gains.sum(1, keepdims=True) + (size - len(self.axes)) * rest_gain
        whitened = filtered((self.variances + noise) ** -0.5, (self.rest + noise) ** -0.5)
        return Estimate(filtered(gains, rest_gain) + self.mean, np.sqrt(kept * noise / size), whitened)
