"""Crops: the small, freshly varied views on which a filter's net is trained. Each is seen once."""

import functools
import math

import numpy as np

from cbrshell.filters.learning.sampling import views
from cbrshell.filters.learning.sampling.examples import Cell, Examples
from cbrshell.filters.learning.sampling.views import View
from cbrshell.images.depth import as_grey
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

CROP = 96  # pixels on a side
RIM = 8  # the pixel that a crop is drawn for lies at least this far inside it
ZOOM = 0.4  # the logarithm of the most, either way
TURNED = 0.5  # the share that is turned by any angle; the rest are only mirrored, so that a direction can still count
RARITY = 0.4  # grafts and the like are slow to make, so a crop gets them this much less often than a view
WITHOUT_HUES = 0.2  # the share that is made grey, if the filter is to take grey images too


class Crops:
    """Draws crops round the painted pixels of `examples`, for each example and class alike.

    `labels` and `parts` have a uint8 array for each example, from which a crop's own are cut.
    """

    def __init__(
        self, examples: Examples, labels: list[Array], parts: list[Array], vary: float, takes_grey: bool
    ) -> None:
        self.examples, self.labels, self.parts = examples, labels, parts
        self.vary, self.takes_grey = vary, takes_grey and examples.channels == 3
        owners = np.array([cell.example for cell in examples.cells])
        totals = np.zeros((len(labels), examples.classes))
        np.add.at(totals, owners, examples.areas)
        self._chances = np.cumsum(examples.areas / np.maximum(totals, 1)[owners])  # of each class in each cell

    def draw(self, rng: "np.random.Generator") -> View:
        drawn = int(np.searchsorted(self._chances, rng.random() * self._chances[-1], side="right"))
        index, label = divmod(drawn, self.examples.classes)
        cell = self.examples.cells[index]
        rows, columns = self.examples.pixels_of(cell, label)
        chosen = rng.integers(len(rows))
        spot, place = np.array([columns[chosen], rows[chosen]]), rng.uniform(RIM, CROP - RIM, 2)
        if rng.random() >= self.vary:
            return self._looking_at(cell, np.eye(2), spot, place.round())
        crop = self._looking_at(cell, _mirrored_and_zoomed(rng), spot, place)
        crop = views.varied(crop, self.examples, self._looking_at, rng, RARITY)
        if self.takes_grey and rng.random() < WITHOUT_HUES:
            return crop._replace(image=as_grey(crop.image))
        return crop

    def _looking_at(self, cell: Cell, linear: Array, spot: Array, place: Array) -> View:
        """Past its edges an example is mirrored, so that a small one fills a crop."""
        nearby, mapping = views.mapping_near(cell, linear, spot, place)
        warped = functools.partial(views.warped, mapping=mapping, side=CROP, border=cv2.BORDER_REFLECT)
        image = warped(self.examples.images[cell.example][nearby], method=cv2.INTER_LINEAR)
        labels, parts = (
            warped(one[cell.example][nearby], method=cv2.INTER_NEAREST) for one in (self.labels, self.parts)
        )
        return View(image, labels, parts, np.zeros((CROP, CROP), bool))


def _mirrored_and_zoomed(rng: "np.random.Generator") -> Array:
    angle = rng.uniform(-math.pi, math.pi) if rng.random() < TURNED else 0
    return views.turn(angle) * np.sign(rng.random(2) - 0.5) * math.exp(rng.uniform(-ZOOM, ZOOM))
