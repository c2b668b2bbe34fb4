"""Which operations evolution may use, and whether it sees the examples in colour."""

import random
from collections.abc import Sequence
from typing import Any, NamedTuple

from cbrshell.filters import trees
from cbrshell.filters.learning import seeds
from cbrshell.filters.learning.boosting import begin_round
from cbrshell.filters.learning.breeding import Breeder
from cbrshell.filters.learning.sampling.examples import Examples
from cbrshell.filters.learning.sampling.pool import draw_pool
from cbrshell.filters.operations.built_in import BUILT_IN
from cbrshell.filters.operations.operation import Operation
from cbrshell.filters.operations.registry import OPERATIONS, find, need_colour
from cbrshell.filters.trees import IMAGE, NO_SIZE, Pair

GREY_OPERATIONS = [entry for entry in BUILT_IN if not entry.colour]

# The trial of colour is a small random search, in grey and then with hues.
TRIAL_VIEWS, TRIAL_NODES, GREY_PAIRS, MIXED_PAIRS = 24, 2, 80, 20
HUES = tuple(("blur", 5, (name, NO_SIZE, IMAGE)) for name in ("redness", "blueness"))  # blurred, as hue is noisy
# Colour is used if grey leaves more than this share of the error, and this many times what colour leaves.
POOR_IN_GREY, BETTER_IN_COLOUR = 0.25, 2


class Repertoire(NamedTuple):
    operations: list[Operation]
    colour: bool | None  # None until a trial has decided


def requested(names: Sequence[Any] | None, colour: bool | None, start: list[Pair], examples: Examples) -> Repertoire:
    """What the options ask for, checked. `names` are strings, keywords or the operations' functions; None is all."""
    if names is None:
        operations = list(OPERATIONS.values())
    else:
        words = [getattr(name, "__name__", str(name)) for name in names]
        operations = [find(word.removeprefix(":").replace("_", "-")) for word in words]
    demanded = trees.operations_in(*trees.members(start)) + (operations if names else [])
    if colour or any(entry.colour for entry in demanded):
        need_colour(examples.images[0])
        return Repertoire(operations, True)
    is_open = colour is None and names is None and examples.is_colour
    return Repertoire(operations, None if is_open else False)


def decided(repertoire: Repertoire, examples: Examples, seed: int) -> Repertoire:
    """The repertoire with the question of colour settled, and only the operations that go with the answer."""
    colour = needs_colour(examples, seed) if repertoire.colour is None else repertoire.colour
    return Repertoire([entry for entry in repertoire.operations if colour or not entry.colour], colour)


def needs_colour(examples: Examples, seed: int) -> bool:
    """Whether colour shows much that grey does not. A filter that does without it also works on grey images."""
    pool = draw_pool(examples, examples.interest(), TRIAL_VIEWS, 0, (seed, seeds.COLOUR_POOL))
    scorer = begin_round(pool, [], 1, None, (seed, seeds.COLOUR_ROUND)).scorer

    def least_error(pairs: list[Pair]) -> float:
        return 1 - max(score.gain for score in scorer(pairs))

    breeder, rng = Breeder(GREY_OPERATIONS, TRIAL_NODES), random.Random(seed)
    in_grey = [breeder.random_pair(rng) for _ in range(GREY_PAIRS)]
    red, blue = HUES
    in_colour = [(red, blue)] + [(hue, grey) for grey, _ in in_grey[:MIXED_PAIRS] for hue in HUES]
    return least_error(in_grey) > max(POOR_IN_GREY, BETTER_IN_COLOUR * least_error(in_colour))
