"""Goals and masks that carry their paint, so that those which were loaded or made apart can be used together."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError, CbrWarning
from cbrshell.images.goals.marks import CLEAR, NOISE, OUTSIDE, Mark, grey, listed, shade, shared_marks, translated
from cbrshell.images.goals.meaning.classes import MOSTLY
from cbrshell.images.goals.meaning.paints import legend_of, paint_of
from cbrshell.images.goals.meaning.partly_painted import painted_masked
from cbrshell.images.paint import MAX_CLASSES, Paint, default_colours
from cbrshell.storage.annotated import annotated, carried_paint
from cbrshell.support.arrays import Array

SPARSE = 0.2  # a class that covers less than this share is hardly a background


def with_paint(labels: Array, paint: Paint | None) -> Array:
    """A view of a mask or label image, masked or not, that carries `paint`."""
    return painted_masked(labels, paint) if np.ma.isMaskedArray(labels) else annotated(labels, None, paint=paint)


def reconciled(goals: Sequence[Any]) -> tuple[list[Any], Paint | None]:
    """The goals with the same number for the same class, and their paint if any carries one.

    The first of those with the most classes keeps its numbers. Plain arrays are returned as they are.
    """
    paints = [carried_paint(goal) for goal in goals]
    painted = [which for which, paint in enumerate(paints) if paint and len(legend_of(paint)) > 1]
    if not painted:
        return list(goals), None
    legends = {which: legend_of(paint) for which, paint in enumerate(paints) if paint}
    fullest = max(painted, key=lambda which: (len(legends[which]), CLEAR not in legends[which]))
    has_strokes = any(np.ma.is_masked(goal) for goal in goals) and any(CLEAR in each for each in legends.values())
    if len(legends[fullest]) == 2 and not (has_strokes or _are_further_classes([legends[which] for which in painted])):
        return _of_one_polarity(list(goals), {which: paints[which] for which in painted})
    numbered = _numbering([goal for goal, paint in zip(goals, paints, strict=True) if not paint], legends[fullest])
    return _renumbered(list(goals), legends, numbered or legends[fullest], paints[fullest])


def _numbering(plain: list[Any], legend: list[Mark]) -> list[Mark] | None:
    """Beside plain label images, a file's labels are the numbers that they were in the file."""
    numbers = [mark.number or 0 for mark in legend]
    if not any(np.asarray(goal).dtype != bool for goal in plain) or not all(mark.is_label for mark in legend):
        return None
    top = max(*numbers, *(int(np.ma.filled(goal, 0).max()) for goal in plain))
    return (
        [Mark(grey(number), number) for number in range(top + 1)] if top < MAX_CLASSES and min(numbers) == 0 else None
    )


def _are_further_classes(legends: list[list[Mark]]) -> bool:
    """Whether goals of two classes each have the same background, and different colours, numbers or names on it."""
    grounds, fronts = (shared_marks([[legend[side]] for legend in legends], NOISE)[0] for side in (0, 1))
    kinds = {"name" if mark.name else "number" if mark.is_label else shade(mark) or "colour" for mark in fronts}
    return len(grounds) == 1 and len(fronts) > 1 and len(kinds) == 1


def _of_one_polarity(goals: list[Any], paints: dict[int, Any]) -> tuple[list[Any], Paint]:
    """Each of two classes was chosen as the foreground where it covered less, so the choices may disagree."""
    first = min(paints, key=lambda which: (getattr(paints[which], "is_guessed", False), which))
    paint = paints[first]
    opposed = [which for which, other in paints.items() if _are_opposite(other, paint)]
    guessed = [which for which in paints if getattr(paints[which], "is_guessed", False)]
    if not set(opposed) & set(guessed):
        return goals, paint
    shares = {which: float(goals[which].mean()) for which in paints}
    doubtful = [which for which in opposed if which in guessed]
    disagreement = f"some goals were read as {paint} and others as {paints[doubtful[0]]}"
    advice = "give each load-goal its :foreground"
    if max(shares[which] for which in {*doubtful, first}.intersection(guessed)) < SPARSE:
        warnings.warn(f"{disagreement}, which is kept; {advice} to be sure", CbrWarning, stacklevel=4)
        return goals, paint
    if first in guessed:
        agreed = [which for which in paints if which not in opposed]
        if all(min(shares[which] for which in side) < 1 - MOSTLY for side in (doubtful, agreed)):
            raise CbrError(f"{disagreement}, since the foreground is taken to cover less; {advice}")
        lead = [sum((1 - 2 * shares[which]) * goals[which].size for which in side) for side in (agreed, doubtful)]
        if lead[1] > lead[0]:
            paint, doubtful = paints[doubtful[0]], agreed
    return [with_paint(~goal, paint) if which in doubtful else goal for which, goal in enumerate(goals)], paint


def _are_opposite(one: Paint, other: Paint) -> bool:
    straight, crossed = (np.abs(np.subtract(one.colours, other.colours[::step])).max() for step in (1, -1))
    return bool(crossed <= NOISE and crossed < straight and not (one.names or other.names))


def _form(legend: list[Mark]) -> str:
    if any(mark.name and mark not in (CLEAR, OUTSIDE) for mark in legend):
        return "names"
    return "numbers" if all(mark.number is not None for mark in legend if mark != CLEAR) else "colours"


def _are_unlike(one: list[Mark], other: list[Mark]) -> bool:
    """Whether two goals mark their classes in ways that cannot be compared. A palette has numbers and colours."""
    forms, marks = {_form(one), _form(other)}, [*one, *other]
    has_labels = any(mark.is_label and mark.number for mark in marks)
    return len(forms) > 1 and len(other) > 1 and ("names" in forms or has_labels)


def _renumbered(
    goals: list[Any], legends: dict[int, list[Mark]], known: list[Mark], paint: Any
) -> tuple[list[Any], Paint]:
    shared, (places, *tables) = shared_marks([known, *legends.values()], NOISE)
    for legend, table in zip(legends.values(), tables, strict=True):
        if _are_unlike(known, legend) or (len(table) == len(known) > 2 and not set(table[1:]) & set(places)):
            return _by_colour(goals, legends, known, legend)
    classes = [place for place, mark in enumerate(shared) if mark != CLEAR or place in places]
    if len(classes) > MAX_CLASSES:
        raise CbrError(f"the goals have {len(classes)} classes between them, and a filter has at most {MAX_CLASSES}")
    if [shared[place] for place in classes] != legend_of(paint):
        paint = paint_of([shared[place] for place in classes])
    for which, table in zip(legends, tables, strict=True):
        labels = np.asarray(goals[which]).astype(np.uint8, copy=False)
        mask = np.ma.getmask(goals[which])
        if any(place not in classes for place in table):  # one colour on a layer was strokes after all
            mask = mask | translated(labels, [place not in classes for place in table]).view(bool)
        labels = translated(labels, [classes.index(place) if place in classes else 0 for place in table])
        labels = labels.view(bool) if len(classes) == 2 else labels
        goals[which] = with_paint(np.ma.array(labels, mask=mask) if mask.any() else labels, paint)
    return goals, paint


def _by_colour(
    goals: list[Any], legends: dict[int, list[Mark]], one: list[Mark], other: list[Mark]
) -> tuple[list[Any], Paint]:
    """Of goals in different forms, only a saved mask can be matched with the classes that it was painted for."""
    colours = {which: [Mark(colour) for colour in goals[which].paint.colours] for which in legends}
    usual = {Mark(colour) for colour in default_colours(len(one))}
    has_saved_mask = any({Mark(mark.colour) for mark in legend} == usual for legend in legends.values())
    if not has_saved_mask or any(set(legend) != usual for legend in colours.values()):
        raise CbrError(f"there is no telling which of the classes {listed(one)} is which of {listed(other)}")
    first = next(iter(legends))
    return _renumbered(goals, colours, colours[first], goals[first].paint)[0], goals[first].paint
