"""The progress bar, with its sparkline."""

import math
import os
import sys
import time
from typing import Any, TextIO

from cbrshell.jobs.driver import CLOCK_TICK, Run

DELAY = 0.25  # seconds before the bar appears, so that a short job shows none
REFRESH = 0.1  # seconds between drawings
GAUGE_WIDTH = 16  # columns that fill as the budget is spent
SPARKLINE_WIDTH = 20  # columns, at most
NARROW = 70  # columns; a terminal with fewer gets no gauge
_BARS = "▁▂▃▄▅▆▇█"


def sparkline(values: list[float], width: int) -> str:
    """The whole history in at most `width` characters; on a log scale if it spans more than a decade."""
    picked = values
    if len(values) > width:
        picked = [values[round(at * (len(values) - 1) / (width - 1))] for at in range(width)]
    if picked and 0 < 10 * min(picked) < max(picked):
        picked = [math.log(value) for value in picked]
    low, high = min(picked, default=0), max(picked, default=0)
    tallest = len(_BARS) - 1
    return "".join(_BARS[round(tallest * (value - low) / (high - low or 1))] for value in picked)


def status_line(run: Run, history: list[float], width: int) -> str:
    job, elapsed = run.job, time.perf_counter() - run.started
    total = min(run.steps, math.inf if job.total is None else job.total)
    parts = [f"{job.name} {job.steps:,}" + (f"/{total:,}" if total < math.inf else "")]
    if width >= NARROW and min(total, run.seconds) < math.inf:
        spent = max(job.steps / max(total, 1), elapsed / max(run.seconds, CLOCK_TICK))
        filled = min(GAUGE_WIDTH, int(GAUGE_WIDTH * spent))
        parts.append("━" * filled + "╌" * (GAUGE_WIDTH - filled))
    parts.append(f"{elapsed:.0f}s")
    if history:
        parts += [f"{job.measure} {history[-1]:.4g}", sparkline(history, max(2, min(SPARKLINE_WIDTH, width // 5)))]
    return " ".join(parts)[: width - 1]


class _Erasing:
    """Stands in for stdout or stderr while the bar is up, so that other output erases it first."""

    def __init__(self, stream: TextIO, bar: "ProgressBar") -> None:
        self._stream, self._bar = stream, bar

    def write(self, text: str) -> int:
        self._bar.erase()
        if text and self._stream.isatty():
            self._bar.line_is_free = text.endswith("\n")
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class ProgressBar:
    def __init__(self, run: Run) -> None:
        self.run, self.due = run, run.started + run.elapsed + DELAY
        self.history: list[float] = []
        self.is_drawn, self.line_is_free = False, True
        self._streams: tuple[TextIO, TextIO] | None = None

    def update(self) -> None:
        now = time.perf_counter()
        if now < self.due:
            return
        self.due = now + REFRESH
        value = getattr(self.run.job, self.run.job.measure, None)
        if value is not None and math.isfinite(value):
            self.history.append(float(value))
        if self._streams is None:
            self._streams = sys.stdout, sys.stderr
            sys.stdout, sys.stderr = _Erasing(sys.stdout, self), _Erasing(sys.stderr, self)
        if self.line_is_free:
            terminal = self._streams[1]
            width = os.get_terminal_size(terminal.fileno()).columns or 80
            terminal.write(f"\r{status_line(self.run, self.history, width)}\x1b[K")
            terminal.flush()
            self.is_drawn = True

    def erase(self) -> None:
        if self.is_drawn and self._streams:
            self._streams[1].write("\r\x1b[K")
            self._streams[1].flush()
            self.is_drawn = False

    def put_away(self) -> None:
        self.erase()
        if self._streams:
            (sys.stdout, sys.stderr), self._streams = self._streams, None
