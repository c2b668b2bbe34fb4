"""Putting a filter together from its fitted lookups and its net, with what is expected of it."""

import functools
from collections.abc import Sequence
from typing import Any

from cbrshell.filters.filter import Filter, Lookup
from cbrshell.filters.learning.fitting.estimate import estimate, evidence, plain_views
from cbrshell.filters.learning.fitting.final_fit import Fitted
from cbrshell.filters.learning.sampling.examples import Examples
from cbrshell.filters.learning.sampling.pool import Pool
from cbrshell.filters.learning.training.teaching import NET_SHARE, with_net
from cbrshell.filters.net.saved_net import FilterNet

# A net gets each of these shares in turn while that leaves at most so much of the error, in so many cases or more.
LESSER_SHARES, PLAINLY, ENOUGH = (0.3, 0), 0.9, 8


class Assembly:
    """Its methods give a filter's `lookups`, `expected` and `nets`, with the classes in the user's order.

    `examples` are at the filter's scale, and `inner_labels` has their label for each of the user's.
    """

    def __init__(self, examples: Examples, inner_labels: list[int], seed: int) -> None:
        self._examples, self._labels, self._seed = examples, inner_labels[1:], seed
        self._cases = evidence(examples)

    @functools.cached_property
    def _views(self) -> Pool:
        return plain_views(self._examples, self._seed)

    def expected_of(self, trial: list[Lookup], net: FilterNet | None = None, share: float = 0) -> dict[str, Any]:
        """Of trial lookups, beside a trial net that has that share."""
        one = Filter(with_net(trial, share), nets=[net]) if net and share else Filter(trial)
        return estimate(one, self._views, self._cases)

    def of_lookups(self, fitted: Fitted) -> dict[str, Any]:
        return self._parts(self._in_users_order(fitted.lookups), self.expected_of(fitted.trial))

    def with_net(self, fitted: Fitted, net: FilterNet, trial: FilterNet) -> dict[str, Any]:
        share, expected = self._share_of(trial, fitted.trial)
        if not share:
            return self._parts(self._in_users_order(fitted.lookups), expected)
        lookups = with_net(self._in_users_order(fitted.lookups), share)
        return self._parts(lookups, expected, [net.with_classes(self._labels)])

    def _share_of(self, net: FilterNet, lookups: list[Lookup]) -> tuple[float, dict[str, Any]]:
        """The usual one, unless the held-out regions plainly speak for less; and what is then expected."""
        share, expected = NET_SHARE, self.expected_of(lookups, net, NET_SHARE)
        if self._examples.are_strokes:  # the net has seen them all, so the lookups say whether they can be told apart
            return share, self.expected_of(lookups) | {"shares": expected["shares"]}
        for less in LESSER_SHARES if self._cases >= ENOUGH else ():
            other = self.expected_of(lookups, net, less)
            if 1 - other["f-measure"] > PLAINLY * (1 - expected["f-measure"]):
                break
            share, expected = less, other
        return share, expected

    def _in_users_order(self, lookups: list[Lookup]) -> list[Lookup]:
        return [one._replace(matrices=tuple(one.matrices[label - 1] for label in self._labels)) for one in lookups]

    def _parts(self, lookups: list[Lookup], expected: dict[str, Any], nets: Sequence[FilterNet] = ()) -> dict[str, Any]:
        classes = [expected["classes"][label - 1] for label in self._labels]
        expected = expected | {"classes": classes, "from-strokes": self._examples.are_strokes}
        return {"lookups": lookups, "expected": expected, "nets": nets}
