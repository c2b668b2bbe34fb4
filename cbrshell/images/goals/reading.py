"""`load-goal`, and the examples that `learn` reads."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.formats.marks import verified
from cbrshell.images.goals.annotations.shapes import without_counters
from cbrshell.images.goals.marks import listed, shade
from cbrshell.images.goals.meaning.classes import Classes, Options, word
from cbrshell.images.goals.meaning.legend import Legend
from cbrshell.images.goals.meaning.looks import MOST_IMAGES, Scene, seems_empty
from cbrshell.images.goals.meaning.paints import paint_for, reading_of
from cbrshell.images.goals.meaning.reconciling import with_paint
from cbrshell.images.goals.pairs.slices import Drawing, OneImage, Slice, open_image, read_slice, read_slices
from cbrshell.images.goals.pairs.sources import Sources
from cbrshell.images.labels import is_marked
from cbrshell.images.paint import Paint
from cbrshell.storage.files import PathLike, as_path
from cbrshell.support.arrays import Array


class LabelledImages(NamedTuple):
    """The first two lists have an item for each image, or for each labelled slice of a stack."""

    images: list[Array]
    goals: list[Array]  # bool for two classes and otherwise uint8; masked where they are not painted
    files: list[Path]  # all that were read
    paint: Paint
    channel_names: list[str] | None
    reading: str  # one line on how the goals were read
    unpaired: list[str]  # the files that were left out
    pixel_sizes: list[float | None]  # of each image, in metres


def read_examples(
    paths: Sequence[PathLike],
    foreground: Any = None,
    background: Any = None,
    unpainted: Any = None,
    labels: Any = None,
    channels: list[str] | None = None,
) -> LabelledImages:
    """Images with their goals, from paths that are in turn an image or a folder of them, and its goal or goals.

    The options are those of `load_goal`. After the background, the classes are in order of area, so that the same
    labels give the same arrays in any form. Named channels are put in the order of `channels`, or of the first file.
    """
    sources, slices, channel_names = Sources(paths), [], channels
    for source in sources.found:
        with open_image(source, channel_names) as images:
            found = list(read_slices(source, images))
            channel_names = channel_names if any(channel_names or ()) or not images else images.channel_names
        slices += found
        sources.unpaired += [] if found else [f"{source.goal} (no slice is painted)"]
    labelled = [each for each in slices if not each.source.may_be_unlabelled]
    classes = decide_classes(labelled, Options(foreground, background, unpainted, labels)) if labelled else None
    if not classes or len(classes.groups) < 2:
        files = listed(list(dict.fromkeys(source.goal for source in sources.found)))
        if classes and classes.groups[0] and classes.unpainted:
            painted, rest = map(classes.legend.listed, (classes.groups[0], classes.unpainted))
            raise CbrError(
                f"only one class is painted in {files}: {painted}. Paint the other too or, if {rest} is a class and "
                "does not mean unpainted, give --unpainted none"
            )
        raise CbrError(f"there is no foreground in {files}: each is blank, or all of one class")
    goals = [classes.goal(which) for which in range(len(labelled))]
    slices, goals = with_empty_images(sources, slices, goals)
    paint = paint_for(classes)
    return LabelledImages(
        [each.pixels for each in slices],
        goals,
        sources.files,
        paint,
        channel_names,
        reading_of(classes, paint),
        sources.unpaired,
        [each.pixel_size for each in slices],
    )


def with_empty_images(sources: Sources, slices: list[Slice], goals: list[Array]) -> tuple[list[Slice], list[Array]]:
    """The slices to use and their goals, given the `goals` of those that are surely labelled.

    An image without annotations is all background if it looks empty, and is otherwise noted as left out.
    """
    labelled = [each for each in slices if not each.source.may_be_unlabelled]
    known = {id(each): goal for each, goal in zip(labelled, goals, strict=True)}
    scenes = [
        Scene(each.pixels, is_marked(np.ma.filled(known[id(each)], 0).view(np.uint8)))
        for each in labelled[:MOST_IMAGES]
    ]
    for each in (each for each in slices if each.source.may_be_unlabelled):
        if seems_empty(each.pixels, scenes):
            known[id(each)] = np.zeros(each.pixels.shape[:2], goals[0].dtype)
        else:
            sources.unpaired.append(f"{each.source.image} (it has no annotations, but does not look empty)")
    kept = [each for each in slices if id(each) in known]
    return kept, [known[id(each)] for each in kept]


def decide_classes(slices: list[Slice], options: Options) -> Classes:
    drawings = [each.goal.shapes for each in slices if isinstance(each.goal, Drawing) and not each.source.is_coco]
    counted = {} if word(options.labels) == "classes" else without_counters(drawings)
    if word(options.foreground) == word(options.background) == "auto":
        sides = {_saved_foreground(path) for path in {each.source.goal for each in slices}}
        options = options._replace(foreground=sides.pop() if len(sides) == 1 else None)
    goals, names = [each.marked(counted) for each in slices], [each.name for each in slices]
    classes = Classes(Legend(goals, names, [each.image for each in slices if each.image is not None]), options)
    if counted:
        classes.remarks.append("numbers at the ends of names only count objects (--labels classes keeps them)")
    return classes


def _saved_foreground(path: Path) -> str | None:
    """A mask that cbrshell saved says which tone is its foreground."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        mark = verified(file)
    return mark.foreground if mark else None


def read_goal(path: PathLike, options: Sequence[Any], image: Any, page: int | None) -> Array:
    """What `load_goal` does."""
    is_path = isinstance(image, str | os.PathLike)
    source = Sources([]).source(as_path(image) if is_path else None, as_path(path))
    with open_image(source) if is_path or image is None else nullcontext(OneImage(image)) as images:
        found = read_slice(source, images, page)
    classes = decide_classes([found], Options(*options))
    classes.keep_numbers_in_order()
    goal = classes.goal(0)
    if len(classes.groups) == 1 and _saved_foreground(source.goal) and shade(classes.legend.marks[0]) == "black":
        return ~goal  # a mask that is all foreground
    if found.number and len(classes.legend.marks) == 1:  # a blank slice of a stack is not painted
        goal = np.ma.array(goal, mask=np.ones(goal.shape, bool))
    return with_paint(goal, paint_for(classes))
