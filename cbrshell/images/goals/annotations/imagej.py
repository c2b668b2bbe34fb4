"""ImageJ's regions of interest: one in a .roi file, or many in a RoiSet.zip."""

import io
import re
from collections import defaultdict
from functools import partial
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.formats.quiet import unlogged
from cbrshell.images.formats.stack import Stack
from cbrshell.images.goals.annotations import outlines
from cbrshell.images.goals.annotations.shapes import MAX_BYTES, Shape, as_points
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import deferred

# ImageJ's is the slice, then y and x; roifile's is a UUID; others only count.
_AUTOMATIC_NAME = re.compile(r"(?:(\d{4,5})-)?\d{4,5}-\d{4,5}(?:-\d+)*|[\d_-]*|[\da-f]{8}(?:-[\da-f]{4}){4}[\da-f]{8}")
_COPY = re.compile(r"(?<=\D)(-\d{1,9})+$")  # what ImageJ adds to a name that is taken
_POINTS_AFTER = {0: 1, 1: 1, 2: 2, 3: 3, 4: 0}  # each step of a Java path: move, line, two curves and close
_MOVE = 0
_USUAL_COLOUR = "#ffff00"

roifile, zipfile = deferred("roifile"), deferred("zipfile")


def read_regions(content: bytes) -> list[Any]:
    """Those that mark pixels: text, arrows and pasted images only comment."""
    with unlogged("roifile"):
        regions = _unzipped(content) if content.startswith(b"PK") else [roifile.ImagejRoi.frombytes(content)]
    regions = [region for region in regions if region.subtype.name not in ("TEXT", "ARROW", "IMAGE")]
    if not regions:
        raise CbrError("it holds no ImageJ regions")
    return regions


def _unzipped(content: bytes) -> list[Any]:
    regions = []
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise CbrError(f"unpacked, it is larger than the limit of {MAX_BYTES:,} bytes")
        for member in archive.infolist():
            name = PureWindowsPath(member.filename)
            if name.suffix.lower() == ".roi" and not name.name.startswith("."):
                with archive.open(member) as file:
                    regions.append(roifile.ImagejRoi.frombytes(file.read(member.file_size)))
                regions[-1].name = regions[-1].name or name.stem
    return regions


def shapes_by_slice(regions: list[Any], stack: Stack | None) -> dict[int, list[Shape]]:
    shapes = defaultdict(list)
    labels = _labels(regions)
    are_own = len(set(labels)) == len(labels) and not any(region.group for region in regions)
    for region, label in zip(regions, labels, strict=True):
        shape = _shape(region, label)._replace(may_name_object=are_own)
        shapes[_slice_of(region, stack) if stack and len(stack) > 1 else 0].append(shape)
    return dict(sorted(shapes.items()))


def _labels(regions: list[Any]) -> list[str]:
    """Classes are told by the regions' groups, or else by their names, or else by their colours."""
    names = ["" if _AUTOMATIC_NAME.fullmatch(region.name) else _COPY.sub("", region.name) for region in regions]
    groups = [region.group for region in regions]
    if any(groups):
        pairs = set(zip(groups, names, strict=True))
        if len(pairs) == len(set(groups)) == len(set(names)) and all(names):
            return names
        return [f"group {group}" for group in groups]
    colours = [region.hexcolor(region.stroke_color) or _USUAL_COLOUR for region in regions]
    return names if any(names) or set(colours) == {_USUAL_COLOUR} else colours


def _slice_of(region: Any, stack: Stack) -> int:
    along = {"Z": region.z_position, "T": region.t_position}
    if any(along.values()):
        positions = (
            [along.get(axis, 0) for axis in stack.axes]
            if len(stack.sizes) > 1 or along.get(stack.axes)
            else [max(along.values())]
        )
        if all(1 <= position <= size for position, size in zip(positions, stack.sizes, strict=True)):
            return int(np.ravel_multi_index([position - 1 for position in positions], stack.sizes))
    else:
        automatic = _AUTOMATIC_NAME.fullmatch(region.name)
        plane = region.position or int(automatic and automatic[1] or 0)
        if not plane:
            raise CbrError(f"the region {region.name!r} does not say on which slice of {stack.path} it is")
        index = (plane - 1) // _planes_in_a_slice(stack)
        if 0 <= index < len(stack):
            return index
    raise CbrError(f"the region {region.name!r} is on a slice that {stack.path} does not have")


def _planes_in_a_slice(stack: Stack) -> int:
    """ImageJ counts each channel as a plane, but for those of 8-bit colour."""
    first = np.atleast_3d(stack.image())
    return 1 if first.shape[2] == 3 and first.dtype == np.uint8 else first.shape[2]


def _shape(region: Any, label: str) -> Shape:
    kind = region.roitype.name
    if region.composite:
        return Shape(label, partial(outlines.filled, _paths(region.multi_coordinates.tolist())))
    if kind in ("RECT", "OVAL"):
        corners = as_points([region.left, region.top, region.right, region.bottom])
        rounding = np.ptp(corners, axis=0) if kind == "OVAL" else np.full(2, region.rounded_rect_arc_size)
        return Shape(label, partial(outlines.rounded_box, corners, rounding))
    points = as_points(region.coordinates())
    is_area = kind in ("POLYGON", "FREEHAND", "TRACED")
    if region.options & roifile.ROI_OPTIONS.SPLINE_FIT and len(points) > 2:
        points = outlines.spline(points, is_closed=is_area)
    if is_area:
        return Shape(label, partial(outlines.filled, [points]))
    if kind == "POINT":
        return Shape(label, partial(outlines.dots, points), is_stroke=True)
    width = as_points([region.float_stroke_width or region.stroke_width, 0])[0, 0]
    return Shape(label, partial(outlines.stroke, points, width), is_stroke=True)


def _paths(values: list[float]) -> list[Array]:
    """The closed outlines of a composite region."""
    paths: list[list[Array]] = []
    at = 0
    while at < len(values):
        step = int(values[at])
        end = at + 1 + 2 * _POINTS_AFTER[step]
        points = as_points(values[at + 1 : end], _POINTS_AFTER[step])
        if step == _MOVE:
            paths.append([])
        if len(points):
            paths[-1].append(points if len(points) == 1 else outlines.curve(np.vstack([paths[-1][-1][-1], points])))
        at = end
    return [np.vstack(path) for path in paths]
