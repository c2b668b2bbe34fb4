"""Arrays that carry notes on how they were made and what they are."""

from typing import Any

import numpy as np

from cbrshell.support.arrays import Array


class AnnotatedArray(np.ndarray):
    """Some of its rows are annotated too, but arrays computed from it are plain."""

    converged: Array | None = None  # which rows reached their target
    provenance: tuple[dict[str, Any], ...] = ()  # a record of the job that made it
    columns: list[str] | None = None  # the header, where its rows are a table's
    layout: Any = None  # how a row is to be drawn, where its maker knows; this is not saved
    paint: Any = None  # how its classes were painted, where it is a goal or a mask

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)

    def __getitem__(self, key: Any) -> Any:
        part = np.asarray(self)[key]
        if self.paint is not None and np.ndim(part) == self.ndim > 0:
            return annotated(part, None, paint=self.paint)
        if (self.converged is None and self.columns is None) or isinstance(key, tuple) or np.ndim(part) != self.ndim:
            return part
        return annotated(part, None if self.converged is None else self.converged[key], self.columns, self.layout)

    def __reduce__(self) -> Any:
        return annotated, (np.asarray(self), self.converged, self.columns, self.layout, self.paint)

    def __array_finalize__(self, source: Any) -> None:
        if getattr(source, "paint", None) is not None:  # a copy, or a turned view, has the same classes
            self.paint = source.paint

    def __repr__(self) -> str:
        failed = 0 if self.converged is None else np.count_nonzero(~self.converged)
        return repr(np.asarray(self)) + (f"  # {failed} did not converge" if failed else "")


def annotated(
    values: Array, converged: Array | None, columns: list[str] | None = None, layout: Any = None, paint: Any = None
) -> AnnotatedArray:
    made = values.view(AnnotatedArray)
    made.converged, made.columns, made.layout, made.paint = converged, columns, layout, paint
    return made


def carried_paint(labels: Any) -> Any:
    """An array's paint, unless it has been made into something other than the classes of that paint."""
    paint = getattr(labels, "paint", None)
    if paint is None or len(paint) == 2:
        return paint if paint and labels.dtype == bool else None
    return paint if labels.dtype.kind in "ui" and labels.size and np.asarray(labels).max() < len(paint) else None
