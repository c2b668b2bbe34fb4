"""Tables as text, with commas or tabs, in the ways in which spreadsheets save them."""

import csv
import io
import itertools
import math
import numbers
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.storage.annotated import AnnotatedArray, annotated
from cbrshell.storage.files import PathLike, as_path, reporting, write_text
from cbrshell.storage.names import suffix_of
from cbrshell.support.arrays import Array

DELIMITERS = "\t;,"  # a comma last, since beside another it is a decimal comma
FORMULA_STARTS = ("=", "+", "-", "@")
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "?")
TOP = 20  # lines in which the table must have begun
BLOCK = 2000  # rows

Row = tuple[int, list[str]]  # its number as a spreadsheet shows it, and its cells


def as_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if value is None or isinstance(value, numbers.Real | np.bool_):
        return value
    text = str(value.tolist() if hasattr(value, "tolist") else value)
    is_formula = text.lstrip().startswith(FORMULA_STARTS) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_formula else text


def write_rows(rows: Iterable[Iterable[Any]], path: PathLike) -> None:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="," if suffix_of(path) == ".csv" else "\t")
    writer.writerows(map(as_cell, row) for row in rows)
    # The mark tells spreadsheets the encoding, but np.loadtxt trips over it, so it is left out where it says nothing.
    write_text(path, text.getvalue(), "ascii" if text.getvalue().isascii() else "utf-8-sig")


def write_numbers(values: Array, path: PathLike) -> None:
    """A row for each row of the array, under its `columns` if it has them. Whole numbers get no decimal point."""
    header = [names] if (names := getattr(values, "columns", None)) else []
    table = np.asarray(values)[:, None] if values.ndim == 1 else np.asarray(values)
    rows = ([int(value) if value % 1 == 0 and abs(value) < 2**53 else value for value in row] for row in table)
    write_rows(itertools.chain(header, rows), path)


def _is_number(cell: str) -> bool:
    try:
        return math.isfinite(float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))) and "_" not in cell
    except ValueError:
        return False


def _rows(file: IO[str], delimiters: str) -> tuple[str, Iterator[Row]]:
    """The delimiter, and the rows that hold anything, without empty cells at their ends."""
    top = [line for line in itertools.islice(file, TOP) if line.strip()]
    delimiter = next((one for one in delimiters if 2 * sum(one in line for line in top) > len(top)), ",")
    file.seek(0)

    def filled() -> Iterator[Row]:
        for number, cells in enumerate(csv.reader(file, delimiter=delimiter, skipinitialspace=True), 1):
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield number, cells

    return delimiter, filled()


def _is_header(cells: list[str]) -> bool:
    if len(cells) > 2 and cells == [str(place) for place in range(len(cells))]:  # as pandas names bare columns
        return True
    is_name = [not _is_number(cell) and cell.strip().lower() not in MISSING for cell in cells]
    return is_name[0] or 2 * sum(is_name) >= len(cells)


def _begun(rows: Iterator[Row]) -> tuple[list[str] | None, Iterator[Row]]:
    """The header, if there is one, and the rows below it. A title above the table is passed over."""
    top = list(itertools.islice(rows, TOP))
    while len(top) > 1 and len(top[0][1]) < len(top[-1][1]) and not any(map(_is_number, top[0][1])):
        if any(map(_is_number, top[1][1])) and not _is_header(top[1][1]) and len(top[0][1]) > 1:
            break  # a header that is too short, which is reported below
        top.pop(0)
    if not top or not _is_header(top[0][1]):
        return None, itertools.chain(top, rows)
    names = [name.strip() for name in top[0][1]]
    unquoted = [name[1:] if name[1:].startswith(FORMULA_STARTS) and name[0] == "'" else name for name in names]
    return unquoted, itertools.chain(top[1:], rows)


class _Numbers:
    """Turns rows into numbers, and names the first cell that is not one."""

    def __init__(self, names: Sequence[str] | None, width: int, delimiter: str) -> None:
        self.names, self.width = names, width
        self.marks = ".," if delimiter != "," else "."  # those that may yet be the decimal mark

    def _place(self, number: int, column: int) -> str:
        return f"row {number}, column {column + 1}" + (f" ({self.names[column][:40]})" if self.names else "")

    def __call__(self, row: Row) -> Array:
        number, cells = row
        if len(cells) > self.width:
            raise CbrError(f"row {number} has {len(cells)} cells, where the first has {self.width}")
        text = "\n".join(cells + [""] * (self.width - len(cells))).replace("\N{MINUS SIGN}", "-")
        self.marks = next((mark for mark in self.marks if mark in text), self.marks)
        try:
            if "_" not in text and not (self.marks == "," and "." in text):
                values = np.array((text.replace(",", ".") if self.marks == "," else text).split("\n"), float)
                if len(values) == self.width and np.isfinite(values).all():
                    return values
        except ValueError:
            pass
        raise CbrError(self._complaint(number, cells))

    def _complaint(self, number: int, cells: list[str]) -> str:
        for column, cell in enumerate(cells):
            if not _is_number(cell) or "\n" in cell:
                fault = f"holds {cell[:40]!r}, which is not a number" if cell.strip() else "is empty"
                return f"{self._place(number, column)} {fault}"
            if any(mark in cell for mark in ".," if mark not in self.marks):
                return f"{self._place(number, column)} holds {cell!r}; use one decimal mark, and none for thousands"
        return f"{self._place(number, len(cells))} is empty: the row has {len(cells)} of {self.width} cells"


def _compact(block: Array) -> Array:
    is_whole = abs(block).max() < 2**31 and not (block % 1).any()
    return block.astype(np.int32) if is_whole else block


def _read(file: IO[str], delimiters: str) -> AnnotatedArray:
    delimiter, rows = _rows(file, delimiters)
    names, rows = _begun(rows)
    first = next(rows, None)
    if first is None:
        raise CbrError("it has no rows of numbers")
    values = map(_Numbers(names, len(names or first[1]), delimiter), itertools.chain([first], rows))
    blocks = iter(lambda: list(itertools.islice(values, BLOCK)), [])
    table = annotated(np.concatenate([_compact(np.array(block)) for block in blocks]), None)
    table.columns = names
    return table


def read_numbers(path: PathLike) -> AnnotatedArray:
    """A table of numbers, of shape (rows, columns), with its header as `columns`: integers if all are whole."""
    with reporting("read", path), as_path(path).open(encoding="utf-8-sig", newline="") as file:
        try:
            return _read(file, DELIMITERS + " " * (suffix_of(path) == ".txt"))
        except UnicodeDecodeError:
            raise CbrError(f"cannot read {path}: the text is not UTF-8; save it as CSV UTF-8") from None
        except (CbrError, csv.Error) as error:
            raise CbrError(f"cannot read {path}: {error}") from None
