"""What a checkpoint notes of the user's code, whose variables may change while the job runs."""

from collections import defaultdict
from typing import Any

from cbrshell.jobs.reach.digests import CODE, INTO, Parts, differing, parts
from cbrshell.jobs.reach.names import ARGUMENTS, ENVIRONMENT

# What runs in this process have done to the user's variables, such as a log or a counter.
_origins: dict[tuple[str, str | None], str | None] = {}  # for a part and its digest, that from before any run
_moved: dict[str, set[str]] = defaultdict(set)  # the parts that changed, for each checkpoint
_skipped: set[tuple[str, str]] = set()  # parts as resumed runs had left them; resuming does not bring a variable back


class Record:
    """The parts of `roots` at the start of a run and at its last checkpoint, which is at `place`."""

    def __init__(self, roots: dict[str, Any], place: str) -> None:
        self.roots, self.place = roots, place
        self.start = parts(roots)
        self._saved: dict[str, Any] = {
            "start": self.start,
            "last": self.start,
            "origins": {path: self._origin(path) for path in self.start},
        }

    def _origin(self, path: str) -> str | None:
        return _origins.get((path, self.start.get(path)), self.start.get(path))

    def changes_from(self, saved: dict[str, Any]) -> list[str]:
        """The parts that tell this run from the saved one. If there are none, it counts as that run from now on."""
        self._saved = saved
        _skipped.update(saved["last"].items() - saved["start"].items())
        return [path for path in differing(saved["start"], self.start) if not self._is_excused(path, saved)]

    def _is_excused(self, path: str, saved: dict[str, Any]) -> bool:
        if path.startswith("clauses") and path.split(INTO)[-1] in (ARGUMENTS, ENVIRONMENT):
            return True  # clauses read these to learn where to log and when to stop, which differs from run to run
        first, last, now = saved["start"].get(path), saved["last"].get(path), self.start.get(path)
        if now == last and (first is None or now is None or now.startswith(CODE)):
            return True  # it was defined again at break>, and the script has since been given that definition
        is_moved_by_runs = first != last or path in _moved[self.place] or (path, first) in _skipped
        return (is_moved_by_runs or None in (first, now)) and self._origin(path) == saved["origins"].get(path)

    def data(self) -> dict[str, Any]:
        now = self.look_again()
        moved = differing(self.start, now)
        last = self._saved["last"] | {path: now.get(path) for path in moved}
        return self._saved | {"last": {path: known for path, known in last.items() if known}}

    def look_again(self) -> Parts:
        """The parts as they now are. Those that the run has changed will be known by what they were."""
        now = parts(self.roots)
        moved = differing(self.start, now)
        _moved[self.place].update(moved)
        _origins.update({(path, now.get(path)): self._origin(path) for path in moved})
        return now
