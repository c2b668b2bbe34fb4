"""Which of a filter's classes each colour, number or name in some goals stands for."""

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.filter import Filter
from cbrshell.images.goals.marks import CLEAR, SAME_TONE, Mark, lightness, listed, shared_marks
from cbrshell.images.goals.meaning.classes import Classes, Options, word
from cbrshell.images.goals.meaning.paints import legend_of
from cbrshell.images.goals.pairs.slices import Slice
from cbrshell.images.goals.reading import decide_classes
from cbrshell.images.labels import BACKGROUND, FOREGROUND, UNPAINTED
from cbrshell.images.paint import MAX_CLASSES, Paint
from cbrshell.support.arrays import Array

WITNESSES = 8  # images on which a filter is tried, to learn which way round their goals are
PLAINLY = 0.25  # how much larger a share of the one class it must mark than of the other


class Matching:
    """`labels` are the filter's classes that the goals can judge."""

    def __init__(self, classes: Classes, paint: Paint, options: Options) -> None:
        self._classes, self._paint, self._legend = classes, paint, classes.legend
        self.labels = list(range(1, len(paint)))
        self.are_instances = classes.are_instances
        self.is_disputed = False  # the colours of two classes say one thing, and their areas the other
        self._known = self._known_marks()
        self._table = np.full(len(self._legend.marks), UNPAINTED, np.uint8)
        if len(paint) == 2:
            self._match_two(is_told=word(options.foreground) != "auto" or word(options.background) != "auto")
        else:
            self._match_many(options)

    def _known_marks(self) -> dict[int, int]:
        """The filter's class for each place in the goals' legend that has one: as learned, or as masks are painted."""

        def among(own: list[Mark]) -> dict[int, int]:
            _, (labels, places) = shared_marks([own, self._legend.marks], SAME_TONE)
            return {place: labels.index(shared) for place, shared in enumerate(places) if shared in labels}

        as_learned, as_painted = among(legend_of(self._paint)), among([*map(Mark, self._paint.colours)])
        return as_painted if len(as_painted) > len(as_learned) else as_learned

    def _match_two(self, is_told: bool) -> None:
        groups, marks = self._classes.groups, self._legend.marks
        painted = [place for group in groups for place in group]
        for label, group in enumerate(groups):
            self._table[group] = label
        if is_told or self.are_instances:
            return
        # Label 0 looks black, but that does not make it the black foreground of a filter that learned from paint.
        are_labels = any((marks[place].is_label or marks[place].is_index) and marks[place].number for place in painted)
        known = {place: self._known[place] for place in painted if place in self._known}
        fronts = [place for place, label in known.items() if label == FOREGROUND]
        if not known or (are_labels and not self._paint.numbers and fronts and not marks[fronts[0]].number):
            fronts = [place for group in groups[1:] for place in group]
        elif not fronts:
            fronts = [place for place in painted if place not in known]
        if len(groups) > 2 and len(fronts) > 1:
            raise self._unknown(fronts, "say which it finds with --foreground")
        self.is_disputed = len(groups) == 2 and fronts == groups[0]
        self._table[painted] = BACKGROUND
        self._table[fronts] = FOREGROUND

    def _match_many(self, options: Options) -> None:
        ground, *others = self._classes.groups
        if self.are_instances:
            raise CbrError(f"the goals hold instances of one class, but the filter finds {self._paint}")
        if word(options.foreground) != "auto" and others:
            if not self._known.get(others[0][0]):
                raise self._unknown(others[0], "name one of its classes")
            self.labels = [self._known[others[0][0]]]
            self._table[ground], self._table[others[0]] = BACKGROUND, self.labels[0]
            return
        places = [place for group in (ground, *others) for place in group]
        if word(options.unpainted) == "auto":  # grey, say, is no longer taken for unpainted if the filter learned it
            places += [place for place in self._classes.unpainted if place in self._known]
        known, grounds = self._known, dict.fromkeys(ground, BACKGROUND)
        if word(options.background) != "auto":
            known = known | grounds
        elif BACKGROUND not in known.values() or CLEAR in (self._legend.marks[place] for place in ground):
            known = grounds | known
        if unknown := [place for place in places if place not in known]:
            raise self._unknown(unknown, "paint the goals as it learned them, or score one class with --foreground")
        self._table[places] = [known[place] for place in places]

    def _unknown(self, places: list[int], advice: str) -> CbrError:
        return CbrError(f"the goals have {self._legend.listed(places)}, but the filter finds {self._paint}; {advice}")

    @property
    def reading(self) -> str:
        """One line on what was taken for what."""
        if self.are_instances:
            return f"Every label but {self._legend.listed(self._classes.groups[0])} is an object."
        roles = {BACKGROUND: "the background", UNPAINTED: "unpainted"}
        if len(self._paint) == 2:
            roles[FOREGROUND] = "the foreground"
        marks = zip(self._legend.marks, self._table.tolist(), strict=True)
        taken = [(str(mark), roles.get(label) or self._class_for(mark, label)) for mark, label in marks]
        return f"In the goals, {listed([f'{mark} is {role}' for mark, role in taken], MAX_CLASSES)}."

    def _class_for(self, mark: Mark, label: int) -> str:
        return "a class" if str(mark) == self._paint.name(label) else self._paint.name(label)

    def swap(self) -> None:
        """Exchange the foreground and the background."""
        self._table[self._table != UNPAINTED] ^= 1

    def goal(self, which: int) -> Array:
        return self._legend.places(which, self._table)


def match_classes(slices: list[Slice], filter: Filter, options: Options) -> Matching:
    """The goals are read as for learning, but where that finds them ambiguous, the filter decides."""
    paint = filter.paint
    try:
        classes = decide_classes(slices, options)
    except CbrError as error:
        if len(paint) > 2 or word(options.foreground) != "auto":
            raise
        behind, in_front = (lightness(Mark(colour)) for colour in paint.colours)
        try:
            classes = decide_classes(slices, options._replace(foreground="dark" if in_front < behind else "light"))
        except CbrError:
            raise error from None
    if classes.are_instances and len(paint) > 2 and word(options.labels) == "auto":
        classes = decide_classes(slices, options._replace(labels="classes"))
    matching = Matching(classes, paint, options)
    if matching.is_disputed and _does_the_opposite(filter, slices[:WITNESSES], matching):
        matching.swap()  # it learned from goals in another form, such as shapes, whose masks are black on white
    return matching


def _does_the_opposite(filter: Filter, slices: list[Slice], matching: Matching) -> bool:
    marked, pixels = np.zeros((2, 2))  # in the goals' background and foreground
    for which, each in enumerate(slices):
        goal, mask = matching.goal(which), filter(each.pixels)
        for label in (BACKGROUND, FOREGROUND):
            marked[label] += np.count_nonzero(mask[goal == label])
            pixels[label] += np.count_nonzero(goal == label)
    shares = marked / np.maximum(pixels, 1)
    return bool(pixels.all() and shares[BACKGROUND] - shares[FOREGROUND] > PLAINLY)
