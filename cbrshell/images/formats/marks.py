"""The mark by which we know an image file as our own work, and as unchanged since.

It is a line of text in the place that the format has for one. Its digest is of the whole file, so it covers the pixels
without decoding them, and a file that an editor has saved is no longer ours even if the line is kept.
"""

import hashlib
import os
import re
from typing import IO, NamedTuple

_DIGITS = 32
_SKIPPED = _DIGITS + 4  # the digest leaves out itself, and what follows it, which in a PNG is a checksum of it
_PATTERN = re.compile(rb"cbrshell kind=([a-z-]+)(?: foreground=(dark|light))?( alpha=no)? sha256=([0-9a-f]{32})")
_HEAD, _TAIL = 2**24, 256  # bytes; a mark is this near the start or the end
_BLOCK = 2**20


class Mark(NamedTuple):
    kind: str  # in lower-case letters and hyphens
    foreground: str | None = None  # of a mask: "dark" or "light"
    has_no_alpha: bool = False  # the last channel is data, though the format has to call it alpha

    def __str__(self) -> str:
        """The line, with zeros where `seal` will put the digest."""
        foreground = f" foreground={self.foreground}" if self.foreground else ""
        return f"cbrshell kind={self.kind}{foreground}{' alpha=no' * self.has_no_alpha} sha256={'0' * _DIGITS}"


def _search(file: IO[bytes]) -> tuple[Mark, int, bytes] | None:
    """The mark, the offset of its digest, and that digest."""
    size = file.seek(0, os.SEEK_END)
    for start in (0, max(0, size - _TAIL)):
        file.seek(start)
        if match := _PATTERN.search(file.read(min(size, _HEAD))):
            mark = Mark(match[1].decode(), match[2] and match[2].decode(), bool(match[3]))  # type: ignore[arg-type]
            return mark, start + match.start(4), match[4]
    return None


def _digest(file: IO[bytes], offset: int) -> bytes:
    file.seek(0)
    digest = hashlib.sha256(file.read(offset))
    file.seek(offset + _SKIPPED)
    while block := file.read(_BLOCK):
        digest.update(block)
    return digest.hexdigest()[:_DIGITS].encode()


def seal(file: IO[bytes]) -> int:
    """Fill in the digest of a file that is otherwise whole, and return the offset at which the mark ends."""
    found = _search(file)
    assert found, "the file was written without its mark"
    digest = _digest(file, found[1])
    file.seek(found[1])
    file.write(digest)
    return file.tell()


def find(file: IO[bytes]) -> Mark | None:
    """The mark, whether or not the file has been changed."""
    found = _search(file)
    return found[0] if found else None


def verified(file: IO[bytes]) -> Mark | None:
    """The mark, if the file is as it was written."""
    found = _search(file)
    return found[0] if found and _digest(file, found[1]) == found[2] else None
