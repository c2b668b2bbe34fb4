"""The inner loops of the texture critics.

A unit is a patch of the example, numbered x * height + y. In `strips`, its bytes lie together from unit * row on,
where a row is PATCH pixels.
"""

import numpy as np

from cbrshell.support.arrays import Array
from cbrshell.support.compiling import helper, kernel
from cbrshell.textures.patches import PATCH

F, U = np.float32, np.uintp  # unsigned indices need no test for wrapping, and so vectorise


@helper
def _random(state: int) -> int:
    """The next state of a linear congruential generator; its high bits are the random ones."""
    return state * 6364136223846793005 + 1442695040888963407


@helper
def _wrapped(index: int, count: int) -> int:
    return count - 1 if index < 0 else 0 if index >= count else index


@helper
def _shortest(offset: int, length: int) -> int:
    """The shortest way to go `offset` round a ring."""
    return offset - length if 2 * offset > length else offset + length if 2 * offset < -length else offset


@kernel
def compete(
    canvas: Array, ys: Array, xs: Array, strips: Array, handicaps: Array, units: Array, before: Array, winners: Array,
    costs: Array, plan: tuple[int, ...],
) -> None:  # fmt: skip
    """Let units compete for the patches in rows `first` to `last` of the grid.

    The candidates are the last winner, those that continue the neighbours' winners, some near the best so far, and
    some from anywhere. Other bands' rows are read from `before`, so that bands can run in any order.
    """
    (first, last, row, height, seed, near, far), side = plan, PATCH
    size, channels, turn = side * row, row // side, 1 - 2 * (seed & 1)
    tall, wide = len(canvas) - side, canvas.shape[1] // channels - side
    patch, state = np.empty(size, np.uint8), _random(_random(seed) + first)
    for i in range(first, last):
        i = i if turn > 0 else first + last - 1 - i
        for j in range(len(xs)):
            j = j if turn > 0 else len(xs) - 1 - j
            for y in range(side):
                for part in range(channels):
                    for x in range(U(PATCH)):
                        patch[U(y * row + part * PATCH) + x] = canvas[
                            U(ys[i] + y), U(xs[j] * channels + part * PATCH) + x
                        ]
            best, least, plain = before[i, j], F(np.inf), F(0)
            for attempt in range(5 + near + far):
                state = _random(state)
                if attempt == 0:
                    unit = before[i, j]
                elif attempt < 5:
                    way = -turn if attempt < 3 else turn
                    ii, jj = _wrapped(i + way * (attempt & 1), len(ys)), _wrapped(j + way * (~attempt & 1), len(xs))
                    down, right = _shortest(ys[i] - ys[ii], tall), _shortest(xs[j] - xs[jj], wide)
                    unit = (winners[ii, jj] if first <= ii < last else before[ii, jj]) + right * height + down
                elif attempt < 5 + near:
                    reach = 1 << (attempt - 5) % 5
                    across, down = (
                        (state >> 48 & 0xFFFF) * (2 * reach + 1) >> 16,
                        (state >> 32 & 0xFFFF) * (2 * reach + 1) >> 16,
                    )
                    unit = best + (across - reach) * height + down - reach
                else:
                    unit = units[(state >> 33 & 0x7FFFFFFF) * len(units) >> 31]
                if not 0 <= unit < len(handicaps) or (unit == best and attempt) or not handicaps[unit] < least:
                    continue
                total = np.int32(0)
                for part in range(0, size, PATCH**2):  # pieces of a fixed length compile to a few vector instructions
                    for k in range(U(PATCH**2)):
                        gap = np.int16(np.int16(patch[U(part) + k]) - np.int16(strips[U(unit * row + part) + k]))
                        total = np.int32(total + np.int32(gap) * np.int32(gap))
                if F(total) + handicaps[unit] < least:
                    best, least, plain = unit, F(total) + handicaps[unit], F(total)
            winners[i, j], costs[i, j] = best, plain


@kernel
def blend(sums: Array, ys: Array, xs: Array, strips: Array, winners: Array, downs: Array, acrosses: Array) -> None:
    """Add each winner to `sums` at its patch, weighted by a row of `downs` and a row of `acrosses`."""
    side, row = downs.shape[1], acrosses.shape[1]
    for i in range(len(ys)):
        for y in range(side):
            line, weight = sums[(ys[i] + y) % len(sums)], downs[i, y]
            for j in range(len(xs)):
                at, source = U(xs[j] * (row // side)), U((winners[i, j] + y) * row)
                for k in range(U(row)):
                    line[at + k] += weight * acrosses[j, k] * F(strips[source + k])


@kernel
def count_responses(responses: Array, lows: Array, scales: Array, counts: Array) -> None:
    """Add each column of `responses` to its row of `counts`, a histogram."""
    top = F(counts.shape[1] - 1)
    for i in range(len(responses)):
        for j in range(U(len(lows))):
            counts[j, U(np.int32(min(max((responses[i, j] - lows[j]) * scales[j], F(0)), top)))] += 1


@kernel
def match_responses(responses: Array, lows: Array, scales: Array, goals: Array) -> None:
    """Replace each response by its way to its goal, which `goals` holds for each edge of a histogram's bins."""
    top = F(goals.shape[1] - 1.001)
    for i in range(len(responses)):
        for j in range(U(len(lows))):
            place = min(max((responses[i, j] - lows[j]) * scales[j], F(0)), top)
            k = np.int32(place)
            low = goals[j, U(k)]
            responses[i, j] = low + (place - F(k)) * (goals[j, U(k + 1)] - low) - responses[i, j]
