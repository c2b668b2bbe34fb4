"""The files that trials read, since a row is stale once they have changed."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from cbrshell.jobs.reach.libraries import is_users

CODE = (".py", ".hy")  # known by what they define, so that a comment changes nothing
SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/")

_opened: list[dict[str, bool]] = []  # for the trial under way, each path and whether it was only read
_is_listening = False


def _listen(event: str, arguments: tuple[Any, ...]) -> None:
    if _opened and event in ("open", "os.rename"):
        path = arguments[event == "os.rename"]
        is_read = event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if not isinstance(path, int):
            with suppress(OSError):  # an error here would be the trial's
                path = os.path.abspath(os.fsdecode(path))
                _opened[-1][path] = is_read and _opened[-1].get(path, True)


@contextmanager
def watching() -> Iterator[dict[str, bool]]:
    """The paths that Python opens in the block, each with whether it is only read. Compiled libraries go unseen."""
    global _is_listening
    if not _is_listening:
        sys.addaudithook(_listen)
        _is_listening = True
    _opened.append({})
    try:
        yield _opened[-1]
    finally:
        _opened.pop()


def _is_data(path: str) -> bool:
    """Libraries read their own files, and their caches and preferences in hidden folders, as they please."""
    folders = Path(path).parent.parts
    is_cache = any(name == "__pycache__" or name.startswith(".") for name in folders if name not in Path.cwd().parts)
    return is_users(path) and not (is_cache or path.endswith(CODE) or path.startswith(SYSTEM))


def _digest(path: str) -> str | None:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


class DataFiles:
    """A digest of each file that a sweep's trials have read and not written."""

    def __init__(self, digests: dict[str, str | None]) -> None:
        self.digests = digests  # None for a file that does not count

    def note(self, opened: Iterable[tuple[str, bool]]) -> dict[str, str | None]:
        """Take in what a trial opened, and return the entries that are new."""
        new = {}
        for path, is_read in opened:
            if _is_data(path):
                name = str(Path(path).relative_to(Path.cwd())) if Path(path).is_relative_to(Path.cwd()) else path
                if name not in self.digests or (self.digests[name] and not is_read):
                    new[name] = _digest(path) if is_read else None
        self.digests |= new
        return new


def changed(digests: dict[str, str | None]) -> list[str]:
    """In words, the files that now hold something else. One that has gone does not make its rows wrong."""
    return [f"the file {path} has changed" for path, was in digests.items() if was and _digest(path) not in (was, None)]
