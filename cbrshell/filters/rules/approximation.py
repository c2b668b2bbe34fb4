"""The paper's two ways of turning a matrix into rules: with two MBPNs, and with two Unit RBFs."""

from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.filter import Filter
from cbrshell.filters.matrix import BLACK, GREY, WHITE, Matrix, Model, as_matrix
from cbrshell.jobs import streams
from cbrshell.nets.backprop import BackpropNet
from cbrshell.nets.rbf import UnitRbf, unit_rbf
from cbrshell.support.arrays import Array
from cbrshell.support.checks import choice, instance, whole
from cbrshell.support.lazy import cv2
from cbrshell.support.threads import spread

METHODS = ("unit-rbf", "mbpn")
# The paper's settings.
SAMPLES = CYCLES = 500
MBPN_SIZES = [4, 10, 1]
CENTRES = 3000


def two_images(cells: Array, clean: bool = False) -> tuple[Array, Array]:
    """The paper's I1, white only where the matrix is white, and I2, black only where it is black; true is white."""
    second = cells >= GREY
    if clean:  # join scattered black dots into small clusters, and drop the lone ones
        opened = cv2.morphologyEx(second.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        second = cv2.morphologyEx(opened, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0
    return cells > GREY, second


def join_mbpn_images(first: Array, second: Array) -> Array:
    """The paper's Table 1, for images true where white. White wins a conflict: black dots surround white regions."""
    return np.where(first, WHITE, np.where(second, GREY, BLACK)).astype(np.uint8)


def join_rbf_images(first: Array, second: Array) -> Array:
    """The paper's Table 2, for two recalled Unit RBF images of grey values."""
    where_first_is_white = np.where(second > GREY, np.maximum(first, second), first)
    return np.where(first > GREY, where_first_is_white, np.where(second > GREY, GREY, np.minimum(first, second)))


def as_recall_image(sums: Array) -> Array:
    """o(x) as grey values: above 127 on its positive support, and saturated at 1 and -1."""
    levels = GREY + np.where(sums > 0, np.ceil(128 * sums), np.minimum(np.floor(127 * sums), -1))
    return levels.clip(0, 255).astype(np.uint8)


class _TwoNets(Model):
    fields = ("first", "second")
    member: type

    def __init__(self, first: Any, second: Any) -> None:
        self.first, self.second = (
            instance("a net of the rules", net, self.member, "of their kind") for net in (first, second)
        )


class RbfRules(_TwoNets):
    """Fuzzy rules: a Unit RBF for I1, whose positive terms are patches of background, and one for I2."""

    kind = "unit-rbf-rules"
    member = UnitRbf

    def recall(self) -> Array:
        return join_rbf_images(as_recall_image(self.first.surface()), as_recall_image(self.second.surface()))

    def lines(self, axes: Array, found: str) -> list[list[str]]:
        def rules(net: UnitRbf, sign: int, verdict: str) -> list[str]:
            centres = np.rint((np.floor(256 * net.centres) - axes[:, 1]) / axes[:, 0]).astype(int)
            widths = 256 / np.sqrt(net.indices) / np.sqrt(abs(axes[:, 0].prod()))
            return [
                f"if (op1, op2) is ({x}, {y})-like then {'' if own == sign else 'not '}{verdict}  [within {width:.0f}]"
                for (x, y), width, own in zip(centres, widths, net.signs, strict=True)
            ]

        return [rules(self.second, -1, found), rules(self.first, 1, "background")]


def mbpn_inputs(places: Array) -> Array:
    """(x, y, x², y²) for cells given by their flat indices, with x and y from -1 to 1."""
    points = np.column_stack(np.divmod(places, 256)).astype(np.float32) / np.float32(127.5) - 1
    return np.hstack([points, points**2])


class MbpnRules(_TwoNets):
    """Crisp rules: each hidden unit of the nets for I1 and I2 is an inequality of second order."""

    kind = "mbpn-rules"
    member = BackpropNet

    def __init__(self, first: BackpropNet, second: BackpropNet) -> None:
        super().__init__(first, second)
        if first.sizes != MBPN_SIZES or second.sizes != MBPN_SIZES:
            raise CbrError("the nets of MBPN rules must be 4-10-1")

    def recall(self) -> Array:
        inputs = mbpn_inputs(np.arange(65536))
        return join_mbpn_images(*(net.judge(inputs).reshape(256, 256) > 0.5 for net in (self.first, self.second)))

    def lines(self, axes: Array, found: str) -> list[list[str]]:
        gain, offset = axes[:, 0] / 127.5, axes[:, 1] / 127.5 - 1

        def rules(net: BackpropNet, sign: int, verdict: str) -> list[str]:
            (weights, biases), (votes, bias) = net.layers
            lines = [f"{verdict} where the points below add up to more than {-sign * bias[0]:.3f}:"]
            for unit in np.argsort(-abs(votes[:, 0])):
                linear, square = weights[:2, unit], weights[2:, unit]
                factors = [*(square * gain**2), *((linear + 2 * square * offset) * gain)]
                terms = " ".join(f"{factor:+.5g} {name}" for factor, name in zip(factors, _TERMS, strict=True))
                level = -(biases[unit] + linear @ offset + square @ offset**2)
                lines.append(f"if {terms} > {level:.5g} then {sign * votes[unit, 0]:+.3f} for {verdict}")
            return lines

        return [rules(self.second, -1, found), rules(self.first, 1, "background")]


_TERMS = ("op1^2", "op2^2", "op1", "op2")


def train_mbpn(image: Array, seed: tuple[int, ...], cycles: int = CYCLES) -> BackpropNet:
    """The paper's 4-10-1 net, trained pattern by pattern on 500 random positions of a binary image."""
    rng = np.random.default_rng(seed)
    places = rng.integers(65536, size=SAMPLES)
    net = BackpropNet(MBPN_SIZES, "sigmoid", loss="squared", optimizer="sgd", rate=0.2, seed=rng)
    order = rng.permuted(np.tile(np.arange(SAMPLES), (cycles, 1)), axis=1).reshape(-1, 1)
    net.learn(mbpn_inputs(places), image.reshape(-1, 1)[places].astype(np.float32), order)
    return net


def rules_for(
    cells: Array, by: str, steps: int | None = None, terms: int | None = None, clean: bool = False, seed: int = 0
) -> Model:
    """Rules for uint8 cells of shape (256, 256). The options are those of `approximate`."""
    images = two_images(cells, clean)
    if by == "mbpn":
        return MbpnRules(*spread(lambda side: train_mbpn(images[side], (seed, side), steps or CYCLES), (0, 1)))
    nets = (unit_rbf(image, steps or CENTRES) for image in images)
    return RbfRules(*(net if terms is None else net.first(terms) for net in nets))


def approximate(
    subject: Filter | Matrix | Array,
    by: str = "unit-rbf",
    steps: int | None = None,
    terms: int | None = None,
    clean: bool = False,
    seed: streams.Seed = None,
) -> Any:
    """A filter, or a matrix, whose cells come from rules: fuzzy ones by :unit-rbf, crisp ones by :mbpn.

    `steps` is the number of Unit RBF centres (3,000) or of MBPN cycles (500). `terms` keeps only the first terms of
    each Unit RBF. `clean` first opens and closes I2, as the paper does for matrices with scattered black dots.

    Example:
        (approximate f :by :unit-rbf :terms 40)
    """
    by, seed = choice("by", by, METHODS), streams.draw_seed(seed)
    steps = None if steps is None else whole("steps", steps, 1, 100_000 if by == "unit-rbf" else 20_000)
    if terms is not None and by == "mbpn":
        raise CbrError(":terms belongs to :unit-rbf; an MBPN always has ten hidden units")

    def approximated(matrix: Matrix) -> Matrix:
        model = rules_for(matrix.cells, by, steps, terms, clean, seed)
        return matrix.changed(cells=model.recall(), model=model)

    if not isinstance(subject, Filter):
        return approximated(as_matrix(subject))
    result = subject.with_matrices(spread(approximated, subject.matrices))
    settings = {"by": by, "steps": steps, "terms": terms, "clean": bool(clean)}
    result.provenance = (*subject.provenance, {"job": "approximate", "seed": seed, **settings})
    return result
