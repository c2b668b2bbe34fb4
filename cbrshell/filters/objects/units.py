"""The size of a pixel in the world."""

import re
from typing import Any, NamedTuple

from cbrshell.errors import CbrError
from cbrshell.images.formats.metadata import Metadata, positive, unit_named
from cbrshell.support.checks import MOST_QUOTED

_NUMBER = r"[\d.]+(?:[eE][-+]?\d+)?"
_TEXT = re.compile(rf"\s*({_NUMBER})(?:\s*x\s*({_NUMBER}))?\s*([^\W\d]*)\s*")


class PixelSize(NamedTuple):
    width: float
    height: float
    unit: str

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
