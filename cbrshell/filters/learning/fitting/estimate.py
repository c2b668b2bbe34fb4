"""What to expect of a filter, from how a trial one does on the regions of the examples that it never saw."""

import math
from typing import Any

import numpy as np

from cbrshell.filters.filter import Filter
from cbrshell.filters.learning import seeds
from cbrshell.filters.learning.fitness import Score
from cbrshell.filters.learning.sampling.examples import CELL, HELD_OUT, Examples
from cbrshell.filters.learning.sampling.pool import Pool, draw_pool
from cbrshell.filters.learning.sampling.views import INNER
from cbrshell.filters.operations.built_in import look_up
from cbrshell.filters.votes import winners
from cbrshell.images.labels import count_confusion
from cbrshell.support.arrays import Array
from cbrshell.support.threads import spread

VIEWS = 48
# So many pixels of outline count as one case, and the cases in one image agree by this much: their correlation.
OUTLINE, LIKENESS = 80, 0.1
APART = 16  # pixels; smaller held-out blocks are only pieces of the faults that were learned, and count half


def plain_views(examples: Examples, seed: int) -> Pool:
    """They are not varied: a view's own light would tell the class of its held-out pixels from that of the others."""
    interest = examples.interest() if len(examples.cells) > VIEWS else np.ones(len(examples.cells))
    return draw_pool(examples, interest, min(len(examples.cells), VIEWS), 0, (seed, seeds.ESTIMATE))


def evidence(examples: Examples) -> float:
    """How many independent cases the examples are worth. Many faults in one image say less than one in each of many."""
    outlines = (examples.outlines(example)[1:].sum() for example in range(len(examples.labels)))
    cases = [max(outline / OUTLINE, 1) for outline in outlines if outline]
    total = sum(count / (1 + LIKENESS * (count - 1)) for count in cases)
    return max(total if examples.block >= APART else total / 2, 1)


def wilson_interval(share: float, cases: float) -> list[float]:
    """Wilson's (1927), of one standard error."""
    middle, reach = share + 0.5 / cases, math.sqrt(share * (1 - share) / cases + 0.25 / cases**2)
    return [(middle + side * reach) / (1 + 1 / cases) for side in (-1, 1)]


def _votes_on(trial: Filter, pool: Pool, view: int) -> tuple[Array, Array]:
    """The classes that win in a view, flat; and each lookup's weighted votes for each class, at each class's pixels."""
    own = slice(view * CELL**2, (view + 1) * CELL**2)
    by_class = (pool.labels[own] == np.arange(pool.classes)[:, None]) * pool.weights[own]
    operands = trial.operands(pool.images[view])
    votes = np.array(
        [
            [look_up(first[INNER], second[INNER], one).ravel() for one in matrices]
            for (first, second), (_, _, matrices) in zip(operands, trial.voters, strict=True)
        ]
    )
    at_own, at_all = (np.einsum("lcp,cp->lc", votes, by_class[1:]), np.einsum("lcp,p->lc", votes, pool.weights[own]))
    return winners(list(votes.sum(0, dtype=np.int16)), 0), np.array([at_own, at_all], float)


def _shares(sums: Array, pool: Pool) -> list[float]:
    """Of the lead that the votes give each class at its own pixels over all others, the part of each lookup."""
    areas = np.bincount(pool.labels, pool.weights, pool.classes)
    (at_own, at_all), own = sums, np.maximum(areas[1:], 1e-9)
    leads = ((at_own / own - (at_all - at_own) / np.maximum(areas.sum() - own, 1e-9)) * (areas[1:] > 0)).sum(1).clip(0)
    return (leads / max(leads.sum(), 1e-9)).round(3).tolist()


def estimate(trial: Filter, pool: Pool, cases: float) -> dict[str, Any]:
    """The figures of `Filter.expected`. "chance" is the F-measure of marking everything as a class."""
    found, sums = zip(*spread(lambda view: _votes_on(trial, pool, view), range(len(pool.images))), strict=True)
    is_tried = pool.parts == HELD_OUT
    marked, labels, weights = np.ravel(found)[is_tried], pool.labels[is_tried], pool.weights[is_tried].astype(float)
    confusions = [count_confusion(marked == label, labels == label, weights) for label in range(1, pool.classes)]
    present = [one for one in confusions if one.foreground] or confusions
    scores = list(map(Score.of, present))
    chances = [Score.of(one._replace(hits=one.foreground, false_alarms=one.background)) for one in present]
    figures = {
        "precision": [score.precision for score in scores],
        "recall": [score.recall for score in scores],
        "f-measure": [score.f_measure for score in scores],
        "chance": [score.f_measure for score in chances],
    }
    means = {name: round(float(np.mean(values)), 4) for name, values in figures.items()}
    return means | {
        "classes": [round(Score.of(one).f_measure, 4) for one in confusions],
        "range": [round(end, 4) for end in wilson_interval(means["f-measure"], cases)],
        "shares": _shares(np.sum(sums, axis=0), pool),
    }
