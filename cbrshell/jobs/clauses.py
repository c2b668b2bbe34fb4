"""Clauses: the user's code that runs between a job's steps."""

import functools
import inspect
from collections.abc import Callable
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any, NamedTuple

from cbrshell.errors import CbrError
from cbrshell.jobs.job import Job
from cbrshell.support.checks import instance, whole

FUNCTIONS = (FunctionType, MethodType, BuiltinFunctionType, functools.partial)  # but not nets and filters


class Clause(NamedTuple):
    """Code to run between steps. The macros leave `action` empty and run the clause's body in place."""

    period: int
    action: Callable[[Job], Any] | None = None
    stops: bool = False


def every(period: int, action: Callable[[Job], Any] | None = None) -> Clause:
    """A clause that calls `action(job)` after every `period` steps."""
    return Clause(whole("the period of every", period), _checked("the action of every", action))


def until(test: Callable[[Job], Any] | None = None) -> Clause:
    """A clause that ends the job at the first step after which `test(job)` is true."""
    return Clause(1, _checked("the test of until", test), stops=True)


def _checked(what: str, action: Any) -> Any:
    return instance(what, action, Callable | None, "a function of the job")


def called(function: Callable[..., Any], job: Job) -> Any:
    """Call a function with the job, unless it takes no argument."""
    try:
        inspect.signature(function).bind(job)
    except TypeError:
        return function()
    except ValueError:  # a built-in function that does not tell its parameters
        pass
    return function(job)


def verdict(value: Any, job: Job) -> bool:
    """Whether a test holds. A function is called, since it would itself always count as true."""
    if value is True or value is False:
        return value
    if callable(value) and not type(value).__module__.startswith(("cbrshell.", "hy.")):  # nets and keywords are values
        return verdict(called(value, job), job)
    if hasattr(value, "__next__"):
        raise CbrError(f"the test of until gave a {type(value).__name__}, which always counts as true; use any or all")
    return bool(value)
