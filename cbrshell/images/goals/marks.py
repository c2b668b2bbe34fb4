"""Marks: the colours, numbers or names by which a goal tells its pixels apart, before they are given a meaning."""

import shlex
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.paint import BLACK, MAX_CLASSES, MAX_NAME, WHITE, Colour, colour_name
from cbrshell.support.arrays import Array
from cbrshell.support.checks import MOST_QUOTED
from cbrshell.support.lazy import cv2, deferred

NOISE = 16  # a tone this near another, in every channel, may be the same one after JPEG
SAME_TONE = 3 * NOISE  # two goals' tones this near are one: each file has its own JPEG noise
NEUTRAL = 2 * NOISE  # the most by which the channels of a grey differ
MID_GREY = (56, 208)  # the lightness of "unpainted": wide, since editors' palettes offer many greys
SMALL = MID_GREY[0]  # greys below this are hardly seen on black, so they are meant as numbers
NAMED_TONE = 128  # the furthest that a colour is from the name that a user gives it, in any channel

LUMA = np.array([0.299, 0.587, 0.114])  # ITU-R BT.601

ImageColor = deferred("PIL.ImageColor")


class Mark(NamedTuple):
    colour: Colour | None = None
    number: int | None = None  # a grey file's value, or an index into a palette
    name: str | None = None
    is_index: bool = False
    is_special: bool = False  # one of those below, which a user's class of the same name is not

    @property
    def is_label(self) -> bool:
        """Whether its number is what the user means, rather than its colour."""
        return self.number is not None and not self.is_index and (self.number < SMALL or self.colour is None)

    def __str__(self) -> str:
        if self.name:
            return self.name
        return f"label {self.number}" if self.is_label or not self.colour else colour_name(self.colour)


CLEAR = Mark(name="transparent", is_special=True)
OUTSIDE = Mark(name="outside", is_special=True)  # of all shapes, or of the paint on a photograph
OBJECTS = Mark(name="objects", is_special=True)  # all the labels of a goal that has too many for them to be classes
IGNORED = Mark(name="ignored", is_special=True)
BACKGROUND = Mark(name="background", is_special=True)


class Marked(NamedTuple):
    """One goal, or one slice of it."""

    marks: list[Mark]
    places: Array  # uint8, (h, w): of each pixel's mark in that list
    areas: Array  # of each mark
    is_exact: bool = True  # its colours have no noise on them
    is_drawn_on_samples: bool = False  # it says itself that what is outside its shapes is not labelled
    may_name_objects: bool = False  # its names are not surely those of classes


def tidied(name: str) -> str:
    """A name on one line, and the same however it was typed, but for its case."""
    printable = "".join(char if char.isprintable() else " " for char in unicodedata.normalize("NFKC", name[:MAX_NAME]))
    return " ".join(printable.split()).rstrip(".")


def translated(places: Array, table: Any) -> Array:
    """`table[places]` in uint8, without widening the places."""
    padded = np.zeros(256, np.uint8)
    padded[: len(table)] = table
    return cv2.LUT(places, padded)


def areas_of(places: Array, size: int) -> Array:
    return np.array([np.count_nonzero(places == place) for place in range(size)])


def grey(level: float) -> Colour:
    return (*[min(max(round(level), 0), 255)] * 3, 255)


def lightness(mark: Mark) -> float:
    """From 0 to 255. Shapes count as dark on light, which is how their masks are painted."""
    if mark.colour:
        return float(LUMA @ mark.colour[:3])
    return 255 if mark in (OUTSIDE, BACKGROUND) else mark.number or 0


def shade(mark: Mark) -> str | None:
    """Which of black, grey and white a mark is, if any."""
    if not mark.colour or max(mark.colour[:3]) - min(mark.colour[:3]) > NEUTRAL or (mark.is_label and mark.number):
        return None
    return "black" if lightness(mark) < MID_GREY[0] else "white" if lightness(mark) > MID_GREY[1] else "grey"


def _gap(one: Mark, other: Mark) -> float:
    if one.name or other.name:
        is_same = (one.name or "").casefold() == (other.name or "").casefold() and one.is_special == other.is_special
        return 0 if is_same else np.inf
    if one.number is not None and other.number is not None and not (one.is_index or other.is_index):
        if one.is_label or other.is_label or max(one.number, other.number) > 255:
            return 0 if one.number == other.number else np.inf
    elif one.number == other.number and (one.is_label or other.is_label):
        return 0  # the same labels, with a palette and without
    return np.abs(np.subtract(one.colour, other.colour)).max() if one.colour and other.colour else np.inf


def shared_marks(legends: Sequence[Sequence[Mark]], slack: int) -> tuple[list[Mark], list[list[int]]]:
    """The marks of several goals together, and the place among them of each goal's marks.

    Colours of different goals are one if no channel differs by more than `slack`, and no goal tells them apart.
    """
    shared: list[Mark] = []
    tables: list[list[int]] = [[] for _ in legends]
    for which in sorted(range(len(legends)), key=lambda which: -len(legends[which])):
        legend = legends[which]
        for mark in legend:
            gaps = [_gap(mark, known) for known in shared]
            place = shared.index(mark) if mark in shared else int(np.argmin(gaps)) if gaps else 0
            is_taken = gaps and any(_gap(other, shared[place]) < gaps[place] for other in legend)
            is_void = mark.number == 255 and place in tables[which]  # whatever its colour in the palette
            if not gaps or gaps[place] > slack or is_taken or is_void:
                place = len(shared)
                shared.append(mark)
            elif shared[place].is_index and shared[place].number != mark.number:
                shared[place] = Mark(mark.colour)  # each file has its own palette, so the indices mean nothing
            tables[which].append(place)
    return shared, tables


def listed(marks: Sequence[Any], most: int = 8) -> str:
    """Such as "a, b and c"."""
    words = [str(mark) for mark in marks]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def as_option(mark: Mark) -> str:
    """A mark as it is typed after an option."""
    return shlex.quote(str(mark).removeprefix("label "))


def find_mark(option: str, wanted: Any, marks: list[Mark]) -> int:
    """The place of the mark that a user names: by its name, number or colour, or as the dark or light one."""
    text = tidied(str(wanted).removeprefix(":")).casefold()
    for spelling in (text, f"label {text}"):
        for place, mark in enumerate(marks):
            if str(mark).casefold() == spelling:
                return place
    numbers = [str(mark.number) for mark in marks]
    if text in numbers and text != "None":
        return numbers.index(text)
    colour = _colour_of(text)
    if colour:
        gaps = [np.inf if mark.is_label else _gap(Mark(colour), Mark(mark.colour)) for mark in marks]
        if min(gaps) < (NOISE if text.isdecimal() else NAMED_TONE):
            return int(np.argmin(gaps))
    raise CbrError(f"{option} must be one of the goals' {listed(marks, MAX_CLASSES)}, not {text[:MOST_QUOTED]}")


def _colour_of(text: str) -> Colour | None:
    if text.isdecimal():
        return grey(int(text)) if len(text) < 4 else None
    try:
        return (*ImageColor.getrgb(text)[:3], 255)
    except ValueError:
        return None


def ground_of(marks: Sequence[Mark], areas: Any) -> int | None:
    """The mark that is by custom no object: the largest that is label 0, black or white."""
    for named in (BACKGROUND, OUTSIDE):
        if named in marks:
            return marks.index(named)
    for is_usual in (lambda mark: mark.number == 0 or mark.colour in (BLACK, WHITE), _is_nearly_black_or_white):
        usual = [place for place, mark in enumerate(marks) if is_usual(mark)]
        if usual:
            return max(usual, key=lambda place: areas[place])
    return None


def _is_nearly_black_or_white(mark: Mark) -> bool:
    return shade(mark) in ("black", "white")
