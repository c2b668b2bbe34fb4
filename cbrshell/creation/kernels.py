"""The inner loop of refinement."""

import numpy as np

from cbrshell.compiled import kernel
from cbrshell.errors import Array

F = np.float32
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
        row, direction, record, kept = rows[index], directions[place], records[index], best[index]
        error = 0.0
        for output in range(len(aim)):
            gap = abs(aim[output] - critiques[place, output])
            if not np.isnan(aim[output]) and not gap <= error:
                error = np.inf if np.isnan(gap) else gap
        if error <= record[BEST]:
            record[BEST] = error
            for j in range(len(row)):
                kept[j] = row[j]
        if error <= tolerance:
            continue
        record[PACE] = record[PACE] * 0.6 if error > record[LAST] else min(record[PACE] * 1.1, most)
        record[LAST], record[IDLE] = error, record[IDLE] + 1
        if error < record[LANDMARK] * 0.999:
            record[LANDMARK], record[IDLE] = error, 0
        size = F(0)
        for j in range(len(row)):
            is_pinned = ((row[j] <= floor) & (direction[j] < 0)) | ((row[j] >= ceiling) & (direction[j] > 0))
            direction[j] = F(0) if is_pinned else direction[j] * free[j]
            size += direction[j] * direction[j]
        is_stuck = record[IDLE] > PATIENCE or not 0 < size < np.inf
        if not is_stuck:
            scale = F(min(record[PACE] * (high - low) * np.sqrt(movable / size), longest))
            for j in range(len(row)):
                moved = min(max(row[j] + scale * direction[j], floor), ceiling)
                row[j] = moved if free[j] else row[j]
        active[count] = ~index if is_stuck else index
        count += 1
    return count
