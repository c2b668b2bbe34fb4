"""Rows of results, as sweeps and measurements give them."""

import numbers
from collections.abc import Iterable
from typing import Any

from cbrshell.storage.saved import Saved

SHOWN = 40  # rows; a longer table prints its ends
CELL_WIDTH = 70  # characters; longer text prints its start


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) or getattr(value, "dtype", None) == bool and not value.shape  # noqa: E721


def _flattened(row: dict[str, Any], taken: set[str]) -> dict[str, Any]:
    """The row with a column for each entry of a result that is a dict. Other columns have `taken` some names."""
    result = row.get("result")
    if not isinstance(result, dict):
        return row
    rest = {name: value for name, value in row.items() if name != "result"}
    names = (str(name).removeprefix(":") for name in result)
    return rest | {
        f"result {name}" if name in taken else name: value for name, value in zip(names, result.values(), strict=True)
    }


class Table(list[dict[str, Any]], Saved):
    """A list of dicts, one for each row. A sweep's has a trial's `settings`, its "result", and any "error"."""

    kind = "table"

    def __init__(self, rows: Iterable[dict[str, Any]] = (), settings: Iterable[str] = ()) -> None:
        super().__init__(map(dict, rows))
        self.settings = [str(name) for name in settings]

    def data(self) -> dict[str, Any]:
        return {"rows": list(self), "settings": self.settings}

    def flat(self) -> tuple[list[str], list[dict[str, Any]]]:
        """Column names, and rows in which a result that is a dict is spread over columns."""
        taken = {name for row in self for name in row} - {"result"}
        rows = [_flattened(row, taken) for row in self]
        names = dict.fromkeys(
            [*self.settings, *(name for row in rows for name, value in row.items() if value is not None)]
        )
        return sorted(names, key=lambda name: name == "error"), rows

    def csv_rows(self) -> list[list[Any]]:
        names, rows = self.flat()
        return [names, *([row.get(name) for name in names] for row in rows)]

    def __repr__(self) -> str:
        names, rows = self.flat()
        gap = [dict.fromkeys(names, "...")]
        shown = rows if len(rows) <= SHOWN else rows[: SHOWN // 2] + gap + rows[-SHOWN // 2 :]
        lines = [list(map(str, names)), *([_brief(row.get(name)) for name in names] for row in shown)]
        widths = [max(len(line[column]) for line in lines) for column in range(len(names))]
        text = "\n".join("  ".join(map(str.rjust, line, widths)).rstrip() for line in lines)
        return text + (f"\n({len(rows):,} rows)" if len(rows) > SHOWN or not rows else "")


def _brief(value: Any) -> str:
    if is_number(value) and not isinstance(value, numbers.Integral) and type(value).__name__ != "bool":
        return f"{value:.4g}"
    text = "" if value is None else " ".join(str(value).split())
    return text if len(text) <= CELL_WIDTH else text[: CELL_WIDTH - 3] + "..."
