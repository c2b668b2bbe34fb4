"""Each job as a function that takes the job's own arguments, clauses, and the budgets that all jobs share."""

import inspect
from collections.abc import Callable
from typing import Any

from cbrshell.errors import CbrError
from cbrshell.jobs.clauses import Clause
from cbrshell.jobs.driver import Run
from cbrshell.jobs.job import Job
from cbrshell.storage.files import PathLike
from cbrshell.support.checks import instance, near_miss
from cbrshell.support.lazy import deferred

checkpoints = deferred("cbrshell.jobs.checkpoints")


class JobForm:
    """Calling it runs the job to its end. `start` gives the run instead, for a macro to drive."""

    def __init__(self, make: Callable[..., Job], name: str | None = None) -> None:
        self.make, self.unit = make, getattr(make, "unit", "steps")
        self.__name__, self.__doc__ = name or getattr(make, "name", ""), make.__doc__

    @property
    def __signature__(self) -> inspect.Signature:
        own = inspect.signature(self.make).parameters.values()
        usual = getattr(self.make, "default_steps", None)  # a property, where it depends on the data
        shared = {self.unit: usual if isinstance(usual, int) else None, "seconds": None, "checkpoint": None}
        budgets = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=value) for name, value in shared.items()
        ]
        return inspect.Signature([*own, *budgets])

    def start(
        self, *arguments: Any, seconds: float | None = None, checkpoint: PathLike | None = None, **options: Any
    ) -> Run:
        steps = options.pop(self.unit, options.pop("steps", None))
        clauses = [argument for argument in arguments if type(argument) is Clause]
        given = [argument for argument in arguments if type(argument) is not Clause] if clauses else arguments
        checkpointer = None if checkpoint is None else checkpoints.Checkpoint(checkpoint)
        try:
            job = self.make(*given, **options)
        except TypeError:
            self._explain_call(given, options)
            raise
        return Run(job, clauses, steps, seconds, checkpointer)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.start(*arguments, **options).complete()

    def _explain_call(self, arguments: Any, options: dict[str, Any]) -> None:
        known = [f":{name.replace('_', '-')}" for name in self.__signature__.parameters]
        for name in (f":{name.replace('_', '-')}" for name in options):
            if name not in known:
                raise CbrError(f"{self.__name__} has no option {name}{near_miss(name, known)}") from None
        try:
            self.__signature__.bind(*arguments, **options)
        except TypeError as error:
            raise CbrError(f"{self.__name__}: {error}") from None

    def __repr__(self) -> str:
        return f"<job {self.__name__}>"


def own_job(job: Job) -> Job:
    """Run a job of your own, or go on with an earlier one, with budgets, clauses, Ctrl-C and checkpoints.

    A subclass of `Job` defines `step` and `result`, and lists in `kept` the attributes that a checkpoint holds.

    Example:
        (defclass Walk [Job]
          (setv place 0  kept #("place")  result (property (fn [self] self.place)))
          (defn step [self] (+= self.place (normal))))
        (run-job (Walk) :steps 1000 (until (> job.result 3)))
    """
    return instance("the job", job, Job, "an instance of Job")
