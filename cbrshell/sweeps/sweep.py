"""Sweeps: one function over a grid of settings, on local processes or a cluster."""

import inspect
import itertools
import math
import pickle
import queue
import warnings
from collections.abc import Callable, Iterable
from types import CodeType
from typing import Any

from cbrshell.errors import CbrError, CbrWarning
from cbrshell.jobs import driver, streams
from cbrshell.jobs.checkpoints import fingerprint
from cbrshell.jobs.job import Job
from cbrshell.jobs.user_code import Redefinable
from cbrshell.storage import documents
from cbrshell.storage.files import PathLike
from cbrshell.support.checks import instance, whole
from cbrshell.support.hooks import poll
from cbrshell.support.lazy import deferred
from cbrshell.support.threads import cores
from cbrshell.sweeps.journal import ResultsFile
from cbrshell.sweeps.tables import Table
from cbrshell.sweeps.trials import Report, Task, parcel, pickled

pools, feeding = deferred("cbrshell.sweeps.pools"), deferred("cbrshell.sweeps.feeding")

MAX_TRIALS = 1_000_000
MAX_WORKERS = 1024
SEED_DIGITS = streams.SEED_BITS // 4  # hexadecimal digits of a trial's key that go into its seed


def _plain(value: Any) -> Any:
    """A Hy keyword as its name, since options take either."""
    return value.name if type(value).__name__ == "Keyword" else value


def _key(settings: dict[str, Any]) -> str:
    """What identifies a trial, wherever it stands in the grid. A function is known by its name."""
    named = {name: getattr(value, "__name__", value) for name, value in settings.items()}
    return documents.digest(fingerprint(named))


def _code_of(code: Any) -> Any:
    """What a function does, without its place in its file."""
    if isinstance(code, frozenset):
        return sorted(map(repr, code))
    if not isinstance(code, CodeType):
        return repr(code)
    return [code.co_code.hex(), code.co_names, [_code_of(constant) for constant in code.co_consts]]


class Sweep(Job):
    """Call `trial` with every combination of the settings in `grid`, on all cores, and return the rows in grid order.

    A setting named "seed" also seeds the trial's random stream. A trial that fails gives a row with its "error". With
    a `results` file, rows are written as they finish and a rerun does only what is missing or failed. `scheduler` is
    the address of a Dask scheduler.

    Example:
        (sweep (fn [hidden seed] (* hidden seed)) {"hidden" [10 20] "seed" (range 2)})
    """

    name = "sweep"
    unit = "trials"

    def __init__(
        self,
        trial: Callable[..., Any],
        grid: dict[str, Iterable[Any]],
        results: PathLike | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        seed: streams.Seed = None,
    ) -> None:
        super().__init__(seed)
        self.trial = Redefinable("the trial", trial)
        self.axes = _axes(grid)
        self.grid = [dict(zip(self.axes, values, strict=True)) for values in itertools.product(*self.axes.values())]
        _check_call(trial, self.axes)
        self.keys = [_key(settings) for settings in self.grid]
        self.workers = cores() if workers is None else whole("workers", workers, 1, MAX_WORKERS)
        self.scheduler, self.outcomes = scheduler, {}
        self.warnings: list[str] = []
        self._parcel = parcel(trial)
        self._feeder: Any = None
        self._journal = None
        if results is not None:
            code = documents.digest(_code_of(getattr(trial, "__code__", None)))
            header = {"trial": self.trial.name, "settings": sorted(self.axes), "code": code, "seed": self.seed}
            self._journal = ResultsFile(results, header)
            self.seed = whole("the seed in the results file", self._journal.header.get("seed"), 0)
            known = ((place, self._journal.rows.get(key)) for place, key in enumerate(self.keys))
            self.outcomes = {place: outcome for place, outcome in known if outcome and "error" not in outcome}
        self.total = len(self.grid) - len(self.outcomes)

    @property
    def done(self) -> bool:  # type: ignore[override]
        return len(self.outcomes) == len(self.grid)

    def _task(self, place: int) -> Task:
        settings = self.grid[place]
        if "seed" in settings:
            seed = streams.draw_seed(settings["seed"])
        else:
            seed = self.seed ^ int(self.keys[place][:SEED_DIGITS], 16)
        return Task(place, pickled("a setting", {_argument(name): value for name, value in settings.items()}), seed)

    def advance(self, most: int) -> None:
        if self._feeder is None:
            tasks = [self._task(place) for place in range(len(self.grid)) if place not in self.outcomes]
            pool = pools.ClusterPool(self.scheduler) if self.scheduler else pools.LocalPool(self.workers)
            self._feeder = feeding.Feeder(pool, self._parcel, tasks)
        while True:
            try:
                self._record(self._feeder.finished.get(timeout=driver.SLICE))
                return
            except queue.Empty:
                poll()
                driver.abandon_step_if_stopped()

    def _record(self, arrival: Report | BaseException) -> None:
        if isinstance(arrival, BaseException):
            raise arrival
        place, outcome = arrival.place, pickle.loads(arrival.outcome)
        if "warning" in outcome:
            self.warnings.append(outcome.pop("warning"))
        self.outcomes[place] = (
            self._journal.add(self.keys[place], self.grid[place], outcome) if self._journal else outcome
        )
        self.steps += 1

    def close(self) -> None:
        if self._feeder:
            self._feeder.stop()
            while not self._feeder.finished.empty():  # what finished during a break is kept too
                if isinstance(arrival := self._feeder.finished.get(), Report):
                    self._record(arrival)
        if self._journal:
            self._journal.close()
        self._feeder = self._journal = None

    @property
    def result(self) -> Table:
        table = Table((self.grid[place] | self.outcomes[place] for place in sorted(self.outcomes)), self.axes)
        table.provenance = (self.provenance(),)
        return table

    def finish(self) -> Table:
        errors = [outcome["error"] for outcome in self.outcomes.values() if "error" in outcome]
        for verb, messages in (("failed", errors), ("warned", self.warnings)):
            if messages:
                summary = f"{len(messages)} of {len(self.grid)} trials {verb}, such as: {messages[0]}"
                warnings.warn(summary, CbrWarning, stacklevel=5)
        return self.result

    def settings(self) -> dict[str, Any]:
        return {"trial": self.trial.name}

    def inputs(self) -> dict[str, Any]:
        return {"grid": self.keys}

    def state(self) -> dict[str, Any]:
        return {"outcomes": self.outcomes}

    def restore(self, state: dict[str, Any]) -> None:
        self.outcomes |= state["outcomes"]


def _argument(name: str) -> str:
    if name.replace("-", "_").isidentifier():
        return name.replace("-", "_")
    import hy

    return str(hy.mangle(name))


def _axes(grid: Any) -> dict[str, list[Any]]:
    axes = {}
    for name, values in instance("the grid", grid, dict, 'a dict such as {"seed" (range 4)}').items():
        name = instance("the name of a setting", _plain(name), str, "a string or a keyword")
        if name in ("result", "error"):
            raise CbrError(f"a setting cannot be named {name}, which is a column of the rows")
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise CbrError(f"the setting {name} needs a list of values, such as [{values}]")
        axes[name] = [_plain(value) for value in itertools.islice(values, MAX_TRIALS + 1)]
    whole("the number of trials", math.prod(map(len, axes.values())), 0, MAX_TRIALS)
    return axes


def _check_call(trial: Callable[..., Any], names: Iterable[str]) -> None:
    try:
        inspect.signature(trial).bind(**dict.fromkeys(map(_argument, names)))
    except TypeError as error:
        raise CbrError(f"the grid's settings must be the trial's parameters: {error}") from None
