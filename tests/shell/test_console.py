import os
import signal
import sys
import time
from pathlib import Path

import pytest

import cbrshell as c
from cbrshell.jobs.hosts import hosting
from cbrshell.shell.console import Console
from cbrshell.shell.progress import ProgressBar


class Counter(c.Job):
    result = property(lambda self: c.patterns([[self.steps]], [0]))

    def step(self):
        pass


def signalled(console, number):
    """A clause in which the signal comes after the first step."""
    return c.every(1, lambda job: job.steps == 1 and console._on_signal(number, None))


def test_an_interrupted_result_never_replaces_a_file():
    console = Console()
    console.output = Path("out.json")
    console.output.write_text("finished")
    with hosting(console), pytest.raises(SystemExit, match="143"):
        c.run_job(Counter(), signalled(console, signal.SIGTERM), steps=9)
    (rescued,) = Path().glob("out-interrupted*.json")
    assert console.output.read_text() == "finished" and c.load(rescued).inputs.tolist() == [[1]]


def test_time_at_the_break_prompt_is_not_taken_from_the_budget(monkeypatch):
    console, clock = Console(), [0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[-1])
    console.take_a_break = lambda run, error: clock.append(100)
    job = Counter()
    with hosting(console):
        c.run_job(job, signalled(console, signal.SIGINT), steps=9, seconds=10)
    assert clock == [0, 100] and job.steps == 9


def test_other_output_erases_the_progress_bar_first(monkeypatch):
    screen, device = os.openpty()
    with open(screen, "rb", buffering=0) as shown, open(device, "w", encoding="utf-8") as terminal:
        with monkeypatch.context() as patch, c.run_job.start(Counter(), steps=9) as run:
            patch.setattr(sys, "stdout", terminal)
            patch.setattr(sys, "stderr", terminal)
            bar = ProgressBar(run)
            bar.due = 0
            bar.update()
            print("hello", flush=True)
            bar.put_away()
            assert sys.stdout is sys.stderr is terminal
        drawn = b""
        while b"hello" not in drawn:
            drawn += shown.read(999)
    assert drawn.startswith(b"\rjob 0/9") and b"\r\x1b[Khello" in drawn
