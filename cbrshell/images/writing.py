"""The one writer of image files. It keeps channels, alpha and depth, or refuses; and it knows its own work again."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import DEPTHS, SURELY_16_BITS, as_image, depth_of, white_of
from cbrshell.images.formats import marks
from cbrshell.images.formats.encoders import FORMATS, Contents, Format
from cbrshell.images.formats.marks import Mark
from cbrshell.images.formats.metadata import Metadata
from cbrshell.images.formats.stack import Raw, Stack
from cbrshell.images.formats.tiff_writer import Layout, Page, TiffWriter
from cbrshell.images.stacks import open_stack
from cbrshell.storage.files import PathLike, as_path, replacing, reporting
from cbrshell.storage.overwriting import RECOGNISERS
from cbrshell.support.arrays import Array

_COLOUR_SPACE = slice(16, 20)  # where an ICC profile names what it is for


def _format_of(path: PathLike) -> Format:
    suffix = as_path(path).suffix.lower()
    if suffix not in FORMATS:
        raise CbrError(f"cannot write {path}: an image's name must end in one of {' '.join(FORMATS)}")
    return FORMATS[suffix]


def check_format(path: PathLike, shape: Sequence[int] = (1, 1), dtype: Any = np.uint8, values: Any = None) -> None:
    """Fail now, rather than after the work, if the format that `path` names cannot hold such an image.

    Deep images go into a shallower format only if their scale is plain, and alpha is left out only if all is opaque.
    `values`, an image like the one to come, decides both. Without it, a format that lacks the alpha or the 16 bits is
    refused, and floats are taken to run from 0 to 1.
    """
    form, channels = _format_of(path), shape[2] if len(shape) > 2 else 1
    if max(shape[:2]) > form.longest_side:
        problem = f"at most {form.longest_side:,} pixels a side, not {shape[1]}x{shape[0]}; use .png or .tif"
    elif channels not in form.channels and not (channels - 1 in form.channels and _is_opaque(values)):
        what = {2: "alpha beside grey, or second channel", 3: "colour", 4: "alpha or fourth channel"}.get(channels)
        problem = f"no {what}; use .png or .tif" if what else f"fewer than {channels} channels; use .tif"
    elif np.dtype(dtype) == np.uint16 and np.uint16 not in form.dtypes and not _has_plain_scale(values):
        problem = "8 bits, and the image has 16; use .png or .tif, or convert it with (rescale image black white)"
    elif np.dtype(dtype).kind == "f" and np.float32 not in form.dtypes and not _has_plain_scale(values, True):
        problem = "no floats, and these do not run from 0 to 1; use .tif, or (rescale image black white)"
    else:
        return
    raise CbrError(f"cannot write {path}: a {form.name} file holds {problem}")


def _is_opaque(pixels: Array | None) -> bool:
    if pixels is None or pixels.shape[2:] not in ((2,), (4,)):
        return False
    return bool(pixels[..., -1].min() == white_of(pixels.dtype))


def _has_plain_scale(pixels: Array | None, if_unknown: bool = False) -> bool:
    if pixels is None:
        return if_unknown
    if pixels.dtype.kind == "f":
        return bool(pixels.min() >= 0 and pixels.max() <= 1)
    colours = pixels[..., :-1] if pixels.shape[2:] in ((2,), (4,)) else pixels
    return not 0 < colours.max() < SURELY_16_BITS


def _fitted(raw: Raw, path: PathLike) -> Raw:
    """The image in the channels and depth of its format."""
    form = _format_of(path)
    if raw.palette is not None and not (form.has_palette and (form.name == "PNG" or raw.palette[:, 3].min() == 255)):
        raw = raw.without_palette()
    pixels, palette, has_alpha = raw
    check_format(path, pixels.shape, pixels.dtype, pixels)
    if pixels.ndim == 3 and pixels.shape[2] not in form.channels:
        pixels, has_alpha = as_image(pixels[..., :-1]), False
    if pixels.dtype not in form.dtypes:
        pixels = np.rint(pixels * np.float32(255 / DEPTHS[depth_of(pixels)])).astype(np.uint8)
    if pixels.ndim == 2 and not form.has_grey:
        pixels = np.dstack([pixels] * 3)
    return Raw(pixels, palette, has_alpha)


def write_image(
    pixels: Array,
    path: PathLike,
    kind: str = "image",
    *,
    alpha: bool = True,
    palette: Array | None = None,
    like: PathLike | Metadata | None = None,
    foreground: str | None = None,
    provenance: Any = None,
    exact: bool = False,
) -> None:
    """Write an image in the format that its name asks for, marked as our own of this `kind`, such as "texture".

    `alpha` says whether the last of two or four channels is opacity. With a `palette`, uint8 RGBA of shape (256, 4),
    the pixels are indices. `like` is a file whose colour profile and pixel size are carried over. A mask says whether
    its `foreground` is "dark" or "light". A PNG also keeps the `provenance`, and a TIFF the pixels' `exact` type.
    """
    pixels = np.asarray(pixels) if exact else as_image(pixels)
    may_be_alpha = pixels.shape[2:] in ((2,), (4,))
    raw = _fitted(Raw(pixels, palette, alpha and may_be_alpha), path)
    metadata = _metadata_of(like)
    colours = np.atleast_3d(raw.pixels).shape[2] - raw.has_alpha
    space = b"RGB " if colours == 3 or raw.palette is not None else b"GRAY" if colours == 1 else None
    if metadata.profile and metadata.profile[_COLOUR_SPACE] != space:
        metadata = metadata._replace(profile=None)
    mark = Mark(kind, foreground, may_be_alpha and not alpha)
    with reporting("write", path):
        encoded = _format_of(path).encode(Contents(raw, mark, metadata, provenance))
    with replacing(path) as file:
        file.write(encoded.getbuffer())


def _metadata_of(source: PathLike | Metadata | None) -> Metadata:
    if source is None or isinstance(source, Metadata):
        return source or Metadata()
    with open_stack(source) as stack:
        return stack.metadata


@contextmanager
def writing_stack(
    path: PathLike, mark: Mark, like: Stack, palette: Array | None = None
) -> Iterator[Callable[[Page], None]]:
    """A function that adds the next page to a TIFF with the axes and pixel size of `like`, which has a slice for each.

    The file takes the place of `path` only when the block ends without an error.
    """
    sizes = [like.size(index) for index in range(len(like))]
    metadata = [like.metadata_of(index)._replace(profile=None) for index in range(len(like))]
    layout = Layout(metadata, sum(map(math.prod, sizes)), like.axes, like.sizes, len(set(sizes)) == 1)
    with replacing(path) as file:
        writer = TiffWriter(file, mark, layout, palette)
        yield writer.add
        writer.close()
        file.flush()
        with open(file.name, "r+b") as draft:
            marks.seal(draft)


def _mark_of(path: PathLike) -> Mark | None:
    try:
        if not as_path(path).is_file():
            return None
        with as_path(path).open("rb") as file:
            return marks.verified(file)
    except OSError:
        return None


def written_as(path: PathLike) -> str | None:
    """The kind of an image file that we wrote and nobody has changed since. None for any other file, or for none."""
    mark = _mark_of(path)
    return mark.kind if mark else None


def marked_foreground(path: PathLike) -> str | None:
    """Whether the foreground is "dark" or "light", in a mask that we wrote and nobody has changed since."""
    mark = _mark_of(path)
    return mark.foreground if mark else None


RECOGNISERS.append(written_as)
