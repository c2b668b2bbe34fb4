"""How an example might look on another day. Learning from such copies is what makes a filter generalise."""

import numpy as np

from cbrshell.errors import Array
from cbrshell.heavy import cv2

# Each range is of the logarithm of a factor.
ZOOM = 0.35
EXPOSURE, CONTRAST = (-0.5, 0.35), (-0.7, 0.6)
GRAFT_ZOOM, GRAFT_FADE = 0.5, 0.5
NOISE = 8.0  # the most, in grey levels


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
    return np.rint(values.clip(0, 255)).astype(np.uint8).reshape(image.shape)


def grafted(host: Array, donor: Array, fault: Array, spared: Array, rng: "np.random.Generator") -> tuple[Array, Array]:
    """The host with the donor's `fault` set into it, outside `spared`, and how much of each pixel is the graft.

    The fault keeps its ratio to its own ground, so it takes on the host's light. A filter that sees one fault in many
    places cannot learn the place instead.
    """
    own, given = (np.atleast_3d(image).astype(np.float32) + 4 for image in (host, donor))
    near = cv2.dilate(fault.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))).astype(np.float32)[
        ..., None
    ]
    clear = 1 - near
    far_ground = (given * clear).sum((0, 1)) / max(float(clear.sum()), 1)  # for the middle of a wide fault
    ground = (_blurred(given * clear, 6) + 0.01 * far_ground) / (_blurred(clear, 6) + 0.01)
    graft = _blurred(own, 6) * (given / ground) ** float(np.exp(rng.uniform(-GRAFT_FADE, GRAFT_FADE)))
    cover = _blurred(near, 1.5) * (1 - 4 * _blurred(spared[..., None].astype(np.float32), 2).clip(0, 0.25))
    return np.rint((own + cover * (graft - own) - 4).clip(0, 255)).astype(np.uint8).reshape(host.shape), cover[..., 0]
