"""The 2D-Lookup matrix: black cells are foreground, white cells background, and grey cells abstain."""

import functools
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.votes import VOTES_PER_LOG_ODDS
from cbrshell.images.depth import as_grey
from cbrshell.images.labels import UNPAINTED, as_labels, is_marked
from cbrshell.images.scaling import as_bytes
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.checks import finite, instance, number
from cbrshell.support.lazy import cv2

BLACK, GREY, WHITE = 0, 127, 255
MAX_WEIGHT = 120.0  # keeps the votes of a filter within 16 bits
DEFAULT_WEIGHT = 4.0  # log-odds: pure black is 98% sure
UNMOVED = ((1.0, 0.0), (1.0, 0.0))  # a gain and an offset for each axis


class Model(Saved):
    """Rules that stand for a matrix's pixels."""

    def recall(self) -> Array:
        """The cells that the rules give: uint8 of shape (256, 256)."""
        raise CbrError("these rules cannot be recalled")

    def lines(self, axes: Array, found: str) -> list[list[str]]:
        """The rules in words, in groups, each with its most important first. `found` is what black stands for."""
        return []


class Matrix(Saved):
    """Cells, uint8 of shape (256, 256) and indexed [first tree, second tree], with what is known about them.

    `weight` is the log-odds of foreground that pure black stands for. `seen` is the paper's matrix of the training
    pixels. `model` holds the rules, if the cells came from rules. `axes` holds a gain and an offset for each axis,
    which take an operation's value under new light to the value that it had in training.
    """

    kind = "matrix"
    fields = ("cells", "weight", "seen", "model", "axes")

    def __init__(
        self,
        cells: Any,
        weight: float = DEFAULT_WEIGHT,
        seen: Any = None,
        model: Model | None = None,
        axes: Any = UNMOVED,
    ) -> None:
        self.cells = _checked_cells(cells)
        self.weight = number("a matrix's weight", weight, 0, MAX_WEIGHT)
        self.seen = None if seen is None else _checked_cells(seen)
        self.model = None if model is None else instance("a matrix's model", model, Model, "a set of rules")
        self.axes = finite("a matrix's axes", axes, (2, 2), np.float64)
        if not self.axes[:, 0].all():
            raise CbrError("the gain of a matrix's axis must not be 0")

    def changed(self, **changes: Any) -> "Matrix":
        return Matrix(**self.data() | changes)

    def moved(self, cells: Array) -> Array:
        """`cells` as the operations' values index them now."""
        rows, columns = (np.rint(np.arange(256) * gain + offset).clip(0, 255).astype(int) for gain, offset in self.axes)
        return cells[rows][:, columns]

    @functools.cached_property
    def pixels(self) -> Array:
        """The 256x256 image that is looked up."""
        return _checked_cells(self.moved(self.cells))

    def votes(self, voters: int) -> Array:
        """Each cell's share of the log-odds of foreground, as int16 of shape (256, 256). Only grey gives 0."""
        lean = GREY - np.arange(256)
        strengths = np.rint(abs(lean) * self.weight * VOTES_PER_LOG_ODDS / GREY / voters)
        shares = np.sign(lean) * np.maximum(strengths, self.weight > 0)
        return shares.astype(np.int16)[self.pixels]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.pixels, dtype, copy=copy)

    def __repr__(self) -> str:
        black, grey = np.mean(self.pixels < GREY), np.mean(self.pixels == GREY)
        rules = f" :rules {self.model.kind}" if self.model else ""
        return f"(matrix :black {black:.2f} :grey {grey:.2f} :white {1 - black - grey:.2f}{rules})"


def _checked_cells(cells: Any) -> Array:
    array = np.asarray(cells)
    if array.dtype == bool:
        array = np.where(array, BLACK, WHITE)
    array = finite("a matrix", array, (256, 256), np.uint8 if array.dtype == np.uint8 else np.float64)
    if array.min() < 0 or array.max() > 255:
        raise CbrError("a matrix's cells must be from 0 (black) to 255 (white)")
    array = array.astype(np.uint8)
    array.flags.writeable = False
    return array


def as_matrix(value: Any) -> Matrix:
    return value if isinstance(value, Matrix) else Matrix(value)


def tally(first: Array, second: Array, weights: Array | None = None) -> Array:
    """How often each pair of values occurs in two uint8 arrays of one shape, as an array of shape (256, 256)."""
    return np.bincount(first.ravel().astype(np.intp) << 8 | second.ravel(), weights, 65536).reshape(256, 256)


def by_majority(
    first: Array, second: Array, is_foreground: Array, weights: Array | None = None, window: int = 1
) -> Array:
    """The paper's matrix: each cell takes the class of most of its pixels, and is grey if it has none.

    The arguments have shape (pixels,), and the result is uint8 of shape (256, 256).
    With a wider `window`, the pixels of neighbouring cells count too, which closes the gaps that a small sample leaves.
    """
    weights = np.ones(len(first)) if weights is None else weights
    black, white = (tally(first, second, weights * chosen) for chosen in (is_foreground, ~is_foreground))
    if window > 1:
        black, white = (cv2.GaussianBlur(counts, (window, window), 0) for counts in (black, white))
    return np.where(black > white, BLACK, np.where(white > 0, WHITE, GREY)).astype(np.uint8)


def derive_matrix(first: Array, second: Array, goal: Array) -> Matrix:
    """The paper's matrix for the results of two operations and a goal: black, white, and grey where unseen.

    Every class but the background counts as foreground.

    Example:
        (derive-matrix (black-hat image 9) (blur image 3) goal)
    """
    first, second = operands(first, second)
    labels = as_labels(goal, first.shape)
    painted = labels != UNPAINTED
    cells = by_majority(first[painted], second[painted], is_marked(labels[painted]))
    return Matrix(cells, seen=cells)


def operands(first: Any, second: Any) -> tuple[Array, Array]:
    """A user's two images as uint8 of one shape (h, w)."""
    first, second = as_grey(as_bytes(first)), as_grey(as_bytes(second))
    if first.shape != second.shape:
        raise CbrError(f"a lookup needs two images of one size, not {first.shape} and {second.shape}")
    return first, second
