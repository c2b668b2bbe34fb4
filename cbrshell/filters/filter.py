"""A filter: a list of lookups that vote, applied in tiles."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cbrshell.filters import trees
from cbrshell.filters.matrix import Matrix
from cbrshell.filters.trees import Evaluator, Pair, Tree
from cbrshell.filters.votes import Voter, as_scores, count_votes, vote_level
from cbrshell.images.depth import Scaling
from cbrshell.images.paint import Paint
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.checks import instance, number, whole
from cbrshell.support.threads import spread

MAX_LOOKUPS = 1024
TILE = 1100  # pixels on a side: large beside the halo, small enough that a tile's results stay in the cache
WORTH_SHARING = 30_000  # values in a tile; with fewer, a lookup is less work than handing it to a thread
USEFUL = 0.15  # how much of the way from marking everything to a perfect F-measure a filter must go


class Lookup(NamedTuple):
    """Two trees, and the matrix that is indexed by their results."""

    first: Tree
    second: Tree
    matrix: Matrix

    @property
    def pair(self) -> Pair:
        return self.first, self.second


class Filter(Saved):
    """Call it with an image to get a mask that is true on the foreground.

    The image has shape (h, w) or (h, w, 3), and the mask is bool of shape (h, w).
    `expected` holds the precision, recall and F-measure on pixels that learning held out, where they are known.
    `population` holds the pairs of trees from which evolution can go on.
    """

    kind = "filter"
    fields = ("lookups", "threshold", "scaling", "paint", "expected", "population")

    def __init__(
        self,
        lookups: Iterable[Sequence[Any]],
        threshold: float = 0.5,
        scaling: Scaling | None = None,
        paint: Paint | None = None,
        expected: dict[str, float] | None = None,
        population: Iterable[Sequence[Any]] = (),
    ) -> None:
        self.lookups = [
            Lookup(trees.check_tree(first), trees.check_tree(second), instance("a matrix", matrix, Matrix, "a matrix"))
            for first, second, matrix in lookups
        ]
        whole("the number of lookups in a filter", len(self.lookups), 1, MAX_LOOKUPS)
        self.threshold = number("threshold", threshold, 0, 1)
        self.scaling: Scaling = instance("scaling", scaling or Scaling(), Scaling, "a scaling")
        self.paint: Paint = instance("paint", paint or Paint(), Paint, "paint")
        keys = ("precision", "recall", "f-measure", "chance")
        self.expected = None if expected is None else {key: number(key, expected[key], 0, 1) for key in keys}
        self.population = [(trees.check_tree(first), trees.check_tree(second)) for first, second in population]

    def data(self) -> dict[str, Any]:
        # A filter must not need one of the user's operations only because an also-ran used it.
        portable = [pair for pair in self.population if all(entry.built_in for entry in trees.operations_in(*pair))]
        return super().data() | {"population": portable}

    def changed(self, **changes: Any) -> "Filter":
        """A copy with other lookups or another threshold. What was expected of this one does not carry over."""
        other = self.from_data(self.data() | {"expected": None} | changes)
        other.provenance = self.provenance
        return other

    def with_matrices(self, matrices: Iterable[Matrix]) -> "Filter":
        return self.changed(lookups=[(*old.pair, new) for old, new in zip(self.lookups, matrices, strict=True)])

    @property
    def trees(self) -> list[Tree]:
        return trees.members(lookup.pair for lookup in self.lookups)

    @property
    def needs_colour(self) -> bool:
        return any(entry.colour for entry in trees.operations_in(*self.trees))

    @property
    def cost(self) -> float:
        """Rough time for a pixel, in box blurs."""
        return sum(map(trees.cost, self.trees))

    @property
    def is_useful(self) -> bool:
        """False if, on held-out pixels, it did little better than marking everything."""
        return self.expected is None or self.expected["f-measure"] > USEFUL + (1 - USEFUL) * self.expected["chance"]

    def __call__(self, image: Array, threshold: float | None = None) -> Array:
        level = vote_level(self.threshold if threshold is None else threshold)
        return self._tiled(image, bool, lambda votes: votes > level)

    def scores(self, image: Array) -> Array:
        """How sure the filter is of each pixel: float32 of shape (h, w), from 0 to 1. The mask is this, thresholded."""
        return self._tiled(image, np.float32, as_scores)

    def operands(self, image: Array) -> list[tuple[Array, Array]]:
        """The results of both trees of each lookup, as uint8 of shape (h, w)."""
        results = spread(Evaluator(np.ascontiguousarray(self.scaling.apply(image)), self._uses), self.trees)
        return list(zip(results[::2], results[1::2], strict=True))

    @functools.cached_property
    def voters(self) -> list[Voter]:
        """Each lookup's trees, and its votes as int16 of shape (256, 256)."""
        return [(first, second, matrix.votes(len(self.lookups))) for first, second, matrix in self.lookups]

    @functools.cached_property
    def _uses(self) -> dict[Tree, int]:
        return trees.uses(self.trees)

    @functools.cached_property
    def _reach(self) -> float:
        return max(map(trees.reach, self.trees))

    def _tiled(self, image: Array, dtype: type, finish: Callable[[Array], Array]) -> Array:
        """`finish` of the summed votes. Each tile is read with a halo, so its pixels are those of the whole."""
        image, voters = self.scaling.apply(image), self.voters
        halo = int(min(self._reach, max(image.shape)))
        result: Array = np.empty(image.shape[:2], dtype)

        def fill(window: tuple[slice, slice]) -> None:
            rows, columns = window
            top, left = max(rows.start - halo, 0), max(columns.start - halo, 0)
            tile = np.ascontiguousarray(image[top : rows.stop + halo, left : columns.stop + halo])
            # Where there are no other tiles to occupy the cores, the lookups of this one share them.
            votes = count_votes(voters, Evaluator(tile, self._uses), shared=tile.size > WORTH_SHARING)
            inner = votes[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
            result[window] = finish(inner)

        spread(fill, _tiles(len(image), image.shape[1], halo))
        return result

    def __repr__(self) -> str:
        steps = trees.operations_in(*self.trees)
        expected = "".join(f" :{key} {value:.2f}" for key, value in (self.expected or {}).items() if key != "chance")
        return f"(filter :lookups {len(self.lookups)} :operations {len(steps)} :cost {self.cost:g}{expected})"


def _tiles(height: int, width: int, halo: int) -> list[tuple[slice, slice]]:
    """The rows and columns of tiles of nearly one size that cover an image."""
    side = max(TILE, 4 * halo)  # or most of the work would go into halos
    down, across = math.ceil(height / side), math.ceil(width / side)
    if down * across > 1 and down * across % 2:  # one more along the longer side, for two cores to share evenly
        down, across = (down + 1, across) if height > width else (down, across + 1)
    rows, columns = (np.linspace(0, size, count + 1).astype(int) for size, count in ((height, down), (width, across)))
    return [(slice(*rows[i : i + 2]), slice(*columns[j : j + 2])) for i in range(down) for j in range(across)]


def as_filter(value: Any) -> Filter:
    return instance("the filter", value, Filter, "a filter, such as evolve, learn or load returns")


def scores(filter: Filter, image: Array) -> Array:
    """How sure a filter is of each pixel, from 0 to 1. `(f image :threshold 0.3)` marks those above 0.3.

    Example:
        (scores f image)
    """
    return as_filter(filter).scores(image)
