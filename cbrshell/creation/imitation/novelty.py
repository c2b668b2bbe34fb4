"""How new creations are: their distance from the examples, beside that of examples which are left out."""

import numpy as np

from cbrshell.nets.engine.product import product
from cbrshell.support.arrays import Array

LEFT_OUT = 500  # examples whose distance from the others is measured
NEIGHBOURS = 4
TOUCHING = 0.05  # a distance counts as at least this share of the usual one, so that one exact copy is not all


def _nearest(rows: Array, examples: Array, skip: int = 0) -> Array:
    """The distances from each row to its nearest example, and to its next few on average, after the `skip` nearest."""
    squares = np.square(rows).sum(1)[:, None] + np.square(examples).sum(1) - 2 * product(examples, rows.T).T
    skip = min(skip, len(examples) - 1)
    distances = np.sqrt(np.maximum(np.sort(squares, axis=1)[:, skip : skip + NEIGHBOURS], 0))
    return np.array([distances[:, 0], distances[:, min(1, distances.shape[1] - 1) :].mean(1)])


class NoveltyMeter:
    """For different examples, as float32 rows. `grain` is the least by which two patterns can differ.

    No distance counts as less than that: where there are few possible patterns, meeting an example is not copying.
    """

    def __init__(self, examples: Array, grain: float = 0.0) -> None:
        self.mean = examples.mean(0)
        self.examples = examples - self.mean  # measuring from inside the data keeps float32 exact enough
        distances = _nearest(self.examples[:LEFT_OUT], self.examples, skip=1)
        self.floor = max(TOUCHING * float(distances[0].mean()), grain, 0.01)
        self.usual = self._typical(distances)

    def _typical(self, distances: Array) -> Array:
        return np.exp(np.log(np.maximum(distances, self.floor)).mean(1))

    def __call__(self, creations: Array) -> tuple[float, float]:
        """Novelty and impartiality. Each is 1 for patterns as new as real ones, and near 0 for copies.

        Novelty is the distance to the nearest example. Blurred creations lack it too, but they lie near all examples;
        impartiality is the distance to the nearest over that to the next nearest, which only copies lack.
        """
        nearest, further = self._typical(_nearest(creations - self.mean, self.examples)) / self.usual
        return float(nearest), float(nearest / further)
