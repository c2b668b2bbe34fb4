"""Reading TIFF, through tifffile: which pages make up which slice."""

import bisect
import itertools
import json
import math
import struct
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from typing import IO, Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import MAX_CHANNELS
from cbrshell.images.formats.metadata import Metadata
from cbrshell.images.formats.quiet import unlogged
from cbrshell.images.formats.stack import ORIENTATION, SIDEWAYS, Raw, Stack, check_channels, upright
from cbrshell.images.formats.tiff_colours import has_alpha, interpreted, is_opacity, is_premultiplied
from cbrshell.images.formats.tiff_headers import Headers
from cbrshell.storage.files import PathLike
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import deferred

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_IN_A_SLICE = "YXCS"  # tifffile's letters for rows, columns, channels, and the samples of a pixel
_WITH_AXES = ("ome", "imagej", "lsm", "stk", "fluoview", "sis", "scanimage")
_SLIDES = ("svs", "scn", "qpi", "ndpi", "bif", "philips")  # their pyramids and labels are not flagged as such
_NOT_THE_SPECIMEN = ("thumbnail", "label", "macro", "overview", "label image", "macro image")
_PADDING = 16  # bytes that may follow the last pixel of a file

tifffile = deferred("tifffile")


class _Series(NamedTuple):
    """An array whose values, in C order, are those of one page after another."""

    axes: str
    shape: tuple[int, ...]
    key_page: Callable[[], Any]  # gives a page whose tags hold for all
    read_page: Callable[[int], Array] | None = None  # None if the key page is the only one
    number: int = 0  # its place among the images that the metadata describes

    def length(self, axes: str) -> int:
        return math.prod(size for axis, size in zip(self.axes, self.shape, strict=True) if axis in axes)

    @property
    def slice_axes(self) -> list[int]:
        return [place for place, axis in enumerate(self.axes) if axis not in _IN_A_SLICE and self.shape[place] > 1]

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(self.shape[place] for place in self.slice_axes)

    def slice(self, index: int, page: Any) -> Array:
        """One slice, as (h, w, channels), from only the pages that hold it."""
        split = next(place for place in range(len(self.shape)) if math.prod(self.shape[place:]) == page.size)
        chosen: list[Any] = [slice(None)] * len(self.shape)
        for place, position in zip(self.slice_axes, np.unravel_index(index, self.sizes), strict=True):
            chosen[place] = slice(position, position + 1)
        ranges = [range(size)[part] for size, part in zip(self.shape[:split], chosen, strict=False)]
        numbers = [int(np.ravel_multi_index(at, self.shape[:split])) if at else 0 for at in itertools.product(*ranges)]
        pages = [self.read_page(number) if self.read_page else _decoded(page) for number in numbers]
        block = (np.stack(pages) if len(pages) > 1 else pages[0]).reshape(*map(len, ranges), *self.shape[split:])
        block = np.moveaxis(
            block[(slice(None),) * split + tuple(chosen[split:])], [self.axes.index("Y"), self.axes.index("X")], [0, 1]
        )
        return block.reshape(*block.shape[:2], -1)


class TiffStack(Stack):
    def __init__(self, path: PathLike, file: IO[bytes]) -> None:
        super().__init__(path)
        with self.reading():
            # Each file stands alone: metadata that names other files is not followed.
            self._tiff = tifffile.TiffFile(file, name="image.tif", _multifile=False, is_mmstack=False, is_ndtiff=False)
            _check_last_page(self._tiff)
            self._series = _described_series(self._tiff) or _plain_pages(self._tiff)
            first = self._series[0]
            self._headers = Headers(self._tiff)
            self.channel_names = self._headers.channel_names(first.length("CS"))
        self._starts = [0, *itertools.accumulate(math.prod(series.sizes) for series in self._series)]
        self.axes, self.sizes = "".join(first.axes[place] for place in first.slice_axes), first.sizes
        if len(self._series) > 1:
            are_alike = first.sizes and all(series[:2] == first[:2] for series in self._series)
            self.axes = "I" + self.axes if are_alike else "I"
            self.sizes = (len(self._series), *first.sizes) if are_alike else (self._starts[-1],)

    def _quiet(self) -> AbstractContextManager[Any]:
        return unlogged("tifffile")

    def _locate(self, index: int) -> tuple[_Series, int]:
        number = bisect.bisect(self._starts, index) - 1
        return self._series[number], index - self._starts[number]

    def _size(self, index: int) -> tuple[int, int]:
        series, _ = self._locate(index)
        check_channels(series.length("CS"))
        height, width = series.length("Y"), series.length("X")
        return (width, height) if series.key_page().tags.valueof(ORIENTATION) in SIDEWAYS else (height, width)

    def _raw(self, index: int) -> Raw:
        series, index = self._locate(index)
        page = series.key_page()
        pixels = upright(series.slice(index, page), page.tags.valueof(ORIENTATION))
        are_samples = series.length("C") == 1 and pixels.shape[2] == page.samplesperpixel
        return interpreted(pixels, page, are_samples, are_samples and has_alpha(page) and self._trusts_alpha)

    @cached_property
    def _trusts_alpha(self) -> bool:
        """Unless told otherwise, tifffile calls any fourth channel alpha. The first slice that uses it decides."""
        first = self._series[0]
        if not (self._tiff.is_shaped and first.length("CS") == 4) or is_premultiplied(first.key_page()):
            return True
        is_blank = True
        for index in range(math.prod(first.sizes)):
            pixels = first.slice(index, first.key_page())
            if pixels[..., -1].any():
                return is_opacity(pixels[..., -1])
            is_blank &= bool((pixels == pixels[0, 0]).all())
        return is_blank

    def _metadata(self, index: int) -> Metadata:
        series, _ = self._locate(index)
        return self._headers.metadata(series.key_page(), series.number)


def _check_last_page(tiff: Any) -> None:
    """Where a file is cut short, tifffile makes do with the pages that are left."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    (next_page,) = struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))
    if next_page >= tiff.filehandle.size:
        raise ValueError(f"it is cut short after page {len(tiff.pages)}")


def _decoded(page: Any) -> Array:
    if page is None:
        raise CbrError("some of the planes that it describes are missing")
    ends = (offset + count for offset, count in zip(page.dataoffsets, page.databytecounts, strict=False))
    if page.keyframe.compression != 1 and max(ends) > page.parent.filehandle.size:  # some codecs make up the rest
        raise ValueError("it is cut short")
    try:
        return page.asarray(maxworkers=1)
    except NotImplementedError as error:
        raise CbrError(f"this kind of TIFF is not supported ({error}); save it as a plain TIFF or a PNG") from None


def _described_series(tiff: Any) -> list[_Series]:
    """The arrays of a file whose metadata gives their axes."""
    first = tiff.pages.first
    # tifffile takes quadratic time over a file in which each page is described as an array of its own.
    is_array = tiff.is_shaped and (len(tiff.pages) == 1 or _described_size(first) != first.size)
    if not is_array and not any(getattr(tiff, f"is_{kind}") for kind in _WITH_AXES + _SLIDES):
        return []
    found = [series for series in tiff.series if series.kind not in ("generic", "uniform")]
    if len(tiff.pages) == 1 and not _has_more_pixels(first):
        # An editor that saves one slice of a stack often keeps the description of the whole.
        found = [series for series in found if series.size == first.size]
    elif not found and tiff.is_imagej and len(tiff.pages) == 1 < tiff.imagej_metadata.get("images", 1):
        raise ValueError("it is cut short")
    return [
        _Series(_axes_of(series), series.shape, lambda page=series.keyframe: page, _page_reader(series), number)  # type: ignore[misc]
        for number, series in enumerate(found)
        if _is_whole_size(series.keyframe) and not series.keyframe.is_subifd
        if number == 0 or series.name.lower() not in _NOT_THE_SPECIMEN
    ]


def _has_more_pixels(page: Any) -> bool:
    """Whether the file goes on after the pixels of its only directory, as ImageJ's largest stacks do."""
    end = page.dataoffsets[0] + page.nbytes
    return page.is_final and page.offset < end < page.parent.filehandle.size - _PADDING


def _described_size(page: Any) -> int:
    description = page.shaped_description
    return math.prod(json.loads(description)["shape"]) if description.startswith("{") else 0


def _axes_of(series: Any) -> str:
    axes, shape = series.axes.upper(), series.shape
    # An array of shape (h, w, 5), saved with no word on its axes, is stored as h pages that are 5 pixels wide.
    if series.kind == "shaped" and axes.endswith("QYX") and shape[-1] <= MAX_CHANNELS < min(shape[-3:-1]):
        return axes[:-3] + "YXC"
    if axes.count("Y") != 1 or axes.count("X") != 1:
        raise CbrError(f"its axes are {axes}, and an image needs Y and X")
    return axes


def _page_reader(series: Any) -> Callable[[int], Array]:
    page, tiff = series.keyframe, series.parent

    def from_one_block(number: int) -> Array:
        offset = page.dataoffsets[0] + number * page.nbytes
        if offset + page.nbytes > tiff.filehandle.size:
            raise ValueError("it is cut short")
        tiff.filehandle.seek(offset)
        return tiff.filehandle.read_array(tiff.byteorder + page.dtype.char, page.size)

    lacks_directories = series.is_truncated or (series.kind == "imagej" and len(tiff.pages) < len(series))
    return from_one_block if lacks_directories and page.is_final else lambda number: _decoded(series[number])


def _is_whole_size(page: Any) -> bool:
    return not (page.is_reduced or page.is_mask)


def _plain_pages(tiff: Any) -> list[_Series]:
    """Each page that is not a thumbnail or a level of a pyramid, in the file's order. Pages are not kept in memory."""
    tiff.pages.useframes = tiff.pages.cache = False
    places = [lambda number=number: tiff.pages.get(number) for number in range(len(tiff.pages))]
    found = [_Series(page.axes, page.shape, place) for place in places if _is_whole_size(page := place())]
    if found:
        return found
    # Some cameras and scanners put the thumbnail first, and the image under it.
    largest = max([tiff.pages.first, *(tiff.pages.first.pages or ())], key=lambda page: page.size)
    return [_Series(largest.axes, largest.shape, lambda: largest)]
