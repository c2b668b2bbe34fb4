"""Which files a batch reads and where their outputs go, from their names and headers alone."""

import functools
import math
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cbrshell.errors import CbrError
from cbrshell.filters.batches.outputs import KINDS, OutputFile
from cbrshell.images.folders import is_clutter, list_images, stem_of
from cbrshell.images.stacks import open_stack
from cbrshell.images.writing import written_as
from cbrshell.storage.files import PathLike, as_path, identity, reporting
from cbrshell.support.lazy import deferred

tempfile = deferred("tempfile")


class Task(NamedTuple):
    source: PathLike
    slices: int
    pixels: int  # of the largest slice
    targets: tuple[Path, ...]
    pixel_size: float | None  # in metres, if the file has a measured one


class Plan(NamedTuple):
    tasks: list[Task]
    sources: list[PathLike]  # of the tasks, and those that are left out
    left_out: dict[str, str]  # why, for each of those
    problems: list[str]  # with the names that were given


def stamp(path: PathLike) -> list[int] | None:
    """What changes whenever a file does, even if its size and date are put back. None if there is no such file."""
    try:
        status = as_path(path).stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def make_plan(paths: Sequence[PathLike], folder: Path, files: Sequence[OutputFile], tiff: bool) -> Plan:
    """A task for each image whose outputs would be neither an input nor the output of another."""
    sources, problems = _sources(paths, folder)
    inputs = {identity(source) for source in sources} - {None}
    ignores_case = _ignores_case(folder)
    tasks: list[Task] = []
    owners: dict[str, PathLike] = {}
    left_out = {}
    for source in sources:
        try:
            task = _task(source, folder, files, tiff)
            names = [_caseless(target.name) if ignores_case else target.name for target in task.targets]
            for target, name in zip(task.targets, names, strict=True):
                if identity(target) in inputs:
                    raise CbrError(f"skipped {source}: its mask would overwrite the input {target}")
                if name in owners:
                    raise CbrError(f"skipped {source}: its mask would overwrite {target}, the mask of {owners[name]}")
        except CbrError as error:
            left_out[str(source)] = str(error)
        else:
            tasks.append(task)
            owners |= dict.fromkeys(names, source)
    return Plan(tasks, sources, left_out, problems)


def _task(source: PathLike, folder: Path, files: Sequence[OutputFile], tiff: bool) -> Task:
    with open_stack(source) as stack:
        pixels = max(math.prod(stack.size(index)) for index in range(len(stack)))
        pixel_size = stack.metadata.measured_size
    suffix = ".tif" if tiff or len(stack) > 1 else ".png"
    names = (f"{stem_of(source)}{file.ending}{file.suffix or suffix}" for file in files)
    return Task(source, len(stack), pixels, tuple(folder / name for name in names), pixel_size)


def _sources(paths: Sequence[PathLike], folder: Path) -> tuple[list[PathLike], list[str]]:
    """The files that are named and the images in the folders that are, once each; and what was wrong with the names.

    What an earlier run left in the output folder is no input, so a folder can be its own output again and again.
    """
    named: list[PathLike] = []
    problems = []
    for path in paths:
        if not as_path(path).is_dir():
            named += [] if is_clutter(path) else [path]
        elif images := list_images(path):
            named += images
        else:
            problems.append(f"there are no images directly in the folder {path}")
    is_output = functools.cache(lambda parent: identity(parent) == identity(folder))
    sources = [
        path
        for absolute, path in {as_path(path).absolute(): path for path in named}.items()
        if not (is_output(absolute.parent) and written_as(path) in KINDS)
    ]
    if named and not sources:
        problems.append(f"there is nothing to do: each image is an earlier output in {folder}")
    return sources, problems


def _ignores_case(folder: Path) -> bool:
    """Whether the folder takes A.png and a.png for one name. That depends on the disk, not on the operating system."""
    with reporting("write in", folder), tempfile.NamedTemporaryFile(dir=folder, prefix=".cbrshell-") as probe:
        return (folder / Path(probe.name).name.upper()).exists()


def _caseless(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
