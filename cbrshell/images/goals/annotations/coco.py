"""COCO's JSON, which holds the shapes of many images."""

import unicodedata
from collections import defaultdict
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.goals.annotations.shapes import Patch, Shape, Size, as_points, check_size
from cbrshell.images.goals.marks import listed
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import deferred

MAX_OUTLINE = 10_000_000  # pixels round a polygon, since its rasteriser keeps five points for each
# A compressed count is in characters from "0" on, each with five bits, lowest first, and a sixth if more follow.
_FIRST_CHARACTER, _BITS, _MORE, _SIGN, _MOST_BITS = 48, 5, 0x20, 0x10, 35

coco_mask = deferred("pycocotools.mask")


class Entry(NamedTuple):
    """One of the file's images."""

    name: str
    size: Size | None
    annotations: list[dict[str, Any]]


def _parts(name: Any) -> tuple[str, ...]:
    """Of a path from any system, last first. It is only compared, and never opened."""
    return PureWindowsPath(unicodedata.normalize("NFC", str(name)).casefold()).parts[::-1] or ("",)


class Coco:
    def __init__(self, data: dict[str, Any]) -> None:
        self._classes = {str(kind["id"]): str(kind["name"]) for kind in data.get("categories") or ()}
        annotations = defaultdict(list)
        for annotation in data["annotations"]:
            annotations[str(annotation["image_id"])].append(annotation)
        self.entries = [
            Entry(str(image["file_name"]), _size(image), annotations[str(image["id"])]) for image in data["images"]
        ]
        self._by_stem = defaultdict(list)
        for entry in self.entries:
            self._by_stem[Path(_parts(entry.name)[0]).stem].append(entry)

    def entry_for(self, image: Path) -> Entry | None:
        """The one whose path ends most like the image's. An image that was converted has another suffix."""
        own = _parts(image.absolute())

        def likeness(entry: Entry) -> list[bool]:
            same = [one == other for one, other in zip(_parts(entry.name), own, strict=False)]
            return same[: same.index(False)] if False in same else same

        entries = self._by_stem.get(Path(own[0]).stem, [])
        best = [entry for entry in entries if likeness(entry) == max(map(likeness, entries))]
        if len(best) > 1:
            raise CbrError(f"{image} could be any of its images {listed([repr(entry.name) for entry in best])}")
        return best[0] if best else None

    def shapes(self, entry: Entry) -> list[Shape]:
        """A crowd is of its category like any other object: only the count of objects is unknown there."""
        shapes = []
        for annotation in entry.annotations:
            outline, kind = annotation.get("segmentation"), str(annotation["category_id"])
            if not outline:
                raise CbrError(
                    f"an object in {entry.name!r} has no segmentation; a box alone does not say which pixels"
                )
            label = self._classes.get(kind, f"category {kind}")
            shapes.append(Shape(label, partial(_from_runs if isinstance(outline, dict) else _from_polygons, outline)))
        return shapes


def _size(image: dict[str, Any]) -> Size | None:
    return (int(image["height"]), int(image["width"])) if image.get("height") and image.get("width") else None


def _from_polygons(outline: list[Any], size: Size) -> Patch:
    polygons = [as_points(polygon, 0) for polygon in (outline if isinstance(outline[0], list) else [outline])]
    polygons = [polygon for polygon in polygons if len(polygon) > 2]
    if not polygons:
        return Patch(0, 0, np.zeros((0, 0), bool))
    if sum(np.abs(np.diff(polygon, axis=0)).sum() for polygon in polygons) > MAX_OUTLINE:
        raise CbrError(f"a polygon is more than {MAX_OUTLINE:,} pixels round")
    return _from_runs(coco_mask.merge(coco_mask.frPyObjects([each.ravel().tolist() for each in polygons], *size)), size)


def _from_runs(code: dict[str, Any], size: Size) -> Patch:
    """Runs go down the columns, off and on in turn. pycocotools would trust them, and fill the whole image for each."""
    check_size((int(code["size"][0]), int(code["size"][1])), size)
    counts, (height, width) = code["counts"], size
    runs = np.array(counts if isinstance(counts, list) else _unpacked(counts), np.int64)
    if runs.ndim != 1 or not len(runs) or runs.min() < 0 or runs.max() > height * width or runs.sum() != height * width:
        raise CbrError("the run lengths of a mask do not add up to its size")
    runs = runs[: len(runs) // 2 * 2]
    if not len(runs):
        return Patch(0, 0, np.zeros((0, 0), bool))
    left = int(runs[0]) // height
    runs[0] -= left * height
    runs = np.append(runs, -runs.sum() % height)
    mask: Array = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(-1, height).T
    rows = np.flatnonzero(mask.any(1))
    return Patch(int(rows[0]), left, mask[rows[0] : rows[-1] + 1]) if len(rows) else Patch(0, 0, mask[:0, :0])


def _unpacked(text: str | bytes) -> list[int]:
    """From the fourth on, each count is stored as its difference from the last but one."""
    runs: list[int] = []
    value = shift = 0
    for character in text.encode() if isinstance(text, str) else text:
        group = character - _FIRST_CHARACTER
        if not 0 <= group < 2 * _MORE or shift > _MOST_BITS:
            raise CbrError("the run lengths of a mask are damaged")
        value, shift = value | group % _MORE << shift, shift + _BITS
        if not group & _MORE:
            runs.append(value - (1 << shift if group & _SIGN else 0) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
