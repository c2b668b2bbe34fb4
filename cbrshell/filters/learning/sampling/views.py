"""Views: cells of the examples, each with a margin round it, as they are or augmented."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cbrshell.filters.learning.sampling import augmentation
from cbrshell.filters.learning.sampling.examples import CELL, Cell, Examples
from cbrshell.images.depth import channels_of
from cbrshell.images.labels import UNPAINTED, is_marked
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2, deferred

kernels = deferred("cbrshell.filters.learning.kernels")

MARGIN = 40  # unlabelled context round a view: as far as a tree may read
SIDE = CELL + 2 * MARGIN
INNER = (slice(MARGIN, -MARGIN),) * 2
NEARBY = 3 * CELL  # how far from its cell a view can read, when it is turned and zoomed out
WARPED_AT_ONCE = 4  # channels: the most that OpenCV interpolates
ZOOMED, BLEEDING, GRAFTED, CUT_OFF = 0.6, 0.4, 0.65, 0.1  # the shares of varied views that get each of these
SPARSE = 0.15  # foreground that covers more than this is no fault to be moved about
OUTLINED = 0.9  # the share of a cell that must be painted: a stroke inside an object is not the object's outline
# Where a graft covers more of a pixel than the first, it gives the label; than the second, the pixel is not real.
GRAFT_RULES, GRAFT_SHOWS = 0.5, 0.3


def systematic(chances: Array, count: int, rng: "np.random.Generator") -> Array:
    """Systematic sampling: `count` sorted indices, each drawn in proportion to its chance, as evenly as can be."""
    return kernels.systematic(np.ascontiguousarray(chances, np.float32), rng.random(count))


class View(NamedTuple):
    """Each has shape (SIDE, SIDE), unless this is a crop; the image may have channels as well."""

    image: Array  # uint8
    labels: Array  # a class, or UNPAINTED
    parts: Array  # 0, 1 or HELD_OUT
    is_graft: Array


# Makes a view with a `spot` of a cell's example at a `place` of its own, both (x, y), from (cell, linear, spot, place).
# `linear`, of shape (2, 2), takes a step in the view to a step in the example.
Looking = Callable[[Cell, Array, Array, Array], View]


def warped(image: Array, mapping: Array, side: int, method: int, border: int) -> Array:
    if channels_of(image) > WARPED_AT_ONCE:
        parts = image[..., :WARPED_AT_ONCE], image[..., WARPED_AT_ONCE:]
        return np.dstack([warped(part, mapping, side, method, border) for part in parts])
    return cv2.warpAffine(image, mapping, (side, side), flags=method | cv2.WARP_INVERSE_MAP, borderMode=border)


def turn(angle: float) -> Array:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def mapping_near(cell: Cell, linear: Array, spot: Array, place: Array) -> tuple[tuple[slice, slice], Array]:
    """The part of an example that a view of the cell can read, and the affine map from the view into that part."""
    top, left = max(cell.rows.start - NEARBY, 0), max(cell.columns.start - NEARBY, 0)
    nearby = slice(top, cell.rows.stop + NEARBY), slice(left, cell.columns.stop + NEARBY)
    return nearby, np.column_stack([linear, spot - linear @ place - (left, top)])


def _looking_at(examples: Examples, cell: Cell, linear: Array, spot: Array, place: Array, clip: bool = False) -> View:
    """A way of `Looking`. `clip` leaves all but the cell unpainted."""
    nearby, mapping = mapping_near(cell, linear, spot, place)
    image = warped(examples.images[cell.example][nearby], mapping, SIDE, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)

    down, across = (axis.astype(np.float32) for axis in np.ogrid[:SIDE, :SIDE])
    columns, rows = (np.rint(x * across + (y * down + offset)).astype(np.int32) for x, y, offset in mapping.tolist())
    rows, columns, labels = rows + nearby[0].start, columns + nearby[1].start, examples.labels[cell.example]
    tall, wide = (cell.rows, cell.columns) if clip else (slice(0, size) for size in labels.shape)
    inside = (rows >= tall.start) & (rows < tall.stop) & (columns >= wide.start) & (columns < wide.stop)
    labels = np.where(inside, labels[rows * inside, columns * inside], np.uint8(UNPAINTED))
    return View(image, labels, examples.parts(cell.example, rows, columns), np.zeros((SIDE, SIDE), bool))


def _framed(examples: Examples, cell: Cell, rng: "np.random.Generator | None") -> View:
    """The cell as it is; or, given a generator, mirrored and perhaps zoomed."""
    linear, centre = np.eye(2), np.array([cell.columns.start, cell.rows.start]) + (CELL - 1) / 2
    if rng:
        linear *= rng.choice([-1, 1], 2)
    if rng and rng.random() < ZOOMED:
        zoom = np.exp(rng.uniform(-augmentation.ZOOM, augmentation.ZOOM))
        size = np.array([cell.columns.stop - cell.columns.start, cell.rows.stop - cell.rows.start])
        linear /= zoom
        centre += (size - CELL) / 2 + np.maximum(size - CELL / zoom, 0) * rng.uniform(-0.5, 0.5, 2)
    return _looking_at(examples, cell, linear, centre, np.full(2, (SIDE - 1) / 2), clip=True)


def _any_of(pixels: Array, rng: "np.random.Generator") -> Array:
    """(x, y) of one of the true pixels."""
    return np.array(divmod(rng.choice(np.flatnonzero(pixels)), pixels.shape[1])[::-1])


def _donor(view: View, examples: Examples, look: Looking, rng: "np.random.Generator") -> View | None:
    """Some foreground from elsewhere, turned and stretched, placed over the view; None if it cannot be moved."""
    cell = examples.cells[systematic(np.sqrt(examples.foreground), 1, rng)[0]]
    labels, painted = examples.labels[cell.example][cell.rows, cell.columns], view.labels != UNPAINTED
    if cell.foreground > SPARSE * cell.painted or cell.painted < OUTLINED * labels.size or not painted.any():
        return None
    angle = rng.uniform(-np.pi, np.pi)
    stretch = np.exp(rng.uniform(-augmentation.GRAFT_ZOOM, augmentation.GRAFT_ZOOM, 2))
    spot = _any_of(is_marked(labels), rng) + (cell.columns.start, cell.rows.start)
    mirror = rng.choice([-1, 1], 2)
    donor = look(cell, turn(angle) * stretch * mirror, spot, _any_of(painted, rng))
    return donor if np.mean(is_marked(donor.labels)) <= 2 * SPARSE else None


def _with_graft(view: View, donor: View, rng: "np.random.Generator") -> View:
    fault = is_marked(donor.labels)
    image, cover = augmentation.grafted(view.image, donor.image, fault, is_marked(view.labels), rng)
    is_covered = cover > GRAFT_RULES
    labels = np.where(fault & is_covered & (view.labels != UNPAINTED), donor.labels, view.labels)
    return View(image, labels, np.where(is_covered, donor.parts, view.parts), cover > GRAFT_SHOWS)


def view_of(examples: Examples, cell: Cell, rng: "np.random.Generator | None") -> View:
    """The cell as it is; or, given a generator, augmented."""
    view = _framed(examples, cell, rng)
    return varied(view, examples, functools.partial(_looking_at, examples), rng) if rng else view


def varied(view: View, examples: Examples, look: Looking, rng: "np.random.Generator", often: float = 1) -> View:
    """The view relit, and perhaps with bleed-through, a graft or an edge. `often` scales the chances of those."""
    if rng.random() < often * BLEEDING and (donor := _donor(view, examples, look, rng)):
        image = augmentation.with_bleed_through(view.image, donor.image, is_marked(donor.labels), rng)
        view = view._replace(image=image)
    if rng.random() < often * GRAFTED and (donor := _donor(view, examples, look, rng)):
        view = _with_graft(view, donor, rng)
    if rng.random() < often * CUT_OFF:
        image, is_beyond = augmentation.cut_off(view.image, rng)
        is_hidden = is_beyond & is_marked(view.labels)
        view = view._replace(image=image, labels=np.where(is_hidden, np.uint8(UNPAINTED), view.labels))
    # More classes divide the range of brightness more finely, so less change of light leaves them what they are.
    return view._replace(image=augmentation.relit(view.image, rng, strength=1 / (examples.classes - 1)))
