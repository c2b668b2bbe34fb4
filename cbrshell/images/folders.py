"""The images in a folder, and what to call what is made from each."""

import re
from pathlib import Path

from cbrshell.images.formats.encoders import FORMATS
from cbrshell.storage.files import PathLike, as_path, reporting

READ_SUFFIXES = {*FORMATS, ".jpe", ".jfif", ".apng", ".pbm", ".pfm", ".btf", ".tf2", ".tf8", ".lsm", ".stk"}


def natural_key(path: PathLike) -> tuple[list[str | int], str]:
    """A key that sorts s2 before s10, whatever their case."""
    name = as_path(path).name
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name


def is_clutter(path: PathLike) -> bool:
    """Whether this is one of the files that macOS and Windows leave among the user's."""
    name = as_path(path).name.lower()
    return name.startswith("._") or name in (".ds_store", "thumbs.db", "desktop.ini")


def list_files(folder: PathLike) -> list[Path]:
    """The files directly in a folder, in natural order, without hidden ones and those that file managers leave."""
    with reporting("read the folder", folder):
        paths = [path for path in as_path(folder).iterdir() if not path.name.startswith(".") and not path.is_dir()]
    return sorted((path for path in paths if not is_clutter(path)), key=natural_key)


def list_images(folder: PathLike) -> list[Path]:
    """Those of `list_files` that are named as images."""
    return [path for path in list_files(folder) if path.suffix.lower() in READ_SUFFIXES]


def stem_of(path: PathLike) -> str:
    """A file's name without its suffix, which may be the double one of "cells.ome.tif"."""
    return re.sub(r"(?i)(?<=.)\.ome$", "", as_path(path).stem)
