"""Cutting an image into tiles, each of which is read with a halo, so that its pixels are those of the whole."""

import itertools
import math
from typing import NamedTuple

import numpy as np

Window = tuple[slice, slice]  # rows and columns


class Tile(NamedTuple):
    window: Window  # the pixels that it is for
    region: Window  # those, with their halo
    inner: Window  # the window, within the region


def whole_of(shape: tuple[int, ...]) -> Window:
    return slice(0, shape[0]), slice(0, shape[1])


def tiles(window: Window, side: int, halo: int, grain: int = 1, in_pairs: bool = False) -> list[Tile]:
    """Tiles of nearly one size that cover a window. Their regions start at multiples of `grain`.

    `in_pairs` makes their number even, unless it is one, for two cores to share.
    """
    side = max(side, 4 * halo)  # or most of the work would go into halos
    height, width = (span.stop - span.start for span in window)
    down, across = math.ceil(height / side), math.ceil(width / side)
    if in_pairs and down * across > 1 and down * across % 2:
        down, across = (down + 1, across) if height > width else (down, across + 1)
    rows, columns = (_spans(span, count, halo, grain) for span, count in zip(window, (down, across), strict=True))
    return [Tile(*zip(*both, strict=True)) for both in itertools.product(rows, columns)]


def _spans(span: slice, count: int, halo: int, grain: int) -> list[tuple[slice, slice, slice]]:
    """The fields of `count` tiles, along one axis."""
    spans = []
    for start, stop in itertools.pairwise(np.linspace(span.start, span.stop, count + 1).astype(int).tolist()):
        first = max(start - halo, 0) // grain * grain
        spans.append((slice(start, stop), slice(first, stop + halo), slice(start - first, stop - first)))
    return spans
