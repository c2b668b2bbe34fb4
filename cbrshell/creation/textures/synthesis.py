"""The jobs that make a texture, fill a hole, and make an image tile."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbrshell import streams
from cbrshell.creation.refinement import flagged, refine_in_place
from cbrshell.creation.textures.critics import OwnCritic, TextureCritic, halved
from cbrshell.creation.textures.lattices import repeated
from cbrshell.creation.textures.patches import PATCH, PatchCritic
from cbrshell.creation.textures.statistics import StatisticsCritic
from cbrshell.errors import Array, CbrError, instance, whole
from cbrshell.heavy import cv2
from cbrshell.jobs import Job
from cbrshell.levels import Scaling, as_image
from cbrshell.lookups.labels import FOREGROUND, as_labels

MAX_PIXELS = 8192 * 8192


class Texture(Job):
    """Make a new, seamlessly tiling texture from a photograph, a list of them, or a `texture-critic`.

    `size` is [width height]. `critics` lists critics of your own, which act at the finest scale: a net over square
    patches, or a function from the image (floats from 0 to 255) to the change that it wants.

    Example:
        (show (texture (sample "gravel") :size [300 200]))
        (texture (sample "gravel") :size [64 64] :critics [(fn [x] (* 0.1 (- 200 x)))])
    """

    name = "texture"
    measure = "critique"
    kept = ("image", "critique")
    keeps_proportions = True  # the creation should hold all of the example, in its proportions

    def __init__(
        self,
        examples: Array | Sequence[Array] | TextureCritic,
        size: Sequence[int] | int = (512, 512),
        critics: Sequence[Any] = (),
        seed: streams.Seed = None,
    ) -> None:
        super().__init__(seed)
        sides = np.ravel(size).tolist()
        if len(sides) not in (1, 2):
            raise CbrError("size must be [width height]")
        self.size = tuple(whole("a texture's width and height", side, 1, 32_000) for side in (sides[-1], sides[0]))
        whole("the number of pixels in a texture", self.size[0] * self.size[1], 1, MAX_PIXELS)
        self.critic = examples if isinstance(examples, TextureCritic) else TextureCritic(examples)
        instance("critics", critics, list | tuple, "a list")
        self.own = [OwnCritic(one, self.critic.channels) for one in critics]
        is_alone = self.keeps_proportions and len(self.critic.examples) == 1
        lattice = repeated(self.critic.examples[0], self.size) if is_alone else None
        self.coarsest = self._coarsest_level() if lattice is None else 0
        self.plan = [(level, turn) for level in range(self.coarsest, -1, -1) for turn in self._turns(level)]
        if lattice is not None:  # it is already all that the example's critics could ask for
            self.plan = [step for step in self.plan if step[1] == "own"]
        self.total = len(self.plan)
        self.critique: float | None = None
        self._enter(self.coarsest)
        self.patches.start_anywhere(self.rng)
        self._settle(self._noise() if lattice is None else lattice)

    def _coarsest_level(self) -> int:
        return max(0, min(self.critic.scales - 1, int(np.log2(min(self.size) / (1.5 * PATCH)))))

    def _turns(self, level: int) -> list[str]:
        """Who advises at each step of a scale. Coarse scales are cheap and decide the layout, so they get the most."""
        rounds = 14 if level == self.coarsest or level > 1 else 3 if level else 2
        statistics = ["statistics"] * self.keeps_proportions
        own = ["own"] * bool(self.own and not level)
        if level:
            return ["patches", *statistics * 2] * rounds + ["patches"]
        return ["patches", *own * 4] * (rounds + 2 * bool(own)) + statistics * 2 + own * 8

    def _enter(self, level: int) -> None:
        self.level, units = level, self.critic.units(level)
        shape = (*(-(-side >> level) for side in self.size), units.channels)
        conscience = 0.3 if level == self.coarsest else 0.1 if level else 0.15
        # Above the finest scale, many broad patches straighten lines; at it, few narrow ones keep the grain sharp.
        stride, blending = (2, 4.0) if level else (4, 1.4)
        self.patches = PatchCritic(units, shape, stride, conscience, blending)
        self.statistics = StatisticsCritic(units, shape)
        self.fixed, self.free = self._constraints(level, shape)

    def _constraints(self, level: int, shape: tuple[int, ...]) -> tuple[Array | None, Array]:
        """The image whose pixels are to be kept, and the mask of those that are free."""
        return None, np.ones(shape, bool)

    def _noise(self) -> Array:
        """Pixels of the example, drawn at random."""
        units = self.patches.units
        x, y = np.divmod(self.rng.choice(units.numbers, self.free.shape[:2]), units.height)
        return units.atlas[y + PATCH // 2, x + PATCH // 2]

    def _settle(self, image: Array) -> None:
        self.image = np.ascontiguousarray(
            image if self.fixed is None else np.where(self.free, image, self.fixed), np.float32
        )

    @property
    def done(self) -> bool:  # type: ignore[override]
        return self.steps >= len(self.plan)

    def step(self) -> None:
        level, turn = self.plan[self.steps]
        if level != self.level:
            coarse = self.patches
            self._enter(level)
            self.patches.start_from(coarse, self.rng)
            self._settle(self.patches.blended())
        for critic in self.own if turn == "own" else [getattr(self, turn)]:
            critic.seed, critic.size = int(self.rng.integers(1 << 40)), self.image.shape[:2]
            critique = refine_in_place(critic, self.image, self.free)
            self.critique = critique if turn == "patches" else self.critique

    def _pixels(self) -> Array:
        image = self.image if self.image.shape[:2] == self.size else cv2.resize(self.image, self.size[::-1])
        return cv2.convertScaleAbs(image).reshape(self.size + (3,) * (self.critic.channels == 3))

    @property
    def result(self) -> Array:
        made = flagged(self._pixels(), None)
        made.provenance = (self.provenance(),)
        return made

    def settings(self) -> dict[str, Any]:
        return {"size": list(self.size[::-1]), "critics": len(self.own)}

    def inputs(self) -> dict[str, Any]:
        return {"examples": self.critic}

    def state(self) -> dict[str, Any]:
        return super().state() | {
            "level": self.level,
            "winners": self.patches.winners,
            "handicaps": self.patches.handicaps,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._enter(state["level"])
        super().restore(state)
        self.patches.winners, self.patches.handicaps = state["winners"], state["handicaps"]


class _Mending(Texture):
    """A texture that is free only in part: `canvas` stays as it is outside `hole`."""

    keeps_proportions = False  # what suits the hole is what lies round it, not the photograph as a whole

    def _prepare(self, photograph: Array) -> Array:
        self.photograph = as_image(photograph)
        self.scaling = Scaling.suiting([self.photograph])
        return self.scaling.apply(self.photograph)

    def _begin(
        self, critic: TextureCritic, canvas: Array, hole: Array, critics: Sequence[Any], seed: streams.Seed
    ) -> None:
        self.canvas, self.hole = np.atleast_3d(canvas), hole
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

    def _mended(self, window: tuple[slice, slice], pixels: Array, hole: Array) -> Array:
        made = flagged(self.photograph.copy(), None)
        np.asarray(made)[window][hole] = self.scaling.undo(pixels[hole])
        made.provenance = (self.provenance(),)
        return made

    def inputs(self) -> dict[str, Any]:
        return {"photograph": self.photograph, "hole": self.hole}


class Filling(_Mending):
    """Fill the part of a photograph where `hole` is true with texture from round it. No other pixel changes.

    Example:
        (setv hole (np.zeros [256 256] bool)  (at hole 90:150 80:160) True)
        (fill-hole (sample "gravel") hole)
    """

    name = "fill-hole"

    def __init__(self, image: Array, hole: Array, critics: Sequence[Any] = (), seed: streams.Seed = None) -> None:
        pixels = self._prepare(image)
        hole = as_labels(hole, pixels.shape, "the hole's mask") == FOREGROUND
        if not hole.any():
            raise CbrError("the mask marks no hole to fill")
        left, top, width, height = cv2.boundingRect(hole.view(np.uint8))

        def around(margin: int) -> tuple[slice, slice]:
            return slice(max(top - margin, 0), top + height + margin), slice(
                max(left - margin, 0), left + width + margin
            )

        source, self.window = around(max(width, height, 192)), around(max(width, height, 64) // 2)
        # The canvas wraps round, so a mirrored rim keeps a hole at one edge from seeing the other.
        self.rim = 32
        canvas, inner = (
            np.pad(part, [(self.rim,) * 2] * 2 + [(0, 0)] * (part.ndim - 2), "symmetric")
            for part in (pixels[self.window], hole[self.window])
        )
        self._begin(TextureCritic(pixels[source], ~hole[source]), canvas, inner, critics, seed)

    @property
    def result(self) -> Array:
        inside = (slice(self.rim, -self.rim),) * 2
        return self._mended(self.window, self._pixels()[inside], self.hole[inside])


class Tiling(_Mending):
    """Make an image tile, by making anew a `margin` of pixels along its edges (by default a tenth of its size).

    Example:
        (make-tileable (sample "gravel"))
    """

    name = "make-tileable"

    def __init__(
        self, image: Array, margin: int | None = None, critics: Sequence[Any] = (), seed: streams.Seed = None
    ) -> None:
        pixels = self._prepare(image)
        critic, shorter = TextureCritic(pixels), min(pixels.shape[:2])
        margin = max(2, shorter // 10) if margin is None else whole("margin", margin, 1, shorter // 2 - 1)
        hole: Array = np.ones(pixels.shape[:2], bool)
        hole[margin:-margin, margin:-margin] = False
        # Rolled so that the edges meet in the middle, where the smooth start can see both sides.
        self.shift = tuple(side // 2 for side in hole.shape)
        self._begin(critic, np.roll(pixels, self.shift, (0, 1)), np.roll(hole, self.shift, (0, 1)), critics, seed)

    @property
    def result(self) -> Array:
        pixels, hole = (np.roll(part, np.negative(self.shift), (0, 1)) for part in (self._pixels(), self.hole))
        return self._mended((slice(None),) * 2, pixels, hole)
