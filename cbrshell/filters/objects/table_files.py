"""The tables that commands write. That of objects is written as it comes, since it may have millions of rows."""

import codecs
import csv
import functools
import io
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from cbrshell.filters.objects import digits
from cbrshell.filters.objects.measuring import COLUMNS, PHYSICAL, USUAL
from cbrshell.storage.csv_tables import as_cell, write_rows
from cbrshell.storage.files import PathLike, replacing
from cbrshell.storage.names import check_name, suffix_of
from cbrshell.storage.overwriting import check_replaceable, note_written
from cbrshell.storage.saving import TABLES
from cbrshell.support.arrays import Array

BLOCK = 10_000  # rows

AddObjects = Callable[[str, int | None, str | None, Array], None]  # an image's name, slice, unit and objects


def check_table(path: PathLike, kind: str, force: bool, option: str = "--force") -> None:
    check_name(path, "a table", TABLES)
    check_replaceable(path, kind, force, option)


def save_table(columns: Sequence[str], rows: Iterable[dict[str, Any]], path: PathLike, kind: str) -> None:
    write_rows([columns, *([row.get(name) for name in columns] for row in rows)], path)
    note_written(path, kind)


@contextmanager
def writing_objects(
    path: PathLike | None,
    kind: str,
    measured: Collection[str],
    has_slices: bool,
    classes: Sequence[str],
    is_ascii: bool,
) -> Iterator[AddObjects]:
    """A function that adds one slice's objects to the table, if there is to be one. `measured` has its columns."""
    if path is None:
        yield lambda *_: None
        return
    columns = ["image", *(name for name in COLUMNS if name in USUAL or name in measured)]
    if has_slices:
        columns.insert(columns.index("y") + 1, "slice")
    if PHYSICAL[0] in measured:
        columns.append("unit")
    delimiter = "," if suffix_of(path) == ".csv" else "\t"
    cell = functools.cache(functools.partial(_cell, delimiter=delimiter))

    def add(image: str, number: int | None, unit: str | None, objects: Array) -> None:
        """A cell that is no number is the place of one of some words, of which the classes come first."""
        own = {"image": cell(image), "unit": cell(unit or ""), "slice": str(number).encode()}
        words = [*map(cell, classes), b"False", b"True", b"", *own.values()]
        names, false, blank = objects.dtype.names or (), len(classes), len(classes) + 2
        places = {name: place for place, name in enumerate(own, blank + 1)}
        is_word = np.array([name in ("class", "on_border") or name not in names for name in columns])

        for start in range(0, len(objects), BLOCK):
            block = objects[start : start + BLOCK]
            values = np.empty((len(block), len(columns)))
            for column, name in enumerate(columns):
                values[:, column] = block[name] if name in names else places.get(name, blank)
            values[:, columns.index("on_border")] += false
            file.write(_as_text(values, is_word, words, delimiter).data)

    with replacing(path) as file:
        is_plain = is_ascii and "unit" not in columns
        file.write((b"" if is_plain else codecs.BOM_UTF8) + f"{delimiter.join(columns)}\r\n".encode())
        yield add
    note_written(path, kind)


def _as_text(values: Array, is_word: Array, words: list[bytes], delimiter: str) -> Array:
    lengths = np.array([*map(len, words)])
    letters = np.array(words).view(np.uint8).reshape(len(words), -1)
    text = np.empty(len(values) * (np.where(is_word, lengths.max(), digits.LONGEST) + 2).sum(), np.uint8)
    return text[: digits.put_rows(values, is_word, letters, lengths, ord(delimiter), text)]


def _cell(text: str, delimiter: str) -> bytes:
    """Quoted where it must be, and never a formula."""
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter).writerow([as_cell(text), ""])
    return line.getvalue().removesuffix(f"{delimiter}\r\n").encode()
