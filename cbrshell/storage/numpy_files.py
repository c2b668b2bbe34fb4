"""NumPy's .npy and .npz, for plain numbers only: never a pickle."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.storage.documents import MAX_BYTES
from cbrshell.storage.files import PathLike, as_path, replacing, reporting
from cbrshell.storage.names import suffix_of
from cbrshell.support.arrays import Array

UNNAMED = "arr_0"  # what NumPy calls an array that was given no name
_DAMAGE = (ValueError, EOFError, MemoryError, SyntaxError, TokenError, RuntimeError, zipfile.BadZipFile, zlib.error)


def plain_numbers(value: Any, path: PathLike) -> Array:
    try:
        array = np.asanyarray(value)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "buif" or np.ma.is_masked(array):
        raise CbrError(f"cannot write {path}: such a file holds a plain array of numbers; save anything else as .json")
    return array


def write_npy(value: Any, path: PathLike) -> None:
    array = np.asarray(plain_numbers(value, path))
    with replacing(path) as file:
        np.save(file, array)


def write_npz(value: Any, path: PathLike) -> None:
    """One array, or a dict of them."""
    named = value if isinstance(value, dict) else {UNNAMED: value}
    if not all(isinstance(name, str) for name in named):
        raise CbrError(f"cannot write {path}: the names of its arrays must be strings; save other keys as .json")
    arrays = {name: np.asarray(plain_numbers(one, path)) for name, one in named.items()}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:  # np.savez takes some names for its options
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


@contextmanager
def _opened(path: PathLike) -> Iterator[IO[bytes]]:
    with reporting("read", path), as_path(path).open("rb") as file:
        try:
            yield file
        except CbrError:
            raise
        except _DAMAGE as error:
            fault = f"it is not a whole {suffix_of(path)} file of plain numbers ({error})"
            raise CbrError(f"cannot load {path}: {fault}") from None


def read_npy(path: PathLike) -> Any:
    with _opened(path) as file:
        return np.lib.format.read_array(file)


def read_npz(path: PathLike) -> Any:
    """A dict of arrays, or the array itself if there is one and it has no name."""
    with _opened(path) as file, zipfile.ZipFile(file) as archive:
        if sum(member.file_size - member.compress_size for member in archive.infolist()) > MAX_BYTES:
            raise CbrError(f"cannot load {path}: its compressed arrays exceed the limit of {MAX_BYTES:,} bytes")
        arrays = {
            name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name)) for name in archive.namelist()
        }
    return arrays[UNNAMED] if list(arrays) == [UNNAMED] else arrays
