"""How goals were painted, so that masks can be painted the same way."""

import colorsys
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.images.depth import BAND
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.checks import instance, whole
from cbrshell.support.lazy import deferred

reconciling = deferred("cbrshell.images.goals.meaning.reconciling")

MAX_CLASSES = 32
MAX_NAME = 200  # characters

Colour = tuple[int, ...]  # red, green, blue, alpha
BLACK: Colour = (0, 0, 0, 255)
WHITE: Colour = (255, 255, 255, 255)
# Okabe and Ito's colours, which colour-blind people can tell apart.
_CLEAR_COLOURS = ("d55e00", "0072b2", "009e73", "e69f00", "cc79a7", "56b4e9", "f0e442")
_GOLDEN_TURN = 0.618034  # of the circle of hues: each further colour falls far from the earlier ones


def colour_name(colour: Colour) -> str:
    if colour[3] == 0:
        return "transparent"
    return {BLACK: "black", WHITE: "white"}.get(colour) or "#{:02x}{:02x}{:02x}".format(*colour[:3])


def default_colours(classes: int) -> list[Colour]:
    """Black on white for two classes, and distinct colours on white for more."""
    if classes == 2:
        return [WHITE, BLACK]
    colours = [WHITE, *((*bytes.fromhex(code), 255) for code in _CLEAR_COLOURS)]
    for index in range(len(colours), classes):
        shares = colorsys.hsv_to_rgb(index * _GOLDEN_TURN % 1, 0.8, (0.45, 0.7, 0.95)[index % 3])
        colours.append((*(round(255 * share) for share in shares), 255))
    return colours[:classes]


class Paint(Saved):
    """The colour of each class, background first, as red, green, blue and alpha from 0 to 255.

    `names` has a name for each class, if the goals gave them. If the goals held numbers, `numbers` has that of each
    class, and masks hold them too: as grey levels or, with `indexed`, as indices into a palette of the colours.
    """

    kind = "paint"
    fields = ("colours", "names", "numbers", "indexed")

    def __init__(
        self,
        colours: Sequence[Sequence[int]] = (WHITE, BLACK),
        names: Sequence[str] | None = None,
        numbers: Sequence[int] | None = None,
        indexed: bool = False,
    ) -> None:
        whole("the number of classes", len(colours), 2, MAX_CLASSES)
        self.colours = [tuple(whole("a colour's channel", value, 0, 255) for value in colour) for colour in colours]
        instance("the classes' names", names, list | tuple | None, "a list")
        self.names = names and [instance("a class's name", name, str, "text")[:MAX_NAME] for name in names]
        self.numbers = numbers and [whole("a class's number", number, 0, 255) for number in numbers]
        self.indexed = instance("indexed", indexed, bool, "true or false") and bool(numbers)
        if any(len(colour) != 4 for colour in self.colours):
            raise CbrError("each colour of a paint must be red, green, blue and alpha")
        marks_differ = len(set(self.numbers or self.colours)) == len(self)
        if not marks_differ or any(len(given) != len(self) for given in (self.names, self.numbers) if given):
            raise CbrError("a paint must have a different colour or number for each class, and as many names")

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Paint":
        return cls([data["background"], data["foreground"]]) if "foreground" in data else cls(**data)

    def identity(self) -> dict[str, Any]:
        if len(self) == 2 and not (self.names or self.numbers):
            return {"foreground": self.colours[1], "background": self.colours[0]}
        return self.data()

    def __len__(self) -> int:
        return len(self.colours)

    def only(self, label: int) -> "Paint":
        """The paint of one class and the background."""

        def both(values: Any) -> Any:
            return values and [values[0], values[label]]

        return Paint(both(self.colours), both(self.names), both(self.numbers), self.indexed)

    def carried_by(self, labels: Array) -> Array:
        """A view of a mask or label image that carries this paint."""
        return reconciling.with_paint(labels, self)

    def name(self, index: int) -> str:
        """What to call a class: its name, or else its number or its colour in the goals."""
        if self.names:
            return self.names[index]
        return f"label {self.numbers[index]}" if self.numbers else colour_name(self.colours[index])

    def label_of(self, name: int | str) -> int:
        """The label of a class other than the background, given that or its name."""
        if isinstance(name, Real):
            return whole("the label of the class", name, 1, len(self) - 1)
        names = [self.name(label) for label in range(1, len(self))]
        if str(name) not in names:
            raise CbrError(f"there is no class {str(name)[:40]!r}, only {', '.join(names)}")
        return 1 + names.index(str(name))

    @property
    def marks(self) -> Array:
        """What a mask holds for each class, in the fewest channels: uint8 of shape (classes,) or (classes, 3 or 4)."""
        if self.numbers:
            return np.array(self.numbers, np.uint8)
        colours = np.array(self.colours, np.uint8)
        if (colours[:, 3] < 255).any():
            return colours
        return colours[:, 0] if (colours[:, :3] == colours[:, :1]).all() else colours[:, :3]

    @property
    def palette(self) -> Array | None:
        """The colour of each number, as uint8 of shape (256, 4), if masks are to be saved with a palette."""
        if not self.indexed:
            return None
        palette = np.tile(np.array(BLACK, np.uint8), (256, 1))
        palette[self.marks] = self.colours
        return palette

    def apply(self, labels: Array) -> Array:
        """A mask, or a uint8 label image, of shape (h, w), as the `marks` of its classes."""
        marks = self.marks
        painted = np.empty(labels.shape + marks.shape[1:], np.uint8)
        for top in range(0, len(labels), BAND):  # `take` widens its indices to 8 bytes, so it gets a band at a time
            marks.take(labels[top : top + BAND].view(np.uint8), axis=0, out=painted[top : top + BAND], mode="clip")
        return painted

    def __str__(self) -> str:
        *others, last = map(self.name, range(1, len(self)))
        return f"{', '.join(others)}{' and ' if others else ''}{last} on {self.name(0)}"
