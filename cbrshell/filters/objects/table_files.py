"""The tables that commands write. That of objects is written as it comes, since it may have millions of rows."""

import codecs
import csv
import functools
import io
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from cbrshell.filters.objects.measuring import COLUMNS, PHYSICAL, USUAL
from cbrshell.storage.csv_tables import _as_cell, write_rows
from cbrshell.storage.files import PathLike, replacing
from cbrshell.storage.names import check_name, suffix_of
from cbrshell.storage.overwriting import check_replaceable, note_written
from cbrshell.storage.saving import TABLES
from cbrshell.support.arrays import Array

BLOCK = 10_000  # rows
FORMATS = {"x": "%.4f", "y": "%.4f"}  # to a fraction of a pixel, however far from the corner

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
        """One format for a whole row is several times as fast as the csv module's for each cell."""
        names = objects.dtype.names or ()
        cells = {"image": cell(image), "slice": str(number), "unit": cell(unit or "")}
        cells = {name: text.replace("%", "%%") for name, text in cells.items()}
        cells |= {name: FORMATS.get(name) or ("%.7g" if objects.dtype[name].kind == "f" else "%s") for name in names}
        row = delimiter.join(cells.get(name, "") for name in columns) + "\r\n"
        for start in range(0, len(objects), BLOCK):
            block = {name: objects[name][start : start + BLOCK].tolist() for name in names}
            block["class"] = [cell(classes[label]) for label in block["class"]]
            file.write("".join(map(row.__mod__, zip(*block.values(), strict=True))).encode())

    with replacing(path) as file:
        is_plain = is_ascii and "unit" not in columns
        file.write((b"" if is_plain else codecs.BOM_UTF8) + f"{delimiter.join(columns)}\r\n".encode())
        yield add
    note_written(path, kind)


def _cell(text: str, delimiter: str) -> str:
    """Quoted where it must be, and never a formula."""
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter).writerow([_as_cell(text), ""])
    return line.getvalue().removesuffix(f"{delimiter}\r\n")
