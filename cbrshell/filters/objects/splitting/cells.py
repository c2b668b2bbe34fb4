"""The cells of each class: the watershed of its shape, without the holes and bites that mislead it."""

import math

import numpy as np

from cbrshell.filters.objects import kernels
from cbrshell.filters.objects.shapes import raggedness
from cbrshell.filters.objects.splitting.gaps import lost_gaps, without_holes
from cbrshell.filters.objects.splitting.hills import Distances, watershed
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

SMOOTHING = 0.6  # pixels: the deviation of a blur that takes the grid's ripples out of the distances
FINEST_STEP = 1 / 256  # pixels
ENCLOSED = 0.25  # of its outline; a class with less on the background is within the others
LOBED = 1.02  # the raggedness above which a part is searched for notches,
COARSENESS = 0.8  # besides what the grid adds: this, over its width in pixels
RAGGED = 1.18  # see `shapes.raggedness`; sound cells stay under 1.1
# In a ragged mask, and against the radius or the area of its usual cell:
CLOSING = 0.45  # the reach of the blur that closes bays
BITE = 0.3  # the largest hole that is filled
FRAGMENT = 0.5  # the radius below which a part is no cell
MOST_GROWTH = 2.5  # if mending widens the parts more, it has only filled the gaps of a sheet of cells


def split_cells(classes: Array) -> tuple[Array, list[int]]:
    """An int32 image with a different positive value on each cell, in no order; and the classes that are ragged."""
    present = [label for label in range(1, int(classes.max()) + 1) if (classes == label).any()]
    if present == [1]:  # the labels are the mask, and need no copy
        cells, is_ragged = _cells(classes)
        cells *= classes
        return cells, present * is_ragged
    cells, taken, ragged = np.zeros(classes.shape, np.int32), 0, []
    enclosed = _enclosed(classes, present) if len(present) > 1 else []
    for label in present:
        left, top, width, height = cv2.boundingRect((classes == label).view(np.uint8))
        window = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
        is_in_shape = np.isin(np.arange(256), [label, *([] if label in enclosed else enclosed)]).view(np.uint8)
        hills, is_ragged = _cells(cv2.LUT(classes[window], is_in_shape))
        np.add(hills, taken, out=cells[window], where=classes[window] == label)
        taken += int(hills.max())
        ragged += [label] * is_ragged
    return cells, ragged


def _cells(mask: Array) -> tuple[Array, bool]:
    """The cells of a uint8 mask, numbered, and whether it had to be mended.

    A filter that is out of its depth leaves cells moth-eaten, and each bite makes a neck. Mending would also close the
    gaps in a crowd of sound cells, so it is done only if the parts that are found without it look like no cells.
    """
    parts, numbers, sums = _parts(mask, [])
    is_lobed = raggedness(sums) > LOBED + COARSENESS / np.sqrt(sums[:, kernels.AREA])
    if gaps := lost_gaps(parts, numbers[is_lobed], sums[is_lobed]):
        del parts  # a large image has no room for two
        parts, numbers, sums = _parts(mask, gaps)
    areas = sums[:, kernels.AREA]
    are_threads = 2 * areas.sum() < np.count_nonzero(mask)
    if are_threads or np.average(raggedness(sums), weights=areas) < RAGGED:
        return parts, False
    del parts
    distances, before = _distances(_mended(mask)), math.sqrt(np.average(areas, weights=areas) / np.pi)
    radius = _usual_radius(distances)
    if radius < MOST_GROWTH * before:
        return watershed(distances, FRAGMENT * radius)[0], True
    del distances
    return _parts(mask, gaps)[0], False


def _parts(mask: Array, gaps: list[tuple[int, int]]) -> tuple[Array, Array, Array]:
    """The watershed once some gaps are opened; and the numbers and sums of its parts, but for threads."""
    filled = without_holes(mask.copy())
    for gap in gaps:
        filled[gap] = 0
    distances = _distances(filled)
    del filled
    for gap in gaps:
        distances.steps[gap] = 1  # it stays in one of the cells
    parts, is_thread = watershed(distances)
    del distances
    parts *= mask
    sums = kernels.outline_sums(parts, len(is_thread))
    places = np.flatnonzero((sums[:, kernels.AREA] > 0) & ~is_thread)
    return parts, places + 1, sums[places]


def _usual_radius(distances: Distances) -> float:
    """In a disc, the mean distance from the outline is a third of the radius."""
    return 3 * (distances.step * distances.steps.sum(dtype=float) / np.count_nonzero(distances.steps) - 0.5)


def _mended(mask: Array) -> Array:
    radius = _usual_radius(_distances(without_holes(mask.copy())))
    side = 2 * round(CLOSING * radius) + 1
    closed = mask | (cv2.blur(mask * np.uint8(255), (side, side)) > 127)
    return without_holes(closed, BITE * np.pi * radius**2)


def _enclosed(classes: Array, present: list[int]) -> list[int]:
    """The classes that lie within others, as nuclei do in cytoplasm. They fill the shapes of those around them."""
    square = np.ones((3, 3), np.uint8)
    is_outline = cv2.morphologyEx(classes, cv2.MORPH_GRADIENT, square) > 0
    outlines, is_exposed = classes[is_outline], cv2.erode(classes, square)[is_outline] == 0
    return [label for label in present if is_exposed[outlines == label].mean() < ENCLOSED]


def _distances(filled: Array) -> Distances:
    """From the outline. The image's edge is no outline, so a cell that it cuts stays one hill."""
    distances = cv2.distanceTransform(filled, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    np.minimum(distances, sum(filled.shape), out=distances)  # without any background they are huge
    cv2.GaussianBlur(distances, (5, 5), SMOOTHING, dst=distances, borderType=cv2.BORDER_REPLICATE)
    step = max(FINEST_STEP, float(distances.max()) / np.iinfo(np.uint16).max)
    distances *= filled
    return Distances(np.divide(distances, step, out=np.empty(filled.shape, np.uint16), casting="unsafe"), step)
