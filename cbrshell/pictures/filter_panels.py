"""The panels of matrices, of filters, and of a filter at work."""

import numpy as np

from cbrshell.filters import trees
from cbrshell.filters.filter import Filter, Lookup
from cbrshell.filters.inputs import channel_label
from cbrshell.filters.matrix import Matrix
from cbrshell.filters.rules.description import MOST_LOOKUPS, by_share
from cbrshell.filters.rules.wording import Rules
from cbrshell.filters.votes import winners
from cbrshell.images.depth import channel_of, channels_of
from cbrshell.images.paint import Paint
from cbrshell.pictures.panels import Panel, as_displayable, in_colours, panels
from cbrshell.support.arrays import Array

MOST_MATRICES = 12


def _matrix_panel(pixels: Array, title: str = "", axes: tuple[str, str] = ("op1", "op2")) -> Panel:
    return Panel(title, image=pixels.swapaxes(0, 1), axes=axes)  # as in the paper: op1 to the right, op2 downward


@panels.register
def _(value: Matrix) -> list[Panel]:
    return [_matrix_panel(value.pixels)]


@panels.register
def _(value: Filter) -> list[Panel]:
    count = f" of {len(value.lookups)}" * (len(value.matrices) > MOST_MATRICES)
    return [
        _matrix_panel(matrix.pixels, f"lookup {index}{count}{_class_title(value, label)}", _names(lookup))
        for index, lookup in enumerate(value.lookups[: max(1, MOST_MATRICES // (value.classes - 1))])
        for label, matrix in enumerate(lookup.matrices, 1)
    ]


def _class_title(filter: Filter, label: int) -> str:
    return f", {filter.paint.name(label)}" * (filter.classes > 2)


def _names(lookup: Lookup) -> tuple[str, str]:
    return trees.as_text(lookup.first), trees.as_text(lookup.second)


@panels.register
def _(value: Rules) -> list[Panel]:
    return panels(value.filter)


def _matrices_in_one(lookup: Lookup, paint: Paint) -> Array:
    """The matrix of two classes; of more, the colour of the class that each cell favours."""
    if len(paint) == 2:
        return lookup.matrices[0].pixels
    return in_colours(winners([matrix.votes(1) for matrix in lookup.matrices], 0), paint)


def stages(filter: Filter, image: Array | None) -> list[Panel]:
    """The paper's Fig. 3, a row for each lookup that matters: input, both operations, matrix and result.

    The first row ends with the result of all lookups, and each of the others with its own lookup's votes.
    """
    if image is None:
        return panels(filter)
    operands, found, pixels = filter.operands(image), filter(image), filter.prepared(image)
    result = as_displayable(found) if filter.classes == 2 else in_colours(found, filter.paint)
    is_alone, rows = len(filter.lookups) == 1, []
    for place, (index, share) in enumerate(by_share(filter)[:MOST_LOOKUPS]):
        lookup = filter.lookups[index]
        matrix = _matrices_in_one(lookup, filter.paint)
        rows.append(_input_panel(pixels, lookup, filter.channels))
        for axis, (name, values) in enumerate(zip(_names(lookup), operands[index], strict=True), 1):
            rows.append(Panel(f"op{axis} {name}", image=as_displayable(values.astype(np.int16) + 2)))
        rows.append(_matrix_panel(matrix, f"matrix {index}" + f", with {share:.0%} of the votes" * (not is_alone)))
        if place:
            rows.append(Panel(f"votes of lookup {index}", image=matrix[operands[index]]))
        else:
            rows.append(Panel("result" + f" of all {len(filter.lookups)} lookups" * (not is_alone), image=result))
    return rows


def _input_panel(pixels: Array, lookup: Lookup, names: list[str] | None) -> Panel:
    """The image or, if it is neither grey nor colour, the first channel that the lookup reads."""
    if channels_of(pixels) in (1, 3):
        return Panel("input", image=pixels)
    number = min(trees.channels_in(*lookup.pair), default=1)
    return Panel(f"input, {channel_label(number, names)}", image=channel_of(pixels, number))
