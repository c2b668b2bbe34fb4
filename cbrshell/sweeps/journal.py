"""The file to which a sweep writes each row as it finishes."""

import json
import os
import re
import shutil
import warnings
from collections import Counter
from typing import Any

from cbrshell.errors import CbrError, CbrWarning
from cbrshell.jobs.reach.reading import unnumbered
from cbrshell.storage import documents
from cbrshell.storage.files import PathLike, as_path, check_writable, claim, replacing, reporting
from cbrshell.storage.names import check_state_name
from cbrshell.support.checks import whole
from cbrshell.sweeps import data_files
from cbrshell.sweeps.grids import Grid
from cbrshell.sweeps.origins import Origin

KEY = re.compile(rb'\w+(?="}$)')  # the last entry of an early row


class ResultsFile:
    """JSON lines: a header, and then each trial's row as it finishes. All its rows have one `origin`."""

    def __init__(self, path: PathLike, trial: str, grid: Grid, origin: Origin) -> None:
        check_state_name(path, "a results file", (".jsonl", ".ndjson", ".json"), '(save rows "rows.csv") gives CSV')
        check_writable(path)
        self.path, self.seed = as_path(path).absolute(), origin.seed
        self.rows: dict[str, dict[str, Any]] = {}  # the outcomes of the trials that succeeded, by key
        self.files: dict[str, str | None] = {}
        header = documents.header("results") | {"trial": trial, "settings": sorted(grid.axes)} | origin.header()
        with reporting("read", path):
            content = self.path.read_bytes() if self.path.exists() else b""
        lines = content.splitlines()
        found = _checked_header(lines[0], header, path) if lines else {}
        if found and "reach" not in found:
            lines = _with_present_keys(lines, grid)
        self._take_up(lines[1:], path)
        if changes := found and origin.changes_from(found) + data_files.changed(self.files):
            self._set_aside(path, changes)
            found, lines = {}, []
        if found:
            header["seed"] = self.seed = whole("the seed in the results file", found.get("seed"), 0)
        if "reach" not in found or not content.endswith(b"\n"):  # it is new, or early, or was cut short by a kill
            with replacing(path) as file:
                file.writelines(line + b"\n" for line in [json.dumps(header).encode(), *lines[1:]])

    def _take_up(self, lines: list[bytes], path: PathLike) -> None:
        for line in map(_parsed, lines):
            if isinstance(line, dict) and "outcome" in line:  # a line cut short by a kill is run again
                self.files |= line.get("files", {})
                if "error" not in (outcome := documents.decode(line["outcome"], path)):
                    self.rows[line.get("key", "")] = outcome

    def _set_aside(self, path: PathLike, changes: list[str]) -> None:
        if self.rows:
            kept = claim(f"{as_path(path).with_suffix('')}-stale", self.path.suffix)
            with reporting("write", kept):
                shutil.copy(self.path, kept)
            message = f"{'; '.join(changes)}: all trials of {path} are run again, and its rows so far are in {kept}"
            warnings.warn(message, CbrWarning, stacklevel=6)
        self.rows, self.files = {}, {}

    def add(self, key: str, settings: dict[str, Any], outcome: dict[str, Any], files: dict[str, Any]) -> str | None:
        """Write a row, with the `files` that it was the first to read. Returns what is amiss with it, if anything."""
        try:
            encoded, problem = documents.encode(outcome), None
        except CbrError as error:
            problem = f"the result cannot go in a results file, so a rerun will make it again: {error}"
            encoded = documents.encode({"result": None, "error": problem})
        row = {"settings": settings, "outcome": encoded, "key": key} | ({"files": files} if files else {})
        with reporting("write", self.path), self.path.open("ab") as file:
            file.write(json.dumps(row).encode() + b"\n")
        return problem

    def close(self) -> None:
        with reporting("write", self.path), self.path.open("ab") as file:
            os.fsync(file.fileno())


def _with_present_keys(lines: list[bytes], grid: Grid) -> list[bytes]:
    """An early file's lines. Those of functions that share a name keep their key, and so are run again."""
    early = grid.early_keys()
    counts = Counter(early)
    keys = {old.encode(): new.encode() for old, new in zip(early, grid.keys, strict=True) if counts[old] == 1}
    return [KEY.sub(lambda key: keys.get(key[0], key[0]), line) for line in lines]


def _checked_header(line: bytes, wanted: dict[str, Any], path: PathLike) -> dict[str, Any]:
    found = _parsed(line)
    documents.check_header(found, path)
    if found.get("kind") != "results":
        raise CbrError(f"{path} holds a {found.get('kind')}, not the results of a sweep")
    for name in ("trial", "settings"):
        if unnumbered(str(found.get(name))) != unnumbered(str(wanted[name])):
            raise CbrError(f"{path} is from another sweep: its {name} was {found.get(name)}, not {wanted[name]}")
    return found


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
