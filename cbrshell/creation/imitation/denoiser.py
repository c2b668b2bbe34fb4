"""The net that points from a noisy pattern back to an example. It learns only what the Wiener filter misses."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from cbrshell.creation.imitation.augmentation import VARIATIONS
from cbrshell.creation.imitation.gaussian import Gaussian
from cbrshell.creation.imitation.layout import Layout
from cbrshell.nets.engine.instructions import VECTOR
from cbrshell.nets.engine.layers import (
    Activation,
    Chain,
    Conditioning,
    Convolution,
    Dense,
    Layer,
    Pooling,
    Residual,
    Upsampling,
)
from cbrshell.nets.engine.stack import Stack
from cbrshell.support.arrays import Array

LOWEST_LEVEL = 0.01  # of noise, in standard units
DROWNING = 2.5  # noise this many times the examples' widest deviation hides which one lies under it
BRINK = 0.002  # so near a bound, a value is on it; augmentation moves the last bits
LEVEL_KNOTS = 16  # the net is told the level by which of these it lies near, on a logarithmic scale
VIEWS = 3  # of a noisy pattern: the Wiener guess, what that removes, and the fine detail that whitening brings out
QUIET = 0.1  # the gain of a block's last layer, so that a new net is nearly a plain pass

WINDOWS = {1: [5], 2: [3, 3]}  # for curves, and for images
COARSEST = {1: 12, 2: 7}  # a longer side is halved once more
LARGE_AREA = 500  # places; above it a level is made narrow, since it takes most of the time
NARROW, WIDE, WIDEST, UNITS_A_CHANNEL = 16, 32, 96, 8
DENSE_BLOCKS, DENSE_WIDTHS = 3, (128, 512)


def _block(first: Layer, second: Layer) -> Layer:
    return Residual(Activation("silu"), first, Conditioning(), Activation("silu"), second)


def _level_width(sides: tuple[int, ...], channels: int) -> int:
    """A net has several units for each channel, and never fewer than the channel has views."""
    is_large = math.prod(sides) > LARGE_AREA
    units = min(channels * (UNITS_A_CHANNEL // 2 if is_large else UNITS_A_CHANNEL), max(WIDEST, VIEWS * channels))
    return max(NARROW if is_large else WIDE, -(-units // VECTOR) * VECTOR)


def _levels(sides: tuple[int, ...], channels: int) -> list[Layer]:
    """The inside of a U-Net (Ronneberger and others, 2015): coarser levels add the wide view to this one."""
    width, window, point = _level_width(sides, channels), WINDOWS[len(sides)], [1] * len(sides)

    def block() -> Layer:
        return _block(Convolution(width, window), Convolution(width, window, QUIET))

    if max(sides) <= COARSEST[len(sides)]:
        return [block(), block()]
    halved = tuple((side + 1) // 2 for side in sides)
    down, up = Convolution(_level_width(halved, channels), point), Convolution(width, point)
    return [Residual(Pooling(), down, *_levels(halved, channels), up, Upsampling(sides)), block()]


@lru_cache(maxsize=8)
def _architecture(layout: Layout) -> Layer:
    """Saved critics hold weights for this. To change it, keep it under its version, and add the new one beside it."""
    sides, channels, _ = layout
    if sides:
        first = Convolution(_level_width(sides, channels), WINDOWS[len(sides)])
        return Chain(first, *_levels(sides, channels), Activation("silu"), Convolution(channels, [1] * len(sides), 0))
    width = int(np.clip(2 * channels, *DENSE_WIDTHS))
    blocks = (_block(Dense(width), Dense(width, QUIET)) for _ in range(DENSE_BLOCKS))
    # The Gaussian leaves nothing linear to learn, and units are linear near 0. This gain starts the sums at about 1.
    gain = math.sqrt((1 + width / (VIEWS * channels)) / 2)
    return Chain(Dense(width, gain), *blocks, Activation("silu"), Dense(channels, 0))


class Denoiser:
    """Patterns are float32 rows in standard units, and `levels` a column of the deviations of their noise."""

    def __init__(self, layout: Layout, gaussian: Gaussian, bounds: Array) -> None:
        self.layout, self.gaussian, self.bounds = layout, gaussian, bounds
        self.stack = Stack(_architecture(layout), layout.sides, VIEWS * layout.channels, LEVEL_KNOTS + VARIATIONS)
        self.widest = max(float(gaussian.variances.max()) ** 0.5, 1.0)
        self.highest_level = DROWNING * self.widest

    def _conditions(self, levels: Array, variations: Any) -> Array:
        place = np.log(levels / LOWEST_LEVEL) * ((LEVEL_KNOTS - 1) / math.log(self.highest_level / LOWEST_LEVEL))
        conditions = np.empty((len(levels), LEVEL_KNOTS + VARIATIONS), np.float32)
        conditions[:, :LEVEL_KNOTS] = np.maximum(1 - abs(place - np.arange(LEVEL_KNOTS)) / 2, 0)
        conditions[:, LEVEL_KNOTS:] = variations
        return conditions

    def _forward(self, noisy: Array, levels: Array, variations: Any = 0) -> tuple[Array, Array]:
        """The guesses for a block of patterns, and the scale of their errors, by which the net's outputs count."""
        linear, scale, whitened = self.gaussian.wiener(noisy, levels)
        inputs = np.stack([self.layout.fields(view) for view in ((noisy - linear) / levels, linear, whitened)], axis=-1)
        outputs = self.stack.forward(inputs.reshape(len(noisy), -1), self._conditions(levels, variations))
        return linear + scale * self.layout.rows(outputs), scale

    def guess(self, noisy: Array, levels: Array | float) -> Array:
        """What each pattern was before its noise was added, within the examples' range."""
        guesses, column = np.empty_like(noisy), np.broadcast_to(np.float32(levels), (len(noisy), 1))

        def fill(block: slice) -> None:
            self._forward(noisy[block], column[block])[0].clip(*self.bounds, out=guesses[block])

        self.stack.in_blocks(len(noisy), fill)
        return guesses

    def gradient(self, clean: Array, noise: Array, levels: Array, variations: Array, gradient: Array) -> float:
        """Fill `gradient` for a block of patterns, and return the sum of their squared errors."""
        guesses, scale = self._forward(clean + levels * noise, levels, variations)
        errors = (guesses - clean) / scale
        # Guesses are clipped, so overshooting a value at the end of the range is no error. Without this, a net can
        # only come near black, and leaves a haze.
        errors[np.where(errors < 0, clean <= self.bounds[0] + BRINK, clean >= self.bounds[1] - BRINK)] = 0
        self.stack.backward(np.ascontiguousarray(self.layout.fields(errors)).reshape(len(errors), -1), gradient)
        return float(np.square(errors).sum())
