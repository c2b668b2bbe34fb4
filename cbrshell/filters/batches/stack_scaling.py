"""Judging a stack's scale as a whole, so that its dark first and last slices are not taken for another scale."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.filter import Filter
from cbrshell.images.depth import DEPTHS, depth_of
from cbrshell.images.scaling import Scaling, rescale
from cbrshell.support.arrays import Array

WITNESSES = 16  # slices, spread evenly, among which one must be of the right scale


class StackScaling(Scaling):
    """A filter's scaling, which takes a slice that is out of range if another of the same depth is in range."""

    def __init__(self, learned: Scaling, read: Callable[[int], Array], slices: int) -> None:
        super().__init__(**learned.data())
        self._read, self._witnesses = read, np.unique(np.linspace(0, slices - 1, WITNESSES).astype(int))
        self._trusted_depth: str | None = None

    def apply(self, image: Any) -> Array:
        try:
            return super().apply(image)
        except CbrError:
            depth = depth_of(image)
            self._trusted_depth = self._trusted_depth or self._depth_in_range()
            is_converted = depth == "16-bit" != self.depth and self.is_whole_range
            if depth != self._trusted_depth or not (depth == self.depth or is_converted):
                raise
        return rescale(image, 0, DEPTHS[depth]) if is_converted else rescale(image, self.low, self.high)

    def _depth_in_range(self) -> str | None:
        for image in map(self._read, self._witnesses.tolist()):
            try:
                super().apply(image)
            except CbrError:
                continue
            if image.min() < image.max():  # a blank slice suits any scale
                return depth_of(image)
        return None


def for_stack(filter: Filter, read: Callable[[int], Array], slices: int) -> Filter:
    """A copy of the filter that judges the scale of one stack, whose slices `read` gives."""
    own = copy.copy(filter)
    own.scaling = StackScaling(filter.scaling, read, slices)
    return own
