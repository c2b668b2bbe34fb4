"""Photographs from files, and textures to files, with their depth, alpha, colour profile and resolution."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import channels_of, depth_of, split_alpha
from cbrshell.images.files import SUFFIXES, load_image
from cbrshell.images.formats.metadata import Metadata
from cbrshell.images.formats.stack import WithAlpha
from cbrshell.images.stacks import open_stack
from cbrshell.images.writing import check_format, write_image
from cbrshell.storage.files import PathLike
from cbrshell.storage.names import suffix_of
from cbrshell.storage.overwriting import RECOGNISERS
from cbrshell.support.arrays import Array
from cbrshell.textures.critics import TextureCritic

KIND = "texture"
_TIFF = (".tif", ".tiff")
# A PNG of earlier versions: its provenance, and then pixels at the fastest compression, which editors do not use.
_UNMARKED = re.compile(
    rb'\x89PNG.{37}?cbrshell\0\[\{[ -~]*"job": "(texture|fill-hole|make-tileable)"[ -~]*\}\].{8}IDAT\x78\x01', re.DOTALL
)


def _written_unmarked(path: Path) -> str | None:
    with path.open("rb") as file:
        return KIND if _UNMARKED.match(file.read(4096)) else None


RECOGNISERS.append(_written_unmarked)


def read_photograph(path: PathLike, exact: bool = False) -> tuple[Array, Metadata]:
    """Grey or RGB, with any alpha. `exact` keeps the types that only a TIFF has, such as float64."""
    pixels = load_image(path, alpha=True)
    if channels_of(pixels) not in (1, 3) and not isinstance(pixels, WithAlpha) and suffix_of(path) in _TIFF:
        raise CbrError(f"{path} has {channels_of(pixels)} channels; a texture is grey or RGB, with or without alpha")
    with open_stack(path) as stack:
        return stack.raw().without_palette().pixels if exact else pixels, stack.metadata


def read_critic(paths: Sequence[PathLike]) -> TextureCritic:
    """The critic of photographs, with the colour profile of the first that has one and has all the colours."""
    images, metadata = zip(*map(read_photograph, paths), strict=True)
    colours = [channels_of(split_alpha(image)[0]) for image in images]
    profiles = [one.profile for one, count in zip(metadata, colours, strict=True) if count == max(colours)]
    return TextureCritic(images, profile=next((np.frombuffer(one, np.uint8) for one in profiles if one), None))


def is_exact(path: PathLike) -> bool:
    """Whether the format that `path` names holds numbers of any type."""
    return suffix_of(path) in _TIFF


def check_holds(path: PathLike, size: Sequence[int], like: Array) -> None:
    """Fail now unless `path` can hold `size`, a height and a width, in the depth and channels of the image `like`."""
    check_format(path)
    form = SUFFIXES[suffix_of(path)]
    if like.dtype not in form.dtypes:
        others = ".tif" if depth_of(like) == "float" else ".png or .tif"
        raise CbrError(f"cannot write {path}: the example is {depth_of(like)}, and {form.name} is not; use {others}")
    check_format(path, (*size, channels_of(like)), like.dtype, like)


def write_texture(pixels: Array, path: PathLike, metadata: Metadata) -> None:
    write_image(pixels, path, KIND, like=metadata, provenance=getattr(pixels, "provenance", None), exact=is_exact(path))
