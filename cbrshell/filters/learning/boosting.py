"""The boosting schedule: each round looks for one lookup, on pixels weighted by how wrong the others are there.

The reweighting follows the idea of AdaBoost (Freund and Schapire, 1997). When the filter is full, its oldest lookup,
the incumbent, steps aside for a round, and returns unless it is beaten.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cbrshell.filters import trees
from cbrshell.filters.learning import seeds
from cbrshell.filters.learning.committee import Committee
from cbrshell.filters.learning.fitness import Approximation, Fitness, Scorer
from cbrshell.filters.learning.sampling.examples import CELL, HELD_OUT, Examples
from cbrshell.filters.learning.sampling.montage import Montage, draw_montage
from cbrshell.filters.learning.sampling.pool import Pool, draw_pool
from cbrshell.filters.learning.sampling.samples import Sample, attention, balanced, draw_sample
from cbrshell.filters.learning.sampling.views import systematic
from cbrshell.filters.trees import Pair, Tree
from cbrshell.support.arrays import Array
from cbrshell.support.hooks import poll

ROUND = 8  # generations
ROUNDS_PER_POOL = 4  # new views keep the lookups from fitting one set of them, but take time to make
POOL_VIEWS = 96
FIT_PIXELS = 60_000  # on which the other lookups are fitted, and on which the finalists meet
FINALISTS = 4  # the best of a round's population, which challenge the incumbent
TEMPER = 0.5  # errors are raised to this power, so that a few mislabelled pixels do not take a whole lookup
SURVEYED = 400  # cells that are checked for errors at a time, where the examples are too large for the pool


class Task(NamedTuple):
    """What a round's lookup is to get right. The arrays have one float32 for each pixel of the pool."""

    pool: Pool
    needs: Array  # how much each pixel counts
    chances: Array  # how likely it is to be drawn
    approximation: Approximation | None

    def scorer(self, results: Callable[[list[Tree]], list[Array]], spots: Array, pool_spots: Array) -> Scorer:
        """A scorer on the pixels drawn at `pool_spots` of the pool, which lie at `spots` of the `results`."""
        weights = self.needs[pool_spots] / self.chances[pool_spots]
        sample = Sample(spots, self.pool.labels[pool_spots], weights)
        return Scorer(results, sample, self.pool.parts[pool_spots], self.pool.classes, self.approximation)


class Round(NamedTuple):
    """The search for one lookup. `scorer` scores its candidates on the `montage`."""

    task: Task
    montage: Montage
    scorer: Scorer
    incumbent: Pair | None
    others: list[Pair]
    committee: Committee  # of the others; of the incumbent if it is alone
    key: seeds.Key

    def settle(self, population: list[Pair], fitness: Fitness) -> list[Pair]:
        """The filter's pairs after this round. The finalists meet on the whole pool, not the montage that bred them."""
        entrants = ([self.incumbent] if self.incumbent else []) + population[:FINALISTS]
        finalists = [pair for pair in dict.fromkeys(entrants) if pair not in self.others]
        if not finalists:
            return self.others
        pool = self.task.pool
        pool.compute(trees.members(finalists))
        spots = systematic(self.task.chances, FIT_PIXELS, np.random.default_rng((*self.key, seeds.FINALS)))
        scores = self.task.scorer(pool.values, spots, spots)(finalists)
        winner = finalists[int(np.argmax([fitness(score) for score in scores]))]
        return [*self.others, winner]


def begin_round(
    pool: Pool,
    pairs: list[Pair],
    lookups: int,
    guide: Committee | None,
    key: seeds.Key,
    approximation: Approximation | None = None,
) -> Round:
    """The next round for a filter that has `pairs` and is to have `lookups`. `guide` knows roughly where it errs."""
    rng, allowed = np.random.default_rng(key), pool.parts != HELD_OUT
    pool.keep_only(trees.members(pairs))
    incumbent, others = (pairs[0], pairs[1:]) if len(pairs) >= lookups else (None, pairs)
    rough_errors = guide.errors(pool) if guide else None
    sample = draw_sample(pool, attention(pool, rough_errors, allowed), FIT_PIXELS, rng)
    poll()
    committee = Committee.fit(others or pairs, pool, sample)
    poll()
    if others:
        needs = balanced(pool.weights * allowed * committee.errors(pool) ** np.float32(TEMPER), pool)
        task = Task(pool, needs, needs, approximation)
    else:  # a lookup on its own is scored by true counts, though it is still shown the hard pixels most
        errors = committee.errors(pool) if incumbent else None
        task = Task(pool, pool.weights, attention(pool, errors, allowed), approximation)
    poll()
    montage = draw_montage(pool, task.chances, rng)
    scorer = task.scorer(montage.results, montage.spots, montage.pool_spots)
    return Round(task, montage, scorer, incumbent, others, committee, key)


def survey(examples: Examples, committee: Committee, trouble: Array, key: seeds.Key) -> Array:
    """`trouble`, brought up to date by running the committee over more of the examples than a pool holds."""
    cells = len(examples.cells)
    pool = draw_pool(examples, np.ones(cells), min(cells, SURVEYED), 0, key)
    is_wrong = (committee.errors(pool) > 0.5) & (pool.weights > 0) & (pool.parts != HELD_OUT)
    trouble = trouble.copy()
    trouble[pool.cells] = np.sqrt(is_wrong.reshape(-1, CELL**2).sum(1))
    return trouble


class Boosting:
    """Which round and which pool each generation belongs to, and what is carried from one round to the next.

    That is `pairs`, the filter so far; `guide`, the last round's committee; and `trouble`, for each cell of the
    examples the root of the number of wrong pixels. Rounds and pools follow from these and the seed.
    """

    def __init__(
        self,
        examples: Examples,
        pairs: list[Pair],
        lookups: int,
        vary: float,
        seed: int,
        approximation: Approximation | None = None,
    ) -> None:
        self.examples, self.lookups, self.vary = examples, lookups, vary
        self.seed, self.approximation = seed, approximation
        self.pairs = pairs
        self.guide: Committee | None = None
        self.trouble: Array = np.zeros(len(examples.cells))
        self._pool: Pool | None = None
        self._round: Round | None = None

    def new_pool(self, views: int, number: int) -> Pool:
        interest = self.examples.interest(self.trouble)
        return draw_pool(self.examples, interest, views, self.vary, (self.seed, seeds.POOL, number))

    def pool_at(self, generation: int) -> Pool:
        """The pool in use, which is drawn if need be. Generations count from 0."""
        if self._pool is None:
            self._pool = self.new_pool(POOL_VIEWS, 1 + generation // (ROUND * ROUNDS_PER_POOL))
        return self._pool

    def round_at(self, generation: int) -> Round:
        """The round under way, which is begun if need be."""
        if self._round is None:
            key, pool = (self.seed, seeds.ROUND, generation // ROUND), self.pool_at(generation)
            self._round = begin_round(pool, self.pairs, self.lookups, self.guide, key, self.approximation)
        return self._round

    def end_generation(self, generation: int, population: list[Pair], fitness: Fitness) -> None:
        """Settle the round, if this generation was its last. If that is interrupted, nothing has changed."""
        if (generation + 1) % ROUND:
            return
        ending = self.round_at(generation)
        pairs = ending.settle(population, fitness)
        if (generation + 1) % (ROUND * ROUNDS_PER_POOL) == 0:
            if len(self.examples.cells) > POOL_VIEWS:
                key = (self.seed, seeds.SURVEY, generation)
                self.trouble = survey(self.examples, ending.committee, self.trouble, key)
            self._pool = None
        self.pairs, self.guide, self._round = pairs, ending.committee, None

    def pairs_after(self, generations: int, population: list[Pair], fitness: Fitness) -> list[Pair]:
        """The filter's pairs if evolution stops here: a round under way is settled, but can still go on."""
        if generations % ROUND == 0:
            return self.pairs
        return self.round_at(generations).settle(population, fitness)
