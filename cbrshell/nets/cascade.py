"""Cascade-correlation (Fahlman and Lebiere, 1990): a net that adds hidden units until it knows its patterns."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cbrshell.errors import CbrError, Diverged
from cbrshell.jobs import streams
from cbrshell.nets.critic import classifier_leeway, miss
from cbrshell.nets.engine.plan import MAX_WEIGHTS
from cbrshell.nets.engine.product import product
from cbrshell.nets.net import Net
from cbrshell.support.arrays import Array
from cbrshell.support.checks import finite, number, whole
from cbrshell.support.hooks import poll

GROWTH = 2.0  # quickprop's mu: a step is at most this many times the last
MARGIN = 0.4  # a pattern is right when every output is this near its target
FLAT_SPOT = 0.1  # added to the outputs' slope, so that a saturated output still learns
EPOCHS = 100  # the most in one phase
DECAY = 1e-4  # of output weights
CANDIDATE_RATE = 100.0  # divided by patterns times units
OUTPUT_PATIENCE, CANDIDATE_PATIENCE = (12, 0.01), (8, 0.03)  # a phase ends after so many epochs without such a change


def _squash(sums: Array) -> Array:
    """The sigmoid from -0.5 to 0.5."""
    return np.tanh(sums * np.float32(0.5)) * np.float32(0.5)


def _quickprop(
    weights: Array, assess: Callable[[Array], tuple[float, Array | None]], rate: float, patience: tuple[int, float]
) -> tuple[Array, int]:
    """Run one phase; return the weights and the epochs taken. `assess` gives a score and slopes, or None when done."""
    steps, before, landmark, deadline = np.zeros_like(weights), np.zeros_like(weights), np.inf, EPOCHS
    for epoch in range(1, EPOCHS + 1):
        score, slopes = assess(weights)
        if not np.isfinite(score):
            raise Diverged("cascade-correlation diverged, most likely because the inputs are huge and need scaling")
        if epoch == 1 or abs(score - landmark) > landmark * patience[1]:
            landmark, deadline = score, epoch + patience[0]
        if slopes is None or epoch >= deadline:
            break
        # Jump to the bottom of the parabola through the last two slopes, unless that lies too far ahead or behind.
        is_far = steps * (slopes - before * (GROWTH / (1 + GROWTH))) <= 0
        jump = np.where(is_far, np.float32(GROWTH), slopes / np.where(slopes == before, np.inf, before - slopes))
        steps, before = jump * steps - rate * slopes * (steps * slopes <= 0), slopes
        weights = weights + steps
        poll()
    return weights, epoch


class CascadeNet(Net):
    """A cascade-correlation net. Each step of training adds one hidden unit, and it ends when every pattern is right.

    Targets are 0 or 1. The best of `candidates` units is installed, up to `max-hidden` of them, and they are kept when
    the patterns change. `net.hidden` lists their weights.

    Example:
        (len (. (train (cascade-net 2 1) pairs) hidden))
    """

    kind = "cascade-net"
    fields = ("inputs", "outputs", "candidates", "max_hidden", "span", "rate", "seed")
    learned = ("hidden", "weights", "epochs", "last_error")
    takes_whole_set = True
    batch = 512
    tolerance = 0.1  # training stops at a margin of 0.4, so critiques of 0.99 may not exist

    def __init__(
        self,
        inputs: int,
        outputs: int = 1,
        candidates: int = 8,
        max_hidden: int = 100,
        span: Sequence[float] | None = None,
        rate: float = 1.0,
        seed: streams.Seed = None,
    ) -> None:
        super().__init__(span)
        self.inputs, self.outputs = whole("inputs", inputs), whole("outputs", outputs)
        self.candidates, self.max_hidden = (
            whole("candidates", candidates, 1, 1024),
            whole("max-hidden", max_hidden, 0, 4096),
        )
        units = self.inputs + self.max_hidden
        whole("the number of weights", units * max(self.outputs + self.max_hidden, self.candidates), 1, MAX_WEIGHTS)
        self.rate, self.seed = number("rate", rate, 0), streams.draw_seed(seed)
        self.hidden: list[Array] = []  # each sees the bias, the inputs and the hidden units before it
        self.weights = self._random(self.outputs)
        self.epochs, self.last_error = 0, -1.0

    def _random(self, count: int) -> Array:
        rng = np.random.default_rng((self.seed, self.age, count))
        spread = min(1.0, 4 / self.inputs**0.5)  # Fahlman's range of 1 would saturate a unit with many inputs
        return rng.uniform(-spread, spread, (1 + self.inputs + len(self.hidden), count)).astype(np.float32)

    def _activities(self, rows: Array) -> Array:
        values = np.ones((len(rows), 1 + self.inputs + len(self.hidden)), np.float32)
        values[:, 1 : 1 + self.inputs] = self.standardised(rows)
        for unit in self.hidden:
            values[:, len(unit)] = _squash(np.einsum("ij,j->i", values[:, : len(unit)], unit))
        return values

    def leeway(self, aim: Array) -> float:
        return classifier_leeway(aim)

    def judge(self, rows: Array) -> Array:
        return _squash(product(self._activities(rows), self.weights)) + np.float32(0.5)

    def advise(self, rows: Array, aim: Array) -> tuple[Array, Array]:
        values = self._activities(rows)
        critiques = _squash(product(values, self.weights)) + np.float32(0.5)
        gradients = product(miss(aim, critiques), self.weights.T)
        for unit in self.hidden[::-1]:
            gradients[:, : len(unit)] += np.outer(gradients[:, len(unit)] * (0.25 - values[:, len(unit)] ** 2), unit)
        return critiques, self.in_users_units(np.ascontiguousarray(gradients[:, 1 : 1 + self.inputs]))

    def options(self) -> dict[str, Any]:
        return {"rate": self.rate}

    def configure(self, **options: Any) -> None:
        super().configure(**options | {"rate": number("rate", options.get("rate", self.rate), 0)})

    def learn(self, inputs: Array, targets: Array, batches: Array) -> list[float]:
        if targets.min() < 0 or targets.max() > 1:
            raise CbrError(f"a cascade-net's targets must be from 0 to 1, not {targets.min():g} to {targets.max():g}")
        values = self._activities(inputs)
        goals, hidden, weights = targets - np.float32(0.5), self.hidden, self.weights
        misses, _ = _errors(values, weights, goals)
        if float(np.mean(misses**2)) != self.last_error:  # new patterns: the outputs get the first try
            weights = self._train_outputs(values, weights, goals)
            misses, _ = _errors(values, weights, goals)
        if abs(misses).max() >= MARGIN and len(hidden) < self.max_hidden:
            unit, correlations = self._best_candidate(values, _errors(values, weights, goals)[1])
            values = np.column_stack([values, _squash(np.einsum("ij,j->i", values, unit))])
            hidden, weights = [*hidden, unit], self._train_outputs(values, np.vstack([weights, -correlations]), goals)
            misses, _ = _errors(values, weights, goals)
        self.hidden, self.weights, self.last_error = hidden, weights, float(np.mean(misses**2))
        self.is_settled = bool(abs(misses).max() < MARGIN) or len(hidden) >= self.max_hidden
        self.age += 1
        return [self.last_error]

    def _train_outputs(self, values: Array, weights: Array, goals: Array) -> Array:
        across = np.ascontiguousarray(values.T)

        def assess(weights: Array) -> tuple[float, Array | None]:
            misses, errors = _errors(values, weights, goals)
            slopes = None if abs(misses).max() < MARGIN else product(across, errors) + DECAY * weights
            return float((misses**2).sum()), slopes

        weights, epochs = _quickprop(weights, assess, self.rate / len(values), OUTPUT_PATIENCE)
        self.epochs += epochs
        return weights

    def _best_candidate(self, values: Array, errors: Array) -> tuple[Array, Array]:
        """Train the whole pool as one batch to correlate with the errors; return the best and its correlations."""
        across, residuals = np.ascontiguousarray(values.T), (errors - errors.mean(0)) / (errors**2).sum()

        def assess(pool: Array) -> tuple[float, Array]:
            outputs = _squash(product(values, pool))
            correlations = product(residuals.T, outputs)
            gradients = product(residuals, np.sign(correlations)) * (outputs**2 - 0.25)
            return float(abs(correlations).sum(0).max()), product(across, gradients)

        pool, epochs = _quickprop(
            self._random(self.candidates), assess, CANDIDATE_RATE / values.size, CANDIDATE_PATIENCE
        )
        self.epochs += epochs
        correlations = product(residuals.T, _squash(product(values, pool)))
        best = abs(correlations).sum(0).argmax()
        return pool[:, best].copy(), correlations[:, best]

    def relearn(self, learned: dict[str, Any]) -> None:
        units = enumerate(learned["hidden"], 1 + self.inputs)
        self.hidden = [finite("a hidden unit", unit, (width,)) for width, unit in units]
        self.weights = finite(
            "the output weights", learned["weights"], (1 + self.inputs + len(self.hidden), self.outputs)
        )
        self.epochs, self.last_error = whole("epochs", learned["epochs"], 0), number("the error", learned["last_error"])

    def __repr__(self) -> str:
        return f"(cascade-net {self.inputs} {self.outputs} :hidden {len(self.hidden)} :epochs {self.epochs})"


def _errors(values: Array, weights: Array, goals: Array) -> tuple[Array, Array]:
    """Each output's miss, and the same times the output's slope."""
    outputs = _squash(product(values, weights))
    return outputs - goals, (outputs - goals) * (np.float32(0.25 + FLAT_SPOT) - outputs**2)
