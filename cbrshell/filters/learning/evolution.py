"""The job that evolves a filter. It checks the options, and joins a search, the boosting schedule and the final fit."""

import functools
import random
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError, CbrWarning
from cbrshell.filters import trees
from cbrshell.filters.filter import MAX_MATRICES, MAX_SHRINK, Filter, Lookup, as_filter, scale_between
from cbrshell.filters.inputs import RGB, channels_read, check_channels, checked_names
from cbrshell.filters.learning import repertoire
from cbrshell.filters.learning.boosting import ROUND, Boosting
from cbrshell.filters.learning.committee import Committee
from cbrshell.filters.learning.fitness import Score, default_fitness, fitness_for_strokes
from cbrshell.filters.learning.fitting.assembly import Assembly
from cbrshell.filters.learning.fitting.final_fit import FinalFit, Fitted, pareto_front, prepare_final_fit
from cbrshell.filters.learning.sampling.examples import Examples, checked_examples
from cbrshell.filters.learning.searches import SEARCHES, Search, newcomers, offspring, survivors
from cbrshell.filters.matrix import Model
from cbrshell.filters.net.saved_net import FilterNet
from cbrshell.filters.rules.approximation import METHODS, rules_for
from cbrshell.filters.trees import Pair
from cbrshell.images.depth import as_grey, as_list
from cbrshell.images.paint import Paint
from cbrshell.images.scaling import Scaling
from cbrshell.jobs import streams
from cbrshell.jobs.job import Job
from cbrshell.jobs.user_code import Redefinable, retrying
from cbrshell.support.arrays import Array
from cbrshell.support.checks import choice, number, whole
from cbrshell.support.lazy import deferred

checking = deferred("cbrshell.images.goals.meaning.checking")
scale = deferred("cbrshell.filters.learning.scale")
units = deferred("cbrshell.filters.objects.units")
reconciling = deferred("cbrshell.images.goals.meaning.reconciling")

MOST_LOOKUPS, MOST_POPULATION = 64, 2000
POPULATION = 48
PARTNERS = 3  # further pairs that each tree of a generation is tried in
PARETO_FITS = 32  # the best of the population, each of which gets a final fit of its own
# Rules are made for every individual, so there are fewer of those, and each gets less than the paper's effort.
POPULATION_WITH_RULES = 12
RULE_STEPS = {"mbpn": 50, "unit-rbf": 1000}
USELESS = (
    "found nothing useful: on held-out pixels the filter is little better than chance; check that each goal belongs to "
    "its image and marks something that can be seen there"
)


def _examples_and_paint(
    images: list[Any], goals: list[Any], scaling: Scaling | None, paint: Paint | None, start: Filter | None
) -> tuple[Examples, Paint | None]:
    """What the options do not say comes from the goals, or else from the starting filter."""
    goals, carried = reconciling.reconciled(goals)
    paint = paint or carried
    examples = checked_examples(images, goals, scaling or (start.scaling if start else None), len(paint or ()))
    if start is None:
        return examples, paint
    check_channels(examples.images[0], start.channel_counts)
    return examples, paint or (start.paint if start.classes == examples.classes else None)


class Evolution(Job):
    """Evolve a filter of one 2D-Lookup from an image and its goal, or from a list of each. `learn` evolves several.

    An image has up to 16 channels, which `channels` may name. A goal is a mask, or a label image of up to 32 classes.

    `search` is :gp, genetic programming; :ga, a genetic algorithm over a fixed list of operations; or :pareto, which
    returns a list of the filters that no other beats on precision, recall and cost. `fitness` is a function of a score
    with .precision, .recall, .specificity, .f-measure, .gain, .nodes, .cost and .reach. `operations` names those to
    use, and `max-nodes` limits each tree. `vary` is the share of training views that are relit, mirrored and zoomed;
    make it 0 if absolute brightness or direction defines the foreground. `colour` is by default used only where grey
    fails. `approximate`, :unit-rbf or :mbpn, scores each pair by its rules. `start` is a filter to go on from.

    With `shrink`, the filter works on images that many times smaller. `pixel-size`, such as "0.25um", or a list of one
    for each image, brings the examples to one scale, and lets `apply` bring other files to it.

    Example:
        (evolve image goal :generations 16 (every 8 (print job.fitness)))
        (evolve image goal :generations 4 :search :ga :fitness (fn [s] (+ s.recall (* 2 s.precision))))
    """

    name = "evolve"
    unit = "generations"
    default_steps = 8 * ROUND
    measure = "fitness"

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
        channels: Sequence[str] | None = None,
        shrink: float | None = None,
        pixel_size: Any = None,
    ) -> None:
        super().__init__(seed)
        self.start = start = None if start is None else as_filter(start)
        self._images = as_list(images)
        given, self.paint = _examples_and_paint(self._images, as_list(goals), scaling, paint, start)
        checking.check_classes(self._images, as_list(goals))
        # The order in which classes are fitted matters a little, and must not depend on how a user numbered them.
        self._examples, self._inner_labels = given.largest_first()
        self._plan(lookups)
        if shrink is not None:
            self.shrink = number("shrink", shrink, 1, MAX_SHRINK)
        self._pixel_sizes = units.in_metres(pixel_size, len(self._images))
        self.method, self.vary = choice("search", search, SEARCHES), number("vary", vary, 0, 1)
        self.approximate = None if approximate is None else choice("approximate", approximate, METHODS)
        if self.lookups > 1 and (self.approximate or self.method == "pareto"):
            raise CbrError(
                ":search :pareto and :approximate evolve one lookup at a time; use evolve, and fuse the results"
            )
        default_size = POPULATION_WITH_RULES if approximate else POPULATION
        self.size = default_size if population is None else whole("population", population, 2, MOST_POPULATION)
        self.max_nodes = whole("max-nodes", max_nodes, 1, trees.MAX_DEPTH)
        self.own_fitness = None if fitness is None else Redefinable("the fitness", fitness)
        self.channels = self._channel_names(channels)
        are_named = any(self.channels) and [name.lower() for name in self.channels] != RGB
        self._requested = repertoire.requested(operations, colour, self._first_pairs, self._examples, are_named)
        self.population: list[Pair] = list(start.population) if start else []
        self.fitness: float | None = None
        self.scored = 0  # new individuals, in this process
        self._result: tuple[int, Any] = (-1, None)  # and the step at which it was made

    def _plan(self, lookups: int | None) -> None:
        classes = self._examples.classes
        most = min(MOST_LOOKUPS, MAX_MATRICES // (classes - 1))
        self.lookups = self.default_lookups(classes) if lookups is None else whole("lookups", lookups, 1, most)
        self.default_steps = self.default_generations()
        pairs = [lookup.pair for lookup in self.start.lookups] if self.start else []
        self._first_pairs = [pair for pair in pairs if not trees.scores_in(*pair)][: self.lookups]

    def default_lookups(self, classes: int) -> int:
        return 1

    def default_generations(self) -> int:
        return max(Evolution.default_steps, 2 * self.lookups * ROUND)  # each lookup is evolved, and then challenged

    def finds_scale(self) -> bool:
        return False

    @functools.cached_property
    def _pixel_size(self) -> float | None:
        """That to which all examples are brought: the starting filter's, or else the middle one of theirs."""
        known = [size for size in self._pixel_sizes or () if size]
        return (self.start and self.start.pixel_size) or (sorted(known)[len(known) // 2] if known else None)

    def _shrunk(self, shrink: float) -> Examples:
        sizes = self._pixel_sizes or [None] * len(self._images)
        return self._examples.shrunk([shrink * scale_between(self._pixel_size, size) for size in sizes])

    @functools.cached_property
    def shrink(self) -> float:
        if self.start:  # its windows suit no other
            return self.start.shrink
        return scale.find_shrink(self._shrunk(1), self._repertoire.inputs) if self.finds_scale() else 1

    @functools.cached_property
    def _working(self) -> Examples:
        """The examples at the filter's scale."""
        return self._shrunk(self.shrink)

    def _channel_names(self, given: Sequence[str] | None) -> list[str]:
        count = self._examples.channels
        names = checked_names(given) or (self.start and self.start.channels) or [""] * count
        if len(names) != count:
            raise CbrError(f"the images have {count} channel(s), where {len(names)} are named")
        return names

    @functools.cached_property
    def _repertoire(self) -> repertoire.Repertoire:
        return repertoire.decided(self._requested, self._examples, self.seed)

    @functools.cached_property
    def search(self) -> Search:
        return SEARCHES[self.method](self._repertoire.operations, self._repertoire.leaves, self.max_nodes)

    @functools.cached_property
    def boosting(self) -> Boosting:
        examples = self._working.in_grey() if self._repertoire.view == repertoire.GREY else self._working
        approximation = self._rules_for if self.approximate else None
        return Boosting(examples, self._first_pairs, self.lookups, self.vary, self.seed, approximation)

    def _fitness(self, score: Score) -> float:
        own = self.own_fitness
        if own:
            return retrying(lambda: number("the fitness", own(score)))
        return fitness_for_strokes(score) if self._examples.are_strokes else default_fitness(score)

    def _rules_for(self, cells: Array) -> Model:
        method = str(self.approximate)
        return rules_for(cells, method, RULE_STEPS[method], seed=self.seed)

    def _candidates(self) -> list[Pair]:
        rng = random.Random(f"{self.seed} {self.steps}")
        partners = 0 if self.approximate else PARTNERS  # with rules to make, no pair comes free
        if self.steps % ROUND == 0:
            population = list(filter(self._repertoire.can_read, self.population))  # it may be a starting filter's
            return newcomers(self.search, population, self.boosting.pairs, self.size, partners, rng)
        return offspring(self.search, self.population, self.size, partners, rng)

    def step(self) -> None:
        current, candidates = self.boosting.round_at(self.steps), self._candidates()
        known = len(current.scorer.scores)
        scores = retrying(current.scorer, candidates)  # a user's operation may fail
        population, fitness = survivors(self.search, candidates, scores, self._fitness, self.size)
        current.montage.evaluate.keep_only(trees.members(population))
        self.boosting.end_generation(self.steps, population, self._fitness)
        self.population, self.fitness = population, fitness
        self.scored += len(current.scorer.scores) - known

    @property
    def result(self) -> Any:
        made_at, result = self._result
        if made_at != self.steps:
            result = self._fitted()
            self._result = self.steps, result
        return result

    def _fitted(self) -> Filter | list[Filter]:
        if self.method != "pareto":
            return self._filter(self._fit_so_far())
        final = self._final_fit(1)
        return pareto_front(
            [self._filter(final.fit([pair])) for pair in self.population[:PARETO_FITS] or self._plainest]
        )

    @property
    def _plainest(self) -> list[Pair]:
        """The filter if nothing has been evolved: a threshold on the image."""
        return [(self._repertoire.inputs[0],) * 2]

    def _final_fit(self, lookups: int) -> FinalFit:
        return prepare_final_fit(self.boosting, lookups, self._fitness if self.own_fitness else None)

    def _fit_so_far(self) -> Fitted:
        pairs = self.boosting.pairs_after(self.steps, self.population, self._fitness)
        return self._final_fit(len(pairs)).fit(pairs or self._plainest)

    @functools.cached_property
    def _assembly(self) -> Assembly:
        return Assembly(self._working, self._inner_labels, self.seed)

    def _filter(self, fitted: Fitted) -> Filter:
        return self._made_of(**self._assembly.of_lookups(fitted))

    def _made_of(self, lookups: list[Lookup], expected: dict[str, Any], nets: Sequence[FilterNet]) -> Filter:
        is_colour = self._repertoire.view == repertoire.COLOUR
        # A net that has only ever seen colour must refuse grey, whatever the lookups read.
        needs_channels = channels_read(trees.members(one.pair for one in lookups), nets) or (is_colour and nets)
        made = Filter(
            lookups,
            scaling=self._examples.scaling,
            paint=self.paint,
            expected=expected,
            population=self.population,
            channels=(RGB if is_colour and not any(self.channels) else self.channels) if needs_channels else None,
            nets=nets,
            shrink=self.shrink,
            pixel_size=self._pixel_size,
        )
        earlier = self.start.provenance if self.start else ()
        made.provenance = (*earlier, self.provenance())
        return made

    def finish(self) -> Any:
        if self.method != "pareto" and not self.result.is_useful:
            warnings.warn(USELESS, CbrWarning, stacklevel=5)
        return self.result

    def settings(self) -> dict[str, Any]:
        operations = self._repertoire.operations
        return {
            "lookups": self.lookups,
            "search": self.method,
            "fitness": self.own_fitness and self.own_fitness.name,
            "operations": None if operations == repertoire.GREY_OPERATIONS else [entry.name for entry in operations],
            "max_nodes": self.max_nodes,
            "population": self.size,
            "vary": self.vary,
            "approximate": self.approximate,
            "shrink": None if self.shrink == 1 else self.shrink,
        }

    def inputs(self) -> dict[str, Any]:
        examples = self.boosting.examples
        # Formats 1 and 2 knew unpainted pixels as 2.
        goals = [np.minimum(labels, examples.classes) for labels in examples.labels]
        inputs = {"images": examples.images, "goals": goals, "starting filter": self.boosting.pairs}
        own = {entry.name: entry for entry in self._repertoire.operations if not entry.built_in}
        return inputs | {"fitness": self.own_fitness, "operations": own}

    def early_inputs(self) -> dict[str, Any]:
        """All channels had one scaling, and were read as colour or as grey."""
        images = list(map(Scaling.suiting(self._images).apply, self._images))
        return {"images": images if self._repertoire.view == repertoire.COLOUR else list(map(as_grey, images))}

    def state(self) -> dict[str, Any]:
        boosting = self.boosting
        guide = tuple(boosting.guide) if boosting.guide else None
        return {
            "pairs": boosting.pairs,
            "population": self.population,
            "trouble": boosting.trouble,
            "fitness": self.fitness,
            "guide": guide,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.population, self.fitness = state["population"], state["fitness"]
        self.boosting.pairs, self.boosting.trouble = state["pairs"], state["trouble"]
        self.boosting.guide = Committee.restored(*state["guide"]) if state["guide"] else None
