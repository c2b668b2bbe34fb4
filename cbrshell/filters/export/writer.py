"""A filter as one readable Python file that needs only NumPy and OpenCV.

The file holds the product's own functions, copied whole from their modules, and so gives the same pixels.
"""

import ast
import base64
import itertools
import textwrap
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters import trees
from cbrshell.filters.filter import Filter, as_filter
from cbrshell.filters.inputs import RGB
from cbrshell.filters.trees import IMAGE, Tree
from cbrshell.filters.votes import vote_level
from cbrshell.images.paint import Paint
from cbrshell.storage.files import PathLike, replacing
from cbrshell.storage.names import check_name
from cbrshell.storage.overwriting import check_replaceable, sealed
from cbrshell.support.arrays import Array

_PACKAGE = Path(__file__).parents[2]
# Where the copied functions come from. Of two definitions of a name, the later is taken.
_MODULES = (
    "images/depth.py",
    "images/scaling.py",
    "filters/inputs.py",
    "filters/votes.py",
    "filters/operations/built_in.py",
    "filters/operations/kernels.py",
    "filters/net/features.py",
    "filters/net/unet.py",
    "filters/applying/resampling.py",
    "filters/export/runner.py",
)
_LIBRARIES = {"functools", "hashlib", "os"}  # that those may use
KIND = "export"

# The kernels loop over pixels, which only compiled code can afford.
_WITHOUT_KERNELS = """
def convolved(inputs: Array, layer: Layer, taken: int, onto: Array | None = None) -> Array:
    return convolved_in_numpy(inputs, layer, taken, onto)


def _merge(one: Array, other: Array, how: int) -> Array:
    if how == MEAN:
        return average(one, other)
    return np.minimum(one, other) if how == DARKEST else np.maximum(one, other)
"""

_PROGRAM = '''"""A 2D-Lookup filter, exported by cbrshell.

    python {{this file}} IMAGE MASK.png [--force]

From Python, apply(image) takes {takes}, {depth}, and returns {returns}.
"""

from __future__ import annotations

{imports}

import cv2
import numpy as np

Array = np.ndarray
CbrError = ValueError
{classes}

def apply(image: Array) -> Array:
{body}


{definitions}


def _unpack(dtype: str, shape: tuple[int, ...], text: str) -> Array:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype).reshape(shape)


# For each lookup and each class but the background, the vote of every pair of values: positive for the class.
MATRICES = [
{matrices}
]
{nets}MARKS = np.array({marks}, np.uint8)  # what each class is painted as, in OpenCV's order of channels

if __name__ == "__main__":
    run_on_files(sys.argv[1:], {reader}, apply, MARKS)
'''
_LINE = 100  # characters of a packed array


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


def _needed_by(*pieces: str) -> list[_Definition]:
    """The definitions that some pieces of code read, and all that those read, in their modules' order."""
    known: dict[str, _Definition] = {}
    for path in _MODULES:
        known |= _definitions((_PACKAGE / path).read_text("utf-8"))
    known |= _definitions(_WITHOUT_KERNELS)
    needed: set[str] = set()
    waiting = set(_globals_read(ast.parse("\n".join(pieces))))
    while waiting:
        name = waiting.pop()
        if name in known and name not in needed:
            needed.add(name)
            waiting |= known[name].reads
    return list(dict.fromkeys(definition for name, definition in known.items() if name in needed))


def _preparation(filter: Filter) -> list[str]:
    """The lines that check `image`, and bring it to 8 bits."""
    scaling = filter.scaling
    return [
        "image = as_image(image)",
        f"check_channels(image, {filter.channel_counts})",
        f'image = np.ascontiguousarray(scaled_as_learned(image, "{scaling.depth}", {scaling.low!r}, {scaling.high!r}))',
    ]


def _steps(filter: Filter) -> list[str]:
    """The lines that run each distinct subtree once, add up each class's votes, and return the winners."""
    names: dict[Tree, str] = {}
    lines = []
    if filter.shrink != 1:
        lines += ["rows, columns = map(range, image.shape[:2])", f"image = shrunk(image, {filter.shrink!r})"]
    if filter.nets:
        lines.append("scores = [own for reading, layers in NETS for own in run_net(image, reading, layers)]")

    def named(tree: Tree) -> str:
        if tree in names:
            return names[tree]
        if tree[0] == "net-score":
            return f"scores[{tree[1] - 1}]"
        if trees.is_input(tree):
            name, call = (
                ("grey", "as_grey(image)") if tree == IMAGE else (f"channel{tree[1]}", f"channel_of(image, {tree[1]})")
            )
        else:
            entry = trees.operation_of(tree)
            images = ["image"] if entry.colour else [named(child) for child in trees.children(tree)]
            arguments = ", ".join([*images, *map(str, trees.size_arguments(tree))])
            name, call = f"step{len(names)}", f"{entry.function.__name__}({arguments})"
        names[tree] = name
        lines.append(f"{name} = {call}")
        return name

    totals = ["votes"] if filter.classes == 2 else [f"votes{label}" for label in range(1, filter.classes)]
    for place, (lookup, total) in enumerate(itertools.product(filter.lookups, totals)):
        looked_up = f"look_up({named(lookup.first)}, {named(lookup.second)}, MATRICES[{place}])"
        lines.append(f"{total} {'=' if place < len(totals) else '+='} {looked_up}")
    if filter.shrink != 1:
        lines += [f"{total} = enlarged({total}, {filter.shrink!r}, rows, columns)" for total in totals]
    return [*lines, f"return winners([{', '.join(totals)}], {vote_level(filter.threshold)})"]


def _packed(array: Array) -> str:
    dtype = array.dtype.newbyteorder("<")
    text = base64.b64encode(zlib.compress(array.astype(dtype).tobytes(), 9)).decode()
    lines = [f'        "{text[start : start + _LINE]}"' for start in range(0, len(text), _LINE)]
    return "\n".join([f'    _unpack("{dtype.str}", {array.shape},', *lines, "    ),"])


def _nets(filter: Filter) -> str:
    lines = ["# For each net, what it reads, and the weights, biases and shift of each layer.", "NETS = ["]
    for net in filter.nets:
        layers = [
            f"   (\n{_packed(weights)}\n{_packed(biases)}\n    {shift})," for weights, biases, shift in net.layers
        ]
        lines += [f"  ({net.reading!r}, [", *layers, "  ]),"]
    return "\n".join([*lines, "]\n"])


def _opencv_marks(paint: Paint) -> list[list[int]]:
    """Each class's mark as grey, or as blue, green, red and alpha. OpenCV writes no palette, so it gets the colours."""
    marks = np.array(paint.colours) if paint.indexed else paint.marks.reshape(len(paint), -1)
    return (marks[:, [2, 1, 0, 3][: marks.shape[1]]] if marks.shape[1] > 1 else marks).tolist()


def _program(filter: Filter) -> str:
    body = "\n".join(_preparation(filter) + _steps(filter))
    is_plain = set(filter.channel_counts) <= {1, 3} and filter.channels in (None, RGB)
    reader = "read_picture" if is_plain else "read_channels"
    definitions = _needed_by(f"run_on_files({reader})", body)
    libraries = {"base64", "sys", "zlib"} | {name for one in definitions for name in one.reads & _LIBRARIES}
    is_mask = filter.classes == 2
    names = [filter.paint.name(label) for label in range(filter.classes)]
    return _PROGRAM.format(
        imports="\n".join(f"import {name}" for name in sorted(libraries)),
        takes="a grey or RGB image" if is_plain else "an array of shape (height, width, channels)",
        depth=filter.scaling.depth,
        returns="a mask, true on the foreground" if is_mask else "each pixel's index in CLASSES",
        classes="" if is_mask else f"CLASSES = {names!a}\n",
        body=textwrap.indent(body, "    "),
        definitions="\n\n\n".join(definition.source for definition in definitions),
        matrices="\n".join(_packed(votes) for _, _, own in filter.voters for votes in own),
        nets=_nets(filter) if filter.nets else "",
        marks=_opencv_marks(filter.paint),
        reader=reader,
    )


def export_filter(filter: Filter, path: PathLike, force: bool = False) -> None:
    """Write a filter as one Python file that needs only NumPy and OpenCV and gives the same pixels.

    To read files of other channels than grey or RGB it needs tifffile too. It replaces an earlier export that has not
    been edited, and any other file only with `force`.

    Example:
        (export-filter f "my_filter.py")
    """
    used = trees.operations_in(*as_filter(filter).trees)
    if own := [entry.name for entry in used if not entry.built_in]:
        raise CbrError(f"this filter cannot be exported: it uses {own[0]}, an operation of your own")
    check_name(path, "an exported filter", [".py"])
    check_replaceable(path, KIND, force, ":force True")
    with replacing(path) as file:
        file.write(sealed(_program(filter).encode(), KIND, "py"))
