"""Sweeps: one function over a grid of settings, on local processes or a cluster."""

import pickle
import queue
import time
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from cbrshell.errors import CbrError, CbrWarning
from cbrshell.jobs import driver, streams
from cbrshell.jobs.hosts import scope
from cbrshell.jobs.job import Job
from cbrshell.jobs.table import Table
from cbrshell.jobs.user_code import Redefinable
from cbrshell.storage.files import PathLike
from cbrshell.support.checks import whole
from cbrshell.support.hooks import poll
from cbrshell.support.lazy import deferred
from cbrshell.support.threads import cores

if TYPE_CHECKING:
    from cbrshell.jobs.reach import digests
    from cbrshell.sweeps import cluster, data_files, feeding, grids, journal, origins, pools, trials
else:
    digests = deferred("cbrshell.jobs.reach.digests")
    cluster, data_files, feeding, grids, journal, origins, pools, trials = (
        deferred(f"cbrshell.sweeps.{name}")
        for name in ("cluster", "data_files", "feeding", "grids", "journal", "origins", "pools", "trials")
    )

MAX_WORKERS = 1024


class Sweep(Job):
    """Call `trial` with every combination of the settings in `grid`, on all cores, and return the rows in grid order.

    A setting named "seed" also seeds the trial's random stream. A trial that fails gives a row with its "error". With
    a `results` file, rows are written as they finish and a rerun does only what is missing or failed, or all of them if
    anything that the trial uses has changed. `scheduler` is the address of a Dask scheduler.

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
        self.grid = grids.Grid(grid)
        self.grid.check_fits(trial)
        self.workers = cores() if workers is None else whole("workers", workers, 1, MAX_WORKERS)
        # A trial that waited for the cluster's workers would be holding one of them, and perhaps the last.
        self.scheduler = None if trials.is_on_cluster.get() else scheduler
        self.outcomes: dict[int, dict[str, Any]] = {}
        self.warnings: list[str] = []
        self._parcel = trials.parcel(trial, self.grid.axes)
        self._files: data_files.DataFiles | None = None  # where rows are to outlast the run
        self._feeder: Any = None
        self._journal: journal.ResultsFile | None = None
        if results is not None:
            stream = str(streams.current().bit_generator.state["state"]["inc"]) if seed is None else None
            self._go_on_with(results, origins.Origin(trial, self._reach(), self.seed, stream, "seed" in self.grid.axes))
        self.total = len(self.grid) - len(self.outcomes)

    def _reach(self) -> dict[str, str]:
        operations = {f"operation {name}": entry for name, entry in trials.own_operations().items()}
        return digests.parts({"trial": self.trial.function} | operations)

    def _go_on_with(self, path: PathLike, origin: "origins.Origin") -> None:
        self._journal = file = journal.ResultsFile(path, self.trial.name, self.grid, origin)
        self.seed, self._files = file.seed, data_files.DataFiles(file.files)
        self.outcomes = {place: file.rows[key] for place, key in enumerate(self.grid.keys) if key in file.rows}

    @property
    def done(self) -> bool:  # type: ignore[override]
        return len(self.outcomes) == len(self.grid)

    def _task(self, place: int) -> "trials.Task":
        return trials.Task(
            place, trials.pickled("a setting", self.grid.arguments(place)), self.grid.seed(place, self.seed)
        )

    def advance(self, most: int) -> None:
        if self._feeder is None:
            tasks = [self._task(place) for place in range(len(self.grid)) if place not in self.outcomes]
            pool = cluster.ClusterPool(self.scheduler) if self.scheduler else pools.LocalPool(self.workers)
            self._feeder = feeding.Feeder(pool, self._parcel, tasks)
        while True:
            try:
                self._record(self._feeder.finished.get(timeout=driver.SLICE))
                return
            except queue.Empty:
                poll()
                driver.abandon_step_if_stopped()
                _abandon_step_if_late()

    def _record(self, arrival: "trials.Report | BaseException") -> None:
        if isinstance(arrival, BaseException):
            raise arrival
        place, outcome = arrival.place, pickle.loads(arrival.outcome)
        warning, self.outcomes[place] = outcome.pop("warning", None), outcome
        files = self._files.note(arrival.opened) if self._files else {}
        if self._journal:
            warning = self._journal.add(self.grid.keys[place], self.grid.shown[place], outcome, files) or warning
        if warning:
            self.warnings.append(warning)
        self.steps += 1

    def close(self) -> None:
        if self._feeder:
            self._feeder.stop()
            while not self._feeder.finished.empty():  # what finished during a break is kept too
                if isinstance(arrival := self._feeder.finished.get(), trials.Report):
                    self._record(arrival)
        if self._journal:
            self._journal.close()
        self._feeder = self._journal = None

    @property
    def result(self) -> Table:
        table = Table(
            (self.grid.settings[place] | self.outcomes[place] for place in sorted(self.outcomes)), self.grid.axes
        )
        table.provenance = (self.provenance(),)
        return table

    def finish(self) -> Table:
        errors = [outcome["error"] for outcome in self.outcomes.values() if "error" in outcome]
        for verb, messages in (("failed", errors), ("warned", self.warnings)):
            if messages:
                summary = f"{len(messages)} of {len(self.grid)} trials {verb}, such as: {messages[0]}"
                warnings.warn(summary, CbrWarning, stacklevel=5)
        return self.result

    def shortfall(self) -> str | None:
        return "the sweep ended before any trial had finished" if len(self.grid) and not self.outcomes else None

    def settings(self) -> dict[str, Any]:
        return {"trial": self.trial.name}

    def inputs(self) -> dict[str, Any]:
        """The trial as digests, not as itself: the workers keep it as it was, though it be defined again."""
        self._files = self._files or data_files.DataFiles({})
        return {"grid": self.grid.keys} | self._reach()

    def early_inputs(self) -> dict[str, Any]:
        return {"grid": self.grid.early_keys()}

    def state(self) -> dict[str, Any]:
        return {"outcomes": self.outcomes, "files": self._files.digests if self._files else {}}

    def restore(self, state: dict[str, Any]) -> None:
        files = state.get("files", {})
        if changes := data_files.changed(files):
            raise CbrError(
                f"the sweep's checkpoint is from another run: {'; '.join(changes)}. Delete it to start afresh"
            )
        self.outcomes |= state["outcomes"]
        self._files = data_files.DataFiles(files | (self._files.digests if self._files else {}))


def _abandon_step_if_late() -> None:
    """The driver looks at the clock between steps, but a trial may never end, nor a worker come."""
    if any(time.perf_counter() - run.started >= run.seconds for run in scope.get().running[-1:]):
        raise driver.StepAbandoned from None
