"""The critic of proportions: filters shared over all patches should respond as often and as strongly as in the example.

Averaging patches blurs, and competition favours bland ones. This critic gives back the contrast and the grain.
"""

import functools
from typing import NamedTuple

import numpy as np

from cbrshell.jobs.streams import Stream
from cbrshell.nets.engine.product import product
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2
from cbrshell.support.threads import spread
from cbrshell.textures.base import ImageCritic
from cbrshell.textures.patches import Units, kernels, wrapped

SIDE = 6
BINS = 128
SAMPLES = 6000
BAND = 16  # rows of tiles that one thread takes at a time


@functools.cache
def _filters(number: int) -> Array:
    """An orthonormal bank: cosines, each mixed at random with those of like frequency."""
    index = np.arange(SIDE)
    cosines = np.cos(np.pi * np.outer(index + 0.5, index) / SIDE)
    frequency = np.hypot(*np.meshgrid(index, index)).ravel()
    likeness = np.exp(-(((np.log1p(frequency[:, None]) - np.log1p(frequency)) / 0.35) ** 2))
    mixed = np.einsum(
        "ij,jk", np.kron(cosines, cosines), np.random.default_rng(number).normal(size=likeness.shape) * likeness
    )
    return np.linalg.qr(mixed[:, np.argsort(frequency, kind="stable")])[0].astype(np.float32)


def _brightness(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.shape[2] >= 3 else image[..., 0]


class _Bank(NamedTuple):
    filters: Array
    ranked: Array  # the example's responses, sorted, a row for each filter
    lows: Array
    scales: Array


class StatisticsCritic(ImageCritic):
    """Matches histograms of the brightness (after Heeger and Bergen, 1995), in tiles, with random filters."""

    def __init__(self, units: Units, shape: tuple[int, ...], stream: Stream) -> None:
        super().__init__(shape, stream)
        numbers = units.numbers[np.linspace(0, len(units.numbers) - 1, min(SAMPLES, len(units.numbers))).astype(int)]
        x, y = np.divmod(numbers, units.height)
        windows = np.lib.stride_tricks.sliding_window_view(_brightness(units.atlas), (SIDE, SIDE))
        self.samples = windows[y + 1, x + 1].reshape(len(numbers), -1)
        # A drawing has few different patches. Its histograms are spikes, and matching them would only add noise.
        self.is_drawing = 2 * len({sample.tobytes() for sample in self.samples[::7]}) < len(self.samples[::7])

    def _bank(self, seed: int) -> _Bank:
        filters = _filters(seed % 64)
        ranked = np.sort(product(self.samples, filters).T.copy(), axis=1)
        room = (ranked[:, -1] - ranked[:, 0]) * 0.1 + 1
        return _Bank(filters, ranked, ranked[:, 0] - room, BINS / (ranked[:, -1] - ranked[:, 0] + 2 * room))

    def advise(self, rows: Array, aim: Array) -> tuple[Array, Array]:
        seed = self.draw_seed()
        if self.is_drawing:
            return np.ones((1, 1), np.float32), np.zeros_like(rows)
        (height, width), image, bank = self.size, rows.reshape(*self.size, -1), self._bank(seed)
        shift = seed // 64 % SIDE, seed // 1024 % SIDE
        canvas = wrapped(np.roll(_brightness(image), shift, (0, 1)), -height % SIDE, -width % SIDE)
        bands = [
            canvas[top : top + BAND * SIDE].reshape(-1, SIDE, canvas.shape[1] // SIDE, SIDE).swapaxes(1, 2)
            for top in range(0, len(canvas), BAND * SIDE)
        ]

        def respond(band: Array) -> tuple[Array, Array]:
            responses, counts = (
                np.ascontiguousarray(product(band.reshape(-1, SIDE**2), bank.filters)),
                np.zeros((SIDE**2, BINS), np.int32),
            )
            kernels.count_responses(responses, bank.lows, bank.scales, counts)
            return responses, counts

        responses, counts = zip(*spread(respond, bands), strict=True)
        below = np.pad(np.cumsum(sum(counts), axis=1), ((0, 0), (1, 0)))
        count = below[0, -1]
        ranks = (below.clip(0.5, count - 0.5) / count * bank.ranked.shape[1]).astype(int)
        goals = np.take_along_axis(bank.ranked, ranks, axis=1)

        def correct(index: int) -> None:
            kernels.match_responses(responses[index], bank.lows, bank.scales, goals)
            bands[index][...] = product(responses[index], bank.filters.T).reshape(bands[index].shape)

        spread(correct, range(len(bands)))
        ways = np.roll(canvas[:height, :width], np.negative(shift), (0, 1))
        critique = 1 - (1 + cv2.norm(ways) / ways.size**0.5) / 256
        planes = [ways] * (3 if image.shape[2] >= 3 else 1)
        planes += [np.zeros_like(ways)] * (image.shape[2] - len(planes))  # alpha is left to the patches
        return np.full((1, 1), critique, np.float32), cv2.merge(planes).reshape(1, -1)
