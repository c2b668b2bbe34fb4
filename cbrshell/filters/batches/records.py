"""What a batch has done so far, in a hidden folder beside its masks, so that the same command goes on from there.

Each image has a file: the findings of its slices, if any, and then one line of JSON that says that it is finished,
how, and from what. A file without that line counts for nothing, so a kill at any moment does no harm.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.batches.outputs import Findings
from cbrshell.filters.batches.plan import Task, stamp
from cbrshell.storage.files import reporting
from cbrshell.storage.saved import Saved
from cbrshell.version import VERSION

FOLDER = ".cbrshell-batch"
LAST_LINE = 8192  # bytes, which hold the stamps of the most files that one image has


def _plain(value: Any) -> Any:
    return value.data() if isinstance(value, Saved) else hashlib.sha256(np.asarray(value).tobytes()).hexdigest()


class Records:
    """`recipe` is all that shapes the outputs besides the image: the filter and the options."""

    def __init__(self, folder: Path, recipe: Any) -> None:
        self._folder = folder / FOLDER
        self._recipe = hashlib.sha256(json.dumps([VERSION, recipe], default=_plain).encode()).hexdigest()
        self._columns: dict[Task, dict[str, None]] = {}

    def _path(self, task: Task) -> Path:
        return self._folder / hashlib.sha256(os.fsencode(task.targets[0].name)).hexdigest()[:32]

    def _last_line(self, task: Task) -> dict[str, Any]:
        try:
            with self._path(task).open("rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - LAST_LINE))
                return dict(json.loads(file.read().rpartition(b"\n")[2]))
        except (OSError, ValueError, TypeError):
            return {}

    def stamps_of(self, task: Task) -> list[Any] | None:
        """Those of a task that was finished in the same way, if its image and its outputs are still as they were."""
        line = self._last_line(task)
        if line.get("recipe") != self._recipe:
            return None
        return line["stamps"] if line["stamps"] == [*map(stamp, (task.source, *task.targets))] else None

    def begin(self, task: Task) -> None:
        with reporting("write in", self._folder):
            self._path(task).unlink(missing_ok=True)

    def add(self, task: Task, findings: Findings) -> None:
        """Those of the next slice."""
        self._columns.setdefault(task, {}).update(dict.fromkeys(findings.objects.dtype.names or ()))
        facts = [findings.pixels, findings.doubt, findings.unit, len(findings.picture)]
        with reporting("write in", self._folder):
            self._folder.mkdir(exist_ok=True)
            with self._path(task).open("ab") as file:
                file.write(json.dumps(facts).encode() + b"\n" + findings.picture)
                np.save(file, findings.objects)

    def end(self, task: Task, as_read: list[int] | None) -> list[Any]:
        """Note that a task is finished, and return its stamps. `as_read` is that of its image when it was begun."""
        stamps = [as_read, *map(stamp, task.targets)]
        line = {"recipe": self._recipe, "stamps": stamps, "columns": list(self._columns.get(task, ()))}
        with suppress(OSError):  # as when another batch that ends in this folder tidies up; the next run does it again
            self._folder.mkdir(exist_ok=True)
            with self._path(task).open("ab") as file:
                file.write(b"\n" + json.dumps(line).encode())
        return stamps

    def columns_of(self, task: Task) -> list[str]:
        return list(self._columns.get(task) or self._last_line(task).get("columns", ()))

    def findings_of(self, task: Task) -> Iterator[Findings]:
        """Those of each slice of a finished task."""
        with reporting("read", self._folder), self._path(task).open("rb") as file:
            for _ in range(task.slices):
                try:
                    pixels, doubt, unit, length = json.loads(file.readline())
                    picture = file.read(length)
                    yield Findings(np.load(file), pixels, doubt, unit, picture)
                except (ValueError, TypeError, EOFError):
                    self._path(task).write_bytes(b"")
                    raise CbrError(f"the kept measurements of {task.source} are damaged; run this again") from None

    def remove(self, tasks: Iterable[Task]) -> None:
        """Those of some tasks, and the folder if it then holds no others."""
        with suppress(OSError):
            for task in tasks:
                self._path(task).unlink(missing_ok=True)
            self._folder.rmdir()
