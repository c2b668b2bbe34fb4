"""Spreading work that releases the GIL over the cores."""

import os
import threading
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypeVar

from cbrshell.support import hooks

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_inside = threading.local()  # `busy` is true on a thread that already shares the cores, which spreads no further


def cores() -> int:
    """How many threads to use: the cores that this process may run on, or OMP_NUM_THREADS, which sweeps set."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(allowed, int(limit))) if limit.isdigit() else allowed


@cache
def _pool(process: int) -> Any:
    """One pool for each process, since threads do not survive a fork."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(os.cpu_count(), "cbrshell", initializer=lambda: setattr(_inside, "busy", True))


def spread(
    function: Callable[[Item], Outcome], items: Iterable[Item], most: int = 64, polls: bool = True
) -> list[Outcome]:
    """`function` of each item, in order, on up to `most` threads. Ctrl-C is heard between items.

    Where the job is not whole between them, `polls` must be false.
    """
    waiting = list(enumerate(items))
    outcomes: list[Any] = [None] * len(waiting)
    queue = iter(waiting)
    nested = getattr(_inside, "busy", False)

    def work() -> None:
        try:
            for index, item in queue:
                outcomes[index] = function(item)
                if polls:
                    hooks.poll()  # does nothing on the helpers, which run no job
        except BaseException:
            waiting.clear()  # so that the other threads stop too
            raise

    def help_out(on_compile: Callable[[], None]) -> None:
        hooks.on_compile.set(on_compile)
        work()

    helper_count = 0 if nested else min(cores(), len(waiting), most) - 1
    helpers = [_pool(os.getpid()).submit(help_out, hooks.on_compile.get()) for _ in range(helper_count)]
    _inside.busy = nested or bool(helpers)
    try:
        work()
    finally:
        _inside.busy = nested
        failures = [helper.exception() for helper in helpers if not helper.cancel()]
    for failure in filter(None, failures):
        raise failure
    return outcomes
