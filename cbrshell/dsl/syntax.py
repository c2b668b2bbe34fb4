"""The parts of the macros that only take forms apart. They are Python so that start-up need not compile them."""

from collections.abc import Callable, Iterable, Sequence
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


class Source(Expression):
    """A form that prints as the text that it was read from."""

    text: str

    def __new__(cls, parts: Iterable[Any], text: str | None = None) -> Any:
        if text is None:  # a slice or a sum, of which the text would not be true
            return Expression(parts)
        source = super().__new__(cls, parts)
        source.text = text
        return source

    def replace(self, other: Any, recursive: bool = True) -> Any:
        """Hy calls this on a form that it is about to compile, and it compiles no subclass of its models."""
        return Expression(self).replace(other, recursive)

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Expression) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __reduce__(self) -> Any:
        return _read, (self.text,)

    def __str__(self) -> str:
        return self.text

    __repr__ = __str__


hy.repr_register(Source, str)


def _read(text: str) -> Source:
    return Source(hy.read(text), text)


def source_form(filter: Filter, name: str) -> Source:
    """What `(source f)` gives. `name` is the text of the expression that gives the filter."""
    return _read(source_text(filter, name))
