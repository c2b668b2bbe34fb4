"""Masked arrays that carry a paint. `np.ma` is slow to import, so this is loaded only for goals."""

from typing import Any

import numpy as np

from cbrshell.storage.annotated import annotated


class PaintedMaskedArray(np.ma.MaskedArray):
    """A partly painted goal. Its parts and copies keep its paint, but what is computed from it has none."""

    paint: Any = None

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        return painted_masked(part, self.paint) if np.ndim(part) == self.ndim > 0 else part

    def copy(self, *arguments: Any, **options: Any) -> Any:
        return painted_masked(super().copy(*arguments, **options), self.paint)

    def transpose(self, *axes: Any) -> Any:
        return painted_masked(super().transpose(*axes), self.paint)

    def __deepcopy__(self, memo: Any = None) -> Any:
        return self.copy()

    def filled(self, fill_value: Any = None) -> Any:
        return annotated(super().filled(fill_value), None, paint=self.paint)

    def __reduce__(self) -> Any:
        return painted_masked, (self.view(np.ma.MaskedArray), self.paint)


def painted_masked(values: Any, paint: Any) -> PaintedMaskedArray:
    made = PaintedMaskedArray(np.asarray(values), mask=values.mask)
    made.paint = paint
    return made
