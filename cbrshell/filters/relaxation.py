"""Texture synthesis by relaxation: changing noise until a filter's rules call all of it background."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters import trees
from cbrshell.filters.filter import Filter, as_filter, count_votes
from cbrshell.filters.matrix import GREY, Matrix
from cbrshell.jobs import streams
from cbrshell.jobs.job import Job
from cbrshell.support.arrays import Array
from cbrshell.support.checks import whole
from cbrshell.support.lazy import cv2


def _distances(matrix: Matrix) -> Array:
    """How far each cell is from the background: from white cells, and where it is known, from those well seen."""
    home = matrix.pixels > GREY
    if matrix.seen is not None:
        seen = matrix.moved(matrix.seen) > GREY
        core = cv2.erode(seen.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
        home = next((cells for cells in (home & core, home & seen, seen) if cells.any()), home)
    if not home.any():
        return np.zeros((256, 256), np.float32)
    return cv2.distanceTransform((~home).view(np.uint8), cv2.DIST_L2, 3)


class Relaxation(Job):
    """Relax noise into a texture that a filter's rules take for background, and return it.

    `size` is [width height]. `job.inside` is the share of pixels on which the white votes win.

    Example:
        (relax f :size [48 48] :steps 50)
    """

    name = "relax"
    default_steps = 600
    measure = "inside"
    kept = ("image", "energy", "inside", "done")

    def __init__(self, filter: Filter, size: Sequence[int] = (128, 128), seed: streams.Seed = None) -> None:
        super().__init__(seed)
        self.filter = as_filter(filter)
        if np.shape(size) != (2,):
            raise CbrError("size must be [width height]")
        width, height = (whole("the width and height", side, 1, 8192) for side in size)
        is_colour = any(entry.colour for tree in filter.trees for entry in trees.operations_in(tree))
        self.tables = [_distances(lookup.matrix) for lookup in filter.lookups]
        self.image = self.rng.integers(256, size=(height, width, 3) if is_colour else (height, width), dtype=np.uint8)
        self.energy, self.inside = self._assess(self.image)

    def _assess(self, image: Array) -> tuple[Array, float]:
        evaluate = trees.Evaluator(image)
        pairs = [(evaluate(first), evaluate(second)) for first, second, _ in self.filter.lookups]
        energy, votes = (
            count_votes((*pair, table) for pair, table in zip(pairs, tables, strict=True))
            for tables in (self.tables, self.filter.tables)
        )
        return energy / len(pairs) + (votes >= 0), float((votes < 0).mean())

    def _proposal(self) -> Array:
        """A change to the whole image: its brightness, its detail at some scale, or fresh noise of some scale.

        A few changes are large, to leave a basin from which every small one leads uphill.
        """
        rng, values = self.rng, self.image.astype(np.float32)
        scale, move, boldness = 2 ** rng.uniform(-1, 3), rng.integers(3), 1 if rng.random() < 0.7 else 3.3
        if move == 0:
            return np.zeros_like(values) + rng.normal(0, 6 * boldness**2, values.shape[2:]).astype(np.float32)
        if move == 1:
            return (cv2.GaussianBlur(values, (0, 0), scale) - values) * (rng.uniform(-0.15, 0.3) * boldness)
        noise = cv2.GaussianBlur(rng.standard_normal(values.shape, np.float32), (0, 0), scale)
        return noise * (rng.uniform(1, 6) / max(noise.std(), 0.01))

    def step(self) -> None:
        change = self._proposal()
        everywhere = self._try(change)
        # Kept only where it helps, a change can mend one spot without spoiling another.
        helps = cv2.GaussianBlur(self.energy - everywhere[1], (0, 0), 2) > 0
        mask = cv2.GaussianBlur(helps.astype(np.float32), (0, 0), 1)
        for image, energy, inside in (
            everywhere,
            self._try(change * mask.reshape(mask.shape + (1,) * (change.ndim - 2))),
        ):
            if energy.sum() < self.energy.sum():
                self.image, self.energy, self.inside = image, energy, inside
        self.done = not self.energy.any()

    def _try(self, change: Array) -> tuple[Array, Array, float]:
        image = np.rint((self.image + change).clip(0, 255)).astype(np.uint8)
        return image, *self._assess(image)

    @property
    def result(self) -> Array:
        return self.filter.scaling.undo(self.image)

    def inputs(self) -> dict[str, Any]:
        return {"filter": self.filter, "size": self.image.shape}
