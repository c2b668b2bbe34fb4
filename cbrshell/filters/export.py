"""A filter as one readable Python file that needs only NumPy and OpenCV."""

import base64
import inspect
import re
import textwrap
import zlib
from typing import Any

from cbrshell.errors import CbrError
from cbrshell.filters import trees
from cbrshell.filters.filter import Filter, as_filter, vote_level
from cbrshell.filters.operations import built_in
from cbrshell.filters.trees import IMAGE, Tree
from cbrshell.storage.files import PathLike, write_text

_PROGRAM = '''"""A 2D-Lookup filter, exported by cbrshell.

    python {{this file}} IMAGE MASK.png

From Python, apply(image) takes a grey or RGB image, {depth}, and returns a mask that is true on the foreground.
"""

import base64
import functools
import sys
import zlib

import cv2
import numpy as np

Array = np.ndarray
DARKEST, LIGHTEST, MEAN = range(3)


def apply(image: Array) -> Array:
    if image.dtype{wrong_type}:
        raise ValueError(f"this filter takes {depth} images, not {{image.dtype}}")
{preparation}
{steps}
    return votes > {level}


{functions}


def _merge(one: Array, other: Array, how: int) -> Array:
    return (one & other) + ((one ^ other) >> 1) if how == MEAN else (np.minimum, np.maximum)[how](one, other)


def _unpack(text: str) -> Array:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), "<i2").reshape(256, 256)


# For each lookup, the vote of every pair of values: positive for foreground.
MATRICES = [
{matrices}
]

if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: IMAGE MASK.png")
    picture = cv2.imread(sys.argv[1], cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    if picture is None:
        sys.exit(f"cannot read {{sys.argv[1]}}")
    mask = apply(picture[..., ::-1] if picture.ndim == 3 else picture)
    if not cv2.imwrite(sys.argv[2], np.where(mask[..., None], {foreground}, {background}).astype(np.uint8)):
        sys.exit(f"cannot write {{sys.argv[2]}}")
'''


def _with_helpers(names: list[str]) -> str:
    """The source of the named functions of `operations`, and of all that they call, in the module's order."""
    functions = {
        name: value for name, value in vars(built_in).items() if getattr(value, "__module__", "") == built_in.__name__
    }
    functions["merge_shifted"] = built_in.merging.merge_shifted.py_func
    known = {
        name: re.sub(r"^@(operation|kernel).*\n|\bmerging\.", "", inspect.getsource(value))
        for name, value in functions.items()
    }
    needed = list(dict.fromkeys(names))
    for name in needed:
        needed += [
            other for other in re.findall(r"(?<![.\w])(\w+)\(", known[name]) if other in known and other not in needed
        ]
    return "\n\n".join(source for name, source in known.items() if name in needed).rstrip()


def _steps(filter: Filter) -> list[str]:
    names: dict[Tree, str] = {IMAGE: "grey"}
    lines = []

    def named(tree: Tree) -> str:
        if tree not in names:
            entry = trees.operations_in(tree)[0]
            arguments = ["image"] if entry.colour else [*map(named, tree[2:]), *([str(tree[1])] if tree[1] else [])]
            names[tree] = f"step{len(names)}"
            lines.append(f"{names[tree]} = {entry.function.__name__}({', '.join(arguments)})")
        return names[tree]

    for index, (first, second, _) in enumerate(filter.lookups):
        looked_up = f"_look_up({named(first)}, {named(second)}, MATRICES[{index}])"
        lines.append(f"votes {'+=' if index else '='} {looked_up}")
    return lines


def _packed(table: Any) -> str:
    text = base64.b64encode(zlib.compress(table.astype("<i2").tobytes(), 9)).decode()
    return (
        "    _unpack(\n" + "".join(f'        "{text[at : at + 100]}"\n' for at in range(0, len(text), 100)) + "    ),"
    )


def export_filter(filter: Filter, path: PathLike) -> None:
    """Write a filter as one Python file that needs only NumPy and OpenCV and gives the same pixels.

    Example:
        (export-filter f "my_filter.py")
    """
    used = [entry for tree in as_filter(filter).trees for entry in trees.operations_in(tree)]
    if own := [entry.name for entry in used if not entry.built_in]:
        raise CbrError(f"this filter cannot be exported: it uses {own[0]}, an operation of your own")
    scaling = filter.scaling
    preparation = ["image = np.ascontiguousarray(image)"]
    if scaling.depth != "8-bit":
        band = f"(image - np.float64({scaling.low!r})) * {255 / (scaling.high - scaling.low)!r}"
        preparation.append(f"image = np.rint(({band}).clip(0, 255)).astype(np.uint8)")
    if any(entry.colour for entry in used):
        preparation += ["if image.ndim != 3:", '    raise ValueError("this filter needs a colour image")']
    preparation.append("grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image")
    colours = filter.paint.colours()[:, [2, 1, 0, 3][: filter.paint.channels] if filter.paint.channels > 1 else [0]]
    program = _PROGRAM.format(
        depth=scaling.depth,
        wrong_type={"8-bit": " != np.uint8", "16-bit": " != np.uint16", "float": " != np.float32"}[scaling.depth],
        preparation=textwrap.indent("\n".join(preparation), "    "),
        steps=textwrap.indent("\n".join(_steps(filter)), "    "),
        level=vote_level(filter.threshold),
        functions=_with_helpers(["_look_up", *(entry.function.__name__ for entry in used)]),
        matrices="\n".join(map(_packed, filter.tables)),
        background=colours[0].tolist(),
        foreground=colours[1].tolist(),
    )
    write_text(path, program if "functools." in program else program.replace("import functools\n", ""))
