"""What the images show of their marks, where the goals alone could mean two things."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cbrshell.images.goals.pictures.census import scattered, windows
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

SAMPLE = 2000  # pixels of a mark, in each image
MOST_IMAGES = 8
MOST_PIXELS = 4_000_000  # of a goal, that are searched for a mark or for its pieces
PATCH = 3  # pixels on a side
RIM = 3  # pixels from a mark's outline to where its surroundings are looked at
SPECK = 0.1  # of a label's largest piece: a smaller one is a fragment
BRUSH, BRUSHES_ACROSS = 11, 40  # the widest usual brush: in pixels, and in a large image
BINS = 32
QUARTILES = (0.25, 0.5, 0.75)
TWIN = 0.5  # interquartile ranges: marks whose looks reach each other within so many can hardly be told apart
SAME_HUE = 0.5  # a cosine
TINY = 1e-12  # in place of a spread of 0
FEW_OBJECTS = 0.1  # of the share of object-like pixels that labelled images have beyond that of their background


class Scene(NamedTuple):
    image: Array
    places: Array  # uint8, (h, w): of each pixel's mark


def _traits(image: Array, spots: Array) -> Array:
    """Each channel's level at the spots, and its roughness down and across, in shape (spots, 3 * channels)."""
    patches = windows(np.atleast_3d(image), spots, PATCH).astype(np.float32)
    squares = patches.reshape(len(spots), PATCH, PATCH, patches.shape[-1])
    return np.hstack([patches.mean(1), *(np.abs(np.diff(squares, axis=axis)).mean((1, 2)) for axis in (1, 2))])


def _spots(places: Array, place: int) -> Array:
    rows = np.arange(0, len(places), 1 + places.size // MOST_PIXELS)
    found = np.flatnonzero(places[rows] == place)
    found = found[scattered(len(found), SAMPLE)]
    return rows[found // places.shape[1]] * places.shape[1] + found % places.shape[1]


def _gathered(scenes: Sequence[Scene], place: int) -> Array:
    return np.vstack([_traits(image, _spots(places, place)) for image, places in scenes])


def standing_out(scenes: Sequence[Scene], place: int, ground: int) -> float:
    """How far a mark's pixels differ from those of the `ground` just beside it, in standard deviations.

    An outline follows something in the image. A stroke on the background does not, so it gives nearly 0.
    """
    differences = []
    for image, places in scenes:
        spots = _spots(places, place)
        side = 2 * RIM + 1
        is_ground = windows(places, spots, side) == ground
        for down, right in ((-RIM, 0), (RIM, 0), (0, -RIM), (0, RIM)):
            inside = spots[is_ground[:, side**2 // 2 + down * side + right]]
            height, width = places.shape
            rows = (inside // width + 2 * down).clip(0, height - 1)
            outside = rows * width + (inside % width + 2 * right).clip(0, width - 1)
            is_beside = places.flat[outside] == ground
            pair = [_traits(image, found[is_beside]) for found in (inside, outside)]
            differences.append(pair[0] - pair[1])
    apart = np.vstack(differences)
    if len(apart) < BINS:
        return np.inf
    effects = np.abs(apart.mean(0)) / np.maximum(apart.std(0), TINY)
    return float(effects.max() - PATCH / len(apart) ** 0.5)  # less what chance gives, since the patches overlap


def likest(scenes: Sequence[Scene], places: list[int], ground: int) -> int:
    """Which of the marks looks most like the bulk of the `ground`."""
    bulk = _gathered(scenes, ground)
    samples = [_gathered(scenes, place) for place in places]
    scale = np.vstack([bulk, *samples]).std(0) + TINY
    gaps = [
        np.abs((np.median(each, 0) - np.median(bulk, 0)) / scale).sum() if len(each) else np.inf for each in samples
    ]
    return places[int(np.argmin(gaps))]


class Likeness(NamedTuple):
    """How some marks compare in the images."""

    variety: float  # how much their looks vary, over how far they are from the ground's; one kind of object has little
    twins: float  # the share of them that can hardly be told from another
    are_of_one_hue: bool  # they differ from the ground in the same way, only more or less


def likeness(scenes: Sequence[Scene], places: list[int], ground: int) -> Likeness:
    """Marks are compared within each image where they can be, since images differ in their light."""
    found = [each for scene in scenes if (each := _likeness([scene], places, ground))]
    if not found:
        return _likeness(scenes, places, ground) or Likeness(np.inf, 0, False)
    varieties, twins, hues = zip(*found, strict=True)
    return Likeness(float(np.median(varieties)), float(np.mean(twins)), any(hues))


def _likeness(scenes: Sequence[Scene], places: list[int], ground: int) -> Likeness | None:
    base, samples = _gathered(scenes, ground), [each for place in places if len(each := _gathered(scenes, place))]
    if len(samples) < 2 or not len(base):
        return None
    low, looks, high = np.stack([np.quantile(each, QUARTILES, axis=0) for each in samples], 1) - np.median(base, 0)
    usual = np.median(looks, 0)
    variety = np.linalg.norm(looks - usual, axis=1).mean() / max(float(np.linalg.norm(usual)), TINY)
    reach = TWIN * (high - low)
    are_twins = (np.abs(looks[:, None] - looks) <= reach[:, None] + reach).all(2)
    levels = looks[:, : looks.shape[1] // 3]  # without the roughnesses
    hues = levels / np.linalg.norm(levels, axis=1, keepdims=True).clip(TINY)
    return Likeness(float(variety), float(np.mean(are_twins.sum(1) > 1)), bool((hues @ hues.T).min() > SAME_HUE))


def is_one_piece(places: Array, place: int) -> bool:
    step = 1 + int((places.size / MOST_PIXELS) ** 0.5)
    areas = cv2.connectedComponentsWithStats((places[::step, ::step] == place).view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return bool(np.count_nonzero(areas > SPECK * areas.max(initial=0)) <= 1)


def is_narrow(is_marked: Array) -> bool:
    """Whether a brush could have left it."""
    width = max(BRUSH, len(is_marked) // BRUSHES_ACROSS)
    inner = cv2.erode(is_marked.view(np.uint8), np.ones((width, width), np.uint8))
    return bool(np.count_nonzero(inner) < SPECK * np.count_nonzero(is_marked))


def seems_empty(image: Array, scenes: Sequence[Scene]) -> bool:
    """Whether an image has hardly more that looks like the objects of `scenes` than their background, 0, has."""
    alike = [scene for scene in scenes if scene.image.shape[2:] == image.shape[2:]]
    everywhere = [(each, scattered(places.size, SAMPLE * 5), places) for each, places in alike]
    if not alike:
        return False
    traits = np.vstack([_traits(each, spots) for each, spots, _ in everywhere])
    is_object = np.concatenate([places.flat[spots] > 0 for _, spots, places in everywhere])
    own = _traits(image, scattered(image.shape[0] * image.shape[1], SAMPLE * 5))
    if is_object.all() or not is_object.any():
        return False
    best = np.argmax(np.abs(traits[is_object].mean(0) - traits[~is_object].mean(0)) / (traits.std(0) + TINY))
    edges = np.linspace(traits[:, best].min(), traits[:, best].max(), BINS)
    bins = np.digitize(traits[:, best], edges)
    is_like = np.bincount(bins, 2.0 * is_object - 1, BINS + 1) > 0
    chance = is_like[bins[~is_object]].mean()
    return bool(
        is_like[np.digitize(own[:, best], edges)].mean() < chance + FEW_OBJECTS * (is_like[bins].mean() - chance)
    )
