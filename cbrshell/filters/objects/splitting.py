"""Parting touching cells: a watershed of the distance from the outline, cut only at necks.

Each cell is a hill whose height is its radius. The limits are ratios, so cells of any size are treated alike.
"""

from typing import NamedTuple

import numpy as np

from cbrshell.filters.objects import kernels
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2


class Limits(NamedTuple):
    """When two hills that touch are one object."""

    neck: float = 0.94  # their saddle is over this share of the lower peak,
    dip: float = 0.3  # or less than so many pixels below it, as the pixel grid alone can make it;
    least_radius: float = 1.5  # the lower peak is under so many pixels,
    bud: float = 0.25  # or under this share of the higher


class Thread(NamedTuple):
    """When a clump is a crack or a fibre. A part's length is its area, in discs of its own radius."""

    part: float = 2.2  # its parts are longer than this,
    whole: float = 10.0  # and together longer than this;
    evenness: float = 1.55  # their length times their necks' share of their width is over this;
    cuts: float = 1.2  # and there are no more necks to a part, as there would be in a sheet of cells


LIMITS, THREAD = Limits(), Thread()
SMOOTHING = 0.6  # pixels: the deviation of a blur that takes the grid's ripples out of the distances
PINHOLE = 0.05  # of a cell's area
ENCLOSED = 0.25  # of its outline; a class with less on the background is within the others
NOTCH = 0.3  # of a cell's radius; an outline with none so deep is that of one cell


def split(classes: Array) -> Array:
    """An int32 image with a different positive value on each cell of each class, in no order, and elsewhere 0."""
    cells, taken = np.zeros(classes.shape, np.int32), 0
    present = [label for label in range(1, int(classes.max()) + 1) if (classes == label).any()]
    enclosed = _enclosed(classes, present) if len(present) > 1 else []
    for label in present:
        left, top, width, height = cv2.boundingRect((classes == label).view(np.uint8))
        window = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
        filling = [] if label in enclosed else enclosed
        hills, count = _hills(_distances(classes[window], [label, *filling]), taken)
        np.copyto(cells[window], hills, where=classes[window] == label)
        taken += count
    return cells


def _enclosed(classes: Array, present: list[int]) -> list[int]:
    """The classes that lie within others, as nuclei do in cytoplasm. They fill the shapes of those around them."""
    square = np.ones((3, 3), np.uint8)
    is_outline = cv2.morphologyEx(classes, cv2.MORPH_GRADIENT, square) > 0
    outlines, is_exposed = classes[is_outline], cv2.erode(classes, square)[is_outline] == 0
    return [label for label in present if is_exposed[outlines == label].mean() < ENCLOSED]


def _distances(classes: Array, labels: list[int]) -> Array:
    """From the outline of some classes. The image's edge is no outline, so a cell that it cuts stays one hill."""
    filled = _without_holes(cv2.LUT(classes, np.isin(np.arange(256), labels).view(np.uint8)))
    distances = cv2.distanceTransform(filled, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    np.minimum(distances, sum(filled.shape), out=distances)  # without any background they are huge
    cv2.GaussianBlur(distances, (5, 5), SMOOTHING, dst=distances, borderType=cv2.BORDER_REPLICATE)
    return np.multiply(distances, filled, out=distances)


def _hills(distances: Array, taken: int) -> tuple[Array, int]:
    """The merged hills, with values above `taken`, and how many values that uses."""
    hills = np.empty(distances.shape, np.int32)
    count = kernels.climb(distances, hills)
    peaks, areas = np.zeros((2, count + 1))
    saddles = kernels.survey(distances, hills, peaks, areas)
    highest_first = saddles[np.argsort(-saddles[:, 2], kind="stable")]
    cells = kernels.merge(highest_first, peaks, *LIMITS)
    clumps = kernels.merge(highest_first, peaks, *LIMITS._replace(neck=0.0))
    is_thread = _are_threads(clumps, cells, highest_first, peaks, areas)
    kernels.renumber(hills, np.where(is_thread[clumps], clumps, cells) + np.int32(taken))
    return hills, count


def _are_threads(clumps: Array, cells: Array, saddles: Array, peaks: Array, areas: Array) -> Array:
    """Which clumps are cracks or fibres of uneven width: their parts are long, and join end to end by wide necks."""

    def for_each_clump(hills: Array, values: Array | None = None) -> Array:
        return np.bincount(clumps[hills], values, len(peaks))

    tops = np.unique(cells[1:])
    one, other = np.sort(cells[saddles[:, :2].astype(int)]).T
    _, cuts = np.unique(one.astype(np.int64) * len(peaks) + other, return_index=True)  # the highest of each two cells
    cuts = cuts[one[cuts] != other[cuts]]
    one, other, parts = one[cuts], other[cuts], for_each_clump(tops)
    with np.errstate(invalid="ignore"):  # a clump of one part has no necks, and is left as it is
        length = np.bincount(clumps, areas, len(peaks)) / for_each_clump(tops, np.pi * peaks[tops] ** 2)
        neck = for_each_clump(one, saddles[cuts, 2]) / for_each_clump(one, np.minimum(peaks[one], peaks[other]))
    is_chain = for_each_clump(one) <= THREAD.cuts * parts
    return is_chain & (length > THREAD.part) & (length * neck > THREAD.evenness) & (length * parts > THREAD.whole)


def _without_holes(mask: Array) -> Array:
    """The mask, changed in place, without the holes within cells. The gaps between the cells of a clump stay."""
    outlines, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    holes_of: dict[int, list[Array]] = {}
    parents = family[0, :, 3]
    for hole in np.flatnonzero(parents >= 0):
        holes_of.setdefault(parents[hole], []).append(outlines[hole])
    for parent, holes in holes_of.items():
        outline, sizes = outlines[parent], [cv2.contourArea(hole) for hole in holes]
        edge = sum(cv2.arcLength(each, True) for each in (outline, *holes))
        radius = 2 * (cv2.contourArea(outline) - sum(sizes)) / edge
        largest = PINHOLE * np.pi * radius**2 if _deepest_notch(outline) > 1 + NOTCH * radius else np.inf
        cv2.fillPoly(mask, [hole for hole, size in zip(holes, sizes, strict=True) if size <= largest], 1)
    return mask


def _deepest_notch(outline: Array) -> float:
    """How far an outline gets from its convex hull."""
    hull = cv2.convexHull(outline)
    return max(cv2.pointPolygonTest(hull, point, True) for point in outline.reshape(-1, 2).tolist())
