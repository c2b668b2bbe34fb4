"""What a filter's net is shown of an image. Saved nets depend on it, so it must never change. Export copies it."""

import functools
from collections.abc import Callable

import numpy as np

from cbrshell.filters.operations.built_in import average, box_blur, look_up, standout
from cbrshell.images.depth import as_grey, channel_of
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

Reading = str | list[int]  # "grey", "colour", or the numbers of some channels
SURROUND = 51  # the window with which a pixel is compared
NEUTRAL = 128  # the value of a feature that says nothing


@functools.cache
def _logarithms() -> Array:
    """Of the grey levels, so that dim images have as much contrast as bright ones."""
    return np.rint(48 * np.log(np.arange(256) + 8) - 80).astype(np.uint8)


@functools.cache
def _contrasts() -> Array:
    """For each pair of levels, the hyperbolic tangent of the logarithm of their ratio."""
    first, second = ((levels + 2) ** 2 for levels in np.ogrid[:256, :256])
    return (NEUTRAL + 127 * (first - second) // (first + second)).astype(np.uint8)


def _level(plane: Array) -> Array:
    return cv2.LUT(plane, _logarithms())


def _against_texture(plane: Array) -> Array:
    return standout(plane, SURROUND)


def _against_light(plane: Array) -> Array:
    return look_up(plane, box_blur(plane, SURROUND), _contrasts())


def _redness(red: Array, green: Array, blue: Array) -> Array:
    return look_up(red, green, _contrasts())


def _blueness(red: Array, green: Array, blue: Array) -> Array:
    return look_up(blue, average(red, green), _contrasts())


def feature_count(reading: Reading) -> int:
    return 3 if reading == "grey" else 5 if reading == "colour" else 3 * len(reading)


def features_of(image: Array, reading: Reading, each: Callable = map) -> Array:
    """Three features of each plane that is read, and for colour two of hue, as uint8 of shape (h, w, features).

    `each` may stand in for `map`, to share the work.
    """
    planes = [as_grey(image)] if isinstance(reading, str) else [channel_of(image, number) for number in reading]
    tasks = [functools.partial(way, plane) for plane in planes for way in (_level, _against_texture, _against_light)]
    if reading == "colour":
        colours = cv2.split(image) if image.ndim == 3 else [image] * 3
        tasks += [functools.partial(hue, *colours) for hue in (_redness, _blueness)]
    return cv2.merge(list(each(lambda task: task(), tasks)))
