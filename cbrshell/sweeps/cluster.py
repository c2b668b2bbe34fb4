"""Running trials on a Dask cluster, whose workers and scheduler may come and go."""

import itertools
import queue
import time
import warnings
from collections import Counter, deque
from collections.abc import Iterable, Iterator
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
        waiting = deque(tasks)
        under_way: dict[str, tuple[Task, Any]] = {}  # by worker
        deaths: Counter[int] = Counter()
        while (waiting or under_way) and not self._is_abandoned:
            workers = self._workers() if under_way else self._await_workers()
            if not workers and not under_way:
                yield from self._give_up(waiting, bool(deaths))
                return
            for worker, (task, future) in list(under_way.items()):
                report = self._report(future) if future.done() and worker in workers else None
                if report is None and (future.done() or worker not in workers):
                    future.cancel()
                    deaths[task.place] += 1
                    if deaths[task.place] < MOST_DEATHS:
                        waiting.append(task)  # last, so that the others are done before it takes another worker
                    else:
                        report = failure(task.place, "its worker died")
                elif report is None:
                    continue
                del under_way[worker]
                if report:
                    yield report
            for worker in itertools.islice(workers - under_way.keys(), len(waiting)):
                task = waiting.popleft()
                under_way[worker] = task, self._submit(trial, task, worker)
            if under_way:
                self._wait()

    def _submit(self, trial: Parcel, task: Task, worker: str) -> Any:
        future = self._client.submit(attempt, trial, task, None, workers=[worker], pure=False)
        future.add_done_callback(self._wakings.put)
        return future

    def _report(self, future: Any) -> Report | None:
        """None if the worker died before it had handed the report over."""
        from distributed import KilledWorker

        try:
            return future.result(CONNECT_SECONDS)
        except (KilledWorker, TimeoutError):
            return None
        except Exception as error:
            self._workers()  # in case it is the scheduler that has gone
            raise CbrError(f"the cluster cannot run trials; has every worker this cbrshell? {error!r}") from None

    def _wait(self) -> None:
        try:
            self._wakings.get(timeout=LOOK_SECONDS)
        except queue.Empty:
            return

    def _workers(self) -> set[str]:
        try:
            return set(self._client.nthreads(callback_timeout=CONNECT_SECONDS))
        except Exception:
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

    def _give_up(self, tasks: Iterable[Task], have_died: bool) -> Iterator[Report]:
        if self._is_abandoned:
            return
        if not have_died:
            raise CbrError(f"the Dask scheduler at {self.address} has no workers; start one with `dask worker ADDRESS`")
        for task in tasks:  # as rows, so that those which are finished are not lost
            yield failure(task.place, "the cluster's workers have all died")

    def abandon(self) -> None:
        self._is_abandoned = True
        self._wakings.put(None)
