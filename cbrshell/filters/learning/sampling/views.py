"""Views: cells of the examples, varied, and pooled so that a filter can be fitted to all of them at once."""

from typing import NamedTuple

import numpy as np

from cbrshell.filters.learning.sampling import augmentation
from cbrshell.filters.learning.sampling.examples import CELL, Cell, Examples
from cbrshell.filters.trees import Evaluator, Tree
from cbrshell.images.labels import FOREGROUND, UNPAINTED
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2, deferred
from cbrshell.support.threads import spread

kernels = deferred("cbrshell.filters.learning.kernels")

MARGIN = 32  # unlabelled context round a view, for the operations to read
SIDE = CELL + 2 * MARGIN
INNER = (slice(MARGIN, -MARGIN),) * 2
HAUNTED, GRAFTED, CUT_OFF = 0.4, 0.65, 0.1  # the shares of varied views that get each of these
SPARSE = 0.15  # foreground that covers more than this is no fault to be moved about


def systematic(chances: Array, count: int, rng: "np.random.Generator") -> Array:
    """`count` sorted indices, each drawn in proportion to its chance, as evenly as can be."""
    return kernels.systematic(np.ascontiguousarray(chances, np.float32), rng.random(count))


class View(NamedTuple):
    """All SIDE x SIDE."""

    image: Array
    labels: Array
    parts: Array
    is_graft: Array


def _looking_at(examples: Examples, cell: Cell, linear: Array, spot: Array, place: Array, clip: bool) -> View:
    """A view with the example's `spot` at its `place`, both (x, y); `clip` leaves all but the cell unpainted."""
    top, left = max(cell.rows.start - 3 * CELL, 0), max(cell.columns.start - 3 * CELL, 0)
    nearby = slice(top, cell.rows.stop + 3 * CELL), slice(left, cell.columns.stop + 3 * CELL)
    mapping = np.column_stack([linear, spot - linear @ place - (left, top)])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    image = cv2.warpAffine(
        examples.images[cell.example][nearby], mapping, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )

    down, across = (axis.astype(np.float32) for axis in np.ogrid[:SIDE, :SIDE])
    columns, rows = (np.rint(x * across + (y * down + offset)).astype(np.int32) for x, y, offset in mapping.tolist())
    rows, columns, labels = rows + top, columns + left, examples.labels[cell.example]
    tall, wide = (cell.rows, cell.columns) if clip else (slice(0, size) for size in labels.shape)
    inside = (rows >= tall.start) & (rows < tall.stop) & (columns >= wide.start) & (columns < wide.stop)
    labels = np.where(inside, labels[rows * inside, columns * inside], np.uint8(UNPAINTED))
    return View(image, labels, examples.parts(cell.example, rows, columns), np.zeros((SIDE, SIDE), bool))


def _framed(examples: Examples, cell: Cell, rng: "np.random.Generator | None") -> View:
    """The cell as it is; or, given a generator, mirrored and perhaps zoomed."""
    linear, centre = np.eye(2), np.array([cell.columns.start, cell.rows.start]) + (CELL - 1) / 2
    if rng:
        linear *= rng.choice([-1, 1], 2)
    if rng and rng.random() < 0.6:
        zoom = np.exp(rng.uniform(-augmentation.ZOOM, augmentation.ZOOM))
        size = np.array([cell.columns.stop - cell.columns.start, cell.rows.stop - cell.rows.start])
        linear /= zoom
        centre += (size - CELL) / 2 + np.maximum(size - CELL / zoom, 0) * rng.uniform(-0.5, 0.5, 2)
    return _looking_at(examples, cell, linear, centre, np.full(2, (SIDE - 1) / 2), clip=True)


def _any_of(pixels: Array, rng: "np.random.Generator") -> Array:
    """(x, y) of one of the true pixels."""
    return np.array(divmod(rng.choice(np.flatnonzero(pixels)), pixels.shape[1])[::-1])


def _donor(view: View, examples: Examples, rng: "np.random.Generator") -> View | None:
    """Some foreground from elsewhere, turned and stretched, placed over the view; None if it cannot be moved."""
    cell = examples.cells[systematic(np.sqrt(examples.foreground), 1, rng)[0]]
    labels, painted = examples.labels[cell.example][cell.rows, cell.columns], view.labels != UNPAINTED
    # A stroke inside an object is not the object's outline, so only fully painted cells can give.
    if cell.foreground > SPARSE * cell.painted or cell.painted < 0.9 * labels.size or not painted.any():
        return None
    angle, stretch = (
        rng.uniform(-np.pi, np.pi),
        np.exp(rng.uniform(-augmentation.GRAFT_ZOOM, augmentation.GRAFT_ZOOM, 2)),
    )
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    spot = _any_of(labels == FOREGROUND, rng) + (cell.columns.start, cell.rows.start)
    donor = _looking_at(examples, cell, turn * stretch * rng.choice([-1, 1], 2), spot, _any_of(painted, rng), False)
    return donor if np.mean(donor.labels == FOREGROUND) <= 2 * SPARSE else None


def _with_graft(view: View, donor: View, rng: "np.random.Generator") -> View:
    fault = donor.labels == FOREGROUND
    image, cover = augmentation.grafted(view.image, donor.image, fault, view.labels == FOREGROUND, rng)
    labels = np.where(fault & (cover > 0.5) & (view.labels != UNPAINTED), np.uint8(FOREGROUND), view.labels)
    return View(image, labels, np.where(cover > 0.5, donor.parts, view.parts), cover > 0.3)


def _view(examples: Examples, cell: Cell, rng: "np.random.Generator | None") -> View:
    view = _framed(examples, cell, rng)
    if rng is None:
        return view
    if rng.random() < HAUNTED and (donor := _donor(view, examples, rng)):
        view = view._replace(image=augmentation.haunted(view.image, donor.image, donor.labels == FOREGROUND, rng))
    if rng.random() < GRAFTED and (donor := _donor(view, examples, rng)):
        view = _with_graft(view, donor, rng)
    if rng.random() < CUT_OFF:
        image, is_beyond = augmentation.cut_off(view.image, rng)
        is_hidden = is_beyond & (view.labels == FOREGROUND)
        view = view._replace(image=image, labels=np.where(is_hidden, np.uint8(UNPAINTED), view.labels))
    return view._replace(image=augmentation.relit(view.image, rng))


class Pool:
    """`count` views of cells drawn by `interest`, the share `vary` of them varied.

    Its flat arrays run over the inner pixels of all views in turn.
    """

    def __init__(self, examples: Examples, interest: Array, count: int, vary: float, key: tuple[int, ...]) -> None:
        self.cells = systematic(interest, count, np.random.default_rng(key))
        # Views of one cell are neighbours, so spacing the plain ones evenly gives each cell its share of them.
        plain = np.diff(np.floor(np.arange(count + 1) * (1 - vary))) > 0

        def view(index: int) -> View:
            rng = None if plain[index] else np.random.default_rng((*key, index + 1))
            return _view(examples, examples.cells[self.cells[index]], rng)

        views = spread(view, range(count))
        self.images = [one.image for one in views]
        labels, self.parts, self.is_graft = (
            np.array([one[field][INNER] for one in views]).ravel() for field in (1, 2, 3)
        )
        self.is_foreground, self.is_plain = labels == FOREGROUND, np.repeat(plain, CELL**2)
        # A pixel's weight undoes the favour shown to its cell, so that weighted counts are those of the examples.
        self.weights = np.repeat((interest.max() / interest[self.cells]).astype(np.float32), CELL**2) * (
            labels != UNPAINTED
        )
        grafts, real = (
            float(self.weights[self.is_foreground & kind].sum()) for kind in (self.is_graft, ~self.is_graft)
        )
        if grafts > real:  # grafts must not make a rare fault seem common
            self.weights[self.is_graft] *= real / grafts
        self._values: dict[Tree, Array] = {}

    def values(self, trees: list[Tree]) -> list[Array]:
        """Each tree's result at every inner pixel."""
        missing = [tree for tree in dict.fromkeys(trees) if tree not in self._values]
        results = [np.empty((len(self.images), CELL, CELL), np.uint8) for _ in missing]

        def fill(index: int) -> None:
            evaluate = Evaluator(self.images[index])
            for result, tree in zip(results, missing, strict=True):
                result[index] = evaluate(tree)[INNER]

        if missing:
            spread(fill, range(len(self.images)))
        self._values.update(zip(missing, map(np.ravel, results), strict=True))
        return [self._values[tree] for tree in trees]

    def keep_only(self, trees: list[Tree]) -> None:
        self._values = {tree: self._values[tree] for tree in trees if tree in self._values}
