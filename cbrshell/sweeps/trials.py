"""One trial: packing it for another process, and running it there."""

import os
import pickle
import sys
import warnings
from types import ModuleType
from typing import Any, NamedTuple

from cbrshell.errors import CbrError
from cbrshell.filters.operations.registry import OPERATIONS
from cbrshell.jobs import streams
from cbrshell.jobs.user_code import PRELUDE_MARK
from cbrshell.support.lazy import deferred

cloudpickle = deferred("cloudpickle")


class Task(NamedTuple):
    """One call of the trial."""

    place: int  # in the grid
    settings: bytes  # pickled keyword arguments
    seed: int


class Report(NamedTuple):
    """What comes back from a task."""

    place: int
    outcome: bytes  # a pickled dict with "result", and perhaps "error" or "warning"


class Home(NamedTuple):
    """Where the sweep's process looks for files and modules; a worker on the same machine does likewise."""

    folder: str
    module_path: list[str]


def pickled(what: str, value: Any) -> bytes:
    try:
        return cloudpickle.dumps(value)
    except Exception as error:
        raise CbrError(f"{what} cannot be sent to another process: {error}") from None


def parcel(trial: Any) -> bytes:
    """The trial with all that a worker would lack: the user's own operations, and the .hy files that it imported."""
    for name, module in list(sys.modules.items()):
        if name != "__main__" and type(module) is ModuleType and PRELUDE_MARK in vars(module):
            cloudpickle.register_pickle_by_value(module)
    return pickled("the trial", (trial, {name: entry for name, entry in OPERATIONS.items() if not entry.built_in}))


def failure(place: int, message: str) -> Report:
    return Report(place, pickle.dumps({"result": None, "error": message}))


def attempt(trial: bytes, task: Task, home: Home | None) -> Report:
    """Run one trial in a worker. Each has its own copy of the function's data, so none sees another's changes."""
    import hy  # noqa: F401 - compiled Hy code expects it

    try:
        if home:
            os.chdir(home.folder)
            sys.path[:] = home.module_path
        with streams.using(streams.Stream(task.seed)), warnings.catch_warnings(record=True) as caught:
            function, own_operations = pickle.loads(trial)
            OPERATIONS.update(own_operations)
            outcome = {"result": function(**pickle.loads(task.settings))}
        if caught:
            outcome["warning"] = str(caught[0].message)
        return Report(task.place, pickled("the result", outcome))
    except (Exception, SystemExit) as error:
        return failure(task.place, f"{type(error).__name__}: {error}")
