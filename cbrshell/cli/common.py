"""What several subcommands share."""

from collections.abc import Callable, Sequence
from typing import Any

import cbrshell
from cbrshell.errors import CbrError
from cbrshell.filters.filter import Filter
from cbrshell.filters.inputs import RGB, channel_label, channels_read
from cbrshell.images.formats.metadata import length_in_words
from cbrshell.storage.files import PathLike, as_path, identity
from cbrshell.storage.names import check_name
from cbrshell.storage.overwriting import check_replaceable
from cbrshell.storage.saved import KINDS

AddArgument = Callable[..., Any]  # argparse's add_argument


def declare_force(add: AddArgument) -> None:
    add(
        "--force",
        action="store_true",
        help="replace an output even if cbrshell did not write it, though never an input",
    )


def check_outputs(outputs: Sequence[tuple[str | None, str]], inputs: Sequence[PathLike | None], force: bool) -> None:
    """Before the work: each output, given with its kind, may be written, and is neither an input nor another output."""
    given = [(path, kind) for path, kind in outputs if path is not None]
    read = {identity(path) for path in inputs if path} - {None}
    for path, _ in given:
        if identity(path) in read:
            raise CbrError(f"{path} is one of the inputs, and would be overwritten; name another output")
    if len({identity(path) or as_path(path).resolve() for path, _ in given}) < len(given):
        raise CbrError(f"{' and '.join(path for path, _ in given)} must be different files")
    for path, kind in given:
        if kind in KINDS:
            check_name(path, f"the {kind}")
        check_replaceable(path, kind, force or kind == "checkpoint")  # which is resumed or refused, never replaced


def load_filter(path: str) -> Filter:
    loaded = cbrshell.load(path)
    if not isinstance(loaded, Filter):
        raise CbrError(f"{path} holds a {getattr(loaded, 'kind', type(loaded).__name__)}, not a filter")
    return loaded


def summary(filter: Filter) -> str:
    """Which channels a filter reads, at what scale, and what is expected of it."""
    lines = []
    if (numbers := channels_read(filter.trees, filter.nets)) and filter.channels != RGB:
        lines.append(f"It reads {', '.join(channel_label(number, filter.channels) for number in numbers)}.")
    if filter.shrink != 1:
        lines.append(f"It works on images shrunk {filter.shrink:g} times, and gives masks of their full size.")
    if filter.pixel_size:
        lines.append(f"Its examples' pixels are {length_in_words(filter.pixel_size)}; files with others are resampled.")
    lines.append(_expectation(filter))
    if filter.estimate and filter.classes > 2:
        each = (f"{filter.paint.name(label)} {f:.2f}" for label, f in enumerate(filter.estimate["classes"], 1))
        lines.append(f"That is the mean over the classes: {', '.join(each)}.")
    return "\n".join(lines)


def _expectation(filter: Filter) -> str:
    if not filter.expected:
        return "It has been changed since it was learned, so no F-measure is expected of it."
    if not filter.estimate:
        if not filter.is_useful:
            return "It found nothing useful: it cannot tell the classes' strokes apart."
        return "Strokes cannot tell how well it will do on whole images: look at its masks, or paint one image fully."
    figures = "{f-measure:.2f} (precision {precision:.2f}, recall {recall:.2f})".format(**filter.expected)
    if not filter.is_useful:
        chance = filter.expected["chance"]
        return (
            f"It found nothing useful: F-measure {figures} on held-out regions, where marking all gives {chance:.2f}."
        )
    held_out = f"On regions of the examples that were left out, it scored {figures}."
    if "range" not in filter.expected:  # as in formats 1 to 3
        return held_out
    low, high = filter.expected["range"]
    return f"Expected F-measure {low:.2f} to {high:.2f} on other images of this kind.\n{held_out}"
