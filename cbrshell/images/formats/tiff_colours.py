"""What the samples of a TIFF page mean."""

from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import BAND, white_of
from cbrshell.images.formats.pillow import Image
from cbrshell.images.formats.stack import Raw
from cbrshell.support.arrays import Array

_PHOTOMETRIC = 262  # the tag, and its values
_WHITE_IS_ZERO, _RGB, _PALETTE, _CMYK, _YCBCR, _LAB = 0, 2, 3, 5, 6, 8
_PREMULTIPLIED, _STRAIGHT = 1, 2  # the extra samples that are alpha
_JPEG = (6, 7, 33007, 34892)  # the compressions whose decoder gives RGB
_FAINT = 1 / 4  # of white. An alpha channel that never gets so opaque holds something else


def has_alpha(page: Any) -> bool:
    is_untagged = page.photometric == _RGB and page.samplesperpixel == 4 and not page.extrasamples  # as OpenCV writes
    is_tagged = tuple(page.extrasamples) in ((_PREMULTIPLIED,), (_STRAIGHT,))
    return (is_tagged or is_untagged) and page.dtype.char in "BHefd"


def is_premultiplied(page: Any) -> bool:
    return _PREMULTIPLIED in page.extrasamples


def is_opacity(channel: Array) -> bool:
    """Whether this is like an alpha channel, which is at its most opaque more often than between that and clear."""
    top, white = channel.max(), white_of(channel.dtype)
    is_top = channel == top
    return bool(_FAINT * white <= top <= white and 2 * np.count_nonzero(is_top) > np.count_nonzero(channel))


def interpreted(pixels: Array, page: Any, are_samples: bool, with_alpha: bool) -> Raw:
    """A slice of shape (h, w, channels). Its channels are either the samples of one page, or each a grey page."""
    photometric, bits = page.tags.valueof(_PHOTOMETRIC), page.bitspersample
    if pixels.dtype.kind == "c":
        raise CbrError("its pixels are complex numbers")
    pixels = pixels.astype(np.uint8 if pixels.dtype == bool else pixels.dtype.newbyteorder("="), copy=False)
    palette = _palette(page.colormap) if photometric == _PALETTE and are_samples else None
    if isinstance(bits, int) and bits < 8 and palette is None:
        pixels, bits = np.rint(np.arange(2**bits) * (255 / (2**bits - 1))).astype(np.uint8)[pixels], 8
    if photometric == _WHITE_IS_ZERO:
        greys = pixels[..., : pixels.shape[2] - with_alpha]
        greys[...] = {"u": 2**bits - 1, "i": -1, "f": 1}[pixels.dtype.kind] - greys
    if with_alpha and is_premultiplied(page):
        _unmultiply(pixels)
    if photometric == _CMYK and are_samples and pixels.shape[2] - len(page.extrasamples) == 4:
        pixels = _from_inks(pixels)
    elif photometric == _LAB or (photometric == _YCBCR and page.compression not in _JPEG):
        pixels = _converted(pixels, "LAB" if photometric == _LAB else "YCbCr")
    return Raw(pixels if pixels.shape[2] > 1 else pixels[..., 0], palette, with_alpha)


def _palette(colour_map: Array) -> Array:
    palette = np.zeros((max(256, colour_map.shape[1]), 4), np.uint8)
    palette[: colour_map.shape[1], :3] = colour_map.T >> (8 if colour_map.max() > 255 else 0)  # some hold 8 bits
    palette[:, 3] = 255
    return palette


def _like(values: Array, pixels: Array) -> Array:
    return values if pixels.dtype.kind == "f" else np.rint(values).clip(0, white_of(pixels.dtype))


def _unmultiply(pixels: Array) -> None:
    for top in range(0, len(pixels), BAND):
        band = pixels[top : top + BAND]
        opacity = band[..., -1:] / white_of(pixels.dtype)
        band[..., :-1] = _like(band[..., :-1] / np.where(opacity > 0, opacity, 1), pixels)


def _from_inks(pixels: Array) -> Array:
    white, result = white_of(pixels.dtype), np.delete(pixels, 3, axis=2)
    for top in range(0, len(pixels), BAND):
        band = pixels[top : top + BAND]
        result[top : top + BAND, :, :3] = _like((white - band[..., :3]) * (1 - band[..., 3:4] / white), pixels)
    return result


def _converted(pixels: Array, mode: str) -> Array:
    if pixels.dtype != np.uint8 or pixels.shape[2] < 3:
        raise CbrError(f"{mode} is read only in three channels of 8 bits; save it as RGB")
    picture = Image.frombytes(mode, pixels.shape[1::-1], pixels[..., :3].tobytes())
    return np.dstack([np.asarray(picture.convert("RGB")), pixels[..., 3:]])
