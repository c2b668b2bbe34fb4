"""From the marks of classes to the paint of masks, and back."""

from collections.abc import Sequence

from cbrshell.images.goals.marks import BACKGROUND, CLEAR, OUTSIDE, SMALL, Mark, as_option, grey, lightness, listed
from cbrshell.images.goals.meaning.classes import Classes, word
from cbrshell.images.paint import BLACK, WHITE, Colour, Paint, default_colours


class GoalPaint(Paint):
    """A paint that remembers how it was read, so that goals which were loaded apart can be brought together."""

    legend: list[Mark]  # the mark of each class; a blank goal has only one
    is_guessed = False  # the foreground was taken to be the smaller class
    is_unchecked = False  # only an image could have shown that the classes are strokes or instances, and none was given


def paint_for(classes: Classes) -> GoalPaint:
    marks = [classes.legend.marks[group[0]] for group in classes.groups if group]
    if classes.are_instances:
        return paint_of([Mark(colour) for colour in default_colours(2)])
    paint, options = paint_of(marks, classes.is_guessed), classes.options
    is_open = word(options.unpainted) == word(options.labels) == word(options.background) == "auto"
    paint.is_unchecked = is_open and len(marks) > 2 and not (classes.legend.images or classes.unpainted)
    return paint


def reading_of(classes: Classes, paint: Paint) -> str:
    """One line on how the goals were read, and on how to have them read otherwise."""
    totals = classes.legend.totals
    marks = [classes.legend.marks[group[0]] for group in classes.groups]
    shares = [f"{100 * totals[group].sum() / totals.sum():.2g}%" for group in classes.groups]
    ground = "what is outside" if marks[0] == OUTSIDE else marks[0]
    if classes.are_instances:
        start = f"Every label but {ground} is foreground, {shares[1]} of the pixels; --background overrides that"
    elif len(marks) > 2:
        others = listed([f"{mark} ({share})" for mark, share in zip(marks[1:], shares[1:], strict=True)])
        start = f"There are {len(marks)} classes: {others} on {ground}; --background overrides that"
        if not classes.unpainted:
            start += f", and if they are only strokes, give --unpainted {as_option(marks[0])}"
    else:
        ground = ground if len(classes.groups[0]) == 1 else "the rest"
        override = "--background" if paint.names else "--foreground dark or light"
        start = f"The foreground is {marks[1]} on {ground}, {shares[1]} of the pixels; {override} overrides that"
    return "; ".join([start, *classes.remarks]) + "."


def paint_of(marks: Sequence[Mark], is_guessed: bool = False) -> GoalPaint:
    """The paint for classes with these marks, the background first."""
    paint = GoalPaint(*_arguments(marks)) if len(marks) > 1 else GoalPaint()
    paint.legend, paint.is_guessed = list(marks), is_guessed
    return paint


def _arguments(marks: Sequence[Mark]) -> tuple[list[Colour], list[str] | None, list[int] | None, bool]:
    numbers = [mark.number for mark in marks if mark.number is not None and 0 <= mark.number <= 255]
    is_numbered = len(set(numbers)) == len(marks)
    is_indexed = is_numbered and all(mark.is_index for mark in marks)
    if is_numbered and all(mark.is_label for mark in marks):
        if len(marks) > 2:
            return default_colours(len(marks)), None, numbers, False
        return [grey(number * 255 if max(numbers) == 1 else number) for number in numbers], None, None, False
    colours = [_colour(mark, marks) for mark in marks]
    is_named = any(mark.name and mark not in (CLEAR, OUTSIDE, BACKGROUND) for mark in marks)
    names = [str(BACKGROUND if mark == OUTSIDE else mark) for mark in marks] if is_named else None
    found = [colour for colour in colours if colour]
    if len(found) < len(marks) or (len(set(found)) < len(marks) and not is_indexed):
        found = default_colours(len(marks))
    return found, names, numbers if is_indexed else None, is_indexed


def _colour(mark: Mark, marks: Sequence[Mark]) -> Colour | None:
    """Transparency gets the opposite shade to the paint, for viewers that ignore alpha."""
    if mark == CLEAR:
        darkest = min(lightness(other) for other in marks if other != CLEAR)
        return (*(WHITE if darkest < 128 else BLACK)[:3], 0)
    if mark == OUTSIDE and all(other.colour for other in marks if other != OUTSIDE):
        return BLACK if any(other.colour == WHITE for other in marks) else WHITE
    return mark.colour


def legend_of(paint: Paint) -> list[Mark]:
    """The marks that a paint was made of."""
    if isinstance(paint, GoalPaint):
        return paint.legend
    if paint.names:
        return [OUTSIDE if name == BACKGROUND.name else Mark(name=name) for name in paint.names]
    if paint.numbers:
        pairs = zip(paint.colours, paint.numbers, strict=True)
        return [
            Mark(colour, number, None, True) if paint.indexed else Mark(grey(number), number)
            for colour, number in pairs
        ]
    return [_mark(colour) for colour in paint.colours]


def _mark(colour: Colour) -> Mark:
    if not colour[3]:
        return CLEAR
    return Mark(colour, colour[0] if colour == grey(colour[0]) and colour[0] < SMALL else None)
