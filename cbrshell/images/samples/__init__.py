"""Pictures to try things on. CREDITS.md beside this file says where the photographs come from."""

from pathlib import Path

import numpy as np

from cbrshell.images.files import load_image
from cbrshell.images.scaling import as_bytes
from cbrshell.jobs import streams
from cbrshell.support.arrays import Array
from cbrshell.support.checks import choice, whole
from cbrshell.support.lazy import cv2

NAMES = ("brick", "grass", "gravel")
PETAL_COLOURS = np.array([(210, 40, 60), (50, 90, 200), (140, 60, 170), (235, 120, 30)])


def sample(name: str) -> Array:
    """A CC0 photograph of 256x256 grey pixels: "brick", "grass" or "gravel".

    Example:
        (show (sample "gravel"))
    """
    return load_image(Path(__file__).with_name(f"{choice('the sample', name, NAMES)}.png"))


def _word(rng: "np.random.Generator", letters: int) -> Array:
    """A pen's path through a word of loops and arches, each about 1 wide."""
    time = np.linspace(0, letters, 40 * letters)
    heights, loops = (
        np.interp(time, np.arange(letters) + 0.5, values)
        for values in (rng.choice([0.8, 0.9, 1.1, 2.3, -1.2], letters), rng.uniform(0.05, 0.45, letters))
    )
    rise = heights * (1 - np.cos(2 * np.pi * time)) / 2
    return np.column_stack([time + loops * np.sin(2 * np.pi * time) + 0.3 * rise, -rise])


def cheque(ground: Array | None = None, seed: streams.Seed = None) -> tuple[Array, Array]:
    """Made-up handwriting on a textured ground, as on the paper's bank cheques: #(image goal).

    Example:
        (setv [image goal] (cheque (sample "gravel")))
    """
    rng = streams.generator(seed)
    ground = sample("gravel") if ground is None else as_bytes(ground)
    ground = np.rot90(ground, 2 * int(rng.integers(2)))[:: rng.choice([-1, 1])]
    ink: Array = np.zeros(ground.shape[:2], np.uint8)
    for line in range(44, len(ink) - 20, 60):
        left = rng.uniform(8, 20)
        while left < ink.shape[1] - 50:
            path = _word(rng, int(rng.integers(3, 7))) * 17 + (left, line + rng.normal(0, 2))
            cv2.polylines(ink, [np.rint(path * 16).astype(np.int32)], False, 255, 2, cv2.LINE_AA, 4)
            left = path[:, 0].max() + 14
    cover = (ink / 255).reshape(ink.shape + (1,) * (ground.ndim - 2))
    paper = 95 + 0.65 * ground  # the ground's dark parts are as dark as the ink, so no threshold will do
    image = paper + cover * (0.3 * paper + 55 + rng.normal(0, 4, cover.shape) - paper)
    return np.rint(image.clip(0, 255)).astype(np.uint8), ink > 127


def flowers(n: int = 300, seed: streams.Seed = None) -> Array:
    """Made-up flowers to imitate: `n` colour pictures of 16x16 pixels, with three to six petals.

    Example:
        (show (flowers 16))
    """
    rng, count = streams.generator(seed), whole("n", n, 1, 100_000)
    pictures = [_flower(rng) for _ in range(count)]
    return np.array([cv2.resize(picture, (16, 16), interpolation=cv2.INTER_AREA) for picture in pictures])


def _flower(rng: "np.random.Generator") -> Array:
    """Drawn four times too large. Its petals' colour goes with their number, which is a rule to be found."""
    kind = rng.integers(len(PETAL_COLOURS))
    down, across = np.ogrid[-1:1:64j, -1:1:64j]
    radius, angle = np.hypot(down, across), np.arctan2(down, across) + rng.uniform(0, 2 * np.pi)
    outline = rng.uniform(0.75, 1) * (1 - rng.uniform(0.55, 0.8) * np.sin((3 + kind) * angle / 2) ** 2)
    picture = np.full((64, 64, 3), 255, np.uint8)
    picture[radius < outline] = (PETAL_COLOURS[kind] + rng.normal(0, 18, 3)).clip(0, 255)
    picture[radius < rng.uniform(0.15, 0.3)] = (250, rng.uniform(170, 230), 30)
    return picture
