"""Checks of arguments, each of which returns the value in a plain form or names what is wrong with it."""

import math
import numbers
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cbrshell.errors import CbrError
from cbrshell.support.arrays import Array

LIKENESS = 0.7  # the least, by difflib's ratio, at which a known name is suggested
MOST_QUOTED = 40  # characters of a wrong value in a message


def near_miss(name: str, known: Iterable[str]) -> str:
    """A suggestion to append to a message, or nothing."""
    import difflib

    close = difflib.get_close_matches(name, list(known), n=1, cutoff=LIKENESS)
    return f"; did you mean {close[0]}?" if close else ""


def choice(what: str, value: Any, options: Collection[str]) -> str:
    """The option that `value` names, as a string or as a Hy keyword."""
    name = str(value).removeprefix(":").replace("_", "-")
    if name not in options:
        raise CbrError(f"{what} must be one of {', '.join(options)}, not {name[:MOST_QUOTED]}")
    return name


def whole(what: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    """`value` as an integer from `low` to `high`; 1e4 counts as one."""
    if type(value) is int and low <= value <= high:
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 or not low <= float(value) <= high:
        limits = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise CbrError(f"{what} must be a whole number {limits}, not {_brief(value)}")
    return int(float(value)) if isinstance(value, float) else int(value)  # type: ignore[call-overload]


def number(what: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a finite float from `low` to `high`."""
    if not isinstance(value, float | int | np.number) or not (math.isfinite(value) and low <= value <= high):
        limits = (
            "" if low == -math.inf else f" of at least {low:g}" if high == math.inf else f" from {low:g} to {high:g}"
        )
        raise CbrError(f"{what} must be a number{limits}, not {_brief(value)}")
    return float(value)


def numeric(what: str, value: Any, dtype: DTypeLike = np.float32) -> Array:
    """`value` as a C-ordered array of `dtype`."""
    if type(value) is not np.ndarray and hasattr(value, "mask") and np.ma.is_masked(value):
        raise CbrError(f"{what} must not have masked values; leave them out or fill them in")
    if isinstance(value, np.ndarray) and value.dtype.kind == "c":
        raise CbrError(f"{what} must be real numbers, not complex ones")
    try:
        return np.asarray(value, dtype, order="C")
    except (TypeError, ValueError) as error:
        raise CbrError(f"{what} must be an array of numbers with rows of one length, not {_brief(value)}") from error


def finite(what: str, value: Any, shape: tuple[int, ...] | None = None, dtype: DTypeLike = np.float32) -> Array:
    """`value` as an array without NaN or infinity, of `shape` if one is given."""
    array = numeric(what, value, dtype)
    if shape is not None and array.shape != shape:
        raise CbrError(f"{what} must have shape {list(shape)}, not {list(array.shape)}")
    if not np.isfinite(array).all():
        raise CbrError(f"{what} must not hold NaN or infinity")
    return array


def names(what: str, value: Any, shape: tuple[int, ...]) -> list[str] | None:
    """`value` as a name for each element of a vector of `shape`, unless it is None."""
    if value is not None and not (isinstance(value, list) and (len(value),) == shape):
        raise CbrError(f"{what} must be a list with a name for each, not {_brief(value)}")
    return value and [str(name) for name in value]


def instance(what: str, value: Any, kind: Any, description: str) -> Any:
    """`value`, if it is a `kind`."""
    if not isinstance(value, kind):
        raise CbrError(f"{what} must be {description}, not {_brief(value)}")
    return value


def _brief(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= MOST_QUOTED and "\n" not in text else f"a value of type {type(value).__name__}"
