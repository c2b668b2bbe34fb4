"""Which part of a painted mask is the hole, and whether it was erased."""

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.files import load_goal
from cbrshell.images.writing import marked_foreground
from cbrshell.storage.files import PathLike
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

# The smaller part of a mask is plainly the hole if it has less than this share of the border,
BORDER = 1 / 4
# or less than this share of the pixels. Holes are more often painted light than dark.
SMALL = {"light": 1 / 6, "dark": 1 / 20}
RIM = 8  # pixels round a hole that show how opaque it should be
CLEARER = 0.9  # of the rim's usual alpha


def _read(path: PathLike, foreground: str) -> Array:
    goal = load_goal(path, foreground)
    if goal.dtype != bool or goal.ndim != 2:
        raise CbrError(f"{path} must be one picture in two tones, one for the hole and one for the rest")
    return np.ma.filled(goal, False)


def load_hole(path: PathLike, foreground: str = "auto") -> Array:
    """The hole that a mask marks, in the tone `foreground`. Where either tone could be meant, "auto" is refused."""
    if foreground == "auto":
        foreground = marked_foreground(path) or "auto"
    hole = _read(path, foreground)
    border = np.concatenate([hole[0], hole[-1], hole[:, 0], hole[:, -1]])
    if foreground != "auto" or border.mean() < BORDER:
        return hole
    tones = {tone: _read(path, tone) for tone in SMALL}
    if any(np.array_equal(hole, part) and part.mean() < SMALL[tone] for tone, part in tones.items()):
        return hole
    raise CbrError(
        f"the hole in {path} may be its light part, {tones['light'].mean():.0%} of the pixels, or its dark part, "
        f"{tones['dark'].mean():.0%}; say which with --foreground light or --foreground dark"
    )


def mended_alpha(alpha: Array, hole: Array) -> Array:
    """A hole that is much clearer than its rim was erased, and becomes as opaque. Other alpha stays as it is."""
    rim = alpha[cv2.dilate(hole.view(np.uint8), np.ones((2 * RIM + 1,) * 2, np.uint8)).view(bool) & ~hole]
    usual = np.quantile(rim, 0.5, method="higher")
    is_erased = np.mean(alpha[hole] < CLEARER * usual) > 2 * np.mean(rim < CLEARER * usual)
    return np.where(hole, np.maximum(alpha, usual), alpha) if is_erased else alpha
