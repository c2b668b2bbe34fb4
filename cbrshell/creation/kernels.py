"""The inner loop of refinement."""

import numpy as np

from cbrshell.support.arrays import Array
from cbrshell.support.compiling import kernel

F, U = np.float32, np.uintp  # unsigned indices need no test for wrapping, and so vectorise
PATIENCE = 60  # steps without progress that mark a local minimum; at the usual pace, enough to cross the span
BEST, LAST, LANDMARK, IDLE, PACE = range(5)  # the columns of a creation's record


@kernel
def refine(
    rows: Array, best: Array, records: Array, active: Array, critiques: Array, directions: Array, aim: Array,
    free: Array, rules: tuple[float, ...],
) -> int:  # fmt: skip
    """Move each active row one step. Rows that have converged leave `active`; the number left is returned.

    A row that is stuck in a local minimum is left in `active` as its complement, ~row.
    """
    tolerance, most, low, high, longest = rules
    count, floor, ceiling = 0, F(low), F(high)
    movable = 0
    for j in range(len(free)):
        movable += free[j]
    for place in range(len(active)):
        index = active[place]
        i, p = U(index), U(place)
        error = 0.0
        for output in range(len(aim)):
            gap = abs(aim[output] - critiques[place, output])
            if not np.isnan(aim[output]) and not gap <= error:
                error = np.inf if np.isnan(gap) else gap
        if error <= records[i, BEST]:
            records[i, BEST] = error
            for j in range(U(len(free))):
                best[i, j] = rows[i, j]
        if error <= tolerance:
            continue
        records[i, PACE] = records[i, PACE] * 0.6 if error > records[i, LAST] else min(records[i, PACE] * 1.1, most)
        records[i, LAST], records[i, IDLE] = error, records[i, IDLE] + 1
        if error < records[i, LANDMARK] * 0.999:
            records[i, LANDMARK], records[i, IDLE] = error, 0
        size = F(0)
        for j in range(U(len(free))):
            value, way = rows[i, j], directions[p, j] * free[j]
            way = F(0) if ((value <= floor) & (way < 0)) | ((value >= ceiling) & (way > 0)) else way  # pinned
            directions[p, j] = way
            size += way * way
        is_stuck = records[i, IDLE] > PATIENCE or not 0 < size < np.inf
        if not is_stuck:
            scale = F(min(records[i, PACE] * (high - low) * np.sqrt(movable / size), longest))
            for j in range(U(len(free))):
                moved = min(max(rows[i, j] + scale * directions[p, j], floor), ceiling)
                rows[i, j] = moved if free[j] else rows[i, j]
        active[count] = ~index if is_stuck else index
        count += 1
    return count
