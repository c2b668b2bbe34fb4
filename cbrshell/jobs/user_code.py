"""The user's code inside a step, which may fail and be defined again while its job waits."""

from collections.abc import Callable
from typing import Any

from cbrshell.errors import CbrError
from cbrshell.jobs.driver import abandon_step_if_stopped
from cbrshell.jobs.hosts import scope
from cbrshell.jobs.streams import borrow_globals

PRELUDE_MARK = "__has_prelude__"  # a global of each module of the user's that the shell has compiled


class Redefinable:
    """A user's function that follows its name, so that defining it again at `break>` reaches the running job."""

    def __init__(self, what: str, function: Any) -> None:
        if not callable(function):
            raise CbrError(f"{what} must be a function, not a value of type {type(function).__name__}")
        self.function, self.name = function, getattr(function, "__name__", type(function).__name__)
        self.is_global = getattr(function, "__globals__", {}).get(self.name) is function

    @property
    def __wrapped__(self) -> Any:
        """The function as it is now defined."""
        return self.function.__globals__.get(self.name, self.function) if self.is_global else self.function

    def __call__(self, *arguments: Any) -> Any:
        borrow_globals()
        return self.__wrapped__(*arguments)


def namesake_in_use(definition: Any) -> Any:
    """What a new definition replaces: the value of its type and `name` that a job under way holds, or None."""
    _, running, paused = scope.get()
    for run in paused + running:
        for held in vars(run.job).values():
            if isinstance(held, type(definition)) and held.name == definition.name:
                return held
    return None


def retrying(attempt: Callable[..., Any], *arguments: Any) -> Any:
    """Call the user's code from inside a step, and again after each error from which the host recovers."""
    while True:
        try:
            return attempt(*arguments)
        except Exception as error:
            host, running, _ = scope.get()
            if not (running and host.recover(running[0], error)):
                raise
            abandon_step_if_stopped()
