"""Augmentation: how an example might look on another day. Learning from such copies makes a filter generalise.

Images are uint8 of shape (h, w) or (h, w, channels), and masks are bool of shape (h, w). A pair of numbers is a
range that is drawn from evenly, and the width of a blur is a Gaussian's standard deviation in pixels.
"""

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
NOISE, GRAIN_BLUR = 8.0, (0.2, 1.2)  # the most grain, in grey levels, and its width

RIM = (7, 7)  # the disc by which a fault is widened, to take its soft edge along
GROUND_BLUR = 6  # averages the ground round a fault, and smooths away the host's texture under a graft
SEAM_BLUR, SPARED_BLUR = 1.5, 2  # a graft fades out at its edge, and near the host's own foreground
# Bleed-through is blurred by the page and faint: it has this power of the fault's contrast.
BLEED_BLUR, BLEED_STRENGTH = (0.7, 2.5), (0.1, 0.4)

# A cut-off edge, in pixels: how far from the middle, how wavy, how soft.
EDGE_DISTANCE, EDGE_WAVES, EDGE_SOFTNESS = (20, 60), (0, 8), (0.5, 3)
DARK_SURROUND, SURROUND_STRENGTH = 0.7, (0.4, 1)  # the share of surrounds that are dark, and how much they hide
HIDDEN = 0.1  # where a surround covers more than this, a fault can no longer be relied on to show

_FLOOR = np.float32(4)  # added before taking ratios, so that black is not a division by zero


def _smooth_noise(shape: tuple[int, ...], knots: int, rng: "np.random.Generator") -> Array:
    """Gaussian noise on a grid of `knots` by `knots`, enlarged to `shape`."""
    return cv2.resize(rng.standard_normal((knots, knots), np.float32), shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _blurred(values: Array, width: float) -> Array:
    return cv2.GaussianBlur(values, (0, 0), width).reshape(values.shape)


def _light(shape: tuple[int, ...], rng: "np.random.Generator") -> Array:
    """An exposure that falls unevenly, at times with a stain or a shadow whose edge is soft or sharp."""
    light = np.exp(rng.uniform(*EXPOSURE) + UNEVENNESS * rng.random() * _smooth_noise(shape, 3, rng))
    if rng.random() < SHADED:
        field = _smooth_noise(shape, int(rng.integers(2, 6)), rng) + 0.1 * rng.random() * _smooth_noise(shape, 24, rng)
        depth, level = rng.uniform(*SHADE), rng.random()
        sharpness = float(np.exp(rng.uniform(*SHADE_SHARPNESS)))
        light *= 1 - depth * (1 + np.tanh((field - level) * sharpness))
    return light[..., None]


def relit(image: Array, rng: "np.random.Generator", strength: float = 1) -> Array:
    """The image with another focus, contrast, light, colour cast and grain. `strength` lessens all but the focus."""
    if channels_of(image) not in (1, 3):  # each channel has its own stain and exposure
        return np.dstack([relit(plane, rng, strength) for plane in cv2.split(image)])
    values = np.atleast_3d(image).astype(np.float32)
    if rng.random() < REFOCUSED:
        values += rng.uniform(-1, 1) * (_blurred(values, rng.uniform(*FOCUS_BLUR)) - values)
    mean = values.mean((0, 1))
    cast = np.exp(rng.normal(0, CAST * strength, len(mean))).astype(np.float32)
    contrast = float(np.exp(rng.uniform(*CONTRAST) * strength))
    values = ((values - mean) * contrast + mean) * _light(image.shape, rng) ** strength * cast
    grain = _blurred(rng.standard_normal((*image.shape[:2], 1), np.float32), rng.uniform(*GRAIN_BLUR))
    # Never so much noise that it drowns a channel of low contrast.
    spread = min(float(plane.std()) for plane in np.moveaxis(values, 2, 0))
    values += grain * (min(NOISE, 2 + spread) * strength * rng.random() / float(grain.std()))
    return _as_bytes(values, image.shape)


def _as_bytes(values: Array, shape: tuple[int, ...]) -> Array:
    return np.rint(values.clip(0, 255)).astype(np.uint8).reshape(shape)


def _relief(donor: Array, fault: Array) -> tuple[Array, Array]:
    """The donor as a ratio to the ground round its fault, and the mask of the fault with a rim."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, RIM)
    near = cv2.dilate(fault.view(np.uint8), disc).astype(np.float32)[..., None]
    values, clear = np.atleast_3d(donor) + _FLOOR, 1 - near
    far_ground = (values * clear).sum((0, 1)) / max(float(clear.sum()), 1)  # for the middle of a wide fault
    weight = _blurred(clear, GROUND_BLUR) + 0.01
    weighted_ground = _blurred(values * clear, GROUND_BLUR) + 0.01 * far_ground
    return values * weight / weighted_ground, near


def grafted(host: Array, donor: Array, fault: Array, spared: Array, rng: "np.random.Generator") -> tuple[Array, Array]:
    """The host with the donor's `fault` set into it, outside `spared`, and how much of each pixel is the graft.

    The fault keeps its ratio to its own ground, so it takes on the host's light. A filter that sees one fault in many
    places cannot learn the place instead.
    """
    own, (relief, near) = np.atleast_3d(host) + _FLOOR, _relief(donor, fault)
    graft = _blurred(own, GROUND_BLUR) * relief ** float(np.exp(rng.uniform(-GRAFT_FADE, GRAFT_FADE)))
    protection = (4 * _blurred(spared[..., None].astype(np.float32), SPARED_BLUR)).clip(0, 1)
    cover = _blurred(near, SEAM_BLUR) * (1 - protection)
    return _as_bytes(own + cover * (graft - own) - _FLOOR, host.shape), cover[..., 0]


def with_bleed_through(host: Array, donor: Array, fault: Array, rng: "np.random.Generator") -> Array:
    """The host with a faint, blurred copy of the donor's fault, like ink that shows through a page: not foreground."""
    relief, near = _relief(donor, fault)
    shade = _blurred(1 + near * (relief - 1), rng.uniform(*BLEED_BLUR)) ** rng.uniform(*BLEED_STRENGTH)
    return _as_bytes((np.atleast_3d(host) + _FLOOR) * shade - _FLOOR, host.shape)


def cut_off(image: Array, rng: "np.random.Generator") -> tuple[Array, Array]:
    """The image with one side much darker or lighter, as where a part or a page ends, and the mask of that side."""
    angle, (down, across) = rng.uniform(0, 2 * np.pi), np.indices(image.shape[:2]) - len(image) / 2
    beyond = across * np.cos(angle) + down * np.sin(angle) - rng.uniform(*EDGE_DISTANCE)
    beyond += _smooth_noise(image.shape, int(rng.integers(3, 9)), rng) * rng.uniform(*EDGE_WAVES)
    cover = 0.5 + 0.5 * np.tanh(beyond / rng.uniform(*EDGE_SOFTNESS))
    values, surround = np.atleast_3d(image).astype(np.float32), 0 if rng.random() < DARK_SURROUND else 255
    mixed = values + cover[..., None] * rng.uniform(*SURROUND_STRENGTH) * (surround - values)
    return _as_bytes(mixed, image.shape), cover > HIDDEN
