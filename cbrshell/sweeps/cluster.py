"""Running trials on a Dask cluster, whose workers and scheduler may come and go."""

import itertools
import queue
import time
import warnings
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from cbrshell.errors import CbrError, CbrWarning
from cbrshell.sweeps.trials import Parcel, Report, Task, attempt, failure

CONNECT_SECONDS = 10  # that a scheduler has to answer
QUIET_SECONDS = 1  # without a worker, after which the user is told
WORKER_SECONDS = 30  # without a worker, after which the sweep gives up
LOOK_SECONDS = 0.2  # between looks at which workers there are
MOST_DEATHS = 2  # of workers under one trial; the first may have had another cause


class ClusterPool:
    """The workers of the Dask scheduler at `address`.

    Each task is tied to a worker of its own. Left to itself, Dask would hand one that kills its worker to three more.
    """

    def __init__(self, address: str) -> None:
        self.address = address
        self._client: Any = None
        self._wakings: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._is_abandoned = False
        self._waiting: deque[Task] = deque()
        self._under_way: dict[str, tuple[Task, Any]] = {}  # each worker's task and its future
        self._copies: dict[str, Any] = {}  # of the trial, on each worker that has been used
        self._deaths: Counter[int] = Counter()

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
            yield

    def run(self, trial: Parcel, tasks: Iterable[Task]) -> Iterator[Report]:
        self._waiting.extend(tasks)
        while (self._waiting or self._under_way) and not self._is_abandoned:
            workers = self._workers() if self._under_way else self._await_workers()
            if not workers and not self._under_way:
                yield from self._give_up()
                return
            for worker, (task, future) in list(self._under_way.items()):
                if future.done() or worker not in workers:
                    del self._under_way[worker]
                    report = self._report(future, worker) if worker in workers else None
                    yield from [report] if report else self._after_death(worker, task)
            for worker in itertools.islice(workers - self._under_way.keys(), len(self._waiting)):
                self._submit(trial, worker)
            if self._under_way:
                self._wait()

    def _submit(self, trial: Parcel, worker: str) -> None:
        if self._copies.get(worker) is None:  # the trial may hold much data, so each worker is sent it once
            try:
                [self._copies[worker]] = self._client.scatter([trial], [worker], hash=False, timeout=LOOK_SECONDS)
            except Exception as error:
                self._check_worker(error, worker)
                return
        task = self._waiting.popleft()
        future = self._client.submit(attempt, self._copies[worker], task, None, workers=[worker], pure=False)
        future.add_done_callback(self._wakings.put)
        self._under_way[worker] = task, future

    def _after_death(self, worker: str, task: Task) -> Iterator[Report]:
        self._copies[worker] = None
        self._deaths[task.place] += 1
        if self._deaths[task.place] < MOST_DEATHS:
            self._waiting.append(task)  # last, so that the others are done before it takes another worker
        else:
            yield failure(task.place, "its worker died")

    def _report(self, future: Any, worker: str) -> Report | None:
        """None if the worker died before it had handed the report over."""
        from distributed import KilledWorker

        while True:
            try:
                return future.result(CONNECT_SECONDS)
            except (KilledWorker, CancelledError):
                return None
            except Exception as error:
                if not self._check_worker(error, worker):
                    return None

    def _check_worker(self, error: Exception, worker: str) -> bool:
        """After an error in sending something: whether the worker is still there, and was only slow."""
        if worker not in self._workers() or self._is_abandoned:
            return False
        if not isinstance(error, TimeoutError):
            raise CbrError(f"the worker {worker} cannot run trials; has it this cbrshell? {error!r}") from None
        return True

    def _wait(self) -> None:
        try:
            self._wakings.get(timeout=LOOK_SECONDS)
        except queue.Empty:
            return

    def _workers(self) -> set[str]:
        try:
            return set(self._client.nthreads(callback_timeout=CONNECT_SECONDS))
        except Exception:
            while self._client.status in ("connecting", "closing"):  # Dask logs tracebacks if it is closed meanwhile
                time.sleep(LOOK_SECONDS)
            advice = "with :results, a rerun does only the trials that are left"
            raise CbrError(f"the Dask scheduler at {self.address} no longer answers; {advice}") from None

    def _await_workers(self) -> set[str]:
        started, has_told = time.monotonic(), False
        while not (workers := self._workers()) and not self._is_abandoned:
            waited = time.monotonic() - started
            if waited > WORKER_SECONDS:
                break
            if waited > QUIET_SECONDS and not has_told:
                message = f"the Dask scheduler at {self.address} has no workers; waiting {WORKER_SECONDS} s for one"
                warnings.warn(message, CbrWarning, stacklevel=1)
                has_told = True
            self._wait()
        return workers

    def _give_up(self) -> Iterator[Report]:
        if self._is_abandoned:
            return
        if not self._copies:
            raise CbrError(f"the Dask scheduler at {self.address} has no workers; start one with `dask worker ADDRESS`")
        for task in self._waiting:  # as rows, so that those which are finished are not lost
            yield failure(task.place, "the cluster's workers have all died")

    def abandon(self) -> None:
        self._is_abandoned = True
        self._wakings.put(None)
