"""Training that is interrupted to create, and taught a judge's verdicts on what it created."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from cbrshell.creation.refinement import Refinement
from cbrshell.errors import CbrError
from cbrshell.jobs import streams
from cbrshell.jobs.user_code import Redefinable, retrying
from cbrshell.nets.critic import Critic
from cbrshell.nets.net import Net
from cbrshell.nets.patterns import PatternSet
from cbrshell.nets.training import Training
from cbrshell.storage.annotated import AnnotatedArray
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.attributes import Checks
from cbrshell.support.checks import finite, instance, whole

DRAFT_STEPS = 300  # a young critic may approve of nothing; its best efforts are still worth a verdict


class Reinforcement(Training):
    """Reinforcement CBR: train, and every `period` steps create `n` drafts, have them judged, and teach the verdicts.

    `judge` takes the drafts and returns a verdict for each; `(person)` makes a judge that asks you. `creating` is a
    dict of options for `create`. `job.accepted` is the share of the last drafts that were good. Returns the net.
    Given a list of critics, it drafts with all of them and trains the last, which so becomes a taste.

    Example:
        (reinforce (backprop-net [2 16 1]) (patterns [[0 0] [1 1]] [0 1]) (fn [x] (> (.sum x :axis 1) 1.5)) :steps 600)
    """

    name = "reinforce"
    kept = (*Training.kept, "accepted")

    def __init__(
        self,
        net: Net | Sequence[Critic],
        patterns: PatternSet,
        judge: Callable[[Array], Any],
        period: int | None = None,
        n: int = 16,
        creating: dict[str, Any] | None = None,
        batch: int | None = None,
        rate: float | None = None,
        seed: streams.Seed = None,
        momentum: float | None = None,
        optimizer: str | None = None,
    ) -> None:
        self.critics = net  # all that have a say in the drafts
        learner: Any = net[-1] if isinstance(net, list | tuple) and net else net
        super().__init__(learner, patterns, batch, rate, momentum, optimizer, seed)
        self.judge, self.n = Redefinable("the judge", judge), whole("n", n)
        self.period = (1 if self.net.takes_whole_set else 100) if period is None else whole("period", period)
        self.default_steps = 50 * self.period
        options = instance("creating", creating or {}, dict, "a dict of options for create")
        self.creating = {str(name).removeprefix(":"): value for name, value in options.items()}
        self.accepted: float | None = None
        Refinement(net, 1, seed=0, **self.creating)  # a wrong option is found now, not after the first period

    @property
    def adjustable(self) -> Checks:  # type: ignore[override]
        return {**super().adjustable, "period": partial(whole, "period"), "n": partial(whole, "n")}

    @property
    def done(self) -> bool:  # type: ignore[override]
        return False

    def advance(self, most: int) -> None:
        # Drafts are judged before a period rather than after it, so that no verdict goes unlearned.
        if (self.steps or self.patterns.is_empty) and self.steps % self.period == 0:
            job = Refinement(self.critics, self.n, seed=self.rng, **self.creating)
            job.advance(DRAFT_STEPS)
            self._learn_from(job.patterns, retrying(self._verdicts, np.asarray(job.patterns)))
        super().advance(min(most, self.period - self.steps % self.period))

    def _verdicts(self, drafts: Array) -> Array:
        verdicts = finite("the judge's verdicts", self.judge(drafts.copy()))
        if verdicts.size != len(drafts) * self.net.outputs:
            raise CbrError(f"the judge must give a verdict for each of the {len(drafts)} drafts, not {verdicts.size}")
        return verdicts.reshape(len(drafts), -1)

    def _learn_from(self, drafts: AnnotatedArray, verdicts: Array) -> None:
        self.accepted = float((verdicts > 0.5).all(1).mean())
        self.patterns.teach(drafts, verdicts)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"period": self.period, "n": self.n}

    def inputs(self) -> dict[str, Any]:
        others = self.critics[:-1] if isinstance(self.critics, Sequence) else []
        saved = [one for one in others if isinstance(one, Saved)]  # all that early checkpoints know of them
        own = {"judge": self.judge, "creating": self.creating, "list of critics": others}
        return super().inputs() | own | ({"critics": saved} if saved else {})


class Restriction(Reinforcement):
    """Restrict the domain: add the creations that `judge` rejects to the patterns, and retrain, until it rejects none.

    It takes the options of `reinforce`, and returns the net.

    Example:
        (restrict-domain (backprop-net [2 16 1]) pairs (fn [x] (.all (> (abs (- x 0.5)) 0.3) :axis 1)) :steps 1000)
    """

    name = "restrict-domain"
    kept = (*Reinforcement.kept, "unblemished")
    unblemished = 0  # drafts in a row that the judge has accepted

    @property
    def done(self) -> bool:  # type: ignore[override]
        return self.unblemished >= 200

    def _learn_from(self, drafts: AnnotatedArray, verdicts: Array) -> None:
        good = (verdicts > 0.5).all(1)
        self.accepted = float(good.mean())
        self.unblemished = self.unblemished + len(drafts) if good.all() and np.all(drafts.converged) else 0
        # Counterexamples alone would teach the critic to reject everything, so as many good drafts go in with them.
        doubted = ~np.asarray(drafts.converged)
        chosen = ~good | doubted | (np.cumsum(good) <= np.count_nonzero(~good))
        self.patterns.teach(drafts[chosen], verdicts[chosen])
