"""What a job is: a long computation that advances by steps."""

import bisect
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.jobs import changes, streams
from cbrshell.jobs.hosts import scope
from cbrshell.support import platforms
from cbrshell.support.attributes import Guarded, is_built_in
from cbrshell.support.checks import instance, number
from cbrshell.version import VERSION

UNWATCHED = changes.Changes()  # of a job that has not been run, or has nothing to change


class Job(Guarded):
    """A long computation that is whole between steps. A subclass defines `step` and `result`."""

    name = "job"
    unit = "steps"
    default_steps: int | None = None  # the budget when the user gives none; None runs until `done`
    total: int | None = None  # the steps after which it will be done, where that is known
    measure = ""  # the attribute that the progress bar plots
    kept: tuple[str, ...] = ()  # the attributes that a checkpoint holds
    least = 1  # the fewest steps worth asking for at once, for a job that takes them in parallel and polls
    destination: Any = None  # where its result is already, for a job that writes as it goes
    makes_drafts = False  # true if the jobs started inside this one are expected to fall short, and need not say so
    done = False
    _changes = UNWATCHED  # the driver's; the underscore keeps it clear of a subclass's names

    def __init__(self, seed: streams.Seed = None) -> None:
        self.steps = 0
        self.seed = streams.draw_seed(seed)
        self.stream = streams.Stream(self.seed)

    @property
    def rng(self) -> "np.random.Generator":
        return self.stream.rng

    @property
    def result(self) -> Any:
        """The result so far. Reading it changes nothing that later steps depend on."""
        return None

    def step(self) -> None:
        raise CbrError(f"{type(self).__name__} must define a step method")

    def advance(self, most: int) -> None:
        """Take up to `most` steps. The outcome must not depend on how the steps are grouped."""
        for _ in range(most):
            self.step()
            vars(self)["steps"] += 1
            if self.done:
                break

    def finish(self) -> Any:
        """The value that the caller gets."""
        return self.result

    def shortfall(self) -> str | None:
        """How the finished result falls short of what was asked for, if it does. The driver warns of it."""
        return None

    def close(self) -> None:
        """Release what the job holds, however it ended."""

    def settings(self) -> dict[str, Any]:
        """The options that shape the result, as plain data."""
        return {}

    def inputs(self) -> dict[str, Any]:
        """The data and functions that the job starts from, by which a checkpoint tells whether it is this job's."""
        return {}

    def early_inputs(self) -> dict[str, Any]:
        """Those of `inputs` that formats 1 and 2 may have noted otherwise, as they did."""
        return {}

    def take_defaults_of(self, version: int) -> None:
        """Before going on from a checkpoint of that format, go back to any defaults that have changed since."""

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.kept}

    def restore(self, state: dict[str, Any]) -> None:
        for name in self.kept:
            setattr(self, name, state[name])

    def provenance(self) -> dict[str, Any]:
        """What it takes to repeat the run so far. Its settings are those that it began with."""
        self._changes.note(self)
        made = {"changes": list(self._changes.made)} if self._changes.made else {}
        where = {"version": VERSION, "libraries": dict(platforms.versions()), "processor": platforms.processor()}
        settings = self.settings() | self._changes.first
        return {"job": self.name, "seed": self.seed, "steps": self.steps, **where, **settings, **made}

    def replay(self, record: dict[str, Any]) -> None:
        """Change the settings as the run of a provenance record did after as many steps as this job has taken."""
        made = instance("the record", record, dict, "one entry of a provenance").get("changes", [])
        at = bisect.bisect_left(made, self.steps, key=lambda change: change["step"])
        if at < len(made) and made[at]["step"] == self.steps:
            changes.apply(made[at], self)

    def _watch(self) -> None:
        """Begin to record changes. In a user's job, those are of the plain settings that its steps do not change."""
        if self._changes is not UNWATCHED:
            return self._changes.note(self)
        names = list(self.adjustable)
        if not is_built_in(type(self)):
            stored = vars(type(self)) | vars(self)  # where a property is not yet a number
            own = (name for name in self.settings() if name not in (*self.kept, "steps"))
            names += [name for name in own if isinstance(stored.get(name), int | float | str)]
        if names:
            self._changes = changes.Changes(self, names)

    def _adjust(self, name: str, value: Any) -> None:
        """`seconds` and `done` are the run's."""
        _, running, paused = scope.get()
        run = next((run for run in running + paused if run.job is self), None)
        if run and name == "seconds":
            run.seconds = number("seconds", value, 0)
        elif run and name == "done":
            run.stop(value)
        elif name in self.adjustable:
            super()._adjust(name, value)
        else:
            raise self._refusal(name, [*self.adjustable, *(("seconds", "done") if run else ())])

    def __repr__(self) -> str:
        value = getattr(self, self.measure, None)
        return f"({self.name} :{self.unit} {self.steps}" + (")" if value is None else f" :{self.measure} {value:.4g})")
