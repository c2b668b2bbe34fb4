"""Holes and notches: a hole within a cell would split it, and cells that overlap have lost the gap between them."""

import math

import numpy as np

from cbrshell.filters.objects import kernels
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

PINHOLE = 0.03  # of a cell's area
FEW_CELLS = 40  # discs as wide as its deepest notch; the small holes of a larger clump may be all that parts its cells
NOTCH = 0.2  # of a cell's radius; an outline with none so deep is that of one cell
LOBE = 0.13  # of the radius of a disc of its area; a part with a few notches so deep is as many cells
GRID = 0.7  # pixels: the notches that the grid makes in any outline


def without_holes(mask: Array, up_to: float = 0) -> Array:
    """The mask, changed in place, without the holes within cells. The gaps in a clump stay, if larger than `up_to`."""
    outlines, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    holes_of: dict[int, list[Array]] = {}
    parents = family[0, :, 3]
    for hole in np.flatnonzero(parents >= 0):
        holes_of.setdefault(parents[hole], []).append(outlines[hole])
    for parent, holes in holes_of.items():
        outline, sizes = outlines[parent], [cv2.contourArea(hole) for hole in holes]
        edge = sum(cv2.arcLength(each, True) for each in (outline, *holes))
        area = cv2.contourArea(outline) - sum(sizes)
        radius = min(
            2 * area / edge, math.sqrt(abs(area) / len(holes))
        )  # of a cell, if these are the gaps between many
        is_sheet = any(np.equal(cv2.boundingRect(outline)[:1:-1], mask.shape))  # whose outline is the image's
        notch = _notches(outline)[1].max(initial=0)
        largest = PINHOLE * np.pi * radius**2 if area < FEW_CELLS * np.pi * notch**2 else 0
        if notch <= GRID + NOTCH * radius and not is_sheet:
            largest = np.inf
        cv2.fillPoly(mask, [hole for hole, size in zip(holes, sizes, strict=True) if size <= max(largest, up_to)], 1)
    return mask


def lost_gaps(parts: Array, numbers: Array, sums: Array) -> list[tuple[int, int]]:
    """The row and column of the middle of each of those parts that is shaped like a clover of three or four cells."""
    gaps = []
    boxes = sums[:, [kernels.LEFT, kernels.TOP, kernels.RIGHT, kernels.BOTTOM]].astype(int)
    for number, (left, top, right, bottom), area in zip(numbers, boxes, sums[:, kernels.AREA], strict=True):
        part = (parts[top:bottom, left:right] == number).view(np.uint8)
        outline = max(cv2.findContours(part, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
        points, depths = _notches(outline)
        notches = points[depths > max(LOBE * math.sqrt(area / np.pi), 2 * GRID)]
        if len(notches) in (3, 4):
            x, y = np.rint(notches.mean(0)).astype(int)
            gaps.append((top + y, left + x))
    return gaps


def _notches(outline: Array) -> tuple[Array, Array]:
    """The x and y of the deepest point of each bay between an outline and its convex hull, and its depth."""
    corners = np.sort(cv2.convexHull(outline, returnPoints=False), axis=0)  # out of order where it touches itself
    bays = cv2.convexityDefects(outline, corners)
    bays = np.empty((0, 4), int) if bays is None else bays.reshape(-1, 4)
    return outline.reshape(-1, 2)[bays[:, 2]], bays[:, 3] / 256  # OpenCV gives depths in 256ths
