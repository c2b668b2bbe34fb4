"""Which marks are not classes: those that mean "not painted", and those that each mean one object."""

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.goals.marks import BACKGROUND, CLEAR, IGNORED, OBJECTS, OUTSIDE, Mark, as_option, ground_of, shade
from cbrshell.images.goals.meaning.legend import Legend
from cbrshell.images.goals.meaning.looks import MOST_IMAGES, is_narrow, is_one_piece, likeness, standing_out
from cbrshell.images.goals.pictures.plain import is_void
from cbrshell.support.arrays import Array

CANVAS = 0.5  # the least share of the pixels that strokes leave unpainted
# A mark that stands out less than this from what is beside it outlines nothing. A stroke on the background stands out
# somewhat, since objects lie beside it; so may a wide layer, whose outline is vague.
NOTHING, STROKE, DOUBTFUL = 0.1, 0.4, 0.6
LITTLE = 0.1  # a share of the pixels, or of the usual label's area
SEVERAL = 5  # labels in one goal; fewer may well be classes that each happen to be in one piece
WHOLE = 0.8  # the share of instance labels that are in one piece: objects may hide parts of each other
SAME_LOOK, SIMILAR_LOOKS = 0.1, 0.3  # the variety of objects that are of one kind: however few, and if they are several
FEW_TWINS, MOST_TWINS = 0.5, 0.75  # shares of labels that look like another; classes would be told apart
DOMINANT = 3  # times the median label's area: a background of objects is at least so large


def usual_unpainted(legend: Legend, classes: set[int]) -> list[int]:
    """The marks that by custom mean "not painted", but for those that the user has named as `classes`."""
    marks = legend.marks
    numbers = {place: mark.number for place, mark in enumerate(marks) if mark.number is not None}
    found = [place for place, mark in enumerate(marks) if mark == IGNORED]
    is_layer_of_two = CLEAR in marks and len(marks) == 3
    found += [
        place
        for place, number in numbers.items()
        if is_void(number, [other for other in numbers.values() if other != number]) and not is_layer_of_two
    ]
    painted = [place for place, mark in enumerate(marks) if place not in found and mark != CLEAR]
    if CLEAR in marks and len(painted) > 1:
        found.append(marks.index(CLEAR))
    shades = {str(shade(marks[place])): place for place in painted}
    if len(painted) == 3 and shades.keys() == {"black", "grey", "white"} and _is_full_scale(marks[shades["white"]]):
        found.append(shades["grey"])
    return [place for place in found if place not in classes]


def _is_full_scale(mark: Mark) -> bool:
    """The greatest of some large numbers is only white if it is the last of its depth, such as 4095."""
    return mark.number is None or mark.number <= 255 or (mark.number + 1).bit_count() == 1


def check_two_classes(legend: Legend, classes: list[int]) -> None:
    """Refuse black or white alone on the grey that means "not painted"."""
    larger, smaller = sorted(classes, key=lambda place: -legend.totals[place])
    ground, painted = legend.marks[larger], legend.marks[smaller]
    if shade(ground) == "grey" and shade(painted) in ("black", "white") and _is_full_scale(painted):
        other = "black" if shade(painted) == "white" else "white"
        raise CbrError(
            f"only one class is painted in {legend.names[0]}: {painted}, on the grey that means unpainted. Paint the "
            f"other class in {other} or, if the grey is the background, give --background {as_option(ground)}"
        )


def check_one_form(legend: Legend, classes: list[int]) -> None:
    """Refuse goals whose classes cannot be matched, which would otherwise each be taken for further ones."""
    marks = {place: legend.marks[place] for place in classes if legend.marks[place] not in (CLEAR, OUTSIDE)}
    named = [place for place, mark in marks.items() if mark.name]
    numbered = [place for place, mark in marks.items() if mark.is_label and mark.number]
    coloured = [place for place, mark in marks.items() if mark.number is None and mark.colour and not shade(mark)]
    has = legend.areas > 0
    fullest = has[has.sum(1).argmax()]
    apart = np.flatnonzero((has.sum(1) > 1) & ~(has & fullest).any(1) & (has[:, has.sum(0) > 1].sum(1) == 0))
    clashes = [(named, [place for place in marks if place not in named]), (numbered, coloured)]
    clashes += [(np.flatnonzero(fullest).tolist(), np.flatnonzero(has[which]).tolist()) for which in apart[:1]]
    for one, other in clashes:
        if one and other:
            first, second = (legend.names[int(has[:, places[0]].argmax())] for places in (one, other))
            raise CbrError(
                f"{first} has {legend.listed(one)}, but {second} has {legend.listed(other)}; mark the classes in the "
                "same way in all goals"
            )


def canvas(legend: Legend, classes: list[int]) -> int | None:
    """The mark on which the others are only strokes or samples, if there is one."""
    marks = legend.marks
    has_outside = OUTSIDE in (marks[place] for place in classes)
    ground = marks.index(OUTSIDE) if has_outside else max(classes, key=lambda place: legend.totals[place])
    others = [place for place in classes if place != ground]
    if len(others) < 2 or OBJECTS in marks:
        return None
    if has_outside and all(goal.is_drawn_on_samples for goal in legend.goals if len(goal.areas.nonzero()[0]) > 1):
        return ground
    if has_outside and BACKGROUND in marks and any(goal.is_drawn_on_samples for goal in legend.goals):
        return ground
    if not legend.images or legend.totals[ground] < CANVAS * legend.totals.sum():
        return None
    return ground if has_strokes(legend, others, ground) else None


def has_strokes(legend: Legend, labels: list[int], ground: int) -> bool:
    """Whether the images show that a mark outlines nothing. A small, faint object among many does not count."""
    areas = legend.totals[labels]
    large = [place for place in labels if legend.totals[place] > LITTLE * areas.mean()]
    places = legend.scenes[0].places
    are_objects = len(labels) >= SEVERAL and all(is_one_piece(places, place) for place in labels)
    if are_objects and likeness(legend.scenes, labels, ground).twins > MOST_TWINS:
        return False
    is_brushed = areas.sum() < LITTLE * legend.totals.sum() or is_narrow(places != ground)
    effects = sorted(standing_out(legend.scenes, place, ground) for place in large)
    if are_objects or not is_brushed:
        return effects[0] < NOTHING
    if STROKE <= effects[0] < min(DOUBTFUL, effects[-1] / DOMINANT):
        raise CbrError(
            f"{legend.listed(labels)} may be strokes on {legend.marks[ground]}, or fully painted, thin objects: "
            f"give --unpainted {as_option(legend.marks[ground])} if they are strokes, and otherwise --unpainted none"
        )
    return effects[0] < STROKE


def background_of_objects(legend: Legend, classes: list[int]) -> int:
    usual = ground_of([legend.marks[place] for place in classes], legend.totals[classes])
    if usual is not None:
        return classes[usual]
    if CLEAR in legend.marks:
        return legend.marks.index(CLEAR)
    return max(classes, key=lambda place: legend.totals[place])


def are_instances(legend: Legend, classes: list[int], ground: int) -> bool | None:
    """Whether each label is one object: it is in one piece, on a background, and looks like the others.

    None if they are taken as classes, but might be objects that are plainly unlike.
    """
    labels = [place for place in classes if place != ground]
    marks = [legend.marks[place] for place in labels]
    are_named = any(mark.name for mark in marks)
    if len(labels) < 2 or (are_named and not all(goal.may_name_objects for goal in legend.goals)):
        return False
    counts = np.count_nonzero(legend.areas[:, labels], axis=1)
    if not _are_whole(legend, labels, counts):
        return False
    is_few, is_on_layer = counts.max() < SEVERAL, legend.marks[ground] == CLEAR
    is_scattered = legend.totals[ground] > DOMINANT * np.median(legend.totals[labels])
    if not legend.images:
        return bool(is_scattered and not (is_few or is_on_layer or are_named))
    if is_few and not (are_named or all(mark.is_label for mark in marks) or len(labels) > counts.max()):
        return None  # a few colours are seldom used to count objects
    looks = likeness(legend.scenes, labels, ground)
    if looks.variety < SAME_LOOK:
        return True
    if are_named or not (is_scattered and (looks.are_of_one_hue or looks.twins > MOST_TWINS)):
        return False
    are_similar, are_twins = looks.variety < SIMILAR_LOOKS, looks.twins > MOST_TWINS and not is_on_layer
    if (are_similar and are_twins and len(labels) > 2) if is_few else (are_similar or are_twins):
        return True
    are_distinct = not looks.twins if is_few else looks.twins < FEW_TWINS and len(counts) > 1
    if is_on_layer or are_distinct:
        return None
    raise CbrError(
        f"each of the {len(labels)} labels of {legend.names[counts.argmax()]} is in one piece, and they look neither "
        "the same nor plainly different: give --labels instances if each is an object of the foreground, or --labels "
        "classes if each is a class"
    )


def _are_whole(legend: Legend, labels: list[int], counts: Array) -> bool:
    verdicts: list[bool] = []
    for which in np.argsort(-counts, kind="stable")[:MOST_IMAGES]:
        places = legend.places(which)
        verdicts += [is_one_piece(places, place) for place in labels if legend.areas[which, place]]
    return bool(np.mean(verdicts) >= WHOLE)
