"""The job behind `cbrshell learn`: it evolves a few lookups, prunes them, and then trains a net to vote beside them."""

import functools
import inspect
from typing import Any

from cbrshell.errors import CbrError
from cbrshell.filters.filter import MAX_MATRICES, Filter, Lookup
from cbrshell.filters.learning import repertoire
from cbrshell.filters.learning.boosting import ROUND
from cbrshell.filters.learning.evolution import Evolution
from cbrshell.filters.learning.fitting.final_fit import FinalFit, Fitted
from cbrshell.filters.net.features import Reading
from cbrshell.filters.net.saved_net import FilterNet
from cbrshell.support.checks import whole
from cbrshell.support.lazy import deferred

crops = deferred("cbrshell.filters.learning.training.crops")
pruning = deferred("cbrshell.filters.learning.fitting.pruning")
teaching = deferred("cbrshell.filters.learning.training.teaching")
trainer = deferred("cbrshell.filters.learning.training.trainer")

# The lookups for two classes, for each further one, and at most: beside a net, and without one.
BESIDE_A_NET, ALONE = (6, 1, 10), (14, 3, 24)
TRAINING, UPDATES = 176, 7  # the generations that train the net, and its updates in each
GROWN = 120  # updates before which a new net does not vote
PERFECT = 0.99  # lookups with this F-measure on the held-out regions leave a net nothing to do


def _lookups_for(classes: int, least: int, each: int, most: int) -> int:
    return min(least + each * (classes - 2), most)


class Learning(Evolution):
    """Learn a filter of several lookups, each evolved to correct the errors of the rest; this is `cbrshell learn`.

    It takes the options of `evolve`, and finds the `shrink` for itself. Once the lookups are evolved, the generations
    that remain train a small net, whose scores further lookups read. It does without one if `net` is false or, unless
    that is true, if it is given `lookups`, `operations` or `fitness`.

    To add a page that a filter got wrong, give all pages and `:start` the filter.

    Example:
        (setv committee (learn image goal :lookups 3 :generations 24))
        (setv [page painted] (cheque))
        (learn [image page] [goal painted] :start committee :lookups 3 :generations 8)
    """

    name = "learn"
    default_steps = BESIDE_A_NET[0] * ROUND + TRAINING
    __signature__ = inspect.signature(Evolution).replace(
        parameters=[
            *inspect.signature(Evolution).parameters.values(),
            inspect.Parameter("net", inspect.Parameter.KEYWORD_ONLY, default=None),
        ]
    )

    def __init__(self, *arguments: Any, **options: Any) -> None:
        given = self.__signature__.bind(*arguments, **options).arguments
        net = given.pop("net", None)
        is_free = all(given.get(name) is None for name in ("lookups", "operations", "fitness"))
        self.net = is_free if net is None else bool(net)
        self._is_planned_by_default = net is None and given.get("shrink") is None
        super().__init__(**given)
        if self.net and (self.approximate or self.method == "pareto"):
            raise CbrError(":search :pareto and :approximate make single lookups, which have no net")
        if self.net:  # its scores take a lookup for every two classes
            classes = self._examples.classes
            whole("lookups beside a net", self.lookups, 1, MAX_MATRICES // (classes - 1) - classes // 2)

    def default_lookups(self, classes: int) -> int:
        return _lookups_for(classes, *(BESIDE_A_NET if self.net else ALONE))

    def default_generations(self) -> int:
        return self._evolving + TRAINING if self.net else super().default_generations()

    def finds_scale(self) -> bool:
        return self.lookups > 1

    def take_defaults_of(self, version: int) -> None:
        """Before format 4 there were no nets and no shrinking, so a run that was begun then goes on without."""
        if version < 4 and self._is_planned_by_default:
            was_free, self.net, self.shrink, self._pixel_sizes = self.net, False, 1, None
            self._plan(None if was_free else self.lookups)

    @property
    def _evolving(self) -> int:
        """The generations before the net's."""
        return self.lookups * ROUND

    @property
    def _is_training(self) -> bool:
        return self.net and self.steps >= self._evolving

    @functools.cached_property
    def _evolved(self) -> Fitted:
        """The lookups, once their evolution has ended."""
        return self._last_fit.fit(pruning.pruned_pairs(self.boosting, self._evolving))

    @functools.cached_property
    def _last_fit(self) -> FinalFit:
        return self._final_fit(1)  # on as few views as for one lookup, since most of the votes will be the net's

    @functools.cached_property
    def _teachers(self) -> list[Lookup]:
        """They are not pruned: strokes are too easy to show what a lookup adds on the rest of an image."""
        return self._last_fit.fit(self.boosting.pairs).lookups if self._examples.are_strokes else self._evolved.lookups

    @functools.cached_property
    def _needs_no_net(self) -> bool:
        if self._examples.are_strokes:
            return False
        return self._assembly.expected_of(self._evolved.trial)["f-measure"] >= PERFECT

    @functools.cached_property
    def _reading(self) -> Reading:
        """A net makes use of hues that help only a little, since it need not refuse a grey image for their sake."""
        if self._repertoire.view == repertoire.CHANNELS:
            return [leaf[1] for leaf in self._repertoire.inputs]
        may_use_hues = self._requested.view != repertoire.GREY and self._examples.with_hues()
        return "colour" if may_use_hues else "grey"

    @functools.cached_property
    def _first_net(self) -> FilterNet | None:
        """The starting filter's, if it is of this kind."""
        nets = self.start.nets if self.net and self.start and self.start.shrink == self.shrink else []
        fitting = (net for net in nets if (net.reading, net.classes) == (self._reading, self._examples.classes))
        return next(fitting, None)

    @functools.cached_property
    def trainer(self) -> Any:
        classes, first = self._examples.classes, self._first_net
        start = first and first.with_classes([self._inner_labels.index(label) for label in range(1, classes)])
        return trainer.NetTrainer(self._reading, classes, self.seed, start)

    def _crops_under(self, teacher: Filter) -> Any:
        examples = self._working.in_grey() if self._reading == "grey" else self._working
        takes_grey = self._repertoire.view == repertoire.GREY
        return crops.Crops(examples, *teaching.lessons(examples, teacher), self.vary, takes_grey)

    @functools.cached_property
    def _first_crops(self) -> Any:
        return self._crops_under(Filter(self._teachers))

    @functools.cached_property
    def _later_crops(self) -> Any:
        """From strokes, the net by now helps to guess what it is taught."""
        if not self._examples.are_strokes:
            return self._first_crops
        return self._crops_under(Filter(teaching.with_net(self._teachers), nets=[self.trainer.trial]))

    def step(self) -> None:
        if not self._is_training:
            return super().step()
        if self._needs_no_net:
            self.done = True
            return
        while self.trainer.updates < (self.steps + 1 - self._evolving) * UPDATES:
            is_early = self.trainer.updates < trainer.TRIAL_UPDATES
            self.trainer.update(self._first_crops if is_early else self._later_crops)
        self.fitness = self.trainer.overlap

    def _fitted(self) -> Filter | list[Filter]:
        if not self._is_training and not self._first_net:
            return super()._fitted()
        fitted = self._evolved if self._is_training else self._fit_so_far()
        if not self._first_net and self.trainer.updates < GROWN:
            return self._filter(fitted)
        return self._made_of(**self._assembly.with_net(fitted, self.trainer.net, self.trainer.trial))

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"net": self.net or None}

    def inputs(self) -> dict[str, Any]:
        return super().inputs() | ({"hues": self._working.images} if self.net and self._reading == "colour" else {})

    def state(self) -> dict[str, Any]:
        return super().state() | ({"net": self.trainer.state(), "done": self.done} if self._is_training else {})

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        if "net" in state:
            self.trainer.restore(state["net"])
            self.done = state["done"]
