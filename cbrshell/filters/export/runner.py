"""What an exported filter does when it is run as a program. These functions are copied into it, and run only there.

It has OpenCV in place of the product's readers, and refuses the files that OpenCV would read differently.
"""

import hashlib
import os
import sys
from collections.abc import Callable

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import on_white
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2


def read_picture(path: str) -> Array:
    """A grey or RGB image, upright, in which what is transparent is white."""
    content = np.fromfile(path, np.uint8)
    picture = cv2.imdecode(content, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH) if len(content) else None
    if picture is None:
        raise CbrError("OpenCV cannot read it")
    head = content[:4096].tobytes()
    if head.startswith((b"II", b"MM")):
        _check_tiff(content.tobytes())
    elif not head.startswith(b"\xff\xd8"):  # a JPEG has no transparency
        stored = cv2.imdecode(content, cv2.IMREAD_UNCHANGED)
        if stored.shape[2:] == (4,):
            if not np.array_equal(np.atleast_3d(picture)[..., 0], stored[..., 0]):
                raise CbrError("it is both turned and transparent; save it upright")
            picture = on_white(stored)
        elif head.startswith(b"\x89PNG") and b"tRNS" in head.partition(b"IDAT")[0]:
            raise CbrError("one of its greys stands for transparency; save it with an alpha channel, or with none")
    return picture[..., ::-1] if picture.ndim == 3 else picture


def _check_tiff(content: bytes) -> None:
    """OpenCV drops further pages and channels, and darkens what is transparent."""
    order = "<" if content.startswith(b"II") else ">"
    word, count_type = (order + "u8", order + "u8") if b"+" in content[2:4] else (order + "u4", order + "u2")
    start = int(np.frombuffer(content, word, 2)[1])
    count = int(np.frombuffer(content, count_type, 1, start)[0])
    entry = np.dtype([("tag", order + "u2"), ("type", order + "u2"), ("count", word), ("value", word)])
    start += np.dtype(count_type).itemsize
    tags = np.frombuffer(content, entry, count, start)["tag"]
    has_next_page = np.frombuffer(content, word, 1, start + count * entry.itemsize)[0]
    if has_next_page or 338 in tags:  # ExtraSamples
        raise CbrError("it has several pages, further channels or transparency; read it yourself, and call apply")


def read_channels(path: str) -> Array:
    """One slice of a TIFF, with its channels last."""
    import tifffile

    with tifffile.TiffFile(path) as file:
        axes, pixels = file.series[0].axes, file.asarray()
    if len(axes) != 3 or axes.strip("CS") != "YX":
        raise CbrError(f"its axes are {axes}, not one slice with channels; read it yourself, and call apply")
    return np.moveaxis(pixels, [axes.index("Y"), axes.index("X")], [0, 1])


def _sealed(content: bytes) -> bytes:
    """A mask and then a line, which image readers pass over, by which it is known again."""
    return content + f"\ncbrshell exported-mask {hashlib.sha256(content).hexdigest()}\n".encode()


def _check_target(source: str, target: str, force: bool) -> None:
    if not os.path.isfile(target):
        return
    if os.path.samefile(source, target):
        raise CbrError("its mask would overwrite it")
    with open(target, "rb") as file:
        content = file.read()
    if content and not force and content != _sealed(content[: -len(_sealed(b""))]):
        raise CbrError(f"{target} exists, and is not a mask as an exported filter wrote it; --force replaces it")


def run_on_files(words: list[str], read: Callable[[str], Array], apply: Callable[[Array], Array], marks: Array) -> None:
    paths = [word for word in words if word != "--force"]
    if len(paths) != 2:
        sys.exit("usage: IMAGE MASK.png [--force]")
    source, target = paths
    try:
        _check_target(source, target, "--force" in words)
        _, encoded = cv2.imencode(os.path.splitext(target)[1], marks[apply(read(source)).view(np.uint8)])
        with open(target, "wb") as file:
            file.write(_sealed(encoded.tobytes()))
    except (CbrError, OSError, cv2.error) as error:
        sys.exit(f"cannot filter {source}: {error}")
