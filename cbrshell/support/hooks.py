"""How inner loops reach the host without knowing it. Each thread has its own hooks, which start by doing nothing."""

from collections.abc import Callable
from contextvars import ContextVar


def do_nothing() -> None:
    """The hook where there is no host."""


on_poll: ContextVar[Callable[[], None]] = ContextVar("on_poll", default=do_nothing)
on_compile: ContextVar[Callable[[], None]] = ContextVar("on_compile", default=do_nothing)


def poll() -> None:
    """Let the host in. A step that takes long calls this wherever its job is whole."""
    on_poll.get()()
