"""`save` and `load`, which choose a file's format by its name."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.storage import documents
from cbrshell.storage.files import PathLike, as_path, replacing, reporting
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import deferred

csv_tables = deferred("cbrshell.storage.csv_tables")


class FileFormat(NamedTuple):
    write: Callable[[Any, PathLike], None]
    read: Callable[[PathLike], Any]


def _write_document(value: Any, path: PathLike) -> None:
    documents.write(value, path, value.kind if isinstance(value, Saved) else "data")


def _read_document(path: PathLike) -> Any:
    kind, value, _ = documents.read(path)
    if kind == "checkpoint":
        raise CbrError(f"{path} is a checkpoint; run its job again with the same checkpoint to go on from it")
    return value


def _numbers(value: Any, path: PathLike) -> Array:
    try:
        array = np.asanyarray(value)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "buif" or np.ma.is_masked(array):
        raise CbrError(f"cannot write {path}: such a file holds a plain array of numbers; save anything else as .json")
    return array


def _write_csv(value: Any, path: PathLike) -> None:
    if hasattr(value, "csv_rows"):
        return csv_tables.write_rows(value.csv_rows(), path)
    array = _numbers(value, path)
    if array.ndim not in (1, 2):
        raise CbrError(f"cannot write {path}: an array of shape {list(array.shape)} is not a table; save it as .npy")
    return csv_tables.write_numbers(array, path)


def _write_npy(value: Any, path: PathLike) -> None:
    array = np.asarray(_numbers(value, path))
    with replacing(path) as file:
        np.save(file, array)


def _read_npy(path: PathLike) -> Any:
    with reporting("read", path), as_path(path).open("rb") as file:
        if file.peek(1)[:1] == b"{":  # format 1 wrote its own documents under any name
            return _read_document(path)
        try:
            return np.lib.format.read_array(file)
        except (ValueError, EOFError, MemoryError, SyntaxError) as error:
            raise CbrError(f"cannot load {path}: it is not a whole .npy file of plain numbers ({error})") from None


DOCUMENT = FileFormat(_write_document, _read_document)
FORMATS = {
    ".csv": FileFormat(_write_csv, lambda path: csv_tables.read_numbers(path)),
    ".npy": FileFormat(_write_npy, _read_npy),
}


def register_format(suffixes: Iterable[str], file_format: FileFormat) -> None:
    FORMATS.update(dict.fromkeys(suffixes, file_format))


def save(value: Any, path: PathLike) -> None:
    """Save a net, filter, pattern set, rules, table or plain data. The old file stays whole until the new one is.

    A name that ends in .png or another image suffix saves an image, .npy an array, and .csv a table.

    Example:
        (save critic "critic.json")
    """
    FORMATS.get(as_path(path).suffix.lower(), DOCUMENT).write(value, path)


def load(path: PathLike) -> Any:
    """Load what `save` saved, a NumPy array from .npy, or a table of numbers from .csv, with its header as `.columns`.

    Example:
        (save f "filter.json")
        (load "filter.json")
    """
    return FORMATS.get(as_path(path).suffix.lower(), DOCUMENT).read(path)
