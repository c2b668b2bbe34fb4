"""The marks of a goal that is a picture: of colours, palette indices or numbers."""

from typing import NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.goals.marks import CLEAR, NOISE, OBJECTS, SMALL, Mark, Marked, areas_of, ground_of
from cbrshell.images.goals.pictures.blends import FEW, distances
from cbrshell.images.goals.pictures.census import TRANSPARENT, Census, looked_up, take_census
from cbrshell.images.goals.pictures.edges import tone_places
from cbrshell.images.goals.pictures.survey import CHANCE, Survey, survey
from cbrshell.images.goals.pictures.tones import EXACT, MOST_TONES, RINGING, NotAGoal, find_tones
from cbrshell.images.paint import MAX_CLASSES
from cbrshell.support.arrays import Array

VOIDS = (255, 65535, 2**31 - 1, 2**32 - 1)  # the last value of a type, which data sets use for "not labelled"
MOSTLY_PLAIN = 0.8  # the share of many values that must look painted for all to be labels
OFF_WHITE = 255 - NOISE // 2  # tones above this in every channel are not meant to differ
_DEEP = 257  # a 16-bit level over the same 8-bit one


def is_void(number: int | None, others: list[int]) -> bool:
    """Whether a number stands far from small ones, as a sign for "not labelled"."""
    if number is None or not others:
        return False
    small = NOISE if len(others) == 1 else max(SMALL, 2 * len(others))  # 20 and 255 are a dark tone and a light one
    return number < 0 or (number in VOIDS and 0 < max(others) < min(small, number - 1))


def read_picture(pixels: Array, alpha: Array | None, palette: Array | None, is_jpeg: bool) -> Marked:
    """The marks of grey or RGB pixels, or of indices into a palette of RGBA colours."""
    # A layer may be painted at less than full opacity.
    opaque = None if alpha is None or alpha.min() == alpha.max() > 0 else alpha > alpha.max() / 2
    census = take_census(_as_integers(pixels), opaque)
    is_clear = census.values == TRANSPARENT
    if palette is not None:
        is_clear |= palette[census.values.clip(0), 3] <= palette[:, 3].max() // 2
    if is_clear.all():
        return Marked([CLEAR], np.zeros(pixels.shape[:2], np.uint8), np.array([census.places.size]))
    values = _values(census.values, is_clear, palette, is_colour=pixels.ndim == 3)
    is_two = np.count_nonzero(~is_clear) <= 2 and np.count_nonzero(values.colours[~is_clear].min(1) > OFF_WHITE) < 2
    if is_jpeg and not is_two and values.colours.max() < NOISE:
        raise CbrError("JPEG has not kept its small numbers; save the labels as PNG or TIFF")
    lie = None if is_two else survey(census, values.colours)
    if lie and (is_jpeg or not _is_exact(values, census.counts, lie)):
        colours = values.colours.astype(np.float32)
        tones = find_tones(colours, census.counts * ~is_clear, lie)
        if len(tones) < np.count_nonzero(~is_clear):
            return _blurred(census, colours, is_clear, tones)
    marks = [values.mark(place) for place in range(len(is_clear))]
    if np.count_nonzero(~is_clear) > MOST_TONES:
        return _as_objects(marks, census)
    if len(marks) > MOST_TONES + 1:  # a palette with many transparent entries
        table = np.cumsum(~is_clear, dtype=np.uint8) * ~is_clear
        marks, places = [CLEAR, *(mark for mark in marks if mark != CLEAR)], looked_up(table, census.places)
        return Marked(marks, places, areas_of(places, len(marks)))
    return Marked(marks, census.places, census.counts)


class _Values(NamedTuple):
    """What each value of a census is."""

    colours: Array
    is_clear: Array
    numbers: Array | None = None
    are_indices: bool = False

    def mark(self, place: int) -> Mark:
        number = None if self.numbers is None else int(self.numbers[place])
        return (
            CLEAR
            if self.is_clear[place]
            else Mark((*self.colours[place].tolist(), 255), number, None, self.are_indices)
        )


def _values(values: Array, is_clear: Array, palette: Array | None, is_colour: bool) -> _Values:
    """Greys are numbers even if they are saved as colours, and so are indices into a palette that shows nothing."""
    if is_colour:
        colours = values[:, None] >> [0, 8, 16] & 255
        return _Values(colours, is_clear, colours[:, 0] if (colours == colours[:, :1])[~is_clear].all() else None)
    if palette is not None and np.ptp(palette[: values[-1] + 2, :3], axis=0).max() >= NOISE:
        colours = palette[values.clip(0), :3].astype(int)
        if not (colours == values[:, None])[~is_clear].all():
            return _Values(colours, is_clear, values, are_indices=True)
    levels = np.where(is_clear, 0, values).clip(0)
    levels = np.rint(levels * (255 / levels[-1])).astype(int) if levels[-1] > 255 else levels
    is_widened = values[-1] == 65535 and not ((values > 0) & (values < SMALL * _DEEP)).any()
    return _Values(np.repeat(levels[:, None], 3, axis=1), is_clear, levels if is_widened else values)


def _as_integers(pixels: Array) -> Array:
    """Whole numbers as they are; other greys, and deep colours, in 8 bits."""
    if pixels.dtype == bool:
        return pixels.view(np.uint8)
    if pixels.ndim == 3 and pixels.shape[2] != 3:
        raise NotAGoal(f"it has {pixels.shape[2]} channels (if they are slices, save it with the axes ZYX)")
    if pixels.dtype == np.uint8 or (pixels.ndim == 2 and pixels.dtype.kind != "f"):
        return pixels
    if not np.isfinite([pixels.min(), pixels.max()]).all():
        raise NotAGoal("it holds NaN or infinity")
    return pixels if pixels.ndim == 2 and (np.floor(pixels) == pixels).all() else in_eight_bits(pixels)


def in_eight_bits(pixels: Array) -> Array:
    if pixels.dtype == np.uint8:
        return pixels
    top = pixels.max()
    scale = 255 / top if top > 255 or 0 < top <= 1 else 1
    return np.rint(pixels.clip(0) * np.float32(scale)).astype(np.uint8)


def _is_exact(values: _Values, counts: Array, lie: Survey) -> bool:
    """Whether every value was plainly painted as it is, and none comes of noise or of blending."""
    is_painted = ~values.is_clear
    colours, is_tidy = values.colours[is_painted], lie.is_tidy[is_painted]
    numbers = [] if values.numbers is None else np.sort(values.numbers[is_painted]).tolist()
    has_void = bool(numbers) and is_void(numbers[-1], numbers[:-1])
    are_small = bool(numbers) and numbers[-1] < SMALL and not values.are_indices
    if (has_void or are_small) and (len(numbers) <= CHANCE or is_tidy.mean() >= 1 / 2):
        return True
    if len(colours) > MOST_TONES:
        return bool(is_tidy.mean() >= MOSTLY_PLAIN)
    if max(numbers, default=0) <= 255 and _has_ringing(colours, lie.exact[is_painted] > 0):
        return False
    is_plain = lie.is_plain[is_painted]
    # Among many plain colours, a few pixels of another are a small sample, since soft edges would make more.
    return bool((is_plain | ((counts[is_painted] <= CHANCE) & (is_plain.sum() >= FEW))).all())


def _has_ringing(colours: Array, has_plateau: Array) -> bool:
    """Whether two colours are too alike to be meant as different: both white, or one in a sliver beside the other."""
    if len(colours) <= CHANCE and np.count_nonzero(colours.min(1) > OFF_WHITE) > 1:
        return True
    gaps = np.abs(colours[~has_plateau, None] - colours[has_plateau]).max(2)
    return bool((gaps <= EXACT).any())


def _as_objects(marks: list[Mark], census: Census) -> Marked:
    """Too many labels to be classes, as objects on their background."""
    numbers = [mark.number for mark in marks if mark.number is not None]
    usual = ground_of(marks, census.counts)
    is_on_layer = CLEAR in marks and (
        usual is None or census.counts[usual] < census.counts[marks.index(CLEAR)] / CHANCE
    )
    if usual is None and not is_on_layer and numbers and not marks[0].is_index:
        raise NotAGoal(f"it has more than {MAX_CLASSES} labels, and no 0 to be the background of objects")
    ground = marks.index(CLEAR) if is_on_layer else census.counts.argmax() if usual is None else usual
    kept = [OBJECTS, marks[ground], CLEAR]
    table = np.array([1 if mark == marks[ground] else 2 if mark == CLEAR else 0 for mark in marks], np.uint8)
    for place in (0, -1):
        if is_void(marks[place].number, numbers[:-1]):
            table[place] = 2
    return Marked(kept, looked_up(table, census.places), np.bincount(table, census.counts, len(kept)).astype(int))


def _blurred(census: Census, colours: Array, is_clear: Array, tones: Array) -> Marked:
    marks = [Mark((*(int(level) for level in tone), 255)) for tone in tones]
    if len(tones) > MOST_TONES:
        is_object = ~is_clear & (is_clear.any() | (distances(colours, tones[0]) > RINGING))
        marks, places = (
            [CLEAR if is_clear.any() else marks[0], OBJECTS],
            looked_up(is_object.view(np.uint8), census.places),
        )
    else:
        marks, places = [*marks, CLEAR], tone_places(census.places, colours, is_clear, tones)
    return Marked(marks, places, areas_of(places, len(marks)), is_exact=False)
