"""A pool: many views, laid end to end, so that a filter can be fitted to all of them at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cbrshell.filters import trees
from cbrshell.filters.learning.sampling.examples import CELL, Examples
from cbrshell.filters.learning.sampling.views import INNER, View, systematic, view_of
from cbrshell.filters.trees import Evaluator, Pair, Tree
from cbrshell.filters.votes import count_votes
from cbrshell.images.labels import UNPAINTED, is_marked
from cbrshell.support.arrays import Array
from cbrshell.support.threads import spread


class Pool(NamedTuple):
    """The flat arrays have shape (views * CELL**2,), and run over the inner pixels of each view in turn."""

    images: list[Array]  # uint8, (SIDE, SIDE) or (SIDE, SIDE, channels)
    cells: Array  # (views,): the index of the cell that each view shows
    classes: int
    labels: Array  # flat, as are the next three; BACKGROUND where unpainted
    weights: Array  # float32; 0 where unpainted
    parts: Array  # 0, 1 or HELD_OUT
    is_plain: Array  # in a view that was not varied
    results: dict[Tree, Array]  # of the trees that have been run; flat uint8

    def compute(self, wanted: list[Tree]) -> None:
        """Run those trees whose results are not kept. Trees that are asked for together share their subtrees."""
        missing = [tree for tree in dict.fromkeys(wanted) if tree not in self.results]
        if not missing:
            return
        results = [np.empty((len(self.images), CELL, CELL), np.uint8) for _ in missing]

        def fill(index: int) -> None:
            evaluate = Evaluator(self.images[index])
            for result, tree in zip(results, missing, strict=True):
                result[index] = evaluate(tree)[INNER]

        spread(fill, range(len(self.images)))
        self.results.update(zip(missing, map(np.ravel, results), strict=True))

    def values(self, wanted: list[Tree]) -> list[Array]:
        """Each tree's result, flat."""
        self.compute(wanted)
        return [self.results[tree] for tree in wanted]

    def votes(self, pairs: list[Pair], votes: Sequence[Sequence[Array]], spots: Array | slice) -> list[Array]:
        """The summed votes of the pairs at `spots`, for each class. Each pair has its `votes`, as a `Voter` does."""
        if isinstance(spots, np.ndarray) and not len(spots):  # OpenCV takes no empty image
            return [np.zeros(0, own.dtype) for own in votes[0]]
        self.compute(trees.members(pairs))
        voters = [(*pair, own) for pair, own in zip(pairs, votes, strict=True)]
        totals = count_votes(voters, lambda tree: self.results[tree][spots].reshape(1, -1))
        return [total.ravel() for total in totals]

    def keep_only(self, wanted: list[Tree]) -> None:
        """Forget the results of all other trees."""
        for tree in self.results.keys() - wanted:
            del self.results[tree]


def draw_pool(examples: Examples, interest: Array, count: int, vary: float, key: tuple[int, ...]) -> Pool:
    """`count` views of cells drawn by `interest`, of shape (cells,). The share `vary` of them are varied."""
    cells = systematic(interest, count, np.random.default_rng(key))
    # Views of one cell are neighbours, so spacing the plain ones evenly gives each cell its share of them.
    is_plain = np.diff(np.floor(np.arange(count + 1) * (1 - vary))) > 0

    def view(index: int) -> View:
        rng = None if is_plain[index] else np.random.default_rng((*key, index + 1))
        return view_of(examples, examples.cells[cells[index]], rng)

    views = spread(view, range(count))
    labels = np.ravel([one.labels[INNER] for one in views])
    is_graft = np.ravel([one.is_graft[INNER] for one in views])
    is_foreground = is_marked(labels)
    # A pixel's weight undoes the favour shown to its cell, so that weighted counts are those of the examples.
    view_weights = (interest.max() / interest[cells]).astype(np.float32)
    weights = np.repeat(view_weights, CELL**2) * (labels != UNPAINTED)
    grafted = float(weights[is_foreground & is_graft].sum())
    real = float(weights[is_foreground & ~is_graft].sum())
    if grafted > real:  # grafts must not make a rare fault seem common
        weights[is_graft] *= real / grafted
    return Pool(
        images=[one.image for one in views],
        cells=cells,
        classes=examples.classes,
        labels=labels * is_foreground,
        weights=weights,
        parts=np.ravel([one.parts[INNER] for one in views]),
        is_plain=np.repeat(is_plain, CELL**2),
        results={},
    )
