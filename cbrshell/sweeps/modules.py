"""Keeping the user's .py modules in a worker as they are in the sweep's process.

Pickle sends what such a module defines by name, and the worker imports it for itself. But the file may have been edited
since either process read it, and the program may have set the module's variables.
"""

import importlib
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from cbrshell.jobs.reach.digests import digest, walk
from cbrshell.jobs.reach.libraries import PROGRAMS, is_users_module
from cbrshell.jobs.user_code import PRELUDE_MARK
from cbrshell.support.lazy import deferred

cloudpickle = deferred("cloudpickle")


class Definition(NamedTuple):
    """An attribute of a module of the user's, or of one of its classes or functions."""

    owner: bytes  # pickled, and so by name
    name: str
    value: bytes
    digest: str


def _users_modules() -> dict[str, ModuleType]:
    return {name: one for name, one in list(sys.modules.items()) if type(one) is ModuleType and is_users_module(one)}


def _is_importable(module: ModuleType) -> bool:
    return "__file__" in vars(module) and module.__name__ not in PROGRAMS and PRELUDE_MARK not in vars(module)


def send_whole_what_workers_cannot_import() -> None:
    for name, module in _users_modules().items():
        if name == module.__name__ != "__main__" and (name in PROGRAMS or PRELUDE_MARK in vars(module)):
            cloudpickle.register_pickle_by_value(module)


def definitions(roots: dict[str, Any]) -> list[Definition]:
    """What the roots reach in the user's importable modules, innermost first."""
    modules = {name: module for name, module in _users_modules().items() if _is_importable(module)}
    attributes = {(id(owner), name): (owner, name) for owner, name in _attributes(roots, modules)} if modules else {}
    found = []
    for owner, name in reversed(attributes.values()):
        with suppress(Exception):  # what cannot be sent, such as a lock, stays as the worker's import made it
            value = _value(owner, name)
            found.append(Definition(cloudpickle.dumps(owner), name, cloudpickle.dumps(value), digest(value)))
    return found


def _attributes(roots: dict[str, Any], modules: dict[str, ModuleType]) -> Iterator[tuple[Any, str]]:
    def goes_by_name(thing: Any) -> bool:
        if isinstance(thing, ModuleType):
            return thing.__name__ in modules
        found = modules.get(thing.__module__)
        for name in thing.__qualname__.split("."):
            found = getattr(found, name, None)
        return found is thing

    for _, (name, value, owner), _ in walk(roots):
        if isinstance(value, FunctionType) and goes_by_name(value):
            yield from ((value, part) for part in ("__code__", "__defaults__", "__kwdefaults__"))
        elif owner is not None and goes_by_name(owner) and not (isinstance(value, type) and goes_by_name(value)):
            yield owner, name.rpartition(".")[2]


def _value(owner: Any, name: str) -> Any:
    return getattr(owner, name) if isinstance(owner, FunctionType) else vars(owner).get(name)


def adopt(wanted: list[Definition]) -> None:
    """In a worker, set whatever differs. What is equal is left alone, since others may refer to it."""
    for definition in wanted:
        owner = pickle.loads(definition.owner)
        if digest(_value(owner, definition.name)) != definition.digest:
            setattr(owner, definition.name, pickle.loads(definition.value))


class Imported:
    """The user's modules that a worker has imported, and how their files then stood."""

    def __init__(self) -> None:
        self._stamps: dict[str, Any] = {}
        self._count = 0
        self._places: list[str] = []

    def note(self) -> None:
        if self._count != len(sys.modules):
            self._count = len(sys.modules)
            new = {name: one for name, one in _users_modules().items() if name not in self._stamps}
            self._stamps |= {name: _stamp(name) for name, module in new.items() if _is_importable(module)}

    def forget_if_outdated(self) -> None:
        """Forget all, since they refer to each other, if one has been edited or its name may mean another file."""
        places = [os.getcwd(), *sys.path]
        if places != self._places or any(_stamp(name) != stamp for name, stamp in self._stamps.items()):
            for name in self._stamps:
                sys.modules.pop(name, None)
            self._stamps, self._count, self._places = {}, 0, places
            importlib.invalidate_caches()


def _stamp(name: str) -> tuple[int, int] | None:
    try:
        status = os.stat(str(sys.modules[name].__file__))
    except (OSError, KeyError):
        return None
    return status.st_mtime_ns, status.st_size
