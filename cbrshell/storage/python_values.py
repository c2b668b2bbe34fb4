"""Python's and NumPy's values that JSON lacks, each as an object whose key names its type.

Types are matched exactly, since a subclass would come back as its base.
"""

import base64
import collections
import json
from collections.abc import Callable
from typing import Any

import numpy as np

Convert = Callable[[Any], Any]

SEQUENCES = {"tuple": tuple, "set": set, "frozenset": frozenset}
MAPPINGS = {"dict": dict, "OrderedDict": collections.OrderedDict, "Counter": collections.Counter}
FACTORIES = {kind.__name__: kind for kind in (int, float, str, list, dict, set)}  # of a defaultdict
NUMBERS = {
    name: np.dtype(name).type
    for name in [
        "int8",
        "int16",
        "int32",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
        "float16",
        "float32",
        "complex64",
        "complex128",
    ]
}
KEYS = {*SEQUENCES, *MAPPINGS, "defaultdict", "namedtuple", "float", "complex", "bytes", "numpy"}


def pack(value: Any, encode: Convert) -> dict[str, Any] | None:
    """None if the value is of no type that is known here."""
    kind = type(value)
    name = kind.__name__
    if kind is float:
        return {"float": str(value)}
    if kind is complex:
        return {"complex": encode([value.real, value.imag])}
    if kind is bytes:
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, np.generic) and value.dtype.name in NUMBERS:
        return {"numpy": value.dtype.name, "of": encode(value.item())}
    if kind is SEQUENCES.get(name):
        items = encode(list(value))
        return {name: items if kind is tuple else sorted(items, key=json.dumps)}  # equal sets give equal files
    if kind is MAPPINGS.get(name):
        return {name: [[encode(key), encode(item)] for key, item in value.items()]}
    if kind is collections.defaultdict and value.default_factory in FACTORIES.values():
        return {name: value.default_factory.__name__, "of": encode(dict(value))}
    if kind.__bases__ == (tuple,) and hasattr(kind, "_fields"):
        return {"namedtuple": _description(kind), "of": encode(list(value))}
    return None


def unpack(key: str, data: dict[str, Any], decode: Convert) -> Any:
    """The value that `pack` gave `data` for. `key` is the one of `KEYS` that it has."""
    content = data[key]
    if key in SEQUENCES:
        return SEQUENCES[key](decode(content))
    if key in MAPPINGS:
        return MAPPINGS[key]({decode(name): decode(item) for name, item in content})
    if key == "float":
        return float(content)
    if key == "complex":
        return complex(*decode(content))
    if key == "bytes":
        return base64.b64decode(content, validate=True)
    if key == "numpy":
        return NUMBERS[content](decode(data["of"]))
    if key == "defaultdict":
        return collections.defaultdict(FACTORIES[content], decode(data["of"]))
    return _named_tuple(content)._make(decode(data["of"]))


def _description(kind: Any) -> list[Any]:
    return [kind.__module__, kind.__name__, list(kind._fields)]


def _named_tuple(description: list[Any]) -> Any:
    """The program's latest class of that description or, since a file imports nothing, a new one with those fields."""
    for kind in reversed(tuple.__subclasses__()):
        if hasattr(kind, "_make") and _description(kind) == description:
            return kind
    module, name, fields = description
    return collections.namedtuple(name, fields, rename=True, module=module)
