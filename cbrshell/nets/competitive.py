"""Competitive learning: units that share out the good patterns, and draw a creation toward the one that wins it."""

from collections.abc import Sequence

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.nets.engine.plan import MAX_WEIGHTS
from cbrshell.nets.engine.product import product
from cbrshell.nets.net import Net
from cbrshell.support.arrays import Array
from cbrshell.support.checks import whole

MEMORY = 500  # a unit is the mean of about this many of its latest wins, so it can follow patterns that change
NEARNESS = 0.4  # noise looks worse than the examples' own variety, so a creation must be nearer its unit than they are


class CompetitiveNet(Net):
    """A net of `units` prototypes, which learns from good patterns alone.

    Its critique is 1 for a pattern well inside the examples' scatter round its winning unit, and falls with distance.

    Example:
        (create (train (competitive-net 2 4) (patterns (uniform 200 2)) :steps 50) :n 3)
    """

    kind = "competitive-net"
    fields = ("inputs", "units", "span")
    learned = ("prototypes", "wins", "scatter")
    knows_distance = True

    def __init__(self, inputs: int, units: int = 32, span: Sequence[float] | None = None) -> None:
        super().__init__(span)
        self.inputs, self.units = whole("inputs", inputs), whole("units", units)
        whole("the number of weights", self.inputs * self.units, 1, MAX_WEIGHTS)
        self.prototypes = np.zeros((self.units, self.inputs), np.float32)
        self.wins = np.zeros(self.units, np.float32)
        self.scatter = np.zeros(1)  # the examples' mean squared distance from their winners

    def suit(self, rows: Array) -> None:
        """Distances need no scaling: the prototypes are in the user's units."""

    def winners(self, rows: Array) -> Array:
        """The index of the nearest unit to each row."""
        used = np.count_nonzero(self.wins)
        if not used:
            raise CbrError("the competitive-net has seen no good pattern yet; train it first")
        centre = self.prototypes[0]  # measuring from inside the data keeps float32 exact enough
        prototypes, block = self.prototypes[:used] - centre, 1 + 4_000_000 // used
        halves = (prototypes**2).sum(1) / 2
        parts = (rows[first : first + block] - centre for first in range(0, max(len(rows), 1), block))
        return np.concatenate([(halves - product(part, prototypes.T)).argmin(1) for part in parts])

    def judge(self, rows: Array) -> Array:
        return self.advise(rows, np.ones(1, np.float32))[0]

    def advise(self, rows: Array, aim: Array) -> tuple[Array, Array]:
        ways = self.prototypes[self.winners(rows)] - rows
        radius = max(NEARNESS * self.scatter[0] ** 0.5, 1e-3 * (self.span[1] - self.span[0] or 1))
        distances = np.maximum(np.linalg.norm(ways, axis=1, keepdims=True), np.float32(radius))
        critiques = np.float32(radius) / distances
        return critiques, ways if aim[0] >= 1 else ways * (1 - critiques / max(aim[0], np.float32(1e-6)))

    def learn(self, inputs: Array, targets: Array, batches: Array) -> list[float]:
        good = (inputs[rows[targets[rows, 0] >= 0.5]] for rows in batches)
        return [self._compete(rows) for rows in good]

    def _compete(self, rows: Array) -> float:
        self.age += 1
        if len(rows):
            self._recruit(rows)
            winners = self.winners(rows)
            ways = rows - self.prototypes[winners]
            np.add.at(self.wins, winners, 1)
            np.add.at(self.prototypes, winners, ways / self.wins[winners, None])
            np.minimum(self.wins, MEMORY, out=self.wins)
            self.scatter += ((ways**2).sum(1).mean() - self.scatter) * max(0.05, 2 / (self.age + 1))
        return float(self.scatter[0] / self.inputs)

    def _recruit(self, rows: Array) -> None:
        """Start each unused unit on the pattern that is served worst, so that no unit is dead from birth."""
        used = int(np.count_nonzero(self.wins))
        if used == self.units:
            return
        gaps = ((rows - self.prototypes[self.winners(rows)]) ** 2).sum(1) if used else np.full(len(rows), np.inf)
        for unit in range(used, min(self.units, used + 1 + len(rows) // 2)):
            if gaps.max() > 0:
                self.prototypes[unit], self.wins[unit] = rows[gaps.argmax()], 1
                gaps = np.minimum(gaps, ((rows - self.prototypes[unit]) ** 2).sum(1))

    def __repr__(self) -> str:
        return f"(competitive-net {self.inputs} {self.units} :steps {self.age})"
