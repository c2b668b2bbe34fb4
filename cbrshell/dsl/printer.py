"""Values in Lisp notation, briefly."""

from typing import Any

import hy
import numpy as np

from cbrshell.dsl.syntax import Source
from cbrshell.storage.annotated import AnnotatedArray
from cbrshell.support.arrays import Array

MOST_VALUES = 64  # a larger array prints its shape and range
MOST_CHARACTERS = 2000


def _number(value: Any) -> str:
    if isinstance(value, np.floating) and np.isfinite(value):
        return f"{value:.6g}" if value % 1 or abs(value) >= 1e6 else f"{value:.1f}"
    return str(hy.repr(value.item() if isinstance(value, np.generic) else value))


def _nested(array: Array, indent: int) -> str:
    if array.ndim == 1:
        return f"[{' '.join(map(_number, array))}]"
    return "[" + ("\n" + " " * (indent + 1)).join(_nested(row, indent + 1) for row in array) + "]"


def _array(array: Array) -> str:
    values, notes = np.asarray(array), []
    if (converged := getattr(array, "converged", None)) is not None and not converged.all():
        notes.append(f":not-converged {np.count_nonzero(~converged)}")
    if hasattr(array, "mask"):
        notes.append(f":unpainted {np.mean(array.mask):.3g}")
    if not values.ndim:
        return _number(values[()])
    if 0 < values.size <= MOST_VALUES and not notes:
        return "#v" + _nested(values, 2) if values.dtype.kind == "f" else f"(np.array {_nested(values, 10)})"
    if values.size and values.dtype == bool:
        notes.insert(0, f":true {values.mean():.3g}")
    elif values.size and values.dtype.kind in "uif":
        notes.insert(0, f":range [{_number(values.min())} {_number(values.max())}]")
    return f"(array {' '.join([f':shape {hy.repr(list(values.shape))}', f':type {values.dtype}', *notes])})"


def as_lisp(value: Any) -> str:
    """What the prompt prints for `value`."""
    if isinstance(value, Source):
        return str(value)
    text = _array(value) if isinstance(value, np.ndarray) else str(hy.repr(value))
    if type(value) in (list, tuple, dict, set) and len(text) > MOST_CHARACTERS:
        return f"{text[:MOST_CHARACTERS]} ...  ; {len(value):,} items"
    return text


def register_numpy() -> None:
    """Make `hy.repr` print NumPy's arrays and numbers as the prompt does. It cannot be undone, so no guest calls it."""
    kinds = map(np.dtype, set(np.sctypeDict.values()))
    numbers = [kind.type for kind in kinds if kind.kind in "buif" and kind.itemsize <= 8]
    hy.repr_register([np.ndarray, AnnotatedArray], _array)
    hy.repr_register(numbers, _number)
