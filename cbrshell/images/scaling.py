"""How deeper images are brought to the 8 bits that filters work in."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import BAND, DEPTHS, DTYPES, MAX_CHANNELS, SURELY_16_BITS, as_image, channels_of, depth_of
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.checks import choice, number, whole

OUTLIERS = 0.0001  # the share of values at each end that a range ignores: a hot pixel must not flatten the rest
# Images use much of their depth if they reach this share of its white, and span this share of it.
BRIGHT_ENOUGH, WIDE_ENOUGH = 1 / 4, 1 / 8
ROOM = 1 / 4  # of the examples' own range, added at each end for darker and lighter images
ALIKE = 1 / 2  # colour channels that each span this share of their joint range are scaled together
MOST_CLIPPED = 0.9  # an image with a larger share of its values outside the range is of another scale

Levels = float | list[float]  # one value for all channels, or one for each


def as_bytes(image: Any) -> Array:
    """`image` in 8 bits, where there is no doubt about its scale."""
    return np.ascontiguousarray(Scaling().apply(image))


def rescale(image: Array, low: Levels, high: Levels, depth: str | None = None) -> Array:
    """An 8-bit image in which `low` is black and `high` is white. Each may be a list, with a value for each channel.

    With `depth`, they are values of that depth, and an image is converted or refused as by a filter that learned it.

    Example:
        (rescale (uniform 4 4 :high 4095) 0 4095)
    """
    scaling = Scaling(depth or "float", low, high)
    return scaling.apply(image) if depth else _stretched(as_image(image), scaling.low, scaling.high)


# Export copies `scaled_as_learned` and all that it calls, so they use nothing but NumPy, OpenCV and constants.
def _stretched(image: Array, low: Levels, high: Levels) -> Array:
    """The image as uint8, with `low` as black and `high` as white."""
    if np.ndim(low) and np.size(low) != channels_of(image):
        raise CbrError(f"the image has {channels_of(image)} channel(s), where {np.size(low)} are expected")
    result, black = np.empty(image.shape, np.uint8), np.asarray(low, np.float64)
    for top in range(0, len(image), BAND):
        band = (image[top : top + BAND] - black) * (255 / (high - black))
        result[top : top + BAND] = np.rint(band.clip(0, 255))
    return result


def _some_pixels(image: Array, count: int) -> Array:
    """About `count` pixels from all over the image, of shape (pixels, channels)."""
    step = 1 + int((image.shape[0] * image.shape[1] / count) ** 0.5)
    return image[::step, ::step].reshape(-1, channels_of(image))


def _holds_counts(image: Array) -> bool:
    """Whether the values are a camera's counts, which are 16-bit in one image and float where one is negative."""
    values = _some_pixels(image, 10_000)
    return depth_of(image) != "8-bit" and bool((values == np.rint(values)).all()) and not 0 < values.max() <= 1


def _is_whole_range(depth: str, low: Levels, high: Levels) -> bool:
    return low == 0 and (high == DEPTHS[depth] or (depth == "float" and high == 255))


def scaled_as_learned(image: Any, depth: str, low: Levels, high: Levels) -> Array:
    """The image in 8 bits. One of another depth is converted if its scale is plain, and otherwise refused."""
    image = as_image(image)
    own_depth, is_whole_range = depth_of(image), _is_whole_range(depth, low, high)
    if own_depth == "8-bit" and is_whole_range:
        return image
    least, most = float(image.min()), float(image.max())
    found = f"the image is {own_depth} with values from {least:g} to {most:g}"
    if own_depth == depth == "float" and high == 255 and 0 < most <= 1:
        return _stretched(image, 0, 1)  # where the examples' floats ran to 255, floats that run to 1 do as well
    if own_depth == depth or (depth != "8-bit" and not is_whole_range and _holds_counts(image)):
        scaled, values = _stretched(image, low, high), _some_pixels(image, 100_000)
        if depth != "8-bit" and least < most and np.mean((values < low) | (values > high)) > MOST_CLIPPED:
            learned = f"{np.min(low):g} to {np.max(high):g}"
            raise CbrError(f"{found}, nearly all outside the {learned} that the filter learned")
        return scaled
    is_plain = (most >= SURELY_16_BITS or most == 0) if own_depth == "16-bit" else (least >= 0 and most <= 1)
    if not (is_whole_range and is_plain):
        raise CbrError(
            f"{found}, where {depth} values from {np.min(low):g} to {np.max(high):g} are expected, and its scale is "
            "in doubt; convert it with (rescale image black white)"
        )
    return _stretched(image, 0, DEPTHS[own_depth])


def _levels(what: str, value: Any) -> Levels:
    if not np.ndim(value):
        return number(what, value)
    whole(f"the number of values of {what}", len(value), 2, MAX_CHANNELS)
    return [number(what, level) for level in value]


class Scaling(Saved):
    """Which values of which depth are black and white. It is chosen once, in learning, and kept in the filter.

    `low` and `high` are two numbers for all channels, or two lists with a number for each.
    """

    kind = "scaling"
    fields = ("depth", "low", "high")

    def __init__(self, depth: str = "8-bit", low: Levels = 0, high: Levels = 255) -> None:
        self.depth, self.low, self.high = choice("depth", depth, DEPTHS), _levels("low", low), _levels("high", high)
        if np.shape(self.low) != np.shape(self.high) or not np.less(self.low, self.high).all():
            raise CbrError(f"low must be less than high, in each channel, not {low} and {high}")

    @classmethod
    def suiting(cls, images: Sequence[Array]) -> "Scaling":
        """The depth's whole range if the images use much of it, else their own range with some room."""
        depths = {depth_of(image) for image in images}
        if len(depths) > 1 and all(map(_holds_counts, images)):
            depths = {"float"}
        if len(depths) > 1 or depths == {"8-bit"}:
            return cls()
        (depth,) = depths
        samples = np.concatenate([image.ravel()[:: 1 + image.size // 1_000_000] for image in images])
        low, high = map(float, np.quantile(samples, [OUTLIERS, 1 - OUTLIERS]))
        for white in (DEPTHS[depth], 255.0) if depth == "float" else (DEPTHS[depth],):
            if low >= 0 and BRIGHT_ENOUGH * white < high <= white and high - low > WIDE_ENOUGH * white:
                return cls(depth, 0, white)
        room = ROOM * (high - low) or max(abs(high), 1e-6)
        return cls(depth, max(low - room, 0) if low >= 0 else low - room, high + room)

    @classmethod
    def suiting_each_channel(cls, images: Sequence[Array]) -> "Scaling":
        """For images of the same channels. Red, green and blue of a like range share one scaling, to keep hues."""
        count, shared = channels_of(images[0]), cls.suiting(images)
        if count == 1 or shared.changes_nothing:
            return shared
        own = [cls.suiting([image[..., channel] for image in images]) for channel in range(count)]
        lows, highs = np.array([one.low for one in own]), np.array([one.high for one in own])
        are_alike = count == 3 and (highs - lows).min() > ALIKE * (highs.max() - lows.min())
        if are_alike or all(one.data() == shared.data() for one in own):
            return shared
        return cls(shared.depth, lows.tolist(), highs.tolist())

    @property
    def is_whole_range(self) -> bool:
        return _is_whole_range(self.depth, self.low, self.high)

    @property
    def changes_nothing(self) -> bool:
        return self.depth == "8-bit" and self.is_whole_range

    def undo(self, pixels: Array) -> Array:
        """8-bit pixels in the depth and range that they came from."""
        values = self.low + pixels * (np.subtract(self.high, self.low) / 255)
        if self.depth == "float":
            return values.astype(np.float32)
        return np.rint(values).clip(0, DEPTHS[self.depth]).astype(DTYPES[self.depth])

    def apply(self, image: Any) -> Array:
        return scaled_as_learned(image, self.depth, self.low, self.high)
