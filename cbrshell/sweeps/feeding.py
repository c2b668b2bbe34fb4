"""Feeding a sweep's tasks to a pool of workers, and surviving their deaths."""

import queue
import threading
from collections.abc import Iterator

from cbrshell.sweeps.pools import Pool, WorkerDied
from cbrshell.sweeps.trials import Parcel, Report, Task, failure

STOP_SECONDS = 5  # that a pool is given to let go of its workers


class Feeder:
    """Feeds a pool from a thread, so that the job's own stays free for Ctrl-C.

    Reports arrive in `finished`, as does any error that ends the feeding.
    """

    def __init__(self, pool: Pool, trial: Parcel, tasks: list[Task]) -> None:
        self.pool, self.trial = pool, trial
        self.waiting = {task.place: task for task in tasks}
        self.finished: queue.SimpleQueue[Report | BaseException] = queue.SimpleQueue()
        self._started: list[int] = []
        self._stopping = False
        self._thread = threading.Thread(target=self._feed, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Abandon the trials that are still running."""
        self._stopping = True
        if self.waiting:
            self.pool.abandon()
        self._thread.join(STOP_SECONDS)

    def _feed(self) -> None:
        try:
            with self.pool.opened():
                while self.waiting and not self._stopping:
                    try:
                        self._run(list(self.waiting))
                    except WorkerDied:
                        self._run_each_alone([place for place in self._started if place in self.waiting])
        except BaseException as error:
            self.finished.put(error)

    def _run_each_alone(self, suspects: list[int]) -> None:
        for place in suspects:
            try:
                self._run([place])
            except WorkerDied:
                self._deliver(failure(place, "its worker died"))

    def _run(self, places: list[int]) -> None:
        self._started = []
        for report in self.pool.run(self.trial, self._tasks(places)):
            self._deliver(report)

    def _tasks(self, places: list[int]) -> Iterator[Task]:
        for place in places:
            if self._stopping:
                return
            self._started.append(place)
            yield self.waiting[place]

    def _deliver(self, report: Report) -> None:
        del self.waiting[report.place]
        self.finished.put(report)
