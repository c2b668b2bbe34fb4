"""The size of a pixel in the world."""

import re
from typing import Any, NamedTuple

from cbrshell.errors import CbrError
from cbrshell.images.formats.metadata import Metadata, positive, side_in_metres, unit_named
from cbrshell.support.checks import MOST_QUOTED

_NUMBER = r"[\d.]+(?:[eE][-+]?\d+)?"
_TEXT = re.compile(rf"\s*({_NUMBER})(?:\s*x\s*({_NUMBER}))?\s*([^\W\d]*)\s*")


class PixelSize(NamedTuple):
    width: float
    height: float
    unit: str

    @property
    def metres(self) -> float | None:
        return side_in_metres(*self)

    @classmethod
    def of(cls, metadata: Metadata) -> "PixelSize | None":
        return cls(*metadata.pixel_size, metadata.unit) if metadata.pixel_size else None

    @classmethod
    def given(cls, value: Any) -> "PixelSize | None":
        """From a number, a width and a height, or text such as "0.25um" or "0.2x0.3 mm"."""
        if value is None:
            return None
        text = "x".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        match = _TEXT.fullmatch(text)
        if match and (width := positive(match[1])) and (height := positive(match[2] or width)):
            return cls(width, height, unit_named(match[3]))
        raise CbrError(f"pixel-size must be like 0.25um, or 0.2x0.3mm for width and height, not {text[:MOST_QUOTED]}")


def in_metres(given: Any, images: int) -> list[float | None] | None:
    """The pixel size of each of so many images, from one for all or a list. None stands for unknown."""
    if given is None:
        return None
    each = given if isinstance(given, list) else [given] * images
    if len(each) != images:
        raise CbrError(f"there are {images} image(s) but {len(each)} pixel size(s)")
    sizes = [PixelSize.given(one) for one in each]
    if any(size and not size.metres for size in sizes):
        raise CbrError("a pixel size to learn with needs a unit of length, as in 0.25um")
    return [size.metres if size else None for size in sizes]
