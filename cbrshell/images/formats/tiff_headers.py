"""Pixel sizes and channel names, from a TIFF's tags and from the descriptions that ImageJ and OME add."""

import json
import re
from collections.abc import Callable
from typing import Any

from cbrshell.images.formats.metadata import EXIF, METRES, Metadata, converted, pixel_size_at, positive, unit_named
from cbrshell.images.formats.stack import ORIENTATION, SIDEWAYS
from cbrshell.support.lazy import deferred

_PLANE_LABEL = re.compile(r"^[czt]:\d|\.[A-Za-z]\w{1,3}\b")
_RESOLUTION_UNITS = {2: "in", 3: "cm", 4: "mm", 5: "µm"}  # 1 is "none"

ElementTree = deferred("xml.etree.ElementTree")


class Headers:
    def __init__(self, tiff: Any) -> None:
        self._imagej = tiff.imagej_metadata
        self._shaped = _parsed(json.loads, tiff.pages.first.shaped_description)  # tifffile's own description
        ome = _parsed(ElementTree.fromstring, tiff.ome_metadata)
        self._ome_images = [] if ome is None else ome.findall("{*}Image/{*}Pixels")

    def metadata(self, page: Any, image: int) -> Metadata:
        """That of a page, which belongs to this one of the images that the file describes."""
        tag = page.tags.valueof
        pixel_size, unit = pixel_size_at(tag("XResolution"), tag("YResolution")), tag("ResolutionUnit", 2)
        found = Metadata(pixel_size, _RESOLUTION_UNITS.get(unit, ""), profile=tag("InterColorProfile"))
        found = found._replace(is_photograph=isinstance(tag(EXIF), dict) and "ExposureTime" in tag(EXIF))
        if image < len(self._ome_images):
            found = _with_ome(found, self._ome_images[image].attrib)
        elif self._imagej:
            found = _with_imagej(found, self._imagej)
        elif self._shaped and self._shaped.keys() & {"unit", "spacing", "finterval"}:
            found = _with_imagej(found, self._shaped)
        if found.pixel_size == (1, 1) and not found.unit:
            return found._replace(pixel_size=None)
        if found.pixel_size and tag(ORIENTATION) in SIDEWAYS:
            return found._replace(pixel_size=found.pixel_size[::-1])
        return found

    def channel_names(self, count: int) -> list[str] | None:
        """The names, if the file gives a different one to each of its `count` channels."""
        names = []
        if self._ome_images:
            names = [channel.get("Name") for channel in self._ome_images[0].findall("{*}Channel")]
        elif self._imagej and isinstance(labels := self._imagej.get("Labels"), list):
            # ImageJ labels planes, often with a file's name: "c:1/3 - scan.czi". That must not get into a filter.
            names = [label.partition("\n")[0] for label in labels[:count] if not _PLANE_LABEL.search(label)]
        return names if count > 1 and all(names) and len(set(names)) == len(names) == count else None


def _parsed(parse: Callable[[str], Any], description: str | None) -> Any:
    try:
        return description and parse(description)
    except (ValueError, SyntaxError):  # the pixels can be read without it
        return None


def _with_ome(found: Metadata, given: dict[str, str]) -> Metadata:
    units = {axis: unit_named(given.get(f"PhysicalSize{axis}Unit", "µm")) for axis in "XYZ"}
    sizes = {axis: positive(given.get(f"PhysicalSize{axis}")) for axis in "XYZ"}
    unit = units["X"] if sizes["X"] or not found.unit else found.unit
    width, height, spacing = (size and converted(size, units[axis], unit) for axis, size in sizes.items())
    return found._replace(
        pixel_size=(width, height or width) if width else found.pixel_size if found.unit else None,
        unit=unit,
        spacing=spacing,
        interval=positive(given.get("TimeIncrement")),
        time_unit=given.get("TimeIncrementUnit", "s"),
        dialect="ome",
    )


def _with_imagej(found: Metadata, given: dict[str, Any]) -> Metadata:
    """The description's unit is that of the resolution too, unless the tags say centimetres."""
    named = unit_named(given.get("unit", found.unit))
    unit = "cm" if found.unit == "cm" and named in METRES else named

    def in_unit(length: float, key: str, default: str) -> float:
        return converted(length, unit_named(given.get(key, default)), unit)

    spacing = positive(given.get("spacing"))
    return found._replace(
        pixel_size=found.pixel_size and (found.pixel_size[0], in_unit(found.pixel_size[1], "yunit", unit)),
        unit=unit,
        spacing=spacing and in_unit(spacing, "zunit", named),
        interval=positive(given.get("finterval")),
        time_unit=unit_named(given.get("tunit", "s")),
        dialect="imagej",
    )
