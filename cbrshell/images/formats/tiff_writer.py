"""Writing TIFF a page at a time, with the axes and pixel size of a source, in the source's dialect."""

import json
import math
import zlib
from collections.abc import Callable
from typing import IO, Any, NamedTuple

import numpy as np

from cbrshell.images.formats.marks import Mark
from cbrshell.images.formats.metadata import METRES, Metadata, rounded
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import deferred

_CLASSIC_BYTES = 2**32 - 2**27  # what a TIFF can hold unless it is a BigTIFF, less room for its directories
_MOST_RESOLUTION = 2**32 - 1
_IMAGEJ_AXES = ("", "I", "T", "Z", "TZ")
_OME_TIME_UNITS = ("ns", "µs", "ms", "s", "min", "h", "d")

tifffile, uuid = deferred("tifffile"), deferred("uuid")


class Page(NamedTuple):
    """A page's pixels, compressed, which any thread can do."""

    deflated: bytes
    shape: tuple[int, ...]
    dtype: Any
    has_alpha: bool

    @classmethod
    def of(cls, pixels: Array, has_alpha: bool = False) -> "Page":
        return cls(zlib.compress(np.ascontiguousarray(pixels).data, 1), pixels.shape, pixels.dtype, has_alpha)

    @property
    def channels(self) -> int:
        return math.prod(self.shape[2:])

    @property
    def is_colour(self) -> bool:
        return self.channels - self.has_alpha == 3


class Layout(NamedTuple):
    """How the pages are arranged, as a `Stack` has it."""

    metadata: list[Metadata]  # of each page
    pixels: int  # in all pages together
    axes: str = ""
    sizes: tuple[int, ...] = ()
    is_uniform: bool = True  # all pages are of one size


class TiffWriter:
    def __init__(self, file: IO[bytes], mark: Mark, layout: Layout, palette: Array | None = None) -> None:
        self._file, self._mark, self._layout, self._palette = file, mark, layout, palette
        self._metadata = iter(layout.metadata)
        self._writer: Any = None

    def add(self, page: Page) -> None:
        first, metadata = {}, next(self._metadata)
        if self._writer is None:
            is_big = self._layout.pixels * page.channels * page.dtype.itemsize > _CLASSIC_BYTES
            self._writer = tifffile.TiffWriter(self._file, bigtiff=is_big, ome=False, shaped=False)
            self._dialect = _dialect(page, metadata, self._layout)
            first["description"] = _DESCRIBERS[self._dialect](page, metadata, self._layout)
        extra = page.channels - (3 if page.is_colour else 1)
        self._writer.write(
            iter([page.deflated]),
            shape=page.shape,
            dtype=page.dtype,
            compression="adobe_deflate",
            rowsperstrip=page.shape[0],
            photometric="rgb" if page.is_colour else "minisblack" if self._palette is None else "palette",
            colormap=None if self._palette is None else self._palette[:, :3].T * np.uint16(257),
            planarconfig="contig" if page.channels > 1 else None,
            extrasamples=["unspecified"] * (extra - page.has_alpha) + ["unassalpha"] * page.has_alpha or None,
            iccprofile=metadata.profile,
            software=str(self._mark) if first else False,
            metadata=None,
            **_resolution(metadata, self._dialect),
            **first,
        )

    def close(self) -> None:
        self._writer.close()


def _dialect(page: Page, metadata: Metadata, layout: Layout) -> str:
    """The source's dialect if it can describe these pages, and otherwise one that can."""
    if not layout.is_uniform:
        return "plain"
    fits_imagej = layout.axes in _IMAGEJ_AXES and (page.channels == 1 or (page.is_colour and page.dtype == np.uint8))
    fits_ome = set(layout.axes.removeprefix("I")) <= set("TZ")
    is_microscopic = metadata.pixel_size and metadata.unit not in ("", "in", "cm")  # which TIFF has no unit for
    if fits_imagej and (metadata.dialect == "imagej" or (is_microscopic and not metadata.dialect)):
        return "imagej"
    if fits_ome and metadata.dialect:
        return "ome"
    return "shaped" if layout.axes else "plain"


def _resolution(metadata: Metadata, dialect: str) -> dict[str, Any]:
    """The resolution tags. ImageJ's are in the unit that its description names."""
    if not metadata.pixel_size:
        return {}
    resolution, unit = tuple(rounded(1 / side) for side in metadata.pixel_size), "none"
    if metadata.unit in ("in", "cm"):
        unit = "inch" if metadata.unit == "in" else "centimeter"
    elif dialect != "imagej" and (per_centimetre := metadata.pixels_per("cm")):
        resolution, unit = per_centimetre, "centimeter"
    return {"resolution": resolution, "resolutionunit": unit} if max(resolution) < _MOST_RESOLUTION else {}


def _array(page: Page, layout: Layout) -> tuple[tuple[int, ...], str]:
    """The shape and axes of all pages as one array."""
    return layout.sizes + page.shape, layout.axes + "YXS"[: len(page.shape)]


def _imagej_description(page: Page, metadata: Metadata, layout: Layout) -> str:
    unit = {"µm": "micron", "in": "inch"}.get(metadata.unit, metadata.unit)
    time_unit = metadata.time_unit if metadata.time_unit != "s" else None
    given = {"unit": _escaped(unit), "spacing": metadata.spacing, "finterval": metadata.interval}
    given["tunit"] = time_unit and _escaped(time_unit)
    shape, axes = _array(page, layout._replace(axes=layout.axes.replace("I", "Z")))  # as ImageJ would show them
    return tifffile.imagej_description(shape, axes, **{key: value for key, value in given.items() if value})


def _escaped(text: str) -> str:
    return "".join(letter if " " <= letter <= "~" else f"\\u{ord(letter):04X}" for letter in text)


def _ome_attributes(metadata: Metadata) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for axis, length in zip("XYZ", (*(metadata.pixel_size or (None, None)), metadata.spacing), strict=True):
        if length and metadata.unit in METRES:
            given |= {f"PhysicalSize{axis}": rounded(length), f"PhysicalSize{axis}Unit": metadata.unit}
    if metadata.interval and metadata.time_unit in _OME_TIME_UNITS:
        given |= {"TimeIncrement": metadata.interval, "TimeIncrementUnit": metadata.time_unit}
    return given


def _ome_description(page: Page, _: Metadata, layout: Layout) -> str:
    """An image for each place along a first axis I, which stands for the source's series."""
    shape, axes = _array(page, layout)
    images, shape, axes = (shape[0], shape[1:], axes[1:]) if axes[0] == "I" else (1, shape, axes)
    stored = (math.prod(layout.sizes) // images, 1, 1, *page.shape[:2], page.channels)
    xml = tifffile.OmeXml(UUID=str(uuid.uuid4()))  # by default it holds this computer's network address
    for metadata in layout.metadata[:: stored[0]]:
        xml.addimage(page.dtype, shape, stored, axes=axes, **_ome_attributes(metadata))
    return xml.tostring(declaration=True).encode("ascii", "xmlcharrefreplace").decode()


def _shaped_description(page: Page, metadata: Metadata, layout: Layout) -> str:
    shape, axes = _array(page, layout)
    given = {"spacing": metadata.spacing, "unit": metadata.spacing and metadata.unit, "finterval": metadata.interval}
    return json.dumps({"shape": shape, "axes": axes} | {key: value for key, value in given.items() if value})


_DESCRIBERS: dict[str, Callable[[Page, Metadata, Layout], str | None]] = {
    "imagej": _imagej_description,
    "ome": _ome_description,
    "shaped": _shaped_description,
    "plain": lambda *_: None,
}
