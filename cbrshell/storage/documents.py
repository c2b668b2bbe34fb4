"""The versioned file format: JSON with packed arrays. It holds data only, and nothing in it is ever evaluated."""

import base64
import hashlib
import json
import math
import zlib
from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.storage import hy_forms, python_values
from cbrshell.storage.annotated import AnnotatedArray, annotated, carried_paint
from cbrshell.storage.files import PathLike, as_path, replacing, reporting
from cbrshell.storage.saved import KINDS, Saved
from cbrshell.support.arrays import Array
from cbrshell.support.attributes import is_built_in
from cbrshell.support.checks import finite, names, whole
from cbrshell.version import VERSION

FORMAT = 4
MAX_BYTES = 1 << 30  # of a file, and of its arrays when unpacked
_DTYPES = {
    name: np.dtype(name).newbyteorder("<")
    for name in ("bool", "float16", "float32", "float64", "complex64", "complex128")
}
_DTYPES |= {
    f"{sign}int{bits}": np.dtype(f"<{sign or 'i'}{bits // 8}") for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def _pack(array: Array) -> dict[str, Any]:
    if array.dtype.name not in _DTYPES or array.nbytes > MAX_BYTES:
        raise CbrError(f"an array of {array.size:,} {array.dtype} values cannot be saved")
    raw = np.ascontiguousarray(array, _DTYPES[array.dtype.name]).tobytes()
    level = (
        9 if array.itemsize == 1 and array.size <= 1 << 16 else 1 if array.dtype.kind != "f" else 0
    )  # floats do not shrink
    return {
        "array": array.dtype.name,
        "shape": list(array.shape),
        "zlib": base64.b64encode(zlib.compress(raw, level)).decode(),
    }


def encode(value: Any, is_exact: bool = True) -> Any:
    """`value` as JSON data, from which it comes back with its types. Each JSON object has a key that says what it is.

    The fields of a saved thing need not be exact, since its constructor takes lists for tuples, and any numbers.
    """
    if isinstance(value, np.generic) and value.dtype.kind in "biufU" and (not is_exact or _is_like_pythons(value)):
        value = value.item()
    if value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, Saved) and ("kind" in vars(type(value)) or is_built_in(type(value))):
        fields = {name: encode(field, False) for name, field in value.data().items()}
        return {"kind": value.kind, "fields": fields} | _recorded(value)
    is_ours = isinstance(value, AnnotatedArray) or hasattr(type(value), "is_saved_as_array")
    if type(value) in (np.ndarray, np.memmap) or is_ours or _is_masked(value):
        return _pack(np.asarray(value)) | _notes(value) | _recorded(value)
    is_form = hy_forms.is_form(value)
    if type(value) is list or (isinstance(value, tuple) and not is_exact and not is_form):
        return [encode(item, is_exact) for item in value]
    if packed := (hy_forms if is_form else python_values).pack(value, encode):
        return packed
    raise CbrError(_refusal(value))


def _is_like_pythons(value: np.generic) -> bool:
    """Whether Python's own type holds the value and computes alike with it."""
    return value.dtype.name in ("bool", "int64", "float64") or value.dtype.kind == "U"


def _is_masked(value: Any) -> bool:
    return hasattr(value, "mask") and np.ma.isMaskedArray(value)  # np.ma is slow to import


def _notes(array: Any) -> dict[str, Any]:
    flags = {"converged": getattr(array, "converged", None), "mask": getattr(array, "mask", None)}
    notes: dict[str, Any] = {name: _pack(np.asarray(flag)) for name, flag in flags.items() if flag is not None}
    if _is_masked(array) and array is not np.ma.masked and array.fill_value != np.ma.default_fill_value(array):
        notes["fill"] = encode(array.fill_value)
    if paint := carried_paint(array):
        notes["paint"] = encode(paint)
    return notes | ({"columns": columns} if (columns := getattr(array, "columns", None)) else {})


def _refusal(value: Any) -> str:
    start = f"a value of type {type(value).__name__} cannot be saved"
    if isinstance(value, Saved):
        return f"{start}: its class needs a `kind` of its own, by which to be loaded"
    for base in (np.ndarray, int, float, str, list, tuple, dict):
        if isinstance(value, base):
            return f"{start}: it would come back as a plain {base.__name__}; convert it to one first"
    return getattr(value, "why_not_saved", f"{start}; files hold data, never code")


def _recorded(value: Any) -> dict[str, Any]:
    return {"provenance": list(value.provenance)} if getattr(value, "provenance", None) else {}


class _Decoder:
    def __init__(self) -> None:
        self.room = MAX_BYTES

    def __call__(self, data: Any) -> Any:
        if isinstance(data, list):
            return [self(item) for item in data]
        if not isinstance(data, dict):
            return data
        if "hy" in data:
            return hy_forms.unpack(data, self)
        if keys := python_values.KEYS.intersection(data):
            return python_values.unpack(min(keys), data, self)
        value = self._array(data) if "array" in data else self._saved(data)
        if "provenance" in data:
            value.provenance = tuple(map(dict, data["provenance"]))
        return value

    def _saved(self, data: dict[str, Any]) -> Saved:
        if data["kind"] not in KINDS:
            raise CbrError(f"it holds an unknown kind of thing, {str(data['kind'])[:40]!r}")
        return KINDS[data["kind"]].from_data({name: self(field) for name, field in data["fields"].items()})

    def _array(self, data: dict[str, Any]) -> Any:
        dtype, shape = _DTYPES[data["array"]], [whole("an array's size", size, 0) for size in data["shape"][:33]]
        size = math.prod(shape) * dtype.itemsize
        self.room -= size
        if self.room < 0:
            raise CbrError(f"its arrays exceed the limit of {MAX_BYTES:,} bytes")
        raw = zlib.decompressobj().decompress(base64.b64decode(data["zlib"], validate=True), size + 1)
        array = np.frombuffer(raw, dtype).reshape(shape).astype(dtype.name)
        paint: Any = self._saved(data["paint"] | {"kind": "paint"}) if "paint" in data else None
        if "mask" in data:
            masked = np.ma.array(array, mask=self._array(data["mask"]), fill_value=self(data.get("fill")))
            return paint.carried_by(masked) if paint else masked
        if not data.keys() & {"converged", "columns", "provenance", "paint"}:
            return array
        made = annotated(array, None, names("the columns", data.get("columns"), array.shape[1:]), paint=paint)
        if "converged" in data:
            made.converged = finite("converged", self._array(data["converged"]), array.shape[:1], bool)
        return made


def decode(data: Any, path: PathLike) -> Any:
    """The value that `encode` gave `data` for, with everything checked."""
    try:
        return _Decoder()(data)
    except CbrError as error:
        raise CbrError(f"cannot load {path}: {error}") from None
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError, RecursionError, zlib.error) as error:
        raise CbrError(f"cannot load {path}: it is damaged ({type(error).__name__}: {str(error)[:100]})") from None


def _compact(data: Any) -> bytes:
    return json.dumps(data, sort_keys=True, separators=(",", ":")).encode()


def digest(data: Any) -> str:
    """A checksum of JSON data that does not depend on its layout."""
    return hashlib.sha256(_compact(data)).hexdigest()


def header(kind: str) -> dict[str, Any]:
    return {"format": "cbrshell", "version": FORMAT, "kind": kind, "product": VERSION}


def write(value: Any, path: PathLike, kind: str) -> None:
    try:
        body = _compact(encode(value))
    except RecursionError:
        raise CbrError(f"cannot write {path}: the value holds itself, or is nested too deeply") from None
    head = _compact(header(kind) | {"sha256": hashlib.sha256(body).hexdigest()})
    if len(head) + len(body) + 16 > MAX_BYTES:
        raise CbrError(f"cannot write {path}: it would exceed the limit of {MAX_BYTES:,} bytes")
    with replacing(path) as file:
        file.writelines([head[:-1], b',"value":', body, b"}\n"])  # the body may be large, so it is encoded only once


def check_header(document: Any, path: PathLike) -> None:
    if not isinstance(document, dict) or document.get("format") != "cbrshell":
        raise CbrError(f"cannot load {path}: it was not saved by cbrshell")
    version = document.get("version")
    if isinstance(version, int) and version > FORMAT:
        raise CbrError(
            f"cannot load {path}: its format {version} is newer than this cbrshell's {FORMAT}; upgrade cbrshell"
        )
    if type(version) is not int or version < 1:
        raise CbrError(f"cannot load {path}: its format version is missing or damaged")


class Document(NamedTuple):
    kind: str
    value: Any
    version: int  # of the format


def read(path: PathLike) -> Document:
    with reporting("read", path):
        if as_path(path).stat().st_size > MAX_BYTES:
            raise CbrError(f"cannot load {path}: it exceeds the limit of {MAX_BYTES:,} bytes")
        raw = as_path(path).read_bytes()
    try:
        document = json.loads(raw)
    except (ValueError, RecursionError):
        raise CbrError(f"cannot load {path}: it is cut short, or is not a cbrshell file") from None
    check_header(document, path)
    if "value" not in document or document.get("sha256") != digest(document["value"]):
        raise CbrError(f"cannot load {path}: it was edited or damaged after it was saved (its checksum does not match)")
    return Document(str(document.get("kind")), decode(document["value"], path), document["version"])
