"""Operations by name, built-in ones and the user's own, and the checked form in which a user calls them."""

import functools
import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.operations.built_in import BUILT_IN
from cbrshell.filters.operations.operation import Operation
from cbrshell.images.depth import as_grey, as_image, channel_of, channels_of
from cbrshell.images.scaling import as_bytes
from cbrshell.support.arrays import Array
from cbrshell.support.checks import instance, near_miss, number, whole

MAX_SIZE = 255  # bounds the padding, and so the memory, that a loaded file can ask for
MAX_PASSES = 8
RESERVED = ("image", "channel", "lookup", "vote", "matrix-of", "net-score")  # the other words of a filter's program

OPERATIONS: dict[str, Operation] = {entry.name: entry for entry in BUILT_IN}  # `add_operation` adds the user's


class Traced(NamedTuple):
    """Stands for an image while `make-filter` records which operations are applied to it."""

    tree: tuple[Any, ...]
    nets: list[Any]  # those whose scores the program has read; all that come from one image share the list
    shrink: float = 1


def find(name: str) -> Operation:
    if name not in OPERATIONS:
        advice = near_miss(name, OPERATIONS) or "; if it is your own, define it with defoperation first"
        raise CbrError(f"there is no operation {name[:60]!r}{advice}")
    return OPERATIONS[name]


def check_size(name: str, size: Any) -> int:
    size = whole(f"the size of {name}", size, 3, MAX_SIZE)
    if size % 2 == 0:
        raise CbrError(f"the size of {name} must be odd, so that its window has a centre, not {size}")
    return size


def need_colour(image: Array) -> Array:
    if channels_of(image) != 3:
        found = "is grey" if image.ndim == 2 else f"has {channels_of(image)} channels"
        raise CbrError(f"this needs a colour image, but the image {found}")
    return image


def channel(image: Array, number: int) -> Array:
    """One channel of an image, counted from 1, as a grey image. Red, green and blue are 1, 2 and 3.

    Example:
        (blur (channel photo 2) 5)
    """
    if isinstance(image, Traced):
        return cast(Array, image._replace(tree=("channel", number, image.tree)))
    image = as_image(image)
    return channel_of(image, whole("the number of the channel", number, 1, channels_of(image)))


def checked(name: str) -> Callable[..., Any]:
    """The operation as users call it: it checks its arguments, and takes colour images as grey."""
    entry = OPERATIONS[name]
    signature = inspect.signature(entry.function)

    @functools.wraps(entry.function)
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            given = signature.bind(*arguments, **options).args
        except TypeError as error:
            raise CbrError(f"({name} {' '.join(signature.parameters)}): {error}") from None
        images = given[: entry.arity]
        size = [check_size(name, size) for size in given[entry.arity :]]
        if all(isinstance(image, Traced) for image in images):
            if images[0].shrink != images[-1].shrink:
                raise CbrError(f"{name} needs images of one size, but only one of these is shrunk")
            return images[0]._replace(tree=(name, size[0] if size else 0, *(image.tree for image in images)))
        prepare = need_colour if entry.colour else as_grey
        arrays = [prepare(as_bytes(image)) for image in images]
        if arrays[0].shape != arrays[-1].shape:
            raise CbrError(f"{name} needs images of one size, not {arrays[0].shape} and {arrays[-1].shape}")
        result = entry.function(*arrays, *size)
        if entry.keeps_masks and all(np.asarray(image).dtype == bool for image in images):
            return result > 0
        return result

    example = " ".join([name, *["photo" if entry.colour else "image"] * entry.arity, *map(str, entry.sizes[1:2])])
    if entry.built_in:
        call.__module__ = "cbrshell"  # where pickle finds it by name
    call.__doc__ = f"{inspect.getdoc(entry.function) or 'An operation of your own.'}\n\nExample:\n    ({example})"
    return call


def add_operation(
    name: str, function: Callable[..., Array], sizes: Sequence[int] = (), passes: int | None = None, cost: float = 1
) -> Callable[..., Any]:
    """Give evolution an operation of your own; in Hy, `defoperation` does this.

    `function` takes one or two 8-bit grey images, then a size if `sizes` lists the sizes to try, and returns an image
    with values from 0 to 255. If it reads no further than `passes` times half the size, large images can be tiled.

    Example:
        (add-operation "halve" (fn [image] (// image 2)) :passes 0)
    """
    instance("the name of an operation", name, str, "a string")
    name = name.replace("_", "-")
    if not re.fullmatch(r"[^\W\d][\w?!*-]{0,59}", name):
        raise CbrError(f"{name!r} cannot name an operation: use letters, digits and hyphens")
    if name in RESERVED or (name in OPERATIONS and OPERATIONS[name].built_in):
        raise CbrError(f"{name} is built in; give your operation another name")
    arity = len(inspect.signature(function).parameters) - bool(len(sizes))
    if arity not in (1, 2):
        raise CbrError(f"{name} must take one or two images" + (" and a size" if len(sizes) else ""))

    @functools.wraps(function)
    def guarded(*arguments: Any) -> Array:
        # The images are shared with other trees through the cache, so the user's code gets copies.
        result = np.asarray(function(*(image.copy() for image in arguments[:arity]), *arguments[arity:]))
        if result.shape != arguments[0].shape:
            raise CbrError(f"{name} must return an image of shape {arguments[0].shape}, not {result.shape}")
        if result.dtype != np.uint8:
            result = (result * 255 if result.dtype == bool else np.nan_to_num(result).clip(0, 255).round()).astype("u1")
        return np.ascontiguousarray(result)

    guarded.__name__ = name
    passes = None if passes is None else whole("passes", passes, 0, MAX_PASSES)
    sizes = tuple(check_size(name, size) for size in sizes)
    OPERATIONS[name] = Operation(name, guarded, arity, sizes, passes, number("cost", cost, 0), built_in=False)
    return checked(name)
