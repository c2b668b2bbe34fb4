"""The one driver of all jobs. It owns budgets, clauses and checkpoints, and calls the host."""

import math
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from types import FrameType
from typing import Any, Protocol

from cbrshell.errors import CbrError, CbrWarning
from cbrshell.jobs import global_generators, streams
from cbrshell.jobs.clauses import FUNCTIONS, Clause, called, verdict
from cbrshell.jobs.hosts import Scope, scope
from cbrshell.jobs.job import Job
from cbrshell.support import hooks
from cbrshell.support.attributes import Guarded
from cbrshell.support.checks import number, whole

SLICE = 0.02  # seconds that a job may run before the driver looks at the clock and for Ctrl-C
STRIDE_GROWTH = 16  # the most by which a group of steps outgrows the last, whose timing may have been luck
CLOCK_TICK = 1e-7  # seconds; a group of steps is taken to last at least so long


class Checkpointer(Protocol):
    def resume(self, run: "Run", caller: FrameType) -> None: ...

    def abandon(self) -> None: ...

    def write(self, run: "Run", now: bool = False) -> None: ...


class StepAbandoned(BaseException):
    """The user finished the job in the middle of a step that cannot go on."""


def abandon_step_if_stopped() -> None:
    """Leave a step that is waiting or has failed, if the host has stopped the outermost run meanwhile."""
    running = scope.get().running
    if running and running[0].stopped:
        raise StepAbandoned from None


class Run:
    """One run of a job. Iterating over it advances the job, and yields the index of each clause that falls due.

    The caller runs the clauses, so that a macro can put their bodies in an ordinary `for` loop.
    Its `host` is that of the scope in which it is entered; see `hosts.hosting`.
    """

    def __init__(
        self,
        job: Job,
        clauses: Sequence[Clause] = (),
        steps: int | None = None,
        seconds: float | None = None,
        checkpoint: Checkpointer | None = None,
    ) -> None:
        self.has_default_budget = steps is None and seconds is None
        if self.has_default_budget:
            steps = job.default_steps
        self.job, self.clauses, self.checkpoint = job, clauses, checkpoint
        self.steps = math.inf if steps is None else job.steps + whole(job.unit, steps, 0)
        self.seconds = math.inf if seconds is None else number("seconds", seconds, 0)
        self._given_seconds, self.elapsed = self.seconds, 0.0
        self.stopped = False
        self.result: Any = None
        # Clauses draw from a second stream, so that watching a job does not change it.
        self.clause_stream = streams.Stream(job.seed, job.steps, streams.CLAUSES)

    def __enter__(self) -> "Run":
        self.job._watch()
        if self.checkpoint:
            self.checkpoint.resume(self, sys._getframe(1))
        self._outer_borrower = global_generators.in_force.get()
        self.started = time.perf_counter() - self.elapsed
        self._outer_stream = streams.active.set(self.job.stream)
        self.host, self._outer_runs, paused = scope.get()
        running = (*self._outer_runs, self)
        self._outer_scope = scope.set(Scope(self.host, running, paused))
        self._outer_poll = hooks.on_poll.set(partial(self.host.poll, running[0]))
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            self.job.close()
            if kind and self.checkpoint:
                self.checkpoint.abandon()
            if kind is None:
                if self.checkpoint:
                    self.checkpoint.write(self, now=True)
                self.result = self.job.finish()
                shortfall = self.job.shortfall()
                if shortfall and not any(run.job.makes_drafts for run in self._outer_runs):
                    warnings.warn(shortfall, CbrWarning, stacklevel=4)
        finally:
            global_generators.give_back(self._outer_borrower)
            hooks.on_poll.reset(self._outer_poll)
            scope.reset(self._outer_scope)
            streams.active.reset(self._outer_stream)
            if not self._outer_runs:
                self.host.leave(self)

    def __iter__(self) -> Iterator[int]:
        job = self.job
        stride = 1  # the steps that fit in a SLICE
        poll = hooks.on_poll.get()
        while not (self.stopped or job.done or job.steps >= self.steps or self.elapsed >= self.seconds):
            to_clause = (clause.period - job.steps % clause.period for clause in self.clauses)
            count = int(min(max(stride, job.least), self.steps - job.steps, *to_clause))
            if Guarded.is_extended:  # a step may run the user's methods; their functions borrow for themselves
                job.stream.globals.borrow()
            first, before = job.steps, time.perf_counter()
            try:
                job.advance(count)
            except StepAbandoned:
                return
            pace = (job.steps - first) / max(time.perf_counter() - before, CLOCK_TICK)
            stride = max(1, min(STRIDE_GROWTH * stride, int(pace * SLICE)))
            streams.active.set(self.clause_stream)
            for index, clause in enumerate(self.clauses):
                if job.steps % clause.period == 0:
                    # A test comes after every step, which is too often to change borrowers.
                    (job.stream if clause.stops else self.clause_stream).globals.borrow()
                    yield index
            streams.active.set(job.stream)
            self.elapsed = time.perf_counter() - self.started
            if self.checkpoint:
                self.checkpoint.write(self)
            poll()
            job._changes.note(job)

    def stop(self, condition: Any = True) -> None:
        """End the run after this step, if `condition` holds."""
        self.stopped = self.stopped or verdict(condition, self.job)

    def call(self, value: Any) -> None:
        """Take the value of a clause, which may be a function that was written in place of a call of it."""
        if isinstance(value, FUNCTIONS):
            called(value, self.job)

    def state(self) -> dict[str, Any]:
        """What a checkpoint holds besides the job's own state and the streams."""
        self.job._changes.note(self.job)
        borrowed = [stream.globals.state() for stream in (self.job.stream, self.clause_stream)]
        budget = {} if self.seconds == self._given_seconds else {"seconds": self.seconds}  # as a clause has set it
        return {"changes": self.job._changes.made, "global generators": borrowed, **budget}

    def restore(self, saved: dict[str, Any]) -> None:
        """Call this before the job's own `restore`. Formats 1 and 2 have none of it."""
        self.seconds = saved.get("seconds", self.seconds)
        if saved.get("changes"):
            self.job._changes.resume(self.job, saved["changes"])
        own, clauses = saved.get("global generators", (None, None))
        self.job.stream.globals.restore(own)
        self.clause_stream.globals.restore(clauses)

    def failed(self, error: Exception) -> None:
        """A clause raised `error`: go on if the host recovers from it."""
        outermost = self._outer_runs[0] if self._outer_runs else self
        if not self.host.recover(outermost, error):
            raise error

    def complete(self) -> Any:
        """Run to the end, calling the clauses' actions, and return the result."""
        if any(clause.action is None for clause in self.clauses):
            raise CbrError("a clause needs a function of the job, as in every(10, lambda job: print(job.steps))")
        with self:
            for index in self:
                clause: Any = self.clauses[index]
                try:
                    value = clause.action(self.job)
                    if clause.stops:
                        self.stop(value)
                except Exception as error:
                    self.failed(error)
        return self.result
