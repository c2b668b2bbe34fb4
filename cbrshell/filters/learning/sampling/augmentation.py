"""How an example might look on another day. Learning from such copies is what makes a filter generalise."""

import numpy as np

from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

# Each range is of the logarithm of a factor.
ZOOM = 0.6
EXPOSURE, CONTRAST = (-0.5, 0.35), (-0.7, 0.6)
GRAFT_ZOOM, GRAFT_FADE = 0.5, 0.5
NOISE = 8.0  # the most, in grey levels
_FLOOR = np.float32(4)  # added before taking ratios, so that black is not a division by zero


def _smooth_noise(shape: tuple[int, ...], knots: int, rng: "np.random.Generator") -> Array:
    return cv2.resize(rng.standard_normal((knots, knots), np.float32), shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _blurred(values: Array, width: float) -> Array:
    return cv2.GaussianBlur(values, (0, 0), width).reshape(values.shape)


def _light(shape: tuple[int, ...], rng: "np.random.Generator") -> Array:
    """An exposure that falls unevenly, at times with a stain or a shadow whose edge is soft or sharp."""
    light = np.exp(rng.uniform(*EXPOSURE) + 0.1 * rng.random() * _smooth_noise(shape, 3, rng))
    if rng.random() < 0.3:
        field = _smooth_noise(shape, int(rng.integers(2, 6)), rng) + 0.1 * rng.random() * _smooth_noise(shape, 24, rng)
        light *= 1 - rng.uniform(0, 0.2) * (1 + np.tanh((field - rng.random()) * float(np.exp(rng.uniform(0, 3.5)))))
    return light[..., None]


def relit(image: Array, rng: "np.random.Generator") -> Array:
    """The image with another focus, contrast, light, colour cast and grain."""
    values = np.atleast_3d(image).astype(np.float32)
    if rng.random() < 0.3:
        values += rng.uniform(-1, 1) * (_blurred(values, rng.uniform(0.6, 1.5)) - values)
    mean = values.mean((0, 1))
    cast = np.exp(rng.normal(0, 0.03, len(mean))).astype(np.float32)
    values = ((values - mean) * float(np.exp(rng.uniform(*CONTRAST))) + mean) * _light(image.shape, rng) * cast
    grain = _blurred(rng.standard_normal((*image.shape[:2], 1), np.float32), rng.uniform(0.2, 1.2))
    # Never so much noise that it drowns an image of low contrast.
    values += grain * (min(NOISE, 2 + float(values.std())) * rng.random() / float(grain.std()))
    return _as_bytes(values, image.shape)


def _as_bytes(values: Array, shape: tuple[int, ...]) -> Array:
    return np.rint(values.clip(0, 255)).astype(np.uint8).reshape(shape)


def _relief(donor: Array, fault: Array) -> tuple[Array, Array]:
    """The donor as a ratio to the ground round its fault, and the mask of the fault with a rim."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
    near = cv2.dilate(fault.view(np.uint8), disc).astype(np.float32)[..., None]
    values, clear = np.atleast_3d(donor) + _FLOOR, 1 - near
    far_ground = (values * clear).sum((0, 1)) / max(float(clear.sum()), 1)  # for the middle of a wide fault
    return values * (_blurred(clear, 6) + 0.01) / (_blurred(values * clear, 6) + 0.01 * far_ground), near


def grafted(host: Array, donor: Array, fault: Array, spared: Array, rng: "np.random.Generator") -> tuple[Array, Array]:
    """The host with the donor's `fault` set into it, outside `spared`, and how much of each pixel is the graft.

    The fault keeps its ratio to its own ground, so it takes on the host's light. A filter that sees one fault in many
    places cannot learn the place instead.
    """
    own, (relief, near) = np.atleast_3d(host) + _FLOOR, _relief(donor, fault)
    graft = _blurred(own, 6) * relief ** float(np.exp(rng.uniform(-GRAFT_FADE, GRAFT_FADE)))
    cover = _blurred(near, 1.5) * (1 - 4 * _blurred(spared[..., None].astype(np.float32), 2).clip(0, 0.25))
    return _as_bytes(own + cover * (graft - own) - _FLOOR, host.shape), cover[..., 0]


def haunted(host: Array, donor: Array, fault: Array, rng: "np.random.Generator") -> Array:
    """The host with a faint, blurred ghost of the donor's fault, like ink that shows through a page: not foreground."""
    relief, near = _relief(donor, fault)
    ghost = _blurred(1 + near * (relief - 1), rng.uniform(0.7, 2.5)) ** rng.uniform(0.1, 0.4)
    return _as_bytes((np.atleast_3d(host) + _FLOOR) * ghost - _FLOOR, host.shape)


def cut_off(image: Array, rng: "np.random.Generator") -> tuple[Array, Array]:
    """The image with one side much darker or lighter, as where a part or a page ends, and the mask of that side."""
    angle, (down, across) = rng.uniform(0, 2 * np.pi), np.indices(image.shape[:2]) - len(image) / 2
    beyond = across * np.cos(angle) + down * np.sin(angle) - rng.uniform(20, 60)
    beyond += _smooth_noise(image.shape, int(rng.integers(3, 9)), rng) * rng.uniform(0, 8)
    cover = 0.5 + 0.5 * np.tanh(beyond / rng.uniform(0.5, 3))
    values, surround = np.atleast_3d(image).astype(np.float32), 0 if rng.random() < 0.7 else 255
    return _as_bytes(values + cover[..., None] * rng.uniform(0.4, 1) * (surround - values), image.shape), cover > 0.1
