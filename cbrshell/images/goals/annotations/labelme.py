"""LabelMe's JSON. Its own export draws with Pillow, so the same calls give the same pixels."""

import base64
import io
import math
from functools import partial
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.formats.pillow import PillowStack
from cbrshell.images.formats.stack import Stack
from cbrshell.images.goals.annotations.shapes import Patch, Shape, Size, as_points, box_round
from cbrshell.support.arrays import Array
from cbrshell.support.checks import choice
from cbrshell.support.lazy import deferred

LINE_WIDTH, POINT_RADIUS = 10, 5  # pixels, as LabelMe exports them
_LEAST_POINTS = {"polygon": 3, "oriented-rectangle": 4, "rectangle": 2, "circle": 2, "mask": 2}
_STROKES = {"line": 2, "linestrip": 1, "point": 1, "points": 1}

Image, ImageDraw = deferred("PIL.Image"), deferred("PIL.ImageDraw")


def read_shapes(data: dict[str, Any]) -> list[Shape]:
    return [_shape(entry) for entry in data["shapes"]]


def stated_size(data: dict[str, Any]) -> Size | None:
    if data.get("imageHeight") and data.get("imageWidth"):
        return int(data["imageHeight"]), int(data["imageWidth"])
    return embedded(data["imageData"]).size() if data.get("imageData") else None


def embedded(text: str) -> Stack:
    return PillowStack("the image inside it", io.BytesIO(base64.b64decode(text)))


def _shape(entry: dict[str, Any]) -> Shape:
    kinds = _LEAST_POINTS | _STROKES
    kind = choice("a shape_type", entry.get("shape_type") or "polygon", kinds)
    points = as_points(entry["points"], kinds[kind])
    pixels = partial(_pasted, entry["mask"], points) if kind == "mask" else partial(_drawn, kind, points)
    return Shape(str(entry["label"] or ""), pixels, kind in _STROKES)


def _pasted(text: str, points: Array, size: Size) -> Patch:
    mask = np.atleast_3d(embedded(text).image())[..., 0] > 0
    left, top = points.min(0).astype(int).tolist()
    if mask.size > 4 * size[0] * size[1]:
        raise CbrError("a mask in it is larger than its image")
    within = mask[max(-top, 0) : max(size[0] - top, 0), max(-left, 0) : max(size[1] - left, 0)]
    return Patch(max(top, 0), max(left, 0), within)


def _drawn(kind: str, points: Array, size: Size) -> Patch:
    radius = math.dist(*points[:2]) if kind == "circle" else POINT_RADIUS
    top, left, height, width = box_round(points, radius + LINE_WIDTH, size)
    # Pillow's rounding depends on where a shape is, so only rows are left out, and an even number of them.
    top, height = top - top % 2, height + top % 2
    canvas = Image.new("1", (left + width, height))
    pen, points = ImageDraw.Draw(canvas), points - [0, top]
    if kind == "rectangle":
        pen.rectangle([*points.min(0), *points.max(0)], fill=1, outline=1)
    elif kind in ("circle", "point", "points"):
        for centre in points if kind == "points" else points[:1]:
            pen.ellipse([*centre - radius, *centre + radius], fill=1, outline=1)
    elif kind in _STROKES:
        pen.line(points.ravel().tolist(), fill=1, width=LINE_WIDTH)
    else:
        pen.polygon(points.ravel().tolist(), fill=1, outline=1)
    return Patch(top, left, np.array(canvas.crop((left, 0, left + width, height)), bool).reshape(height, width))
