"""The job that learns a critic from examples alone, and stops before it copies them."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from cbrshell.creation.annealing import LEVELS
from cbrshell.creation.imitation.critic import ImitationCritic
from cbrshell.creation.imitation.denoiser import Denoiser
from cbrshell.creation.imitation.examples import as_examples
from cbrshell.creation.imitation.gaussian import Gaussian
from cbrshell.creation.imitation.novelty import NoveltyMeter
from cbrshell.creation.imitation.standardiser import Standardiser
from cbrshell.creation.imitation.trainer import Trainer
from cbrshell.creation.refinement import Refinement
from cbrshell.errors import CbrError
from cbrshell.jobs import streams
from cbrshell.jobs.job import Job
from cbrshell.nets.coding import Coding, as_coding
from cbrshell.nets.net import Curve
from cbrshell.support.arrays import Array
from cbrshell.support.attributes import Checks
from cbrshell.support.checks import number, whole

HELD_OUT, MOST_HELD_OUT = 0.08, 128  # a share of the examples, and a count
MEASURED_VALUES, MOST_MEASURED = 8_000_000, 4000  # limit the examples that the Gaussian and the novelty are taken from

# The default budget: so many multiplications forward, which take about a minute on two cores, and so many steps.
WORK, FEWEST_STEPS, MOST_STEPS = 2e12, 2500, 11_000
BATCH, TABLE_BATCH, LARGE_BATCH = 32, 128, 16
LARGE = 200  # places in a pattern

FIRST_CHECK, CHECK_GROWTH = 50, 1.2  # novelty is checked at steps ever further apart
DRAFTS, FEWEST_DRAFTS, DRAFT_WORK = 160, 24, 1.7e9  # distances between large patterns vary less, so fewer will do
# While novelty is below the first of these, more of the examples are augmented. Below the second, training ends.
GETTING_CLOSE, TOO_CLOSE = 1.0, 0.9
CLOSE, PARTIAL = 0.95, 0.98  # it ends sooner if impartiality has fallen too
YOUNG, YOUNG_AND_CLOSE = 400, 0.85  # for so many steps, curves and images are bland, and so close to all examples
MORE_AUGMENTED, MOST_AUGMENTED = 0.15, 0.45
FEW = 200  # so few examples would soon be copied, and are augmented from the start
COPYING = 0.75  # a finished critic whose novelty is lower draws a warning
TOO_FEW = 20
COARSE = 0.1  # a grain, in standard units, at which rows repeat by chance

# The last part of the keys of the job's other streams.
PREPARING, DRAFTING = 10, 11


def _first_of_each(rows: Array) -> Array:
    """The indices of the rows that repeat no earlier one."""
    firsts: dict[int, int] = {}
    for index, row in enumerate(rows):
        firsts.setdefault(hash(row.tobytes()), index)
    return np.fromiter(firsts.values(), np.intp)


def _usual_batch(sides: tuple[int, ...]) -> int:
    """Each place of a pattern teaches a convolution something, so larger patterns need fewer at a step."""
    if not sides:
        return TABLE_BATCH
    return LARGE_BATCH if math.prod(sides) > LARGE else BATCH


class Imitation(Job):
    """Learn from examples alone a critic with which `create` makes new things like them.

    `examples` holds vectors, curves or images of up to 64x64, one to a row, or names a .npy or .csv file or a folder of
    images. It stops by itself, before it begins to copy. `critic.novelty` is 1 if creations are as new as unseen
    examples, and 0 for copies. With a `coding`, the examples and the creations are whatever things it codes.

    Example:
        (create (imitate (np.cumsum (normal 100 24) :axis 1) :steps 100) :n 4)
    """

    name = "imitate"
    measure = "loss"
    makes_drafts = True
    kept = ("loss", "rate", "augmented", "next_check", "novelty", "done")
    adjustable: Checks = {
        "rate": lambda value: number("rate", value, 0, 1),
        "batch": lambda value: whole("batch", value, 1, 4096),
    }

    def __init__(
        self,
        examples: Any,
        coding: Coding | None = None,
        batch: int | None = None,
        rate: float = 5e-3,
        seed: streams.Seed = None,
    ) -> None:
        super().__init__(seed)
        self.coding = as_coding(coding)
        self.examples, self.rate = as_examples(self.coding.encode(examples)), self.adjustable["rate"](rate)
        self.rows = np.asarray(self.examples).reshape(len(self.examples), -1)
        self.standardiser = Standardiser.suiting(np.asarray(self.examples), self.examples.columns)
        self.held_out, self.trained_on = self._split()
        self.batch = _usual_batch(self.standardiser.layout.sides) if batch is None else self.adjustable["batch"](batch)
        self.loss: float | None = None
        self.curve, self.augmented, self.next_check = Curve(), 0.0, FIRST_CHECK
        self.novelty: float | None = None  # at the last check
        self._before_copying: ImitationCritic | None = None  # as it was at the last check that it passed
        self._result: tuple[int, ImitationCritic] | None = None

    def _split(self) -> tuple[Array, Array]:
        """Repeats count once, or they would soon be copied; but in a table of small counts they say what is common."""
        distinct = _first_of_each(self.rows)
        self.distinct = len(distinct)
        if self.distinct == 1:
            raise CbrError(f"all {len(self.rows):,} examples are the same, so there is nothing to do but copy")
        self.may_repeat = not self.standardiser.layout.sides and self.standardiser.grain > COARSE
        used = np.arange(len(self.rows)) if self.may_repeat else distinct
        order = streams.Stream(self.seed, 0, PREPARING).rng.permutation(used)
        count = int(np.clip(HELD_OUT * len(order), 2, MOST_HELD_OUT))
        return order[:count], order[count:] if len(order) >= 2 * count else order

    def _standardised(self, indices: Array) -> Array:
        return self.standardiser.standardised(self.rows[indices])

    @property
    def _measured(self) -> Array:
        return self._standardised(self.trained_on[: min(MEASURED_VALUES // self.standardiser.size, MOST_MEASURED)])

    @cached_property
    def trainer(self) -> Trainer:
        rng = streams.Stream(self.seed, 1, PREPARING).rng
        gaussian = Gaussian.fitted(self._measured, rng)
        return Trainer(Denoiser(self.standardiser.layout, gaussian, self.standardiser.bounds), rng)

    @cached_property
    def meter(self) -> NoveltyMeter:
        measured = self._measured
        return NoveltyMeter(measured[_first_of_each(measured)], self.standardiser.grain)

    @property
    def default_steps(self) -> int:  # type: ignore[override]
        return int(np.clip(WORK / (self.trainer.stack.work * self.batch), FEWEST_STEPS, MOST_STEPS))

    def step(self) -> None:
        if self.steps == self.next_check:
            self._check()
            if self.done:
                return
        clean = self._standardised(self.rng.choice(self.trained_on, self.batch))
        loss = self.trainer.step(clean, self.augmented, self.rate, self.steps, self.rng)
        self.curve.extend([loss])
        self.loss = loss if self.loss is None else self.loss + (loss - self.loss) * max(0.02, 1 / (self.steps + 1))

    def _averaged(self) -> ImitationCritic:
        critic = ImitationCritic(self.standardiser, self.trainer.denoiser.gaussian)
        critic.denoiser.stack.weights[...] = self.trainer.descent.average
        critic.curve = Curve(*self.curve.data())
        return critic

    def _measure(self, critic: ImitationCritic) -> bool:
        """Give the critic its novelty, from the same noise each time. Returns whether it has begun to copy."""
        count = int(np.clip(DRAFT_WORK / self.trainer.stack.work, FEWEST_DRAFTS, DRAFTS))
        drafting = Refinement(critic, count, seed=streams.Stream(self.seed, 0, DRAFTING).rng)
        drafting.advance(LEVELS - 1)  # all but the last step, which would judge them
        drafts = critic.as_rows("the drafts", drafting.patterns)
        critic.novelty, impartiality = self.meter(drafts)
        if self.steps <= YOUNG and self.standardiser.layout.sides:
            return critic.novelty < YOUNG_AND_CLOSE and impartiality < PARTIAL
        return critic.novelty < (CLOSE if impartiality < PARTIAL else TOO_CLOSE)

    def _check(self) -> None:
        critic = self._averaged()
        self.done = self._measure(critic)
        self.novelty, self.next_check = critic.novelty, max(int(self.steps * CHECK_GROWTH), self.steps + FIRST_CHECK)
        if not self.done or self._before_copying is None:
            self._before_copying = critic
        if self.standardiser.layout.sides and (self.distinct < FEW or critic.novelty < GETTING_CLOSE):
            self.augmented = min(self.augmented + MORE_AUGMENTED, MOST_AUGMENTED)

    @property
    def result(self) -> ImitationCritic:
        if self._result is None or self._result[0] != self.steps:
            critic = self._averaged()
            if self._measure(critic) and self._before_copying is not None:
                critic = ImitationCritic.from_data(self._before_copying.data())
            critic.calibrate(self._standardised(self.held_out), self._standardised(self.trained_on[:MOST_HELD_OUT]))
            critic.coding, critic.provenance = self.coding, (self.provenance(),)
            self._result = self.steps, critic
        return self._result[1]

    def shortfall(self) -> str | None:
        if len(self.held_out) + len(self.trained_on) >= TOO_FEW and self.result.novelty >= COPYING:
            return None
        return (
            f"{self.distinct:,} different examples are too few to do much but copy or blend them "
            f"(novelty {self.result.novelty:.2f}, where 1 is as new as a real one); give more"
        )

    def settings(self) -> dict[str, Any]:
        return {"batch": self.batch, "rate": self.rate}

    def inputs(self) -> dict[str, Any]:
        return {"examples": np.asarray(self.examples), "columns": self.examples.columns}

    def state(self) -> dict[str, Any]:
        learned = {
            "trainer": self.trainer.descent.state(),
            "curve": self.curve.data(),
            "before_copying": self._before_copying,
        }
        return super().state() | learned

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.trainer.descent.restore(state["trainer"])
        self.curve, self._before_copying = Curve(*state["curve"]), state["before_copying"]
