"""Which kind of picture a goal is: a plain one, a painted copy of its image or, by mistake, the image."""

from contextlib import suppress

import numpy as np

from cbrshell.images.formats.stack import Raw
from cbrshell.images.goals.marks import SMALL, Marked
from cbrshell.images.goals.pictures.census import scattered, windows
from cbrshell.images.goals.pictures.overpainting import is_copy, read_overpainted
from cbrshell.images.goals.pictures.plain import in_eight_bits, read_picture
from cbrshell.images.goals.pictures.tones import NotAGoal
from cbrshell.images.paint import MAX_CLASSES
from cbrshell.support.arrays import Array

MANY_LEVELS = 16  # more than a mask has
SPECKLED = 0.002  # a share of the pixels: a mask has fewer speckles


def plain_or_overpainted(raw: Raw, image: Array | None, is_jpeg: bool) -> Marked:
    pixels, alpha = (raw.pixels[..., :-1], raw.pixels[..., -1]) if raw.has_alpha else (raw.pixels, None)
    pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
    if image is None or pixels.shape[2:] not in ((), (3,)) or (alpha is not None and alpha.min() < alpha.max()):
        return read_picture(pixels, alpha, raw.palette, is_jpeg)

    def copy() -> Array:
        return in_eight_bits(pixels) if raw.palette is None else raw.palette[:, :3][pixels]

    try:
        plain = read_picture(pixels, alpha, raw.palette, is_jpeg)
    except NotAGoal:
        return read_overpainted(copy(), image)
    if not plain.is_exact and is_copy(copy(), image):  # a dark photograph, or a white page, passes for plain
        with suppress(NotAGoal):
            overpainted = read_overpainted(copy(), image)
            return overpainted if len(overpainted.marks) > 1 else plain
    return plain


def are_swapped(pixels: Array, marked: Marked, image: Array) -> bool:
    """A dark photograph has so few levels that it passes for labels, but it is speckled with noise."""
    levels = _levels(image)
    if levels > MAX_CLASSES:
        return False
    if not marked.is_exact and levels <= 2 and _levels(pixels) > MANY_LEVELS:
        return True
    is_dark = pixels.max() < SMALL
    return bool(is_dark and _levels(pixels) > levels + 1 and _speckles(pixels) > SPECKLED > _speckles(image))


def _speckles(pixels: Array) -> float:
    """The share of pixels that are unlike all their neighbours, or all but one, in the first channel."""
    near = windows(np.atleast_3d(pixels)[..., 0], scattered(pixels.shape[0] * pixels.shape[1]), 3)
    return float(np.mean((near == near[:, 4:5]).sum(1) <= 2))


def _levels(pixels: Array) -> int:
    """About how many values the first channel takes."""
    values = np.atleast_3d(pixels)[..., 0]
    return len(np.unique(values[np.unravel_index(scattered(values.size), values.shape)]))
