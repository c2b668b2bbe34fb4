"""A filter: a list of lookups that vote, applied in tiles."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters import trees
from cbrshell.filters.inputs import channel_counts, check_channels, checked_names
from cbrshell.filters.matrix import Matrix
from cbrshell.filters.operations.registry import find
from cbrshell.filters.trees import Evaluator, Pair, Tree
from cbrshell.filters.votes import Voter, as_scores, count_votes, vote_level, winners
from cbrshell.images.depth import as_image
from cbrshell.images.paint import MAX_CLASSES, Paint, default_colours
from cbrshell.images.scaling import Scaling
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.attributes import Checks, Guarded, unchecked
from cbrshell.support.checks import finite, instance, number, whole
from cbrshell.support.lazy import deferred
from cbrshell.support.threads import spread

own_definitions = deferred("cbrshell.filters.operations.definitions")

MAX_MATRICES = 1024
TILE = 1100  # pixels on a side: large beside the halo, small enough that a tile's results stay in the cache
WORTH_SHARING = 30_000  # values in a tile; with fewer, a lookup is less work than handing it to a thread
FIGURES = ("precision", "recall", "f-measure")
USEFUL = 0.15  # how much of the way from marking everything to a perfect F-measure a filter must go


class Lookup(NamedTuple):
    """Two trees and, for each class but the background, a matrix that is indexed by their results."""

    first: Tree
    second: Tree
    matrices: tuple[Matrix, ...]

    @property
    def pair(self) -> Pair:
        return self.first, self.second

    @property
    def weight(self) -> float:
        return max(matrix.weight for matrix in self.matrices)


def _checked_lookup(first: Any, second: Any, *matrices: Any) -> Lookup:
    if len(matrices) == 1 and isinstance(matrices[0], tuple):  # a `Lookup`, and not its saved form
        (matrices,) = matrices
    checked = tuple(instance("a matrix", matrix, Matrix, "a matrix") for matrix in matrices)
    return Lookup(trees.check_tree(first), trees.check_tree(second), checked)


class Filter(Saved, Guarded):
    """Call it with an image to get a mask that is true on the foreground or, for more classes, a label image.

    The image has shape (h, w) or (h, w, channels). A mask is bool of shape (h, w); labels are uint8, 0 for background.
    `channels` names the channels that the image must have, if the filter reads them singly.
    `expected` holds the precision, recall and F-measure on pixels that learning held out, where they are known: their
    means over the classes but the background, and as "classes" the F-measure of each, if there are several.
    `population` holds the pairs of trees from which evolution can go on.
    `definitions` tells the user's operations, as they were when the filter was made, from others of their names.
    """

    kind = "filter"
    fields = ("lookups", "threshold", "scaling", "paint", "expected", "population")
    adjustable: Checks = {"threshold": lambda value: number("threshold", value, 0, 1), "provenance": unchecked}

    def __init__(
        self,
        lookups: Iterable[Sequence[Any]],
        threshold: float = 0.5,
        scaling: Scaling | None = None,
        paint: Paint | None = None,
        expected: dict[str, Any] | None = None,
        population: Iterable[Sequence[Any]] = (),
        channels: Sequence[str] | None = None,
        definitions: dict[str, Any] | None = None,
    ) -> None:
        self.lookups = [_checked_lookup(*lookup) for lookup in lookups]
        whole("the number of lookups in a filter", len(self.lookups), 1, MAX_MATRICES)
        whole("the number of matrices in a filter", len(self.matrices), 1, MAX_MATRICES)
        self.classes = whole("the number of classes", len(self.lookups[0].matrices) + 1, 2, MAX_CLASSES)
        self.threshold = number("threshold", threshold, 0, 1)
        self.scaling: Scaling = instance("scaling", scaling or Scaling(), Scaling, "a scaling")
        self.paint: Paint = instance("paint", paint or Paint(default_colours(self.classes)), Paint, "paint")
        if {len(self.paint), *(len(lookup.matrices) + 1 for lookup in self.lookups)} != {self.classes}:
            raise CbrError("each lookup of a filter needs one matrix for each class of its paint but the background")
        self.expected = None if expected is None else _checked_figures(expected, self.classes)
        self.population = [(trees.check_tree(first), trees.check_tree(second)) for first, second in population]
        self.channels = checked_names(channels)
        self._own_operations = {entry.name: entry for entry in trees.operations_in(*self.trees) if not entry.built_in}
        self.definitions = {}
        for name, entry in self._own_operations.items():
            if definitions and name in definitions:
                own_definitions.check_definition(entry, definitions[name])
            self.definitions[name] = (definitions or {}).get(name) or own_definitions.definition_of(entry)

    @property
    def provenance(self) -> tuple[dict[str, Any], ...]:
        return vars(self).get("records", ())

    @provenance.setter
    def provenance(self, records: Iterable[dict[str, Any]]) -> None:
        # Formats 1 and 2 noted the path of an example, which may name a patient or a customer.
        self.records = tuple({key: value for key, value in record.items() if key != "image"} for record in records)

    def data(self) -> dict[str, Any]:
        # A filter must not need one of the user's operations only because an also-ran used it.
        portable = [pair for pair in self.population if all(entry.built_in for entry in trees.operations_in(*pair))]
        lookups = [(*lookup.pair, *lookup.matrices) for lookup in self.lookups]
        optional = {name: getattr(self, name) for name in ("channels", "definitions") if getattr(self, name)}
        return super().data() | {"lookups": lookups, "population": portable} | optional

    def identity(self) -> dict[str, Any]:
        return {name: value for name, value in self.data().items() if name != "definitions"}

    def changed(self, **changes: Any) -> "Filter":
        """A copy with other lookups or another threshold. What was expected of this one does not carry over."""
        other = self.from_data(self.data() | {"expected": None} | changes)
        other.provenance = self.provenance
        return other

    @property
    def matrices(self) -> list[Matrix]:
        """Those of each lookup in turn."""
        return [matrix for lookup in self.lookups for matrix in lookup.matrices]

    def with_matrices(self, matrices: Iterable[Matrix]) -> "Filter":
        """A copy with others in the place of its `matrices`."""
        new = iter(matrices)
        return self.changed(lookups=[(*old.pair, *(next(new) for _ in old.matrices)) for old in self.lookups])

    @property
    def trees(self) -> list[Tree]:
        return trees.members(lookup.pair for lookup in self.lookups)

    @functools.cached_property
    def channel_counts(self) -> list[int]:
        """The numbers of channels that an image may have."""
        return channel_counts(self.trees, self.channels, self.scaling)

    @property
    def cost(self) -> float:
        """Rough time for a pixel, in box blurs."""
        return sum(map(trees.cost, self.trees))

    @property
    def is_useful(self) -> bool:
        """False if, on held-out pixels, it did little better than marking everything."""
        return self.expected is None or self.expected["f-measure"] > USEFUL + (1 - USEFUL) * self.expected["chance"]

    @property
    def estimate(self) -> dict[str, Any]:
        """`expected`, if that says anything of whole images. Strokes avoid the hard pixels, so theirs does not."""
        return {} if not self.expected or "from-strokes" in self.expected else self.expected

    def __call__(self, image: Array, threshold: float | None = None) -> Array:
        level = vote_level(self.threshold if threshold is None else threshold)
        found = self.tiled(image, lambda totals: winners(totals, level))
        return found if self.classes == 2 else self.paint.carried_by(found)

    def scores(self, image: Array) -> Array:
        """How sure it is of each pixel, from 0 to 1: float32 of shape (h, w) or, for more classes, (h, w, classes)."""
        return self.tiled(image, as_scores)

    def prepared(self, image: Array) -> Array:
        """The image in 8 bits, if it has the channels that the filter reads, and the filter can still run."""
        for name, entry in self._own_operations.items():
            if find(name) is not entry:
                own_definitions.check_definition(find(name), self.definitions[name])
        image = as_image(image)
        check_channels(image, self.channel_counts)
        return self.scaling.apply(image)

    def operands(self, image: Array) -> list[tuple[Array, Array]]:
        """The results of both trees of each lookup, as uint8 of shape (h, w)."""
        results = spread(Evaluator(np.ascontiguousarray(self.prepared(image)), self._uses), self.trees)
        return list(zip(results[::2], results[1::2], strict=True))

    @functools.cached_property
    def voters(self) -> list[Voter]:
        """Each lookup's trees, and its votes for each class as int16 of shape (256, 256)."""
        count = len(self.lookups)
        return [(first, second, [one.votes(count) for one in matrices]) for first, second, matrices in self.lookups]

    @functools.cached_property
    def _uses(self) -> dict[Tree, int]:
        return trees.uses(self.trees)

    @functools.cached_property
    def _reach(self) -> float:
        return max(map(trees.reach, self.trees))

    def tiled(self, image: Array, finish: Callable[[list[Array]], Array]) -> Array:
        """`finish` of the summed votes. Each tile is read with a halo, so its pixels are those of the whole."""
        image, voters = self.prepared(image), self.voters
        halo = int(min(self._reach, max(image.shape)))
        one_pixel = finish([np.zeros((1, 1), np.int16)] * (self.classes - 1))
        result = np.empty(image.shape[:2] + one_pixel.shape[2:], one_pixel.dtype)

        def fill(window: tuple[slice, slice]) -> None:
            rows, columns = window
            top, left = max(rows.start - halo, 0), max(columns.start - halo, 0)
            tile = np.ascontiguousarray(image[top : rows.stop + halo, left : columns.stop + halo])
            # Where there are no other tiles to occupy the cores, the lookups of this one share them.
            totals = count_votes(voters, Evaluator(tile, self._uses), shared=tile.size > WORTH_SHARING)
            inner = np.s_[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
            result[window] = finish([votes[inner] for votes in totals])

        spread(fill, _tiles(len(image), image.shape[1], halo))
        return result

    def __repr__(self) -> str:
        steps = trees.operations_in(*self.trees)
        expected = "".join(f" :{key} {value:.2f}" for key, value in self.estimate.items() if key in FIGURES)
        classes = f" :classes {self.classes}" * (self.classes > 2)
        return f"(filter{classes} :lookups {len(self.lookups)} :operations {len(steps)} :cost {self.cost:g}{expected})"


def _checked_figures(expected: dict[str, Any], classes: int) -> dict[str, Any]:
    figures: dict[str, Any] = {key: number(key, expected[key], 0, 1) for key in (*FIGURES, "chance")}
    if classes > 2:
        figures["classes"] = finite("the classes' F-measures", expected["classes"], (classes - 1,), float).tolist()
    return figures | ({"from-strokes": True} if expected.get("from-strokes") else {})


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

    With more than two classes, the last axis has the probability of each, the background first.

    Example:
        (scores f image)
    """
    return as_filter(filter).scores(image)
