"""The parts of the macros that only take forms apart. They are Python so that start-up need not compile them."""

from collections.abc import Callable, Sequence
from typing import Any

import hy
from hy.models import Expression, Keyword, Symbol

from cbrshell.filters.filter import Filter
from cbrshell.filters.programs import source_text
from cbrshell.support.lazy import deferred

clauses = deferred("cbrshell.dsl.clauses")


def job_macro(name: str) -> Callable[..., Any]:
    return lambda *arguments: clauses.expand(Symbol(name), arguments)


def as_index(form: Any) -> Any:
    """A slice for what the reader makes of i:j, :5 or 1:x.size; any other form as it is."""
    is_dotted = isinstance(form, Expression) and form[:1] == Expression([Symbol(".")])
    if is_dotted and all(isinstance(part, Symbol) for part in form):
        text = ".".join(form[1:])
    else:
        text = str(form) if isinstance(form, Symbol | Keyword) else ""
    if ":" not in text:
        return form
    if text.count(":") > 2:
        raise SyntaxError(f"{text} is not a slice: it has more than start, stop and step")
    ends = [hy.read(part) if part else Symbol("None") for part in text.split(":")]
    for end in ends:
        _forget_place(end)
    return Expression([Symbol("slice"), *ends])


def _forget_place(form: Any) -> None:
    """A form read from a fragment believes it is on line 1; without a place it inherits the macro call's."""
    for name in form.properties:
        vars(form).pop(name, None)
    for part in form if isinstance(form, Expression) else ():
        _forget_place(part)


def threaded(value: Any, forms: Sequence[Any], goes_last: bool) -> Any:
    for form in forms:
        is_call = isinstance(form, Expression) and not (form and form[0] == Symbol("."))
        head, *rest = form if is_call else [form]
        value = Expression([head, *rest, value] if goes_last else [head, value, *rest]).replace(form, recursive=False)
    return value


class Source(str):
    """The text of a form. It prints as it is, and Hy compiles it as the form."""


hy.models._wrappers[Source] = lambda text: hy.read(str(text))
hy.repr_register(Source, str)


def source_form(filter: Filter, name: str) -> Source:
    return Source(source_text(filter, name))
