"""The file to which a sweep writes each row as it finishes."""

import json
import os
import warnings
from typing import IO, Any

from cbrshell.errors import CbrError, CbrWarning
from cbrshell.jobs.checkpoints import fingerprint
from cbrshell.storage import documents
from cbrshell.storage.files import PathLike, as_path, check_writable, reporting, write_text
from cbrshell.storage.names import check_state_name


class ResultsFile:
    """JSON lines: a header, and then each trial's row as it finishes."""

    def __init__(self, path: PathLike, header: dict[str, Any]) -> None:
        check_state_name(path, "a results file", (".jsonl", ".ndjson", ".json"), '(save rows "rows.csv") gives CSV')
        check_writable(path)
        self.path, self.rows = path, {}
        if not as_path(path).exists() or not as_path(path).stat().st_size:
            write_text(path, json.dumps(documents.header("results") | header) + "\n")
        with reporting("read", path):
            lines = as_path(path).read_bytes().splitlines()
        self.header = self._checked_header(lines[0], header)
        for line in map(_parsed, lines[1:]):
            if isinstance(line, dict) and "outcome" in line:  # a line cut short by a kill is run again
                self.rows[line.get("key")] = documents.decode(line["outcome"], path)
        with reporting("write", path):
            self._file: IO[bytes] = as_path(path).open("ab")
            if _parsed(lines[-1]) is None or not as_path(path).read_bytes().endswith(b"\n"):
                self._file.write(b"\n")

    def _checked_header(self, line: bytes, wanted: dict[str, Any]) -> dict[str, Any]:
        found = _parsed(line)
        documents.check_header(found, self.path)
        if found.get("kind") != "results":
            raise CbrError(f"{self.path} holds a {found.get('kind')}, not the results of a sweep")
        for name in ("trial", "settings"):
            if found.get(name) != wanted[name]:
                raise CbrError(
                    f"{self.path} is from another sweep: its {name} was {found.get(name)}, not {wanted[name]}"
                )
        if found.get("code") != wanted["code"]:
            message = f"{wanted['trial']} has been edited since {self.path} was begun; its finished rows are kept"
            warnings.warn(message, CbrWarning, stacklevel=2)
        return found

    def add(self, key: str, settings: dict[str, Any], outcome: dict[str, Any]) -> dict[str, Any]:
        try:
            encoded = documents.encode(outcome)
        except CbrError as error:
            outcome = {"result": None, "error": f"the result cannot go in a results file: {error}"}
            encoded = documents.encode(outcome)
        shown = {name: fingerprint(getattr(value, "__name__", value)) for name, value in settings.items()}
        with reporting("write", self.path):
            self._file.write(json.dumps({"settings": shown, "outcome": encoded, "key": key}).encode() + b"\n")
            self._file.flush()
        return outcome

    def close(self) -> None:
        with reporting("write", self.path), self._file:
            self._file.flush()
            os.fsync(self._file.fileno())


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
