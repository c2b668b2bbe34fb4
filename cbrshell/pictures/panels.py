"""What a picture of each kind of value holds, whatever draws it: panels of images and curves."""

from collections.abc import Sequence
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from cbrshell.creation.doodles import Doodles
from cbrshell.creation.imitation.critic import ImitationCritic
from cbrshell.creation.imitation.layout import layout_by_shape
from cbrshell.errors import CbrError
from cbrshell.images.paint import WHITE, Paint, default_colours
from cbrshell.jobs.job import Job
from cbrshell.jobs.table import Table
from cbrshell.nets.net import Net
from cbrshell.nets.patterns import Patterns
from cbrshell.nets.rbf import UnitRbf
from cbrshell.support.arrays import Array
from cbrshell.support.checks import numeric
from cbrshell.sweeps.tables import summarise

MOST_ON_A_SHEET = 400
DIM = 64
UNPAINTED_GREY = (128, 128, 128, 255)


class Series(NamedTuple):
    x: Any
    y: Any
    label: str = ""
    error: Any = None


class Panel(NamedTuple):
    """One of `image`, `surface`, `curves` or `sheet` is set."""

    title: str = ""
    image: Array | None = None  # uint8
    surface: Array | None = None
    curves: Sequence[Series] = ()
    sheet: Sequence[Array] = ()  # numbered cells, each paths of shape (..., points, 2) or a uint8 image
    failed: Array | None = None  # the cells of a sheet that did not converge
    axes: tuple[str, str] = ("", "")
    style: str = ""  # of curves, "dots" or "log"; of a sheet, "paths", "graphs" or "images"
    ticks: Sequence[str] = ()  # names for x = 0, 1 ...


def as_displayable(values: Array, span: Sequence[float] | None = None) -> Array:
    """8-bit pixels. Masks are black on white; other values are stretched, unless they lie from 0 to 1."""
    if values.dtype == bool:
        return np.where(np.ma.getmaskarray(values), 128, np.where(values, 0, 255)).astype(np.uint8)
    if values.dtype == np.uint8:
        return np.asarray(values)
    good = np.asarray(values)[np.isfinite(values)]
    low, high = span or ((0, 1) if not good.size or 0 <= good.min() <= good.max() <= 1 else (good.min(), good.max()))
    scaled = (np.nan_to_num(np.asarray(values, np.float32)) - low) / (float(high) - float(low) or 1)
    return np.rint(255 * scaled.clip(0, 1)).astype(np.uint8)


def _sheet(cells: Any, style: str, converged: Array | None) -> Panel:
    notes = [f"the first {MOST_ON_A_SHEET} of {len(cells)}"] if len(cells) > MOST_ON_A_SHEET else []
    if converged is not None and not converged.all():
        notes.append("those marked ! did not converge")
    failed = None if converged is None else ~converged
    return Panel("; ".join(notes), sheet=list(cells[:MOST_ON_A_SHEET]), failed=failed, style=style)


def _graphs(curves: Array) -> Array:
    """Curves of shape (patterns, points, channels) as paths of shape (patterns, channels, points, 2).

    A channel has one scale in all patterns.
    """
    low, high = np.nanmin(curves, (0, 1)), np.nanmax(curves, (0, 1))
    heights = ((curves - low) / np.where(high > low, high - low, 1) * 0.7).swapaxes(1, 2)
    return np.stack(np.broadcast_arrays(np.linspace(0, 1, curves.shape[1]), heights), axis=-1)


def _small_images(images: Array) -> Array:
    """Bytes that use little of their range, such as counts from 0 to 16, are stretched over it."""
    is_dim = images.dtype == np.uint8 and 0 < images.max() < DIM
    return as_displayable(images.astype(np.float32), (0, images.max())) if is_dim else as_displayable(images)


def sheet(patterns: Array) -> Panel:
    """A numbered sheet for `show`, with a cell for each pattern: a graph of a row, or an image.

    Example:
        (show (sheet (uniform 6 20)))
    """
    cells, converged = np.asarray(patterns), getattr(patterns, "converged", None)
    if not cells.size or not 2 <= cells.ndim <= 4:
        raise CbrError(f"a sheet needs rows or images, not an array of shape {list(cells.shape)}")
    layout = getattr(patterns, "layout", None) or layout_by_shape(cells.shape[1:])
    fields = layout.fields(cells)
    if len(layout.sides) == 2:
        return _sheet(_small_images(fields[..., :3] if layout.channels >= 3 else fields[..., 0]), "images", converged)
    if not layout.sides:  # a table's columns have different units, so each gets its own scale
        fields = (fields - fields.min(0).astype(float)) / np.where(
            fields.max(0) > fields.min(0), np.ptp(1.0 * fields, 0), 1
        )
    return _sheet(_graphs(np.atleast_3d(fields).astype(float)), "graphs", converged)


@singledispatch
def panels(value: Any) -> list[Panel]:
    """The panels that show `value`."""
    try:
        array = value if isinstance(value, np.ndarray) and value.dtype.kind in "buif" else numeric("", value, float)
    except CbrError:
        array = np.zeros(())
    if not array.ndim or not array.size or array.ndim > 4:
        raise CbrError(f"show does not know how to draw {type(value).__name__ if array.size else 'an empty array'}")
    converged, paint = getattr(value, "converged", None), getattr(value, "paint", None)
    if paint and array.ndim == 2 and array.dtype == np.uint8:
        return [Panel(image=in_colours(array, paint))]
    if array.ndim == 1:
        return [Panel(curves=[Series(np.arange(len(array)), array.astype(float))])]
    if array.ndim == 2 and array.shape[1] == 2 and array.dtype.kind == "f":
        groups = {"": np.ones(len(array), bool)} if converged is None else {"": converged, "not converged": ~converged}
        return [
            Panel(
                curves=[Series(array[rows, 0], array[rows, 1], name) for name, rows in groups.items() if rows.any()],
                style="dots",
            )
        ]
    is_table = getattr(value, "columns", None) is not None
    if converged is None and not is_table and (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        return [Panel(image=as_displayable(array if array.ndim == 2 else array[..., :3]))]
    return [sheet(array)]


@panels.register
def _(value: Panel) -> list[Panel]:
    return [value]


@panels.register(list)
@panels.register(tuple)
def _(value: Sequence[Any]) -> list[Panel]:
    if all(np.isscalar(item) or (isinstance(item, list | tuple) and item and np.isscalar(item[0])) for item in value):
        return panels.dispatch(object)(value)
    return [panel for item in value for panel in panels(item)]


@panels.register(dict)
def _(value: dict[Any, Any]) -> list[Panel]:
    return [
        panel._replace(title=": ".join(filter(None, [str(title).removeprefix(":"), panel.title])))
        for title, item in value.items()
        for panel in panels(item)
    ]


@panels.register
def _(value: Doodles) -> list[Panel]:
    return [_sheet(value.points, "paths", value.converged)]


@panels.register
def _(value: Net | ImitationCritic) -> list[Panel]:
    losses = np.array(value.curve.points)
    if not len(losses):
        raise CbrError("this net has not been trained, so it has no learning curve to show")
    curve = Series(np.arange(1, len(losses) + 1) * value.curve.stride, losses)
    return [Panel(curves=[curve], axes=("step", "mean squared error"), style="log" if losses.min() > 0 else "")]


@panels.register
def _(value: UnitRbf) -> list[Panel]:
    return [Panel(f"{len(value)} terms", surface=value.surface(96))]


@panels.register
def _(value: Patterns) -> list[Panel]:
    if value.inputs.shape[1] != 2:
        return panels(value.inputs)
    (x, y), good = value.inputs.T, value.targets[:, 0] > 0.5
    return [Panel(curves=[Series(x[good], y[good], "good"), Series(x[~good], y[~good], "bad")], style="dots")]


@panels.register
def _(value: Job) -> list[Panel]:
    return panels(value.result)


@panels.register
def _(value: Table) -> list[Panel]:
    """Each numeric result against the first setting: a line for each value of the others, and bars over seeds."""
    table = summarise(value) if "seed" in value.settings and len(value.settings) > 1 else value
    names, rows = table.flat()
    measures = [
        name
        for name in names
        if name not in (*table.settings, "trials") and not (name.endswith(" sd") and name[:-3] in names)
        if any(isinstance(row.get(name), int | float | np.number | np.bool_) for row in rows)
    ]
    if not measures or not table.settings:
        raise CbrError("this table has no settings with numeric results to plot")
    across, *others = table.settings
    ticks = list(dict.fromkeys(str(row[across]) for row in rows))
    is_numeric = len(ticks) > 12 and all(isinstance(row[across], int | float | np.number) for row in rows)
    lines: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        lines.setdefault(", ".join(f"{name} {row[name]}" for name in others), []).append(row)

    def series(label: str, line: list[dict[str, Any]], measure: str) -> Series:
        x = [row[across] if is_numeric else ticks.index(str(row[across])) for row in line]
        y, error = (np.array([row.get(name) for row in line], float) for name in (measure, f"{measure} sd"))
        return Series(np.array(x), y, label, np.nan_to_num(error))

    return [
        Panel(
            curves=[series(*line, name) for line in lines.items()],
            axes=(across, name),
            ticks=() if is_numeric else ticks,
        )
        for name in measures
    ]


def in_colours(labels: Array, paint: Paint) -> Array:
    """A label image as RGB, in its classes' own colours where those tell them apart on white."""
    colours = [WHITE if colour[3] == 0 else colour for colour in paint.colours]
    if (paint.numbers and not paint.indexed) or len(set(colours)) < len(paint):
        colours = default_colours(len(paint))
    return np.array([*colours, UNPAINTED_GREY], np.uint8)[np.ma.filled(labels, len(paint)), :3]


def plot(*curves: Any, labels: Sequence[str] = (), axes: Sequence[str] = ("", ""), dots: bool = False) -> Panel:
    """Several curves in one panel, for `show`. Each is a vector, or #(x y).

    Example:
        (show (plot (uniform 20) #((np.arange 20) (uniform 20)) :labels ["one" "other"] :axes ["step" "value"]))
    """
    series = []
    for curve, label in zip(curves, [*labels, *[""] * len(curves)], strict=False):
        values = numeric("a curve", curve, float)
        if values.ndim != 1 and (values.ndim != 2 or len(values) != 2):
            raise CbrError(f"a curve must be a vector or #(x y), not an array of shape {list(values.shape)}")
        x, y = (np.arange(len(values)), values) if values.ndim == 1 else values
        series.append(Series(x, y, str(label)))
    return Panel(curves=series, axes=(str(axes[0]), str(axes[1])), style="dots" if dots else "")
