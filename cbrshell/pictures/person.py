"""A person as the judge of creations."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.nets.patterns import Patterns
from cbrshell.pictures.panels import sheet
from cbrshell.pictures.showing import show
from cbrshell.storage.files import PathLike, as_path, check_writable
from cbrshell.storage.names import check_name
from cbrshell.storage.saving import load, save
from cbrshell.support.arrays import Array
from cbrshell.support.checks import instance


def parse_choice(answer: str, count: int) -> Array:
    """Which of `count` numbered things an answer such as "1 4, 6-9", "all" or "none" names."""
    chosen = np.full(count, answer.strip().lower() == "all")
    if answer.strip().lower() in ("all", "none"):
        return chosen
    words = re.sub(r"\s*-\s*", "-", answer).replace(",", " ").split()
    for word in words or ["nothing"]:
        ends = [int(end) for end in word.split("-")] if re.fullmatch(r"[0-9]{1,6}(-[0-9]{1,6})?", word) else [0]
        if not 1 <= ends[0] <= ends[-1] <= count:
            raise CbrError(f"expected numbers from 1 to {count}, all or none, but got {word}")
        chosen[ends[0] - 1 : ends[-1]] = True
    return chosen


def person(path: PathLike = "verdicts.json", draw: Callable[[Array], Any] | None = None) -> Callable[[Array], Array]:
    """A judge that shows a numbered sheet of drafts and asks which are good. `draw`, such as `doodle`, prepares them.

    Each answer is added at once to the pattern set in `path`, which `(teach patterns (load path))` brings back.

    Example:
        (setv ask-me (person "verdicts.json" :draw doodle))
    """
    check_name(path, "a file of verdicts")
    check_writable(path)

    def earlier() -> Patterns:
        return (
            instance(f"what {path} holds", load(path), Patterns, "a pattern set")
            if as_path(path).exists()
            else Patterns()
        )

    def ask(drafts: Array) -> Array:
        verdicts = earlier()
        if verdicts.count and verdicts.inputs.shape[1] != drafts[0].size:
            raise CbrError(f"{path} holds verdicts on patterns of another width; give person another file")
        show(draw(drafts) if draw else sheet(drafts))
        while True:
            try:
                chosen = parse_choice(input("Which are good? (such as 1 4 6-9, all, none) "), len(drafts))
                break
            except CbrError as error:
                print(error)
            except EOFError:
                raise CbrError(f"the input ended before a verdict was given; the earlier ones are in {path}") from None
        verdicts.teach(drafts, chosen)
        save(verdicts, path)
        return chosen

    earlier()
    return ask
