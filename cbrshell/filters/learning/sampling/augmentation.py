"""Augmentation: how an example might look on another day. Learning from such copies makes a filter generalise.

Images are uint8 of shape (h, w) or (h, w, channels), and masks are bool of shape (h, w). A pair of numbers is a
range that is drawn from evenly, and the width of a blur is a Gaussian's standard deviation in pixels.
"""

import functools
import math

import numpy as np

from cbrshell.images.depth import channels_of
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

# Logarithms of factors. A single number is the most, either way.
ZOOM = 0.6
EXPOSURE, CONTRAST = (-0.5, 0.35), (-0.7, 0.6)
GRAFT_ZOOM, GRAFT_FADE = 0.5, 0.5
UNEVENNESS = 0.1  # of the light across a view
CAST = 0.03  # the standard deviation of each channel's gain

REFOCUSED, FOCUS_BLUR = 0.3, (0.6, 1.5)  # the share of views that are blurred or sharpened, and by what width
SHADED, SHADE = 0.3, (0, 0.2)  # the share that get a shadow, and half of the light that it takes
SHADE_SHARPNESS = (0, 3.5)  # the logarithm of its edge's slope: from a soft stain to a hard shadow
NOISE, GRAIN_BLURS = 8.0, (0.3, 0.5, 0.7, 0.9, 1.1)  # the most grain, in grey levels, and its widths
GRAIN_SIDE = 512

RIM = (7, 7)  # the disc by which a fault is widened, to take its soft edge along
GROUND_BLUR = 6  # averages the ground round a fault, and smooths away the host's texture under a graft
SEAM_BLUR, SPARED_BLUR = 1.5, 2  # a graft fades out at its edge, and near the host's own foreground
# Bleed-through is blurred by the page and faint: it has this power of the fault's contrast.
BLEED_BLUR, BLEED_STRENGTH = (0.7, 2.5), (0.1, 0.4)

# A cut-off edge, in pixels: how far from the middle, how wavy, how soft.
EDGE_DISTANCE, EDGE_WAVES, EDGE_SOFTNESS = (20, 60), (0, 8), (0.5, 3)
DARK_SURROUND, SURROUND_STRENGTH = 0.7, (0.4, 1)  # the share of surrounds that are dark, and how much they hide
HIDDEN = 0.1  # where a surround covers more than this, a fault can no longer be relied on to show

WIDE_BLUR = 3  # from this width on, two boxes stand in for a Gaussian, in a time that does not grow with it
_FLOOR = np.float32(4)  # added before taking ratios, so that black is not a division by zero


def _smooth_noise(shape: tuple[int, ...], knots: int, rng: "np.random.Generator") -> Array:
    """Gaussian noise on a grid of `knots` by `knots`, enlarged to `shape`."""
    return cv2.resize(rng.standard_normal((knots, knots), np.float32), shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _blurred(values: Array, width: float) -> Array:
    if width < WIDE_BLUR:
        return cv2.GaussianBlur(values, (int(5 * width + 2) | 1,) * 2, width)
    box = (int(6**0.5 * width) | 1,) * 2  # two of these are as wide
    return cv2.blur(cv2.blur(values, box), box)


def _light(shape: tuple[int, ...], rng: "np.random.Generator") -> Array:
    """The logarithm of an exposure that falls unevenly, at times with a stain or a shadow, soft or sharp."""
    light = rng.uniform(*EXPOSURE) + UNEVENNESS * rng.random() * _smooth_noise(shape, 3, rng)
    if rng.random() < SHADED:
        field = _smooth_noise(shape, int(rng.integers(2, 6)), rng) + 0.1 * rng.random() * _smooth_noise(shape, 24, rng)
        depth, level = rng.uniform(*SHADE), rng.random()
        sharpness = math.exp(rng.uniform(*SHADE_SHARPNESS))
        light += np.log(1 - depth * (1 + np.tanh((field - level) * sharpness)))
    return light


@functools.cache
def _grains() -> Array:
    """Noise of deviation 1, from fine to coarse. To cut a view's from these is much quicker than to draw it."""
    noise = np.random.default_rng(0).standard_normal((GRAIN_SIDE, GRAIN_SIDE), np.float32)
    grains = [_blurred(noise, width) for width in GRAIN_BLURS]
    return np.array([grain / grain.std() for grain in grains])


def _grain(shape: tuple[int, ...], rng: "np.random.Generator") -> Array:
    kind, top, left = (rng.random(3) * (len(GRAIN_BLURS), GRAIN_SIDE - shape[0], GRAIN_SIDE - shape[1])).astype(int)
    return _grains()[kind, top : top + shape[0], left : left + shape[1]]


def relit(image: Array, rng: "np.random.Generator", strength: float = 1) -> Array:
    """The image with another focus, contrast, light, colour cast and grain. `strength` lessens all but the focus."""
    if channels_of(image) not in (1, 3):  # each channel has its own stain and exposure
        return np.dstack([relit(plane, rng, strength) for plane in cv2.split(image)])
    if rng.random() < REFOCUSED:
        softening = rng.uniform(-1, 1)
        image = cv2.addWeighted(image, 1 - softening, _blurred(image, rng.uniform(*FOCUS_BLUR)), softening, 0)
    means, spreads = (column.ravel().tolist() for column in cv2.meanStdDev(image))
    contrast, light = math.exp(rng.uniform(*CONTRAST) * strength), np.exp(_light(image.shape, rng) * strength)
    # Never so much noise that it drowns a channel of low contrast.
    grain = _grain(image.shape, rng) * (min(NOISE, 2 + contrast * min(spreads)) * strength * rng.random())
    planes = []
    for plane, mean in zip(cv2.split(image), means, strict=True):
        cast = math.exp(rng.normal(0, CAST * strength))
        planes.append((plane * np.float32(contrast * cast) + (1 - contrast) * cast * mean) * light + grain)
    return _as_image(planes)


def _planes(image: Array) -> list[Array]:
    """Each channel in floats, above the floor. NumPy is slow over a last axis of three, so they are worked singly."""
    return [plane + _FLOOR for plane in cv2.split(image)]


def _as_image(planes: list[Array]) -> Array:
    return cv2.merge([cv2.convertScaleAbs(np.maximum(plane, 0)) for plane in planes])


def _reliefs(donor: Array, fault: Array) -> tuple[list[Array], Array]:
    """Each channel of the donor as a ratio to the ground round its fault, and the mask of the fault with a rim."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, RIM)
    near = cv2.dilate(fault.view(np.uint8), disc).astype(np.float32)
    clear = 1 - near
    weight, area, reliefs = _blurred(clear, GROUND_BLUR) + 0.01, float(clear.sum()), []
    for values in _planes(donor):
        ground = values * clear
        far_ground = (float(ground.sum()) + float(_FLOOR)) / (area + 1)  # for the middle of a wide fault
        reliefs.append(values * weight / (_blurred(ground, GROUND_BLUR) + 0.01 * far_ground))
    return reliefs, near


def _raised(values: Array, power: float) -> Array:
    return np.exp(np.log(values) * np.float32(power))  # several times as fast as NumPy's power


def grafted(host: Array, donor: Array, fault: Array, spared: Array, rng: "np.random.Generator") -> tuple[Array, Array]:
    """The host with the donor's `fault` set into it, outside `spared`, and how much of each pixel is the graft.

    The fault keeps its ratio to its own ground, so it takes on the host's light. A filter that sees one fault in many
    places cannot learn the place instead.
    """
    (reliefs, near), fading = _reliefs(donor, fault), math.exp(rng.uniform(-GRAFT_FADE, GRAFT_FADE))
    protection = np.minimum(4 * _blurred(spared.astype(np.float32), SPARED_BLUR), 1)
    cover = _blurred(near, SEAM_BLUR) * (1 - protection)
    planes = [
        own + cover * (_blurred(own, GROUND_BLUR) * _raised(relief, fading) - own) - _FLOOR
        for own, relief in zip(_planes(host), reliefs, strict=True)
    ]
    return _as_image(planes), cover


def with_bleed_through(host: Array, donor: Array, fault: Array, rng: "np.random.Generator") -> Array:
    """The host with a faint, blurred copy of the donor's fault, like ink that shows through a page: not foreground."""
    (reliefs, near), width, power = _reliefs(donor, fault), rng.uniform(*BLEED_BLUR), rng.uniform(*BLEED_STRENGTH)
    shades = (_raised(_blurred(1 + near * (relief - 1), width), power) for relief in reliefs)
    return _as_image([own * shade - _FLOOR for own, shade in zip(_planes(host), shades, strict=True)])


def cut_off(image: Array, rng: "np.random.Generator") -> tuple[Array, Array]:
    """The image with one side much darker or lighter, as where a part or a page ends, and the mask of that side."""
    angle, (down, across) = rng.uniform(0, 2 * np.pi), np.indices(image.shape[:2]) - len(image) / 2
    beyond = across * np.cos(angle) + down * np.sin(angle) - rng.uniform(*EDGE_DISTANCE)
    beyond += _smooth_noise(image.shape, int(rng.integers(3, 9)), rng) * rng.uniform(*EDGE_WAVES)
    cover = 0.5 + 0.5 * np.tanh(beyond / rng.uniform(*EDGE_SOFTNESS))
    surround = 0 if rng.random() < DARK_SURROUND else 255
    hiding = (cover * rng.uniform(*SURROUND_STRENGTH)).astype(np.float32)
    return _as_image([plane * (1 - hiding) + surround * hiding for plane in cv2.split(image)]), cover > HIDDEN
