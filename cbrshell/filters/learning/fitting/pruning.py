"""Dropping the lookups and the operations that do not pay, by backward elimination."""

from collections.abc import Callable, Iterator

import numpy as np

from cbrshell.filters import trees
from cbrshell.filters.learning import seeds
from cbrshell.filters.learning.boosting import Boosting
from cbrshell.filters.learning.committee import Committee
from cbrshell.filters.learning.sampling.examples import HELD_OUT
from cbrshell.filters.learning.sampling.samples import attention, draw_sample
from cbrshell.filters.trees import Pair, Tree
from cbrshell.filters.votes import softmax
from cbrshell.support.threads import spread

PIXELS = 16_000
LOOKUP_PRICE, OPERATION_PRICE = 0.03, 0.005  # the shares of the error that each must remove, to stay
NEGLIGIBLE = 0.02  # an error so small beside that of no lookups is not worth reducing

Error = Callable[[list[Pair]], float]


def _simpler(tree: Tree) -> Iterator[Tree]:
    """The tree with one operation taken out, in each way."""
    if trees.is_input(tree) or trees.operation_of(tree).colour:
        return
    inputs = trees.children(tree)
    yield from inputs
    for place, child in enumerate(inputs):
        for simpler in _simpler(child):
            yield (*tree[:2], *inputs[:place], simpler, *inputs[place + 1 :])


def _without_an_operation(pairs: list[Pair], index: int) -> list[list[Pair]]:
    first, second = pairs[index]
    simpler = [(one, second) for one in _simpler(first)] + [(first, other) for other in _simpler(second)]
    return [[*pairs[:index], pair, *pairs[index + 1 :]] for pair in dict.fromkeys(simpler)]


def _without_a_lookup(pairs: list[Pair]) -> list[list[Pair]]:
    return [pairs[:index] + pairs[index + 1 :] for index in range(len(pairs))] if len(pairs) > 1 else []


def pruned(pairs: list[Pair], error: Error, prepare: Callable[[list[Tree]], None] = lambda _: None) -> list[Pair]:
    """`prepare` is told of all the trees in some candidates before `error` is asked about them on several threads."""
    current = error(pairs)

    def takes_one_of(candidates: list[list[Pair]], price: float) -> bool:
        nonlocal pairs, current
        prepare([tree for candidate in candidates for tree in trees.members(candidate)])
        errors = spread(error, candidates)
        if is_cheaper := bool(errors) and min(errors) <= current * (1 + price):
            pairs, current = candidates[int(np.argmin(errors))], min(errors)
        return is_cheaper

    while takes_one_of(_without_a_lookup(pairs), LOOKUP_PRICE):
        pass
    for index in range(len(pairs)):
        while takes_one_of(_without_an_operation(pairs, index), OPERATION_PRICE):
            pass
    return pairs


def pruned_pairs(boosting: Boosting, generations: int) -> list[Pair]:
    """Those of a filter after so many generations, judged by Brier's score on pixels that are not held out."""
    pool, rng = boosting.pool_at(generations), np.random.default_rng((boosting.seed, seeds.PRUNING))
    errors = boosting.guide.errors(pool) if boosting.guide else None
    sample = draw_sample(pool, attention(pool, errors, pool.parts != HELD_OUT), PIXELS, rng)
    targets = sample.labels == np.arange(pool.classes)[:, None]

    def brier(pairs: list[Pair]) -> float:
        chances = softmax(Committee.fit(pairs, pool, sample).log_odds(pool, sample.spots))
        return float((((chances - targets) ** 2).sum(0) * sample.weights).sum())

    floor = NEGLIGIBLE * brier([])
    return pruned(boosting.pairs, lambda pairs: brier(pairs) + floor, pool.compute)
