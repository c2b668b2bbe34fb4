"""`save` and `load`, which choose a file's format by its name."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from cbrshell.errors import CbrError
from cbrshell.storage import documents
from cbrshell.storage.files import PathLike
from cbrshell.storage.names import PROMISES, check_name, holds_document, suffix_of
from cbrshell.storage.saved import Saved
from cbrshell.support.lazy import deferred

csv_tables = deferred("cbrshell.storage.csv_tables")
numpy_files = deferred("cbrshell.storage.numpy_files")

TABLES = (".csv", ".tsv", ".txt")
_ADVICE = {
    "an image": "an image can be saved as .png or .tif",
    "a drawing": "(show x :to path) draws one",
    "sound": "save-melody writes .wav and .mid",
    "a program": "export-filter writes a filter as Python",
}
_USUAL_ADVICE = "an array can also be saved as .npy or .npz, and a table as .csv"


class FileFormat(NamedTuple):
    write: Callable[[Any, PathLike], None]
    read: Callable[[PathLike], Any]


def _write_document(value: Any, path: PathLike) -> None:
    kind = value.kind if isinstance(value, Saved) else "data"
    check_name(path, f"saved {kind}", advice=_ADVICE.get(PROMISES.get(suffix_of(path), ""), _USUAL_ADVICE))
    documents.write(value, path, kind)


def _read_document(path: PathLike) -> Any:
    if suffix_of(path) in PROMISES.keys() - {".json"} and not holds_document(path):
        raise CbrError(f"cannot load {path}: load reads what save wrote, and .npy .npz {' '.join(TABLES)} files")
    kind, value, _ = documents.read(path)
    if kind == "checkpoint":
        raise CbrError(f"{path} is a checkpoint; run its job again with the same checkpoint to go on from it")
    return value


def _write_table(value: Any, path: PathLike) -> None:
    if hasattr(value, "csv_rows"):
        return csv_tables.write_rows(value.csv_rows(), path)
    array = numpy_files.plain_numbers(value, path)
    if array.ndim not in (1, 2):
        raise CbrError(f"cannot write {path}: an array of shape {list(array.shape)} is not a table; save it as .npy")
    return csv_tables.write_numbers(array, path)


DOCUMENT = FileFormat(_write_document, _read_document)
FORMATS = {
    ".npy": FileFormat(lambda value, path: numpy_files.write_npy(value, path), lambda path: numpy_files.read_npy(path)),
    ".npz": FileFormat(lambda value, path: numpy_files.write_npz(value, path), lambda path: numpy_files.read_npz(path)),
    **dict.fromkeys(TABLES, FileFormat(_write_table, lambda path: csv_tables.read_numbers(path))),
}


def register_format(suffixes: Iterable[str], file_format: FileFormat) -> None:
    FORMATS.update(dict.fromkeys(suffixes, file_format))


def save(value: Any, path: PathLike) -> None:
    """Save a net, filter, pattern set, rules, table or plain data. The old file stays whole until the new one is.

    A name that ends in .png or another image suffix saves an image, .npy an array, .npz a dict of arrays, and .csv,
    .tsv or .txt a table. A name that promises any other format, such as .mat or .pdf, is refused.

    Example:
        (save critic "critic.json")
    """
    FORMATS.get(suffix_of(path), DOCUMENT).write(value, path)


def load(path: PathLike) -> Any:
    """Load what `save` saved, NumPy's .npy or .npz, or a .csv, .tsv or .txt of numbers, with its header as `.columns`.

    Example:
        (save f "filter.json")
        (load "filter.json")
    """
    # Earlier versions saved documents under any name.
    return (DOCUMENT if holds_document(path) else FORMATS.get(suffix_of(path), DOCUMENT)).read(path)
