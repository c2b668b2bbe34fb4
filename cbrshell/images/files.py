"""`load-image` and `save-image`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import as_grey, as_image
from cbrshell.images.formats.encoders import FORMATS as SUFFIXES
from cbrshell.images.formats.stack import WithAlpha
from cbrshell.images.paint import Paint
from cbrshell.images.stacks import open_stack
from cbrshell.images.writing import write_image
from cbrshell.storage.annotated import carried_paint
from cbrshell.storage.files import PathLike
from cbrshell.storage.saved import Saved
from cbrshell.storage.saving import FileFormat, register_format
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import deferred

goals = deferred("cbrshell.images.goals")

_UNPAINTED_GREY, _VOID = 128, 255


def load_image(
    path: PathLike,
    page: int | None = None,
    grey: bool = False,
    alpha: bool = False,
    channels: Sequence[str] | None = None,
) -> Array:
    """Read an image file, upright, as (height, width) or (height, width, channels), in 8 bits, 16 bits or floats.

    What is transparent becomes white, unless `alpha` keeps that channel, as the last. A stack needs `page`, the number
    of a slice, counted from 1. `channels` puts named channels in that order, such as a filter's `.channels`.

    Example:
        (load-image "cheque.png" :grey True)
    """
    with open_stack(path, channels) as stack:
        pixels = stack.image(stack.index_of(page, "load-image"), alpha)
    if grey and isinstance(pixels, WithAlpha):
        return np.dstack([as_grey(as_image(pixels[..., :-1])), pixels[..., -1]]).view(WithAlpha)
    return as_grey(pixels) if grey else pixels


def load_goal(
    path: PathLike,
    foreground: Any = "auto",
    background: Any = "auto",
    unpainted: Any = "auto",
    labels: Any = "auto",
    image: Any = None,
    page: int | None = None,
) -> Array:
    """Read a painted goal, a label image, or a LabelMe, COCO or ImageJ annotation.

    With two classes, the array is true on the foreground; with more it holds 0 for the background, then 1, 2 and so on.
    It is masked where the goal is not painted. `foreground`, `background` and `unpainted` each take a name, colour or
    number of the goal's; `foreground` also :dark or :light, and `unpainted` :none. `labels` is :classes or :instances.
    `image`, an array or a path, is needed for ImageJ regions, COCO files and painted copies, and helps to tell strokes
    and instances from classes. A stack needs `page`, the number of a slice, counted from 1.

    Example:
        (load-goal "cheque-goal.png")
    """
    return goals.read_goal(path, (foreground, background, unpainted, labels), image, page)


def save_image(image: Array, path: PathLike, alpha: bool = False, like: PathLike | None = None) -> None:
    """Write an image in the format that the name asks for. A mask is written black on white, like a goal.

    PNG keeps 16 bits and up to four channels, and TIFF also floats and any channels; elsewhere floats must be from 0 to
    1. The last of two or four channels is opacity if `alpha` says so, or `load-image` read it as that. `like` names a
    file whose pixel size and colour profile are carried over.

    Example:
        (save-image (f image) "mask.png")
    """
    options: dict[str, Any] = {"like": like, "provenance": getattr(image, "provenance", None)}
    if getattr(image, "dtype", None) == bool and image.ndim == 2:  # noqa: E721
        pixels = Paint().apply(np.asarray(image))
        pixels[np.ma.getmask(image)] = _UNPAINTED_GREY
        write_image(pixels, path, "mask", foreground="dark", **options)
    elif paint := carried_paint(image):
        write_image(_painted(image, paint), path, "mask", palette=paint.palette, **options)
    else:
        write_image(image, path, alpha=alpha or isinstance(image, WithAlpha), **options)


def _painted(labels: Array, paint: Paint) -> Array:
    """What is not painted is void among numbers, and transparent among colours."""
    pixels, unpainted = paint.apply(np.asarray(labels).astype(np.uint8, copy=False)), np.ma.getmask(labels)
    if unpainted.any() and not paint.numbers:
        pixels = np.array(paint.colours, np.uint8)[np.ma.filled(labels, 0)]
    if unpainted.any():
        pixels[unpainted] = _VOID if paint.numbers else 0
    return pixels


def _save_as_image(value: Any, path: PathLike) -> None:
    if isinstance(value, Saved) and not hasattr(value, "__array__"):
        raise CbrError(f"a {value.kind} is not an image; save it as .json, or draw it with (show x :to {str(path)!r})")
    save_image(value, path)


def _refuse_to_load(path: PathLike) -> None:
    raise CbrError(f"cannot load {path}: it is an image, which load-image reads")


register_format(SUFFIXES, FileFormat(_save_as_image, _refuse_to_load))
