"""What counts as an image: its depths, its channels and its alpha."""

from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

MAX_PIXELS = 250_000_000
MAX_CHANNELS = 16
DEPTHS = {"8-bit": 255.0, "16-bit": 65535.0, "float": 1.0}  # the value of white
DTYPES: dict[str, type] = {"8-bit": np.uint8, "16-bit": np.uint16, "float": np.float32}
SURELY_16_BITS = 2**14  # no 10-, 12- or 14-bit camera reaches this
FINEST = 2**-17  # a range that is a smaller share of its values has under 128 levels in float32
BAND = 256  # rows that are converted at a time, so that a large image is never held in floats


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
        raise CbrError("the image holds NaN or infinity; put numbers in their place, as np.nan_to_num does")
    if array.dtype.kind != "f" and low >= 0 and high <= 65535:
        return array.astype(np.uint8 if high <= 255 and array.itemsize != 2 else np.uint16)
    if array.dtype != np.float32 and array.itemsize > 2 and 0 < float(high) - float(low) < FINEST * abs(float(high)):
        raise CbrError(f"the image's values, from {low} to {high}, are too close to tell apart; subtract the least")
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
