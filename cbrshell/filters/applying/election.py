"""Counting a filter's votes over a whole image. However the work is cut up, each pixel's are those of the whole."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from cbrshell.filters import trees
from cbrshell.filters.applying.resampling import enlarged, shrunk
from cbrshell.filters.applying.tiles import Tile, tiles, whole_of
from cbrshell.filters.net import unet
from cbrshell.filters.net.saved_net import FilterNet
from cbrshell.filters.trees import Evaluator
from cbrshell.filters.votes import Voter, count_votes
from cbrshell.support.arrays import Array
from cbrshell.support.threads import spread

TILE = 1100  # pixels on a side: large beside the halo, small enough that a tile's results stay in the cache
NET_TILE = 3200  # a net has a wider halo, and takes its layers a row at a time
BAND = 1 << 17  # pixels whose votes are enlarged at a time
WORTH_SHARING = 30_000  # values in a tile; with fewer, a lookup is less work than handing it to a thread

Finish = Callable[[list[Array]], Array]  # what to make of the summed votes of each class at some pixels


class Election:
    """`voters` have trees as their operands, which may read the scores of the `nets`. Images are uint8."""

    def __init__(self, voters: Sequence[Voter], nets: Sequence[FilterNet]) -> None:
        roots = [tree for voter in voters for tree in voter[:2]]
        self._nets, self._uses, self._reach = nets, trees.uses(roots), max(map(trees.reach, roots))
        # A net's lookups have no votes for most classes. The last voter keeps all, so that each class gets a sum.
        *others, last = voters
        speaking = [(first, second, [one if one.any() else None for one in own]) for first, second, own in others]
        self._voters: list[Voter] = [*speaking, last]

    def evaluator(self, image: Array) -> Evaluator:
        """For running the trees on an image in one piece."""
        return Evaluator(np.ascontiguousarray(image), scores=self._net_scores(image))

    def _net_scores(self, image: Array) -> list[Array]:
        return [scores for net in self._nets for scores in net(image)]

    def held(self, image: Array, shrink: float, finish: Finish) -> Array:
        """`finish` of the votes at every pixel, where they are cast on the image shrunk so many times."""
        if shrink == 1:
            return self._in_tiles(image, finish)
        totals = np.moveaxis(self._in_tiles(shrunk(image, shrink), np.dstack), 2, 0)
        result, (height, width) = self._blank(image, finish), image.shape[:2]
        rows = max(BAND // width, 1)

        def fill(top: int) -> None:
            band = range(top, min(top + rows, height))
            result[top : top + rows] = finish([enlarged(votes, shrink, band, range(width)) for votes in totals])

        spread(fill, range(0, height, rows))
        return result

    def _blank(self, image: Array, finish: Finish) -> Array:
        one_pixel = finish([np.zeros((1, 1), np.int16)] * len(self._voters[0][2]))
        return np.empty(image.shape[:2] + one_pixel.shape[2:], one_pixel.dtype)

    def _in_tiles(self, image: Array, finish: Finish) -> Array:
        """The nets run on large tiles, and the lookups on smaller ones within each."""
        result, halo = self._blank(image, finish), int(min(self._reach, max(image.shape)))
        side = NET_TILE if self._nets else max(image.shape)
        for large in tiles(whole_of(image.shape), side, unet.REACH + halo, unet.GRAIN):
            part = image[large.region]
            fill = functools.partial(self._fill, result[large.region], part, self._net_scores(part), finish)
            spread(fill, tiles(large.inner, TILE, halo, in_pairs=True))
        return result

    def _fill(self, result: Array, image: Array, scores: list[Array], finish: Finish, tile: Tile) -> None:
        pixels, *own_scores = (np.ascontiguousarray(array[tile.region]) for array in (image, *scores))
        # Where there are no other tiles to occupy the cores, the lookups of this one share them.
        totals = count_votes(self._voters, Evaluator(pixels, self._uses, own_scores), pixels.size > WORTH_SHARING)
        result[tile.window] = finish([votes[tile.inner] for votes in totals])
