"""Images with goals whose classes are numbered as a filter's are, whichever of them covers more."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.filter import Filter
from cbrshell.filters.scoring.matching import match_classes
from cbrshell.images.depth import as_image, as_list
from cbrshell.images.folders import stem_of
from cbrshell.images.goals.marks import Marked
from cbrshell.images.goals.meaning.classes import Options
from cbrshell.images.goals.meaning.reconciling import reconciled
from cbrshell.images.goals.pairs.slices import Slice, open_image, read_slices
from cbrshell.images.goals.pairs.sources import Sources
from cbrshell.images.goals.reading import with_empty_images
from cbrshell.images.labels import FOREGROUND, UNPAINTED, as_labels
from cbrshell.images.paint import Paint
from cbrshell.images.stacks import open_stack
from cbrshell.storage.files import PathLike
from cbrshell.support.arrays import Array


class Example(NamedTuple):
    name: str | int
    stem: str  # for files that are made from it
    image: Array
    goal: Array  # uint8, with UNPAINTED
    cells: Array | None = None  # a different value on each object, where the goal tells touching ones apart
    pixel_size: float | None = None  # in metres


class Examples(NamedTuple):
    each: list[Example]
    labels: list[int]  # the classes that the goals can judge
    files: Sequence[Path] = ()
    remarks: Sequence[str] = ()


def as_examples(filter: Filter, images: Any, goals: Any, *meanings: Any) -> Examples:
    """From arrays, files or folders; one of each, or lists. `meanings` are as for `load_goal`."""
    paint, options = filter.paint, Options(*meanings)
    images, goals = (list(given) if _are_paths(given) else as_list(given) for given in (images, goals))
    if len(images) != len(goals):
        raise CbrError(f"there are {len(images)} image(s) but {len(goals)} goal(s)")
    if _are_paths(images) and _are_paths(goals):
        return _read([path for pair in zip(images, goals, strict=True) for path in pair], filter, options)
    if any(option is not None for option in options):
        raise CbrError("foreground, background, unpainted and labels say how to read files; give them to load-goal")
    each = [_of_arrays(number, *pair, paint) for number, pair in enumerate(zip(images, goals, strict=True), 1)]
    return Examples(each, list(range(1, len(paint))))


def _are_paths(given: Any) -> bool:
    return isinstance(given, list | tuple) and bool(given) and all(isinstance(one, str | os.PathLike) for one in given)


def _of_arrays(number: int, image: Any, goal: Any, paint: Paint) -> Example:
    image = as_image(image)
    if len(paint) > 2:
        (own, goal), _ = reconciled([paint.carried_by(np.arange(len(paint), dtype=np.uint8)[None]), goal])
        if own.tolist() != [list(range(len(paint)))]:
            raise CbrError(f"goal {number} has classes that the filter lacks; that finds {paint}")
    labels = as_labels(goal, image.shape, f"goal {number}")
    if labels.max(initial=0, where=labels != UNPAINTED) >= len(paint):
        raise CbrError(f"goal {number} has classes that the filter lacks; that finds {paint}")
    return Example(number, str(number), image, labels)


def _read(paths: list[PathLike], filter: Filter, options: Options) -> Examples:
    sources, slices = Sources(paths), []
    for source in sources.found:
        with open_image(source, filter.channels) as images:
            found = list(read_slices(source, images))
        slices += found
        sources.unpaired += [] if found else [f"{source.goal} (no slice is painted)"]
    labelled = [each for each in slices if not each.source.may_be_unlabelled]
    if not labelled:
        raise CbrError("there is nothing to score: no goal is painted")
    matching = match_classes(labelled, filter, options)
    slices, goals = with_empty_images(sources, slices, [matching.goal(which) for which in range(len(labelled))])
    examples = [
        Example(*names, each.pixels, goal, _cells(each, goal) if matching.are_instances else None, each.pixel_size)
        for names, each, goal in zip(_names(slices), slices, goals, strict=True)
    ]
    remarks = [matching.reading, *(f"left out: {name}" for name in sources.unpaired)]
    return Examples(examples, matching.labels, sources.files, remarks)


def _cells(each: Slice, goal: Array) -> Array | None:
    """The instances in a picture, read anew since a goal keeps only their class."""
    if not (isinstance(each.goal, Marked) and each.goal.is_exact):
        return None
    with open_stack(each.source.goal) as goals, open_image(each.source) as images:
        pixels = goals.raw(goals.index_like(images or goals, (each.number or 1) - 1)).pixels
    channels = np.moveaxis(np.atleast_3d(pixels).astype(np.int32), 2, 0)[:3]
    values = sum(channel << 8 * place for place, channel in enumerate(channels))
    return np.where(goal == FOREGROUND, values + 1, 0).astype(np.int32)


def _names(slices: list[Slice]) -> list[tuple[str, str]]:
    """For each, a name and a stem that no other has."""
    paths = [each.source.image or each.source.goal for each in slices]
    namesakes = Counter(path.name for path in set(paths))
    names: list[tuple[str, str]] = []
    taken = set()
    for path, each in zip(paths, slices, strict=True):
        name = str(path if namesakes[path.name] > 1 else path.name).encode(errors="backslashreplace").decode()
        stem = stem_of(path) + (f"-{each.number}" if each.number else "")
        while stem.casefold() in taken:
            stem += f"-{len(names) + 1}"
        taken.add(stem.casefold())
        names.append((name + (f", slice {each.number}" if each.number else ""), stem))
    return names
