"""Pixel sizes and channel names, from a TIFF's tags and from the descriptions that ImageJ and OME add."""

from typing import Any

from cbrshell.images.formats.metadata import Metadata, converted, pixel_size_at, positive, unit_named
from cbrshell.images.formats.stack import ORIENTATION, SIDEWAYS
from cbrshell.support.lazy import deferred

RESOLUTION_UNITS = {2: "in", 3: "cm", 4: "mm", 5: "µm"}  # 1 is "none"

ElementTree = deferred("xml.etree.ElementTree")


def metadata(tiff: Any, page: Any) -> Metadata:
    tag = page.tags.valueof
    pixel_size, unit = pixel_size_at(tag("XResolution"), tag("YResolution")), tag("ResolutionUnit", 2)
    found = Metadata(pixel_size, RESOLUTION_UNITS.get(unit, ""), profile=tag("InterColorProfile"))
    if (pixels := _ome_pixels(tiff)) is not None:
        found = _with_ome(found, pixels.attrib)
    elif tiff.is_imagej:
        found = _with_imagej(found, tiff.imagej_metadata)
    if found.pixel_size == (1, 1) and not found.unit:
        return found._replace(pixel_size=None)
    if found.pixel_size and tag(ORIENTATION) in SIDEWAYS:
        return found._replace(pixel_size=found.pixel_size[::-1])
    return found


def _ome_pixels(tiff: Any) -> Any:
    """The element that describes the first image, if there is one."""
    try:
        return ElementTree.fromstring(tiff.ome_metadata).find("{*}Image/{*}Pixels") if tiff.is_ome else None
    except ElementTree.ParseError:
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
    unit = unit_named(given.get("unit", found.unit))

    def in_unit(length: float, key: str) -> float:
        return converted(length, unit_named(given.get(key, unit)), unit)

    spacing = positive(given.get("spacing"))
    return found._replace(
        pixel_size=found.pixel_size and (found.pixel_size[0], in_unit(found.pixel_size[1], "yunit")),
        unit=unit,
        spacing=spacing and in_unit(spacing, "zunit"),
        interval=positive(given.get("finterval")),
        time_unit=unit_named(given.get("tunit", "s")),
        dialect="imagej",
    )


def channel_names(tiff: Any, count: int) -> list[str] | None:
    """The names, if the file gives a different one to each of its `count` channels."""
    names = []
    if (pixels := _ome_pixels(tiff)) is not None:
        names = [channel.get("Name") for channel in pixels.findall("{*}Channel")]
    elif tiff.is_imagej and isinstance(labels := tiff.imagej_metadata.get("Labels"), list):
        # ImageJ labels planes. Bio-Formats fills those labels with positions and the file's name: "c:1/3 - scan.czi".
        names = [label.partition("\n")[0] for label in labels[:count] if not label.startswith("c:")]
    return names if count > 1 and all(names) and len(set(names)) == len(names) == count else None
