"""Reading one pair of files, in any form, as those of their slices that are labelled."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import MAX_CHANNELS, MAX_PIXELS, as_image
from cbrshell.images.formats.metadata import Metadata
from cbrshell.images.formats.stack import Raw, Stack
from cbrshell.images.goals.annotations import imagej, labelme
from cbrshell.images.goals.annotations.shapes import Shape, Size, check_size, draw, parsing, read_bytes
from cbrshell.images.goals.marks import Marked
from cbrshell.images.goals.pairs.pairing import is_annotation
from cbrshell.images.goals.pairs.sources import Source, is_json
from cbrshell.images.goals.pictures.kinds import are_swapped, plain_or_overpainted
from cbrshell.images.goals.pictures.tones import NotAGoal
from cbrshell.images.stacks import open_stack
from cbrshell.support.arrays import Array


class Drawing(NamedTuple):
    """Shapes that are not yet drawn, since what their labels mean depends on all the files."""

    shapes: Sequence[Shape]
    size: Size
    is_layered: bool


class Slice(NamedTuple):
    source: Source
    number: int | None  # from 1, in a stack
    image: Array | None
    goal: Marked | Drawing
    pixel_size: float | None = None  # in metres, if the image's file has a measured one

    @property
    def pixels(self) -> Array:
        assert self.image is not None
        return self.image

    @property
    def name(self) -> str:
        return f"{self.source.goal}, slice {self.number}" if self.number else str(self.source.goal)

    def marked(self, classes: dict[str, str]) -> Marked:
        """`classes` has those that differ from their labels."""
        if isinstance(self.goal, Marked):
            return self.goal
        shapes = [shape._replace(label=classes.get(shape.label, shape.label)) for shape in self.goal.shapes]
        with parsing(self.source.goal):
            return draw(shapes, self.goal.size, self.goal.is_layered)


class OneImage(Stack):
    """An array in place of an image's file. It may be any slice of a stack."""

    def __init__(self, image: Any) -> None:
        super().__init__("the image")
        self._pixels = as_image(image)

    def _size(self, index: int) -> Size:
        return self._pixels.shape[0], self._pixels.shape[1]

    def _raw(self, index: int) -> Raw:
        return Raw(self._pixels)

    def _metadata(self, index: int) -> Metadata:
        return Metadata()


def open_image(source: Source, channels: Sequence[str] | None = None) -> AbstractContextManager[Stack | None]:
    if source.image and source.image == source.goal and isinstance(source.data, dict) and source.data.get("imageData"):
        with parsing(source.goal):
            return nullcontext(labelme.embedded(source.data["imageData"]))
    if source.image and is_annotation(source.image):
        raise CbrError(f"{source.image} is not an image: give the image first, then its goal")
    return open_stack(source.image, channels) if source.image else nullcontext()


def read_slices(source: Source, images: Stack | None) -> Iterator[Slice]:
    """The slices that are labelled. Of the images, no others are read."""
    if is_annotation(source.goal):
        stated, drawings = _drawings(source, images)
        for index, shapes in drawings.items():
            yield _drawn_slice(source, images, index, shapes, stated)
        return
    with open_stack(source.goal) as goals:
        _check_lengths(source, goals, images)
        for index in range(len(goals)):
            raw = goals.raw(goals.index_like(images or goals, index))
            if len(goals) == 1 or not _is_blank(raw.pixels):
                image = images.image(index) if images else None
                marked = _marked(source, raw, image, goals.is_jpeg)
                if len(goals) == 1 or np.count_nonzero(marked.areas) > 1:
                    yield Slice(
                        source, index + 1 if len(goals) > 1 else None, image, marked, _pixel_size(images, index)
                    )


def read_slice(source: Source, images: Stack | None, page: int | None) -> Slice:
    """The only slice, or that whose number, from 1, is `page`. One image may stand for that slice of its stack."""
    is_stack = images is not None and len(images) > 1
    if is_annotation(source.goal):
        index = images.index_of(page, "load-goal") if images and is_stack else 0
        stated, drawings = _drawings(source, images)
        if page and not is_stack and not is_json(source.goal):
            raise CbrError(f"to take one slice's regions from {source.goal}, give :image the path of the stack")
        return _drawn_slice(source, images, index, drawings.get(index, []), stated)._replace(number=page)
    with open_stack(source.goal) as goals:
        _check_lengths(source, goals, images if is_stack else None)
        index = goals.index_of(page, "load-goal")
        image = images.image(index * is_stack) if images else None
        index = goals.index_like(images, index) if images else index
        return Slice(
            source, page if len(goals) > 1 else None, image, _marked(source, goals.raw(index), image, goals.is_jpeg)
        )


def _pixel_size(images: Stack | None, index: int) -> float | None:
    return images.metadata_of(index).measured_size if images else None


def _drawn_slice(source: Source, images: Stack | None, index: int, shapes: list[Shape], stated: Size | None) -> Slice:
    size = images.size(index) if images else stated
    with parsing(source.goal):
        if size is None:
            raise CbrError("it does not say how large its image is; give load-goal its :image")
        check_size(stated or size, size)
        if min(size) < 1 or size[0] * size[1] > MAX_PIXELS:
            raise CbrError(f"its image of {size[1]}x{size[0]} is not within the limit of {MAX_PIXELS:,} pixels")
    number = index + 1 if images and len(images) > 1 else None
    drawing = Drawing(shapes, size, is_layered=isinstance(source.data, dict))
    return Slice(source, number, images.image(index) if images else None, drawing, _pixel_size(images, index))


def _drawings(source: Source, images: Stack | None) -> tuple[Size | None, dict[int, list[Shape]]]:
    """The size that an annotation states for its image, and the shapes on each slice."""
    content = b"" if is_json(source.goal) else read_bytes(source.goal)
    with parsing(source.goal):
        if not is_json(source.goal):
            return None, imagej.shapes_by_slice(imagej.read_regions(content), images)
        if images and len(images) > 1:
            raise CbrError(f"it does not say on which of the {len(images)} slices of {source.image} its shapes are")
        if isinstance(source.data, dict):
            return labelme.stated_size(source.data), {0: labelme.read_shapes(source.data)}
        coco, entry = source.data
        return entry.size, {0: coco.shapes(entry)}


def _check_lengths(source: Source, goals: Stack, images: Stack | None) -> None:
    if images and len(images) != len(goals):
        may_be_channels = len(goals) == 1 and images.axes in ("I", "Q") and len(images) <= MAX_CHANNELS
        raise CbrError(
            f"the goal {source.goal} has {len(goals)} slice(s), but its image {source.image} has {len(images)}; "
            "give the goal as many, and leave blank those that you do not paint"
            + ". If those pages are channels, save the image with the axes CYX, or as an array (h, w, channels)"
            * may_be_channels
        )


def _is_blank(pixels: Array) -> bool:
    return bool((pixels[0] == pixels[0, 0]).all() and (pixels == pixels[0]).all())


def _marked(source: Source, raw: Raw, image: Array | None, is_jpeg: bool) -> Marked:
    if image is not None and image.shape[:2] != raw.pixels.shape[:2]:
        sizes = ["{1}x{0}".format(*array.shape) for array in (raw.pixels, image)]
        raise CbrError(f"the goal {source.goal} is {sizes[0]}, but its image {source.image or 'array'} is {sizes[1]}")
    try:
        marked = plain_or_overpainted(raw, image, is_jpeg)
    except NotAGoal as error:
        hint = "A painted copy of an image needs :image" if image is None else "Give the image first, then its goal"
        raise CbrError(f"{source.goal} is not a goal: {error}; is it the image? {hint}") from None
    except CbrError as error:
        raise CbrError(f"{source.goal} is not a goal: {error}") from None
    if image is not None and are_swapped(raw.pixels, marked, image):
        raise CbrError(f"{source.image} has few tones and {source.goal} has more: image and goal seem to be swapped")
    return marked
