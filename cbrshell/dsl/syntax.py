"""Filters as Hy forms."""

from collections.abc import Iterable
from typing import Any

import hy
from hy.models import Expression

from cbrshell.filters.filter import Filter
from cbrshell.filters.programs import source_text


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
