"""Summing up the rows of a sweep."""

import statistics
from collections import Counter
from typing import Any

from cbrshell.errors import CbrError
from cbrshell.jobs.table import Table, is_number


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
    measures = [name for name in names if name not in table.settings and any(is_number(row.get(name)) for row in rows)]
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
            values = [float(row[name]) for row in group if is_number(row.get(name))]
            column = f"result {name}" if name in line else name
            line[column] = statistics.fmean(values) if values else None
            line[f"{column} sd"] = _deviation(values) if len(values) > 1 else None
        summary.append(line)
    return summary
