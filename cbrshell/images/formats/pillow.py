"""Reading every format but TIFF, through Pillow."""

from contextlib import AbstractContextManager, suppress
from typing import IO, Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import MAX_PIXELS, white_of
from cbrshell.images.formats import marks
from cbrshell.images.formats.metadata import EXIF, EXPOSURE_TIME, Metadata, pixel_size_at
from cbrshell.images.formats.quiet import our_pixel_limit, unlogged
from cbrshell.images.formats.stack import ORIENTATION, SIDEWAYS, Raw, Stack, upright
from cbrshell.storage.files import PathLike
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2, deferred

FORMATS = ("PNG", "JPEG", "BMP", "PPM", "WEBP", "GIF")
_BAND_PIXELS = 4_000_000  # copied out of Pillow at a time
_X_RESOLUTION = 282  # the EXIF tag

Image = deferred("PIL.Image")
imagecodecs = deferred("imagecodecs")


class PillowStack(Stack):
    """A single image, or the frames of an animation."""

    def __init__(self, path: PathLike, file: IO[bytes]) -> None:
        super().__init__(path)
        self._file = file
        with self.reading():
            self._picture = self._open()
            is_photograph = self._picture.format == "MPO"  # a phone's extra frames are previews
            self.is_jpeg = is_photograph or self._picture.format == "JPEG"
            frames = 1 if is_photograph else getattr(self._picture, "n_frames", 1)
            self._height_and_width, self._from_header = _header(self._picture)
        if frames > 1:
            self.axes, self.sizes = "I", (frames,)

    def _open(self) -> Any:
        try:
            return Image.open(self._file, formats=FORMATS)
        except Image.UnidentifiedImageError:
            raise CbrError("it is not a readable PNG, JPEG, TIFF, BMP, PNM, WebP or GIF image") from None
        except Image.DecompressionBombError:
            raise CbrError(f"it has more than the limit of {MAX_PIXELS:,} pixels") from None

    def _quiet(self) -> AbstractContextManager[Any]:
        return our_pixel_limit

    def _size(self, index: int) -> tuple[int, int]:
        return self._height_and_width

    def _metadata(self, index: int) -> Metadata:
        return self._from_header

    def _raw(self, index: int) -> Raw:
        picture = self._picture or self._open()
        if self.sizes:
            picture.seek(index)
        else:
            self._picture = None  # so that Pillow's copy of the pixels goes at once; frames build on one another
        pixels, palette, has_alpha = self._decoded(picture)
        orientation = _exif(picture).get(ORIENTATION)
        del picture
        if has_alpha and (mark := marks.find(self._file)):
            has_alpha = not mark.has_no_alpha
        return Raw(upright(pixels, orientation), palette, has_alpha)

    def _decoded(self, picture: Any) -> Raw:
        arguments = picture.tile[0].args if picture.tile else ""
        layout, clear = arguments[0] if isinstance(arguments, tuple) else arguments, picture.info.get("transparency")
        # Of 16-bit colour, Pillow keeps only 8 bits.
        if picture.format == "PNG" and layout in ("RGB;16B", "RGBA;16B", "LA;16B") and not self.sizes:
            with unlogged("imagecodecs"):
                pixels = imagecodecs.png_decode(self._content())
            return Raw(pixels, None, pixels.shape[2] != 3)
        if picture.format == "PPM" and picture.mode == "RGB" and isinstance(arguments, tuple) and arguments[-1] > 255:
            pixels = cv2.imdecode(np.frombuffer(self._content(), np.uint8), cv2.IMREAD_UNCHANGED)
            if pixels is None:
                raise ValueError("it is cut short")
            return Raw(cv2.multiply(pixels, (65535 / arguments[-1],) * 4)[..., ::-1])
        if picture.mode == "P":
            return Raw(_copied_out(picture), _palette(picture))
        if picture.mode[0] in "IF":
            pixels = _copied_out(picture)
            return _keyed(pixels if picture.mode == "F" else pixels.astype(np.uint16, copy=False), clear)
        if layout in ("L;2", "L;4") and clear is not None:  # Pillow stretches these pixels to 255, but not their key
            return _keyed(_copied_out(picture), clear * 255 // (2 ** int(layout[-1]) - 1))
        mode = ("L" if picture.mode in ("1", "L", "LA") else "RGB") + "A" * picture.has_transparency_data
        return Raw(_copied_out(picture, mode), None, picture.has_transparency_data)

    def _content(self) -> bytes:
        self._file.seek(0)
        return self._file.read()


def _header(picture: Any) -> tuple[tuple[int, int], Metadata]:
    """The upright height and width, and the metadata."""
    info = picture.info
    exif = _exif(picture) if picture.format != "PNG" or "exif" in info else {}  # to look further, Pillow decodes a PNG
    turn = -1 if exif.get(ORIENTATION) in SIDEWAYS else 1
    # Pillow makes up 72 dots an inch for a JPEG whose EXIF gives none.
    is_made_up = picture.format in ("JPEG", "MPO") and info.get("jfif_unit") not in (1, 2) and _X_RESOLUTION not in exif
    resolution = (0, 0) if is_made_up else info.get("dpi", (0, 0))
    known = {"profile": info.get("icc_profile"), "is_photograph": EXPOSURE_TIME in exif}
    return picture.size[::-turn], Metadata(pixel_size_at(*resolution[::turn]), "in", **known)


def _exif(picture: Any) -> Any:
    try:
        exif = picture.getexif()
        found = {tag: exif[tag] for tag in (ORIENTATION, _X_RESOLUTION) if tag in exif}
        with suppress(Exception):  # a fault in the camera's own part must not cost the orientation
            found |= dict.fromkeys(exif.get_ifd(EXIF).keys() & {EXPOSURE_TIME})
        return found
    except Exception:  # cameras and editors write all manner of faulty EXIF, and the pixels are none the worse
        return {}


def _copied_out(picture: Any, mode: str | None = None) -> Array:
    """The pixels. They are copied in bands, so that a large image is held twice and not four times."""
    (width, height), pixels = picture.size, None
    rows = 1 + _BAND_PIXELS // width
    for top in range(0, height, rows):
        part = picture.crop((0, top, width, min(top + rows, height)))
        band = np.asarray(part.convert(mode) if mode else part)
        if pixels is None:
            pixels = np.empty((height, *band.shape[1:]), band.dtype.newbyteorder("="))
        pixels[top : top + rows] = band
    return np.asarray(pixels)


def _palette(picture: Any) -> Array:
    swatch = picture.crop((0, 0, 256, 1))  # it inherits the palette, and the transparency in whichever form that has
    swatch.frombytes(bytes(range(256)))
    return np.array(swatch.convert("RGBA"))[0]


def _keyed(pixels: Array, clear: int | None) -> Raw:
    """Grey pixels, with an alpha channel if the file names one level as transparent."""
    if clear is None:
        return Raw(pixels)
    return Raw(np.dstack([pixels, (pixels != clear) * pixels.dtype.type(white_of(pixels.dtype))]), None, True)
