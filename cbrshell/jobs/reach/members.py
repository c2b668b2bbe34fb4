"""Any value as a description of itself and a list of the values that it holds or reaches."""

import copyreg
import datetime
import functools
import hashlib
import inspect
import random
import re
import sys
import time
from collections.abc import Mapping, MappingView
from types import BuiltinMethodType, CodeType, FunctionType, GeneratorType, MappingProxyType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from cbrshell.jobs.reach.libraries import is_users, is_users_class, is_users_module, library_name
from cbrshell.jobs.reach.names import Member, reached, was_read_from
from cbrshell.jobs.reach.reading import read, unnumbered

Description = tuple[str, list[Member]]

ATOMS = {type(None), bool, int, float, complex, str, bytes}
NAMED_KEYS = 32  # the entries of a dict with no more than so many are named, as settings would be
# Objects of these packages show or carry things. They are full of addresses and times, and hold no data of a result.
FITTINGS = {
    *("matplotlib", "mpl_toolkits", "tqdm", "rich", "IPython", "ipywidgets", "ipykernel", "logging", "tempfile", "os"),
    *("threading", "queue", "multiprocessing", "concurrent", "distributed", "weakref", "_abc", "_pytest"),
}


class Block(NamedTuple):
    """The body of the `with` statement that a frame is entering. The macros put clauses there."""

    frame: Any
    entered_at: int


def describe(value: Any) -> Description:
    kind = type(value)
    if kind in ATOMS:
        return "a time" if was_read_from(time.time, value) else spelling(value), []
    if kind is CodeType:
        return read(value).text, []
    if kind is Block:
        reading = read(value.frame.f_code, value.entered_at)
        return reading.text, reached(reading, value.frame.f_locals, value.frame.f_globals)
    if kind is FunctionType:
        return _function(value)
    if issubclass(kind, ModuleType):
        return ("a module", _attributes(vars(value), value)) if is_users_module(value) else (value.__name__, [])
    if issubclass(kind, type):
        return _class(value)
    if kind in (list, tuple, set, frozenset):
        items = value if kind in (list, tuple) else sorted(value, key=_sort_key)
        return kind.__name__, _unnamed(*items)
    if kind in (dict, MappingProxyType):
        is_named = len(value) <= NAMED_KEYS
        values = [Member(key if is_named and type(key) is str else "", item) for key, item in value.items()]
        return "dict", _unnamed(*value) + values
    if issubclass(kind, np.ndarray | np.generic):
        return _array(value)
    return _instance(value) if is_users_class(kind) else _library_object(value)


def spelling(atom: Any) -> str:
    return hex(atom) if type(atom) is int else ascii(atom)  # Python refuses to write a huge number in decimal


def _unnamed(*values: Any) -> list[Member]:
    return [Member("", value) for value in values]


def _attributes(names: Mapping[str, Any], owner: Any = None) -> list[Member]:
    """In the order of their names, and without what Python and Hy note there of places and documentation."""
    return [
        Member(name, value, owner)
        for name, value in sorted(names.items())
        if not name.startswith(("__", "_hy_")) or (inspect.isroutine(value) and not name.startswith("__annotate"))
    ]


def _sort_key(item: Any) -> str:
    """A set's own order changes from one process to the next."""
    if isinstance(item, frozenset):
        return repr(sorted(map(_sort_key, item)))
    return re.sub(r" at 0x\w+", "", repr((item, getattr(item, "__dict__", None))))


def _function(function: FunctionType) -> Description:
    code, cells = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            cells[name] = cell.cell_contents
        except ValueError:  # it has not been set yet
            continue
    if not is_users(code.co_filename):
        is_public = vars(sys.modules.get(function.__module__, sys)).get(function.__qualname__) is function
        if is_public and not is_users_module(sys.modules[function.__module__]):
            return library_name(function), []
        return code.co_qualname, _unnamed(*cells.values())  # it may wrap something of the user's
    reading = read(code)
    defaults = _unnamed(function.__defaults__, sorted((function.__kwdefaults__ or {}).items()))
    return reading.text, defaults + _attributes(vars(function)) + reached(reading, cells, function.__globals__)


def _class(kind: type) -> Description:
    if not is_users_class(kind):
        return library_name(kind), []
    return f"class {unnumbered(kind.__name__)}", _unnamed(*kind.__bases__) + _attributes(vars(kind), kind)


def _array(array: Any) -> Description:
    plain = np.asarray(array)
    mask = _unnamed(np.asarray(array.mask)) if hasattr(array, "mask") else []
    if plain.dtype.hasobject or plain.dtype.kind == "T":
        return f"array {plain.shape}", _unnamed(plain.tolist()) + mask
    content = hashlib.sha256(np.ascontiguousarray(plain).reshape(-1).view(np.uint8).data).hexdigest()
    return f"array {plain.dtype} {plain.shape} {content}", mask


def _is_global_generator(value: Any) -> bool:
    """Whether it is the one behind `random` or `np.random`, whose state is a job's own while that runs."""
    methods: list[Any] = [random.seed, np.random.rand]
    return any(value is method.__self__ for method in methods)


def _library_object(value: Any) -> Description:
    kind, name = type(value), library_name(type(value))
    package = name.partition(".")[0]
    if (
        package in FITTINGS
        or _is_global_generator(value)
        or (kind is datetime.datetime and was_read_from(time.time, value.timestamp()))
    ):
        return name, []
    if package == "cbrshell" and hasattr(kind, "identity"):
        return name, _unnamed(value.identity())
    if package == "torch" and hasattr(kind, "detach"):  # a tensor is pickled with its address
        return f"{name} {value.dtype}", _unnamed(value.detach().cpu().double().numpy())
    if kind in (MethodType, BuiltinMethodType):
        owner = value.__self__
        if isinstance(owner, ModuleType) or _is_global_generator(owner):
            return library_name(value), []
        return "method", _unnamed(getattr(value, "__func__", value.__name__), owner)
    if kind is GeneratorType and value.gi_frame:
        frame, reading = value.gi_frame, read(value.gi_code)
        return reading.text, _attributes(frame.f_locals) + reached(reading, {}, frame.f_globals)
    if kind is property:
        return name, _unnamed(value.fget, value.fset)
    if kind is functools.cached_property:
        return name, _unnamed(value.func)
    if inspect.getattr_static(value, "__wrapped__", None) is not None:  # the rest of it is a cache
        return "", _unnamed(value.__wrapped__)
    return _instance(value)


def _instance(value: Any) -> Description:
    """An object by what pickle would keep of it, or else by its attributes."""
    kind: Any = type(value)
    try:
        reduced: Any = copyreg.dispatch_table.get(kind, lambda value: value.__reduce_ex__(2))(value)
    except Exception:
        is_view = issubclass(kind, MappingView | memoryview)
        reduced = None, list(value) if is_view else (), getattr(value, "__dict__", None)
    if isinstance(reduced, str):
        return reduced, _unnamed(kind)
    padded: list[Any] = [*reduced, None, None, None]
    arguments, state, items, entries = padded[1:5]
    arguments = set(value) if isinstance(value, set | frozenset) else arguments
    is_plain = type(state) is dict and all(type(name) is str for name in state)
    contents = _unnamed(kind, arguments, list(items or ()), list(entries or ()))
    return "an object", contents + (_attributes(state) if is_plain else _unnamed(state))
