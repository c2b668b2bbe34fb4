"""One mask against one goal: pixels and objects counted, and the errors drawn. Unpainted pixels count for nothing."""

from collections.abc import Sequence

import numpy as np

from cbrshell.filters.objects.detection import Candidates
from cbrshell.filters.objects.labelling import Objects, find_objects
from cbrshell.filters.objects.overlays import viewable
from cbrshell.filters.votes import vote_level
from cbrshell.images.depth import as_grey
from cbrshell.images.labels import BACKGROUND, UNPAINTED, is_marked
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

OVERLAP = 0.5  # objects are the same if their IoU is over this, so that none can match two
# Okabe and Ito's colours, which colour-blind people can tell apart.
RIGHT, MISSED, INVENTED, CONFUSED = (0, 158, 115), (86, 180, 233), (213, 94, 0), (240, 228, 66)


def count_pixels(marked: Array, goal: Array, labels: Sequence[int]) -> Array:
    """For each class, the pixels that it has in both, in the mask, and in the goal."""
    pairs = ((marked == label, goal == label) for label in labels)
    return np.array([[np.count_nonzero(each) for each in (own & true, own, true)] for own, true in pairs])


def count_at_thresholds(found: Candidates, goal: Array, labels: Sequence[int], thresholds: Sequence[float]) -> Array:
    """`count_pixels` at each of some rising thresholds."""
    levels, is_painted = np.array([*map(vote_level, thresholds)]), goal != UNPAINTED

    def above(chosen: Array) -> Array:
        passed = np.bincount(np.searchsorted(levels, found.votes[chosen]), minlength=len(levels) + 1)
        return np.cumsum(passed[::-1])[::-1][1:]

    pairs = (((found.classes == label) & is_painted, goal == label) for label in labels)
    counts = [[above(own & true), above(own), [np.count_nonzero(true)] * len(levels)] for own, true in pairs]
    return np.moveaxis(np.array(counts), 2, 0)


def count_objects(own: Objects, true: Objects, labels: Sequence[int]) -> Array:
    """For each class, the objects that are in both, in the mask, and in the goal."""
    is_shared = (own.labels > 0) & (true.labels > 0)
    pairs = (own.labels[is_shared] - np.int64(1)) * len(true.classes) + true.labels[is_shared] - 1
    pairs, shared = np.unique(pairs, return_counts=True)
    one, other = np.divmod(pairs, max(len(true.classes), 1))
    is_same = shared > OVERLAP * (own.areas[one] + true.areas[other] - shared)
    matched = own.classes[one[is_same & (own.classes[one] == true.classes[other])]]
    return np.array(
        [[np.count_nonzero(each == label) for each in (matched, own.classes, true.classes)] for label in labels]
    )


def compare(
    classes: Array, goal: Array, cells: Array | None, labels: Sequence[int], split: bool, min_area: int | None
) -> tuple[Array, Array]:
    """The mask as it is judged, and for each class `count_pixels` and then `count_objects`."""
    if min_area:  # as `apply` would, and before the goal's strokes cut the objects up
        classes = classes * (find_objects(classes, split, min_area).labels > 0)
    classes = classes * (goal != UNPAINTED)
    if len(labels) == 1:
        classes *= classes == labels[0]
    own = find_objects(classes, split, None if min_area is None else 0)
    true = find_objects(goal * is_marked(goal), split, 0, cells)
    return classes, np.hstack([count_pixels(classes, goal, labels), count_objects(own, true, labels)])


def error_picture(image: Array, marked: Array, goal: Array) -> Array:
    """The 8-bit image, dimmed and grey, with what is right tinted and the errors in full colour."""
    picture = cv2.cvtColor(as_grey(viewable(image)) // 2, cv2.COLOR_GRAY2RGB)
    is_wanted = is_marked(goal)
    picture[is_wanted & (marked == goal)] += np.array(RIGHT, np.uint8) // 2
    picture[is_wanted & (marked != goal)] = CONFUSED
    picture[is_wanted & (marked == BACKGROUND)] = MISSED
    picture[(goal == BACKGROUND) & (marked != BACKGROUND)] = INVENTED
    return picture
