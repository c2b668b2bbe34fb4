"""The formats that are written: what each can hold, and the bytes of a file in it."""

import io
import json
import struct
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cbrshell.images.depth import MAX_CHANNELS
from cbrshell.images.formats import marks
from cbrshell.images.formats.metadata import Metadata, rounded
from cbrshell.images.formats.pillow import Image, imagecodecs
from cbrshell.images.formats.stack import Raw
from cbrshell.images.formats.tiff_writer import Layout, Page, TiffWriter

_LARGEST = 2**31 - 1
_PNG_HEADER = 33  # bytes: the signature, and the chunk that must come first


class Contents(NamedTuple):
    raw: Raw
    mark: marks.Mark
    metadata: Metadata
    provenance: Any = None


class Format(NamedTuple):
    name: str
    encode: Callable[[Contents], io.BytesIO]
    channels: tuple[int, ...]  # the numbers of channels that it takes, alpha included
    dtypes: tuple[type, ...] = (np.uint8,)
    longest_side: int = _LARGEST
    has_palette: bool = False
    has_grey: bool = True  # otherwise grey is written as colour


def _sealed(file: io.BytesIO) -> io.BytesIO:
    marks.seal(file)
    return file


def _by_pillow(raw: Raw, name: str, **options: Any) -> io.BytesIO:
    picture, file = Image.fromarray(raw.pixels), io.BytesIO()
    if raw.palette is not None:
        is_opaque = raw.palette[:, 3].min() == 255
        picture.putpalette(raw.palette[:, : 4 - is_opaque].tobytes(), "RGB" if is_opaque else "RGBA")
    picture.save(file, name, **{key: value for key, value in options.items() if value is not None})
    return file


def _dots_per_inch(metadata: Metadata, most: float) -> tuple[float, float] | None:
    resolution = metadata.pixels_per("in")
    return resolution if resolution and min(resolution) >= 1 and max(resolution) <= most else None


def _chunk(name: bytes, content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))


def _png_chunks(metadata: Metadata, provenance: Any) -> bytes:
    chunks = []
    if metadata.profile:
        chunks.append(_chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.profile)))
    per_metre = metadata.pixels_per("m")
    if per_metre and min(per_metre) >= 1 and max(per_metre) <= _LARGEST:
        chunks.append(_chunk(b"pHYs", struct.pack(">IIB", *map(round, per_metre), 1)))
    if metadata.pixel_size and metadata.unit != "in":  # whole pixels a metre cannot say it exactly
        text = "{} x {} {}".format(*map(rounded, metadata.pixel_size), metadata.unit).strip()
        chunks.append(_chunk(b"tEXt", b"Pixel size\0" + text.encode("latin-1", "replace")))
    if provenance:
        chunks.append(_chunk(b"tEXt", b"cbrshell\0" + json.dumps(provenance).encode()))
    return b"".join(chunks)


def _png(contents: Contents) -> io.BytesIO:
    raw, mark, metadata, provenance = contents
    if raw.palette is None:  # twice as fast as Pillow, which also writes 16 bits only in grey
        plain = imagecodecs.png_encode(np.ascontiguousarray(raw.pixels), level=1, filter=imagecodecs.PNG.FILTER.UP)
    else:
        plain = _by_pillow(raw, "PNG", compress_level=1).getvalue()
    software = _chunk(b"tEXt", b"Software\0" + str(mark).encode())
    file = io.BytesIO(plain[:_PNG_HEADER] + software + _png_chunks(metadata, provenance) + plain[_PNG_HEADER:])
    end = marks.seal(file)
    file.write(struct.pack(">I", zlib.crc32(file.getbuffer()[_PNG_HEADER + 4 : end])))
    return file


def _tiff(contents: Contents) -> io.BytesIO:
    (pixels, palette, has_alpha), file = contents.raw, io.BytesIO()
    layout = Layout([contents.metadata], pixels.shape[0] * pixels.shape[1])
    writer = TiffWriter(file, contents.mark, layout, palette)
    writer.add(Page.of(pixels, has_alpha))
    writer.close()
    return _sealed(file)


def _jpeg(contents: Contents) -> io.BytesIO:
    raw, mark, metadata, _ = contents
    dpi = _dots_per_inch(metadata, 65535)
    return _sealed(_by_pillow(raw, "JPEG", quality=95, comment=str(mark), dpi=dpi, icc_profile=metadata.profile))


def _webp(contents: Contents) -> io.BytesIO:
    raw, mark, metadata, _ = contents
    xmp = f'<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="{mark}"></x:xmpmeta>'.encode()
    return _sealed(_by_pillow(raw, "WEBP", lossless=True, exact=True, xmp=xmp, icc_profile=metadata.profile))


def _gif(contents: Contents) -> io.BytesIO:
    return _sealed(_by_pillow(contents.raw, "GIF", comment=str(contents.mark), optimize=False))


def _bmp(contents: Contents) -> io.BytesIO:
    """BMP has no place for text, so the mark follows the pixels. A resolution of zero means "unknown"."""
    dpi = _dots_per_inch(contents.metadata, _LARGEST * 0.0254) or (0, 0)
    file = _by_pillow(contents.raw, "BMP", dpi=dpi)
    file.write(str(contents.mark).encode())
    file.getbuffer()[2:6] = struct.pack("<I", file.tell())
    return _sealed(file)


def _pnm(contents: Contents) -> io.BytesIO:
    pixels = contents.raw.pixels
    height, width = pixels.shape[:2]
    header = f"P{5 if pixels.ndim == 2 else 6}\n# {contents.mark}\n{width} {height}\n{np.iinfo(pixels.dtype).max}\n"
    return _sealed(io.BytesIO(header.encode() + pixels.astype(pixels.dtype.newbyteorder(">"), copy=False).tobytes()))


_INTEGERS = (np.uint8, np.uint16)
_RARER = (np.float16, np.float64, np.int8, np.int16, np.int32, np.int64, np.uint32, np.uint64)
_TIFF = Format("TIFF", _tiff, tuple(range(1, MAX_CHANNELS + 1)), (*_INTEGERS, np.float32, *_RARER), has_palette=True)
_JPEG = Format("JPEG", _jpeg, (1, 3), longest_side=65500)
FORMATS = {
    ".png": Format("PNG", _png, (1, 2, 3, 4), _INTEGERS, has_palette=True),
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".bmp": Format("BMP", _bmp, (1, 3), has_palette=True),
    ".webp": Format("WebP", _webp, (1, 3, 4), longest_side=16383, has_grey=False),
    ".gif": Format("GIF", _gif, (1,), longest_side=65535, has_palette=True),
    ".pgm": Format("PGM", _pnm, (1,), _INTEGERS),
    ".ppm": Format("PPM", _pnm, (1, 3), _INTEGERS, has_grey=False),
    ".pnm": Format("PNM", _pnm, (1, 3), _INTEGERS),
}
