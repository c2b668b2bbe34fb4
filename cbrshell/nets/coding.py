"""Codings, which turn the things that a user cares about into patterns that a net can learn, and back."""

from typing import Any

from cbrshell.support.checks import instance


class Coding:
    """This one is for things that are patterns already. A subclass that is also `Saved` is saved with its critic."""

    def encode(self, things: Any) -> Any:
        """An array with a pattern for each thing."""
        return things

    def decode(self, patterns: Any) -> Any:
        """The thing for each pattern. `patterns.converged` says which of some creations succeeded."""
        return patterns


PLAIN = Coding()


def as_coding(value: Any) -> Coding:
    return PLAIN if value is None else instance("the coding", value, Coding, "a Coding")
