"""Votes: what each lookup adds to the log-odds of foreground, and what their sum means."""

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

Voter = tuple[Any, Any, Array]  # two operands, and the vote of each pair of their values, of shape (256, 256)


def count_votes(voters: Sequence[Voter], evaluate: Callable[[Any], Array] = np.asarray, shared: bool = False) -> Array:
    """The sum of `votes[evaluate(first), evaluate(second)]` over one or more voters, in the type of their votes.

    `evaluate` turns an operand, such as a tree, into a uint8 image of shape (h, w), which is the shape of the sum.
    With `shared`, the voters are spread over the cores, and added in no fixed order.
    """
    total: Any = None
    adding = threading.Lock()

    def add(voter: Voter) -> None:
        nonlocal total
        first, second, votes = voter
        cast = look_up(evaluate(first), evaluate(second), votes)
        with adding:
            total = cast if total is None else np.add(total, cast, out=total)

    if shared:
        spread(add, voters)
    else:
        for voter in voters:
            add(voter)
    return total


def as_scores(votes: Array) -> Array:
    """The logistic function of summed votes: float32 from 0 to 1. As a tanh, it cannot overflow."""
    return 0.5 + 0.5 * np.tanh(votes * np.float32(0.5 / VOTES_PER_LOG_ODDS))


def vote_level(threshold: float) -> int:
    """The sum of votes above which a pixel's score exceeds `threshold`."""
    threshold = number("threshold", threshold, 0, 1)
    if threshold in (0, 1):
        limits = np.iinfo(np.int16)
        return limits.max if threshold else limits.min
    return math.floor(VOTES_PER_LOG_ODDS * math.log(threshold / (1 - threshold)))
