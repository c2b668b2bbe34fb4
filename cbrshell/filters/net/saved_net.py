"""A filter's net as it is saved: what it reads, and its layers in whole numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.net.features import NEUTRAL, Reading, feature_count
from cbrshell.filters.net.unet import WIDTHS, Layer, run_net
from cbrshell.images.depth import MAX_CHANNELS
from cbrshell.images.paint import MAX_CLASSES
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.checks import choice, finite, whole
from cbrshell.support.threads import spread

EXACT = 2**24  # float32 holds every whole number below this
MAX_SHIFT = 20
FIRST_WINDOW = 6  # pixels, which are 3x3 places of the finest level
SCORES_PER_LOG_ODDS = 8
COST = 30  # in box blurs


def layer_shapes(features: int, classes: int) -> list[tuple[int, int, int, int]]:
    """Those of the layers' weights, in the order in which they run."""
    steps = list(zip(WIDTHS, WIDTHS[1:], strict=False))
    down = [(3, 3, fine, coarse) for fine, coarse in steps]
    up = [shape for fine, coarse in steps[::-1] for shape in ((1, 1, coarse, fine), (3, 3, fine, fine))]
    first, last = (FIRST_WINDOW, FIRST_WINDOW, features, WIDTHS[0]), (1, 1, WIDTHS[0], 4 * (classes - 1))
    return [first, *down, (3, 3, WIDTHS[-1], WIDTHS[-1]), *up, last]


def largest_sum(weights: Array, biases: Array) -> float:
    """A bound on a layer's sums, whatever its inputs."""
    largest_input = NEUTRAL if len(weights) == FIRST_WINDOW else 255
    return float((abs(weights.astype(float)).sum((0, 1, 2)) * largest_input + abs(biases.astype(float))).max())


class FilterNet(Saved):
    """Call it with a uint8 image for the score of each class but the background, as `unet.run_net` gives them.

    `reading` is "grey"; "colour", which takes a grey image as one without hues; or the numbers of some channels.
    """

    kind = "filter-net"
    fields = ("reading", "classes", "layers")

    def __init__(self, reading: Reading, classes: int, layers: Sequence[Sequence[Any]]) -> None:
        self.reading, self.classes = _checked_reading(reading), whole("a net's classes", classes, 2, MAX_CLASSES)
        shapes = layer_shapes(feature_count(self.reading), self.classes)
        if len(layers) != len(shapes):
            raise CbrError(f"a filter's net has {len(shapes)} layers, not {len(layers)}")
        self.layers = [_checked_layer(shape, *layer) for shape, layer in zip(shapes, layers, strict=True)]

    @property
    def channels(self) -> list[int]:
        """The numbers of those that it reads singly."""
        return [] if isinstance(self.reading, str) else self.reading

    def with_classes(self, labels: Sequence[int]) -> "FilterNet":
        """The net that scores these of this one's classes, in turn."""
        *inner, (weights, biases, shift) = self.layers
        outputs = np.arange(len(biases)).reshape(4, -1)[:, np.subtract(labels, 1)].ravel()
        return FilterNet(self.reading, len(labels) + 1, [*inner, (weights[..., outputs], biases[outputs], shift)])

    def __call__(self, image: Array) -> list[Array]:
        return run_net(image, self.reading, self.layers, spread)

    def __repr__(self) -> str:
        return f"(filter-net :weights {sum(weights.size for weights, _, _ in self.layers)})"


def scores_of(nets: Sequence[FilterNet]) -> list[tuple[FilterNet, int]]:
    """The net and the label of each score, in the order in which trees number them."""
    return [(net, label) for net in nets for label in range(1, net.classes)]


def renumbering(nets: Sequence[FilterNet], others: Sequence[FilterNet]) -> dict[int, int]:
    """For the number of each score of `nets` that the `others` give too, its number among theirs."""
    theirs = scores_of(others)
    return {number: theirs.index(score) + 1 for number, score in enumerate(scores_of(nets), 1) if score in theirs}


def _checked_reading(reading: Any) -> Reading:
    if not isinstance(reading, list | tuple):
        return choice("what a net reads", reading, ("grey", "colour"))
    whole("the number of channels that a net reads", len(reading), 1, MAX_CHANNELS)
    return [whole("the number of a channel", number, 1, MAX_CHANNELS) for number in reading]


def _checked_layer(shape: tuple[int, ...], weights: Any, biases: Any, shift: Any) -> Layer:
    weights, biases = finite("a layer's weights", weights, shape, float), finite("its biases", biases, shape[3:], float)
    if abs(weights).max() > 127 or largest_sum(weights, biases) >= EXACT:
        raise CbrError("a layer of the filter's net has weights too large to be added exactly")
    return weights.astype(np.int8), biases.astype(np.int32), whole("a layer's shift", shift, 0, MAX_SHIFT)
