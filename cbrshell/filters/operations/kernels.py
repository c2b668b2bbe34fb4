"""The inner loop of morphology. In NumPy, its many short passes would leave two threads queueing for the interpreter.

Export copies the source of `merge_shifted`, with a NumPy `_merge` in place of this one.
"""

import numpy as np

from cbrshell.filters.operations.built_in import DARKEST, LIGHTEST
from cbrshell.support.arrays import Array
from cbrshell.support.compiling import helper, kernel


@helper
def _merge(one: Array, other: Array, how: int) -> Array:
    result = np.empty(len(one), np.uint8)
    if how == DARKEST:
        for i in range(len(one)):
            result[i] = min(one[i], other[i])
    elif how == LIGHTEST:
        for i in range(len(one)):
            result[i] = max(one[i], other[i])
    else:
        for i in range(len(one)):
            result[i] = (one[i] + other[i]) >> 1
    return result


@kernel
def merge_shifted(flat: Array, moves: Array, starts: Array, merges: Array, best: int, length: int) -> Array:
    """For each row of `moves`, merge the array with itself so moved, and keep the `best` of the rows' results."""
    kept = flat
    for shape in range(len(moves)):
        result = flat
        for how in merges:
            for move in moves[shape]:
                if move:
                    result = _merge(result[:-move], result[move:], how)
        result = result[starts[shape] : starts[shape] + length]
        kept = _merge(kept, result, best) if shape else result
    return kept
