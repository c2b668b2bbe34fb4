"""The built-in image operations. To add one, write a function under `@operation` at the end of this file.

Each takes and returns uint8 images of shape (h, w), and computes in integers, so that a tile gives the same bits as
the whole. Beyond its edge, an image is taken to go on as it is there. Saved filters name their operations, so a result
must never change. The bodies use only NumPy, OpenCV, functools and this file's names, because export copies them.
"""

import functools
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from cbrshell.filters.operations.operation import Operation
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2, deferred

kernels = deferred("cbrshell.filters.operations.kernels")

Function = TypeVar("Function", bound=Callable[..., Array])

# The window sizes that evolution tries. Each is about 1.4 times the last: closer ones give nearly the same image.
SMALL = (3, 5, 7, 9, 13)
ANY = (3, 5, 7, 9, 13, 17, 25, 35, 51, 75)
WIDE = (9, 17, 25, 35, 51, 75, 101)
DARKEST, LIGHTEST, MEAN = range(3)  # the ways to merge two pixels

BUILT_IN: list[Operation] = []  # in this file's order, on which the filter that a seed gives depends


def operation(
    sizes: tuple[int, ...] = (), passes: int = 1, cost: float = 1, colour: bool = False, keeps_masks: bool = False
) -> Callable[[Function], Function]:
    """List a function in `BUILT_IN`. `Operation` says what the arguments mean."""

    def enter(function: Function) -> Function:
        name = function.__name__.replace("_", "-")
        arity = function.__code__.co_argcount - bool(sizes)
        BUILT_IN.append(Operation(name, function, arity, sizes, passes, cost, colour, keeps_masks))
        return function

    return enter


def look_up(first: Array, second: Array, matrix: Array) -> Array:
    """matrix[first, second] at each pixel of two uint8 images, for a matrix of shape (256, 256)."""
    places, entries = cv2.merge([second, first]).view("<u2")[..., 0], matrix.reshape(-1)
    # OpenCV's is the faster, but most releases of its version 4 take only 8-bit indices.
    return cv2.LUT(places, entries) if cv2.getVersionMajor() >= 5 else entries.take(places)


def merge_shifted(*arguments: Array | int) -> Array:
    """The compiled loop, loaded on first use. An exported file has the loop itself under this name."""
    return kernels.merge_shifted(*arguments)


def _padded(image: Array, rim: int) -> Array:
    return cv2.copyMakeBorder(image, rim, rim, rim, rim, cv2.BORDER_REPLICATE)


def _merged(image: Array, size: int, shapes: Array, merges: list[int], best: int = DARKEST) -> Array:
    """Merge the pixels under a shape, once with each of `merges`; and of several shapes, keep the `best` result.

    A shape is a list of moves (down, right). Merging the image with itself after each move doubles the pixels that
    have been seen. In the flattened image a move is an offset, so each is one pass.
    """
    rim = size // 2 * len(merges) + 1
    padded = _padded(image, rim)
    width = padded.shape[1]
    moves = shapes[..., 0] * width + shapes[..., 1]
    starts = rim * width + rim - moves.sum(1) * len(merges) // 2
    flat = merge_shifted(padded.ravel(), moves, starts, np.array(merges), best, len(image) * width)
    return flat.reshape(-1, width)[:, : image.shape[1]].copy()


@functools.cache
def _square(size: int) -> Array:
    """A square as one shape: moves that double its height, and then its width, until they are `size`."""
    steps = [min(1 << power, size - (1 << power)) for power in range((size - 1).bit_length())]
    return np.array([[(step, 0) for step in steps] + [(0, step) for step in steps]])


@functools.cache
def _lines(size: int) -> Array:
    """Lines in eight directions, each as three moves that spread eight pixels along `size`."""
    angles = np.arange(8) * np.pi / 8
    ends = np.rint((size - 1) / 2 * np.column_stack([np.sin(angles), np.cos(angles)])) * 2  # even, to have a centre
    moves = np.diff(np.rint(np.array([0, 4 / 7, 6 / 7, 1])[:, None] * ends[:, None]).astype(int), axis=1)
    return np.where(moves[..., :1] == 0, abs(moves), moves)  # so that every offset is forward


def _neighbours(image: Array, distance: int) -> list[Array]:
    """The image moved by `distance` in eight directions, in order round the compass."""
    padded = _padded(image, distance)
    height, width = image.shape
    slant = max(1, round(distance * 0.7071))  # the side of a square whose diagonal is `distance`
    moves = [(0, distance), (slant, slant), (distance, 0), (slant, -slant)]
    moves += [(-down, -right) for down, right in moves]
    return [padded[distance + down :, distance + right :][:height, :width] for down, right in moves]


@functools.cache
def _ratios() -> Array:
    """255 * first / (first + second) for each pair of values. Half a level is added to both, for 0 / 0."""
    first, second = np.ogrid[:256, :256]
    return (255 * (2 * first + 1) // (2 * first + 2 * second + 2)).astype(np.uint8)


@functools.cache
def _standings() -> Array:
    """For each offset from the mean (plus 128) and fourfold deviation, their ratio, squashed into 1 to 254."""
    offset, spread = np.ogrid[-128:128, :256]
    return (128 + 127 * 4 * offset // (4 * abs(offset) + 4 * spread + 8)).astype(np.uint8)


def _offset(first: Array, second: Array, gain: int) -> Array:
    """128 + gain * (first - second), clipped to a byte."""
    return cv2.addWeighted(first, gain, second, -gain, 128)


@operation(SMALL + (17, 25), cost=1.5)
def blur(image: Array, size: int) -> Array:
    """A bell-shaped blur over a window of `size` pixels."""
    if size > 7:  # two boxes make nearly the same bell, in a time that does not grow with it
        return box_blur(box_blur(image, size // 2 | 1), size // 2 | 1)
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


@operation((3, 5), keeps_masks=True)
def median_blur(image: Array, size: int) -> Array:
    """The median of a square window."""
    return cv2.medianBlur(image, size)


@operation(ANY, cost=0.7, keeps_masks=True)
def erode(image: Array, size: int) -> Array:
    """The darkest value in a square window."""
    return _merged(image, size, _square(size), [DARKEST])


@operation(ANY, cost=0.7, keeps_masks=True)
def dilate(image: Array, size: int) -> Array:
    """The lightest value in a square window."""
    return _merged(image, size, _square(size), [LIGHTEST])


@operation(ANY, passes=2, cost=1.2, keeps_masks=True)
def opening(image: Array, size: int) -> Array:
    """Remove light details narrower than `size`."""
    return _merged(image, size, _square(size), [DARKEST, LIGHTEST])


@operation(ANY, passes=2, cost=1.2, keeps_masks=True)
def closing(image: Array, size: int) -> Array:
    """Remove dark details narrower than `size`."""
    return _merged(image, size, _square(size), [LIGHTEST, DARKEST])


@operation(ANY, passes=2, cost=1.2)
def top_hat(image: Array, size: int) -> Array:
    """Keep only light details narrower than `size`."""
    return image - opening(image, size)


@operation(ANY, passes=2, cost=1.2)
def black_hat(image: Array, size: int) -> Array:
    """Keep only dark details narrower than `size`, and make them light."""
    return closing(image, size) - image


@operation(ANY, cost=1.2)
def local_range(image: Array, size: int) -> Array:
    """The lightest minus the darkest value in a square window: the morphological gradient."""
    return dilate(image, size) - erode(image, size)


@operation((5, 9, 13, 17), passes=2, cost=3, keeps_masks=True)
def line_opening(image: Array, size: int) -> Array:
    """Remove light details that hold no straight line of `size` pixels."""
    return _merged(image, size, _lines(size), [DARKEST, LIGHTEST], LIGHTEST)


@operation((5, 9, 13, 17), passes=2, cost=3, keeps_masks=True)
def line_closing(image: Array, size: int) -> Array:
    """Remove dark details that hold no straight line of `size` pixels."""
    return _merged(image, size, _lines(size), [LIGHTEST, DARKEST], DARKEST)


@operation((17, 25, 33, 49), cost=2)
def light_streaks(image: Array, size: int) -> Array:
    """The mean along a line of `size` pixels, in the direction in which it is lightest: it joins up broken lines."""
    return _merged(image, size, _lines(size), [MEAN], LIGHTEST)


@operation((17, 25, 33, 49), cost=2)
def dark_streaks(image: Array, size: int) -> Array:
    """The mean along a line of `size` pixels, in the direction in which it is darkest."""
    return _merged(image, size, _lines(size), [MEAN], DARKEST)


@operation(ANY, cost=1.5)
def contrast(image: Array, size: int) -> Array:
    """128, plus twice the difference from the mean of a square window."""
    return _offset(image, box_blur(image, size), 2)


@operation(ANY, passes=2, cost=2.5)
def deviation(image: Array, size: int) -> Array:
    """Four times the mean distance from the local mean: how rough the texture is."""
    return box_blur(cv2.convertScaleAbs(cv2.absdiff(image, box_blur(image, size)), alpha=4), size)


@operation(WIDE, passes=2, cost=4)
def standout(image: Array, size: int) -> Array:
    """The difference from the local mean, measured against the local deviation; 128 where there is none."""
    mean = box_blur(image, size)
    spread = box_blur(cv2.convertScaleAbs(cv2.absdiff(image, mean), alpha=4), size)
    return look_up(_offset(image, mean, 1), spread, _standings())


@operation(ANY, passes=2, cost=2)
def flatten(image: Array, size: int) -> Array:
    """The ratio to the closing: dark details against their ground, whatever the light."""
    return ratio(image, closing(image, size))


@operation(WIDE, cost=2.5)
def stretch(image: Array, size: int) -> Array:
    """Where each pixel lies between the darkest (0) and lightest (255) of a square window."""
    return ratio(image - erode(image, size), dilate(image, size) - image)


@operation(SMALL + (17,), passes=2, cost=2)
def valleys(image: Array, size: int) -> Array:
    """Light on dark lines about `size` wide: how far the lighter of two opposite sides rises, in the best direction."""
    smooth = blur(image, size)
    around = _neighbours(smooth, size // 2)
    sides = functools.reduce(np.maximum, (np.minimum(around[turn], around[turn + 4]) for turn in range(4)))
    return cv2.addWeighted(sides, 4, smooth, -4, 64)


@operation(SMALL + (17,), passes=2, cost=2)
def ridges(image: Array, size: int) -> Array:
    """Light on light lines about `size` wide."""
    return valleys(~image, size)


@operation(SMALL + (17,), passes=3, cost=2)
def pits(image: Array, size: int) -> Array:
    """Light on dark spots about `size` wide: how far the darkest of the surroundings lies above the centre."""
    smooth = blur(image, size)
    return cv2.addWeighted(functools.reduce(np.minimum, _neighbours(smooth, size // 2 + 1)), 4, smooth, -4, 128)


@operation(SMALL, passes=2, cost=2.5)
def edges(image: Array, size: int) -> Array:
    """Twice the steepest slope of the blurred image."""
    around = _neighbours(blur(image, size), size // 4 + 1)
    steepest = functools.reduce(np.maximum, (cv2.absdiff(around[turn], around[turn + 4]) for turn in range(4)))
    return cv2.convertScaleAbs(steepest, alpha=2)


@operation(SMALL, cost=0.4)
def slope_across(image: Array, size: int) -> Array:
    """128, plus the rise from left to right over `size` pixels."""
    around = _neighbours(image, size // 2)
    return _offset(around[0], around[4], 1)


@operation(SMALL, cost=0.4)
def slope_down(image: Array, size: int) -> Array:
    """128, plus the rise from top to bottom over `size` pixels."""
    around = _neighbours(image, size // 2)
    return _offset(around[2], around[6], 1)


@operation((3, 5, 7), cost=3)
def owa(image: Array, size: int) -> Array:
    """Ordered weighted average of a pixel and four at its sides: weights 6, 4, 3, 2, 1 from darkest to lightest."""
    ranked = [image, *_neighbours(image, size // 2)[::2]]
    # A sorting network: these nine exchanges sort any five values.
    for low, high in ((0, 1), (3, 4), (2, 4), (2, 3), (0, 3), (0, 2), (1, 4), (1, 3), (1, 2)):
        ranked[low], ranked[high] = np.minimum(ranked[low], ranked[high]), np.maximum(ranked[low], ranked[high])
    total = sum(values * np.uint16(weight) for values, weight in zip(ranked, (6, 4, 3, 2, 1), strict=True))
    return np.right_shift(total, 4).astype(np.uint8)


@operation((3, 5, 7), cost=2)
def texture_number(image: Array, size: int) -> Array:
    """One bit for each of eight neighbours, set where the neighbour is lighter than the pixel."""
    bits = ((other > image) * np.uint8(1 << turn) for turn, other in enumerate(_neighbours(image, size // 2)))
    return functools.reduce(np.bitwise_or, bits)


@operation(cost=0.1)
def invert(image: Array) -> Array:
    """255 minus each pixel."""
    return ~image


@operation(cost=0.1)
def subtract(first: Array, second: Array) -> Array:
    """The first minus the second, or 0."""
    return np.maximum(first, second) - second


@operation(cost=0.3)
def compare(first: Array, second: Array) -> Array:
    """128, plus the first minus the second."""
    return _offset(first, second, 1)


@operation(cost=0.2)
def average(first: Array, second: Array) -> Array:
    """The mean of two images."""
    return (first & second) + ((first ^ second) >> 1)


@operation(cost=0.1)
def darker(first: Array, second: Array) -> Array:
    """The darker of two images at each pixel."""
    return np.minimum(first, second)


@operation(cost=0.1)
def lighter(first: Array, second: Array) -> Array:
    """The lighter of two images at each pixel."""
    return np.maximum(first, second)


@operation()
def ratio(first: Array, second: Array) -> Array:
    """The first as a share of both, from 0 to 255; 127 where they are equal."""
    return look_up(first, second, _ratios())


@operation(colour=True)
def redness(image: Array) -> Array:
    """128, plus red minus green, of a colour image."""
    return _offset(cv2.extractChannel(image, 0), cv2.extractChannel(image, 1), 1)


@operation(colour=True)
def blueness(image: Array) -> Array:
    """128, plus blue minus the mean of red and green, of a colour image."""
    red, green, blue = cv2.split(image)
    return _offset(blue, average(red, green), 1)
