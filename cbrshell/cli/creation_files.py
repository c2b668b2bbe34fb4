"""Where `cbrshell imitate` puts its creations: in one file, or in a folder of files of the examples' kind."""

from collections.abc import Sequence
from pathlib import Path

from cbrshell.creation.imitation.standardiser import Standardiser
from cbrshell.errors import CbrError
from cbrshell.images.files import save_image
from cbrshell.storage.files import PathLike, as_path, check_writable, identity, reporting
from cbrshell.storage.saving import save
from cbrshell.support.arrays import Array

IMAGE_SUFFIXES = {"bool": ".png", "uint8": ".png", "uint16": ".png", "float32": ".tif"}


def _image_suffix(standardiser: Standardiser) -> str | None:
    """For creations that an image file holds without loss."""
    is_grey, is_colour = len(standardiser.shape) == 2, standardiser.shape[2:] == (3,) and standardiser.dtype == "uint8"
    return (
        IMAGE_SUFFIXES.get(standardiser.dtype)
        if len(standardiser.layout.sides) == 2 and (is_grey or is_colour)
        else None
    )


def creation_files(standardiser: Standardiser, count: int, output: PathLike) -> list[Path]:
    """One file for all, or one for each creation."""
    path, is_table = as_path(output), len(standardiser.shape) <= 1
    suffix = "" if path.is_dir() or str(output).endswith("/") else path.suffix.lower()
    if suffix == ".csv" and not is_table:
        raise CbrError(
            f"cannot write {output}: creations of shape {list(standardiser.shape)} are not rows; name it .npy"
        )
    if suffix in (".npy", ".csv", ".json"):
        return [path]
    if suffix[1:].isalpha():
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
    check_writable(files[0])


def write_creations(made: Array, files: list[Path]) -> None:
    if files[0].suffix not in IMAGE_SUFFIXES.values():
        return save(made, files[0])
    for image, path in zip(made, files, strict=True):
        save_image(image, path)
