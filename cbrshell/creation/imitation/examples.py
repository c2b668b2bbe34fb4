"""Examples as users bring them: arrays, lists, data frames, or the names of files and folders."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.files import SUFFIXES, load_image
from cbrshell.nets.patterns import Patterns
from cbrshell.storage.annotated import AnnotatedArray, annotated
from cbrshell.storage.files import PathLike, as_path, reporting
from cbrshell.storage.saving import load
from cbrshell.support.arrays import Array

FEWEST = 5
MOST_VALUES = 64 * 64 * 4  # in one example
MOST_PIXELS = 64 * 64
LARGEST = 1e30  # of a value; float32 must hold it
IMAGE_SUFFIXES = (*SUFFIXES, ".gif")


def is_name(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def image_files(paths: Sequence[PathLike]) -> list[Path] | None:
    """The image files that the names stand for, or None if they name one file of numbers."""
    files = []
    for path in map(as_path, paths):
        with reporting("read", path):
            path.stat()
            found = [one for one in sorted(path.iterdir()) if not one.name.startswith(".")] if path.is_dir() else None
        if found is None and path.suffix.lower() not in IMAGE_SUFFIXES:
            if len(paths) == 1 and path.suffix.lower() in (".npy", ".npz", ".csv", ".tsv", ".txt", ".json"):
                return None
            raise CbrError(f"cannot take examples from {path}: give one .npy or .csv file, or images, or their folder")
        images = [path] if found is None else [one for one in found if one.suffix.lower() in IMAGE_SUFFIXES]
        if not images:
            raise CbrError(f"there are no images in the folder {path}")
        files += images
    return files


def _describe(image: Array) -> str:
    return f"{image.shape[1]}x{image.shape[0]} and of type {image.dtype}"


def _read_images(files: list[Path]) -> Array:
    """If any is in colour, all are."""
    images: list[Array] = []
    for path in files:
        images.append(image := load_image(path))
        if image.shape[0] * image.shape[1] > MOST_PIXELS:
            raise CbrError(f"{path} is {image.shape[1]}x{image.shape[0]}; reduce the examples to at most 64x64")
        if _describe(image) != _describe(images[0]):
            raise CbrError(f"{path} is {_describe(image)}, but {files[0]} is {_describe(images[0])}")
    if any(image.ndim == 3 and np.ptp(image, axis=2).any() for image in images):
        return np.array([np.broadcast_to(np.atleast_3d(image), (*image.shape[:2], 3)) for image in images])
    return np.array([np.atleast_3d(image)[..., 0] for image in images])


def _place(index: Sequence[Any], columns: list[str] | None) -> str:
    row, *inside = (int(part) + 1 for part in index)
    if len(inside) != 1:
        return f"example {row}"
    return f"row {row}, column {inside[0]}" + (f" ({columns[inside[0] - 1]})" if columns else "")


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number | np.bool_) and not isinstance(value, complex | np.complexfloating)


def _from_objects(examples: Any, columns: list[str] | None) -> Array:
    """The examples as numbers, or an error that names the first thing in the way."""
    shapes = [np.array(example, object).shape for example in examples]
    usual = max(set(shapes), key=shapes.count)
    for index, shape in enumerate(shapes):
        if shape != usual:
            raise CbrError(f"row {index + 1} of the examples has shape {list(shape)}, but most have {list(usual)}")
    cells = np.array(examples, object)
    for place, cell in np.ndenumerate(cells):
        if not _is_number(cell):
            raise CbrError(f"{_place(place, columns)} holds {repr(cell)[:40]}, which is not a number")
    return cells.astype(np.float64)


def _as_numbers(examples: Any, columns: list[str] | None) -> Array:
    try:
        array = np.asarray(examples)
    except ValueError:  # they are ragged
        return _from_objects(examples, columns)
    if not array.ndim:
        raise CbrError(f"the examples must be an array, a list or a file's name, not of type {type(examples).__name__}")
    if not array.size:
        raise CbrError(f"the examples are empty: their shape is {list(array.shape)}")
    if array.dtype.kind not in "buif":
        return _from_objects(examples if isinstance(examples, list | tuple) else array, columns)
    return array.astype(np.float64) if array.itemsize > 8 else array


def _check(array: Array, columns: list[str] | None) -> None:
    if len(array) < FEWEST:
        raise CbrError(f"{len(array)} example(s) are too few to do anything but copy; give 20 or more, one to a row")
    sizes = sorted(array.shape[1:])
    if array.ndim > 4 or array[0].size > MOST_VALUES or (len(sizes) > 1 and sizes[-2] > 64):
        limits = f"vectors, curves and images of up to 64x64, with at most {MOST_VALUES:,} values"
        raise CbrError(f"each example has shape {list(array.shape[1:])}, but imitate takes {limits}")
    if not -LARGEST <= float(array.min()) <= float(array.max()) <= LARGEST:
        place = np.unravel_index(np.argmin(abs(array) <= LARGEST), array.shape)
        raise CbrError(f"{_place(place, columns)} holds {array[place]}; fill in that value or leave the row out")


def as_examples(source: Any) -> AnnotatedArray:
    """An array with an example in each row, and the header, if they have one, as its `columns`."""
    paths = [source] if is_name(source) else source
    if isinstance(paths, list | tuple) and paths and all(map(is_name, paths)):
        files = image_files(paths)
        values = _read_images(files) if files else load(paths[0])
        try:
            return _checked(values)
        except CbrError as error:
            raise CbrError(f"{paths[0]}{' ...' * (len(paths) > 1)}: {error}") from None
    return _checked(source)


def _checked(source: Any) -> AnnotatedArray:
    if isinstance(source, Patterns):
        source = source.data()["inputs"][source.targets[:, 0] >= 0.5] if len(source) else []
    if np.ma.is_masked(source):
        source = source.astype(float).filled(np.nan)
    header = getattr(source, "columns", None)
    columns = None if header is None else [str(name) for name in header]
    array = _as_numbers(source, columns)
    _check(array, columns)
    return annotated(array, None, columns)
