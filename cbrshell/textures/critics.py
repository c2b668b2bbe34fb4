"""The texture critic that can be saved, and a user's own critics shared over a whole image."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import as_list
from cbrshell.jobs.streams import Stream
from cbrshell.jobs.user_code import Redefinable, retrying
from cbrshell.nets.critic import Critic
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.checks import finite
from cbrshell.support.lazy import cv2
from cbrshell.textures.base import ImageCritic
from cbrshell.textures.levels import Levels, alike
from cbrshell.textures.patches import PATCH, Units, wrapped

MAX_EXAMPLE_PIXELS = 25_000_000
SMALLEST = 24  # the coarsest scale keeps at least this many pixels on the example's shorter side


def halved(image: Array) -> Array:
    size = (image.shape[1] + 1) // 2, (len(image) + 1) // 2
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA).reshape(size[::-1] + image.shape[2:])


class TextureCritic(Saved):
    """The critics for one or more example photographs, at every scale. Give it to `texture` in their place.

    Example:
        (save (texture-critic (sample "brick")) "brick.json")
        (texture (load "brick.json") :size [96 64])
    """

    kind = "texture-critic"
    fields = ("examples", "known", "profile")

    def __init__(
        self, examples: Array | Sequence[Array], known: Array | None = None, profile: Array | None = None
    ) -> None:
        self.profile = None if profile is None else finite("profile", profile, dtype=np.uint8)  # ICC, as bytes
        self.examples = images = alike(as_list(examples))
        self.known = None if known is None else finite("known", known, images[0].shape[:2], bool)
        shortest = min(min(image.shape[:2]) for image in self.examples)
        if shortest < PATCH:
            raise CbrError(f"an example must be at least {PATCH} pixels on each side to have a texture, not {shortest}")
        self.scales = 1 + max(0, int(np.log2(shortest / SMALLEST)))
        if sum(len(image) for image in images) * max(image.shape[1] for image in images) > MAX_EXAMPLE_PIXELS:
            raise CbrError(f"the examples may have at most {MAX_EXAMPLE_PIXELS:,} pixels together; crop or reduce them")
        if self.known is not None and not self.known.any():
            raise CbrError("nothing of the photograph is left to learn from")
        self.levels = Levels(images if self.known is None else [images[0][self.known][None], *images[1:]])
        self.channels = self.levels.channels
        self._atlases = [self._atlas(map(self.levels.apply, images), np.uint8)]

    def identity(self) -> dict[str, Any]:
        return {"examples": [self.levels.apply(image) for image in self.examples], "known": self.known}

    def _atlas(self, images: Iterable[Array], dtype: type) -> tuple[Array, Array]:
        """An image for each example, one above another, each starting on a whole pixel of every scale; and a mask."""
        grain = 2 ** (self.scales - 1)
        tops = np.cumsum([0] + [(len(image) // grain + 2) * grain for image in self.examples])
        width = -(-max(image.shape[1] for image in self.examples) // grain) * grain
        atlas: Array = np.zeros((tops[-1], width, self.channels), dtype)
        known = np.zeros((tops[-1], width), bool)
        for top, image in zip(tops, images, strict=False):
            window = slice(top, top + len(image)), slice(image.shape[1])
            atlas[window], known[window] = np.atleast_3d(image), True if self.known is None or top else self.known
        return atlas, known

    def units(self, level: int) -> Units:
        """The patches at a scale, 0 being the finest."""
        while len(self._atlases) <= level:
            atlas, known = self._atlases[-1]
            self._atlases.append((halved(atlas), halved(known * np.uint8(255)) == 255))
        return Units(*self._atlases[level])

    def remainders(self) -> Array:
        """What the finest units lack of deeper examples, laid out as their atlas."""
        return self._atlas(map(self.levels.remainder, self.examples), np.float32)[0]

    def __repr__(self) -> str:
        return f"(texture-critic :examples {len(self.examples)} :scales {self.scales} :channels {self.channels})"


class OwnCritic(ImageCritic):
    """A user's critic at work on a whole image: a function from image to change, or a critic of square patches."""

    PACE = 4.0  # grey levels by which a critic of patches moves those that it does not yet approve of

    def __init__(self, critic: Critic | Callable[[Array], Array], shape: tuple[int, ...], stream: Stream) -> None:
        super().__init__(shape, stream)
        self.critic = critic if isinstance(critic, Critic) else Redefinable("a texture's critic", critic)
        self.channels = channels = shape[2]
        if isinstance(critic, Critic):
            self.side = round((critic.inputs / channels) ** 0.5)
            if self.side**2 * channels != critic.inputs:
                raise CbrError(f"a critic of patches needs side x side x {channels} inputs, not {critic.inputs}")

    def advise(self, rows: Array, aim: Array) -> tuple[Array, Array]:
        image, seed = rows.reshape(self.shape), self.draw_seed()
        ways = (
            self._over_tiles(self.critic, image, seed)
            if isinstance(self.critic, Critic)
            else retrying(self._over_all, image)
        )
        return np.zeros((1, 1), np.float32), ways.reshape(1, -1).copy()

    def _over_all(self, image: Array) -> Array:
        shown = image.copy() if self.channels > 1 else image[..., 0].copy()
        change = finite("the change that a texture's critic returns", self.critic(shown))
        try:
            return np.broadcast_to(change, shown.shape)
        except ValueError:
            raise CbrError(
                f"a texture's critic must return a change of shape {shown.shape}, not {change.shape}"
            ) from None

    def _over_tiles(self, critic: Critic, image: Array, seed: int) -> Array:
        (height, width), side, (low, high) = self.size, self.side, critic.span
        shift = seed % side, seed // 1024 % side
        canvas = wrapped(np.roll(image, shift, (0, 1)), -height % side, -width % side)
        tiles: Any = canvas.reshape(len(canvas) // side, side, -1, side * self.channels).swapaxes(1, 2)
        rows = critic.as_rows("the patches", tiles.reshape(-1, critic.inputs) * ((high - low) / 255) + low)
        critiques, ways = critic.advise(rows, np.ones(critic.outputs, np.float32))
        lengths = np.sqrt((ways**2).mean(1, keepdims=True)) + 1e-20
        tiles[...] = (ways / lengths * self.PACE * (1 - critiques.mean(1, keepdims=True)).clip(0, 1)).reshape(
            tiles.shape
        )
        return np.roll(canvas.reshape(len(canvas), -1, self.channels)[:height, :width], np.negative(shift), (0, 1))
