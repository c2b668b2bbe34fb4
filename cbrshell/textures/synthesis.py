"""The job that makes a texture, one critic's advice at each step."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbrshell.creation.rules import follow_fully
from cbrshell.errors import CbrError
from cbrshell.images.depth import as_image
from cbrshell.images.formats.stack import WithAlpha
from cbrshell.jobs import streams
from cbrshell.jobs.job import Job
from cbrshell.storage.annotated import annotated
from cbrshell.support.arrays import Array
from cbrshell.support.checks import instance, whole
from cbrshell.support.lazy import cv2
from cbrshell.textures.critics import OwnCritic, TextureCritic
from cbrshell.textures.lattices import repeated
from cbrshell.textures.patches import PATCH, PatchCritic
from cbrshell.textures.statistics import StatisticsCritic

MAX_PIXELS = 8192 * 8192


class Texture(Job):
    """Make a new, seamlessly tiling texture from a photograph, a list of them, or a `texture-critic`.

    It has the examples' depth, and their alpha if they have any.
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
        self.own = [OwnCritic(one, (*self.size, self.critic.channels), self.stream) for one in critics]
        is_alone = self.keeps_proportions and len(self.critic.examples) == 1
        self.lattice = lattice = repeated(self.critic.examples[0], self.size) if is_alone else None
        self.coarsest = self._coarsest_level() if lattice is None else 0
        self.plan = [(level, turn) for level in range(self.coarsest, -1, -1) for turn in self._turns(level)]
        if lattice is not None:  # it is already all that the example's critics could ask for
            self.plan = [step for step in self.plan if step[1] == "own"]
        self.total = len(self.plan)
        self.critique: float | None = None
        self._enter(self.coarsest)
        self.patches.start_anywhere(self.rng)
        self._settle(self._noise() if lattice is None else np.atleast_3d(self.critic.levels.apply(lattice)))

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
        self.patches = PatchCritic(units, shape, self.stream, stride, conscience, blending)
        self.statistics = StatisticsCritic(units, shape, self.stream)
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
            critique = follow_fully(critic, self.image, self.free)
            self.critique = critique if turn == "patches" else self.critique

    def _pixels(self) -> Array:
        """The creation, at its full size and in the examples' depth."""
        image = self.image if self.image.shape[:2] == self.size else cv2.resize(self.image, self.size[::-1])
        if self.critic.levels.is_deep:
            return self.critic.levels.undo(np.atleast_3d(image), self._remainder())
        return as_image(cv2.convertScaleAbs(image))

    def _remainder(self) -> Array:
        """The fine detail of the winning patches, without which a smooth slope would come out in terraces."""
        if self.lattice is not None:
            return self.critic.levels.remainder(self.lattice)
        return np.zeros(1, np.float32) if self.level else self.patches.carried(self.critic.remainders())

    @property
    def result(self) -> Array:
        return self._recorded(self._pixels())

    def _recorded(self, pixels: Array) -> Array:
        made: Any = pixels.view(WithAlpha) if pixels.shape[2:] in ((2,), (4,)) else annotated(pixels, None)
        made.provenance = (self.provenance(),)
        return made

    def settings(self) -> dict[str, Any]:
        return {"size": list(self.size[::-1]), "critics": len(self.own)}

    def inputs(self) -> dict[str, Any]:
        return {"examples": self.critic, "critics": [one.critic for one in self.own]}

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
