"""Catching slips such as `(setv job.rat 0.5)`, which Python would take and nothing would ever read."""

import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from cbrshell.errors import CbrError
from cbrshell.support.checks import near_miss

Checks = Mapping[str, Callable[[Any], Any]]  # for each name, what checks a value and returns it in its plain form

_PACKAGE = "cbrshell."


def is_built_in(kind: type) -> bool:
    return kind.__module__.startswith(_PACKAGE)


def unchecked(value: Any) -> Any:
    """The check of an attribute that takes anything, or whose own setter checks."""
    return value


class Guarded:
    """Code outside the package may set only what is `adjustable`. A user's own subclass takes any attribute.

    The guard costs half a microsecond, which the shortest steps avoid by writing into `vars(self)`.
    """

    adjustable: Checks = {}
    is_extended = False  # whether the program has defined any subclass of its own

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not is_built_in(cls):
            Guarded.is_extended = True
            if cls.__setattr__ is Guarded.__setattr__:  # which would only slow it down
                cls.__setattr__ = object.__setattr__  # type: ignore[method-assign]

    if not TYPE_CHECKING:  # or a type checker would let every misspelt attribute pass

        def __setattr__(self, name, value):
            if (
                sys._getframe(1).f_globals.get("__name__", "").startswith(_PACKAGE)
                or name[0] == "_"
                or not is_built_in(type(self))
                or _replaces_method(self, name, value)
            ):
                object.__setattr__(self, name, value)
            else:
                self._adjust(name, value)

    def _adjust(self, name: str, value: Any) -> None:
        if name not in self.adjustable:
            raise self._refusal(name, list(self.adjustable))
        setattr(self, name, self.adjustable[name](value))

    def _refusal(self, name: str, known: list[str]) -> CbrError:
        name, *known = (word.replace("_", "-") for word in (name, *known))
        advice = near_miss(name, known) or f"; what can be set is {', '.join(known)}"
        return CbrError(f"{name} cannot be set on {self!r}{advice}")


def _replaces_method(holder: Any, name: str, value: Any) -> bool:
    return callable(value) and callable(getattr(type(holder), name, None))
