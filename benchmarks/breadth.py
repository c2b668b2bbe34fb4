"""Every feature at a tenth of a usual size, that size, and ten times it: python -m benchmarks.breadth [WORD]

Each case runs in a process of its own, for its peak memory. Python and Hy take turns there, warm.
"""

import contextlib
import functools
import json
import sys
import tempfile
import warnings
from pathlib import Path

from prompt_toolkit.document import Document

import cbrshell as c
from benchmarks import processes
from benchmarks.features import FEATURES
from benchmarks.timing import CBRSHELL, header, process, race, row, run
from cbrshell.shell.line_editor import HyCompleter
from cbrshell.shell.session import Session


def measure(name: str, size: int, folder: str) -> list[float | None]:
    """Seconds through Python, through Hy, for the floor, and through the command line."""
    feature, session, filter_path = FEATURES[name], Session.main(), str(Path(folder, "default.json"))
    names, completer = session.names, HyCompleter(session)
    names |= {"n": size, "FILTER": filter_path, "every": c.every}
    names["complete"] = lambda text: list(completer.get_completions(Document(text), None))
    warnings.simplefilter("ignore")
    with contextlib.chdir(folder):
        exec(feature.setup, names)
        python, floor = (eval(f"lambda: {code}", names) for code in (feature.python, feature.floor[1]))
        hy = session.run(f"(fn [] {feature.hy})", "<benchmark>")
        rounds = int(min(max(0.5 / race(python, rounds=1)[0], 2), 50))
        times: list[float | None] = [*race(python, hy, rounds=rounds, warm=False), *race(floor, rounds=3)]
        words = feature.command.replace("FILTER", filter_path).replace("SIDE", str(int(size**0.5))).split()
        return times + (race(functools.partial(run, *CBRSHELL, *words), rounds=1, warm=False) if words else [None])


def main(word: str = "") -> None:
    with tempfile.TemporaryDirectory() as folder:
        c.save(c.learn(*c.cheque(seed=0), seed=0), Path(folder, "default.json"))
        header(
            "feature",
            "usual size",
            "ms: small",
            "usual",
            "10x",
            "Hy / Python",
            "command line, 10x",
            "MB, 10x",
            "ms of the floor, 10x",
        )
        for name, feature in FEATURES.items():
            if word in name:
                sizes = max(feature.usual // 10, 1), feature.usual, feature.usual * 10
                runs = [process(sys.executable, "-m", "benchmarks.breadth", name, size, folder) for size in sizes]
                python, hy, floor, command = zip(*(json.loads(output) for output, _ in runs), strict=True)
                ratio = sorted(b / a for a, b in zip(python, hy, strict=True))[1]
                figures = [
                    *(1e3 * seconds for seconds in python),
                    ratio,
                    1e3 * command[2] if command[2] else "",
                    runs[2][1],
                ]
                row(name, f"{feature.usual:,} {feature.unit}", *figures, f"{1e3 * floor[2]:.3g}: {feature.floor[0]}")
        if not word:
            with contextlib.chdir(folder):
                processes.starting()
                processes.compiling()


if __name__ == "__main__":
    if len(sys.argv) == 4:
        print(json.dumps(measure(sys.argv[1], int(sys.argv[2]), sys.argv[3])))
    else:
        main(*sys.argv[1:])
