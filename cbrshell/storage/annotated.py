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

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)

    def __getitem__(self, key: Any) -> Any:
        part = np.asarray(self)[key]
        if (self.converged is None and self.columns is None) or isinstance(key, tuple) or np.ndim(part) != self.ndim:
            return part
        return annotated(part, None if self.converged is None else self.converged[key], self.columns, self.layout)

    def __reduce__(self) -> Any:
        return annotated, (np.asarray(self), self.converged, self.columns, self.layout)

    def __repr__(self) -> str:
        failed = 0 if self.converged is None else np.count_nonzero(~self.converged)
        return repr(np.asarray(self)) + (f"  # {failed} did not converge" if failed else "")


def annotated(
    values: Array, converged: Array | None, columns: list[str] | None = None, layout: Any = None
) -> AnnotatedArray:
    made = values.view(AnnotatedArray)
    made.converged, made.columns, made.layout = converged, columns, layout
    return made
