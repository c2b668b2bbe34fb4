"""Jobs, which advance by steps, and the one driver that runs them."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.jobs import streams
from cbrshell.support.checks import number, whole
from cbrshell.version import VERSION

SLICE = 0.02  # seconds that a job may run before the driver looks at the clock and for Ctrl-C


class Job:
    """A long computation that is whole between steps. A subclass defines `step` and `result`."""

    name = "job"
    unit = "steps"
    default_steps: int | None = None  # the budget when the user gives none; None runs until `done`
    total: int | None = None  # the steps after which it will be done, where that is known
    measure = ""  # the attribute that the progress bar plots
    kept: tuple[str, ...] = ()  # the attributes that a checkpoint holds
    least = 1  # the fewest steps worth asking for at once, for a job that takes them in parallel and polls
    destination: Any = None  # where its result is already, for a job that writes as it goes
    done = False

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
            self.steps += 1
            if self.done:
                break

    def finish(self) -> Any:
        """The value that the caller gets."""
        return self.result

    def close(self) -> None:
        """Release what the job holds, however it ended."""

    def settings(self) -> dict[str, Any]:
        """The options that shape the result, as plain data."""
        return {}

    def inputs(self) -> dict[str, Any]:
        """The data that the job starts from, by which a checkpoint tells whether it is this job's."""
        return {}

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.kept}

    def restore(self, state: dict[str, Any]) -> None:
        for name in self.kept:
            setattr(self, name, state[name])

    def provenance(self) -> dict[str, Any]:
        """What it takes to repeat the run so far."""
        return {"job": self.name, "seed": self.seed, "steps": self.steps, "version": VERSION, **self.settings()}

    def __repr__(self) -> str:
        value = getattr(self, self.measure, None)
        return f"({self.name} :{self.unit} {self.steps}" + (")" if value is None else f" :{self.measure} {value:.4g})")


class Clause(NamedTuple):
    """Code to run between steps. The macros leave `action` empty and run the clause's body in place."""

    period: int
    action: Callable[[Job], Any] | None = None
    stops: bool = False


def every(period: int, action: Callable[[Job], Any] | None = None) -> Clause:
    """A clause that calls `action(job)` after every `period` steps."""
    return Clause(whole("the period of every", period), action)


def until(test: Callable[[Job], Any] | None = None) -> Clause:
    """A clause that ends the job at the first step after which `test(job)` is true."""
    return Clause(1, test, stops=True)


class Host:
    """What surrounds a run. This one, for plain Python, shows nothing and lets errors and Ctrl-C through."""

    def leave(self) -> None:
        """Called when the outermost run has ended."""

    def poll(self) -> None:
        """Called many times a second, whenever every running job is whole."""

    def mend(self, error: Exception) -> bool:
        """Offer an error in the user's code for repair; true if the job is to go on."""
        return False

    def compiling(self) -> None:
        """Called when a kernel is about to be compiled."""


class Checkpointer(Protocol):
    def resume(self, run: "Run") -> None: ...

    def write(self, run: "Run", now: bool = False) -> None: ...


class _Stack(threading.local):
    def __init__(self) -> None:
        self.runs: list[Run] = []  # outermost first
        self.paused: list[Run] = []  # those that wait behind a break> prompt


host = Host()
stack = _Stack()


def poll() -> None:
    """Let the host in. A step that takes long calls this wherever its job is whole."""
    if stack.runs:
        host.poll()


class Redefinable:
    """A user's function that follows its name, so that defining it again at `break>` reaches the running job."""

    def __init__(self, what: str, function: Any) -> None:
        if not callable(function):
            raise CbrError(f"{what} must be a function, not a value of type {type(function).__name__}")
        self.function, self.name = function, getattr(function, "__name__", type(function).__name__)
        self.is_global = getattr(function, "__globals__", {}).get(self.name) is function

    def __call__(self, *arguments: Any) -> Any:
        return (self.function.__globals__[self.name] if self.is_global else self.function)(*arguments)


def mending(attempt: Callable[..., Any], *arguments: Any) -> Any:
    """Call the user's code from inside a step, and again after each error that the user has mended."""
    while True:
        try:
            return attempt(*arguments)
        except Exception as error:
            if not (stack.runs and host.mend(error)):
                raise
            if stack.runs[0].stopped:
                raise StepAbandoned from None


class StepAbandoned(BaseException):
    """The user finished the job in the middle of a step that cannot go on."""


class Run:
    """One run of a job. Iterating over it advances the job, and yields the index of each clause that falls due.

    The caller runs the clauses, so that a macro can put their bodies in an ordinary `for` loop.
    """

    def __init__(
        self,
        job: Job,
        clauses: Sequence[Clause] = (),
        steps: int | None = None,
        seconds: float | None = None,
        checkpoint: Checkpointer | None = None,
    ) -> None:
        if steps is None and seconds is None:
            steps = job.default_steps
        self.job, self.clauses, self.checkpoint = job, clauses, checkpoint
        self.steps = math.inf if steps is None else job.steps + whole(job.unit, steps, 0)
        self.seconds = math.inf if seconds is None else number("seconds", seconds, 0)
        self.elapsed = 0.0
        self.stopped = False
        self.result: Any = None
        # Clauses draw from a second stream, so that watching a job does not change it.
        self.clause_stream = streams.Stream(job.seed, job.steps, 1)

    def __enter__(self) -> "Run":
        if self.checkpoint:
            self.checkpoint.resume(self)
        self.started = time.perf_counter() - self.elapsed
        self._outer_stream = streams.active.set(self.job.stream)
        stack.runs.append(self)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            self.job.close()
            if kind is None:
                if self.checkpoint:
                    self.checkpoint.write(self, now=True)
                self.result = self.job.finish()
        finally:
            stack.runs.pop()
            streams.active.reset(self._outer_stream)
            if not stack.runs:
                host.leave()

    def __iter__(self) -> Iterator[int]:
        job, stride = self.job, 1
        while not (self.stopped or job.done or job.steps >= self.steps or self.elapsed >= self.seconds):
            to_clause = (clause.period - job.steps % clause.period for clause in self.clauses)
            count = int(min(max(stride, job.least), self.steps - job.steps, *to_clause))
            first, before = job.steps, time.perf_counter()
            try:
                job.advance(count)
            except StepAbandoned:
                return
            pace = (job.steps - first) / max(time.perf_counter() - before, 1e-7)
            stride = max(1, min(16 * stride, int(pace * SLICE)))
            streams.active.set(self.clause_stream)
            for index, clause in enumerate(self.clauses):
                if job.steps % clause.period == 0:
                    yield index
            streams.active.set(job.stream)
            self.elapsed = time.perf_counter() - self.started
            if self.checkpoint:
                self.checkpoint.write(self)
            host.poll()

    def stop(self, condition: Any = True) -> None:
        """End the run after this step, if `condition` holds."""
        self.stopped = self.stopped or bool(condition)

    def failed(self, error: Exception) -> None:
        """A clause raised `error`: go on if the user mends it."""
        if not host.mend(error):
            raise error

    def complete(self) -> Any:
        """Run to the end, calling the clauses' actions, and return the result."""
        with self:
            for index in self:
                _, action, stops = self.clauses[index]
                try:
                    outcome = action(self.job) if action else None
                    self.stop(stops and outcome)
                except Exception as error:
                    self.failed(error)
        return self.result
