"""The views of a pool that matter most, side by side in one image, so that an operation on them is one call."""

from typing import NamedTuple

import numpy as np

from cbrshell.filters.learning.sampling.examples import CELL
from cbrshell.filters.learning.sampling.pool import Pool
from cbrshell.filters.learning.sampling.views import MARGIN, SIDE, systematic
from cbrshell.filters.trees import Evaluator, Tree
from cbrshell.support.arrays import Array

# Every candidate tree is run on the views and scored on the pixels, so these two set the time of a generation.
VIEWS, PIXELS_PER_VIEW = 12, 1500


class Montage(NamedTuple):
    evaluate: Evaluator  # on an image of shape (SIDE, views * SIDE)
    spots: Array  # the drawn pixels, as indices into that image when flat
    pool_spots: Array  # the same pixels, as indices into the pool

    def results(self, wanted: list[Tree]) -> list[Array]:
        """Each tree's result, flat."""
        return [self.evaluate(tree).reshape(-1) for tree in wanted]


def draw_montage(pool: Pool, chances: Array, rng: "np.random.Generator") -> Montage:
    """Views, and then pixels in them, drawn by the `chances` of the pool's pixels."""
    by_view = chances.reshape(len(pool.images), -1)
    views, repeats = np.unique(systematic(by_view.sum(1), VIEWS, rng), return_counts=True)
    width = SIDE * len(views)
    spots, pool_spots = [], []
    for place, (view, repeat) in enumerate(zip(views, repeats, strict=True)):
        drawn = systematic(by_view[view], PIXELS_PER_VIEW * repeat, rng)
        rows, columns = np.divmod(drawn, CELL)
        spots.append((MARGIN + rows) * width + place * SIDE + MARGIN + columns)
        pool_spots.append(view * CELL**2 + drawn)
    image = np.hstack([pool.images[view] for view in views])
    return Montage(Evaluator(image), np.concatenate(spots), np.concatenate(pool_spots))
