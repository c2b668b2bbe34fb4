"""What a piece of code does, as text, and which names it takes from outside."""

import inspect
import re
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

from cbrshell.jobs.reach.flow import END, Step, steps_of

GENERATED = re.compile(r"(_hy_\w+?)_\d+")  # Hy numbers the names that it makes up through the whole file
LET = "_hy_let_"  # starts the name that Hy gives a variable of `let`
VERBS = ("LOAD", "STORE", "DELETE", "LOAD_FAST_AND_CLEAR")
KIND_FLAGS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR | inspect.CO_COROUTINE


class Use(NamedTuple):
    """A name that is read, and the attributes that are then taken from it, one from another."""

    name: str
    attributes: tuple[str, ...]


class Reading(NamedTuple):
    """What `read` finds in a piece of code."""

    text: str
    uses: list[Use]  # of variables whose value from before the code ran may be read
    imports: list[str]  # modules, relative ones with their dots
    words: list[str]  # its strings and attributes, by which it may find things in other ways


def unnumbered(name: str) -> str:
    """A name without the number that Hy gave it, which changes when code is moved."""
    return match[1] if (match := GENERATED.fullmatch(name)) else name


@lru_cache(maxsize=1024)
def read(code: CodeType, entered_at: int | None = None) -> Reading:
    """Read a function's code, or the `with` block of it that is being `entered_at` an offset."""
    reading = Reading("", [], [], [])
    text, uses = _read(code, entered_at, {}, reading)
    return reading._replace(text=text, uses=list(dict.fromkeys(uses)))


def _read(code: CodeType, entered_at: int | None, generated: dict[str, int], found: Reading) -> tuple[str, list[Use]]:
    def known_as(name: str) -> Any:
        return generated.setdefault(name, len(generated)) if GENERATED.fullmatch(name) else name

    steps, lines, uses = steps_of(code, entered_at), [], []
    if entered_at is None:
        count = code.co_argcount + code.co_kwonlyargcount
        shape = code.co_posonlyargcount, code.co_argcount, code.co_flags & KIND_FLAGS
        lines.append(repr([*map(known_as, code.co_varnames[:count]), *shape]))
    for place, (action, operand, exits) in enumerate(steps):
        if isinstance(operand, CodeType):
            operand, inner = _read(operand, None, generated, found)
            uses += [(place, use) for use in inner]
        elif action in VERBS:
            uses += [(place, Use(operand, _attributes(steps, place)))] * (action == "LOAD")
            operand = known_as(operand)
        elif action == "IMPORT_NAME":
            module = "." * steps[place - 2].operand + operand
            inside = [f"{module}{'.' * bool(operand)}{name}" for name in steps[place - 1].operand or ()]
            found.imports.extend([module, *inside])
        elif isinstance(operand, str):
            found.words.append(operand)
        lines.append(f"{action} {_constant(operand)} {exits}")
    own = {*code.co_varnames, *code.co_cellvars} if entered_at is None else set()
    stored = {step.operand for step in steps if step.action == "STORE"} - own
    unset = {name: _before_storing(steps, name) for name in stored}
    outer = [use for place, use in uses if use.name not in own and place in unset.get(use.name, [place])]
    return "\n".join(lines), outer


def _constant(value: Any) -> str:
    if isinstance(value, frozenset):
        return f"{{{sorted(map(_constant, value))}}}"
    return ascii(value)


def _attributes(steps: list[Step], place: int) -> tuple[str, ...]:
    names = []
    while (place := steps[place].exits[0]) != END and steps[place].action == "LOAD_ATTR":
        names.append(steps[place].operand)
    return tuple(names)


def _before_storing(steps: list[Step], name: str) -> set[int]:
    """The steps that can be reached while `name` still has the value that it had at the start."""
    reached, waiting = set(), [0]
    while waiting:
        place = waiting.pop()
        if place != END and place not in reached and steps[place][:2] != ("STORE", name):
            reached.add(place)
            waiting += steps[place].exits
    return reached
