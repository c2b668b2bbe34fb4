"""What a file says about its pixels: their size in the world, and their colour profile."""

import math
from typing import Any, NamedTuple

METRES = {"m": 1, "cm": 1e-2, "mm": 1e-3, "µm": 1e-6, "nm": 1e-9, "Å": 1e-10, "pm": 1e-12, "in": 0.0254}
COARSEST_SCAN = METRES["in"] / 148  # coarser resolutions, such as 72, 96 and 144 an inch, are a screen's
EXIF, EXPOSURE_TIME = 34665, 33434  # tags
_SPELLINGS = {
    "µm": ("um", "μm", "\\u00b5m", "micron", "microns", "micrometer", "micrometre"),
    "Å": ("\\u00c5", "\u212b", "angstrom"),
    "nm": ("nanometer", "nanometre"),
    "mm": ("millimeter", "millimetre"),
    "cm": ("centimeter", "centimetre"),
    "m": ("meter", "metre"),
    "in": ("inch", "inches"),
    "": ("pixel", "pixels"),
    "s": ("sec",),
}
_UNITS = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings}


class Metadata(NamedTuple):
    """Each part is None or empty where the file is silent."""

    pixel_size: tuple[float, float] | None = None  # width and height, in `unit`
    unit: str = ""
    spacing: float | None = None  # between slices along Z, in `unit`
    interval: float | None = None  # between slices along T, in `time_unit`
    time_unit: str = "s"
    profile: bytes | None = None  # ICC
    dialect: str = ""  # "ome" or "imagej", if the file is such a TIFF
    is_photograph: bool = False  # it has an exposure time, so its dots an inch are only a wish for printing

    @property
    def measured_size(self) -> float | None:
        """A pixel's `side_in_metres`, if that was measured, as by a microscope or a scanner."""
        side = side_in_metres(*self.pixel_size, self.unit) if self.pixel_size else None
        if side is None:
            return None
        is_nominal = self.unit in ("in", "cm") and not self.dialect and (self.is_photograph or side > COARSEST_SCAN)
        return None if is_nominal else side

    def pixels_per(self, unit: str) -> tuple[float, float] | None:
        """The resolution across and down, if the pixel size is a known length."""
        if not self.pixel_size or self.unit not in METRES:
            return None
        width, height = (converted(side, self.unit, unit) for side in self.pixel_size)
        return rounded(1 / width), rounded(1 / height)


def rounded(value: float) -> float:
    """Without the error that taking reciprocals leaves in the last digits."""
    return float(f"{value:.12g}")


def converted(length: float, unit: str, wanted: str) -> float:
    return length * METRES[unit] / METRES[wanted] if {unit, wanted} <= METRES.keys() else length


def side_in_metres(width: float, height: float, unit: str) -> float | None:
    """That of a square of the same area, if the unit is a known length."""
    return math.sqrt(width * height) * METRES[unit] if unit in METRES else None


def length_in_words(metres: float) -> str:
    unit = next((unit for unit in ("m", "mm", "µm") if metres >= METRES[unit] / 10), "nm")
    return f"{metres / METRES[unit]:.3g} {unit}"


def unit_named(name: Any) -> str:
    return _UNITS.get(str(name).lower(), str(name))


def positive(value: Any) -> float | None:
    """A header's value, if it is a positive number. Files often hold zero or nonsense for "unknown"."""
    try:
        number = value[0] / value[1] if isinstance(value, tuple) else float(value)
    except (TypeError, ValueError, IndexError, ZeroDivisionError):
        return None
    return number if 0 < number < math.inf else None


def pixel_size_at(across: Any, down: Any) -> tuple[float, float] | None:
    """The width and height of a pixel, from a header's resolution."""
    across, down = positive(across), positive(down)
    return (1 / across, 1 / (down or across)) if across else None
