"""A round of evolution: the search for one lookup that mends what the others get wrong."""

import random
from collections.abc import Callable

import numpy as np

from cbrshell.filters.learning.committee import Committee, Sample, attention, balanced, draw
from cbrshell.filters.learning.fitness import Approximation, Judge, Score, Sheet
from cbrshell.filters.learning.sampling.examples import CELL, HELD_OUT, Examples
from cbrshell.filters.learning.sampling.views import Pool, systematic
from cbrshell.filters.learning.searches import GeneticProgramming
from cbrshell.filters.operations.registry import OPERATIONS
from cbrshell.filters.trees import Pair
from cbrshell.support.arrays import Array
from cbrshell.support.hooks import poll

FIT_PIXELS = 60_000
FINALISTS = 4
TEMPER = 0.5  # errors are raised to this power, so that a few mislabelled pixels do not take a whole lookup
SURVEYED = 400  # cells that are checked for errors at a time, where the examples are too large for the pool


def interest_in(examples: Examples, trouble: Array) -> Array:
    """How much each cell deserves to be viewed: for its foreground, for its size, and for the filter's errors in it."""
    reasons = (np.sqrt(examples.foreground), examples.painted, trouble)
    return np.sum([reason / max(reason.sum(), 1e-9) for reason in reasons], axis=0)


def survey(examples: Examples, committee: Committee, trouble: Array, key: tuple[int, ...]) -> Array:
    """Run the committee over more of the examples than the pool holds, and note how many pixels it gets wrong where."""
    pool = Pool(examples, np.ones(len(examples.cells)), min(len(examples.cells), SURVEYED), 0, key)
    wrong = (committee.errors(pool) > 0.5) & (pool.weights > 0) & (pool.parts != HELD_OUT)
    trouble = trouble.copy()
    trouble[pool.cells] = np.sqrt(wrong.reshape(-1, CELL**2).sum(1))
    return trouble


class Round:
    """When the filter is full, its oldest lookup steps aside as the `rival`, and returns unless it is beaten."""

    def __init__(
        self,
        pool: Pool,
        pairs: list[Pair],
        lookups: int,
        guide: Committee | None,
        key: tuple[int, ...],
        approximation: Approximation | None = None,
    ) -> None:
        self.pool, self.key, self.approximation = pool, key, approximation
        rng, allowed = np.random.default_rng(key), pool.parts != HELD_OUT
        pool.keep_only([tree for pair in pairs for tree in pair])
        self.rival, self.others = (pairs[:1], pairs[1:]) if len(pairs) >= lookups else ([], pairs)
        errors = guide.errors(pool) if guide else None
        sample = draw(pool, attention(pool, errors, allowed), FIT_PIXELS, rng)
        poll()
        self.committee = Committee.fit(self.others or pairs, pool, sample)
        poll()
        errors = self.committee.errors(pool) if pairs else None
        if errors is not None and self.others:
            self.needs = self.chances = balanced(
                pool.weights * allowed * errors ** np.float32(TEMPER), pool.is_foreground
            )
        else:  # a lookup on its own is judged by true counts, though it is still shown the hard pixels most
            self.needs, self.chances = pool.weights, attention(pool, errors, allowed)
        poll()
        self.sheet = Sheet(pool, self.chances, rng)
        self.judge = self._judge(self.sheet.results, self.sheet.spots, self.sheet.pool_spots)

    def _judge(self, results: Callable[..., list[Array]], spots: Array, pool_spots: Array) -> Judge:
        sample = Sample(spots, self.pool.is_foreground[pool_spots], self.needs[pool_spots] / self.chances[pool_spots])
        return Judge(results, sample, self.pool.parts[pool_spots], self.approximation)

    def settle(self, population: list[Pair], fitness: Callable[[Score], float]) -> list[Pair]:
        """The filter's pairs after this round. The finalists meet on the whole pool, not the sheet that bred them."""
        finalists = [pair for pair in dict.fromkeys(self.rival + population[:FINALISTS]) if pair not in self.others]
        if not finalists:
            return self.others
        self.pool.values([tree for pair in finalists for tree in pair])
        spots = systematic(self.chances, FIT_PIXELS, np.random.default_rng((*self.key, 1)))
        scores = self._judge(self.pool.values, spots, spots)(finalists)
        return [*self.others, finalists[int(np.argmax([fitness(score) for score in scores]))]]


def needs_colour(examples: Examples, seed: int) -> bool:
    """Whether colour shows much that grey does not. A filter that does without it also works on grey images."""
    pool = Pool(examples, interest_in(examples, np.zeros(len(examples.cells))), 24, 0, (seed, 4))
    judge, rng = Round(pool, [], 1, None, (seed, 5)).judge, random.Random(seed)
    search = GeneticProgramming([entry for entry in OPERATIONS.values() if entry.built_in and not entry.colour], 2)
    in_grey = [search.random_pair(rng) for _ in range(80)]
    red, blue = (("blur", 5, (name, 0, ("image", 0))) for name in ("redness", "blueness"))
    in_colour = [(red, blue), *((hue, pair[0]) for pair in in_grey[:20] for hue in (red, blue))]
    grey_error, colour_error = (1 - max(score.gain for score in judge(pairs)) for pairs in (in_grey, in_colour))
    return grey_error > max(0.25, 2 * colour_error)
