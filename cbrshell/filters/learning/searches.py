"""The search for a pair of trees. A search is three functions, and the same steps run any search.

A generation is `newcomers` or `offspring`, and then `survivors`. Nothing here knows about pixels.
"""

import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cbrshell.filters import trees
from cbrshell.filters.learning.breeding import Breeder, is_within_view
from cbrshell.filters.learning.fitness import Fitness, Score
from cbrshell.filters.operations.operation import Operation
from cbrshell.filters.trees import NO_SIZE, Pair, Tree

BIRTHS = 5 / 3  # offspring in a generation, for each member of the population
VETERANS = 3  # one in so many of a population stays on for a new task
CROWD = 4  # for so many better pairs that hold one of its trees, a pair falls behind all that have fewer
MUTATION = 0.5  # the chance that the genetic algorithm draws a new gene, and not the father's


class Search(NamedTuple):
    random_pair: Callable[[random.Random], Pair]
    mate: Callable[[Pair, Pair, random.Random], Pair]
    rank: Callable[[list[Pair], list[Score], list[float]], list[int]]  # by scores and fitnesses: indices, best first


def newcomers(
    search: Search, population: list[Pair], incumbents: list[Pair], size: int, partners: int, rng: random.Random
) -> list[Pair]:
    """The candidates for a new task: the best of the population, the filter's own pairs, and `size` random ones."""
    pairs = population[: size // VETERANS] + incumbents + [search.random_pair(rng) for _ in range(size)]
    return _with_partners(pairs, partners, rng.choice, rng)


def offspring(search: Search, population: list[Pair], size: int, partners: int, rng: random.Random) -> list[Pair]:
    """The candidates that follow a population, which is ordered best first: itself, and its children."""

    def parent() -> Pair:
        """The winner of a tournament of two."""
        return population[min(rng.randrange(len(population)), rng.randrange(len(population)))]

    children = [search.mate(parent(), parent(), rng) for _ in range(int(size * BIRTHS))]
    return _with_partners(population + children, partners, lambda _: rng.choice(parent()), rng)


def _with_partners(
    pairs: list[Pair], partners: int, suitor: Callable[[list[Tree]], Tree], rng: random.Random
) -> list[Pair]:
    """The distinct pairs, and `partners` more for each of their trees, each of a `suitor` and one of those trees.

    Operations take nearly all of the time, so new pairs of trees that have been paid for are almost free.
    """
    paid = list(dict.fromkeys(trees.members(pairs)))
    extra = [(suitor(paid), rng.choice(paid)) for _ in range(partners * len(paid))]
    return list(dict.fromkeys((min(pair), max(pair)) for pair in pairs + extra))


def survivors(
    search: Search, candidates: list[Pair], scores: list[Score], fitness: Fitness, size: int
) -> tuple[list[Pair], float]:
    """The next population, best first, and the highest fitness among the candidates."""
    fitnesses = [fitness(score) for score in scores]
    order = search.rank(candidates, scores, fitnesses)
    return [candidates[index] for index in order[:size]], max(fitnesses)


def rank_by_fitness(pairs: list[Pair], scores: list[Score], fitnesses: list[float]) -> list[int]:
    """The fittest first, but a tree that many better pairs hold counts against a pair, to keep the search broad."""
    order = sorted(range(len(pairs)), key=lambda index: -fitnesses[index])
    uses: dict[Tree, int] = {}
    crowding = {}
    for index in order:
        crowding[index] = max(uses.get(tree, 0) for tree in pairs[index]) // CROWD
        for tree in pairs[index]:
            uses[tree] = uses.get(tree, 0) + 1
    return sorted(order, key=crowding.__getitem__)


def rank_by_dominance(pairs: list[Pair], scores: list[Score], fitnesses: list[float]) -> list[int]:
    """By how many others dominate a pair. The Pareto front is ordered so that any first few of it span all of it."""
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
    never_lower = (merits[:, None] >= merits).all(2)
    once_higher = (merits[:, None] > merits).any(2)
    return (never_lower & once_higher).sum(0).tolist()


def genetic_programming(operations: Sequence[Operation], leaves: Sequence[Tree], max_nodes: int) -> Search:
    """Pairs of trees of at most `max_nodes` operations each."""
    breeder = Breeder(operations, leaves, max_nodes)
    return Search(breeder.random_pair, breeder.offspring, rank_by_fitness)


def pareto_search(operations: Sequence[Operation], leaves: Sequence[Tree], max_nodes: int) -> Search:
    """Genetic programming that keeps the pairs which no other beats on precision, recall and cost at once."""
    return genetic_programming(operations, leaves, max_nodes)._replace(rank=rank_by_dominance)


def genetic_algorithm(operations: Sequence[Operation], leaves: Sequence[Tree], max_nodes: int) -> Search:
    """Two genes, each one entry in a fixed list: every operation of one image, size and input."""
    unary = [entry for entry in operations if entry.arity == 1 and not entry.colour]
    inputs = [leaf for leaf in leaves if trees.is_input(leaf)]
    applied = [(entry.name, size, leaf) for leaf in inputs for entry in unary for size in entry.sizes or (NO_SIZE,)]
    genes = [*leaves, *filter(is_within_view, applied)]

    def random_pair(rng: random.Random) -> Pair:
        return rng.choice(genes), rng.choice(genes)

    def mate(mother: Pair, father: Pair, rng: random.Random) -> Pair:
        return rng.choice(mother), rng.choice(genes if rng.random() < MUTATION else father)

    return Search(random_pair, mate, rank_by_fitness)


SEARCHES = {"gp": genetic_programming, "ga": genetic_algorithm, "pareto": pareto_search}
