"""What a filter reads: which channels an image must have, and what they are called."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters import trees
from cbrshell.filters.net.saved_net import FilterNet
from cbrshell.filters.trees import IMAGE, Tree
from cbrshell.images.depth import MAX_CHANNELS, channels_of
from cbrshell.images.paint import MAX_NAME
from cbrshell.images.scaling import Scaling
from cbrshell.support.arrays import Array
from cbrshell.support.checks import instance, whole

RGB = ["red", "green", "blue"]


def checked_names(names: Any) -> list[str] | None:
    """A name for each channel, which is empty where the examples' files gave none."""
    if names is None:
        return None
    instance("the channels' names", names, list | tuple, "a list")
    whole("the number of channels", len(names), 1, MAX_CHANNELS)
    return [instance("a channel's name", name, str, "text")[:MAX_NAME] for name in names]


def channels_read(roots: list[Tree], nets: Sequence[FilterNet]) -> list[int]:
    """The numbers of those that the trees and the nets read singly."""
    return sorted({*trees.channels_in(*roots), *(number for net in nets for number in net.channels)})


def channel_counts(
    roots: list[Tree], nets: Sequence[FilterNet], names: Sequence[str] | None, scaling: Scaling
) -> list[int]:
    """The numbers of channels of the images on which the trees and the nets can run."""
    counts = set(range(max(channels_read(roots, nets), default=1), MAX_CHANNELS + 1))
    if any(IMAGE in trees.subtrees(tree) for tree in roots) or not all(net.channels for net in nets):
        counts &= {1, 3}
    if any(entry.colour for entry in trees.operations_in(*roots)):
        counts &= {3}
    if names:
        counts &= {len(names)}
    if np.ndim(scaling.low):
        counts &= {np.size(scaling.low)}
    return sorted(counts)


def check_channels(image: Array, counts: list[int]) -> None:
    """Refuse an image whose number of channels is not among `counts`. Export copies this."""
    count = channels_of(image)
    if count not in counts:
        wanted = "a colour image" if counts == [3] else "a grey or colour image" if counts == [1, 3] else None
        wanted = wanted or f"an image of {min(counts, default=0)} channels" + " or more" * (len(counts) > 1)
        found = "is grey" if count == 1 else f"has {count} channels"
        raise CbrError(f"this filter needs {wanted}, but the image {found}")


def channel_label(number: int, names: Sequence[str] | None) -> str:
    """A channel in words, with its name if it has one."""
    name = names[number - 1] if names and number <= len(names) else ""
    return f"channel {number}" + f" ({name})" * bool(name)
