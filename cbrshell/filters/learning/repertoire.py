"""Which operations evolution may use, and which of the examples' channels it reads."""

import itertools
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from cbrshell.errors import CbrError
from cbrshell.filters import trees
from cbrshell.filters.learning import seeds
from cbrshell.filters.learning.boosting import begin_round
from cbrshell.filters.learning.breeding import Breeder
from cbrshell.filters.learning.sampling.examples import Examples
from cbrshell.filters.learning.sampling.pool import draw_pool
from cbrshell.filters.operations.built_in import BUILT_IN
from cbrshell.filters.operations.operation import Operation
from cbrshell.filters.operations.registry import OPERATIONS, find, need_colour
from cbrshell.filters.trees import IMAGE, NO_SIZE, Pair, Tree

GREY_OPERATIONS = [entry for entry in BUILT_IN if not entry.colour]
GREY, COLOUR, CHANNELS = "grey", "colour", "channels"  # how trees see an image

# The trial of colour is a small random search, in grey and then with hues.
TRIAL_VIEWS, TRIAL_NODES, GREY_PAIRS, MIXED_PAIRS = 24, 2, 80, 20
HUES = tuple(("blur", 5, (name, NO_SIZE, IMAGE)) for name in ("redness", "blueness"))  # blurred, as hue is noisy
# Colour is used if grey leaves more than this share of the error, and this many times what colour leaves.
POOR_IN_GREY, BETTER_IN_COLOUR = 0.25, 2

# The trial of channels looks at each through these: its level, its details, its texture and its grain's direction.
PROBES = (
    ("blur", 3),
    ("blur", 13),
    ("contrast", 9),
    ("contrast", 35),
    ("deviation", 9),
    ("blur-across", 9),
    ("blur-down", 9),
)
# A channel is read if it has this share of the best one's gain, or removes this share of another's error.
TELLING, HELPFUL = 0.2, 0.1
LUCK = 0.01  # a gain that a channel of noise can have


class Repertoire(NamedTuple):
    operations: list[Operation]
    view: str | None  # GREY, COLOUR or CHANNELS; None until a trial has decided between the first two
    inputs: tuple[Tree, ...] = ()

    @property
    def leaves(self) -> list[Tree]:
        """What trees start from: the inputs, and each operation that reads the colour image."""
        return [*self.inputs, *((entry.name, NO_SIZE, IMAGE) for entry in self.operations if entry.colour)]

    def can_read(self, pair: Pair) -> bool:
        """Whether a pair from another run reads nothing that this one's view lacks."""
        if any(entry.colour for entry in trees.operations_in(*pair)):
            return self.view == COLOUR
        return self.view != GREY or not trees.channels_in(*pair)


def requested(
    names: Sequence[Any] | None, colour: bool | None, start: list[Pair], examples: Examples, are_named: bool
) -> Repertoire:
    """What the options ask for, checked. `names` are strings, keywords or the operations' functions; None is all.

    Three channels are red, green and blue, unless they `are_named` otherwise or differ widely in range.
    """
    if names is None:
        operations = list(OPERATIONS.values())
    else:
        words = [getattr(name, "__name__", str(name)) for name in names]
        operations = [find(word.removeprefix(":").replace("_", "-")) for word in words]
    demanded = trees.operations_in(*trees.members(start)) + (operations if names else [])
    if colour or any(entry.colour for entry in demanded):
        need_colour(examples.images[0])
        return Repertoire(operations, COLOUR)
    if examples.channels == 1:
        return Repertoire(operations, GREY)
    if examples.channels != 3 and colour is not None:
        raise CbrError(f"an image of {examples.channels} channels has no grey, so :colour cannot be false")
    if colour is None and (examples.channels != 3 or are_named or isinstance(examples.scaling.low, list)):
        return Repertoire(operations, CHANNELS)
    if trees.channels_in(*trees.members(start)):
        return Repertoire(operations, COLOUR)
    return Repertoire(operations, None if colour is None else GREY)


def decided(repertoire: Repertoire, examples: Examples, seed: int) -> Repertoire:
    """The repertoire with its view and inputs settled, and only the operations that go with them."""
    view = repertoire.view or (COLOUR if needs_colour(examples, seed) else GREY)
    operations = [entry for entry in repertoire.operations if view == COLOUR or not entry.colour]
    if view == CHANNELS:
        return Repertoire(operations, view, tuple(map(trees.channel, telling_channels(examples, seed))))
    return Repertoire(operations, view, (IMAGE, *map(trees.channel, (1, 2, 3))) if view == COLOUR else (IMAGE,))


def _trial(examples: Examples, seed: int) -> Callable[[list[Pair]], float]:
    """A function that gives the share of the error that the best of some pairs leaves."""
    pool = draw_pool(examples, examples.interest(), TRIAL_VIEWS, 0, (seed, seeds.COLOUR_POOL))
    scorer = begin_round(pool, [], 1, None, (seed, seeds.COLOUR_ROUND)).scorer
    return lambda pairs: 1 - max(score.gain for score in scorer(pairs))


def needs_colour(examples: Examples, seed: int) -> bool:
    """Whether colour shows much that grey does not. A filter that does without it also works on grey images."""
    with_hues = examples.with_hues()
    if with_hues is None or not with_hues.cells:
        return False
    if examples.classes > 2 or not with_hues.areas.sum(0).all():  # the trial could miss what tells two of them apart
        return True
    least_error = _trial(with_hues, seed)
    breeder, rng = Breeder(GREY_OPERATIONS, [IMAGE], TRIAL_NODES), random.Random(seed)
    in_grey = [breeder.random_pair(rng) for _ in range(GREY_PAIRS)]
    red, blue = HUES
    in_colour = [(red, blue)] + [(hue, grey) for grey, _ in in_grey[:MIXED_PAIRS] for hue in HUES]
    return least_error(in_grey) > max(POOR_IN_GREY, BETTER_IN_COLOUR * least_error(in_colour))


def telling_channels(examples: Examples, seed: int) -> list[int]:
    """The channels that show any class, alone or beside another. Leaving out the rest keeps noise out of a filter."""
    numbers = range(1, examples.channels + 1)
    probes = {number: [(name, size, trees.channel(number)) for name, size in PROBES] for number in numbers}
    telling: set[int] = set()
    for one_class in examples.each_class():
        least_error = _trial(one_class, seed)
        alone = {number: least_error(list(itertools.combinations(probes[number], 2))) for number in numbers}
        best_gain = 1 - min(alone.values())
        found = {number for number in numbers if 1 - alone[number] > max(TELLING * best_gain, LUCK)}
        for one, other in itertools.permutations(numbers, 2):
            together = least_error(list(itertools.product(probes[one][:2], probes[other][:2])))
            if together < (1 - HELPFUL) * alone[other] - LUCK:
                found.add(one)
        telling |= found or set(numbers)
    return sorted(telling)
