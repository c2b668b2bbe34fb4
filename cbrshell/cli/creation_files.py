"""Where `cbrshell imitate` puts its creations: in one file, or in a folder of files of the examples' kind."""

import os
from collections.abc import Sequence
from pathlib import Path

from cbrshell.creation.imitation.standardiser import Standardiser
from cbrshell.errors import CbrError
from cbrshell.images.paint import Paint
from cbrshell.images.writing import write_image
from cbrshell.storage import documents
from cbrshell.storage.files import PathLike, as_path, identity, reporting
from cbrshell.storage.names import PROMISES, suffix_of
from cbrshell.storage.overwriting import note_written
from cbrshell.storage.saving import TABLES, save
from cbrshell.support.arrays import Array

KIND = "creations"
IMAGE_SUFFIXES = {"bool": ".png", "uint8": ".png", "uint16": ".png", "float32": ".tif"}


def _image_suffix(standardiser: Standardiser) -> str | None:
    """For creations that an image file holds without loss."""
    is_grey, is_colour = len(standardiser.shape) == 2, standardiser.shape[2:] == (3,) and "uint" in standardiser.dtype
    is_image = len(standardiser.layout.sides) == 2 and (is_grey or is_colour)
    return IMAGE_SUFFIXES.get(standardiser.dtype) if is_image else None


def creation_files(standardiser: Standardiser, count: int, output: str) -> list[Path]:
    """One file for all, or one for each creation."""
    path, is_table = as_path(output), len(standardiser.shape) <= 1
    suffix = "" if path.is_dir() or output.endswith(("/", os.sep)) else suffix_of(path)
    if suffix in TABLES and not is_table:
        raise CbrError(
            f"cannot write {output}: creations of shape {list(standardiser.shape)} are not rows; name it .npy"
        )
    if suffix in (*TABLES, ".npy", ".npz", ".json"):
        return [path]
    if suffix[1:].isalpha() or suffix in PROMISES:
        raise CbrError(f"cannot write {output}: name a .npy, a .csv, a .png for a sheet, or a folder")
    if image_suffix := _image_suffix(standardiser):
        return [path / f"creation-{number:04}{image_suffix}" for number in range(1, count + 1)]
    return [path / ("creations.csv" if is_table else "creations.npy")]


def prepare_folder(files: list[Path], inputs: Sequence[PathLike]) -> None:
    """Before the work: make the files' folder, which must not be one that examples lie in."""
    folder = files[0].parent
    if len(inputs) > 1 and identity(folder) in {identity(as_path(path).parent) for path in inputs}:
        raise CbrError(f"{folder} holds examples, among which creations would be lost; name another folder")
    with reporting("make the folder", folder):
        folder.mkdir(parents=True, exist_ok=True)


def _write_images(made: Array, files: list[Path]) -> None:
    """All that can be written: a viewer that holds one file must not cost the others."""
    problems = []
    for image, path in zip(made, files, strict=True):
        try:
            if image.dtype == bool:
                write_image(Paint().apply(image), path, KIND, foreground="dark")
            else:
                write_image(image, path, KIND)
        except CbrError as error:
            problems.append(error)
    if problems:
        raise CbrError(f"{problems[0]} ({len(problems):,} of {len(files):,} files failed)")


def write_creations(made: Array, files: list[Path]) -> None:
    if files[0].suffix in IMAGE_SUFFIXES.values():
        _write_images(made, files)
    elif suffix_of(files[0]) == ".json":
        documents.write(made, files[0], KIND)
    else:
        save(made, files[0])
        note_written(files[0], KIND)
