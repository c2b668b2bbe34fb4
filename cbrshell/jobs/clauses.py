"""Clauses: the user's code that runs between a job's steps."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cbrshell.jobs.job import Job
from cbrshell.support.checks import whole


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
