"""Finding the scale at which to learn: the coarsest that keeps both the classes' shapes and their telling textures.

Shrinking the examples brings wide regions within the operations' windows, and makes a better camera's images look like
an ordinary one's. No seed is taken, so runs on the same examples agree, and can be fused.
"""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cbrshell.filters.applying.resampling import shrunk
from cbrshell.filters.learning.sampling.examples import Examples
from cbrshell.filters.learning.sampling.views import systematic
from cbrshell.filters.operations.built_in import blur, box_blur, deviation
from cbrshell.filters.trees import Evaluator, Tree
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

SHRINKS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
THINNEST = 3.75  # pixels: no class is made narrower than this
# The shrink grows as the root of the usual class's width, so that wide regions get a wider view and finer edges too.
FROM_STROKES = 0.45  # times that: strokes cannot show that a wide view blurs edges, or has learned their own places
LEAST_SIDE = 64  # pixels, of a shrunk example

POINTS = 1500  # of each class
RADII = np.round(2 ** np.arange(0, 9.1, 0.25), 2)  # at which a stroke's surroundings are looked at
DIFFERENT = 0.5  # standard deviations by which they differ from it, at about the width of its region
TEXTURE_WINDOW = 7  # shrunk pixels
# Detail is needed if without it two classes are confused so many times as often, and by so much more again.
CONFUSED, SLACK = 2, 0.05


class Points(NamedTuple):
    """Painted pixels, in the order of their examples. Each has shape (points,)."""

    examples: Array
    rows: Array
    columns: Array
    labels: Array

    def read(self, example: int, planes: list[Array], shrink: int = 1, move: Array | float = 0) -> Array:
        """The values of an example's planes at its points, as (points, planes). `move` is in pixels, right + down j."""
        own = self.examples == example
        moved = (self.columns + 1j * self.rows + move)[own]
        rows, columns = (
            ((places + 0.5) // shrink).astype(int).clip(0, side - 1)
            for places, side in zip((moved.imag, moved.real), planes[0].shape, strict=True)
        )
        return np.column_stack([plane[rows, columns] for plane in planes]).astype(float)


def draw_points(examples: Examples, rng: "np.random.Generator") -> Points:
    found = []
    for label in np.flatnonzero(examples.areas.sum(0)).tolist():
        for index, count in Counter(systematic(examples.areas[:, label], POINTS, rng).tolist()).items():
            cell = examples.cells[index]
            rows, columns = examples.pixels_of(cell, label)
            chosen = rng.integers(len(rows), size=count)
            found.append([np.full(count, cell.example), rows[chosen], columns[chosen], np.full(count, label)])
    return Points(*np.hstack(sorted(found, key=lambda part: part[0][0])))


def _separation(rows: Array, others: Array | None = None) -> float:
    """Mahalanobis's distance, in standard deviations, from the mean of some rows to that of `others`, or to zero."""
    apart = rows.mean(0) - (0 if others is None else others.mean(0))
    scatter = np.mean([np.cov(some.T) for some in (rows, others) if some is not None], axis=0)
    return math.sqrt(max(apart @ np.linalg.solve(scatter + np.diag(0.01 * scatter.diagonal() + 1e-4), apart), 0))


def _confusion(rows: Array, others: Array) -> float:
    """The share of two sets of rows that a straight cut would get wrong, if they were normal."""
    return math.erfc(_separation(rows, others) / math.sqrt(8)) / 2


def outlined_widths(examples: Examples) -> dict[int, float]:
    """For each class that meets another, twice its area over the length of its outline: a stripe's own width."""
    outlines = np.sum([examples.outlines(example) for example in range(len(examples.labels))], axis=0)
    return {label: 2 * area / outlines[label] for label, area in enumerate(examples.areas.sum(0)) if outlines[label]}


def stroked_widths(examples: Examples, inputs: Sequence[Tree], points: Points) -> dict[int, float]:
    """For each class, how far from its strokes the image begins to look otherwise than under them."""
    turns = np.exp(2j * np.pi * np.random.default_rng(0).random(len(points.labels)))
    seen = []
    for example in np.unique(points.examples):
        greys = list(map(Evaluator(examples.images[example]), inputs))
        planes = [plane for grey in greys for plane in (blur(grey, 3), deviation(grey, 3))]
        seen.append([points.read(example, planes, move=radius * turns) for radius in (0, *RADII)])
    under, *around = np.concatenate(seen, axis=1)
    widths = {}
    for label in np.unique(points.labels).tolist():
        differs = [_separation((values - under)[points.labels == label]) > DIFFERENT for values in around]
        widths[label] = float(RADII[[*differs[:-1], True].index(True)])
    return widths


def _textures(grey: Array, octave: int, shrink: int) -> list[Array]:
    """How rough the image is across, down and in all, when shrunk by `octave`, at each pixel as shrunk by `shrink`."""
    seen = shrunk(grey, octave)
    means = [cv2.blur(seen, window, borderType=cv2.BORDER_REPLICATE) for window in ((3, 1), (1, 3), (3, 3))]
    details = (cv2.convertScaleAbs(cv2.absdiff(seen, mean), alpha=4) for mean in means)
    return [box_blur(shrunk(detail, shrink / octave), TEXTURE_WINDOW) for detail in details]


def needs_detail(examples: Examples, inputs: Sequence[Tree], points: Points, shrink: int) -> bool:
    """Whether any two classes are told apart by a texture that shrinking would smooth away."""
    finer = [2**power for power in range((shrink - 1).bit_length())]
    kept, lost = [], []
    for example in np.unique(points.examples):
        greys = list(map(Evaluator(examples.images[example]), inputs))
        levels = [box_blur(shrunk(grey, shrink), size) for grey in greys for size in (1, 3, TEXTURE_WINDOW)]
        coarse, *fine = (
            np.log(4 + points.read(example, [one for grey in greys for one in _textures(grey, octave, shrink)], shrink))
            for octave in (shrink, *finer)
        )
        kept.append(np.hstack([points.read(example, levels, shrink), coarse]))
        lost.append(np.hstack(fine))
    both = np.vstack(kept), np.hstack([np.vstack(kept), np.vstack(lost)])
    for pair in itertools.combinations(np.unique(points.labels), 2):
        without, whole = (_confusion(*(rows[points.labels == label] for label in pair)) for rows in both)
        if without > CONFUSED * whole + SLACK:
            return True
    return False


def find_shrink(examples: Examples, inputs: Sequence[Tree]) -> int:
    """How many times to shrink the examples, of which trees read the `inputs`."""
    points = draw_points(examples, np.random.default_rng(0))
    widths = {} if examples.are_strokes else outlined_widths(examples)
    if not any(widths):  # no class but the background has an outline
        widths = stroked_widths(examples, inputs, points)
    usual = np.median([width for label, width in widths.items() if label])
    side = np.median([math.sqrt(labels.size) for labels in examples.labels])
    for_a_wide_view = max(2, (FROM_STROKES if examples.are_strokes else 1) * math.sqrt(usual))
    most = min(min(widths.values()) / THINNEST, for_a_wide_view, side / LEAST_SIDE)
    possible = [shrink for shrink in SHRINKS[::-1] if 1 < shrink <= most]
    return next((shrink for shrink in possible if not needs_detail(examples, inputs, points, shrink)), 1)
