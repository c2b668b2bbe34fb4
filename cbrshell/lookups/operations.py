"""The image operations, and the one table of them that evolution, printing, tiling, loading and export read.

Each takes and returns 8-bit grey images, and computes in integers, so that a tile gives the same bits as the whole.
Beyond its edge, an image is taken to go on as it is there.
The bodies use only NumPy, OpenCV and this file's helpers, because export copies their source.
"""

import functools

import numpy as np

from cbrshell.errors import Array
from cbrshell.heavy import cv2
from cbrshell.lookups.table import operation

SMALL = (3, 5, 7, 9, 13)
ANY = (3, 5, 7, 9, 13, 17, 25, 35, 51, 75)
WIDE = (9, 17, 25, 35, 51, 75, 101)


def _look_up(first: Array, second: Array, table: Array) -> Array:
    """table[first, second] at each pixel."""
    return cv2.LUT(cv2.merge([second, first]).view("<u2")[..., 0], table.reshape(-1))


def _square(size: int) -> Array:
    return np.ones((size, size), np.uint8)


def _padded(image: Array, rim: int) -> Array:
    return cv2.copyMakeBorder(image, rim, rim, rim, rim, cv2.BORDER_REPLICATE)


def _twice(image: Array, kind: int, mask: Array) -> Array:
    """An opening or closing. Without the padding, whatever the image's edge cuts off would count as narrow."""
    rim = len(mask) // 2
    return cv2.morphologyEx(_padded(image, rim), kind, mask, borderType=cv2.BORDER_REPLICATE)[rim:-rim, rim:-rim].copy()


@functools.cache
def _lines(size: int) -> list[Array]:
    """Masks of `size` pixels through the centre, in eight directions."""
    along = np.arange(size) - size // 2
    masks = []
    for slope in (0, 0.4142, 1, 2.4142):
        across = np.rint(along * min(slope, 1 / max(slope, 1))).astype(int)
        mask = np.zeros((size, size), np.uint8)
        mask[across + size // 2, along + size // 2] = 1
        mask = mask.T if slope > 1 else mask
        masks += [np.ascontiguousarray(mask), np.ascontiguousarray(np.rot90(mask))]
    return masks


def _neighbours(image: Array, distance: int) -> list[Array]:
    """The image moved by `distance` in eight directions, in order round the compass."""
    padded = _padded(image, distance)
    height, width = image.shape
    slant = max(1, round(distance * 0.7071))
    moves = [(0, distance), (slant, slant), (distance, 0), (slant, -slant)]
    moves += [(-down, -right) for down, right in moves]
    return [padded[distance + down :, distance + right :][:height, :width] for down, right in moves]


@functools.cache
def _ratios() -> Array:
    first, second = np.ogrid[:256, :256]
    return (255 * (2 * first + 1) // (2 * first + 2 * second + 2)).astype(np.uint8)


@functools.cache
def _standings() -> Array:
    offset, spread = np.ogrid[-128:128, :256]
    return (128 + 127 * 4 * offset // (4 * abs(offset) + 4 * spread + 8)).astype(np.uint8)


def _offset(first: Array, second: Array, gain: int) -> Array:
    return cv2.addWeighted(first, gain, second, -gain, 128)


@operation(SMALL + (17, 25), cost=2)
def blur(image: Array, size: int) -> Array:
    """Gaussian blur over a window of `size` pixels."""
    return cv2.GaussianBlur(image, (size, size), 0, borderType=cv2.BORDER_REPLICATE)


@operation(ANY)
def box_blur(image: Array, size: int) -> Array:
    """The mean of a square window."""
    return cv2.blur(image, (size, size), borderType=cv2.BORDER_REPLICATE)


@operation(ANY)
def blur_across(image: Array, size: int) -> Array:
    """The mean of `size` pixels of a row."""
    return cv2.blur(image, (size, 1), borderType=cv2.BORDER_REPLICATE)


@operation(ANY)
def blur_down(image: Array, size: int) -> Array:
    """The mean of `size` pixels of a column."""
    return cv2.blur(image, (1, size), borderType=cv2.BORDER_REPLICATE)


@operation((3, 5))
def median_blur(image: Array, size: int) -> Array:
    """The median of a square window."""
    return cv2.medianBlur(image, size)


@operation(ANY)
def erode(image: Array, size: int) -> Array:
    """The darkest value in a square window."""
    return cv2.erode(image, _square(size))


@operation(ANY)
def dilate(image: Array, size: int) -> Array:
    """The lightest value in a square window."""
    return cv2.dilate(image, _square(size))


@operation(ANY, passes=2, cost=2)
def opening(image: Array, size: int) -> Array:
    """Remove light details narrower than `size`."""
    return _twice(image, cv2.MORPH_OPEN, _square(size))


@operation(ANY, passes=2, cost=2)
def closing(image: Array, size: int) -> Array:
    """Remove dark details narrower than `size`."""
    return _twice(image, cv2.MORPH_CLOSE, _square(size))


@operation(ANY, passes=2, cost=2)
def top_hat(image: Array, size: int) -> Array:
    """Keep only light details narrower than `size`."""
    return image - opening(image, size)


@operation(ANY, passes=2, cost=2)
def black_hat(image: Array, size: int) -> Array:
    """Keep only dark details narrower than `size`, and make them light."""
    return closing(image, size) - image


@operation(ANY, cost=2)
def local_range(image: Array, size: int) -> Array:
    """The lightest minus the darkest value in a square window: the morphological gradient."""
    return cv2.morphologyEx(image, cv2.MORPH_GRADIENT, _square(size))


@operation((5, 9, 13, 17), passes=2, cost=6)
def line_opening(image: Array, size: int) -> Array:
    """Remove light details that hold no straight line of `size` pixels."""
    return functools.reduce(np.maximum, (_twice(image, cv2.MORPH_OPEN, line) for line in _lines(size)))


@operation((5, 9, 13, 17), passes=2, cost=6)
def line_closing(image: Array, size: int) -> Array:
    """Remove dark details that hold no straight line of `size` pixels."""
    return functools.reduce(np.minimum, (_twice(image, cv2.MORPH_CLOSE, line) for line in _lines(size)))


@operation((17, 25, 33, 49), cost=6)
def light_streaks(image: Array, size: int) -> Array:
    """The mean along a line of `size` pixels, in the direction in which it is lightest: it joins up broken lines."""
    lightest, rim = np.zeros_like(image), size // 2
    padded = _padded(image, rim)
    for angle in np.arange(8) * np.pi / 8:
        mean, top, left = padded, rim, rim
        for length in (size / 4, size / 8, size / 16):  # three means of two make one of eight
            down, right = int(length * np.sin(angle) + 0.5), int(length * abs(np.cos(angle)) + 0.5)
            upper, lower = mean[: len(mean) - 2 * down], mean[2 * down :]
            upper, lower = (upper, lower) if angle < np.pi / 2 else (lower, upper)
            mean = average(upper[:, : mean.shape[1] - 2 * right], lower[:, 2 * right :])
            top, left = top - down, left - right
        np.maximum(lightest, mean[top:, left:][: len(image), : image.shape[1]], out=lightest)
    return lightest


@operation((17, 25, 33, 49), cost=6)
def dark_streaks(image: Array, size: int) -> Array:
    """The mean along a line of `size` pixels, in the direction in which it is darkest."""
    return ~light_streaks(~image, size)


@operation(ANY, cost=2)
def contrast(image: Array, size: int) -> Array:
    """128, plus twice the difference from the mean of a square window."""
    return _offset(image, box_blur(image, size), 2)


@operation(ANY, passes=2, cost=3)
def deviation(image: Array, size: int) -> Array:
    """Four times the mean distance from the local mean: how rough the texture is."""
    return box_blur(cv2.convertScaleAbs(cv2.absdiff(image, box_blur(image, size)), alpha=4), size)


@operation(WIDE, passes=2, cost=4)
def standout(image: Array, size: int) -> Array:
    """The difference from the local mean, measured against the local deviation; 128 where there is none."""
    mean = box_blur(image, size)
    spread = box_blur(cv2.convertScaleAbs(cv2.absdiff(image, mean), alpha=4), size)
    return _look_up(_offset(image, mean, 1), spread, _standings())


@operation(ANY, passes=2, cost=3)
def flatten(image: Array, size: int) -> Array:
    """The ratio to the closing: dark details against their ground, whatever the light."""
    return ratio(image, closing(image, size))


@operation(WIDE, cost=3)
def stretch(image: Array, size: int) -> Array:
    """Where each pixel lies between the darkest (0) and lightest (255) of a square window."""
    return ratio(subtract(image, erode(image, size)), subtract(dilate(image, size), image))


@operation(SMALL + (17,), passes=2, cost=4)
def valleys(image: Array, size: int) -> Array:
    """Light on dark lines about `size` wide: how far the lighter of two opposite sides rises, in the best direction."""
    smooth = blur(image, size)
    around = _neighbours(smooth, size // 2)
    sides = functools.reduce(np.maximum, (np.minimum(around[turn], around[turn + 4]) for turn in range(4)))
    return cv2.addWeighted(sides, 4, smooth, -4, 64)


@operation(SMALL + (17,), passes=2, cost=4)
def ridges(image: Array, size: int) -> Array:
    """Light on light lines about `size` wide."""
    return valleys(~image, size)


@operation(SMALL + (17,), passes=3, cost=4)
def pits(image: Array, size: int) -> Array:
    """Light on dark spots about `size` wide: how far the darkest of the surroundings lies above the centre."""
    smooth = blur(image, size)
    return cv2.addWeighted(functools.reduce(np.minimum, _neighbours(smooth, size // 2 + 1)), 4, smooth, -4, 128)


@operation(SMALL, passes=2, cost=4)
def edges(image: Array, size: int) -> Array:
    """Twice the steepest slope of the blurred image."""
    around = _neighbours(blur(image, size), size // 4 + 1)
    steepest = functools.reduce(np.maximum, (cv2.absdiff(around[turn], around[turn + 4]) for turn in range(4)))
    return cv2.convertScaleAbs(steepest, alpha=2)


@operation(SMALL)
def slope_across(image: Array, size: int) -> Array:
    """128, plus the rise from left to right over `size` pixels."""
    around = _neighbours(image, size // 2)
    return _offset(around[0], around[4], 1)


@operation(SMALL)
def slope_down(image: Array, size: int) -> Array:
    """128, plus the rise from top to bottom over `size` pixels."""
    around = _neighbours(image, size // 2)
    return _offset(around[2], around[6], 1)


@operation((3, 5, 7), cost=5)
def owa(image: Array, size: int) -> Array:
    """Ordered weighted average of a pixel and four at its sides: weights 6, 4, 3, 2, 1 from darkest to lightest."""
    ranked = [image, *_neighbours(image, size // 2)[::2]]
    for low, high in ((0, 1), (3, 4), (2, 4), (2, 3), (0, 3), (0, 2), (1, 4), (1, 3), (1, 2)):
        ranked[low], ranked[high] = np.minimum(ranked[low], ranked[high]), np.maximum(ranked[low], ranked[high])
    total = sum(values * np.uint16(weight) for values, weight in zip(ranked, (6, 4, 3, 2, 1), strict=True))
    return np.right_shift(total, 4).astype(np.uint8)


@operation((3, 5, 7), cost=3)
def texture_number(image: Array, size: int) -> Array:
    """One bit for each of eight neighbours, set where the neighbour is lighter than the pixel."""
    bits = ((other > image) * np.uint8(1 << turn) for turn, other in enumerate(_neighbours(image, size // 2)))
    return functools.reduce(np.bitwise_or, bits)


@operation()
def invert(image: Array) -> Array:
    """255 minus each pixel."""
    return ~image


@operation()
def subtract(first: Array, second: Array) -> Array:
    """The first minus the second, or 0."""
    return np.maximum(first, second) - second


@operation()
def compare(first: Array, second: Array) -> Array:
    """128, plus the first minus the second."""
    return _offset(first, second, 1)


@operation()
def average(first: Array, second: Array) -> Array:
    """The mean of two images."""
    return (first & second) + ((first ^ second) >> 1)


@operation()
def darker(first: Array, second: Array) -> Array:
    """The darker of two images at each pixel."""
    return np.minimum(first, second)


@operation()
def lighter(first: Array, second: Array) -> Array:
    """The lighter of two images at each pixel."""
    return np.maximum(first, second)


@operation()
def ratio(first: Array, second: Array) -> Array:
    """The first as a share of both, from 0 to 255; 127 where they are equal."""
    return _look_up(first, second, _ratios())


@operation(colour=True)
def redness(image: Array) -> Array:
    """128, plus red minus green, of a colour image."""
    return _offset(cv2.extractChannel(image, 0), cv2.extractChannel(image, 1), 1)


@operation(colour=True)
def blueness(image: Array) -> Array:
    """128, plus blue minus the mean of red and green, of a colour image."""
    red, green, blue = cv2.split(image)
    return _offset(blue, average(red, green), 1)
