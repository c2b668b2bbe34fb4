"""Panels as a matplotlib figure. It has no window, since pyplot is never imported."""

import io
import itertools
import textwrap
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.pictures.layout import cell_label, fitted, grid
from cbrshell.pictures.panels import Panel
from cbrshell.pictures.style import default_style
from cbrshell.storage.files import PathLike, as_path

FORMATS = ("png", "pdf", "svg", "jpg", "jpeg", "webp", "tif", "tiff", "eps")
_TEXT: dict[str, Any] = {"fontsize": 9, "parse_math": False}  # a user's $ stays a $
INK, FAILED = "#1f3a5f", "#c0392b"
OTHER_INKS = ("#e69f00", "#009e73", "#56b4e9", "#cc79a7", "#7f7f7f")  # for a curve's further channels


def figure_format(path: PathLike) -> str:
    suffix = as_path(path).suffix.lower()[1:]
    if suffix not in FORMATS:
        raise CbrError(f"cannot write {path}: a picture's name must end in one of .{' .'.join(FORMATS)}")
    return suffix


def _draw_image(axes: Any, panel: Panel) -> None:
    assert panel.image is not None
    stride = 1 + max(panel.image.shape) // 4000  # matplotlib would make several float copies of a huge image
    axes.imshow(panel.image[::stride, ::stride], cmap="gray", vmin=0, vmax=255)
    ticks = [0, 128, 255] if any(panel.axes) else []
    axes.set(xticks=ticks, yticks=ticks)


def _draw_curves(axes: Any, panel: Panel) -> None:
    for x, y, label, error in panel.curves:
        if panel.style == "dots":
            axes.plot(x, y, ".", label=label, markersize=max(2, min(8, 80 / len(x) ** 0.5)) if len(x) else 1)
        elif error is not None:
            axes.errorbar(x, y, error, label=label, marker="o", markersize=4, capsize=3)
        else:
            axes.plot(x, y, label=label, linewidth=1.2)
    if panel.style == "log":
        axes.set_yscale("log")
    if panel.ticks:
        axes.set_xticks(range(len(panel.ticks)), panel.ticks, **_TEXT)
    if any(series.label for series in panel.curves) and len(panel.curves) <= 12:
        for text in axes.legend(fontsize=8).get_texts():
            text.set_parse_math(False)


def _draw_sheet(axes: Any, panel: Panel) -> None:
    """All cells in one set of axes: one for each would take ten times as long."""
    rows, columns = grid(len(panel.sheet))
    for index, cell in enumerate(panel.sheet):
        left, bottom = index % columns, rows - 1 - index // columns
        colour = FAILED if panel.failed is not None and panel.failed[index] else INK
        if panel.style == "images":
            width, height = 0.86 * np.array(cell.shape[1::-1]) / max(cell.shape[:2])
            axes.imshow(
                cell,
                cmap="gray",
                vmin=0,
                vmax=255,
                extent=(left + 0.07, left + 0.07 + width, bottom + 0.87 - height, bottom + 0.87),
            )
        else:
            for path, ink in zip(fitted(cell, panel.style), itertools.cycle([colour, *OTHER_INKS])):
                axes.plot(*(path + (left, bottom)).T, color=ink, linewidth=min(1.2, 8 / columns))
        if len(panel.sheet) <= 100 or colour == FAILED:
            axes.text(left + 0.03, bottom + 0.99, cell_label(index, panel.failed), color=colour, fontsize=8, va="top")
    axes.set(xlim=(0, columns), ylim=(0, rows), aspect="equal")
    axes.set_axis_off()


def _draw_surface(axes: Any, panel: Panel) -> None:
    assert panel.surface is not None
    x, y = np.meshgrid(*(np.linspace(0, 255, side) for side in panel.surface.shape), indexing="ij")
    axes.plot_surface(x, y, panel.surface, cmap="viridis", rstride=1, cstride=1, linewidth=0, antialiased=False)


def _aspect(panel: Panel) -> float:
    """Height over width."""
    if panel.sheet:
        rows, columns = grid(len(panel.sheet))
        return rows / columns
    return 0.8 if panel.image is None else float(np.clip(panel.image.shape[0] / panel.image.shape[1], 0.25, 1.5))


def figure_bytes(panels: list[Panel], kind: str = "png", columns: int | None = None, title: str = "") -> bytes:
    """The panels in a grid, encoded as a file of the given kind."""
    file = io.BytesIO()
    with default_style():
        _figure(panels, columns, title).savefig(file, format=kind)
    return file.getvalue()


def _figure(panels: list[Panel], columns: int | None, title: str) -> Any:
    from matplotlib.figure import Figure

    columns = min(columns or grid(len(panels), 4)[1], len(panels))
    rows = -(-len(panels) // columns)
    width = {1: 7.0, 2: 5.0}.get(columns, 3.6)
    heights = [width * max(map(_aspect, panels[row * columns :][:columns])) + 0.5 for row in range(rows)]
    is_bare = len(panels) == 1 and bool(panels[0].sheet) and not title  # needs no layout, which draws everything twice
    figure = Figure((width * columns, sum(heights)), dpi=110, layout=None if is_bare else "constrained")
    places = figure.add_gridspec(rows, columns, height_ratios=heights)
    if is_bare:
        places.update(left=0.02, right=0.98, bottom=0.02, top=0.94)
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(places[divmod(index, columns)], projection=None if panel.surface is None else "3d")
        if panel.surface is not None:
            _draw_surface(axes, panel)
        else:
            (_draw_sheet if panel.sheet else _draw_curves if panel.image is None else _draw_image)(axes, panel)
        axes.tick_params(labelsize=8)
        heading, across, down = (textwrap.fill(text, int(width * 12)) for text in (panel.title, *panel.axes))
        axes.set_title(heading, **_TEXT)
        axes.set_xlabel(across, **_TEXT)
        axes.set_ylabel(down, **_TEXT)
    if title:
        figure.suptitle(title, parse_math=False)
    return figure
