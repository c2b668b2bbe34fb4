"""`save` and `load`, which choose a file's format by its name."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from cbrshell.errors import CbrError
from cbrshell.storage import documents
from cbrshell.storage.files import PathLike, as_path, write_text
from cbrshell.storage.saved import Saved


class FileFormat(NamedTuple):
    """A format other than our own documents."""

    write: Callable[[Any, PathLike], None]
    description: str  # what `load` says when it is given such a file


FORMATS: dict[str, FileFormat] = {}


def register_format(suffixes: Iterable[str], file_format: FileFormat) -> None:
    FORMATS.update(dict.fromkeys(suffixes, file_format))


def _write_csv(value: Any, path: PathLike) -> None:
    if not hasattr(value, "as_csv"):
        raise CbrError("only the table of a sweep can be saved as CSV")
    write_text(path, value.as_csv(), "utf-8-sig")  # the mark tells spreadsheets the encoding


register_format([".csv"], FileFormat(_write_csv, "a table"))


def save(value: Any, path: PathLike) -> None:
    """Save a net, filter, pattern set, rules, table or plain data. The old file stays whole until the new one is.

    A name that ends in .png or another image suffix saves an image, and .csv saves the table of a sweep.

    Example:
        (save critic "critic.json")
    """
    if file_format := FORMATS.get(as_path(path).suffix.lower()):
        file_format.write(value, path)
    else:
        documents.write(value, path, value.kind if isinstance(value, Saved) else "data")


def load(path: PathLike) -> Any:
    """Load what `save` saved.

    Example:
        (save f "filter.json")
        (load "filter.json")
    """
    if file_format := FORMATS.get(as_path(path).suffix.lower()):
        raise CbrError(f"cannot load {path}: it is {file_format.description}")
    kind, value, _ = documents.read(path)
    if kind == "checkpoint":
        raise CbrError(f"{path} is a checkpoint; run its job again with the same checkpoint to go on from it")
    return value
