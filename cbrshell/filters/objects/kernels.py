"""The inner loops that number objects and measure them.

Pixels are joined in a union-find forest that lies in the label image itself, so a large image needs no other memory.
"""

import math

import numpy as np

from cbrshell.support.arrays import Array
from cbrshell.support.compiling import helper, inlined, kernel

NONE = -1  # in a forest, the background. Below it, ~n is a pixel that already has the number n

# The columns of `outline_sums`. Moments are taken about an object's first pixel, which keeps their digits.
AREA, FIRST_X, TOP, LEFT, RIGHT, BOTTOM, X, Y, XX, XY, YY, PERIMETER, ACROSS, DOWN, DIAGONAL = range(15)
SUMS = 15

# Benkrid and Crookes's length of an outline pixel, by 1 + 2 for each such pixel beside it + 10 for each at a corner.
STEPS = np.zeros(50)
STEPS[[5, 7, 15, 17, 25, 27]] = 1
STEPS[[21, 33]] = math.sqrt(2)
STEPS[[13, 23]] = (1 + math.sqrt(2)) / 2


@inlined
def _root(forest: Array, node: int) -> int:
    while forest[node] >= 0 and forest[node] != node:
        parent = forest[node]
        if forest[parent] >= 0:
            forest[node] = forest[parent]
        node = parent
    return node


@helper
def _number(forest: Array) -> int:
    """Turn each tree into one number, from 1 in the order of their first pixels, and return how many there are."""
    count = 0
    for pixel in range(len(forest)):
        if forest[pixel] >= 0:
            root = _root(forest, pixel)
            if forest[root] == root:
                count += 1
                forest[root] = ~count
            forest[pixel] = forest[root]
    for pixel in range(len(forest)):
        forest[pixel] = ~forest[pixel]
    return count


@kernel
def connect(values: Array, labels: Array) -> int:
    """Number, in `labels`, the regions of one nonzero value that hang together by sides or corners, and count them.

    `labels` may be `values` itself.
    """
    height, width = values.shape
    forest, row = labels.reshape(-1), values[0]
    for y in range(height):
        above, row, x = row, values[y].copy(), 0
        while x < width:
            start, value = x, row[x]
            while x < width and row[x] == value:
                x += 1
            first = y * width + start
            parent = first if value else NONE
            for pixel in range(first, y * width + x):
                forest[pixel] = parent
            if value and y:
                was_touching = False
                for column in range(max(start - 1, 0), min(x + 1, width)):
                    if above[column] == value and not was_touching:
                        one, other = _root(forest, first), _root(forest, (y - 1) * width + column)
                        forest[max(one, other)] = min(one, other)
                    was_touching = above[column] == value
    return _number(forest)


@kernel
def climb(heights: Array, labels: Array) -> int:
    """Number the positive pixels by the peak to which the steepest way up leads, and count the peaks."""
    height, width = heights.shape
    for y in range(height):
        for x in range(width):
            own, best, steepest = np.int32(heights[y, x]), y * width + x, -1.0
            if own <= 0:
                labels[y, x] = NONE
                continue
            for v in range(max(y - 1, 0), min(y + 2, height)):
                for u in range(max(x - 1, 0), min(x + 2, width)):
                    slope = (np.int32(heights[v, u]) - own) * (1.0 if u == x or v == y else math.sqrt(0.5))
                    is_up = slope > 0 or (slope == 0 and v * width + u < y * width + x)  # a plateau drains backwards
                    if is_up and slope > steepest:
                        best, steepest = v * width + u, slope
            labels[y, x] = best
    return _number(labels.reshape(-1))


@kernel
def survey(heights: Array, labels: Array, peaks: Array, areas: Array) -> Array:
    """Fill in each hill's peak and area. Return a row for each two that touch: both labels, and their saddle."""
    height, width = labels.shape
    latest = np.full(len(peaks), NONE)  # each hill's saddles are a chain, from its latest back through `earlier`
    saddles, earlier = np.empty((len(peaks), 3)), np.empty(len(peaks), np.int64)
    count = 0
    for y in range(height):
        for x in range(width):
            own = labels[y, x]
            if not own:
                continue
            peaks[own] = max(peaks[own], heights[y, x])
            areas[own] += 1
            for v, u in ((y, x - 1), (y - 1, x - 1), (y - 1, x), (y - 1, x + 1)):
                if v < 0 or not 0 <= u < width or labels[v, u] == own or not labels[v, u]:
                    continue
                low, high = min(own, labels[v, u]), max(own, labels[v, u])
                place = latest[high]
                while place != NONE and saddles[place, 0] != low:
                    place = earlier[place]
                if place == NONE:
                    if count == len(earlier):
                        saddles, earlier = np.concatenate((saddles, saddles)), np.concatenate((earlier, earlier))
                    saddles[count, 0], saddles[count, 1], saddles[count, 2] = low, high, 0
                    place, earlier[count], latest[high] = count, latest[high], count
                    count += 1
                saddles[place, 2] = max(saddles[place, 2], min(heights[y, x], heights[v, u]))
    return saddles[:count]


@kernel
def merge(saddles: Array, peaks: Array, neck: float, dip: float, least_radius: float, bud: float) -> Array:
    """Join hills that are not cells of their own, in the saddles' order, and return the highest of each one's group.

    `splitting.hills` says what the limits are.
    """
    forest = np.arange(len(peaks)).astype(np.int32)
    for place in range(len(saddles)):
        high, low = _root(forest, int(saddles[place, 0])), _root(forest, int(saddles[place, 1]))
        if peaks[high] < peaks[low]:
            high, low = low, high
        has_no_neck = saddles[place, 2] > min(neck * peaks[low], peaks[low] - dip)
        if has_no_neck or peaks[low] < max(least_radius, bud * peaks[high]):
            forest[low] = high
    for hill in range(len(forest)):
        forest[hill] = _root(forest, hill)
    return forest


@kernel
def renumber(labels: Array, numbers: Array) -> None:
    """`labels[...] = numbers[labels]`, without NumPy's copy of them in 64 bits."""
    flat = labels.reshape(-1)
    for pixel in range(len(flat)):
        flat[pixel] = numbers[flat[pixel]]


@kernel
def sums_over(labels: Array, values: Array, count: int) -> Array:
    """For each object, the sum of each channel of `values`, of shape (h, w, channels)."""
    sums = np.zeros((count, values.shape[2]))
    for y in range(labels.shape[0]):
        row, x = labels[y], 0
        while x < len(row):
            start, own = x, row[x]
            while x < len(row) and row[x] == own:
                x += 1
            for channel in range(values.shape[2] if own else 0):
                total = 0.0
                for column in range(start, x):
                    total += values[y, column, channel]
                sums[own - 1, channel] += total
    return sums


@inlined
def _is(labels: Array, y: int, x: int, own: int) -> bool:
    return (0 <= y < labels.shape[0]) and (0 <= x < labels.shape[1]) and labels[y, x] == own


@helper
def _mark_outline(labels: Array, y: int, outline: Array) -> None:
    """One row's labels where a pixel beside them has another, and elsewhere 0; from the second place of `outline`."""
    if not 0 < y < len(labels) - 1:
        for x in range(labels.shape[1]):
            outline[x + 1] = labels[y, x] if y < len(labels) else 0
        return
    above, row, below = labels[y - 1], labels[y], labels[y + 1]
    outline[1], outline[len(row)] = row[0], row[-1]
    for x in range(len(row) - 2):
        own = row[x + 1]
        is_inside = (row[x] == own) & (row[x + 2] == own) & (above[x + 1] == own) & (below[x + 1] == own)
        outline[x + 2] = 0 if is_inside else own


@inlined
def _add_run(sums: Array, y: int, start: int, stop: int) -> None:
    if not sums[AREA]:
        sums[FIRST_X], sums[TOP], sums[LEFT] = start, y, start
    sums[LEFT], sums[RIGHT], sums[BOTTOM] = min(sums[LEFT], start), max(sums[RIGHT], stop), y + 1
    length, across, down = float(stop - start), (start + stop - 1) / 2 - sums[FIRST_X], y - sums[TOP]
    sums[AREA] += length
    sums[X] += length * across
    sums[Y] += length * down
    sums[XX] += length * across**2 + length * (length**2 - 1) / 12
    sums[XY] += length * across * down
    sums[YY] += length * down**2
    sums[ACROSS] += 1


@kernel
def outline_sums(labels: Array, count: int) -> Array:
    """For each object, its box, moments and perimeter, and how often lines across, down and diagonal enter it."""
    height, width = labels.shape
    sums = np.zeros((count, SUMS))
    above, here, below = np.zeros(width + 2, np.int32), np.zeros(width + 2, np.int32), np.zeros(width + 2, np.int32)
    _mark_outline(labels, 0, below)
    for y in range(height):
        above, here, below = here, below, above
        _mark_outline(labels, y + 1, below)
        row, previous, x = labels[y], labels[max(y - 1, 0)], 0
        while x < width:
            start, own = x, row[x]
            while x < width and row[x] == own:
                x += 1
            if not own:
                continue
            _add_run(sums[own - 1], y, start, x)
            perimeter, entries = 0.0, 0
            for u in range(start, x):
                if here[u + 1]:
                    sides = (here[u] == own) + (here[u + 2] == own) + (above[u + 1] == own) + (below[u + 1] == own)
                    corners = (above[u] == own) + (above[u + 2] == own) + (below[u] == own) + (below[u + 2] == own)
                    perimeter += STEPS[1 + 2 * sides + 10 * corners]
                    entries += y == 0 or previous[u] != own
            # The pixels above to the left and to the right are those straight above, but for the ends of the run.
            gained = _is(labels, y - 1, start, own) + _is(labels, y - 1, x - 1, own)
            lost = _is(labels, y - 1, start - 1, own) + _is(labels, y - 1, x, own)
            sums[own - 1, PERIMETER] += perimeter
            sums[own - 1, DOWN] += entries
            sums[own - 1, DIAGONAL] += 2 * entries + gained - lost
    return sums
