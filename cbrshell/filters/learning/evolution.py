"""The job that evolves a filter, a round for each lookup."""

import functools
import random
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError, CbrWarning
from cbrshell.filters import trees
from cbrshell.filters.filter import Filter, as_filter
from cbrshell.filters.learning.boosting import Round, interest_in, needs_colour, survey
from cbrshell.filters.learning.committee import Committee
from cbrshell.filters.learning.final_fit import Finisher
from cbrshell.filters.learning.fitness import Score, default_fitness
from cbrshell.filters.learning.sampling.examples import Examples
from cbrshell.filters.learning.sampling.views import Pool
from cbrshell.filters.learning.searches import SEARCHES, dominators
from cbrshell.filters.matrix import Model
from cbrshell.filters.operations import registry
from cbrshell.filters.rules.approximation import METHODS, rules_for
from cbrshell.filters.trees import IMAGE, Pair
from cbrshell.images.depth import Scaling, as_list
from cbrshell.images.paint import Paint
from cbrshell.jobs import streams
from cbrshell.jobs.job import Job
from cbrshell.jobs.user_code import Redefinable, retrying
from cbrshell.support.arrays import Array
from cbrshell.support.checks import choice, number, whole

ROUND = 8  # generations
PARTNERS = 3
ROUNDS_PER_POOL = 4
POOL_VIEWS, FINAL_VIEWS = 96, 288


class Evolution(Job):
    """Evolve a filter of one 2D-Lookup from an image and its goal, or from a list of each. `learn` evolves several.

    `search` is :gp, genetic programming; :ga, a genetic algorithm over a fixed list of operations; or :pareto, which
    returns a list of the filters that no other beats on precision, recall and cost. `fitness` is a function of a
    score with .precision, .recall, .specificity, .f-measure, .gain, .nodes and .cost. `operations` names those to use,
    and `max-nodes` limits each tree. `vary` is the share of training views that are relit, mirrored and zoomed; make
    it 0 if absolute brightness or direction defines the foreground. `colour` is by default used only where grey fails.
    `approximate`, :unit-rbf or :mbpn, judges each pair by its rules. `start` is a filter to go on from.

    Example:
        (evolve image goal :generations 16 (every 8 (print job.fitness)))
        (evolve image goal :generations 4 :search :ga :fitness (fn [s] (+ s.recall (* 2 s.precision))))
    """

    name = "evolve"
    unit = "generations"
    default_steps = 8 * ROUND
    default_lookups = 1
    measure = "fitness"
    kept = ("pairs", "population", "trouble", "fitness")

    def __init__(
        self,
        images: Array | Sequence[Array],
        goals: Array | Sequence[Array],
        lookups: int | None = None,
        search: str = "gp",
        fitness: Callable[[Score], float] | None = None,
        operations: Sequence[str] | None = None,
        max_nodes: int = 4,
        population: int | None = None,
        vary: float = 0.875,
        colour: bool | None = None,
        approximate: str | None = None,
        start: Filter | None = None,
        scaling: Scaling | None = None,
        paint: Paint | None = None,
        seed: streams.Seed = None,
    ) -> None:
        super().__init__(seed)
        self.lookups = self.default_lookups if lookups is None else whole("lookups", lookups, 1, 64)
        self.default_steps = max(Evolution.default_steps, 2 * self.lookups * ROUND)  # each is evolved, then challenged
        self.method, self.vary = choice("search", search, SEARCHES), number("vary", vary, 0, 1)
        self.approximate = None if approximate is None else choice("approximate", approximate, METHODS)
        if self.lookups > 1 and (self.approximate or self.method == "pareto"):
            raise CbrError(
                ":search :pareto and :approximate evolve one lookup at a time; use evolve, and fuse the results"
            )
        self.size = (12 if approximate else 48) if population is None else whole("population", population, 2, 2000)
        self.max_nodes = whole("max-nodes", max_nodes, 1, trees.MAX_DEPTH)
        self.own_fitness = None if fitness is None else Redefinable("the fitness", fitness)
        start = None if start is None else as_filter(start)
        self.paint = paint or (start.paint if start else None)
        self.examples = Examples(as_list(images), as_list(goals), scaling or (start.scaling if start else None))
        self.pairs: list[Pair] = [lookup[:2] for lookup in start.lookups][: self.lookups] if start else []
        self.population: list[Pair] = list(start.population) if start else []
        self.operations = self._choose_operations(operations, colour)
        self.search = SEARCHES[self.method]([registry.find(name) for name in self.operations], self.max_nodes)
        self.trouble = np.zeros(len(self.examples.cells))
        self.fitness: float | None = None
        self.scored = 0  # new individuals, in this process
        self.guide: Committee | None = None
        self._earlier = start.provenance if start else ()
        self._pool: tuple[int, Pool] | None = None
        self._round: Round | None = None
        self._result: tuple[int, Any] = (-1, None)

    def _choose_operations(self, names: Sequence[Any] | None, colour: bool | None) -> list[str]:
        given = registry.OPERATIONS if names is None else [getattr(name, "__name__", str(name)) for name in names]
        entries = [registry.find(name.removeprefix(":").replace("_", "-")) for name in given]
        inherited = [entry for pair in self.pairs for tree in pair for entry in trees.operations_in(tree)]
        if any(entry.colour for entry in inherited + (entries if names else [])):
            colour = True
        if colour:
            registry.need_colour(self.examples.images[0])
        elif colour is None and names is None and self.examples.images[0].ndim == 3:
            colour = needs_colour(self.examples, self.seed)
        if not colour:
            self.examples.drop_colour()
        return [entry.name for entry in entries if colour or not entry.colour]

    def _fitness(self, score: Score) -> float:
        own = self.own_fitness
        return retrying(lambda: number("the fitness", own(score))) if own else default_fitness(score)

    def _modeller(self, cells: Array) -> Model:
        """Less than the paper's effort, since it is spent on every individual."""
        return rules_for(cells, str(self.approximate), 50 if self.approximate == "mbpn" else 1000, seed=self.seed)

    def _new_pool(self, views: int, key: int) -> Pool:
        return Pool(self.examples, interest_in(self.examples, self.trouble), views, self.vary, (self.seed, 0, key))

    def _current_round(self) -> Round:
        """Rounds and pools are functions of the seed and the saved state, so a checkpoint need not hold them."""
        if self._round is None:
            count = self.steps // ROUND
            if self._pool is None or self._pool[0] != count // ROUNDS_PER_POOL:
                self._pool = count // ROUNDS_PER_POOL, self._new_pool(POOL_VIEWS, 1 + count // ROUNDS_PER_POOL)
            approximation = (lambda cells: self._modeller(cells).recall()) if self.approximate else None
            self._round = Round(
                self._pool[1], self.pairs, self.lookups, self.guide, (self.seed, 1, count), approximation
            )
        return self._round

    def _candidates(self) -> list[Pair]:
        rng, search, parents = random.Random(f"{self.seed} {self.steps}"), self.search, self.population

        def parent() -> Pair:
            return parents[min(rng.randrange(len(parents)), rng.randrange(len(parents)))]

        if self.steps % ROUND:
            pairs = parents + [search.offspring(parent(), parent(), rng) for _ in range(self.size * 5 // 3)]
        else:  # a new task, so new blood
            pairs = parents[: self.size // 3] + self.pairs + [search.random_pair(rng) for _ in range(self.size)]
        # Operations take nearly all of the time, so each tree that has been paid for is tried with other partners too.
        paid = list(dict.fromkeys(tree for pair in pairs for tree in pair))
        for _ in range(0 if self.approximate else PARTNERS * len(paid)):
            pairs.append((rng.choice(parent() if self.steps % ROUND else paid), rng.choice(paid)))
        return list(dict.fromkeys((min(pair), max(pair)) for pair in pairs))

    def step(self) -> None:
        this, pairs = self._current_round(), self._candidates()
        known = len(this.judge.scores)
        scores = retrying(this.judge, pairs)
        fitnesses = [self._fitness(score) for score in scores]
        population = [pairs[index] for index in self.search.ranking(pairs, scores, fitnesses)[: self.size]]
        this.sheet.evaluate.keep_only(tree for pair in population for tree in pair)
        if (self.steps + 1) % ROUND == 0:
            chosen, trouble = this.settle(population, self._fitness), self.trouble
            if (self.steps + 1) % (ROUND * ROUNDS_PER_POOL) == 0 and len(trouble) > POOL_VIEWS:
                trouble = survey(self.examples, this.committee, trouble, (self.seed, 2, self.steps))
            self.pairs, self.trouble, self.guide, self._round = chosen, trouble, this.committee, None
        self.population, self.fitness = population, max(fitnesses)
        self.scored += len(this.judge.scores) - known

    @property
    def result(self) -> Any:
        if self._result[0] != self.steps:
            self._result = self.steps, self._finished()
        return self._result[1]

    def _finished(self) -> Filter | list[Filter]:
        pairs = self._current_round().settle(self.population, self._fitness) if self.steps % ROUND else self.pairs
        pool = self._new_pool(FINAL_VIEWS if len(pairs) > 4 else POOL_VIEWS, 0)
        merit, modeller = self._fitness if self.own_fitness else None, self._modeller if self.approximate else None
        finisher = Finisher(pool, self.guide, (self.seed, 3), merit, modeller)
        make = functools.partial(self._filter, finisher)
        if self.method != "pareto":
            return make(pairs or [(IMAGE, IMAGE)])
        members = [make([pair]) for pair in self.population[:32] or [(IMAGE, IMAGE)]]
        useful = [one for one in members if one.is_useful] or members
        merits = {(one.expected["precision"], one.expected["recall"], -one.cost): one for one in useful if one.expected}
        front = [one for one, beaten in zip(merits.values(), dominators(list(merits)), strict=True) if not beaten]
        return sorted(front, key=lambda one: one.cost)

    def _filter(self, finisher: Finisher, pairs: list[Pair]) -> Filter:
        lookups, expected = finisher(pairs)
        made = Filter(lookups, 0.5, self.examples.scaling, self.paint, expected, self.population)
        made.provenance = (*self._earlier, self.provenance())
        return made

    def finish(self) -> Any:
        if self.method != "pareto" and not self.result.is_useful:
            advice = "check that each goal belongs to its image and marks something that can be seen there"
            warnings.warn(
                f"found nothing useful: on held-out pixels the filter is little better than chance; {advice}",
                CbrWarning,
                stacklevel=5,
            )
        return self.result

    def settings(self) -> dict[str, Any]:
        built_in = [name for name, entry in registry.OPERATIONS.items() if entry.built_in and not entry.colour]
        return {
            "lookups": self.lookups,
            "search": self.method,
            "fitness": self.own_fitness and self.own_fitness.name,
            "operations": None if self.operations == built_in else self.operations,
            "max_nodes": self.max_nodes,
            "population": self.size,
            "vary": self.vary,
            "approximate": self.approximate,
        }

    def inputs(self) -> dict[str, Any]:
        return {"images": self.examples.images, "goals": self.examples.labels, "starting filter": self.pairs}

    def state(self) -> dict[str, Any]:
        return super().state() | {"guide": self.guide and tuple(self.guide)}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.guide = state["guide"] and Committee(*state["guide"])


class Learning(Evolution):
    """Learn a filter of several lookups, each evolved to mend the errors of the rest; this is `cbrshell learn`.

    It takes the options of `evolve`. To add a page that a filter got wrong, give all pages and `:start` the filter.

    Example:
        (setv committee (learn image goal :lookups 3 :generations 24))
        (setv [page painted] (cheque))
        (learn [image page] [goal painted] :start committee :lookups 3 :generations 8)
    """

    name = "learn"
    default_lookups = 14
    default_steps = 2 * default_lookups * ROUND
