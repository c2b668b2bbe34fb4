"""What a matrix says about how well its filter will generalise, and whether it needs to be a matrix at all."""

from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters import trees
from cbrshell.filters.filter import Filter, as_filter
from cbrshell.filters.matrix import BLACK, GREY, WHITE, Matrix, as_matrix
from cbrshell.filters.programs import matrix_of
from cbrshell.filters.trees import IMAGE
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

SEPARATES = 0.95  # the share of each class's cells that a straight cut must get right
NEIGHBOURHOOD = (5, 5)  # the cells among which the classes may be intermingled


class Cut(NamedTuple):
    """A threshold on one operation: the foreground is above `level`, or at and below it."""

    axis: int
    level: int
    above: bool
    agreement: float

    def __str__(self) -> str:
        return f"op{self.axis + 1} {'>' if self.above else '<='} {self.level}"


class Diagnosis(NamedTuple):
    compactness: float  # the share of neighbouring seen cells that are of one class
    unseen: float  # the share of all cells
    intermingled: float  # the share of seen cells in whose 5x5 window neither class has three quarters
    cut: Cut  # the best straight cut, whether or not it separates

    @property
    def separable(self) -> bool:
        return self.cut.agreement >= SEPARATES

    def __repr__(self) -> str:
        shares = f"compactness {self.compactness:.2f}, {self.unseen:.0%} unseen, {self.intermingled:.0%} intermingled"
        verdict = "a straight cut separates it" if self.separable else "no straight cut separates it"
        return f"{shares}; {verdict} ({self.cut} gets {self.cut.agreement:.0%} of the worse class right)"


def _best_cut(black: Array, white: Array) -> Cut:
    cuts = []
    for axis in (0, 1):
        blacks, whites = (np.cumsum(cells.sum(1 - axis)) / max(cells.sum(), 1) for cells in (black, white))
        for above, right in ((True, np.minimum(1 - blacks, whites)), (False, np.minimum(blacks, 1 - whites))):
            best = np.flatnonzero(right == right.max())
            cuts.append(Cut(axis, int(best[len(best) // 2]), above, float(right.max())))  # mid-way across a gap
    return max(cuts, key=lambda cut: cut.agreement)


def _diagnosed(matrix: Matrix) -> Diagnosis:
    cells = matrix.pixels if matrix.seen is None else matrix.moved(matrix.seen)
    black, white = cells < GREY, cells > GREY
    signs = black.astype(int) - white
    pairs = signs[1:] * signs[:-1], signs[:, 1:] * signs[:, :-1], signs[1:, 1:] * signs[:-1, :-1]
    neighbours = np.concatenate([pair.ravel() for pair in pairs])
    blacks, whites = (cv2.boxFilter(one.view(np.uint8), -1, NEIGHBOURHOOD, normalize=False) for one in (black, white))
    mixed = (4 * np.minimum(blacks, whites) > blacks + whites) & (signs != 0)
    return Diagnosis(
        float((neighbours > 0).sum() / max((neighbours != 0).sum(), 1)),
        float((signs == 0).mean()),
        float(mixed.sum() / max((signs != 0).sum(), 1)),
        _best_cut(black, white),
    )


def diagnose(subject: Filter | Matrix | Array) -> Any:
    """The compactness, unseen share, intermingled share and best straight cut of a matrix.

    For a filter it is a list, for each lookup in turn and each of its classes.
    A learned matrix is measured on the cells that training saw, before they were smoothed.

    Example:
        (diagnose f)
    """
    if isinstance(subject, Filter):
        return list(map(_diagnosed, subject.matrices))
    return _diagnosed(as_matrix(subject))


def as_threshold(filter: Filter, index: int = 0, force: bool = False, label: int | str = 1) -> Filter:
    """One lookup of a filter, reduced to a threshold on one operation. `force` cuts a matrix that is not separable.

    Of more than two classes, it tells that of `label` from the background.

    Example:
        (source (as-threshold f :force True))
    """
    diagnosis = _diagnosed(matrix_of(filter, index, label))
    if not (diagnosis.separable or force):
        raise CbrError(f"this lookup is more than a threshold: {diagnosis!r}")
    axis, level, above, _ = diagnosis.cut
    column = np.where((np.arange(256) > level) == above, BLACK, WHITE)
    matrix = Matrix(np.repeat(column[:, None], 256, axis=1))
    tree = filter.lookups[index].pair[axis]
    unread = IMAGE if set(filter.channel_counts) <= {1, 3} else trees.channel(1)  # the matrix ignores its second axis
    return filter.changed(
        lookups=[(tree, unread, matrix)], threshold=0.5, paint=filter.paint.only(filter.paint.label_of(label))
    )


def raw(filter: Filter) -> Filter:
    """The filter with the paper's own matrices: each cell as the training pixels left it, and grey where unseen.

    Example:
        (approximate (raw f) :by :mbpn :clean True)
    """
    return as_filter(filter).with_matrices(
        one if one.seen is None else Matrix(one.seen, seen=one.seen, axes=one.axes) for one in filter.matrices
    )
