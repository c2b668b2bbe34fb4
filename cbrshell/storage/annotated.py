"""Arrays that carry notes on how they were made, which are saved with them."""

from typing import Any

import numpy as np

from cbrshell.support.arrays import Array


class AnnotatedArray(np.ndarray):
    """`converged` says which rows reached their target, and `provenance` which job made them.

    Arrays computed from it are plain.
    """

    converged: Array | None = None
    provenance: tuple[dict[str, Any], ...] = ()

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)

    def __getitem__(self, key: Any) -> Any:
        part = np.asarray(self)[key]
        if self.converged is None or isinstance(key, tuple) or part.ndim != self.ndim:
            return part
        return annotated(part, self.converged[key])

    def __reduce__(self) -> Any:
        return annotated, (np.asarray(self), self.converged)

    def __repr__(self) -> str:
        failed = 0 if self.converged is None else np.count_nonzero(~self.converged)
        return repr(np.asarray(self)) + (f"  # {failed} did not converge" if failed else "")


def annotated(values: Array, converged: Array | None) -> AnnotatedArray:
    made = values.view(AnnotatedArray)
    made.converged = converged
    return made
