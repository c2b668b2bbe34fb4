"""Examples of any depth in the 256 levels that the critics work in, and the way back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import DEPTHS, DTYPES, as_image, channels_of, depth_of, split_alpha
from cbrshell.images.scaling import Scaling, rescale
from cbrshell.support.arrays import Array

MOST_CHANNELS = 4


def as_photograph(image: Any) -> Array:
    """Grey or RGB, with or without alpha as its last channel."""
    pixels = as_image(image)
    if channels_of(pixels) > MOST_CHANNELS:
        raise CbrError(f"a texture is grey or RGB, with or without alpha, not of {channels_of(pixels)} channels")
    return pixels


def _opaque(alpha: Array) -> float:
    return 255.0 if depth_of(alpha) == "float" and alpha.max() > 1 else DEPTHS[depth_of(alpha)]


def _without_idle_alpha(image: Array) -> Array:
    colours, alpha = split_alpha(image)
    return as_image(colours) if alpha is not None and alpha.min() >= _opaque(alpha) else image


def _deepened(image: Array, depth: str) -> Array:
    if depth_of(image) == depth == "float" and not 0 <= image.min() <= image.max() <= 1:
        raise CbrError("the examples differ in depth, and floats outside 0 to 1 have no plain scale; give all in one")
    return (image * np.float32(DEPTHS[depth] / DEPTHS[depth_of(image)])).astype(DTYPES[depth])


def _with_alpha(image: Array, colour_count: int, opaque: float) -> Array:
    colours, alpha = split_alpha(image)
    colours = np.broadcast_to(np.atleast_3d(colours), (*image.shape[:2], colour_count))
    return np.dstack([colours, np.full(image.shape[:2], opaque, image.dtype) if alpha is None else alpha])


def alike(examples: Sequence[Any]) -> list[Array]:
    """The examples in the deepest of their depths. If one is at all transparent, all have the same channels."""
    images = [_without_idle_alpha(as_photograph(example)) for example in examples]
    if len(depths := {depth_of(image) for image in images}) > 1:
        images = [_deepened(image, "float" if "float" in depths else "16-bit") for image in images]
    alphas = [alpha for _, alpha in map(split_alpha, images) if alpha is not None]
    if not alphas:
        return images
    colour_count = max(channels_of(split_alpha(image)[0]) for image in images)
    return [_with_alpha(image, colour_count, max(map(_opaque, alphas))) for image in images]


def in_type(values: Array, dtype: Any) -> Array:
    return (values if np.dtype(dtype).kind == "f" else np.rint(values)).astype(dtype)


class Levels:
    """One scale for all the examples' colours, so that they keep their differences, and one for alpha."""

    def __init__(self, examples: Sequence[Array]) -> None:
        colours, alphas = zip(*map(split_alpha, examples), strict=True)
        self.dtype, self.channels = examples[0].dtype, max(map(channels_of, examples))
        self.colours = max(map(channels_of, colours))
        scaling = Scaling.suiting(colours)
        ends = [(scaling.low, scaling.high)] * self.colours
        ends += [(0, max(map(_opaque, alphas)))] if self.channels > self.colours else []
        self.black, self.white = np.array(ends, float).T
        self.least, self.most = min(one.min() for one in colours), max(one.max() for one in colours)

    @property
    def is_deep(self) -> bool:
        return bool(self.dtype != np.uint8)

    def apply(self, image: Array) -> Array:
        """The image as uint8."""
        if not self.is_deep:
            return image
        planes = np.moveaxis(np.atleast_3d(image), 2, 0)
        return as_image(np.dstack([rescale(*one) for one in zip(planes, self.black, self.white, strict=False)]))

    def values(self, levels: Array) -> Array:
        """What levels from 0 to 255, of shape (h, w, channels), stand for."""
        return self.black.astype(np.float32) + levels * ((self.white - self.black) / 255).astype(np.float32)

    def remainder(self, image: Array) -> Array:
        """What `apply` rounds away."""
        return np.atleast_3d(image) - self.values(np.atleast_3d(self.apply(image)))

    def undo(self, levels: Array, remainder: Array) -> Array:
        """An image in the examples' depth, and within their range."""
        values = self.values(levels) + remainder
        colours, alpha = values[..., : self.colours], values[..., self.colours :]
        colours.clip(self.least, self.most, out=colours)
        alpha.clip(0, self.white[-1], out=alpha)
        return as_image(in_type(values, self.dtype))
