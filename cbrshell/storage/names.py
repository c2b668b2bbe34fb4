"""The formats that file names promise, so that none is given to a file of another."""

import re
from collections.abc import Sequence

from cbrshell.errors import CbrError
from cbrshell.storage.files import PathLike, as_path, reporting

# A suffix that is not here, such as .net or .checkpoint, promises nothing.
_SUFFIXES = {
    "JSON": "json",
    "JSON lines": "jsonl ndjson",
    "a table": "csv tsv tab txt",
    "a NumPy file": "npy npz",
    "an image": "png apng jpg jpeg jpe jfif jp2 jxl bmp dib tif tiff webp gif pbm pgm ppm pnm pam pfm avif heic heif "
    "ico tga exr hdr psd xcf dng dcm",
    "a drawing": "pdf svg svgz eps ps ai emf wmf",
    "sound": "wav wave mid midi mp3 ogg oga opus flac aac m4a aif aiff au wma",
    "a film": "mp4 m4v mov avi mkv webm mpg mpeg wmv",
    "a program": "py pyw pyc hy ipynb lisp c h cpp js m r jl sh bat exe",
    "a pickle": "pkl pickle joblib dill",
    "a spreadsheet": "xlsx xlsm xls ods numbers",
    "another program's data": "mat h5 hdf hdf5 nc zarr fits nii nrrd mrc parquet feather arrow arff rds rdata sav dta "
    "db sqlite sqlite3 sql msgpack cbor bson",
    "another program's model": "pt pth onnx safetensors keras pb tflite gguf",
    "another kind of text": "xml html htm yaml yml toml ini md rst tex rtf doc docx odt ppt pptx",
    "an archive": "zip gz tgz bz2 xz zst lz4 7z tar rar",
}
PROMISES = {f".{suffix}": promise for promise, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def suffix_of(path: PathLike) -> str:
    return as_path(path).suffix.lower()


def holds_document(path: PathLike) -> bool:
    """Whether a file begins as cbrshell's own format does, whatever its name."""
    with reporting("read", path):
        if not as_path(path).is_file():
            return False
        with as_path(path).open("rb") as file:
            return bool(re.match(rb'\s*\{\s*"format":\s*"cbrshell"', file.read(64)))


def check_name(path: PathLike, what: str, suffixes: Sequence[str] = (".json",), advice: str = "") -> None:
    """Refuse a name that promises another format than those of `suffixes`, in which `what` is written."""
    suffix = suffix_of(path)
    if suffix in PROMISES and suffix not in suffixes:
        raise CbrError(
            f"cannot write {path}: {suffix} names {PROMISES[suffix]}, and {what} should end in {' or '.join(suffixes)}"
            + f"; {advice}" * bool(advice)
        )


def check_state_name(path: PathLike, what: str, suffixes: Sequence[str] = (".json",), advice: str = "") -> None:
    """`check_name` for a file that a job goes on from. One that an earlier version began may have any name."""
    if not holds_document(path):
        check_name(path, what, suffixes, advice)
