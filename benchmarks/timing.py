"""Measuring on a noisy machine: rivals take turns, and each is given its median."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

CBRSHELL = [str(Path(sys.executable).with_name("cbrshell"))]

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # start-up is timed as users have it


def race(*rivals: Callable[[], object], rounds: int = 5, warm: bool = True) -> list[float]:
    """The median seconds of each rival."""
    times: list[list[float]] = [[] for _ in rivals]
    for _ in range(rounds + warm):
        for rival, own in zip(rivals, times, strict=True):
            started = time.perf_counter()
            rival()
            own.append(time.perf_counter() - started)
    return [statistics.median(own[warm:]) for own in times]


def process(*words: object, **variables: str) -> tuple[str, float]:
    """Run a command; return its output and its peak memory in MB."""
    # Through a small go-between, because a child's peak would start from the size of this process.
    go_between = (
        "import resource, subprocess, sys; status = subprocess.call(sys.argv[1:]);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
    )
    *lines, peak = run(sys.executable, "-S", "-c", go_between, *words, **variables).splitlines()
    return "\n".join(lines), int(peak) / 1024


def run(*words: object, **variables: str) -> str:
    command = list(map(str, words))
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=os.environ | variables)
    if done.returncode:
        sys.exit(f"{' '.join(command)[-300:]} failed:\n{done.stderr}")
    return done.stdout


def row(*cells: object) -> None:
    """Print a row of a Markdown table."""
    print("| " + " | ".join(_cell(cell) for cell in cells) + " |", flush=True)


def _cell(value: object) -> str:
    return (f"{value:,.0f}" if value >= 100 else f"{value:.3g}") if isinstance(value, float) else str(value)


def header(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")
