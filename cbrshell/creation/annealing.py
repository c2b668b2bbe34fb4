"""The step rule for a critic that knows noise: refinement with noise that is slowly withdrawn.

This is denoising diffusion, with the stochastic second-order steps of DPM-Solver++ (Lu and others, 2022).
"""

import math

import numpy as np

from cbrshell.creation.rules import Brief, Refining
from cbrshell.errors import CbrError
from cbrshell.nets.critic import Critic, miss
from cbrshell.support.arrays import Array

LEVELS = 24
CROWDING = 7  # levels are evenly spaced in this root of theirs, so most are low (Karras and others, 2022)
POLISH = 0.3  # the noise, from 0 to 1, with which given patterns are improved
CANDIDATES = 6  # draws of a step's noise, of which the one that best suits a taste or a fixed part is kept


class NoiseCritic(Critic):
    """A critic that can tell what a pattern was before Gaussian noise, of a deviation that it is told, was added."""

    knows_noise = True
    lowest_level: float
    highest_level: float

    def guess(self, noisy: Array, level: float) -> Array:
        raise CbrError(f"{type(self).__name__} must define a guess method")

    def rough(self, count: int, rng: "np.random.Generator") -> Array:
        """Rows that, under the highest level of noise, cannot be told from good ones."""
        return np.zeros((count, self.inputs), np.float32)

    def in_users_units(self, rows: Array) -> Array:
        """Rows as a taste takes them."""
        return rows


class Annealing:
    """All active creations go down the levels together. The aim is the `taste`'s if there is one, else the critic's.

    A taste steers by choice among draws of noise, not by its gradient, so any function can be one, and creations
    stay like the examples.
    """

    kept: tuple[str, ...] = ("rows", "guesses", "changes", "best", "errors", "place")

    def __init__(self, critic: NoiseCritic, taste: Critic | None, brief: Brief) -> None:
        self.critic, self.taste, self.brief = critic, taste, brief
        roots = np.linspace(critic.highest_level ** (1 / CROWDING), critic.lowest_level ** (1 / CROWDING), LEVELS)
        self.levels = (roots**CROWDING).tolist()
        noise = brief.noise or POLISH
        if brief.start is not None and noise < 1:  # so much of the pattern is noise, and the rest is as given
            self.levels = [level for level in self.levels[:-1] if level <= noise / (1 - noise)] + self.levels[-1:]
        self.rows, self.guesses, self.changes, self.best = np.zeros((4, brief.n, critic.inputs), np.float32)
        self.errors, self.place = np.full(brief.n, np.inf), 0

    def begin(self, indices: Array, job: Refining) -> None:
        is_afresh = self.brief.start is None or self.brief.noise == 1
        clean = (
            self._within(self.critic.rough(len(indices), job.rng), indices) if is_afresh else self.brief.starts(indices)
        )
        self.rows[indices] = clean + self.levels[0] * job.rng.standard_normal(clean.shape, np.float32)
        self.guesses[indices], self.place = self._guess(self.rows[indices], 0, indices), 0
        self._show_progress(indices)

    def _within(self, rows: Array, indices: Array) -> Array:
        """The rows inside their bounds, and with their fixed parts."""
        rows = rows.clip(*self.brief.bounds)
        return rows if self.brief.start is None else np.where(self.brief.free, rows, self.brief.starts(indices))

    def _guess(self, rows: Array, place: int, indices: Array) -> Array:
        return self._within(self.critic.guess(rows, self.levels[place]), indices)

    def _show_progress(self, indices: Array) -> None:
        unjudged = indices[np.isinf(self.errors[indices])]
        self.best[unjudged] = self.guesses[unjudged]

    def step(self, active: Array, job: Refining) -> tuple[Array, Array]:
        if self.place + 1 == len(self.levels):
            return active[:0], self._judge(active, job)
        rows, guesses = self.rows[active], self.guesses[active]
        fall = math.log(self.levels[self.place] / self.levels[self.place + 1])
        ahead = guesses
        if self.place:  # the guesses are carried on as they have been changing
            earlier_fall = math.log(self.levels[self.place - 1] / self.levels[self.place])
            ahead = guesses + self.changes[active] * (fall / earlier_fall / 2)
        kept = math.exp(-2 * fall)
        centres, fresh = kept * rows + (1 - kept) * ahead, self.levels[self.place + 1] * math.sqrt(1 - kept)
        rows, later = self._chosen(centres, fresh, active, job)
        self.rows[active], self.guesses[active], self.changes[active] = rows, later, later - guesses
        self.place += 1
        self._show_progress(active)
        return active, active[:0]

    def _chosen(self, centres: Array, fresh: float, indices: Array, job: Refining) -> tuple[Array, Array]:
        """The next rows, which are `centres` plus noise of deviation `fresh`, and the guesses from them."""
        rows, guesses, costs = self._candidate(centres, fresh, indices, job)
        for _ in range(CANDIDATES - 1):
            wanting = np.flatnonzero(costs > 0)
            if not len(wanting):
                break
            others = self._candidate(centres[wanting], fresh, indices[wanting], job)
            is_better = others[-1] < costs[wanting]
            for chosen, other in zip((rows, guesses, costs), others, strict=True):
                chosen[wanting[is_better]] = other[is_better]
        return rows, guesses

    def _candidate(self, centres: Array, fresh: float, indices: Array, job: Refining) -> tuple[Array, Array, Array]:
        """A draw of the next rows, their guesses, and how far those are from what is wanted; 0 where they will do."""
        level = self.levels[self.place + 1]
        rows = centres + fresh * job.rng.standard_normal(centres.shape, np.float32)
        unfixed = self.critic.guess(rows, level)
        guesses, costs = self._within(unfixed, indices), np.zeros(len(rows))
        if not self.brief.free.all():  # the critic should expect the fixed part, given the rest
            costs += np.square(unfixed - guesses)[:, ~self.brief.free].mean(1)
        if self.taste:
            misses = self._misses(self.taste, self.critic.in_users_units(guesses), job.tolerance)
            costs += np.where(misses > job.tolerance, misses, 0)
        return rows, guesses, costs

    def _misses(self, critic: Critic, patterns: Array, tolerance: float) -> Array:
        critiques = critic.judge(patterns if critic is self.critic else critic.as_rows("the creations", patterns))
        misses, leeways = abs(miss(self.brief.aim, critiques)), self.brief.leeways
        # As in ascent, a miss beyond its own leeway counts as beyond the widest.
        return (misses + (misses > np.maximum(leeways, tolerance)) * (leeways.max() - leeways)).max(1)

    def _judge(self, active: Array, job: Refining) -> Array:
        """Keep the finished creations that are better than earlier tries, and return those that failed."""
        made = self.guesses[active]
        if self.taste:
            oddness = 1 - self.critic.judge(made)[:, 0]
            errors = self._misses(self.taste, self.critic.as_patterns(made), job.tolerance)
            errors = errors + np.where(oddness > self.critic.tolerance, oddness, 0)
        else:
            errors = self._misses(self.critic, made, job.tolerance)
        is_better = errors < self.errors[active]
        self.best[active[is_better]], self.errors[active[is_better]] = made[is_better], errors[is_better]
        return active[~(errors <= max(job.tolerance, self.brief.leeways.max()))]
