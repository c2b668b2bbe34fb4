"""Textures that are free only in part: filling a hole, and making an image tile."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import as_image, split_alpha
from cbrshell.images.labels import FOREGROUND, as_labels
from cbrshell.jobs import streams
from cbrshell.support.arrays import Array
from cbrshell.support.checks import whole
from cbrshell.support.lazy import cv2
from cbrshell.textures.critics import TextureCritic, halved
from cbrshell.textures.holes import mended_alpha
from cbrshell.textures.levels import as_photograph, in_type
from cbrshell.textures.patches import PATCH
from cbrshell.textures.synthesis import Texture


class Inpainting(Texture):
    """A texture that is free only in part: the canvas stays as it is outside `hole`."""

    keeps_proportions = False  # what suits the hole is what lies round it, not the photograph as a whole
    marked: Array  # the pixels that change, within the window: `hole` also has those that cannot be seen

    def _prepare(self, photograph: Array) -> Array:
        """Take the photograph apart, and return where it is wholly transparent: its colours mean nothing there."""
        colours, alpha = split_alpha(as_photograph(photograph))
        self.original, self.photograph = np.atleast_3d(np.array(photograph)), as_image(colours)
        return np.zeros(colours.shape[:2], bool) if alpha is None else alpha <= 0

    def _begin(
        self, critic: TextureCritic, canvas: Array, hole: Array, critics: Sequence[Any], seed: streams.Seed
    ) -> None:
        self.canvas, self.hole = np.atleast_3d(critic.levels.apply(canvas)), hole
        if not critic.units(0).is_whole.any():
            raise CbrError(f"too little of the photograph is left to learn from: no {PATCH}x{PATCH} patch is whole")
        Texture.__init__(self, critic, hole.shape[::-1], critics, seed)

    def _coarsest_level(self) -> int:
        """Coarse enough that patches reach across the hole, as long as enough of them are whole."""
        depth = cv2.distanceTransform(np.pad(self.hole, 1).view(np.uint8), cv2.DIST_L2, 3).max()
        wanted = min(super()._coarsest_level(), max(1, int(np.ceil(np.log2(max(depth, 1) / (PATCH / 2))))))
        return next((level for level in range(wanted, 0, -1) if len(self.critic.units(level).numbers) >= 64), 0)

    def _constraints(self, level: int, shape: tuple[int, ...]) -> tuple[Array | None, Array]:
        canvas, hole = self.canvas, self.hole * np.uint8(255)
        for _ in range(level):
            canvas, hole = halved(canvas), halved(hole)
        return canvas, np.repeat(hole[..., None] > 0, shape[2], axis=2)

    def _noise(self) -> Array:
        """The surroundings spread smoothly into the hole, and a little noise."""
        assert self.fixed is not None
        smooth = cv2.inpaint(self.fixed, self.free[..., 0] * np.uint8(255), 3, cv2.INPAINT_TELEA).reshape(
            self.fixed.shape
        )
        noise = super()._noise().astype(np.float32)
        return (smooth + 0.5 * (noise - noise.mean((0, 1)))).clip(0, 255)

    def _inpainted(self, window: tuple[slice, slice], pixels: Array) -> Array:
        image, new = self.original.copy(), np.atleast_3d(pixels)[self.marked]
        image[window][self.marked, : new.shape[1]] = new > 127 if image.dtype == bool else in_type(new, image.dtype)
        return self._recorded(image if image.shape[2] > 1 else image[..., 0])

    def inputs(self) -> dict[str, Any]:
        return {"photograph": self.photograph, "hole": self.hole, "critics": [one.critic for one in self.own]}


class Filling(Inpainting):
    """Fill the part of a photograph where `hole` is true with texture from round it. No other pixel changes.

    Alpha stays as it is, unless the hole was erased: it then becomes as opaque as what lies round it.

    Example:
        (setv hole (np.zeros [256 256] bool)  (at hole 90:150 80:160) True)
        (fill-hole (sample "gravel") hole)
    """

    name = "fill-hole"

    def __init__(self, image: Array, hole: Array, critics: Sequence[Any] = (), seed: streams.Seed = None) -> None:
        clear, pixels = self._prepare(image), self.photograph
        hole = as_labels(hole, pixels.shape, "the hole's mask") == FOREGROUND
        if not hole.any():
            raise CbrError("the mask marks no hole to fill")
        left, top, width, height = cv2.boundingRect(hole.view(np.uint8))

        def around(margin: int) -> tuple[slice, slice]:
            return slice(max(top - margin, 0), top + height + margin), slice(
                max(left - margin, 0), left + width + margin
            )

        source, self.window = around(max(width, height, 192)), around(max(width, height, 64) // 2)
        self.marked, unknown = hole[self.window], hole | clear
        # The canvas wraps round, so a mirrored rim keeps a hole at one edge from seeing the other.
        self.rim = 32
        canvas, inner = (
            np.pad(part, [(self.rim,) * 2] * 2 + [(0, 0)] * (part.ndim - 2), "symmetric")
            for part in (pixels[self.window], unknown[self.window])
        )
        self._begin(TextureCritic(pixels[source], ~unknown[source]), canvas, inner, critics, seed)
        if (alpha := split_alpha(self.original[self.window])[1]) is not None:
            alpha[...] = mended_alpha(alpha, self.marked)

    @property
    def result(self) -> Array:
        inside = (slice(self.rim, -self.rim),) * 2
        return self._inpainted(self.window, self._pixels()[inside])


class Tiling(Inpainting):
    """Make an image tile, by making anew a `margin` of pixels along its edges (by default a tenth of its size).

    Example:
        (make-tileable (sample "gravel"))
    """

    name = "make-tileable"

    def __init__(
        self, image: Array, margin: int | None = None, critics: Sequence[Any] = (), seed: streams.Seed = None
    ) -> None:
        clear, pixels = self._prepare(image), self.photograph
        critic, shorter = TextureCritic(pixels, ~clear if clear.any() else None), min(pixels.shape[:2])
        margin = max(2, shorter // 10) if margin is None else whole("margin", margin, 1, shorter // 2 - 1)
        self.marked = np.ones(pixels.shape[:2], bool)
        self.marked[margin:-margin, margin:-margin] = False
        # Rolled so that the edges meet in the middle, where the smooth start can see both sides.
        self.shift = tuple(side // 2 for side in clear.shape)
        canvas, hole = (np.roll(part, self.shift, (0, 1)) for part in (pixels, self.marked | clear))
        self._begin(critic, canvas, hole, critics, seed)

    @property
    def result(self) -> Array:
        return self._inpainted((slice(None),) * 2, np.roll(self._pixels(), np.negative(self.shift), (0, 1)))
