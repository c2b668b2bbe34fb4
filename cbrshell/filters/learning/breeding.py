"""Making and varying pairs of trees, as in Koza's Genetic Programming (1992)."""

import math
import random
from collections.abc import Sequence

import numpy as np

from cbrshell.filters import trees
from cbrshell.filters.learning.sampling.views import MARGIN
from cbrshell.filters.operations.operation import Operation
from cbrshell.filters.trees import NO_SIZE, Pair, Tree

FIRST_DEPTHS = (1, 1, 2)  # of random trees: small ones, which grow only where that pays
ATTEMPTS = 100  # to make random trees within the limits, before a leaf has to do

# One roll from 0 to 1 chooses how a tree varies: the first way whose bound is above it, or else a local change.
CROSSOVER, WRAP, RESTART = 0.25, 0.55, 0.62
# And one how a node changes, or else it gives way to a part of the donor.
RESIZE, REPLACE, HOIST = 0.4, 0.7, 0.85
DESCEND = 0.4  # the chance that a local change passes on to a child
GROW_LEAF = 0.7  # the chance that a leaf is wrapped, and not exchanged for another
NEAR_SIZES = 3  # a size changes to one of so many nearest


def is_within_view(tree: Tree) -> bool:
    """Whether a view shows all that the tree reads. A user's operation need not say how far that is."""
    return not MARGIN < trees.reach(tree) < math.inf


class Breeder:
    """Breeds trees of at most `max_nodes` `operations` on the `leaves`, by exchanging subtrees and by small changes."""

    def __init__(self, operations: Sequence[Operation], leaves: Sequence[Tree], max_nodes: int) -> None:
        self.operations = [entry for entry in operations if not entry.colour]
        self.leaves = list(leaves)
        self.max_nodes = max_nodes

    def random_pair(self, rng: random.Random) -> Pair:
        attempts = (self._random_tree(rng, rng.choice(FIRST_DEPTHS)) for _ in range(ATTEMPTS))
        fitting = filter(self._fits, attempts)
        return next(fitting, self.leaves[0]), next(fitting, self.leaves[0])

    def offspring(self, mother: Pair, father: Pair, rng: random.Random) -> Pair:
        """The mother with one of her trees varied, perhaps by a part of the father's."""
        side = rng.randrange(2)
        tree = self._varied(mother[side], rng.choice(father), rng)
        return (mother[1 - side], tree) if self._fits(tree) else mother

    def _fits(self, tree: Tree) -> bool:
        return trees.nodes(tree) <= self.max_nodes and is_within_view(tree)

    def _node(self, entry: Operation, children: list[Tree], rng: random.Random) -> Tree:
        rng.shuffle(children)
        return (entry.name, rng.choice(entry.sizes or (NO_SIZE,)), *children)

    def _random_tree(self, rng: random.Random, depth: int) -> Tree:
        if depth == 0 or not self.operations:
            return rng.choice(self.leaves)
        return self._wrapped(self._random_tree(rng, depth - 1), self._random_tree(rng, rng.randrange(depth)), rng)

    def _wrapped(self, tree: Tree, other: Tree, rng: random.Random) -> Tree:
        """A random operation on `tree`, and on `other` too if it takes two images."""
        if not self.operations:
            return other
        entry = rng.choice(self.operations)
        return self._node(entry, [tree, other][: entry.arity], rng)

    def _varied(self, tree: Tree, donor: Tree, rng: random.Random) -> Tree:
        roll = rng.random()
        if roll < CROSSOVER:
            return rng.choice([donor, *trees.subtrees(donor)])
        if roll < WRAP:
            return self._wrapped(tree, rng.choice([tree, donor, *trees.subtrees(tree)]), rng)
        if roll < RESTART:
            return self._random_tree(rng, rng.choice((1, 2)))
        return self._changed_somewhere(tree, donor, rng)

    def _changed_somewhere(self, tree: Tree, donor: Tree, rng: random.Random) -> Tree:
        """One change, most often near the root, where the fewest cached results are lost."""
        if trees.is_input(tree) or trees.operation_of(tree).colour:
            return self._wrapped(tree, donor, rng) if rng.random() < GROW_LEAF else rng.choice(self.leaves)
        name, size, *children = tree
        if rng.random() < DESCEND:
            place = rng.randrange(len(children))
            children[place] = self._changed_somewhere(children[place], donor, rng)
            return (name, size, *children)
        roll, sizes = rng.random(), trees.operation_of(tree).sizes
        if roll < RESIZE and sizes:
            _, *others = sorted(sizes, key=lambda other: abs(np.log(other / size)))
            return (name, rng.choice(others[:NEAR_SIZES] or sizes), *children)
        if roll < REPLACE:
            alike = [entry for entry in self.operations if entry.arity == len(children)]
            return self._node(rng.choice(alike), children, rng)
        if roll < HOIST:
            return rng.choice(children)
        return rng.choice(list(trees.subtrees(donor)))
