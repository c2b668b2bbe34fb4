"""The one decision for all goals: their classes, in order, with their paint."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.goals.marks import BACKGROUND, CLEAR, OBJECTS, OUTSIDE, find_mark, ground_of, lightness, shade
from cbrshell.images.goals.meaning import roles
from cbrshell.images.goals.meaning.legend import Legend
from cbrshell.images.goals.meaning.looks import likest
from cbrshell.images.paint import MAX_CLASSES, WHITE
from cbrshell.support.arrays import Array
from cbrshell.support.checks import choice

LABELS = ("auto", "classes", "instances")
FULLY_PAINTED = 0.9  # of its pixels; with less, a goal is strokes, whose areas say nothing about the classes
MOSTLY = 0.6  # goals in which opposite classes cover more than this share were probably painted the other way round


class Options(NamedTuple):
    """Each of the first three is None, or names a mark."""

    foreground: Any = None
    background: Any = None
    unpainted: Any = None
    labels: Any = None


def word(option: Any) -> str:
    return "auto" if option is None else str(option).removeprefix(":").casefold()


class Classes:
    """`groups` holds the places in the legend of each class's marks, the background first."""

    def __init__(self, legend: Legend, options: Options) -> None:
        self.legend, self.options = legend, options
        self.are_instances = self.is_guessed = False
        self.remarks: list[str] = []  # each names a choice that was made, and the option that makes the other
        self._labels = choice("labels", word(options.labels), LABELS)
        self._side = word(options.foreground) if word(options.foreground) in ("dark", "light") else None
        self._front = None if self._side else self._named("foreground")
        self._back = self._named("background")
        self._named_classes = {place for place in (self._front, self._back) if place is not None}
        self.unpainted = self._unpainted()
        if self._front is not None and self._front == self._back or self._named_classes & set(self.unpainted):
            raise CbrError("the foreground, the background and what is unpainted must all differ")
        self.groups = self._grouped()

    def _named(self, option: str) -> int | None:
        wanted = getattr(self.options, option)
        return None if word(wanted) == "auto" else find_mark(option, wanted, self.legend.marks)

    @property
    def _painted(self) -> list[int]:
        return [place for place in range(len(self.legend.marks)) if place not in self.unpainted]

    def _unpainted(self) -> list[int]:
        if word(self.options.unpainted) == "none":
            return []
        usual, named = roles.usual_unpainted(self.legend, self._named_classes), self._named("unpainted")
        if named is None:
            return usual
        return [named, *(place for place in usual if place != named and self.legend.marks[place].name)]

    def _grouped(self) -> list[list[int]]:
        legend = self.legend
        if len(self._painted) < 2:
            return [self._painted]
        is_free = word(self.options.unpainted) == "auto"
        if len(self._painted) == 2 and is_free and self._back is None and not self.unpainted:
            roles.check_two_classes(legend, self._painted)
        if is_free and self._labels != "instances" and not self._has_strokes():
            canvas = roles.canvas(legend, self._painted)
            if canvas is not None and canvas not in self._named_classes:
                self.unpainted.append(canvas)
        objects = self._as_objects()
        if objects:
            return objects
        roles.check_one_form(legend, self._painted)
        if self.unpainted:
            verb = "is" if len(self.unpainted) == 1 else "are"
            self.remarks.append(
                f"{legend.listed(self.unpainted)} {verb} unpainted (--unpainted none makes that a class)"
            )
        back = self._background()
        others = self._in_order([place for place in self._painted if place != back])
        if self._side and len(others) > 1:
            self._front = self._by_lightness()[0 if self._side == "dark" else -1]
        if self._front is not None:
            return [[place for place in (back, *others) if place != self._front], [self._front]]
        return self._with_named_background([[back], *([place] for place in others)])

    def _with_named_background(self, groups: list[list[int]]) -> list[list[int]]:
        """What is outside the shapes is one class with the shapes that are named as background."""
        marks = self.legend.marks
        grounds = [place for (place,) in groups if marks[place] in (BACKGROUND, OUTSIDE)]
        if len(grounds) < 2:
            return groups
        merged = [grounds if group[0] == grounds[0] else group for group in groups]
        return [group for group in merged if group != grounds[1:]]

    def _has_strokes(self) -> bool:
        return self.legend.totals[self.unpainted].sum() > roles.CANVAS * self.legend.totals.sum()

    def _as_objects(self) -> list[list[int]] | None:
        """The background and all other labels, if those are instances."""
        legend, painted = self.legend, self._painted
        is_many = OBJECTS in legend.marks or len(painted) > MAX_CLASSES
        if is_many and self._labels == "classes":
            raise CbrError(f"the goals have more than {MAX_CLASSES} labels, which is the most classes of a filter")
        ground = roles.background_of_objects(legend, painted) if self._back is None else self._back
        is_sample = self._has_strokes() and legend.marks[ground] != CLEAR
        is_open = self._labels == "auto" and self._front is None and not is_sample
        verdict = is_many or self._labels == "instances" or (is_open and roles.are_instances(legend, painted, ground))
        if verdict is None:
            self.remarks.append("each label is taken as a class (--labels instances makes each one object)")
        if not verdict:
            return None
        self.are_instances = True
        self.unpainted = [place for place in self.unpainted if place != ground]
        if not is_many:
            self.remarks.append("each label is taken as one object (--labels classes makes each a class)")
        grounds = [
            ground,
            *(place for place in painted if place != ground and legend.marks[place] in (BACKGROUND, OUTSIDE)),
        ]
        return [grounds, [place for place in painted if place not in grounds]]

    def _by_lightness(self) -> list[int]:
        marks = self.legend.marks
        darkest = min(lightness(marks[place]) for place in self._painted if marks[place] != CLEAR)
        clear = 255 if darkest < 128 else 0  # as it is painted in masks
        return sorted(self._painted, key=lambda place: clear if marks[place] == CLEAR else lightness(marks[place]))

    def _background(self) -> int:
        legend, painted = self.legend, self._painted
        marks = [legend.marks[place] for place in painted]
        if self._back is not None:
            return self._back
        if len(painted) == 2 and self._side:
            return self._by_lightness()[1 if self._side == "dark" else 0]
        if len(painted) == 2 and self._are_two_tones():
            return self._larger_tone()
        colours, has_strokes = [mark.colour for mark in marks], self._has_strokes()
        usual = colours.index(WHITE) if has_strokes and WHITE in colours else ground_of(marks, legend.totals[painted])
        if usual is not None:
            return painted[usual]
        if has_strokes and legend.images:
            return likest(legend.scenes, painted, max(self.unpainted, key=lambda place: legend.totals[place]))
        return self._in_order(painted)[0]

    def _are_two_tones(self) -> bool:
        """Whether two classes are only a lighter and a darker, alone, on a layer or on grey, and are not labels."""
        marks = self.legend.marks
        is_unnamed = all(marks[place] == CLEAR or not marks[place].name for place in self._painted)
        return is_unnamed and all(marks[place] == CLEAR or shade(marks[place]) == "grey" for place in self.unpainted)

    def _larger_tone(self) -> int:
        """Of two: the one that covers more or, if there are only strokes, the lighter."""
        legend, (dark, light) = self.legend, self._by_lightness()
        areas = legend.areas[:, [dark, light]]
        is_full = areas.sum(1) > FULLY_PAINTED * legend.areas.sum(1)
        if not is_full.any():
            return light
        self.is_guessed = self._front is None
        shares = areas[is_full, 0] / areas[is_full].sum(1)
        if self.is_guessed and shares.min() < 1 - MOSTLY and shares.max() > MOSTLY:
            names = list(itertools.compress(legend.names, is_full))
            raise CbrError(
                f"the goals seem to be of opposite polarity: {names[shares.argmax()]} is mostly {legend.marks[dark]} "
                f"and {names[shares.argmin()]} mostly {legend.marks[light]}; invert one, or if both are right name "
                "the foreground"
            )
        return light if areas[is_full, 0].sum() <= areas[is_full, 1].sum() else dark

    def _in_order(self, places: list[int]) -> list[int]:
        """The largest first, and of equals the first met: an order that does not depend on how they are marked."""
        totals = self.legend.totals
        tied = [place for place in places if np.count_nonzero(totals[places] == totals[place]) > 1]
        firsts = {place: self.legend.first_pixel(place) for place in tied}
        return sorted(places, key=lambda place: (-totals[place], firsts.get(place)))

    def keep_numbers_in_order(self) -> None:
        """Put the classes after the background in the order of their numbers, if they have numbers."""
        marks = self.legend.marks
        if all(mark.is_label or mark.is_index for mark in (marks[group[0]] for group in self.groups[1:])):
            self.groups[1:] = sorted(self.groups[1:], key=lambda group: marks[group[0]].number or 0)

    def goal(self, which: int) -> Array:
        """Bool for two classes and otherwise uint8, of shape (h, w), and masked if some of it is not painted."""
        table = np.zeros(len(self.legend.marks), np.uint8)
        for label, group in enumerate(self.groups):
            table[group] = label
        labels = self.legend.places(which, table)
        labels = labels.view(bool) if len(self.groups) <= 2 else labels
        if not self.legend.areas[which, self.unpainted].any():
            return labels
        is_unpainted = np.isin(np.arange(len(table)), self.unpainted)
        return np.ma.array(labels, mask=self.legend.places(which, is_unpainted).view(bool))
