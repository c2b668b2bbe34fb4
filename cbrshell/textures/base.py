"""What the critics of a whole image share."""

import math

from cbrshell.jobs.streams import Stream
from cbrshell.nets.critic import Critic


class ImageCritic(Critic):
    """Judges one image of `shape`, (height, width, channels) in floats from 0 to 255, that wraps round at its edges.

    Each piece of advice looks at the image afresh, in a way that it draws from `stream`.
    """

    span = (0.0, 255.0)
    knows_distance = True
    shape: tuple[int, ...]

    def __init__(self, shape: tuple[int, ...], stream: Stream) -> None:
        self.shape, self.size, self.inputs, self.stream = shape, shape[:2], math.prod(shape), stream

    def draw_seed(self) -> int:
        return int(self.stream.rng.integers(1 << 40))
