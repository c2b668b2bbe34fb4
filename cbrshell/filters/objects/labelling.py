"""Numbering the objects of a mask or a label image."""

from typing import Any, NamedTuple

import numpy as np

from cbrshell.filters.objects import kernels
from cbrshell.filters.objects.shapes import is_on_border
from cbrshell.filters.objects.splitting.cells import split_cells
from cbrshell.support.arrays import Array
from cbrshell.support.checks import whole

# Shares of the area of a class's usual object, below which splitting drops one.
SPECK = 0.04
SCRAP = 0.12  # where the border cuts it, or its class is ragged


class Objects(NamedTuple):
    labels: Array  # int32 of shape (h, w): 0, or the number of an object, from 1 in the order of their first pixels
    classes: Array  # of each object
    sums: Array  # a row for each object, with the columns that `kernels` names

    @property
    def areas(self) -> Array:
        return self.sums[:, kernels.AREA].astype(np.int64)


def checked_area(min_area: Any) -> int | None:
    return None if min_area is None else whole("min-area", min_area, 0)


def find_objects(
    classes: Array, split: bool = False, min_area: int | None = None, cells: Array | None = None
) -> Objects:
    """The objects of a uint8 label image. `cells` tells touching ones apart by its values, where those are known.

    Splitting is for counting cells, so unless `min_area` is given it also drops what is far smaller than they are.
    """
    classes = np.ascontiguousarray(classes)
    ragged: list[int] = []
    if split and cells is None:
        cells, ragged = split_cells(classes)
        labels = cells  # a large image has no room for both
    else:
        cells, labels = classes if cells is None else cells, np.empty(classes.shape, np.int32)
    sums = kernels.outline_sums(labels, kernels.connect(cells, labels))
    found = Objects(labels, classes[sums[:, kernels.TOP].astype(int), sums[:, kernels.FIRST_X].astype(int)], sums)
    is_kept = found.areas >= (_least_areas(found, ragged) if split and min_area is None else min_area or 0)
    if is_kept.all():
        return found
    kernels.renumber(labels, np.append(0, is_kept * np.cumsum(is_kept)).astype(np.int32))
    return Objects(labels, found.classes[is_kept], sums[is_kept])


def _least_areas(found: Objects, ragged: list[int]) -> Array:
    least = np.where(is_on_border(found.sums, found.labels.shape) | np.isin(found.classes, ragged), SCRAP, SPECK)
    for label in np.unique(found.classes):
        is_of_class = found.classes == label
        least[is_of_class] *= _usual(found.areas[is_of_class])
    return least


def _usual(areas: Array) -> float:
    """The median area, with each object weighted by its width, so that neither specks nor one giant decide it."""
    ordered = np.sort(areas)
    widths = np.cumsum(np.sqrt(ordered))
    return float(ordered[np.searchsorted(widths, widths[-1] / 2)])
