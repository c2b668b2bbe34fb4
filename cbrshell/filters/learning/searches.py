"""The three searches. Each says how individuals are made and which survive; the job in `evolution` does the rest."""

import random
from collections.abc import Sequence

import numpy as np

from cbrshell.filters import trees
from cbrshell.filters.learning.fitness import Score
from cbrshell.filters.operations.registry import OPERATIONS, Operation
from cbrshell.filters.trees import IMAGE, Pair, Tree

MAX_REACH = 80  # a tree that reads further would see more in use than the training views can show it


class GeneticProgramming:
    """Pairs of trees, bred by exchanging subtrees and by small changes. Most offspring keep one tree of a parent."""

    def __init__(self, operations: Sequence[Operation], max_nodes: int) -> None:
        self.operations = [entry for entry in operations if not entry.colour]
        self.leaves = [IMAGE] + [(entry.name, 0, IMAGE) for entry in operations if entry.colour]
        self.max_nodes = max_nodes

    def random_pair(self, rng: random.Random) -> Pair:
        tries = (self._random_tree(rng, rng.choice((1, 1, 2))) for _ in range(100))
        fitting = filter(self._fits, tries)
        return next(fitting, IMAGE), next(fitting, IMAGE)

    def offspring(self, mother: Pair, father: Pair, rng: random.Random) -> Pair:
        side = rng.randrange(2)
        tree = self._varied(mother[side], rng.choice(father), rng)
        return (mother[1 - side], tree) if self._fits(tree) else mother

    def ranking(self, pairs: list[Pair], scores: list[Score], fitnesses: list[float]) -> list[int]:
        """Indices, best first. A tree that many better pairs hold counts against a pair, to keep the search broad."""
        order = sorted(range(len(pairs)), key=lambda index: -fitnesses[index])
        uses: dict[Tree, int] = {}
        crowding = {}
        for index in order:
            crowding[index] = max(uses.get(tree, 0) for tree in pairs[index]) // 4
            for tree in pairs[index]:
                uses[tree] = uses.get(tree, 0) + 1
        return sorted(order, key=crowding.__getitem__)

    def _fits(self, tree: Tree) -> bool:
        return trees.nodes(tree) <= self.max_nodes and not MAX_REACH < trees.reach(tree) < np.inf

    def _node(self, entry: Operation, children: list[Tree], rng: random.Random) -> Tree:
        rng.shuffle(children)
        return (entry.name, rng.choice(entry.sizes or (0,)), *children)

    def _random_tree(self, rng: random.Random, depth: int) -> Tree:
        if depth == 0 or not self.operations:
            return rng.choice(self.leaves)
        return self._wrapped(self._random_tree(rng, depth - 1), self._random_tree(rng, rng.randrange(depth)), rng)

    def _wrapped(self, tree: Tree, other: Tree, rng: random.Random) -> Tree:
        if not self.operations:
            return other
        entry = rng.choice(self.operations)
        return self._node(entry, [tree, other][: entry.arity], rng)

    def _varied(self, tree: Tree, donor: Tree, rng: random.Random) -> Tree:
        roll = rng.random()
        if roll < 0.25:
            return rng.choice([donor, *trees.subtrees(donor)])
        if roll < 0.55:
            return self._wrapped(tree, rng.choice([tree, donor, *trees.subtrees(tree)]), rng)
        if roll < 0.62:
            return self._random_tree(rng, rng.choice((1, 2)))
        return self._changed_somewhere(tree, donor, rng)

    def _changed_somewhere(self, tree: Tree, donor: Tree, rng: random.Random) -> Tree:
        """One change, most often near the root, where the fewest cached results are lost."""
        if tree in self.leaves:
            return self._wrapped(tree, donor, rng) if rng.random() < 0.7 else rng.choice(self.leaves)
        name, size, *children = tree
        if rng.random() < 0.4:
            place = rng.randrange(len(children))
            children[place] = self._changed_somewhere(children[place], donor, rng)
            return (name, size, *children)
        roll, sizes = rng.random(), OPERATIONS[name].sizes
        if roll < 0.4 and sizes:
            return (
                name,
                rng.choice(sorted(sizes, key=lambda other: abs(np.log(other / size)))[1:4] or sizes),
                *children,
            )
        if roll < 0.7:
            return self._node(rng.choice([one for one in self.operations if one.arity == len(children)]), children, rng)
        return rng.choice(children) if roll < 0.85 else rng.choice(list(trees.subtrees(donor)))


class GeneticAlgorithm(GeneticProgramming):
    """Two genes, each one entry in a fixed list: every operation of one image, at each of its sizes."""

    def __init__(self, operations: Sequence[Operation], max_nodes: int) -> None:
        super().__init__(operations, max_nodes)
        unary = [entry for entry in self.operations if entry.arity == 1]
        self.genes = self.leaves + [(entry.name, size, IMAGE) for entry in unary for size in entry.sizes or (0,)]

    def random_pair(self, rng: random.Random) -> Pair:
        return rng.choice(self.genes), rng.choice(self.genes)

    def offspring(self, mother: Pair, father: Pair, rng: random.Random) -> Pair:
        return rng.choice(mother), rng.choice(self.genes if rng.random() < 0.5 else father)


class ParetoSearch(GeneticProgramming):
    """Genetic programming that keeps the pairs which no other beats on precision, recall and cost at once."""

    def ranking(self, pairs: list[Pair], scores: list[Score], fitnesses: list[float]) -> list[int]:
        """By how many others dominate a pair. The front is ordered so that any first few of it span all of it."""
        merits = np.array([(score.precision, score.recall, -score.cost) for score in scores])
        beaten = dominators(merits.tolist())
        order = sorted(range(len(pairs)), key=lambda index: (beaten[index], -fitnesses[index]))
        front = order[: beaten.count(0)]
        points = merits[front] / (np.ptp(merits[front], axis=0) + 1e-9)
        spanning, gaps = [], np.full(len(front), np.inf)
        for _ in front:  # the fittest, and then always the one farthest from those taken
            place = int(gaps.argmax())
            spanning.append(front[place])
            gaps = np.minimum(gaps, np.linalg.norm(points - points[place], axis=1))
            gaps[place] = -1
        return spanning + order[len(front) :]


def dominators(rows: Sequence[Sequence[float]]) -> list[int]:
    """For each row of merits, how many others are as high in all of them, and higher in one."""
    merits = np.array(rows)
    return ((merits[:, None] >= merits).all(2) & (merits[:, None] > merits).any(2)).sum(0).tolist()


SEARCHES = {"gp": GeneticProgramming, "ga": GeneticAlgorithm, "pareto": ParetoSearch}
