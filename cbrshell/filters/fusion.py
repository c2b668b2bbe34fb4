"""Fusing several filters into one."""

from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.filter import Filter, Lookup, as_filter, scale_between
from cbrshell.filters.matrix import GREY, MAX_WEIGHT, Matrix
from cbrshell.filters.net.saved_net import renumbering
from cbrshell.images.labels import BACKGROUND
from cbrshell.images.paint import Paint, default_colours
from cbrshell.support.checks import choice

UNION_WEIGHT = MAX_WEIGHT / 4  # so sure that one black cell among many grey ones still gives a high score
MINORITY = 0.4  # a foreground that covers less than this share is plainly the smaller class
COMPLEMENTARY = 0.2  # how nearly the shares of a class and of its background, in other examples, add up to 1


def fuse(*filters: Filter | list[Filter], by: str = "vote") -> Filter:
    """One filter that holds the lookups of all, each once. They vote; by :union, any black cell marks a pixel.

    :union is the paper's plain union of rules. It suits single lookups, which are each a whole filter.
    The filters must find the same classes, which are matched by their names, numbers or colours.

    Example:
        (fuse f (evolve image goal :generations 4))
    """
    members = [as_filter(one) for given in filters for one in (given if isinstance(given, list | tuple) else [given])]
    if not members:
        raise CbrError("fuse needs at least one filter")
    first = members[0]
    if any(one.scaling.data() != first.scaling.data() for one in members):
        raise CbrError("these filters scale grey levels differently; learn them with the same :scaling to fuse them")
    if any(one.threshold != first.threshold for one in members):
        raise CbrError("these filters have different thresholds; give them one with (.changed f :threshold 0.5)")
    if any(one.shrink != first.shrink or scale_between(first.pixel_size, one.pixel_size) != 1 for one in members):
        raise CbrError("these filters work at different scales; learn them at one pixel size, with the same :shrink")
    channels = {tuple(one.channels) for one in members if one.channels}
    if len(channels) > 1 or not set.intersection(*(set(one.channel_counts) for one in members)):
        raise CbrError("these filters read images of different channels, so they cannot be fused")
    nets = list(dict.fromkeys(net for one in members for net in one.nets))
    lookups = [
        lookup.with_scores(renumbering(one.nets, nets)) for one in members for lookup in _in_order_of(first, one)
    ]
    if choice("by", by, ("vote", "union")) == "union":
        lookups = [lookup._replace(matrices=tuple(map(_black_only, lookup.matrices))) for lookup in lookups]
    distinct = {_identity(lookup): lookup for lookup in lookups}.values()
    definitions = {name: known for one in members for name, known in one.changed().definitions.items()}
    fused = first.changed(lookups=distinct, channels=next(iter(channels), None), definitions=definitions, nets=nets)
    fused.provenance = tuple({repr(record): record for one in members for record in one.provenance}.values())
    return fused


def _in_order_of(first: Filter, other: Filter) -> list[Lookup]:
    """The lookups of `other`, with their matrices in the order of the classes of `first`."""
    if first.classes == other.classes == 2:
        if _are_opposite(first, other):
            raise CbrError(
                "these filters are of opposite polarity: one marks what is another's background, "
                "so their votes would cancel; learn them with the same foreground"
            )
        return other.lookups
    labels = _matching_labels(first.paint, other.paint)
    if labels is None or labels[0] != BACKGROUND:
        raise CbrError(f"these filters find different classes: one marks {first.paint}, and another {other.paint}")
    return [old._replace(matrices=tuple(old.matrices[label - 1] for label in labels[1:])) for old in other.lookups]


def _foreground_share(filter: Filter) -> float:
    """Of its examples, or a half if that is not known. Marking everything has an F-measure of 2s / (1 + s)."""
    return filter.expected["chance"] / (2 - filter.expected["chance"]) if filter.expected else 0.5


def _are_opposite(one: Filter, other: Filter) -> bool:
    """Whether one's foreground is the other's background. Goals may be painted either way, so their areas count."""
    less, more = sorted(map(_foreground_share, (one, other)))
    if less < MINORITY and more > 1 - MINORITY and abs(less + more - 1) < COMPLEMENTARY:
        return True
    ours, theirs = one.paint, other.paint
    are_swapped = ours.name(1) == theirs.name(0) or ours.name(0) == theirs.name(1)
    return are_swapped and more >= MINORITY


def _matching_labels(paint: Paint, other: Paint) -> list[int] | None:
    """For each class of `paint`, its label in `other`; None if they have other classes."""
    if len(paint) != len(other):
        return None
    ours, theirs = next(
        (getattr(paint, kind), getattr(other, kind))
        for kind in ("names", "numbers", "colours")
        if getattr(paint, kind) and getattr(other, kind)
    )
    if sorted(ours) == sorted(theirs):
        return [theirs.index(mark) for mark in ours]
    is_from_arrays = default_colours(len(paint)) in (ours, theirs)  # whose labels are all that is known of them
    return list(range(len(paint))) if is_from_arrays else None


def _black_only(matrix: Matrix) -> Matrix:
    """Pure black where the matrix is dark and grey elsewhere, so that nothing can outvote it."""
    return Matrix(np.where(matrix.pixels < GREY, 0, GREY), UNION_WEIGHT)


def _identity(lookup: Lookup) -> tuple[Any, ...]:
    return lookup.pair, *((matrix.weight, matrix.pixels.tobytes()) for matrix in lookup.matrices)
