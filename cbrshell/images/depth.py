"""Grey levels: what counts as an image, and how deeper ones are brought to the 8 bits that filters work in."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.checks import choice, number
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
MOST_CLIPPED = 0.9  # an image with a larger share of its values outside the range is of another scale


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


def as_list(value: Any) -> list[Any]:
    """One array, or a list of them, as a list."""
    return list(value) if isinstance(value, list | tuple) and value and np.ndim(value[0]) >= 2 else [value]


def channels_of(image: Array) -> int:
    return image.shape[2] if image.ndim == 3 else 1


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


def rescale(image: Array, low: float, high: float) -> Array:
    """An 8-bit image in which `low` is black and `high` is white.

    Example:
        (rescale (uniform 4 4 :high 4095) 0 4095)
    """
    image = as_image(image)
    if number("low", low) >= number("high", high):
        raise CbrError(f"low must be less than high, not {low} and {high}")
    return _stretched(image, low, high)


# Export copies `as_grey` and the next two functions, so they use nothing but NumPy, OpenCV and constants.
def _stretched(image: Array, low: float, high: float) -> Array:
    """The image as uint8, with `low` as black and `high` as white."""
    result = np.empty(image.shape, np.uint8)
    for top in range(0, len(image), BAND):
        band = (image[top : top + BAND] - np.float64(low)) * (255 / (high - low))
        result[top : top + BAND] = np.rint(band.clip(0, 255))
    return result


def scaled_as_learned(image: Array, low: float, high: float) -> Array:
    """An image of the examples' depth, as uint8. Where their floats ran to 255, floats that run to 1 do as well."""
    if image.dtype == np.float32 and high == 255 and 0 < image.max() <= 1:
        return _stretched(image, 0, 1)
    return _stretched(image, low, high)


class Scaling(Saved):
    """Which values of which depth are black and white. It is chosen once, in learning, and kept in the filter."""

    kind = "scaling"
    fields = ("depth", "low", "high")

    def __init__(self, depth: str = "8-bit", low: float = 0, high: float = 255) -> None:
        self.depth, self.low, self.high = choice("depth", depth, DEPTHS), number("low", low), number("high", high)
        if self.low >= self.high:
            raise CbrError("a scaling's low must be less than its high")

    @classmethod
    def suiting(cls, images: Sequence[Array]) -> "Scaling":
        """The depth's whole range if the images use much of it, else their own range with some room."""
        depths = {depth_of(image) for image in images}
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

    @property
    def is_whole_range(self) -> bool:
        return self.low == 0 and self.high in (DEPTHS[self.depth], 255 if self.depth == "float" else None)

    @property
    def changes_nothing(self) -> bool:
        return self.depth == "8-bit" and self.is_whole_range

    def undo(self, pixels: Array) -> Array:
        """8-bit pixels in the depth and range that they came from."""
        values = self.low + pixels * ((self.high - self.low) / 255)
        if self.depth == "float":
            return values.astype(np.float32)
        return np.rint(values).clip(0, DEPTHS[self.depth]).astype(DTYPES[self.depth])

    def apply(self, image: Any) -> Array:
        """`image` in 8 bits. One of another depth is converted if its scale is plain, and otherwise refused."""
        image = as_image(image)
        depth = depth_of(image)
        if depth == "8-bit" and self.is_whole_range:
            return image
        low, high = float(image.min()), float(image.max())
        found = f"the image is {depth} with values from {low:g} to {high:g}"
        if depth == self.depth:
            sample = image.ravel()[:: 1 + image.size // 100_000]
            if depth != "8-bit" and np.mean((sample < self.low) | (sample > self.high)) > MOST_CLIPPED:
                raise CbrError(f"{found}, nearly all outside the {self.low:g} to {self.high:g} that the filter learned")
            return scaled_as_learned(image, self.low, self.high)
        plain = (high >= SURELY_16_BITS or high == 0) if depth == "16-bit" else (low >= 0 and high <= 1)
        if not (self.is_whole_range and plain):
            raise CbrError(
                f"{found}, where {self.depth} values from {self.low:g} to {self.high:g} are expected, and its scale is "
                "in doubt; convert it with (rescale image black white)"
            )
        return _stretched(image, 0, DEPTHS[depth])
