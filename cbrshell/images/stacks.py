"""Opening any image file as a stack of slices."""

import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO

from cbrshell.images.formats.pillow import PillowStack
from cbrshell.images.formats.stack import Raw, Stack
from cbrshell.storage.files import PathLike, as_path, reporting
from cbrshell.support.lazy import deferred

tiff = deferred("cbrshell.images.formats.tiff")

__all__ = ["Raw", "Stack", "open_stack"]


@contextmanager
def open_stack(path: PathLike, channels: Sequence[str] | None = None) -> Iterator[Stack]:
    """The file's slices, which are read when they are asked for. Its content tells its format, whatever its name.

    If the file names its channels as `channels` does, they come in that order.
    """
    with ExitStack() as closing:
        with reporting("read", path):
            file: IO[bytes] = closing.enter_context(as_path(path).open("rb"))
            if not file.seekable():  # a pipe
                file = io.BytesIO(file.read())
            is_tiff = file.read(4) in tiff.SIGNATURES
            file.seek(0)
        stack = tiff.TiffStack(path, file) if is_tiff else PillowStack(path, file)
        stack.match_channels(channels)
        yield stack
