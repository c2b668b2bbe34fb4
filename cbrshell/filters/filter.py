"""A filter: a list of lookups that vote."""

import copy
import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from cbrshell.errors import CbrError
from cbrshell.filters import trees
from cbrshell.filters.applying.election import Election, Finish
from cbrshell.filters.applying.resampling import shrunk
from cbrshell.filters.inputs import channel_counts, check_channels, checked_names
from cbrshell.filters.matrix import Matrix
from cbrshell.filters.net import saved_net
from cbrshell.filters.net.saved_net import FilterNet
from cbrshell.filters.operations.registry import find
from cbrshell.filters.trees import Pair, Tree
from cbrshell.filters.votes import Voter, as_scores, vote_level, winners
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

MAX_MATRICES, MAX_NETS = 1024, 64
MAX_SHRINK = 256  # and an image is enlarged by no more either
FIGURES = ("precision", "recall", "f-measure")
USEFUL = 0.15  # how much of the way from marking everything to a perfect F-measure a filter must go
SAME_SCALE = 0.02  # pixel sizes that differ by a smaller share are one calibration, rounded in two ways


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

    def with_scores(self, numbers: dict[int, int]) -> "Lookup":
        """The lookup with each of the nets' scores under its new number."""
        return Lookup(trees.with_scores(self.first, numbers), trees.with_scores(self.second, numbers), self.matrices)


def _checked_lookup(first: Any, second: Any, *matrices: Any) -> Lookup:
    if len(matrices) == 1 and isinstance(matrices[0], tuple):  # a `Lookup`, and not its saved form
        (matrices,) = matrices
    checked = tuple(instance("a matrix", matrix, Matrix, "a matrix") for matrix in matrices)
    return Lookup(trees.check_tree(first), trees.check_tree(second), checked)


class Filter(Saved, Guarded):
    """Call it with an image to get a mask that is true on the foreground or, for more classes, a label image.

    The image has shape (h, w) or (h, w, channels). A mask is bool of shape (h, w); labels are uint8, 0 for background.
    `channels` names the channels that the image must have, if the filter reads them singly.
    `nets` are the trained operations whose scores its trees read. It works on the image shrunk `shrink` times.
    `pixel_size` is that of its examples in metres, if their files gave one.
    `expected` holds the precision, recall and F-measure on regions that learning held out, where they are known: their
    means over the classes but the background, as "classes" the F-measure of each, if there are several, as "range"
    where the F-measure on new images is likely to lie, and as "shares" each lookup's share of the votes.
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
        nets: Sequence[FilterNet] = (),
        shrink: float = 1,
        pixel_size: float | None = None,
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
        self.lookups, self.nets = _with_nets_in_use(self.lookups, nets)
        self.shrink = number("shrink", shrink, 1 / MAX_SHRINK, MAX_SHRINK)
        self.pixel_size = None if pixel_size is None else number("the pixel size in metres", pixel_size, 1e-15, 1e9)
        self.expected = None if expected is None else _checked_figures(expected, self.classes, len(self.lookups))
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
        names = ["channels", "definitions", "nets", "pixel_size", *["shrink"] * (self.shrink != 1)]
        optional = {name: getattr(self, name) for name in names if getattr(self, name)}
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
        return channel_counts(self.trees, self.nets, self.channels, self.scaling)

    @property
    def cost(self) -> float:
        """Rough time for a pixel of the shrunk image, in box blurs."""
        return sum(map(trees.cost, self.trees)) + saved_net.COST * len(self.nets)

    @property
    def is_useful(self) -> bool:
        """False if, on held-out pixels, it did little better than marking everything."""
        return self.expected is None or self.expected["f-measure"] > USEFUL + (1 - USEFUL) * self.expected["chance"]

    @property
    def estimate(self) -> dict[str, Any]:
        """`expected`, if that says anything of whole images. Strokes avoid the hard pixels, so theirs does not."""
        return {} if not self.expected or "from-strokes" in self.expected else self.expected

    def checked_scale(self, scale: Any) -> float:
        return number("scale", scale, 1 / MAX_SHRINK / self.shrink, MAX_SHRINK / self.shrink)

    def at_scale(self, scale: float) -> "Filter":
        """The filter for images in which things look `scale` times as large as in its examples."""
        scale = self.checked_scale(scale)
        if scale == 1:
            return self
        other = copy.copy(self)
        other.shrink, other.pixel_size = self.shrink * scale, self.pixel_size and self.pixel_size / scale
        return other

    def at_pixel_size(self, metres: float | None) -> "Filter":
        """The filter for images with such pixels; itself, if their size or that of its examples' is unknown."""
        return self.at_scale(scale_between(self.pixel_size, metres))

    def __call__(self, image: Array, threshold: float | None = None, scale: float = 1) -> Array:
        level = vote_level(self.threshold if threshold is None else threshold)
        found = self.at_scale(scale).tiled(image, lambda totals: winners(totals, level))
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
        """The results of both trees of each lookup, as uint8 of the shrunk image's height and width."""
        results = spread(self.election.evaluator(shrunk(self.prepared(image), self.shrink)), self.trees)
        return list(zip(results[::2], results[1::2], strict=True))

    @functools.cached_property
    def voters(self) -> list[Voter]:
        """Each lookup's trees, and its votes for each class as int16 of shape (256, 256)."""
        count = len(self.lookups)
        return [(first, second, [one.votes(count) for one in matrices]) for first, second, matrices in self.lookups]

    @functools.cached_property
    def election(self) -> Election:
        return Election(self.voters, self.nets)

    def tiled(self, image: Array, finish: Finish) -> Array:
        """`finish` of the summed votes of each class, at every pixel."""
        return self.election.held(self.prepared(image), self.shrink, finish)

    def __repr__(self) -> str:
        steps = trees.operations_in(*self.trees)
        expected = "".join(f" :{key} {value:.2f}" for key, value in self.estimate.items() if key in FIGURES)
        classes = f" :classes {self.classes}" * (self.classes > 2)
        parts = f":lookups {len(self.lookups)} :operations {len(steps)}" + f" :nets {len(self.nets)}" * bool(self.nets)
        shrink = f" :shrink {self.shrink:g}" * (self.shrink != 1)
        return f"(filter{classes} {parts}{shrink} :cost {self.cost:g}{expected})"


def _checked_figures(expected: dict[str, Any], classes: int, lookups: int) -> dict[str, Any]:
    figures: dict[str, Any] = {key: number(key, expected[key], 0, 1) for key in (*FIGURES, "chance")}
    lengths = {"classes": classes - 1} if classes > 2 else {}
    lengths |= {name: length for name, length in (("range", 2), ("shares", lookups)) if name in expected}
    for name, length in lengths.items():
        figures[name] = finite(f"the expected {name}", expected[name], (length,), float).tolist()
    return figures | ({"from-strokes": True} if expected.get("from-strokes") else {})


def _with_nets_in_use(lookups: list[Lookup], nets: Sequence[FilterNet]) -> tuple[list[Lookup], list[FilterNet]]:
    """The nets whose scores are read, each once, and the lookups with those scores numbered anew."""
    whole("the number of nets in a filter", len(nets), 0, MAX_NETS)
    scores = saved_net.scores_of([instance("a filter's net", net, FilterNet, "a net") for net in nets])
    read = trees.scores_in(*trees.members(lookup.pair for lookup in lookups))
    if read and read[-1] > len(scores):
        raise CbrError(f"a lookup reads score {read[-1]}, but the filter's nets give {len(scores)}")
    used = list(dict.fromkeys(scores[number - 1][0] for number in read))
    numbers = saved_net.renumbering(nets, used)
    return [lookup.with_scores(numbers) for lookup in lookups], used


def scale_between(learned: float | None, pixel_size: float | None) -> float:
    """How many times as large things look at `pixel_size` as at the `learned` one; 1 if either is unknown."""
    scale = learned / pixel_size if learned and pixel_size else 1
    return scale if abs(scale - 1) > SAME_SCALE else 1


def as_filter(value: Any) -> Filter:
    return instance("the filter", value, Filter, "a filter, such as evolve, learn or load returns")


def scores(filter: Filter, image: Array, scale: float = 1) -> Array:
    """How sure a filter is of each pixel, from 0 to 1. `(f image :threshold 0.3)` marks those above 0.3.

    With more than two classes, the last axis has the probability of each, the background first.
    `scale`, here and in `(f image :scale 2)`, says how many times as large things look as in the examples.

    Example:
        (scores f image)
    """
    return as_filter(filter).at_scale(scale).scores(image)
