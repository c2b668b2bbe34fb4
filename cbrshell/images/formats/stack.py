"""What every image file is to its readers: a stack of one or more slices."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import MAX_CHANNELS, MAX_PIXELS, as_image, on_white
from cbrshell.images.formats.metadata import Metadata
from cbrshell.storage.files import PathLike
from cbrshell.support.arrays import Array
from cbrshell.support.checks import whole

ORIENTATION = 274  # the tag, in TIFF and EXIF
SIDEWAYS = (5, 6, 7, 8)  # the orientations in which rows are stored as columns
_UPSIDE_DOWN, _MIRRORED = (3, 4, 7, 8), (2, 3, 6, 7)


class Raw(NamedTuple):
    """A slice as it is stored, but upright, with zero as black, and with CMYK and its kin as RGB."""

    pixels: Array  # (h, w) or (h, w, channels), of the file's own type; fewer than 8 bits of grey are stretched to 8
    palette: Array | None = None  # uint8 RGBA of shape (256 or more, 4), if the first channel holds indices
    has_alpha: bool = False  # whether the last channel is opacity

    def without_palette(self) -> "Raw":
        """The colours that the indices stand for, in the fewest channels."""
        if self.palette is None:
            return self
        indices = np.atleast_3d(self.pixels)[..., 0]
        is_used = np.zeros(len(self.palette), bool)
        is_used[indices] = True
        used = self.palette[is_used]
        has_alpha = self.has_alpha or bool((self.palette[:, 3] < 255).any())
        channels = ([0] if (used[:, :3] == used[:, :1]).all() else [0, 1, 2]) + [3] * has_alpha
        pixels = self.palette[:, channels][indices]
        if self.has_alpha:
            pixels[..., -1] = self.pixels[..., -1]
        return Raw(pixels if len(channels) > 1 else pixels[..., 0], None, has_alpha)


class Stack(ABC):
    """The slices of an open file, counted from 0. It is for one thread at a time.

    `axes` has a letter for each axis other than Y, X and channels, slowest first: Z for depth, T for time, and I or Q
    where the file does not say. `sizes` has their lengths. Both are empty for a single image.
    """

    axes = ""
    sizes: tuple[int, ...] = ()
    channel_names: list[str] | None = None
    is_jpeg = False
    _channel_order: list[int] | None = None

    def __init__(self, path: PathLike) -> None:
        self.path = path

    def __len__(self) -> int:
        return math.prod(self.sizes)

    def size(self, index: int = 0) -> tuple[int, int]:
        """The height and width of a slice, from headers alone."""
        with self.reading():
            height, width = self._size(whole("the slice", index, 0, len(self) - 1))
            if height * width > MAX_PIXELS:
                raise CbrError(f"it is {width}x{height}, more than the limit of {MAX_PIXELS:,} pixels")
            return height, width

    def raw(self, index: int = 0) -> Raw:
        self.size(index)
        with self.reading():
            return self._raw(index)

    def image(self, index: int = 0, alpha: bool = False) -> Array:
        """A slice as uint8, uint16 or float32. What is transparent becomes white, unless `alpha` keeps that channel."""
        pixels, _, has_alpha = self.raw(index).without_palette()
        with self.reading():
            pixels = as_image(_in_known_depth(pixels.take(self._channel_order, 2) if self._channel_order else pixels))
            if has_alpha and alpha:
                return pixels.view(WithAlpha)
            return on_white(pixels) if has_alpha else pixels

    def match_channels(self, names: Sequence[str] | None) -> None:
        """Have images come with their channels in the order of `names`, if the file has those names too."""
        own, wanted = ([name.casefold() for name in each or ()] for each in (self.channel_names, names))
        if len(own) != len(wanted) or all(own[place] == name for place, name in enumerate(wanted) if name in own):
            return
        if sorted(own) != sorted(wanted):
            found, expected = (", ".join(map(repr, each or ())) for each in (self.channel_names, names))
            raise CbrError(f"cannot read {self.path}: its channels are {found}, where {expected} are expected")
        self._channel_order = [own.index(name) for name in wanted]

    def index_of(self, page: int | None, function: str) -> int:
        """The slice that a user asks `function` for, by its number from 1."""
        if page is None and len(self) > 1:
            raise CbrError(
                f"cannot read {self.path}: it has {len(self)} pages; say which with ({function} path :page 1)"
            )
        return 0 if page is None else whole("page", page, 1, len(self)) - 1

    def index_like(self, other: "Stack", index: int) -> int:
        """The slice that is at the same time and depth as one of `other`, whose axes may be in another order."""
        if self.axes == other.axes or sorted(self.axes) != sorted(other.axes):
            return index
        if dict(zip(self.axes, self.sizes, strict=True)) != dict(zip(other.axes, other.sizes, strict=True)):
            raise CbrError(f"{self.path} is {self.axes} {self.sizes}, but {other.path} is {other.axes} {other.sizes}")
        position = np.unravel_index(index, other.sizes)
        return int(np.ravel_multi_index([position[other.axes.index(axis)] for axis in self.axes], self.sizes))

    @property
    def metadata(self) -> Metadata:
        """That of the first slice."""
        return self.metadata_of(0)

    def metadata_of(self, index: int) -> Metadata:
        with self.reading():
            return self._metadata(index)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Whatever goes wrong inside is one line that names the file."""
        try:
            with self._quiet():
                yield
        except CbrError as error:
            raise CbrError(f"cannot read {self.path}: {error}") from None
        except MemoryError:
            raise CbrError(f"cannot read {self.path}: there is not enough memory for it") from None
        except Exception as error:  # decoders raise many kinds
            raise CbrError(f"cannot read {self.path}: the file is damaged ({error})") from None

    def _quiet(self) -> AbstractContextManager[Any]:
        """A context in which the library keeps its remarks to itself."""
        return nullcontext()

    @abstractmethod
    def _size(self, index: int) -> tuple[int, int]: ...

    @abstractmethod
    def _raw(self, index: int) -> Raw: ...

    @abstractmethod
    def _metadata(self, index: int) -> Metadata: ...


class WithAlpha(np.ndarray[Any, Any]):
    """An image whose last channel was read as opacity, and will be saved as that."""

    is_saved_as_array = True  # in a document

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(WithAlpha)


def check_channels(count: int) -> None:
    if count > MAX_CHANNELS:
        raise CbrError(
            f"it has {count} channels, over the limit of {MAX_CHANNELS}; if they are slices, save them along Z"
        )


def upright(pixels: Array, orientation: Any) -> Array:
    if orientation in SIDEWAYS:
        pixels = pixels.swapaxes(0, 1)
    down, across = (-1 if orientation in flipped else 1 for flipped in (_UPSIDE_DOWN, _MIRRORED))
    return np.ascontiguousarray(pixels[::down, ::across])


def _in_known_depth(pixels: Array) -> Array:
    """Signed and wide integers as 16 bits where they fit, and never as 8: a dark slice is not of another depth."""
    if pixels.dtype.kind == "f" or pixels.dtype in (np.uint8, np.uint16):
        return pixels
    fits = pixels.itemsize > 1 and pixels.min() >= 0 and pixels.max() <= 65535
    return pixels.astype(np.uint16 if fits else np.float32)
