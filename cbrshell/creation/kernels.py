"""The inner loops of the step rules."""

import numpy as np

from cbrshell.support.arrays import Array
from cbrshell.support.compiling import helper, kernel

F, U = np.float32, np.uintp  # unsigned indices need no test for wrapping, and so vectorise

# The columns of a creation's record: its least and last error, its error when it last made progress, the steps since
# then, and its pace.
BEST, LAST, LANDMARK, IDLE, PACE = range(5)
SLOWING, HASTENING = 0.6, 1.1  # of the pace, after a step that made things worse, or better

# So many steps without the error falling to such a share mark a local minimum. At the usual pace they cross the span.
PATIENCE, PROGRESS = 60, 0.999
# A creation that the critic accepts goes on only while it gains quickly. Otherwise all would creep along the crest of
# the accepted region, and crowd on its highest points.
CREST_PATIENCE, CREST_PROGRESS = 5, 0.75


@helper
def _error(aim: Array, critiques: Array, place: int, tolerance: float, leeways: Array, leeway: float) -> float:
    """The largest miss of any output that has an aim. One beyond its own leeway counts as beyond the widest."""
    error = 0.0
    for output in range(len(aim)):
        gap = abs(aim[output] - critiques[place, output])
        if gap > max(tolerance, leeways[output]):
            gap += leeway - leeways[output]
        if not np.isnan(aim[output]) and not gap <= error:
            error = np.inf if np.isnan(gap) else gap
    return error


@kernel
def ascend(
    rows: Array, best: Array, records: Array, active: Array, critiques: Array, directions: Array, aim: Array,
    free: Array, bounds: Array, stuck: Array, tolerance: float, leeways: Array, pace: float, knows_distance: bool,
) -> tuple[int, int]:  # fmt: skip
    """Move each active row one step. Return how many are left at the front of `active`, and how many put in `stuck`."""
    width, movable, widest, moving, stopped = U(len(free)), 0, F(0), 0, 0
    for j in range(width):
        movable += free[j]
        widest = max(widest, bounds[1, j] - bounds[0, j])
    # Each input moves in proportion to its own range. A gradient is per unit of it, and a whole way is in its units.
    extents = np.empty((2, len(free)), np.float32)
    for j in range(width):
        share = (bounds[1, j] - bounds[0, j]) / widest if free[j] and widest else F(0)
        extents[0, j], extents[1, j] = F(1) / share if knows_distance and share else share, share
    leeway = 0.0
    for output in range(len(leeways)):
        leeway = max(leeway, leeways[output])
    for place in range(len(active)):
        i, p, error = U(active[place]), U(place), _error(aim, critiques, place, tolerance, leeways, leeway)
        if error <= records[i, BEST]:
            records[i, BEST] = error
            for j in range(width):
                best[i, j] = rows[i, j]
        if error <= tolerance:
            continue
        is_accepted, is_worse = records[i, BEST] <= leeway, error > records[i, LAST]
        records[i, PACE] = records[i, PACE] * SLOWING if is_worse else min(records[i, PACE] * HASTENING, pace)
        records[i, LAST], records[i, IDLE] = error, records[i, IDLE] + 1
        if error < records[i, LANDMARK] * (CREST_PROGRESS if is_accepted else PROGRESS):
            records[i, LANDMARK], records[i, IDLE] = error, 0
        size = F(0)
        for j in range(width):
            value, way = rows[i, j], directions[p, j] * extents[0, j]
            is_pinned = ((value <= bounds[0, j]) & (way < 0)) | ((value >= bounds[1, j]) & (way > 0))
            way = F(0) if is_pinned else way
            directions[p, j] = way
            size += way * way
        if records[i, IDLE] > (CREST_PATIENCE if is_accepted else PATIENCE) or not 0 < size < np.inf:
            stuck[stopped] = i
            stopped += not is_accepted
            continue
        scale = F(min(records[i, PACE] * widest * np.sqrt(movable / size), 1.0 if knows_distance else 1e30))
        for j in range(width):
            moved = min(max(rows[i, j] + scale * (extents[1, j] * directions[p, j]), bounds[0, j]), bounds[1, j])
            rows[i, j] = moved if free[j] else rows[i, j]
        active[moving] = i
        moving += 1
    return moving, stopped


@kernel
def follow(row: Array, way: Array, free: Array, low: float, high: float) -> None:
    for j in range(U(len(row))):
        moved = min(max(row[j] + way[j], F(low)), F(high))
        row[j] = moved if free[j] else row[j]
