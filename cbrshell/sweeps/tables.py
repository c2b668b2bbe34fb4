"""The rows of a sweep."""

import numbers
import statistics
from collections import Counter
from collections.abc import Iterable
from typing import Any

from cbrshell.errors import CbrError
from cbrshell.storage.saved import Saved

SHOWN = 40  # rows; a longer table prints its ends
CELL_WIDTH = 70  # characters; longer text prints its start


def _is_number(value: Any) -> bool:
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
    """A list of dicts, one a trial: its settings, its "result", and its "error" if it failed."""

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
    if _is_number(value) and not isinstance(value, numbers.Integral) and type(value).__name__ != "bool":
        return f"{value:.4g}"
    text = "" if value is None else " ".join(str(value).split())
    return text if len(text) <= CELL_WIDTH else text[: CELL_WIDTH - 3] + "..."


def _deviation(values: list[float]) -> float:
    """The sample standard deviation. Unlike `statistics.stdev`, it takes NaN and infinity."""
    mean = statistics.fmean(values)
    return (sum((value - mean) ** 2 for value in values) / (len(values) - 1)) ** 0.5


def summarise(table: Table, over: str = "seed") -> Table:
    """The mean and standard deviation of a sweep's numeric results over one of its settings, failed trials left out.

    Example:
        (summarise (sweep (fn [size seed] (.mean (uniform size))) {"size" [10 1000] "seed" (range 3)}))
    """
    over = str(over).removeprefix(":")
    if over not in getattr(table, "settings", ()):
        raise CbrError(f"summarise needs the rows of a sweep that has a setting named {over}")
    names, rows = table.flat()
    kept = [name for name in table.settings if name != over]
    measures = [name for name in names if name not in table.settings and any(_is_number(row.get(name)) for row in rows)]
    groups: dict[str, list[dict[str, Any]]] = {}
    successes: Counter[str] = Counter()
    for row, unspread in zip(rows, table, strict=True):
        key = repr([row[name] for name in kept])
        groups.setdefault(key, []).append(row)
        successes[key] += "error" not in unspread
    summary = Table(settings=kept)
    for key, group in groups.items():
        line = {name: group[0][name] for name in kept} | {"trials": successes[key]}
        for name in measures:
            values = [float(row[name]) for row in group if _is_number(row.get(name))]
            column = f"result {name}" if name in line else name
            line[column] = statistics.fmean(values) if values else None
            line[f"{column} sd"] = _deviation(values) if len(values) > 1 else None
        summary.append(line)
    return summary
