"""Filters as programs: the Lisp form of a filter, the functions that it calls, and the way back to a filter."""

from collections.abc import Callable, Sequence
from typing import Any

from cbrshell.errors import CbrError
from cbrshell.filters import trees
from cbrshell.filters.filter import Filter, as_filter
from cbrshell.filters.matrix import Matrix, as_matrix, operands
from cbrshell.filters.operations.registry import Traced
from cbrshell.filters.votes import count_votes, vote_level, winners
from cbrshell.images.scaling import Scaling
from cbrshell.support.arrays import Array
from cbrshell.support.checks import instance, whole


def lookup(first: Array, second: Array, matrix: Matrix | Array, threshold: float = 0.5) -> Any:
    """The 2D-Lookup algorithm: true where `matrix[first, second]` is darker than grey.

    Example:
        (lookup (black-hat image 9) (blur image 3) (matrix-of f 0))
    """
    return vote([first, second, matrix], threshold=threshold)


def vote(*lookups: Sequence[Any], threshold: float = 0.5) -> Any:
    """Several lookups, each [first second matrix], voting: true where their black outweighs their white.

    With a matrix for each of several classes, it gives the label of the class whose black outweighs its white most.

    Example:
        (vote [(black-hat image 9) image (matrix-of f 0)] [(black-hat image 13) image (matrix-of f 0)])
    """
    lengths = {len(one) if isinstance(one, list | tuple) else 0 for one in lookups}
    if len(lengths) != 1 or min(lengths) < 3:
        raise CbrError("vote takes one or more lists of two images and a matrix for each class but the background")
    matrices = [tuple(map(as_matrix, one[2:])) for one in lookups]
    if all(isinstance(image, Traced) for one in lookups for image in one[:2]):
        return Filter([(one[0].tree, one[1].tree, own) for one, own in zip(lookups, matrices, strict=True)], threshold)
    pairs = [operands(*one[:2]) for one in lookups]
    if len({first.shape for first, _ in pairs}) > 1:
        raise CbrError("the images of all lookups in a vote must be of one size")
    voters = [(*pair, [one.votes(len(lookups)) for one in own]) for pair, own in zip(pairs, matrices, strict=True)]
    return winners(count_votes(voters), vote_level(threshold))


def matrix_of(filter: Filter, index: int = 0, label: int | str = 1) -> Matrix:
    """The matrix of one of a filter's lookups, counted from 0, for the class of that label or name.

    `.pixels` is its 256x256 array.

    Example:
        (. (matrix-of f 0) pixels shape)
    """
    lookups = as_filter(filter).lookups
    return lookups[whole("the index of the lookup", index, 0, len(lookups) - 1)].matrices[
        filter.paint.label_of(label) - 1
    ]


def make_filter(program: Callable[[Any], Any], scaling: Scaling | None = None) -> Filter:
    """A filter from a function of `image`, such as an edited `source`, so that it can be saved, fused or exported.

    Example:
        (make-filter (fn [image] (lookup (black-hat image 11) (blur image 3) (matrix-of f 0))))
    """
    try:
        made = program(Traced(trees.IMAGE))
    except (TypeError, AttributeError) as error:
        raise CbrError(f"a filter's program may use only the image operations, lookup and vote: {error}") from None
    return instance("what the program returns", made, Filter, "the value of lookup or vote").changed(scaling=scaling)


def source_text(filter: Filter, name: str = "f") -> str:
    """The filter as a Lisp form in `image`. `name` is the expression that gives the filter, for its matrices."""
    filter = as_filter(filter)
    labels = [""] if filter.classes == 2 else [f" {label}" for label in range(1, filter.classes)]
    parts = [
        " ".join([*map(trees.as_text, lookup.pair), *(f"(matrix-of {name} {index}{label})" for label in labels)])
        for index, lookup in enumerate(filter.lookups)
    ]
    is_single = len(filter.matrices) == 1
    form = f"(lookup {parts[0]}" if is_single else "(vote " + "\n      ".join(f"[{part}]" for part in parts)
    form += ")" if filter.threshold == 0.5 else f" :threshold {filter.threshold!r})"
    scaling = filter.scaling
    if scaling.changes_nothing:
        return form
    levels = " ".join(repr(level).replace(",", "") for level in (scaling.low, scaling.high))
    indented = form.replace("\n", "\n  ")
    return f'(let [image (rescale image {levels} :depth "{scaling.depth}")]\n  {indented})'
