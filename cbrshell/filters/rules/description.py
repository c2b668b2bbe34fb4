"""A filter in a few lines: what each lookup votes for, and how much it matters."""

from typing import NamedTuple

import numpy as np

from cbrshell.filters import trees
from cbrshell.filters.filter import Filter, Lookup
from cbrshell.filters.matrix import GREY, Matrix
from cbrshell.filters.trees import Tree
from cbrshell.support.arrays import Array

MOST_LOOKUPS = 7  # that fit on a screen
MINOR = 0.2  # an operation whose values move the votes by less than this share of the other's only fine-tunes it
NEAR = 15  # levels that are averaged, so that a few seen cells do not make a peak of their own
ENDS = 0.05  # the share of the seen cells at either end of an axis, which are too few to speak for it

# What each operation shows. Those that only smooth or pick among values show what their input does.
SHOWS = {
    "top-hat": "light details",
    "black-hat": "dark details",
    "flatten": "brightness against the ground",
    "contrast": "brightness against the surround",
    "stretch": "brightness against the surround",
    "standout": "brightness against the texture",
    "local-range": "local contrast",
    "deviation": "roughness",
    "light-streaks": "the lightest streak",
    "dark-streaks": "the darkest streak",
    "valleys": "dark lines",
    "ridges": "light lines",
    "pits": "dark spots",
    "edges": "edges",
    "slope-across": "the slope across",
    "slope-down": "the slope down",
    "texture-number": "the local pattern",
    "invert": "the negative",
    "redness": "redness",
    "blueness": "blueness",
    "image": "brightness",
    "channel": "brightness",
    "net-score": "the trained net's judgement",
} | dict.fromkeys(("subtract", "compare", "ratio"), "a comparison")


class Trend(NamedTuple):
    """How a class's votes follow one operation's values."""

    strength: float  # in log-odds
    words: str  # where they are highest
    label: int


def shares_of(filter: Filter) -> list[float]:
    """How much each lookup matters, as learning measured it or, for an edited filter, by the spread of its votes."""
    if filter.expected and "shares" in filter.expected:
        return filter.expected["shares"]
    spreads = np.array([sum(float(votes.std()) for votes in own) for _, _, own in filter.voters])
    return (spreads / max(spreads.sum(), 1e-9)).tolist()


def by_share(filter: Filter) -> list[tuple[int, float]]:
    """The index and the share of each lookup, the greatest first."""
    return sorted(enumerate(shares_of(filter)), key=lambda entry: -entry[1])


def shown_by(tree: Tree) -> str:
    if tree[0] in SHOWS:
        return SHOWS[tree[0]]
    if not trees.operation_of(tree).built_in:
        return "your own operation"
    return " and ".join(dict.fromkeys(map(shown_by, trees.children(tree))))


def _highest_run(profile: Array, levels: Array) -> str:
    """The values round the profile's peak at which it is above the middle of its range."""
    peak, lower = int(profile.argmax()), np.flatnonzero(profile < (profile.max() + profile.min()) / 2)
    below, above = lower[lower < peak], lower[lower > peak]
    if len(below) and len(above):
        return f"is {levels[below[-1]] + 1} to {levels[above[0]] - 1}"
    return f"is over {levels[below[-1]]}" if len(below) else f"is under {levels[above[0]]}" if len(above) else "is any"


def trend(matrix: Matrix, axis: int, label: int = 1) -> Trend:
    """Over the cells that training saw, if those are known."""
    is_seen = np.ones((256, 256), bool) if matrix.seen is None else matrix.moved(matrix.seen) != GREY
    counts = is_seen.sum(1 - axis) if is_seen.any() else np.ones(256, int)
    before = np.cumsum(counts) - counts
    levels = np.flatnonzero(
        (counts > 0) & (before + counts > ENDS * counts.sum()) & (before < (1 - ENDS) * counts.sum())
    )
    log_odds = (GREY - matrix.pixels.astype(float)) * matrix.weight / GREY
    sums, cells = (np.convolve(one, np.ones(NEAR), "same") for one in ((log_odds * is_seen).sum(1 - axis), counts))
    profile = sums[levels] / cells[levels]
    return Trend(float(np.ptp(profile)), _highest_run(profile, levels), label)


def _operations(filter: Filter, lookup: Lookup) -> list[str]:
    """A line for each tree, the more telling first, about the class whose votes follow it most."""
    trends = {
        tree: max(trend(matrix, axis, label) for label, matrix in enumerate(lookup.matrices, 1))
        for axis, tree in reversed(list(enumerate(lookup.pair)))
    }
    lines: list[str] = []
    strongest = max(trends.values()).strength
    for tree, own in sorted(trends.items(), key=lambda entry: -entry[1].strength):
        found = f"{filter.paint.name(own.label)} where " if filter.classes > 2 else "and " * bool(lines)
        does = f"{found}{trees.as_text(tree)} {own.words}"
        if own.strength < MINOR * strongest:
            does = f"fine-tuned by {trees.as_text(tree)}"
        lines.append(f"{does}: {shown_by(tree)}")
    return lines


def description(filter: Filter) -> str:
    """A table of the lookups that matter most."""
    lines, ranked = ["lookup  share  votes for" + " the foreground where" * (filter.classes == 2)], by_share(filter)
    for index, share in ranked[:MOST_LOOKUPS]:
        first, *others = _operations(filter, filter.lookups[index])
        lines += [f"{index:6}  {share:5.0%}  {first}", *(f"{'':15}{line}" for line in others)]
    if rest := ranked[MOST_LOOKUPS:]:
        lines.append(f"{'':6}  {sum(share for _, share in rest):5.0%}  from {len(rest)} more lookup(s)")
    return "\n".join(lines)
