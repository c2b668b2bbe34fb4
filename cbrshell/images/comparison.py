"""Comparing what was found with a goal."""

import numpy as np

from cbrshell.images.labels import BACKGROUND, FOREGROUND, UNPAINTED, as_labels, count_confusion
from cbrshell.images.paint import MAX_CLASSES
from cbrshell.support.arrays import Array
from cbrshell.support.checks import whole
from cbrshell.support.lazy import deferred

reconciling = deferred("cbrshell.images.goals.meaning.reconciling")


def f_measure(found: Array, goal: Array, label: int | str | None = None) -> float:
    """How well a mask matches a goal, from 0 to 1: the harmonic mean of precision and recall over painted pixels.

    For label images it is that of the class with that `label` or name, or else the mean over the classes that either
    holds, without the background.

    Example:
        (f-measure (f image) goal)
    """
    (found, goal), paint = reconciling.reconciled([found, goal])
    marks = as_labels(found, what="the mask")
    labels = as_labels(goal, marks.shape)
    is_painted = labels != UNPAINTED  # unpainted pixels are neither hits nor false alarms
    if label is not None:
        classes = [
            paint.label_of(label) if paint and isinstance(label, str) else whole("label", label, 0, MAX_CLASSES - 1)
        ]
    elif np.asarray(found).dtype == np.asarray(goal).dtype == bool:
        classes = [FOREGROUND]
    else:
        present = set(np.union1d(labels[is_painted], marks[is_painted]).tolist())
        classes = sorted(present - {BACKGROUND, UNPAINTED}) or [FOREGROUND]
    return float(np.mean([count_confusion((marks == one) & is_painted, labels == one).f_measure for one in classes]))
