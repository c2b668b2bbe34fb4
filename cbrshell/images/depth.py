"""Grey levels: what counts as an image, and how deeper ones are brought to the 8 bits that filters work in."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.checks import choice, number, whole
from cbrshell.support.lazy import cv2

MAX_PIXELS = 250_000_000
MAX_CHANNELS = 16
DEPTHS = {"8-bit": 255.0, "16-bit": 65535.0, "float": 1.0}  # the value of white
DTYPES: dict[str, type] = {"8-bit": np.uint8, "16-bit": np.uint16, "float": np.float32}
SURELY_16_BITS = 2**14  # no 10-, 12- or 14-bit camera reaches this
BAND = 256  # rows that are converted at a time, so that a large image is never held in floats

OUTLIERS = 0.0001  # the share of values at each end that a range ignores: a hot pixel must not flatten the rest
# Images use much of their depth if they reach this share of its white, and span this share of it.
BRIGHT_ENOUGH, WIDE_ENOUGH = 1 / 4, 1 / 8
ROOM = 1 / 4  # of the examples' own range, added at each end for darker and lighter images
ALIKE = 1 / 2  # colour channels that each span this share of their joint range are scaled together
MOST_CLIPPED = 0.9  # an image with a larger share of its values outside the range is of another scale

Levels = float | list[float]  # one value for all channels, or one for each


def as_image(image: Any) -> Array:
    """`image` as an array of shape (height, width) or (height, width, channels), of uint8, uint16 or float32."""
    if isinstance(image, str):
        raise CbrError(f"an image must be an array, not the name {image!r}; read it with load-image")
    array = np.asarray(image)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if (
        array.dtype.kind not in "buif"
        or array.ndim not in (2, 3)
        or not array.size
        or channels_of(array) > MAX_CHANNELS
    ):
        raise CbrError(
            f"an image must be numbers of shape [h w], or [h w channels] with at most {MAX_CHANNELS} channels, "
            f"not {array.dtype} of shape {list(array.shape)}"
        )
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise CbrError(f"an image may have at most {MAX_PIXELS:,} pixels, not {array.shape[1]}x{array.shape[0]}")
    if array.dtype == bool:
        return array * np.uint8(255)
    if array.dtype in (np.uint8, np.uint16):
        return array
    low, high = array.min(), array.max()
    if not np.isfinite([low, high]).all():
        raise CbrError("the image holds NaN or infinity")
    if array.dtype.kind != "f" and low >= 0 and high <= 65535:
        return array.astype(np.uint8 if high <= 255 and array.itemsize != 2 else np.uint16)
    return array.astype(np.float32, copy=False)


def split_alpha(image: Any) -> tuple[Any, Array | None]:
    """The colours, and the alpha channel if the image has two channels or four."""
    if getattr(image, "shape", ())[2:] not in ((2,), (4,)):
        return image, None
    return image[..., :-1], image[..., -1]


def white_of(dtype: Any) -> Any:
    return 1.0 if dtype.kind == "f" else np.iinfo(dtype).max


def on_white(pixels: Array) -> Array:
    """An image whose last channel is opacity, laid on white."""
    white, result = white_of(pixels.dtype), pixels[..., :-1].copy()
    for top in range(0, len(pixels), BAND):
        band, alpha = result[top : top + BAND], pixels[top : top + BAND, :, -1:]
        if alpha.min() < white:
            blended = white - (white - band) * (alpha / white)
            band[...] = blended if pixels.dtype.kind == "f" else np.rint(blended)
    return as_image(result)


def as_list(value: Any) -> list[Any]:
    """One array, or a list of them, as a list."""
    return list(value) if isinstance(value, list | tuple) and value and np.ndim(value[0]) >= 2 else [value]


def channels_of(image: Array) -> int:
    return image.shape[2] if image.ndim == 3 else 1


def channel_of(image: Array, number: int) -> Array:
    """One channel, counted from 1, of shape (h, w)."""
    return image if image.ndim == 2 else cv2.extractChannel(image, number - 1)


def depth_of(image: Array) -> str:
    return "8-bit" if image.dtype == np.uint8 else "16-bit" if image.dtype == np.uint16 else "float"


def as_grey(image: Array) -> Array:
    """An image of shape (h, w) or, as RGB, (h, w, 3), as one of shape (h, w) and the same type."""
    if channels_of(image) not in (1, 3):
        raise CbrError(f"an image of {channels_of(image)} channels has no grey; take one with (channel image 1)")
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image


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
