"""What passes between the lookups and the net: their guesses teach it where nothing is painted, and then it votes too.

Strokes alone show a net neither edges nor how rare a class is. Learning a weaker model's sure guesses on varied
copies does, and ends above that model (Xie and others, "Self-training with Noisy Student", 2020).
"""

import numpy as np

from cbrshell.filters import trees
from cbrshell.filters.filter import Filter, Lookup
from cbrshell.filters.learning.sampling.examples import HELD_OUT, Examples
from cbrshell.filters.matrix import GREY, MAX_WEIGHT, Matrix
from cbrshell.filters.net.features import NEUTRAL
from cbrshell.filters.net.saved_net import SCORES_PER_LOG_ODDS
from cbrshell.filters.votes import VOTES_PER_LOG_ODDS, softmax
from cbrshell.images.labels import UNPAINTED
from cbrshell.support.arrays import Array

STROKE = HELD_OUT + 1  # among the parts of an example, a painted pixel amid guessed ones
SURE = 0.8  # the least probability of a guess that is taught
NET_SHARE = 0.65  # of a filter's log-odds. Fitted, it would be nearly 1, since a net also learns its examples by heart


def _guessed(totals: list[Array]) -> Array:
    chances = softmax([votes * np.float32(1 / VOTES_PER_LOG_ODDS) for votes in totals])
    return np.where(chances.max(0) > SURE, chances.argmax(0).astype(np.uint8), np.uint8(UNPAINTED))


def lessons(examples: Examples, teacher: Filter) -> tuple[list[Array], list[Array]]:
    """For each example, the labels and the parts that the net is to learn from."""
    if not examples.are_strokes:
        held_out = map(examples.held_out, range(len(examples.labels)))
        return examples.labels, [mask * np.uint8(HELD_OUT) for mask in held_out]
    guesses = (teacher.tiled(image, _guessed) for image in examples.images)
    labels = [np.where(own == UNPAINTED, guess, own) for own, guess in zip(examples.labels, guesses, strict=True)]
    return labels, [(own != UNPAINTED) * np.uint8(STROKE) for own in examples.labels]


def with_net(lookups: list[Lookup], share: float = NET_SHARE) -> list[Lookup]:
    """The lookups, after further ones that turn a net's scores into votes, two classes at a time."""
    labels = range(1, len(lookups[0].matrices) + 1)
    pairs = [labels[first : first + 2] for first in range(0, len(labels), 2)]
    count = len(lookups) + len(pairs)  # a filter's log-odds are the mean of its lookups'
    ramp = np.broadcast_to((GREY + NEUTRAL - np.arange(256))[:, None], (256, 256))
    weight = min(share * count * GREY / SCORES_PER_LOG_ODDS, MAX_WEIGHT)
    on_axis, silent = [Matrix(cells, weight) for cells in (ramp, ramp.T)], Matrix(np.full((256, 256), GREY), 0)
    added = [
        Lookup(
            trees.net_score(pair[0]),
            trees.net_score(pair[-1]),
            tuple(on_axis[pair.index(label)] if label in pair else silent for label in labels),
        )
        for pair in pairs
    ]
    # Where the net's weight has met its limit, the others' falls alike, so that the shares hold.
    factor = (1 - share) / share * weight * SCORES_PER_LOG_ODDS / GREY / len(lookups)
    return added + [
        lookup._replace(matrices=tuple(one.changed(weight=one.weight * min(factor, 1)) for one in lookup.matrices))
        for lookup in lookups
    ]
