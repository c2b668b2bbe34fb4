"""Keeping libraries quiet, and our limit on pixels in place of Pillow's, for only as long as we read.

Pillow warns of a decompression bomb at 89 megapixels and refuses one at twice that. It has no option for a single
file, only a variable of its module, which belongs to whoever owns the process.
"""

import contextlib
import re
import threading
import warnings
from collections.abc import Iterator
from typing import Any

from cbrshell.images.depth import MAX_PIXELS
from cbrshell.support.lazy import deferred

logging = deferred("logging")


class _PixelLimit:
    """A context for any number of threads: the first to enter raises the limit, and the last to leave puts it back."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._readers = 0
        self._undo = contextlib.ExitStack()

    def __enter__(self) -> None:
        from PIL import Image

        with self._lock:
            if not self._readers:
                self._raise_limit(Image)
            self._readers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._readers -= 1
            if not self._readers:
                self._undo.close()

    def _raise_limit(self, pillow: Any) -> None:
        theirs = pillow.MAX_IMAGE_PIXELS
        if theirs is not None and theirs < MAX_PIXELS:
            pillow.MAX_IMAGE_PIXELS = MAX_PIXELS
            self._undo.callback(setattr, pillow, "MAX_IMAGE_PIXELS", theirs)
        # Pillow now warns only of files that we refuse anyway, and of faulty EXIF. One entry is added and taken out
        # again, since `catch_warnings` would put back the whole list, and so lose what other threads have added.
        filters: Any = warnings.filters
        ignoring = ("ignore", None, Warning, re.compile(r"PIL\."), 0)
        filters.insert(0, ignoring)
        self._undo.callback(_discard, filters, ignoring)


def _discard(items: list[Any], item: Any) -> None:
    if item in items:
        items.remove(item)


our_pixel_limit = _PixelLimit()


@contextlib.contextmanager
def unlogged(library: str) -> Iterator[None]:
    """Drop what a library logs on this thread. It remarks on odd tags that do no harm; what does harm, we refuse."""
    logger, thread = logging.getLogger(library), threading.get_ident()

    def is_from_elsewhere(_: object) -> bool:
        return threading.get_ident() != thread

    logger.addFilter(is_from_elsewhere)
    try:
        yield
    finally:
        logger.removeFilter(is_from_elsewhere)
