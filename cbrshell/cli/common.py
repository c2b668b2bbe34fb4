"""What several subcommands share."""

from collections.abc import Callable, Sequence
from typing import Any

import cbrshell
from cbrshell.errors import CbrError
from cbrshell.filters.filter import Filter
from cbrshell.storage.files import as_path, check_writable, identity

AddArgument = Callable[..., Any]  # argparse's add_argument


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str | None]) -> None:
    """Before the work: each output can be written, and is neither an input nor another output."""
    given = [path for path in outputs if path]
    for output in given:
        check_writable(output)
        if identity(output) and identity(output) in [identity(path) for path in inputs if path]:
            raise CbrError(f"{output} is one of the inputs, and would be overwritten; name another output")
    if len({as_path(path).resolve() for path in given}) < len(given):
        raise CbrError(f"{' and '.join(given)} must be different files")


def load_filter(path: str) -> Filter:
    loaded = cbrshell.load(path)
    if not isinstance(loaded, Filter):
        raise CbrError(f"{path} holds a {getattr(loaded, 'kind', type(loaded).__name__)}, not a filter")
    return loaded


def expectation(filter: Filter) -> str:
    if not filter.expected:
        return "It has been changed since it was learned, so no F-measure is expected of it."
    figures = "F-measure {f-measure:.2f} (precision {precision:.2f}, recall {recall:.2f})".format(**filter.expected)
    if not filter.is_useful:
        chance = filter.expected["chance"]
        return f"It found nothing useful: {figures} on held-out pixels, where marking all gives {chance:.2f}."
    return f"Expected {figures}, from pixels that it did not train on; images unlike the examples will score lower."
