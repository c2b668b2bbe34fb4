"""Where trials run: in processes on this machine, or on a Dask cluster."""

import atexit
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, Protocol

from cbrshell.errors import CbrError
from cbrshell.support import process
from cbrshell.support.lazy import deferred
from cbrshell.sweeps.trials import Home, Report, Task, attempt

joblib, loky = deferred("joblib"), deferred("joblib.externals.loky")

IDLE_SECONDS = 300  # that a worker waits for another sweep before it leaves
WATCH_SECONDS = 0.5  # between a worker's looks at its parent
CONNECT_SECONDS = 10  # that a scheduler has to answer
THREAD_LIMITS = (  # each is 1 in a worker, since the workers already fill the cores
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "LOKY_MAX_CPU_COUNT",
)


class WorkerDied(Exception):
    """A worker died, and any of the tasks under way may have killed it."""


class Pool(Protocol):
    """All but `abandon` is called on one thread, which the pool may use as it likes."""

    def opened(self) -> Any:
        """A context manager, inside which `run` may be called."""

    def run(self, trial: bytes, tasks: Iterable[Task]) -> Iterator[Report]:
        """The reports as they finish. Tasks are taken only a little ahead of need. Raises `WorkerDied`."""

    def abandon(self) -> None:
        """Make `run` give up the tasks under way."""


# Executors whose sweep has ended, by process and size. Their workers have loaded what the next sweep is likely to need.
_spare: dict[tuple[int, int], Any] = {}
atexit.register(_spare.clear)  # loky prints an error for one that outlives its modules


class LocalPool:
    """Processes that one sweep has to itself. Those of `joblib.Parallel` are shared with all the caller's work."""

    def __init__(self, count: int) -> None:
        self.count, self.home = count, Home(os.getcwd(), list(sys.path))
        self._executor: Any = None
        self._done: queue.SimpleQueue[Any] = queue.SimpleQueue()  # futures, or None to give up

    @contextmanager
    def opened(self) -> Iterator[None]:
        _block_ctrl_c()
        key = os.getpid(), self.count
        self._executor = _spare.pop(key, None)
        yield
        if self._executor:
            _spare.clear()  # an executor that nothing refers to lets its workers go
            _spare[key] = self._executor

    def run(self, trial: bytes, tasks: Iterable[Task]) -> Iterator[Report]:
        self._executor = self._executor or loky.ProcessPoolExecutor(
            self.count,
            timeout=IDLE_SECONDS,
            initializer=_start_worker,
            initargs=(os.getpid(), process.is_ours),
            env=dict.fromkeys(THREAD_LIMITS, "1"),
        )
        waiting = iter(tasks)
        under_way: set[Any] = set()
        is_idle = False
        try:
            while not is_idle:
                for task in islice(waiting, 2 * self.count - len(under_way)):  # each worker has its next at hand
                    future = self._executor.submit(attempt, trial, task, self.home)
                    under_way.add(future)
                    future.add_done_callback(self._done.put)
                is_idle = not under_way
                if under_way:
                    future = self._done.get()
                    if future is None:
                        return
                    if future in under_way:  # and not left over from workers that died
                        under_way.remove(future)
                        yield future.result()
        except loky.BrokenProcessPool as error:
            raise WorkerDied from error
        finally:
            if not is_idle:
                self._executor.shutdown(kill_workers=True)
                self._executor = None

    def abandon(self) -> None:
        self._done.put(None)


def _block_ctrl_c() -> None:
    """Block Ctrl-C in this thread. The workers that it starts inherit that, which spares them until they ignore it."""
    if hasattr(signal, "pthread_sigmask"):
        import multiprocessing.resource_tracker

        from joblib.externals.loky.backend import resource_tracker

        for tracker in (multiprocessing.resource_tracker, resource_tracker):  # starting one unblocks the signal
            tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _start_worker(parent: int, parent_is_ours: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C at a terminal reaches all, but is the parent's to act on
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    if parent_is_ours:
        process.take_over()
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()


def _leave_with(parent: int) -> None:
    """End this worker when its parent is killed; it would otherwise idle for minutes."""
    while os.getppid() == parent:
        time.sleep(WATCH_SECONDS)
    os._exit(1)


class ClusterPool:
    """The workers of the Dask scheduler at `address`, through joblib."""

    def __init__(self, address: str) -> None:
        self.address = address
        self._client: Any = None

    @contextmanager
    def opened(self) -> Iterator[None]:
        try:
            import distributed
        except ImportError:
            raise CbrError('a sweep on a scheduler needs Dask: install cbrshell\'s "cluster" extra') from None
        try:  # the default client would also be given the caller's own Dask work
            self._client = distributed.Client(self.address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise CbrError(f"cannot reach the Dask scheduler at {self.address}: {error}") from None
        with self._client:
            self._client.wait_for_workers(1)
            with joblib.parallel_config("dask", n_jobs=-1, client=self._client):
                yield

    def run(self, trial: bytes, tasks: Iterable[Task]) -> Iterator[Report]:
        from distributed import KilledWorker

        calls = (joblib.delayed(attempt)(trial, task, None) for task in tasks)
        try:
            yield from joblib.Parallel(return_as="generator_unordered", batch_size=1)(calls)
        except KilledWorker as error:
            raise WorkerDied from error

    def abandon(self) -> None:
        if self._client:
            self._client.close()
