"""What the annotation formats have in common: labelled shapes, and the goal that they make."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.goals.marks import BACKGROUND, IGNORED, OBJECTS, OUTSIDE, Mark, Marked, areas_of, tidied
from cbrshell.images.paint import MAX_CLASSES
from cbrshell.storage.files import PathLike, as_path, reporting
from cbrshell.support.arrays import Array

MAX_BYTES = 1 << 29  # of an annotation file, unpacked
MAX_COORDINATE = 1_000_000
MAX_LAYERS = 2_000  # times its pixels, that the boxes of an image's shapes may cover
_GROUNDS = ("background", "bg", "outside")
_IGNORED = ("ignore", "ignored", "unlabeled", "unlabelled", "unpainted")  # but not "void", which is also a pore
_CLASS_WORDS = ("class", "label", "phase", "type", "group", "grade", "category")  # "phase 2" is not the second object
_NUMBERED = re.compile(r"(.*[^\d\s_-])[\s_-]*(\d{1,9})")
_LONG_COUNT, _INITIALS = 5, 2  # labels, and letters

Size = tuple[int, int]  # height and width


class Patch(NamedTuple):
    """The pixels of a shape, in a box that lies within its image."""

    top: int
    left: int
    mask: Array

    @property
    def box(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.mask.shape[0]), slice(self.left, self.left + self.mask.shape[1])


class Shape(NamedTuple):
    label: str  # empty if it has none
    pixels: Callable[[Size], Patch]
    is_stroke: bool = False  # a line or a point, which outlines nothing
    may_name_object: bool = False  # its label may be its own name, and not that of a class


@contextmanager
def parsing(path: PathLike) -> Iterator[None]:
    """Whatever is wrong with an annotation file is one line that names it."""
    try:
        yield
    except CbrError as error:
        raise CbrError(f"cannot read {path}: {error}") from None
    except UnicodeDecodeError:
        raise CbrError(f"cannot read {path}: its text is not in UTF-8; save it again in that encoding") from None
    except Exception as error:  # any field may be missing or of another type, and parsers raise many kinds
        problem = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:100] or type(error).__name__
        raise CbrError(f"cannot read {path}: the file is damaged ({problem})") from None


def read_bytes(path: PathLike) -> bytes:
    with reporting("read", path):
        if as_path(path).stat().st_size > MAX_BYTES:
            raise CbrError(f"cannot read {path}: it is larger than the limit of {MAX_BYTES:,} bytes")
        return as_path(path).read_bytes()


def read_json(path: PathLike) -> dict[str, Any]:
    """The object in a JSON file; an empty one if it holds something else."""
    content = read_bytes(path)
    with parsing(path):
        data = json.loads(content)
    return data if isinstance(data, dict) else {}


def as_points(values: Any, least: int = 1) -> Array:
    """Coordinates as floats of shape (n, 2), x first."""
    points = np.asarray(values, float).reshape(-1, 2)
    if len(points) < least:
        raise CbrError(f"a shape has {len(points)} point(s), where it needs {least}")
    if not (np.abs(points) <= MAX_COORDINATE).all():
        raise CbrError(f"a shape has coordinates that are not numbers within {MAX_COORDINATE:,} of the origin")
    return points


def box_round(points: Array, margin: float, size: Size) -> tuple[int, int, int, int]:
    """The top, left, height and width of the part of an image that is within `margin` of the points' bounds."""
    left, top = np.floor(points.min(0) - margin).clip(0, size[::-1]).astype(int).tolist()
    right, bottom = np.ceil(points.max(0) + margin + 1).clip(0, size[::-1]).astype(int).tolist()
    return top, left, bottom - top, right - left


def check_size(stated: Size, size: Size) -> None:
    if stated != size:
        raise CbrError("it was drawn on an image of {1}x{0}, but its image is {3}x{2}".format(*stated, *size))


def _mark(label: str) -> Mark:
    name = tidied(label)
    word = name.strip("_ ").casefold()
    if not word:
        return Mark(name="foreground")
    return BACKGROUND if word in _GROUNDS else IGNORED if word in _IGNORED else Mark(name=name)


def without_counters(drawings: Sequence[Sequence[Shape]]) -> dict[str, str]:
    """The class of each label that only counts its objects, as cell_1 and cell_2 do, and CD4 and CD8 do not."""
    numbered: dict[str, dict[str, int]] = defaultdict(dict)
    repeated: set[str] = set()
    for shapes in drawings:
        for label, count in Counter(shape.label for shape in shapes).items():
            if found := _NUMBERED.fullmatch(label):
                numbered[found[1]][label] = int(found[2])
                repeated |= {found[1]} if count > 1 else set()
    return {
        label: stem
        for stem, numbers in numbered.items()
        if stem not in repeated and stem.casefold() not in _CLASS_WORDS and _are_counters(stem, list(numbers.values()))
        for label in numbers
    }


def _are_counters(stem: str, numbers: list[int]) -> bool:
    """A count has few gaps. If it is short, it starts at the beginning, and follows a word."""
    is_dense = max(numbers) - min(numbers) < 2 * len(numbers)
    is_from_start = len(numbers) > 1 and min(numbers) <= 1 and len(stem) > _INITIALS
    return is_dense and (len(numbers) >= _LONG_COUNT or is_from_start)


def draw(shapes: Sequence[Shape], size: Size, is_layered: bool) -> Marked:
    """Later shapes cover earlier ones. Unless the format `is_layered`, one that would vanish is drawn again on top."""
    owners = [_mark(shape.label) for shape in shapes]
    if len({*owners} - {BACKGROUND, IGNORED}) > MAX_CLASSES:
        owners = [mark if mark in (BACKGROUND, IGNORED) else OBJECTS for mark in owners]
    marks = list(dict.fromkeys([OUTSIDE, *owners]))
    places = np.zeros(size, np.uint8)
    work, shows_background = 0, False
    for shape, mark in zip(shapes, owners, strict=True):
        patch = shape.pixels(size)
        work += patch.mask.size
        if work > MAX_LAYERS * places.size:
            raise CbrError(f"its shapes cover the image more than {MAX_LAYERS:,} times")
        if mark == BACKGROUND:  # on an object it cuts a hole; elsewhere it is a sample
            shows_background |= bool(2 * np.count_nonzero(places[patch.box][patch.mask]) < patch.mask.sum())
        places[patch.box][patch.mask] = marks.index(mark)
    for shape, mark in zip(shapes, owners, strict=True) if len(marks) > 2 and not is_layered else ():
        patch = shape.pixels(size)
        if mark != BACKGROUND and not (places[patch.box][patch.mask] == marks.index(mark)).any():
            places[patch.box][patch.mask] = marks.index(mark)
    if shapes and not places.any():
        raise CbrError("none of its shapes is within its image, which is {1}x{0}".format(*size))
    is_sample = shows_background or all(shape.is_stroke for shape in shapes)
    return Marked(
        marks,
        places,
        areas_of(places, len(marks)),
        is_drawn_on_samples=is_sample,
        may_name_objects=all(shape.may_name_object for shape in shapes),
    )
