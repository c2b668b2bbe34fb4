"""A filter as one readable Python file that needs only NumPy and OpenCV.

The file holds the product's own functions, copied whole from their modules, and so gives the same pixels.
"""

import ast
import base64
import textwrap
import zlib
from pathlib import Path
from typing import NamedTuple

from cbrshell.errors import CbrError
from cbrshell.filters import trees
from cbrshell.filters.filter import Filter, as_filter
from cbrshell.filters.trees import IMAGE, Tree
from cbrshell.filters.votes import vote_level
from cbrshell.images.depth import DTYPES
from cbrshell.images.paint import Paint
from cbrshell.storage.files import PathLike, write_text
from cbrshell.support.arrays import Array

_PACKAGE = Path(__file__).parents[1]
# Where the copied functions come from. Of two definitions of a name, the later is taken.
_MODULES = ("images/depth.py", "filters/operations/built_in.py", "filters/operations/kernels.py")

# The kernel's `_merge` loops over pixels, which only compiled code can afford.
_NUMPY_MERGE = """
def _merge(one: Array, other: Array, how: int) -> Array:
    if how == MEAN:
        return average(one, other)
    return np.minimum(one, other) if how == DARKEST else np.maximum(one, other)
"""

_PROGRAM = '''"""A 2D-Lookup filter, exported by cbrshell.

    python {{this file}} IMAGE MASK.png

From Python, apply(image) takes a grey or RGB image, {depth}, and returns a mask that is true on the foreground.
"""

{imports}

import cv2
import numpy as np

Array = np.ndarray


def apply(image: Array) -> Array:
    if image.dtype != np.{dtype}:
        raise ValueError(f"this filter takes {depth} images, not {{image.dtype}}")
{body}
    return votes > {level}


{definitions}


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
_LINE = 100  # characters of a packed matrix


class _Definition(NamedTuple):
    """A function or a constant: its source, and the global names that it reads."""

    source: str
    reads: frozenset[str]


def _names(code: ast.AST, use: type[ast.expr_context]) -> frozenset[str]:
    return frozenset(node.id for node in ast.walk(code) if isinstance(node, ast.Name) and isinstance(node.ctx, use))


def _globals_read(code: ast.AST) -> frozenset[str]:
    parameters = {node.arg for node in ast.walk(code) if isinstance(node, ast.arg)}
    return _names(code, ast.Load) - _names(code, ast.Store) - parameters


def _definitions(module: str) -> dict[str, _Definition]:
    """What a module's source defines, by name. Functions lose the decorators that register or compile them."""
    lines, found = module.splitlines(), {}
    for node in ast.parse(module).body:
        own_lines = lines[node.lineno - 1 : node.end_lineno]
        if isinstance(node, ast.FunctionDef):
            node.decorator_list = [one for one in node.decorator_list if "functools" in _globals_read(one)]
            decorators = [f"@{ast.unparse(one)}" for one in node.decorator_list]
            found[node.name] = _Definition("\n".join(decorators + own_lines), _globals_read(node))
        elif isinstance(node, ast.Assign):
            constant = _Definition("\n".join(own_lines), _globals_read(node))
            found |= dict.fromkeys(_names(node, ast.Store), constant)
    return found


def _needed_by(code: str) -> list[_Definition]:
    """The definitions that `code` reads, and all that those read, in their modules' order."""
    known: dict[str, _Definition] = {}
    for path in _MODULES:
        known |= _definitions((_PACKAGE / path).read_text("utf-8"))
    known |= _definitions(_NUMPY_MERGE)
    needed: set[str] = set()
    waiting = set(_globals_read(ast.parse(code)))
    while waiting:
        name = waiting.pop()
        if name in known and name not in needed:
            needed.add(name)
            waiting |= known[name].reads
    return list(dict.fromkeys(definition for name, definition in known.items() if name in needed))


def _preparation(filter: Filter) -> list[str]:
    """The lines that make `image` and `grey`, both in 8 bits."""
    lines, scaling = ["image = np.ascontiguousarray(image)"], filter.scaling
    if not scaling.changes_nothing:
        lines.append(f"image = scaled_as_learned(image, {scaling.low!r}, {scaling.high!r})")
    if filter.needs_colour:
        lines += ["if image.ndim != 3:", '    raise ValueError("this filter needs a colour image")']
    return [*lines, "grey = as_grey(image)"]


def _steps(filter: Filter) -> list[str]:
    """The lines that run each distinct subtree once, and add up `votes`."""
    names: dict[Tree, str] = {IMAGE: "grey"}
    lines = []

    def named(tree: Tree) -> str:
        if tree not in names:
            entry = trees.operation_of(tree)
            images = ["image"] if entry.colour else [named(child) for child in trees.children(tree)]
            arguments = ", ".join([*images, *map(str, trees.size_arguments(tree))])
            names[tree] = f"step{len(names)}"
            lines.append(f"{names[tree]} = {entry.function.__name__}({arguments})")
        return names[tree]

    for index, (first, second, _) in enumerate(filter.lookups):
        looked_up = f"look_up({named(first)}, {named(second)}, MATRICES[{index}])"
        lines.append(f"votes {'+=' if index else '='} {looked_up}")
    return lines


def _packed(votes: Array) -> str:
    text = base64.b64encode(zlib.compress(votes.astype("<i2").tobytes(), 9)).decode()
    lines = [f'        "{text[start : start + _LINE]}"' for start in range(0, len(text), _LINE)]
    return "\n".join(["    _unpack(", *lines, "    ),"])


def _opencv_colours(paint: Paint) -> list[list[int]]:
    """Background and foreground, with their channels in OpenCV's order: blue, green, red, alpha."""
    marks = paint.marks.reshape(len(paint), -1)
    return (marks[:, [2, 1, 0, 3][: marks.shape[1]]] if marks.shape[1] > 1 else marks).tolist()


def export_filter(filter: Filter, path: PathLike) -> None:
    """Write a filter as one Python file that needs only NumPy and OpenCV and gives the same pixels.

    Example:
        (export-filter f "my_filter.py")
    """
    used = trees.operations_in(*as_filter(filter).trees)
    if own := [entry.name for entry in used if not entry.built_in]:
        raise CbrError(f"this filter cannot be exported: it uses {own[0]}, an operation of your own")
    body = "\n".join(_preparation(filter) + _steps(filter))
    definitions = _needed_by(body)
    libraries = {"base64", "sys", "zlib"}
    if any("functools" in definition.reads for definition in definitions):
        libraries.add("functools")
    background, foreground = _opencv_colours(filter.paint)
    program = _PROGRAM.format(
        imports="\n".join(f"import {name}" for name in sorted(libraries)),
        depth=filter.scaling.depth,
        dtype=DTYPES[filter.scaling.depth].__name__,
        body=textwrap.indent(body, "    "),
        level=vote_level(filter.threshold),
        definitions="\n\n\n".join(definition.source for definition in definitions),
        matrices="\n".join(_packed(votes) for _, _, votes in filter.voters),
        background=background,
        foreground=foreground,
    )
    write_text(path, program)
