"""Looking at goals that were loaded without their images, once those are at hand."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import as_image
from cbrshell.images.goals.marks import Marked, areas_of
from cbrshell.images.goals.meaning.classes import Classes, Options
from cbrshell.images.goals.meaning.legend import Legend
from cbrshell.storage.annotated import carried_paint


def check_classes(images: Sequence[Any], goals: Sequence[Any]) -> None:
    """Refuse goals whose images show that their classes are only strokes on nothing, or objects of one class."""
    paints = [carried_paint(goal) for goal in goals]
    if not any(getattr(paint, "is_unchecked", False) for paint in paints):
        return
    if not all(hasattr(paint, "legend") for paint in paints) or any(map(np.ma.is_masked, goals)):
        return
    places = [np.ascontiguousarray(goal, np.uint8) for goal in goals]
    marked = [
        Marked(paint.legend, own, areas_of(own, len(paint.legend))) for paint, own in zip(paints, places, strict=True)
    ]
    names = [f"goal {number + 1}" for number in range(len(goals))]
    classes = Classes(Legend(marked, names, [as_image(image) for image in images]), Options())
    if classes.are_instances or classes.unpainted:
        ground = classes.legend.listed(classes.unpainted)
        found, other = (
            ("each label is one object", ":labels :classes")
            if classes.are_instances
            else (f"{ground} is unpainted", ":unpainted :none")
        )
        raise CbrError(
            f"the goals were loaded as classes, but their images suggest that {found}; give load-goal its :image "
            f"to have it so, or {other} to keep the classes"
        )
