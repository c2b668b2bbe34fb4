"""The one reader and writer of image files."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import BAND, MAX_PIXELS, SURELY_16_BITS, as_bytes, as_grey, as_image, split_alpha
from cbrshell.images.paint import Paint
from cbrshell.images.pixel_limit import our_pixel_limit
from cbrshell.storage.files import PathLike, as_path, replacing, reporting
from cbrshell.storage.saved import Saved
from cbrshell.storage.saving import FileFormat, register_format
from cbrshell.support.arrays import Array
from cbrshell.support.checks import whole
from cbrshell.support.lazy import deferred

FORMATS = ("PNG", "JPEG", "BMP", "PPM", "TIFF", "WEBP", "GIF")
SUFFIXES = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".bmp": "BMP", ".tif": "TIFF", ".tiff": "TIFF"}
SUFFIXES |= {".webp": "WEBP", ".pgm": "PPM", ".ppm": "PPM", ".pnm": "PPM"}
_WRITING: dict[str, dict[str, Any]] = {
    "PNG": {"compress_level": 1},
    "JPEG": {"quality": 95},
    "WEBP": {"lossless": True},
}
_BITS, _COMPRESSION, _PHOTOMETRIC, _PLANAR, _SAMPLE_FORMAT = 258, 259, 262, 284, 339  # TIFF tags
_BAND_PIXELS = 4_000_000  # copied out of Pillow at a time
_UNPAINTED_GREY = 128

Image = deferred("PIL.Image")
ImageOps = deferred("PIL.ImageOps")


@contextmanager
def _opened(path: PathLike) -> Iterator[Any]:
    # From a file object: by path, Pillow maps some TIFFs into memory and then turns them wrongly.
    with reporting("read", path), as_path(path).open("rb") as file, our_pixel_limit:
        try:
            with Image.open(file, formats=FORMATS) as picture:
                yield picture
        except Image.UnidentifiedImageError:
            raise CbrError(
                f"cannot read {path}: it is not a readable PNG, JPEG, TIFF, BMP, PNM or WebP image"
            ) from None
        except Image.DecompressionBombError:
            raise CbrError(f"cannot read {path}: it has more than the limit of {MAX_PIXELS:,} pixels") from None
        except CbrError as error:
            raise CbrError(f"cannot read {path}: {error}") from None
        except MemoryError:
            raise CbrError(f"cannot read {path}: there is not enough memory for it") from None
        except Exception as error:  # Pillow's decoders raise many kinds
            raise CbrError(f"cannot read {path}: the file is damaged ({error})") from None


def _pages(picture: Any) -> int:
    return 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)  # a phone's extra frames are previews


def page_sizes(path: PathLike) -> list[int]:
    """The number of pixels on each page, from the file's headers alone."""
    with _opened(path) as picture:
        sizes = []
        for page in range(1, _pages(picture) + 1):
            _turn_to(picture, page)
            sizes.append(picture.width * picture.height)
        return sizes


def _turn_to(picture: Any, page: int | None) -> None:
    count = _pages(picture)
    if page is None and count > 1:
        raise CbrError(f"it has {count} pages; save the one that you mean alone, or use (load-image path :page 1)")
    if count > 1 or page:
        picture.seek(whole("page", page, 1, count) - 1)
    if picture.width * picture.height > MAX_PIXELS:
        raise CbrError(f"it is {picture.width}x{picture.height}, more than the limit of {MAX_PIXELS:,} pixels")


def _check_tiff(picture: Any) -> None:
    """Refuse the layouts that Pillow decodes wrongly without a word."""
    tags = picture.tag_v2
    bits, kind = max(tags.get(_BITS, (1,))), max(tags.get(_SAMPLE_FORMAT, (1,)))
    is_packed = tags.get(_COMPRESSION, 1) != 1
    problems = {
        "compressed, big-endian and signed or float": is_packed and tags.prefix == b"MM" and picture.mode in "IF",
        "16-bit colour in separate planes": bits == 16 and tags.get(_PLANAR) == 2 and len(picture.getbands()) > 1,
        "signed 8-bit": bits == 8 and kind == 2,
        "signed or float with white as zero": tags.get(_PHOTOMETRIC) == 0 and picture.mode in "IF",
    }
    for layout, is_present in problems.items():
        if is_present:
            raise CbrError(f"a TIFF that is {layout} cannot be read reliably; save it as a plain TIFF or a PNG")


def _raw_mode(picture: Any) -> str:
    arguments = picture.tile[0].args if picture.tile else ""
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _decoded(picture: Any, mode: str | None = None, raw_mode: str | None = None) -> Array:
    """The pixels, upright. They are copied out in bands, so that a large image is held twice and not four times."""
    if raw_mode:
        picture.tile = [
            tile._replace(args=(raw_mode, *tile.args[1:]) if isinstance(tile.args, tuple) else raw_mode)
            for tile in picture.tile
        ]
    ImageOps.exif_transpose(picture, in_place=True)
    (width, height), pixels = picture.size, None
    rows = 1 + _BAND_PIXELS // width
    for top in range(0, height, rows):
        part = picture.crop((0, top, width, min(top + rows, height)))
        band = np.asarray(part.convert(mode) if mode else part)
        if pixels is None:
            pixels = np.empty((height, *band.shape[1:]), band.dtype.newbyteorder("="))
        pixels[top : top + rows] = band
    return np.asarray(pixels)


def _deep_grey(picture: Any) -> Array:
    tags, is_unsigned = getattr(picture, "tag_v2", {}), _raw_mode(picture) == "I;32N"
    pixels = _decoded(picture)
    if tags.get(_PHOTOMETRIC) == 0:
        return 65535 - pixels
    if pixels.dtype == np.int32:
        pixels = pixels.view(np.uint32) if is_unsigned else pixels
        return pixels.astype(np.uint16 if pixels.min() >= 0 and pixels.max() <= 65535 else np.float32)
    return as_image(pixels)


def _deep_colour(picture: Any, path: PathLike, page: int | None) -> Array:
    """Pillow keeps only the high byte of 16-bit colour. Told the other byte order, it gives the low one."""
    layout, order = _raw_mode(picture).split(";16")
    if layout == "LA":
        return _decoded(picture, raw_mode="RGBA").view(">u2").astype(np.uint16)
    is_little = order == "L" or (order == "N" and sys.byteorder == "little")
    with as_path(path).open("rb") as file, Image.open(file) as again:
        _turn_to(again, page)
        low = _decoded(again, raw_mode=f"{layout};16{'B' if is_little else 'L'}")
    return _decoded(picture).astype(np.uint16) << 8 | low


def _keyed(pixels: Array, clear: Any) -> Array:
    """The pixels with an alpha channel, if a PNG names one colour as transparent."""
    if clear is None:
        return pixels
    is_opaque = (np.atleast_3d(pixels) != clear).any(2)
    return np.dstack([pixels, is_opaque * pixels.dtype.type(np.iinfo(pixels.dtype).max)])


def read_channels(path: PathLike, page: int | None = None) -> Array:
    """The file's pixels in their own depth: grey as (h, w), or grey and alpha, RGB or RGBA as (h, w, channels)."""
    with _opened(path) as picture:
        _turn_to(picture, page)
        if picture.format == "TIFF":
            _check_tiff(picture)
        raw_mode, clear = _raw_mode(picture), picture.info.get("transparency")
        if picture.mode[0] in "IF":
            return _keyed(_deep_grey(picture), clear)
        if raw_mode.startswith(("RGB;16", "RGBA;16", "RGBX;16", "LA;16")) and picture.format != "BMP":
            return _keyed(_deep_colour(picture, path, page), clear)
        if raw_mode in ("L;2", "L;4") and clear is not None:  # Pillow stretches these pixels to 255, but not their key
            return _keyed(_decoded(picture), clear * 255 // (2 ** int(raw_mode[-1]) - 1))
        is_cut = picture.format == "PPM" and raw_mode == "RGB" and picture.tile[0].codec_name != "raw"
        is_cut = is_cut and picture.tile[0].args[-1] > 255
        is_grey = picture.mode in ("1", "L", "LA")
        pixels = _decoded(picture, ("L" if is_grey else "RGB") + "A" * picture.has_transparency_data)
        if is_cut and 0 < pixels.max() < SURELY_16_BITS >> 8:
            raise CbrError("a dim 16-bit colour PPM would lose its contrast; save it as a PNG or TIFF")
        if picture.mode in ("P", "PA") and (pixels[..., :2] == pixels[..., 1:3]).all():
            return pixels[..., 2:] if pixels.shape[2] == 4 else pixels[..., 0].copy()
        return pixels


def load_image(path: PathLike, page: int | None = None, grey: bool = False, alpha: bool = False) -> Array:
    """Read an image file, upright, as (height, width) or (height, width, 3), in 8 bits, 16 bits or floats as it is.

    What is transparent becomes white, unless `alpha` keeps that channel, as the last. A file of several pages needs
    `page`, counted from 1.

    Example:
        (load-image "cheque.png" :grey True)
    """
    pixels = read_channels(path, page)
    colours, opacity = split_alpha(pixels)
    if opacity is not None:
        if alpha:
            return np.dstack([as_grey(as_image(colours)), opacity]) if grey else pixels
        pixels = _on_white(pixels)
    return as_grey(pixels) if grey else pixels


def _on_white(pixels: Array) -> Array:
    white, result = np.iinfo(pixels.dtype).max, pixels[..., :-1].copy()
    for top in range(0, len(pixels), BAND):
        band, alpha = result[top : top + BAND], pixels[top : top + BAND, :, -1:]
        if alpha.min() < white:
            band[...] = np.rint(white - (white - band) * (alpha / white))
    return as_image(result)


def image_format(path: PathLike) -> str:
    suffix = as_path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise CbrError(f"cannot write {path}: an image's name must end in one of {' '.join(SUFFIXES)}")
    return SUFFIXES[suffix]


def write_channels(pixels: Array, path: PathLike, provenance: Any = None) -> None:
    """Write pixels, shaped as `read_channels` gives them, as they are. A PNG also keeps the provenance."""
    kind = image_format(path)
    options = dict(_WRITING.get(kind, {}))
    if provenance and kind == "PNG":
        from PIL.PngImagePlugin import PngInfo

        options["pnginfo"] = PngInfo()
        options["pnginfo"].add_text("cbrshell", json.dumps(provenance))
    encoded = io.BytesIO()  # Pillow writes some formats past the file object, where a full disk goes unnoticed
    with reporting("write", path):
        Image.fromarray(pixels).save(encoded, kind, **options)
    with replacing(path) as file:
        file.write(encoded.getbuffer())


def save_image(image: Array, path: PathLike) -> None:
    """Write an image in the format that the name asks for. A mask is written black on white, like a goal.

    Floats must be from 0 to 1, except in a grey TIFF. Grey PNG and TIFF keep 16 bits.

    Example:
        (save-image (f image) "mask.png")
    """
    colours, opacity = split_alpha(image)
    if opacity is not None:
        pixels = np.dstack([as_bytes(colours), as_bytes(opacity)])
        return write_channels(pixels, path, getattr(image, "provenance", None))
    is_mask = getattr(image, "dtype", None) == bool and image.ndim == 2  # noqa: E721
    pixels = Paint().apply(np.asarray(image)) if is_mask else as_image(image)
    if is_mask and hasattr(image, "mask"):
        pixels[np.ma.getmaskarray(image)] = _UNPAINTED_GREY
    kind = image_format(path)
    keeps_depth = pixels.ndim == 2 and (kind == "TIFF" or (kind == "PNG" and pixels.dtype == np.uint16))
    write_channels(pixels if keeps_depth else as_bytes(pixels), path, getattr(image, "provenance", None))


def _save_as_image(value: Any, path: PathLike) -> None:
    if isinstance(value, Saved) and not hasattr(value, "__array__"):
        raise CbrError(f"a {value.kind} is not an image; save it as .json, or draw it with (show x :to {str(path)!r})")
    save_image(value, path)


def _refuse_to_load(path: PathLike) -> None:
    raise CbrError(f"cannot load {path}: it is an image, which load-image reads")


register_format(SUFFIXES, FileFormat(_save_as_image, _refuse_to_load))
