"""The competitive critic: every patch of the example is a unit, and each patch of the creation moves to its winner."""

import functools

import numpy as np

from cbrshell.jobs.streams import Stream
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2, deferred
from cbrshell.support.threads import spread
from cbrshell.textures.base import ImageCritic

kernels = deferred("cbrshell.textures.kernels")

PATCH = 8
BAND = 16  # rows of patches that one thread takes at a time
NEAR, FAR = 4, 3  # guesses for each patch and step: round its best unit, and anywhere


class Units:
    """All patches of the examples at one scale. `known` is false between examples and in holes."""

    def __init__(self, atlas: Array, known: Array) -> None:
        self.atlas, (self.height, self.width, self.channels) = atlas, atlas.shape
        square = np.ones((PATCH, PATCH), np.uint8)
        whole = cv2.erode(known.view(np.uint8), square, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT, borderValue=0)
        self.is_whole = np.ascontiguousarray(whole.T) > 0  # indexed [x, y], like the units' numbers

    @functools.cached_property
    def numbers(self) -> Array:
        return np.flatnonzero(self.is_whole).astype(np.int32)

    @functools.cached_property
    def strips(self) -> Array:
        rows = self.atlas.reshape(self.height, -1)
        windows = np.lib.stride_tricks.sliding_window_view(rows, PATCH * self.channels, axis=1)[:, :: self.channels]
        return windows.transpose(1, 0, 2).copy().reshape(-1)


def wrapped(image: Array, down: int, right: int) -> Array:
    """The image with its first rows and columns repeated after its last."""
    return cv2.copyMakeBorder(image, 0, down, 0, right, cv2.BORDER_WRAP).reshape(len(image) + down, -1)


def _shares(starts: Array, length: int, width: float) -> Array:
    """Each patch's weights along one axis: a bell, scaled so that the weights on every pixel add up to 1."""
    bell = np.exp(-0.5 * ((np.arange(PATCH) - (PATCH - 1) / 2) / width) ** 2)
    places = (starts[:, None] + np.arange(PATCH)) % length
    return (bell / np.bincount(places.ravel(), np.tile(bell, len(starts)))[places]).astype(np.float32)


class PatchCritic(ImageCritic):
    """Finds each patch's nearest unit by PatchMatch (Barnes and others, 2009), and remembers them from step to step.

    Units that win more than their share are handicapped, by a conscience, so that all of the example appears.
    `blending` is the width, in pixels, of the bell by which overlapping winners are averaged.
    """

    def __init__(
        self, units: Units, shape: tuple[int, ...], stream: Stream, stride: int, conscience: float, blending: float
    ) -> None:
        super().__init__(shape, stream)
        self.units, self.conscience, self.blending = units, conscience, blending
        self.ys, self.xs = (np.arange(count) * side // count for side in self.size for count in [-(-side // stride)])
        self.handicaps = np.where(units.is_whole, np.float32(0), np.float32(np.inf))
        self.winners = np.zeros((len(self.ys), len(self.xs)), np.int32)

    def start_anywhere(self, rng: "np.random.Generator") -> None:
        self.winners = rng.choice(self.units.numbers, self.winners.shape)

    def start_from(self, coarse: "PatchCritic", rng: "np.random.Generator") -> None:
        """Take the units that show, twice as large, what the coarser critic's winners show."""
        picks, moves = [], []
        for starts, others, side, other_side in zip(
            (self.ys, self.xs), (coarse.ys, coarse.xs), self.size, coarse.size, strict=True
        ):
            corners = (starts + PATCH / 2) * other_side / side - PATCH / 2  # of coarse patches with the same centres
            pick = np.rint(corners * len(others) / other_side).astype(int)
            picks.append(pick % len(others))
            moves.append(
                np.rint(2 * (corners - others[picks[-1]] - pick // len(others) * other_side) + PATCH / 2).astype(int)
            )
        x, y = np.divmod(coarse.winners[np.ix_(*picks)], coarse.units.height)
        x, y = (
            (2 * x + moves[1]).clip(0, self.units.width - 1),
            (2 * y + moves[0][:, None]).clip(0, self.units.height - 1),
        )
        self.winners = (x * self.units.height + y).astype(np.int32)
        is_broken = ~self.units.is_whole[x, y]
        self.winners[is_broken] = rng.choice(self.units.numbers, np.count_nonzero(is_broken))

    def blended(self) -> Array:
        """The image that the winners make."""
        (height, width), channels = self.size, self.units.channels
        sums = np.zeros((height, (width + PATCH) * channels), np.float32)
        downs, acrosses = _shares(self.ys, height, self.blending), _shares(self.xs, width, self.blending)
        kernels.blend(sums, self.ys, self.xs, self.units.strips, self.winners, downs, acrosses.repeat(channels, axis=1))
        row = width * channels
        for start in range(row, sums.shape[1], row):
            overhang = sums[:, start : start + row]
            sums[:, : overhang.shape[1]] += overhang
        return sums[:, :row].reshape(height, width, channels)

    def carried(self, atlas: Array) -> Array:
        """`blended`, of another atlas that is laid out as the units' own: slower, but with no strips to hold."""
        (height, width), (x, y) = self.size, np.divmod(self.winners, self.units.height)
        downs, acrosses = _shares(self.ys, height, self.blending), _shares(self.xs, width, self.blending)
        sums = np.zeros(self.shape, np.float32)
        for down, across in np.ndindex(PATCH, PATCH):
            places = np.ix_((self.ys + down) % height, (self.xs + across) % width)
            sums[places] += np.outer(downs[:, down], acrosses[:, across])[..., None] * atlas[y + down, x + across]
        return sums

    def _compete(self, image: Array) -> float:
        """Find new winners, and return their mean squared distance."""
        units, canvas = self.units, wrapped(cv2.convertScaleAbs(image), PATCH, PATCH)
        winners, costs = self.winners.copy(), np.empty(self.winners.shape, np.float32)
        arrays = (
            canvas,
            self.ys,
            self.xs,
            units.strips,
            self.handicaps.reshape(-1),
            units.numbers,
            self.winners,
            winners,
            costs,
        )
        # A small creation from a large example needs more guesses for each patch to see enough of it.
        far = int(np.clip(len(units.numbers) // (2 * winners.size), FAR, 64))
        plan = PATCH * units.channels, units.height, self.draw_seed(), NEAR, far
        spread(
            lambda top: kernels.compete(*arrays, (top, min(top + BAND, len(winners)), *plan)),
            range(0, len(winners), BAND),
        )
        self.winners = winners
        return float(costs.mean())

    def _handicap(self, typical_cost: float) -> None:
        is_whole = self.units.is_whole
        wins = np.bincount(self.winners.ravel(), minlength=is_whole.size).reshape(is_whole.shape).astype(np.float32)
        fair = self.winners.size / len(self.units.numbers)
        window = (min(int(np.sqrt(12 / fair)), 255) | 1,) * 2  # wide enough that a fair share is several wins
        wins, share = (cv2.boxFilter(one, -1, window, normalize=False) for one in (wins, is_whole * np.float32(fair)))
        self.handicaps = self.handicaps + np.float32(self.conscience * typical_cost) * np.log((wins + 2) / (share + 2))

    def advise(self, rows: Array, aim: Array) -> tuple[Array, Array]:
        image = rows.reshape(*self.size, -1)
        cost = self._compete(image)
        self._handicap(cost)
        distance = (cost / (PATCH**2 * self.units.channels)) ** 0.5
        return np.full((1, 1), 1 - (1 + distance) / 256, np.float32), (self.blended() - image).reshape(1, -1)
