"""The marks of all goals together."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cbrshell.images.goals.marks import (
    CLEAR,
    IGNORED,
    OBJECTS,
    OUTSIDE,
    SAME_TONE,
    Mark,
    Marked,
    grey,
    ground_of,
    listed,
    shade,
    shared_marks,
    translated,
)
from cbrshell.images.goals.meaning.looks import MOST_IMAGES, Scene
from cbrshell.images.goals.pictures.plain import VOIDS
from cbrshell.support.arrays import Array

MOST_MARKS = 255  # a place is a byte


class Legend:
    """`areas`, of shape (goals, marks), counts each mark's pixels. `images` may be empty."""

    def __init__(self, goals: Sequence[Marked], names: Sequence[str], images: Sequence[Array]) -> None:
        self.goals, self.names, self.images = goals, names, images
        legends = [[mark for mark, area in zip(goal.marks, goal.areas, strict=True) if area] for goal in goals]
        legends = _with_one_white(legends)
        is_exact = all(goal.is_exact for goal in goals) and not all(map(_has_two_tones, legends))
        if len({mark for legend in legends for mark in legend}) > MOST_MARKS and all(goal.is_exact for goal in goals):
            legends = [_as_objects(legend, goal) for legend, goal in zip(legends, goals, strict=True)]
        self.marks, tables = shared_marks(legends, 0 if is_exact else SAME_TONE)
        if not any(mark.is_label and mark.number for mark in self.marks):  # then 0 is only black
            self.marks = [Mark(mark.colour) if mark.is_label else mark for mark in self.marks]
        self.areas = np.zeros((len(goals), len(self.marks)), int)
        self._tables = [np.zeros(len(goal.marks), int) for goal in goals]
        for goal, table, own, areas in zip(goals, tables, self._tables, self.areas, strict=True):
            own[goal.areas > 0] = table
            np.add.at(areas, own, goal.areas)
        self.totals = self.areas.sum(0)

    def places(self, which: int, table: Array | None = None) -> Array:
        """The place of each pixel's mark in one goal, or what `table` has at that place."""
        return translated(
            self.goals[which].places, self._tables[which] if table is None else table[self._tables[which]]
        )

    @cached_property
    def scenes(self) -> list[Scene]:
        """Those images, with their marks, that have the most marks."""
        order = np.argsort(-np.count_nonzero(self.areas[: len(self.images)], axis=1), kind="stable")
        chosen = [which for which in order if self.images[which].shape[2:] == self.images[order[0]].shape[2:]]
        return [Scene(self.images[which], self.places(which)) for which in chosen[:MOST_IMAGES]]

    def first_pixel(self, place: int) -> tuple[int, int]:
        which = int(np.argmax(self.areas[:, place] > 0))
        return which, int(np.argmax(self.places(which) == place))

    def listed(self, places: Sequence[int]) -> str:
        return listed([self.marks[place] for place in places])


def _has_two_tones(legend: list[Mark]) -> bool:
    """If all goals have, a near colour in another is a slip of the brush and not a further class."""
    painted = [mark for mark in legend if mark != CLEAR]
    return len(painted) <= 2 or sorted(str(shade(mark)) for mark in painted) == ["black", "grey", "white"]


def _as_objects(legend: list[Mark], goal: Marked) -> list[Mark]:
    """For goals that have colours, numbers or names of their own for each object."""
    areas = goal.areas[goal.areas > 0]
    usual = ground_of(legend, areas)
    kept = (CLEAR, IGNORED, OUTSIDE, legend[areas.argmax() if usual is None else usual])
    return [mark if mark in kept else OBJECTS for mark in legend]


def _with_one_white(legends: list[list[Mark]]) -> list[list[Mark]]:
    """Masks of 0 and 1 are the same as those of 0 and 255, unless a goal tells 1 from another number."""
    ones = [[mark for mark in legend if mark != CLEAR and mark.colour != grey(0)] for legend in legends]
    whites = {mark for each in ones for mark in each}
    is_one = [mark for mark in whites if mark.number == 1 and mark.is_label]
    others = whites.difference(is_one)
    if (
        not others
        or max(map(len, ones)) > 1
        or any(mark.number not in VOIDS and shade(mark) != "white" for mark in others)
    ):
        return legends
    return [[Mark(grey(255), 255) if mark in is_one else mark for mark in legend] for legend in legends]
