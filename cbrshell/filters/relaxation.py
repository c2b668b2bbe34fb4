"""Texture synthesis by relaxation: changing noise until a filter's rules call all of it background."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.filter import Filter, as_filter
from cbrshell.filters.matrix import GREY, Matrix
from cbrshell.filters.votes import Voter, count_votes
from cbrshell.jobs import streams
from cbrshell.jobs.job import Job
from cbrshell.support.arrays import Array
from cbrshell.support.checks import whole
from cbrshell.support.lazy import cv2

MAX_SIDE = 8192
WELL_SEEN = 5  # the side of a square of cells, all seen as background, whose middle is safely so
# A few changes are large, to leave a basin from which every small one leads uphill.
TIMID_SHARE, BOLDNESS = 0.7, 3.3
OCTAVES = (-1, 3)  # changes are from 2**-1 to 2**3 pixels wide


class _Trial(NamedTuple):
    image: Array  # uint8, (h, w) or (h, w, channels)
    energy: Array  # (h, w): how far each pixel is from being background
    inside: float  # the share of pixels that are background


def _distances(matrix: Matrix) -> Array:
    """How far each cell is from the background: from white cells, and where it is known, from those well seen."""
    home = matrix.pixels > GREY
    if matrix.seen is not None:
        seen = matrix.moved(matrix.seen) > GREY
        core = cv2.erode(seen.view(np.uint8), np.ones((WELL_SEEN, WELL_SEEN), np.uint8)) > 0
        home = next((cells for cells in (home & core, home & seen, seen) if cells.any()), home)
    if not home.any():
        return np.zeros((256, 256), np.float32)
    return cv2.distanceTransform((~home).view(np.uint8), cv2.DIST_L2, 3)


class Relaxation(Job):
    """Relax noise into a texture that a filter's rules take for background, and return it.

    `size` is [width height], in shrunk pixels. `job.inside` is the share of them on which the white votes win.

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
        width, height = (whole("the width and height", side, 1, MAX_SIDE) for side in size)
        channels = min(filter.channel_counts, default=1)
        shape = (height, width, channels) if channels > 1 else (height, width)
        self.image = self.rng.integers(256, size=shape, dtype=np.uint8)

    @functools.cached_property
    def energy(self) -> Array:
        return self._assessed(self.image).energy

    @functools.cached_property
    def inside(self) -> float:
        return self._assessed(self.image).inside

    @functools.cached_property
    def _distance_voters(self) -> list[Voter]:
        return [(*lookup.pair, list(map(_distances, lookup.matrices))) for lookup in self.filter.lookups]

    def _assessed(self, image: Array) -> _Trial:
        evaluate = self.filter.election.evaluator(image)
        distance = functools.reduce(np.add, count_votes(self._distance_voters, evaluate)) / len(self.filter.matrices)
        votes = functools.reduce(np.maximum, count_votes(self.filter.voters, evaluate))
        return _Trial(image, distance + (votes >= 0), float((votes < 0).mean()))

    def _proposal(self) -> Array:
        """A change to the whole image, in grey levels: its brightness, its detail at some scale, or fresh noise."""
        rng, values = self.rng, self.image.astype(np.float32)
        scale = 2 ** rng.uniform(*OCTAVES)
        move = ("brightness", "detail", "noise")[rng.integers(3)]
        boldness = 1 if rng.random() < TIMID_SHARE else BOLDNESS
        if move == "brightness":
            return np.zeros_like(values) + rng.normal(0, 6 * boldness**2, values.shape[2:]).astype(np.float32)
        if move == "detail":
            return (cv2.GaussianBlur(values, (0, 0), scale) - values) * (rng.uniform(-0.15, 0.3) * boldness)
        noise = cv2.GaussianBlur(rng.standard_normal(values.shape, np.float32), (0, 0), scale)
        return noise * (rng.uniform(1, 6) / max(noise.std(), 0.01))

    def step(self) -> None:
        change = self._proposal()
        everywhere = self._try(change)
        # Kept only where it helps, a change can improve one spot without spoiling another.
        helps = cv2.GaussianBlur(self.energy - everywhere.energy, (0, 0), 2) > 0
        mask = cv2.GaussianBlur(helps.astype(np.float32), (0, 0), 1)
        in_places = self._try(change * (mask if change.ndim == 2 else mask[..., None]))
        for trial in (everywhere, in_places):
            if trial.energy.sum() < self.energy.sum():
                self.image, self.energy, self.inside = trial
        self.done = not self.energy.any()

    def _try(self, change: Array) -> _Trial:
        return self._assessed(np.rint((self.image + change).clip(0, 255)).astype(np.uint8))

    @property
    def result(self) -> Array:
        return self.filter.scaling.undo(self.image)

    def inputs(self) -> dict[str, Any]:
        return {"filter": self.filter, "size": self.image.shape}
