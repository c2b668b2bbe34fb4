"""What a command may replace: a file that cbrshell wrote, of the same kind, and that has not been changed since.

A file says so itself wherever its format has room: a document in its header, an image in its metadata, and others in
a seal on their last line. The rest, such as CSV, are listed by their digests in a hidden file in their folder.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable
from pathlib import Path

from cbrshell.errors import CbrError
from cbrshell.storage import documents
from cbrshell.storage.files import PathLike, as_path, check_writable, reporting
from cbrshell.storage.names import holds_document, suffix_of

LEDGER = ".cbrshell-written"
_COMMENTS = {"py": "# {}", "svg": "<!-- {} -->", "pdf": "% {}", "eps": "% {}"}
_SIZED = (".npy", ".wav")  # their headers say where they end, and readers stop there
_SEAL = re.compile(rb"\n(?:# |% |<!-- )?cbrshell ([\w-]+) ([0-9a-f]{64})(?: -->)?\n\Z")
_GLANCE = 256  # bytes at a file's end, within which a seal lies


def _seal(digest: str, kind: str, file_format: str) -> bytes:
    return ("\n" + _COMMENTS.get(file_format, "{}").format(f"cbrshell {kind} {digest}") + "\n").encode()


def sealed(content: bytes, kind: str, file_format: str) -> bytes:
    """The content and then a line, which readers of the format pass over, with its kind and its digest."""
    return content + _seal(hashlib.sha256(content).hexdigest(), kind, file_format)


def _sealed_as(path: Path) -> str | None:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _GLANCE))
        seal = _SEAL.search(file.read())
    if seal and hashlib.sha256(path.read_bytes()[: -len(seal[0])]).hexdigest() == seal[2].decode():
        return seal[1].decode()
    return None


def _saved_as(path: Path) -> str | None:
    if not holds_document(path):
        return None
    try:
        document = json.loads(path.read_bytes())
        documents.check_header(document, path)
        return str(document["kind"]) if document["sha256"] == documents.digest(document["value"]) else None
    except (ValueError, KeyError, RecursionError):
        return None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _listed_as(path: Path) -> str | None:
    ledger = path.with_name(LEDGER)
    if not ledger.is_file():
        return None
    kinds = dict(re.findall(r"^(\w{64}) (\S+)$", ledger.read_text("ascii", "replace"), re.MULTILINE))
    return kinds.get(_digest(path))


# Each gives the kind that a file was written as, or None if it does not know the file or the file has been changed.
RECOGNISERS: list[Callable[[Path], str | None]] = [_listed_as, _sealed_as, _saved_as]


def kind_of(path: PathLike) -> str | None:
    """What cbrshell wrote an existing file as, such as "filter" or "figure"; None if the file is the user's."""
    with reporting("read", path):
        return next(filter(None, (recognise(as_path(path).resolve()) for recognise in RECOGNISERS)), None)


def note_written(path: PathLike, kind: str) -> None:
    """Seal or list a file that a command has just written, unless it already says what it is."""
    target = as_path(path).resolve()
    if not target.is_file() or kind_of(path) == kind:
        return
    is_sealable = suffix_of(path) in _SIZED
    with reporting("write", path), (target if is_sealable else target.with_name(LEDGER)).open("ab") as file:
        file.write(_seal(_digest(target), kind, "") if is_sealable else f"{_digest(target)} {kind}\n".encode())


def check_replaceable(path: PathLike, kind: str, force: bool = False, option: str = "--force") -> None:
    """Fail now, rather than after the work, if a `kind` may not be written to `path`. `option` is what sets `force`."""
    check_writable(path)
    target = as_path(path)
    if force or not target.is_file() or not target.stat().st_size or (found := kind_of(path)) == kind:
        return
    reason = (
        f"was written as {found}, not as {kind}" if found else "was not written by cbrshell, or has been changed since"
    )
    raise CbrError(f"{path} exists and {reason}; name another output, or replace it with {option}")
