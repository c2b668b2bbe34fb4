"""Votes: what each lookup adds to the log-odds of each class against the background, and what their sum means."""

import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cbrshell.filters.operations.built_in import look_up
from cbrshell.support.arrays import Array
from cbrshell.support.checks import number
from cbrshell.support.threads import spread

VOTES_PER_LOG_ODDS = 256  # votes are int16, so that their sum does not depend on the order in which threads add them

# Two operands and, for each class but the background, the vote of each pair of their values, of shape (256, 256).
# A class may have None instead, if another voter has votes for it.
Voter = tuple[Any, Any, Sequence[Any]]


def count_votes(
    voters: Sequence[Voter], evaluate: Callable[[Any], Array] = np.asarray, shared: bool = False
) -> list[Array]:
    """For each class, the sum of its `votes[evaluate(first), evaluate(second)]` over the voters, in the votes' type.

    `evaluate` turns an operand, such as a tree, into a uint8 image of shape (h, w), which is the shape of each sum.
    With `shared`, the voters are spread over the cores, and added in no fixed order.
    """
    totals: list[Any] = [None] * len(voters[0][2])
    adding = threading.Lock()

    def add(voter: Voter) -> None:
        first, second = evaluate(voter[0]), evaluate(voter[1])
        for index, votes in enumerate(voter[2]):
            if votes is None:
                continue
            cast = look_up(first, second, votes)
            with adding:
                totals[index] = cast if totals[index] is None else np.add(totals[index], cast, out=totals[index])

    if shared:
        spread(add, voters)
    else:
        for voter in voters:
            add(voter)
    return totals


def winners(totals: list[Array], level: int) -> Array:
    """The class with the most votes, where they exceed `level`: a bool mask for two classes, else uint8 labels."""
    if len(totals) == 1:
        return totals[0] > level
    labels, most = np.zeros(totals[0].shape, np.uint8), np.full_like(totals[0], level)
    for label, votes in enumerate(totals, 1):
        np.maximum(labels, (votes > most) * np.uint8(label), out=labels)
        np.maximum(most, votes, out=most)
    return labels


def as_scores(totals: list[Array]) -> Array:
    """Probabilities, as float32: of the foreground for two classes, else of each class along a last axis."""
    if len(totals) == 1:  # the logistic function; as a tanh, it cannot overflow
        return 0.5 + 0.5 * np.tanh(totals[0] * np.float32(0.5 / VOTES_PER_LOG_ODDS))
    return np.moveaxis(softmax([votes * np.float32(1 / VOTES_PER_LOG_ODDS) for votes in totals]), 0, -1)


def softmax(log_odds: Sequence[Array]) -> Array:
    """The probability of each class along a first axis, from the log-odds of the others against the background."""
    chances = np.stack([np.zeros_like(log_odds[0]), *log_odds])
    chances -= chances.max(0)
    np.exp(chances, out=chances)
    chances /= chances.sum(0)
    return chances


def vote_level(threshold: float) -> int:
    """The sum of votes above which a pixel's score exceeds `threshold`."""
    threshold = number("threshold", threshold, 0, 1)
    if threshold in (0, 1):
        limits = np.iinfo(np.int16)
        return limits.max if threshold else limits.min
    return math.floor(VOTES_PER_LOG_ODDS * math.log(threshold / (1 - threshold)))
