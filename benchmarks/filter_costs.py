"""What filters cost on real tasks, beside a forest and a U-Net: python -m benchmarks.filter_costs FOLDER

FOLDER is as for `quality`. The U-Net's work does not depend on the task, so it learns only the first.
"""

import argparse
import functools
import tempfile
import time
from pathlib import Path

import numpy as np

import cbrshell as c
from benchmarks.filter_peers import forest
from benchmarks.quality import mean_f, read
from benchmarks.timing import header, race, row
from benchmarks.unet_peer import unet

SIDE = 1024  # of the image that is filtered
FIRST_GENERATIONS = 16


def timed(function):
    """Its value, its seconds, and those of all processors together."""
    clock, processor = time.perf_counter(), time.process_time()
    return function(), time.perf_counter() - clock, time.process_time() - processor


def kilobytes(one) -> float:
    with tempfile.TemporaryDirectory() as folder:
        c.save(one, Path(folder, "f.json"))
        return Path(folder, "f.json").stat().st_size / 1000


def of_one_size(image):
    return np.pad(
        image[:SIDE, :SIDE],
        [(0, max(SIDE - side, 0)) for side in image.shape[:2]] + [(0, 0)] * (image.ndim - 2),
        "symmetric",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folders = sorted(path for path in parser.parse_args().folder.iterdir() if path.is_dir())
    lesson = read(folders[0] / "train")
    unet(*lesson, steps=10), c.learn(*lesson, lookups=1, net=True, generations=24)  # these load what the others need
    deep, seconds, deep_work = timed(functools.partial(unet, *lesson))
    score = mean_f(deep, *read(folders[0] / "test"))
    print(
        f"The U-Net learns {folders[0].name} to {score:.3f} in {seconds:.1f} s, and {deep_work:.1f} processor seconds."
    )
    learning = "first filter, s", "its F", "learn, s", "processor time / U-Net's", "kB"
    header("task", *learning, "ms a megapixel", "forest / ours", "U-Net / ours", "forest / one lookup")
    for folder in folders:
        lesson, test = read(folder / "train"), read(folder / "test")
        first, soon, _ = timed(functools.partial(c.learn, *lesson, generations=FIRST_GENERATIONS, seed=0))
        ours, seconds, work = timed(functools.partial(c.learn, *lesson, seed=0))
        image, single = of_one_size(test[0][0]), c.evolve(*lesson, generations=32, seed=0)
        own, alone = race(functools.partial(ours, image), functools.partial(single, image), rounds=7)
        trees, net = race(functools.partial(forest(*lesson), image), functools.partial(deep, image), rounds=1)
        applying = 1e9 * own / SIDE**2, trees / own, net / own, trees / alone
        row(folder.name, soon, mean_f(first, *test), seconds, work / deep_work, kilobytes(ours), *applying)


if __name__ == "__main__":
    main()
