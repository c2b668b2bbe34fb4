"""The files that trials read and the folders that they list, since a row is stale once those have changed."""

import fnmatch
import functools
import glob
import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from cbrshell.jobs.reach.libraries import is_users

CODE = (".py", ".hy", ".pyc", ".nbi", ".nbc")  # known by what it defines, so that a comment changes nothing
SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/")
LISTING = os.sep  # ends the entry of a pattern of names, as it can end no file's
ABSENT = "absent"  # in place of the digest of a file that is not there, or of a listing that is empty
OPENCV = {"imread": True, "imreadmulti": True, "imwrite": False, "imwritemulti": False}  # and whether each only reads
LISTERS = ("glob", "pathlib", "importlib", "_frozen_importlib")  # these list folders only to find something in them

_opened: list[dict[str, bool]] = []  # for the trial under way, each path or listing and whether it was only read


def _note(path: Any, is_read: bool = True, ending: str = "") -> None:
    with suppress(OSError, TypeError):  # a descriptor has no name; any other error would be the trial's
        name = os.path.abspath(os.fsdecode(path)) + ending
        _opened[-1][name] = is_read and _opened[-1].get(name, True)


def _listen(event: str, arguments: tuple[Any, ...]) -> None:
    if not _opened:
        return
    if event == "open":
        _note(arguments[0], not arguments[2] & (os.O_WRONLY | os.O_RDWR))
    elif event == "os.rename":
        _note(arguments[1], is_read=False)
    elif event == "glob.glob":
        _note(arguments[0], ending=LISTING)
    elif event in ("pathlib.Path.glob", "pathlib.Path.rglob"):
        _note(Path(glob.escape(str(arguments[0])), "**" * event.endswith("rglob"), arguments[1]), ending=LISTING)
    elif event in ("os.listdir", "os.scandir") and not isinstance(arguments[0], int):
        caller = sys._getframe(1)
        if caller.f_code.co_name == "iterdir" or not caller.f_globals.get("__name__", "").startswith(LISTERS):
            _note(Path(glob.escape(os.fsdecode(arguments[0] or ".")), "*"), ending=LISTING)


@functools.cache
def _start_listening() -> None:
    sys.addaudithook(_listen)


def _noting(function: Callable[..., Any], is_read: bool) -> Callable[..., Any]:
    def noting(filename: Any, *arguments: Any, **options: Any) -> Any:
        _note(filename, is_read)
        return function(filename, *arguments, **options)

    return noting


@contextmanager
def watching() -> Iterator[dict[str, bool]]:
    """What Python opens or lists in the block, and the images that OpenCV does. Other compiled code goes unseen."""
    _start_listening()
    opencv = vars(sys.modules["cv2"]) if "cv2" in sys.modules else {}
    functions = {name: opencv[name] for name in OPENCV if name in opencv}
    opencv |= {name: _noting(function, OPENCV[name]) for name, function in functions.items()}
    _opened.append({})
    try:
        yield _opened[-1]
    finally:
        _opened.pop()
        opencv |= functions


def _is_data(path: str) -> bool:
    """Libraries read their own files, and their caches and preferences in hidden folders, as they please."""
    folders = Path(path).parent.parts
    is_cache = any(name == "__pycache__" or name.startswith(".") for name in folders if name not in Path.cwd().parts)
    return is_users(path) and not (is_cache or path.endswith(CODE) or path.startswith(SYSTEM))


def _digest(path: str) -> str | None:
    if path.endswith(LISTING):
        names = sorted(glob.glob(path.removesuffix(LISTING), recursive=True))
        return hashlib.sha256(ascii(names).encode()).hexdigest() if names else ABSENT
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None if os.path.lexists(path) else ABSENT


def _from_here(path: str) -> str:
    return path.removeprefix(os.path.join(os.getcwd(), ""))


class DataFiles:
    """A digest of each file that a sweep's trials have read, and of each listing, unless they write there."""

    def __init__(self, digests: dict[str, str | None]) -> None:
        self.digests = digests  # None for what does not count
        self._written: set[str] = set()

    def note(self, opened: Iterable[tuple[str, bool]]) -> dict[str, str | None]:
        """Take in what a trial opened, and return the entries that are new."""
        used = {_from_here(path): is_read for path, is_read in opened if _is_data(path)}
        written = {name for name, is_read in used.items() if not is_read}
        self._written |= written
        new = {name: None if self._is_written(name) else _digest(name) for name in used if name not in self.digests}
        listings = [name for name in self.digests if name.endswith(LISTING)] if written else []
        spoilt = [*written, *(name for name in listings if _covers(name, written))]
        new |= {name: None for name in spoilt if self.digests.get(name)}
        self.digests |= new
        return new

    def _is_written(self, name: str) -> bool:
        if name == "*" + LISTING:  # the present folder, whose other contents are the results, scripts and figures
            return True
        return _covers(name, self._written) if name.endswith(LISTING) else name in self._written


def _covers(listing: str, names: Iterable[str]) -> bool:
    """Whether one of these files is in a listing, or in a folder that it may show."""
    pattern = listing.removesuffix(LISTING).replace("**" + os.sep, "")
    return bool(fnmatch.filter(names, pattern))


def changed(digests: dict[str, str | None]) -> list[str]:
    """In words, what now holds something else. A file or folder that has gone does not make its rows wrong."""
    paths = [path for path, was in digests.items() if was and _digest(path) not in (was, ABSENT, None)]
    return [
        f"other files now match {path[:-1]}" if path.endswith(LISTING) else f"the file {path} has changed"
        for path in paths
    ]
