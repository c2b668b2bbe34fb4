"""The values that a piece of code finds under the names that it uses."""

import importlib
import importlib.util
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any, NamedTuple

from cbrshell.jobs.reach.libraries import is_users, is_users_module
from cbrshell.jobs.reach.reading import Reading, Use
from cbrshell.support import process

LOGS = (list, set, deque)
LOGGING = ("append", "extend", "add")  # what a log holds already cannot matter to code that only does these
EVALUATORS = {"eval", "exec", "globals"}
ARGUMENTS, ENVIRONMENT = "sys.argv", "os.environ"
ARGUMENT_READERS, ENVIRONMENT_READERS = {"argv", "parse_args", "parse_known_args"}, {"environ", "getenv"}


class Member(NamedTuple):
    """A value that is part of another, or that code reaches."""

    name: str  # empty if it has none
    value: Any
    owner: Any = None  # the module or class whose attribute it is


def was_read_from(clock: Callable[[], float], value: Any) -> bool:
    """Whether this process may have, as it does the start from which a clause reports the time. That never counts."""
    return type(value) is float and process.EARLIEST[clock] <= value <= clock() and value != round(value, 3)


def reached(reading: Reading, local: Mapping[str, Any], shared: dict[str, Any]) -> list[Member]:
    """What code reaches from among its `local` and global variables, and in the user's modules that it imports."""
    module = sys.modules.get(str(shared.get("__name__")))
    owner = module if getattr(module, "__dict__", None) is shared else None
    uses, imports = list(reading.uses), list(reading.imports)
    members: list[Member] = []
    if any(EVALUATORS & {use.name, *use.attributes} for use in uses):
        uses += [Use(word.replace("-", "_"), ()) for word in reading.words]
    for name, attributes in uses:
        if name == "hy" and attributes[:1] == ("I",):  # Hy's import in an expression
            imports += [module.replace("hyx_", "").replace("XsolidusX", ".") for module in attributes[1:2]]
        elif name in local and local is not shared:
            members += _followed(Member(name, local[name]), attributes)
        elif name in shared and not name.startswith("__"):
            members += _followed(Member(name, shared[name], owner), attributes)
    for name in imports:
        members += [Member(name, module) for module in _imported(name, shared.get("__package__"))]
    words = {*reading.words, *(use.name for use in uses)}
    members += _from_outside(words)
    for clock in (time.monotonic, time.perf_counter):  # their readings are small, and could be taken for other numbers
        if clock.__name__ in words:
            members = [member for member in members if not was_read_from(clock, member.value)]
    return list({(member.name, id(member.value)): member for member in members}.values())


def _from_outside(words: set[str]) -> list[Member]:
    """The program's arguments and the variables of its environment, where code has the words that read them."""
    members = [Member(ARGUMENTS, repr(sys.argv[1:]))] if words & ARGUMENT_READERS else []
    if words & ENVIRONMENT_READERS:
        members.append(
            Member(ENVIRONMENT, repr([(word, os.environ[word]) for word in sorted(words & os.environ.keys())]))
        )
    return members


def _followed(member: Member, attributes: tuple[str, ...]) -> Iterator[Member]:
    """Of a module of the user's, only the attribute that is taken counts."""
    name, value, _ = member
    if attributes and isinstance(value, ModuleType) and is_users_module(value) and attributes[0] in vars(value):
        yield from _followed(Member(f"{name}.{attributes[0]}", vars(value)[attributes[0]], value), attributes[1:])
    elif not (type(value) in LOGS and attributes[:1] and attributes[0] in LOGGING):
        yield member


def _imported(name: str, package: str | None) -> Iterator[ModuleType]:
    """The module of that name, if there is one and it is the user's. No library is imported to find that out."""
    try:
        name = importlib.util.resolve_name(name, package)
        top = name.partition(".")[0]
        if top not in sys.modules:
            spec: Any = importlib.util.find_spec(top)
            if not is_users(spec.origin if spec.has_location else next(iter(spec.submodule_search_locations))):
                return
        if is_users_module(importlib.import_module(top)):
            yield importlib.import_module(name)
    except Exception:  # it is no module, or the code will meet the same error itself
        return
