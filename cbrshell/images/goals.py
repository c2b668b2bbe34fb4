"""Reading painted goals: which tone is foreground, which background, and which was left unpainted."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.files import load_image, read_channels
from cbrshell.images.paint import BLACK, WHITE, Colour, Paint, colour_name
from cbrshell.images.tones import CLEAR, NOISE, NotAGoal, Tones, find_tones, lightness
from cbrshell.storage.files import PathLike
from cbrshell.support.arrays import Array
from cbrshell.support.checks import choice

FOREGROUNDS = ("auto", "dark", "light")
SAME_TONE = 3 * NOISE  # two goals' tones this near, in every channel, are one: each file has its own JPEG noise
NEUTRAL = 2 * NOISE  # the most by which the channels of a grey differ
MID_GREY = (56, 208)  # the lightness of "unpainted": wide, since editors' palettes offer many greys
FULLY_PAINTED = 0.9  # of its pixels; with less, a goal is strokes, whose areas say nothing about the classes
MOSTLY = 0.6  # goals in which opposite classes cover more than this share were probably painted the other way round
MANY_LEVELS = 16  # more than a goal has


def _tones_of(path: PathLike) -> Tones:
    try:
        return find_tones(read_channels(path))
    except NotAGoal as error:
        raise CbrError(f"{path} is not a goal: {error}; is it the image? Give the image first, then its goal") from None


def _shared_tones(paths: Sequence[PathLike], goals: list[Tones]) -> tuple[list[Colour], list[Array]]:
    """The tones of all goals together, darkest first, and each pixel's index among them."""
    shared: list[Colour] = []

    def match(colour: Colour, others: list[Colour]) -> Colour | None:
        """The shared tone that `colour` is, unless it is told apart from that tone in its own goal."""
        gaps = {
            tone: np.abs(np.subtract(tone, colour)).max() for tone in shared if tone == colour or tone not in others
        }
        return min(gaps, key=gaps.__getitem__) if gaps and min(gaps.values()) <= SAME_TONE else None

    for path, goal in zip(paths, goals, strict=True):
        shared += [colour for colour in goal.colours if not match(colour, goal.colours)]
        shared.sort(key=lightness)
        if len(shared) > 2 and not _is_black_grey_white(shared):
            raise CbrError(
                f"{path} brings the goals' tones to {', '.join(map(colour_name, shared))}; paint all goals in the same "
                "two, or in black and white with mid-grey where they are not painted"
            )
    places = ([shared.index(match(colour, goal.colours) or colour) for colour in goal.colours] for goal in goals)
    return shared, [np.array([*place, CLEAR], np.int8)[goal.places] for place, goal in zip(places, goals, strict=True)]


def _is_black_grey_white(tones: list[Colour]) -> bool:
    is_neutral = all(max(tone[:3]) - min(tone[:3]) <= NEUTRAL for tone in tones)
    if len(tones) != 3 or not is_neutral:
        return False
    dark, middle, light = map(lightness, tones)
    return dark < MID_GREY[0] < middle < MID_GREY[1] < light


def _check_polarity(paths: Sequence[PathLike], areas: Array, names: list[str]) -> None:
    """`areas`, of shape (goals, 2), counts the pixels of the two tones that `names` names."""
    shares = areas[:, 0] / np.maximum(areas.sum(1), 1)
    if shares.min() < 1 - MOSTLY and shares.max() > MOSTLY:
        raise CbrError(
            f"the goals seem to be of opposite polarity: {paths[shares.argmax()]} is mostly {names[0]} and "
            f"{paths[shares.argmin()]} mostly {names[1]}; invert one, or if both are right name the foreground"
        )


def read_goals(paths: Sequence[PathLike], foreground: str = "auto") -> tuple[list[Array], Paint]:
    """The goals, and their paint: one decision for all.

    Each goal is bool of shape (h, w), true on the foreground and masked where unpainted.
    """
    foreground = choice("foreground", foreground, FOREGROUNDS)
    tones, indices = _shared_tones(paths, [_tones_of(path) for path in paths])
    classes = {0: tones[0], len(tones) - 1: tones[-1]} if tones else {}
    if len(tones) < 2:
        # With one colour, transparency is the other class. It gets the opposite shade, for viewers that ignore alpha.
        ground = WHITE if not tones or lightness(tones[0]) < 128 else BLACK
        classes[CLEAR] = (*ground[:3], 0)
    marks = sorted(classes, key=lambda mark: lightness(classes[mark]))
    areas = np.array([[np.count_nonzero(index == mark) for mark in marks] for index in indices])
    if len(marks) < 2 or not areas.sum(0).all():
        blank = [np.zeros(index.shape, bool) for index in indices]
        return blank, Paint()
    is_full = areas.sum(1) > [FULLY_PAINTED * index.size for index in indices]
    if foreground == "auto" and is_full.any():
        kept = [path for path, full in zip(paths, is_full, strict=True) if full]
        _check_polarity(kept, areas[is_full], [colour_name(classes[mark]) for mark in marks])
        dark_area, light_area = areas[is_full].sum(0)
        foreground = "dark" if dark_area <= light_area else "light"
    front, back = marks[::-1] if foreground == "light" else marks
    goals = []
    for index in indices:
        unpainted = (index != front) & (index != back)
        goals.append(np.ma.array(index == front, mask=unpainted) if unpainted.any() else index == front)
    return goals, Paint([classes[back], classes[front]])


def load_goal(path: PathLike, foreground: str = "auto") -> Array:
    """Read a painted goal as an array that is true on the foreground, and masked where it is not painted.

    The foreground is the class that covers less, or the darker if there are only strokes; `foreground` can instead
    be :dark or :light.

    Example:
        (load-goal "cheque-goal.png")
    """
    return read_goals([path], foreground)[0][0]


def read_pairs(paths: Sequence[PathLike], foreground: str = "auto") -> tuple[list[Array], list[Any], Paint]:
    """Images, goals and their paint, from files that alternate between an image and its goal."""
    if len(paths) % 2:
        raise CbrError(f"{paths[-1]} has no goal: the files must come in pairs, an image and then its goal")
    images = [load_image(path) for path in paths[::2]]
    goals, paint = read_goals(paths[1::2], foreground)
    for image, goal, image_path, goal_path in zip(images, goals, paths[::2], paths[1::2], strict=True):
        if image.shape[:2] != goal.shape:
            sizes = ["{1}x{0}".format(*array.shape) for array in (goal, image)]
            raise CbrError(f"the goal {goal_path} is {sizes[0]}, but its image {image_path} is {sizes[1]}")
        if _levels(image) <= 2 and _levels(read_channels(goal_path)) > MANY_LEVELS:
            raise CbrError(f"{image_path} has two tones and {goal_path} has many: image and goal seem to be swapped")
    if not any(np.ma.filled(goal, False).any() for goal in goals):
        raise CbrError(f"there is no foreground in {', '.join(map(str, paths[1::2]))}: each is all of one tone")
    return images, goals, paint


def _levels(pixels: Array) -> int:
    """About how many values the first channel takes."""
    values = np.atleast_3d(pixels)[..., 0]
    return len(np.unique(values[:: 1 + values.size // 200_000]))
