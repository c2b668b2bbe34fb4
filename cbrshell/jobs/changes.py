"""The record of the settings that were changed while a job ran."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

Change = dict[str, Any]  # "step", the number of steps done, and every watched setting as it was from then on


class Changes:
    """Watches a job's attributes by their values, since a net's rate can be set without the job's knowing."""

    def __init__(self, job: Any = None, names: Sequence[str] = ()) -> None:
        self._names, self._look = names, attrgetter(*names) if names else lambda job: None
        self._last, self.first = self._look(job), {name: getattr(job, name) for name in names}
        self.made: list[Change] = []

    def _settings(self, job: Any) -> dict[str, Any]:
        return {name: _plain(getattr(job, name)) for name in self._names}

    def note(self, job: Any) -> None:
        if self._last == (now := self._look(job)):
            return
        self._last = now
        if not job.steps:
            self.first = self._settings(job)
            return
        if self.made and self.made[-1]["step"] == job.steps:
            self.made.pop()
        self.made.append({"step": job.steps} | self._settings(job))

    def resume(self, job: Any, made: list[Change]) -> None:
        """Take up a checkpoint's changes."""
        self.made = made
        if made:
            apply(made[-1], job)
            self._last = self._look(job)


def _plain(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value


def apply(change: Change, job: Any) -> None:
    # In order of name, however a file has ordered them: a new optimizer brings a rate, which must then give way.
    for name in sorted(change.keys() - {"step"}):
        setattr(job, name, change[name])
