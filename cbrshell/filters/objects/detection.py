"""A filter's classes together with the strength of its votes, from one pass over the image."""

import numpy as np

from cbrshell.filters.filter import Filter
from cbrshell.filters.votes import VOTES_PER_LOG_ODDS, vote_level, winners
from cbrshell.support.arrays import Array

SURENESS_BITS = 11  # of 16, which leaves five for the class; a large image has no room for floats
SURE = 2**SURENESS_BITS - 1  # stands for a probability of 1
UNSURE = 0.75  # a pixel is doubtful if its class is less probable than this
FEW_PIXELS = 50  # so that one doubtful pixel on an empty image does not make it the most doubtful of all


def detect(filter: Filter, image: Array, threshold: float | None) -> tuple[Array, Array]:
    """The class of each pixel as uint8, and the probability of that class, as uint16 from 0 to SURE."""
    level = vote_level(filter.threshold if threshold is None else threshold)

    def packed(totals: list[Array]) -> Array:
        classes = winners(totals, level).view(np.uint8)
        both = np.rint(SURE / _odds_against(classes, totals)).astype(np.uint16)
        return both | classes * np.uint16(SURE + 1)

    both = filter.tiled(image, packed)
    classes = np.right_shift(both, SURENESS_BITS, out=np.empty(both.shape, np.uint8), casting="unsafe")
    return classes, np.bitwise_and(both, SURE, out=both)


def _odds_against(classes: Array, totals: list[Array]) -> Array:
    """The reciprocal of the probability of each pixel's class: a softmax that never holds all classes at once."""
    to_log_odds = np.float32(1 / VOTES_PER_LOG_ODDS)
    own = _most(totals) * (classes > 0) * to_log_odds
    with np.errstate(over="ignore"):
        odds = np.exp(-own)
        for votes in totals:
            against = votes * to_log_odds
            against -= own
            odds += np.exp(against, out=against)
    return odds


def _most(totals: list[Array]) -> Array:
    most = totals[0]
    for votes in totals[1:]:
        most = np.maximum(most, votes)
    return most


def doubt_of(classes: Array, sureness: Array) -> float:
    """From 0 to 1: the doubtful pixels' share of those that are marked or doubtful."""
    is_doubtful = sureness < int(UNSURE * SURE)
    doubtful = np.count_nonzero(is_doubtful)
    is_doubtful |= classes > 0
    return float(doubtful / (np.count_nonzero(is_doubtful) + FEW_PIXELS))


class Candidates:
    """Each pixel's likeliest class but the background, and its votes, from which any threshold's mask follows."""

    def __init__(self, filter: Filter, image: Array) -> None:
        both = filter.tiled(image, lambda totals: np.dstack([winners(totals, vote_level(0)), _most(totals)]))
        self.classes, self.votes = both[..., 0].astype(np.uint8), both[..., 1].copy()

    def above(self, threshold: float) -> Array:
        """The classes as uint8, as the filter gives them at that threshold."""
        return self.classes * (self.votes > vote_level(threshold))
