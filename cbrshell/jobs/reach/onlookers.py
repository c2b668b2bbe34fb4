"""Telling the clauses that only report on a job, whose variables therefore cannot matter to it."""

from pathlib import PurePath
from types import CodeType, FunctionType
from typing import Any

from cbrshell.jobs.reach.flow import END, Step, steps_of
from cbrshell.jobs.reach.libraries import is_users, library_name
from cbrshell.jobs.reach.members import ATOMS, Block, describe
from cbrshell.jobs.reach.reading import GENERATED, LET, read, unnumbered

BUILT_INS = {"print", "round", "str", "repr", "format", "int", "float", "len", "min", "max", "Exception"}
FUNCTIONS = {f"cbrshell.{name}" for name in ("save", "save_image", "show", "plot")}
ATTRIBUTES = {
    *("steps", "loss", "fitness", "error", "critique", "rate", "result", "net", "curve", "points"),  # of jobs
    *("job", "call", "failed"),  # of the run, in what the macros make of a clause
}


def code_if_onlooker(clause: Any) -> str | None:
    """The text of a clause's code, be it a block or a function, if it surely does nothing but print, show and save."""
    if isinstance(clause, Block):
        code, entered_at = clause.frame.f_code, clause.entered_at
    elif isinstance(clause, FunctionType) and is_users(clause.__code__.co_filename):
        code, entered_at = clause.__code__, None
    else:
        return None
    reading, reached = read(code, entered_at), {name: value for name, value, _ in describe(clause)[1] if name}
    steps = steps_of(code, entered_at)
    is_onlooker = (
        all(_changes_nothing(step) and not _leaves_loop(step, steps) for step in steps)
        and all(map(_is_inert, reached.values()))
        and all(use.name in reached or use.name in BUILT_INS or GENERATED.fullmatch(use.name) for use in reading.uses)
        and not (getattr(clause, "__defaults__", None) or getattr(clause, "__kwdefaults__", None))
    )
    return reading.text if is_onlooker else None


def _changes_nothing(step: Step) -> bool:
    action, operand, _ = step
    if action in ("STORE", "DELETE"):
        return _is_the_macros(operand)
    if action == "LOAD_ATTR":
        return operand in ATTRIBUTES
    is_in_place = action == "OPERATOR" and operand.endswith("=") and operand not in ("==", "!=", "<=", ">=")
    return not (is_in_place or action.startswith(("STORE", "DELETE", "IMPORT")) or isinstance(operand, CodeType))


def _is_the_macros(variable: str) -> bool:
    """Hy makes up names for the macros' variables, and for those of `let`, of which only `job` is theirs."""
    name = unnumbered(variable)
    return name != variable and (not name.startswith(LET) or name.removeprefix(LET) == "job")


def _leaves_loop(step: Step, steps: list[Step]) -> bool:
    """`break` and `return` end the run. They drop its iterator, where a statement drops the value that it has made."""
    is_before_drop = any(steps[place].action == "POP_TOP" for place in step.exits[:2] if place != END)
    return is_before_drop and step.action not in ("CALL", "CONSTANT")


def _is_inert(value: Any) -> bool:
    if isinstance(value, FunctionType):
        return not is_users(value.__code__.co_filename) and library_name(value) in FUNCTIONS
    return type(value) in ATOMS or isinstance(value, PurePath)
