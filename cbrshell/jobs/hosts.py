"""Hosts, which surround runs, and the scope from which a new run takes its host."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple

from cbrshell.support import hooks

if TYPE_CHECKING:
    from cbrshell.jobs.driver import Run


class Host:
    """What surrounds a run. This one, for plain Python, shows nothing and lets errors and Ctrl-C through.

    A job may start others. The `run` that a host is given is always the outermost, and the call comes on its thread.
    """

    def poll(self, run: "Run") -> None:
        """Called many times a second, whenever the run's job and all inside it are whole."""

    def recover(self, run: "Run", error: Exception) -> bool:
        """Called with an error in the user's code; true if it has been dealt with, and the job is to go on."""
        return False

    def leave(self, run: "Run") -> None:
        """Called when the run has ended, however it did."""

    def compiling(self) -> None:
        """Called, on any thread, when a kernel is about to be compiled."""


class Scope(NamedTuple):
    """Where the code that is now running stands. Only the driver and hosts look at it."""

    host: Host
    running: tuple["Run", ...] = ()  # outermost first
    paused: tuple["Run", ...] = ()  # those that wait while their host runs other code, as at break>


scope: ContextVar[Scope] = ContextVar("scope", default=Scope(Host()))  # noqa: B039 - a plain host has no state


@contextmanager
def hosting(host: Host) -> Iterator[None]:
    """Give `host` the runs that this thread starts in the block. Runs that are under way count as paused."""
    outer = scope.get()
    scope_token = scope.set(Scope(host, paused=outer.paused + outer.running))
    poll_token = hooks.on_poll.set(hooks.do_nothing)
    compile_token = hooks.on_compile.set(host.compiling)
    try:
        yield
    finally:
        hooks.on_compile.reset(compile_token)
        hooks.on_poll.reset(poll_token)
        scope.reset(scope_token)
