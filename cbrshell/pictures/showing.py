"""`show`: putting a picture where the user is."""

import sys
from collections.abc import Callable
from typing import Any

from cbrshell.errors import CbrError
from cbrshell.filters.filter import as_filter
from cbrshell.pictures import terminal
from cbrshell.pictures.figures import figure_bytes, figure_format
from cbrshell.pictures.filter_panels import stages
from cbrshell.pictures.panels import panels
from cbrshell.storage.files import PathLike, check_writable, claim, replacing
from cbrshell.storage.overwriting import sealed
from cbrshell.support.arrays import Array
from cbrshell.support.checks import whole


class Screen:
    """Where pictures go when no file is named."""

    notebook: Callable[[bytes], None] | None = None
    stem = "cbrshell"  # of the files written where there is no terminal
    keeps_files = False  # write them on a terminal too


screen = Screen()


def show(
    *values: Any, to: PathLike | None = None, on: Array | None = None, columns: int | None = None, title: str = ""
) -> None:
    """Draw vectors, images, creations, doodles, a net's learning curve, matrices, filters, rules or a sweep's table.

    Several values go side by side, and a dict gives them titles. With `on`, a filter is shown at work on that image.
    The picture appears in the terminal or notebook; with neither, it goes to a new PNG whose path is printed.
    `to` names a file instead: .png, .pdf or .svg.

    Example:
        (show {"image" image  "found" (f image)})
        (show f :on image :to "filter.pdf")
    """
    if to is not None:
        figure_format(to)
        check_writable(to)
    if on is None:
        parts = [panel for value in values for panel in panels(value)]
    else:
        parts, columns = [panel for value in values for panel in stages(as_filter(value), on)], columns or 5
    if not parts:
        raise CbrError("show needs something to draw")
    columns = None if columns is None else whole("columns", columns)
    if to is not None:
        return _write(figure_bytes(parts, figure_format(to), columns, title), to)
    if screen.notebook:
        return screen.notebook(figure_bytes(parts, "png", columns, title))
    on_terminal = sys.stdout.isatty() and "utf" in sys.stdout.encoding.lower()
    if on_terminal:
        protocol = terminal.inline_protocol()
        print(
            terminal.inline(figure_bytes(parts, "png", columns, title), protocol)
            if protocol
            else terminal.as_text(parts, columns, title)
        )
    if screen.keeps_files or not on_terminal:
        content, path = figure_bytes(parts, "png", columns, title), claim(screen.stem, ".png")
        _write(content, path)
        print(path.resolve())


def _write(content: bytes, path: PathLike) -> None:
    with replacing(path) as file:
        file.write(sealed(content, "figure", figure_format(path)))
