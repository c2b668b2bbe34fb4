"""Running trials in other processes through joblib, and surviving their deaths."""

import os
import pickle
import queue
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

from cbrshell.errors import CbrError
from cbrshell.filters.operations.registry import OPERATIONS
from cbrshell.jobs import streams
from cbrshell.support.lazy import deferred

joblib, cloudpickle = deferred("joblib"), deferred("cloudpickle")


class Task(NamedTuple):
    place: int
    settings: bytes
    seed: int


def pickled(what: str, value: Any) -> bytes:
    try:
        return cloudpickle.dumps(value)
    except Exception as error:
        raise CbrError(f"{what} cannot be sent to another process: {error}") from None


def parcel(trial: Any) -> bytes:
    """The trial with all that a worker would lack: the user's own operations, and the .hy files that it imported."""
    for name, module in list(sys.modules.items()):
        if name != "__main__" and type(module) is ModuleType and "__has_prelude__" in vars(module):
            cloudpickle.register_pickle_by_value(module)
    return pickled("the trial", (trial, {name: entry for name, entry in OPERATIONS.items() if not entry.built_in}))


@cache
def _leave_with(parent: int) -> None:
    """End this worker when its parent is killed; it would otherwise idle for minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _shield_workers() -> None:
    """Block Ctrl-C in this thread. The workers that it starts inherit that, so Ctrl-C at the terminal spares them."""
    if hasattr(signal, "pthread_sigmask"):
        import multiprocessing.resource_tracker

        from joblib.externals.loky.backend import resource_tracker

        for tracker in (multiprocessing.resource_tracker, resource_tracker):  # starting one unblocks the signal
            tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _attempt(trial: bytes, task: Task, home: tuple[int, str, list[str]] | None) -> tuple[int, bytes]:
    """Run one trial in a worker. Each has its own copy of the function's data, so none sees another's changes."""
    import hy  # noqa: F401 - compiled Hy code expects it

    try:
        if home:
            _leave_with(home[0])
            os.chdir(home[1])
            sys.path[:] = home[2]
        with streams.using(streams.Stream(task.seed)), warnings.catch_warnings(record=True) as caught:
            function, own_operations = pickle.loads(trial)
            OPERATIONS.update(own_operations)
            result = function(**pickle.loads(task.settings))
        outcome = pickled("the result", {"result": result} | ({"warning": str(caught[0].message)} if caught else {}))
    except (Exception, SystemExit) as error:
        outcome = pickle.dumps({"result": None, "error": f"{type(error).__name__}: {error}"})
    return task.place, outcome


class Workers:
    """Feeds joblib from a thread, so that the main one stays free for Ctrl-C. Outcomes arrive in `finished`."""

    def __init__(self, trial: bytes, tasks: list[Task], count: int, scheduler: str | None) -> None:
        self.trial, self.waiting = trial, {task.place: task for task in tasks}
        self.count, self.scheduler = count, scheduler
        self.home = None if scheduler else (os.getpid(), os.getcwd(), list(sys.path))
        self.finished: queue.SimpleQueue[tuple[int, bytes] | BaseException] = queue.SimpleQueue()
        self._started: list[int] = []
        self._client: Any = None
        self._stopping = False
        self._thread = threading.Thread(target=self._feed, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Abandon the trials that are still running."""
        self._stopping = True
        if self.waiting and self._client:
            self._client.close()
        elif self.waiting and not self.scheduler:
            from joblib.externals.loky import get_reusable_executor

            get_reusable_executor(reuse=True).shutdown(kill_workers=True)
        self._thread.join(5)

    def _feed(self) -> None:
        try:
            with ExitStack() as stack:
                death = self._connect(stack)
                while self.waiting and not self._stopping:
                    if self._run(list(self.waiting), death):
                        continue
                    # Any of the trials under way may have killed the worker, so each now runs alone.
                    for place in [place for place in self._started if place in self.waiting]:
                        if not self._run([place], death):
                            del self.waiting[place]
                            self.finished.put((place, pickle.dumps({"result": None, "error": "its worker died"})))
        except BaseException as error:
            self.finished.put(error)

    def _connect(self, stack: ExitStack) -> type[BaseException]:
        """Choose joblib's back end, and return the error by which it tells of a dead worker."""
        if not self.scheduler:
            from joblib.externals.loky.process_executor import TerminatedWorkerError

            _shield_workers()
            stack.enter_context(joblib.parallel_config("loky", n_jobs=max(self.count, 2), inner_max_num_threads=1))
            return TerminatedWorkerError
        try:
            import distributed
        except ImportError:
            raise CbrError('a sweep on a scheduler needs Dask: install cbrshell\'s "cluster" extra') from None
        try:
            self._client = stack.enter_context(distributed.Client(self.scheduler, timeout=10))
        except (OSError, ValueError) as error:
            raise CbrError(f"cannot reach the Dask scheduler at {self.scheduler}: {error}") from None
        self._client.wait_for_workers(1)
        stack.enter_context(joblib.parallel_config("dask", n_jobs=-1))
        return distributed.KilledWorker

    def _run(self, places: list[int], death: type[BaseException]) -> bool:
        """Run some tasks; false if a worker died."""

        def calls() -> Iterator[Any]:
            for place in places:
                if not self._stopping:
                    self._started.append(place)
                    yield joblib.delayed(_attempt)(self.trial, self.waiting[place], self.home)

        self._started = []
        # With one job joblib would run trials in this process, so one worker means two that are fed one at a time.
        ahead = 1 if self.count == 1 and not self.scheduler else "2*n_jobs"
        try:
            for place, outcome in joblib.Parallel(return_as="generator_unordered", batch_size=1, pre_dispatch=ahead)(
                calls()
            ):
                del self.waiting[place]
                self.finished.put((place, outcome))
        except death:
            return False
        return True
