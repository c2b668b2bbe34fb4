"""The pixels of outlines, as ImageJ takes them: those whose centres are inside."""

import itertools
import math

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.goals.annotations.shapes import MAX_LAYERS, Patch, Size, box_round
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

CURVE_STEPS = 32
MAX_CROSSINGS = 20_000_000  # of an outline with the rows of its image
_SWEEPS, _LEAST_STEP = 30, 0.001
_NUDGE = 1e-8  # a centre that is on an edge counts as left of it


def filled(paths: list[Array], size: Size) -> Patch:
    """The inside of closed paths, by the even-odd rule, so that one within another is a hole."""
    starts, ends = np.vstack(paths), np.vstack([np.roll(path, -1, axis=0) for path in paths])
    top, left, height, width = box_round(starts, 0, size)
    first, last = np.sort(
        np.floor(np.array([starts[:, 1], ends[:, 1]]) + 0.5).clip(top, top + height).astype(int), axis=0
    )
    counts = last - first
    if counts.sum() > MAX_CROSSINGS:
        raise CbrError(f"an outline crosses rows more than {MAX_CROSSINGS:,} times")
    edges = np.repeat(np.arange(len(starts)), counts)
    rows = np.arange(len(edges)) - np.repeat(np.cumsum(counts) - counts - first, counts)
    (x, y), (across, down) = starts[edges].T, (ends - starts)[edges].T
    columns = np.floor(x + (rows + 0.5 - y) * across / down + 0.5 + _NUDGE).clip(left, left + width).astype(int)
    flips = np.zeros((height, width + 1), bool)
    np.logical_xor.at(flips, (rows - top, columns - left), True)
    return Patch(top, left, np.logical_xor.accumulate(flips, axis=1)[:, :-1])


def rounded_box(corners: Array, rounding: Array, size: Size) -> Patch:
    """A rectangle whose corners are quarters of an ellipse with the diameters `rounding`."""
    top, left, height, width = box_round(corners, 0, size)
    halves = np.ptp(corners, axis=0) / 2
    radii = np.minimum(rounding / 2, halves).clip(_NUDGE)
    across, down = (
        ((np.abs(np.arange(start, start + count) + 0.5 - centre) - half + radius).clip(0) / radius) ** 2
        for start, count, centre, half, radius in zip(
            (left, top), (width, height), corners.mean(0), halves, radii, strict=True
        )
    )
    return Patch(top, left, across <= 1 - down[:, None])


def curve(controls: Array) -> Array:
    """Points along a Bezier curve, but for its first."""
    along, degree = np.linspace(0, 1, CURVE_STEPS + 1)[1:, None], len(controls) - 1
    terms = [math.comb(degree, k) * along**k * (1 - along) ** (degree - k) * point for k, point in enumerate(controls)]
    return np.sum(terms, axis=0)


def spline(knots: Array, is_closed: bool) -> Array:
    """Points along ImageJ's cubic spline, whose parameter advances by the square root of each distance."""
    knots = np.vstack([knots, knots[:1]]) if is_closed else knots
    chords = np.diff(knots, axis=0)
    steps = np.sqrt(np.linalg.norm(chords, axis=1, keepdims=True)).clip(_LEAST_STEP)
    earlier = np.roll(steps, 1, axis=0)
    turns, bends = 6 * (chords / steps - np.roll(chords / steps, 1, axis=0)), np.zeros_like(chords)
    for _ in range(_SWEEPS):  # Jacobi's method gives the second derivatives, and halves their error each time
        bends = (turns - earlier * np.roll(bends, 1, axis=0) - steps * np.roll(bends, -1, axis=0)) / (
            2 * (earlier + steps)
        )
        bends[0] *= is_closed  # an open one is straight at both ends
    along = np.linspace(0, 1, CURVE_STEPS, endpoint=False)[:, None, None]
    sag = ((1 - along) ** 3 - (1 - along)) * bends + (along**3 - along) * np.roll(bends, -1, axis=0)
    points = knots[:-1] + along * chords + sag * steps**2 / 6
    return np.vstack([*points.swapaxes(0, 1), knots[-1:]])


def dots(points: Array, size: Size) -> Patch:
    top, left, height, width = box_round(points, 1, size)
    columns, rows = (np.floor(points) - [left, top]).astype(int).T
    is_within = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    mask = np.zeros((height, width), bool)
    mask[rows[is_within], columns[is_within]] = True
    return Patch(top, left, mask)


def stroke(points: Array, thickness: float, size: Size) -> Patch:
    """A line through the centres of the pixels `points`, which ends flat at the first and last."""
    top, left, height, width = box_round(points, thickness + 1, size)
    mask, points = np.zeros((height, width), np.uint8), points - [left, top]
    if thickness <= 1 and mask.size:
        cv2.polylines(mask, [np.floor(points + 0.5).astype(np.int32)], False, 1)
        return Patch(top, left, mask.view(bool))
    if ((np.abs(np.diff(points, axis=0)) + thickness).clip(0, [width, height]).prod(1)).sum() > MAX_LAYERS * math.prod(
        size
    ):
        raise CbrError(f"a line covers its image more than {MAX_LAYERS:,} times")
    sides: list[Array] = []
    for start, end in itertools.pairwise(points + 0.5):
        if length := math.dist(start, end):
            side = (end - start)[::-1] * [1, -1] * thickness / 2 / length
            joint = [np.array([start + sides[-1], start + side, start - sides[-1], start - side])] if sides else []
            for outline in [np.array([start + side, end + side, end - side, start - side]), *joint]:
                part = filled([outline], (height, width))
                mask[part.box] |= part.mask
            sides.append(side)
    return Patch(top, left, mask.view(bool))
