"""What a pool of workers is, and the one that runs trials in processes on this machine."""

import atexit
import ctypes
import multiprocessing
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from typing import Any, Protocol

from cbrshell.support import process
from cbrshell.support.lazy import deferred
from cbrshell.sweeps.trials import Home, Parcel, Report, Task, attempt

loky = deferred("joblib.externals.loky")

IDLE_SECONDS = 300  # that a worker waits for another sweep before it leaves
WATCH_SECONDS = 0.5  # between a worker's looks at its parent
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

    def run(self, trial: Parcel, tasks: Iterable[Task]) -> Iterator[Report]:
        """The reports as they finish. Tasks are taken only a little ahead of need. Raises `WorkerDied`."""

    def abandon(self) -> None:
        """Make `run` give up the tasks under way."""


# Executors whose sweep has ended, by process and size. Their workers have loaded what the next sweep is likely to need.
_spare: dict[tuple[int, int], Any] = {}
atexit.register(_spare.clear)  # loky prints an error for one that outlives its modules


class LocalPool:
    """Processes that one sweep has to itself. Those of `joblib.Parallel` are shared with all the caller's work."""

    def __init__(self, count: int) -> None:
        self.count, self.home = count, Home(os.getcwd(), list(sys.path), os.environ | dict.fromkeys(THREAD_LIMITS, "1"))
        self._executor: Any = None
        self._done: queue.SimpleQueue[Any] = queue.SimpleQueue()  # futures, or None to give up

    @contextmanager
    def opened(self) -> Iterator[None]:
        _block_ctrl_c()
        key = os.getpid(), self.count
        self._executor = _spare.pop(key, None)
        with _allowing_children():
            yield
        if self._executor and multiprocessing.parent_process():  # at its exit, a child waits for its own children
            self._executor.shutdown()
        elif self._executor:
            _spare.clear()  # an executor that nothing refers to lets its workers go
            _spare[key] = self._executor

    def run(self, trial: Parcel, tasks: Iterable[Task]) -> Iterator[Report]:
        self._executor = self._executor or loky.ProcessPoolExecutor(
            self.count,
            timeout=IDLE_SECONDS,
            initializer=_start_worker,
            initargs=(os.getpid(), process.is_ours),
            env=dict.fromkeys(THREAD_LIMITS, "1"),
        )
        waiting = iter(tasks)
        under_way: set[Any] = set()
        is_idle, is_first = False, True
        try:
            while not is_idle:
                for task in islice(waiting, 2 * self.count - len(under_way)):  # each worker has its next at hand
                    with _hiding_ctrl_c() if is_first else nullcontext():  # which starts the workers
                        future = self._executor.submit(attempt, trial, task, self.home)
                    is_first = False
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


@contextmanager
def _allowing_children() -> Iterator[None]:
    """A daemon, such as a worker of `multiprocessing.Pool`, may have no children lest they outlive it. Ours do not."""
    this = multiprocessing.current_process()
    was_daemon, this.daemon = this.daemon, False
    try:
        yield
    finally:
        this.daemon = was_daemon


@contextmanager
def _hiding_ctrl_c() -> Iterator[None]:
    """On Windows it goes to every process of the console, but for those whose parent ignored it as they started."""
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, True)
    try:
        yield
    finally:
        if sys.platform == "win32":
            ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)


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
    if sys.platform == "win32":  # where an orphan keeps its parent's number
        multiprocessing.parent_process().join()
    else:
        while os.getppid() == parent:
            time.sleep(WATCH_SECONDS)
    os._exit(1)
