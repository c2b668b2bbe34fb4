"""Writing files so that nothing is lost."""

import itertools
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from cbrshell.errors import CbrError

PathLike = str | os.PathLike[str]
WAITS = (0.05, 0.15, 0.3, 0.5, 1.0)  # seconds between attempts to replace a file that another program holds


def as_path(path: PathLike) -> Path:
    """`path` with ~ expanded."""
    if not isinstance(path, str | os.PathLike):
        raise CbrError(f"a file name must be a string, not a value of type {type(path).__name__}")
    return Path(path).expanduser()


@contextmanager
def reporting(action: str, path: PathLike) -> Iterator[None]:
    """Turn the system's complaints about `path` into one line that names it."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CbrError(f"cannot {action} {path}: {error.strerror or error}") from None


def _draft_beside(target: Path) -> Path:
    return target.with_name(f".cbrshell-{secrets.token_hex(6)}.part")


def _is_device(path: Path) -> bool:
    return path.exists() and not path.is_file() and not path.is_dir()


def check_writable(path: PathLike) -> None:
    """Fail now, rather than after the work, if `path` cannot be written."""
    target = as_path(path)
    with reporting("write", path):
        if target.is_dir():
            raise CbrError(f"cannot write {path}: it is a folder")
        if not target.parent.is_dir():
            raise CbrError(f"cannot write {path}: there is no folder {target.parent}")
        if target.exists() and not os.access(target, os.W_OK):
            raise CbrError(f"cannot write {path}: it is read-only")
        if not _is_device(target):
            draft = _draft_beside(target.resolve())
            draft.touch()
            draft.unlink()


def _put_in_place(draft: Path, target: Path) -> None:
    """Windows cannot replace a file that is open: a virus scanner soon lets go of it, but a viewer may not."""
    for wait in (0, *WAITS):
        time.sleep(wait)
        try:
            draft.replace(target)
            return
        except OSError as error:
            reason = error.strerror or error
    kept = shutil.copy(draft, claim(f"{target.with_suffix('')}-new", target.suffix))
    raise CbrError(f"cannot replace {target}, which may be open in another program ({reason}); the new one is {kept}")


@contextmanager
def replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """A file to write, which takes the place of `path` only once it is whole and on the disk."""
    check_writable(path)
    target = as_path(path)
    with reporting("write", path):
        if _is_device(target):  # /dev/stdout and pipes are written to, never replaced
            with target.open("wb") as device:
                yield device
            return
        target = target.resolve()
        draft = _draft_beside(target)
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            _put_in_place(draft, target)
        finally:
            with suppress(OSError):
                draft.unlink()


def write_text(path: PathLike, text: str, encoding: str = "utf-8") -> None:
    with replacing(path) as file:
        file.write(text.encode(encoding))


def claim(stem: PathLike, suffix: str) -> Path:
    """Create and return the first of STEM-1, STEM-2 ... that does not exist, safely among other processes."""
    with reporting("write", f"{stem}-1{suffix}"):
        for count in itertools.count(1):
            path = Path(f"{stem}-{count}{suffix}")
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                continue
            break
    return path


def identity(path: PathLike) -> tuple[int, int] | None:
    """What is equal for two names of one file, links included; None if there is no such file."""
    try:
        status = as_path(path).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
