"""What a batch that measures writes at its end, from its records: the objects' table, the summary and the report."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.batches.outputs import FORCE, Findings
from cbrshell.filters.batches.plan import Task
from cbrshell.filters.batches.records import Records
from cbrshell.filters.batches.report import Report
from cbrshell.filters.objects.overlays import outline_colours
from cbrshell.filters.objects.table_files import check_table, save_table, writing_objects
from cbrshell.filters.objects.verdicts import ERROR, FAIL, PASS, read_rules
from cbrshell.images.paint import Paint
from cbrshell.jobs.table import Table
from cbrshell.storage.files import PathLike, as_path, identity
from cbrshell.storage.names import check_name
from cbrshell.storage.overwriting import check_replaceable

OBJECTS, SUMMARY, REPORT = "objects", "summary", "report"  # kinds of file


class Answers:
    def __init__(
        self,
        paint: Paint,
        objects: PathLike | None,
        summary: PathLike | None,
        report: PathLike | None,
        fail_if: str | Sequence[str] | None,
        force: bool,
    ) -> None:
        given = {OBJECTS: objects, SUMMARY: summary, REPORT: report}
        self._paths = {kind: as_path(path) for kind, path in given.items() if path is not None}
        self._names = [paint.name(label) for label in range(len(paint))]
        colours = ("#" + colour.tobytes().hex() for colour in outline_colours(paint))
        self._colours = dict(zip(self._names, colours, strict=True))
        self._rules, self._force = read_rules(fail_if, paint), force

    def check_outputs(self, sources: Sequence[PathLike]) -> None:
        if len({identity(path) or path.resolve() for path in self._paths.values()}) < len(self._paths):
            raise CbrError(f"{' and '.join(map(str, self._paths.values()))} must be different files")
        for kind, path in self._paths.items():
            if identity(path) and identity(path) in map(identity, sources):
                raise CbrError(f"{path} is one of the inputs, and would be overwritten; name another output")
            if kind == REPORT:
                check_name(path, "the report", (".html", ".htm"))
                check_replaceable(path, kind, self._force, FORCE)
            else:
                check_table(path, kind, self._force, FORCE)

    def write(
        self, sources: Sequence[PathLike], finished: dict[str, Task], errors: dict[str, str], records: Records
    ) -> tuple[Table, list[str]]:
        """Write the files that were asked for. Return the summary, and why any image that was read has no verdict."""
        self.check_outputs(sources)  # again, since they may have been edited during a long batch
        has_slices = any(task.slices > 1 for task in finished.values())
        columns = {name for task in finished.values() for name in records.columns_of(task)}
        summary, unjudged = Table(settings=["image"]), []
        units: set[str] = set()
        report = Report([rule.text for rule in self._rules], self._colours)
        blank = dict.fromkeys(self._columns(has_slices))
        is_ascii = all(name.isascii() for name in (*self._names, *(as_path(source).name for source in sources)))
        table = writing_objects(self._paths.get(OBJECTS), OBJECTS, columns, has_slices, self._names, is_ascii)
        with table as add_objects:
            for source, number, findings in _slices(sources, finished, records):
                name = _text(as_path(source).name)
                row: dict[str, Any] = blank | {"image": name} | ({"slice": number} if has_slices else {})
                if findings:
                    add_objects(name, number, findings.unit, findings.objects)
                    row |= self._totals(findings)
                    try:
                        row |= self._verdict(findings, units)
                    except CbrError as error:
                        row["error"] = str(error)
                        unjudged.append(f"{source}: {error}")
                else:
                    row["error"] = _text(errors.get(str(source), "not run"))
                if self._rules and row["error"]:
                    row["verdict"] = ERROR
                summary.append(row)
                report.add(row, findings.picture if findings else b"")
        if SUMMARY in self._paths:
            save_table(list(blank), summary, self._paths[SUMMARY], SUMMARY)
        if REPORT in self._paths:
            report.write(self._paths[REPORT], REPORT)
        return summary, list(dict.fromkeys(unjudged))

    def _columns(self, has_slices: bool) -> list[str]:
        each = [f"{total} {name}" for name in self._names[1:] for total in ("count", "share")]
        verdict = ["verdict", "reason"] if self._rules else []
        totals = ["count", "share", "largest", *(each if len(self._names) > 2 else []), "doubt"]
        return ["image", *["slice"] * has_slices, *verdict, *totals, "error"]

    def _totals(self, findings: Findings) -> dict[str, Any]:
        classes, areas = findings.objects["class"], findings.objects["area"]
        totals = {"count": len(areas), "share": int(areas.sum()) / findings.pixels, "doubt": findings.doubt}
        totals["largest"] = int(areas.max(initial=0))
        for label, name in enumerate(self._names[1:] if len(self._names) > 2 else (), 1):
            totals[f"count {name}"] = int(np.count_nonzero(classes == label))
            totals[f"share {name}"] = int(areas[classes == label].sum()) / findings.pixels
        return totals

    def _verdict(self, findings: Findings, units: set[str]) -> dict[str, Any]:
        """`units` holds that of the first image that has one."""
        if not self._rules:
            return {}
        if findings.unit is not None and any(rule.is_physical for rule in self._rules):
            units.update(() if units else [findings.unit])
            if findings.unit not in units:
                raise CbrError(
                    f"its unit is {findings.unit!r} and an earlier image's {min(units)!r}; give --pixel-size"
                )
        reasons = [reason for rule in self._rules if (reason := rule.breach(findings.objects, findings.pixels))]
        return {"verdict": FAIL if reasons else PASS, "reason": "; ".join(reasons) or None}


def _slices(
    sources: Sequence[PathLike], finished: dict[str, Task], records: Records
) -> Iterator[tuple[PathLike, int | None, Findings | None]]:
    """Each slice with its number from 1, or a source once if it is not finished."""
    for source in sources:
        if str(source) in finished:
            for number, findings in enumerate(records.findings_of(finished[str(source)]), 1):
                yield source, number, findings
        else:
            yield source, None, None


def _text(name: str) -> str:
    """A file's name may hold bytes that are no characters."""
    return name.encode(errors="backslashreplace").decode()
