"""How a goal was painted, so that masks can be painted the same way."""

from collections.abc import Sequence

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import BAND
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.checks import whole

Colour = tuple[int, ...]  # red, green, blue, alpha
BLACK: Colour = (0, 0, 0, 255)
WHITE: Colour = (255, 255, 255, 255)


def colour_name(colour: Colour) -> str:
    if colour[3] == 0:
        return "transparent"
    return {BLACK: "black", WHITE: "white"}.get(colour) or "#{:02x}{:02x}{:02x}".format(*colour[:3])


class Paint(Saved):
    """The colours of foreground and background, each as red, green, blue and alpha from 0 to 255."""

    kind = "paint"
    fields = ("foreground", "background")

    def __init__(self, foreground: Sequence[int] = BLACK, background: Sequence[int] = WHITE) -> None:
        self.foreground, self.background = (
            tuple(whole("a colour's channel", value, 0, 255) for value in colour) for colour in (foreground, background)
        )
        if len(self.foreground) != 4 or len(self.background) != 4 or self.foreground == self.background:
            raise CbrError("paint must be two different colours, each of red, green, blue and alpha")

    def colours(self) -> Array:
        """Background and foreground, as uint8 of shape (2, 4)."""
        return np.array([self.background, self.foreground], np.uint8)

    @property
    def channels(self) -> int:
        """The fewest that hold both colours: 1 for grey, 3 for RGB, 4 for RGBA."""
        colours = self.colours()
        return 4 if (colours[:, 3] < 255).any() else 1 if (colours[:, :3] == colours[:, :1]).all() else 3

    def apply(self, mask: Array) -> Array:
        """A bool mask of shape (h, w) as a uint8 image of shape (h, w), (h, w, 3) or (h, w, 4)."""
        colours = self.colours()[:, 0] if self.channels == 1 else self.colours()[:, : self.channels]
        painted = np.empty(mask.shape + colours.shape[1:], np.uint8)
        for top in range(0, len(mask), BAND):  # `take` widens its indices to 8 bytes, so it gets a band at a time
            colours.take(mask[top : top + BAND].view(np.uint8), axis=0, out=painted[top : top + BAND], mode="clip")
        return painted

    def __str__(self) -> str:
        return f"{colour_name(self.foreground)} on {colour_name(self.background)}"
