"""One trial: packing it for another process, and running it there."""

import os
import pickle
import secrets
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from cbrshell.errors import CbrError
from cbrshell.filters.operations.operation import Operation
from cbrshell.filters.operations.registry import OPERATIONS
from cbrshell.jobs import streams
from cbrshell.support.lazy import deferred
from cbrshell.sweeps import data_files, modules

cloudpickle = deferred("cloudpickle")

PROCESS = secrets.token_hex()  # a cluster's workers may be threads of the sweep's own process
is_on_cluster = ContextVar("is_on_cluster", default=False)  # true inside a trial that a cluster's worker is running

_turn = threading.Lock()  # `np.random`, warnings and modules are the whole process's, so it runs one trial at a time
_imported = modules.Imported()


class Parcel(NamedTuple):
    """The trial with all that a worker would lack."""

    contents: bytes  # the pickled function, and the user's own operations
    definitions: list[modules.Definition]
    sender: str


class Task(NamedTuple):
    """One call of the trial."""

    place: int  # in the grid
    settings: bytes  # pickled keyword arguments
    seed: int


class Report(NamedTuple):
    """What comes back from a task."""

    place: int
    outcome: bytes  # a pickled dict with "result", and perhaps "error" or "warning"
    opened: tuple[tuple[str, bool], ...] = ()  # each file, and whether it was only read


class Home(NamedTuple):
    """Where the sweep's process looks for files and modules; a worker on the same machine does likewise."""

    folder: str
    module_path: list[str]
    environment: dict[str, str]

    def enter(self) -> None:
        os.chdir(self.folder)
        sys.path[:] = self.module_path
        for name in os.environ.keys() - self.environment.keys():
            del os.environ[name]
        os.environ.update(self.environment.items() - os.environ.items())


def pickled(what: str, value: Any) -> bytes:
    try:
        return cloudpickle.dumps(value)
    except Exception as error:
        raise CbrError(f"{what} cannot be sent to another process: {error}") from None


def own_operations() -> dict[str, Operation]:
    return {name: entry for name, entry in OPERATIONS.items() if not entry.built_in}


def parcel(trial: Any, axes: dict[str, list[Any]]) -> Parcel:
    modules.send_whole_what_workers_cannot_import()
    contents = trial, own_operations()
    return Parcel(pickled("the trial", contents), modules.definitions({"trial": contents, "grid": axes}), PROCESS)


def failure(place: int, message: str) -> Report:
    return Report(place, pickle.dumps({"result": None, "error": message}))


@contextmanager
def _unpacked(trial: Parcel) -> Iterator[Any]:
    """The function, with the modules and operations that the sweep's process had, whatever this one ran before."""
    if trial.sender == PROCESS:
        yield pickle.loads(trial.contents)[0]
        return
    _imported.forget_if_outdated()
    try:
        for name in own_operations():
            del OPERATIONS[name]
        modules.adopt(trial.definitions)
        function, operations = pickle.loads(trial.contents)
        OPERATIONS.update(operations)
        yield function
    finally:
        _imported.note()


def attempt(trial: Parcel, task: Task, home: Home | None) -> Report:
    """Run one trial in a worker. Each has its own copy of the function's data, so none sees another's changes."""
    import hy  # noqa: F401 - compiled Hy code expects it

    is_on_cluster.set(home is None)
    try:
        if home:
            home.enter()
        with _turn, warnings.catch_warnings(record=True) as caught, _unpacked(trial) as function:
            settings = pickle.loads(task.settings)
            with streams.using(streams.Stream(task.seed)), data_files.watching() as opened:
                streams.borrow_globals()
                outcome = {"result": function(**settings)}
            if caught:
                outcome["warning"] = str(caught[0].message)
            return Report(task.place, pickled("the result", outcome), tuple(opened.items()))
    except (Exception, SystemExit) as error:
        return failure(task.place, f"{type(error).__name__}: {error}")
