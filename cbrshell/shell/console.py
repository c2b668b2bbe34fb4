"""The host of jobs in a process that cbrshell owns: progress, signals, and saving what an interrupted job has made."""

import os
import signal
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cbrshell.errors import CbrError, CbrWarning
from cbrshell.jobs.driver import Run
from cbrshell.jobs.hosts import Host, hosting, scope
from cbrshell.jobs.job import Job
from cbrshell.shell.progress import ProgressBar
from cbrshell.storage.files import claim
from cbrshell.storage.saving import save


class Aborted(BaseException):
    """The user gave up a job at break>."""


def exit_status(signal_number: int) -> int:
    """The status by which shells know a process that a signal has ended."""
    return 128 + signal_number


def say(message: str) -> None:
    print(message, file=sys.stderr)


class Console(Host):
    """The host of the main thread's runs, with or without a terminal."""

    def __init__(self) -> None:
        self.is_interactive = (
            sys.stdin is not None and sys.stdin.isatty() and (sys.stdout.isatty() or sys.stderr.isatty())
        )
        self.take_a_break: Callable[[Run, Exception | None], None] | None = None  # set where a prompt may open
        self.output: Path | None = None  # where the result is meant to go
        self.save: Callable[[Any, Path], None] = save  # and how it is written there
        self._shows_progress = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._bar: ProgressBar | None = None
        self._signal = 0  # the number of one that has come and awaits a poll
        self._has_announced = False
        self._show_other_warning = warnings.showwarning

    def install(self) -> None:
        """Take over the process's signals and warnings."""
        signal.signal(signal.SIGINT, self._on_signal)
        signal.signal(signal.SIGTERM, self._on_signal)
        warnings.showwarning = self._show_warning
        warnings.simplefilter("always", CbrWarning)

    def _show_warning(self, message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
        if issubclass(category, CbrWarning):
            say(f"warning: {message}")
        else:
            self._show_other_warning(message, category, *place, **more)

    def _on_signal(self, number: int, frame: Any) -> None:
        """Inside a job only note the signal: its state is half-changed now, and whole at the next poll."""
        if scope.get().running and not self._signal:
            self._signal = number
            return
        self._signal = 0
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(exit_status(number))

    def forget_signals(self) -> None:
        self._signal = 0

    def poll(self, run: Run) -> None:
        if self._signal == signal.SIGINT and self.take_a_break:
            self._pause(run, None)
        elif self._signal:
            self._save_and_exit(run)
        elif self._shows_progress:
            if self._bar is None or self._bar.run is not run:
                self._bar = ProgressBar(run)
            self._bar.update()

    def leave(self, run: Run) -> None:
        if self._bar:
            self._bar.put_away()

    def recover(self, run: Run, error: Exception) -> bool:
        is_false_start = isinstance(error, CbrError) and not run.job.steps  # nothing to lose yet
        if not self.take_a_break or is_false_start or isinstance(error, BrokenPipeError):
            return False
        self._pause(run, error)
        return True

    def _pause(self, run: Run, error: Exception | None) -> None:
        assert self.take_a_break
        bar, paused_at = self._bar, time.perf_counter()
        self.forget_signals()
        self.leave(run)
        if self._shows_progress:
            sys.stderr.write("\r\x1b[K")  # the terminal has echoed ^C
        with hosting(self):
            self.take_a_break(run, error)
        self._bar = bar
        for waiting in scope.get().running:  # time at the prompt is not taken from a budget
            waiting.started += time.perf_counter() - paused_at

    def _save_and_exit(self, run: Run) -> None:
        self.leave(run)
        job = run.job
        stopped = f"{job.name} was interrupted after {job.steps:,} {job.unit}"
        with hosting(self):  # with no job running, a second signal acts at once
            try:
                job.close()
                say(f"{stopped}; the result so far is in {job.destination or self._rescue(job)}")
            except CbrError as error:
                say(f"{stopped}; the result so far was not saved: {error}")
        raise SystemExit(exit_status(self._signal))

    def _rescue(self, job: Job) -> Path:
        """Save the result so far, never over a file that exists: that may be a finished one."""
        result, path = job.result, self.output or Path(f"{job.name}.json")
        if not self.output or path.exists():
            path = claim(f"{path.with_suffix('')}-interrupted", path.suffix)
        try:
            self.save(result, path)
        except CbrError:
            path.unlink(missing_ok=True)
            raise
        return path

    def compiling(self) -> None:
        if not self._has_announced:
            self._has_announced = True
            say("compiling inner loops for this machine; this takes a few seconds, once")
