"""Turning users' files into goals.

`pairs` finds each image's goal. `pictures` and `annotations` read a goal's marks, and `meaning` decides, once for all
goals, which marks are classes. `reading` does all that in turn.
"""

from cbrshell.images.goals.meaning.classes import LABELS
from cbrshell.images.goals.meaning.reconciling import reconciled, with_paint
from cbrshell.images.goals.reading import LabelledImages, read_examples, read_goal

__all__ = ["LABELS", "LabelledImages", "read_examples", "read_goal", "reconciled", "with_paint"]
