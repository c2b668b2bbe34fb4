"""What is known about an image operation, besides its function."""

from collections.abc import Callable
from typing import NamedTuple

from cbrshell.support.arrays import Array


class Operation(NamedTuple):
    """`function` takes `arity` uint8 images of shape (h, w), then a size if there are `sizes`, and returns another."""

    name: str
    function: Callable[..., Array]
    arity: int
    sizes: tuple[int, ...]  # the windows that evolution tries; empty if it takes no size
    passes: int | None  # it reads this many times size // 2 pixels away; None if that is unknown
    cost: float  # rough time for a pixel, in box blurs
    colour: bool = False  # takes the colour image itself, of shape (h, w, 3), and no other operation's result
    keeps_masks: bool = False  # it only picks among its input's values, so a user who gives a mask gets a mask
    built_in: bool = True
