"""How near colours are to tones, and to their blends. Colours are floats from 0 to 255, in the last axis."""

import itertools

import numpy as np

from cbrshell.images.goals.marks import LUMA
from cbrshell.support.arrays import Array

FEW = 4  # tones; the blends of three of more than these are nearly all colours
BLEED = 0.55  # of the difference of two tones' hues: how far JPEG, which blurs hue more than lightness, strays
CLIPPING = 0.3  # of that: how much further it strays where such a colour is beyond what RGB holds
OVERSHOOT = 0.15  # of the difference of their lightnesses: how far JPEG rings beyond them
GAMMA = 2.2  # some editors blend in linear light


def distances(colours: Array, origin: Array) -> Array:
    return np.linalg.norm(colours - origin, axis=-1)


def along(colours: Array, near: Array, far: Array) -> Array:
    """How much of `far` there is in the blend with `near` that is most like each colour."""
    span = far - near
    return (((colours - near) * span).sum(-1) / np.maximum((span * span).sum(-1), 1)).clip(0, 1)


def off_line(colours: Array, near: Array, far: Array) -> Array:
    """How far each colour is from any blend of two others."""
    return distances(colours, near + along(colours, near, far)[..., None] * (far - near))


def off_blend(colours: Array, near: Array, far: Array) -> Array:
    """The same, whether the blend was made of levels or of light."""
    middle = ((near**GAMMA + far**GAMMA) / 2) ** (1 / GAMMA)
    return np.min([off_line(colours, *ends) for ends in ((near, far), (near, middle), (middle, far))], axis=0)


def off_blends(colours: Array, tones: Array) -> Array:
    """How far each colour is from the blends of two tones or, where they are few, of three."""
    gaps = [np.full(len(colours), np.inf)]
    for one, other in itertools.combinations(tones, 2):
        gaps.append(off_blend(colours, one, other))
        gaps += [off_line(colours, third, (one + other) / 2) for third in tones if len(tones) <= FEW]
    return np.min(gaps, axis=0)


def off_jpeg(colours: Array, near: Array, far: Array) -> Array:
    """How far each colour is from the lightness of one blend with the hue of another, as JPEG mixes them."""
    lumas = [(each @ LUMA)[..., None] for each in (colours, near, far)]
    chromas = [each - luma for each, luma in zip((colours, near, far), lumas, strict=True)]
    beyond = (off_line(*lumas) - OVERSHOOT * np.abs(lumas[1] - lumas[2])).clip(0) * 3**0.5  # in three channels
    return np.hypot(off_line(*chromas), beyond) - CLIPPING * bleed(near, far)


def bleed(near: Array, far: Array) -> float:
    """How far JPEG may take the edge between two tones from their blends."""
    return BLEED * float(distances(far - near, (far - near).mean()))


def nearest(colours: Array, tones: Array) -> tuple[Array, Array]:
    """The nearest tone to each colour, and its distance."""
    places, gaps = np.zeros(len(colours), np.uint8), distances(colours, tones[0])
    for place, tone in enumerate(tones[1:], 1):
        gap = distances(colours, tone)
        places[gap < gaps] = place
        gaps = np.minimum(gap, gaps)
    return places, gaps
