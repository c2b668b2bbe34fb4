"""The time and memory of `imitate`, from process start: python -m benchmarks.imitation [EXAMPLES.npy...]"""

import contextlib
import functools
import sys
import tempfile
from pathlib import Path

import numpy as np

import cbrshell as c
from benchmarks.timing import CBRSHELL, header, process, race, row, run

FIRST_LOOK = '(show (create (imitate "examples.npy" :steps 100) :n 16) :to "drafts.png")'


def grey_flowers(count: int, side: int) -> np.ndarray:
    picks = np.arange(side) * 16 // side
    return c.flowers(count, seed=0)[:, picks[:, None], picks, 1]


def made_up() -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    table = rng.normal(size=(1000, 12)).cumsum(1) * 10 ** rng.uniform(-2, 4, 12)
    return {
        "table": table,
        "curves": rng.normal(size=(300, 100, 3)).cumsum(1).astype(np.float32),
        "flowers": c.flowers(300, seed=0),
        "large flowers": grey_flowers(1000, 64),
    }


def timed(*words: object, rounds: int = 3) -> float:
    return race(functools.partial(run, *CBRSHELL, *words), rounds=rounds, warm=False)[0]


def measure(name: str, examples: np.ndarray) -> None:
    np.save("examples.npy", examples)
    whole = timed("imitate", "examples.npy", "-o", "made.npy", "-n", 500, "--save-critic", "critic.json", rounds=1)
    again, first_look = timed("imitate", "critic.json", "-o", "made.npy", "-n", 500), timed("-c", FIRST_LOOK)
    shape, steps = "x".join(map(str, examples.shape[1:])), c.load("critic.json").provenance[0]["steps"]
    row(name, f"{len(examples):,} of {shape}", f"{steps:,}", whole, first_look, again)


def memory() -> None:
    few, rng = grey_flowers(2000, 28), np.random.default_rng(0)
    examples = few[rng.integers(len(few), size=100_000)] ^ rng.integers(4, size=(100_000, 28, 28), dtype=np.uint8)
    for dtype in (np.uint8, np.float32, np.float64):
        np.save("many.npy", examples.astype(dtype))
        peak = process(*CBRSHELL, "imitate", "many.npy", "-o", "made.npy", "-n", 500, "--steps", 120)[1]
        print(f"100,000 examples of 28x28 in {dtype.__name__}: {peak:.0f} MB")


def main(*paths: str) -> None:
    sets = {Path(path).stem: np.load(path) for path in paths} or made_up()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        run(*CBRSHELL, "-c", "(imitate (flowers 20) :steps 1)")  # so that the kernels are compiled
        header("set", "examples", "steps", "s: learn and create 500", "a first sheet", "500 from a saved critic")
        for name, examples in sets.items():
            measure(name, examples)
        if not paths:
            memory()


if __name__ == "__main__":
    main(*sys.argv[1:])
