"""F-measures on images that were not learned from: python -m benchmarks.quality FOLDER [--enlarged] [--claims]

FOLDER holds a folder for each task, with train/images, train/goals, test/images and test/goals. An image and its
goal have the same name. Goals in train/strokes, if there are any, are tried too.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import cbrshell as c
from benchmarks.filter_peers import forest, sauvola
from benchmarks.timing import header, race, row
from benchmarks.unet_peer import unet
from cbrshell.filters.matrix import GREY
from cbrshell.images.goals import read_examples, with_paint
from cbrshell.support.lazy import cv2


def read(folder: Path, goals: str = "goals"):
    examples = read_examples([folder / "images", folder / goals])
    return examples.images, [with_paint(goal, examples.paint) for goal in examples.goals]


def mean_f(apply, images, goals) -> float:
    return float(np.mean([c.f_measure(apply(image), goal) for image, goal in zip(images, goals, strict=True)]))


def beside_peers(folders, seeds) -> None:
    header("task", "examples", "cbrshell", "expected at least", "seconds", "forest", "Sauvola", "U-Net")
    for folder in folders:
        (images, goals), test = read(folder / "train"), read(folder / "test")
        lessons = {1: (images[:1], goals[:1]), len(images): (images, goals)}
        if (folder / "train" / "strokes").is_dir():
            lessons["strokes"] = read(folder / "train", "strokes")
        for name, lesson in lessons.items():
            started = time.perf_counter()
            ours = [c.learn(*lesson, seed=seed) for seed in seeds]
            seconds = (time.perf_counter() - started) / len(seeds)
            found = float(np.mean([mean_f(one, *test) for one in ours]))
            expected = float(np.mean([one.expected["range"][0] for one in ours])) if ours[0].estimate else ""
            untrained = mean_f(sauvola, *test) if ours[0].classes == 2 else ""
            trees, deep = (mean_f(peer(*lesson), *test) for peer in (forest, unet))
            row(folder.name, name, found, expected, seconds, trees, untrained, deep)


def enlarged(images, goals, factor: int):
    larger = [cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC) for image in images]
    return larger, [with_paint(goal.repeat(factor, 0).repeat(factor, 1), goal.paint) for goal in goals]


def at_other_sizes(folders, seeds) -> None:
    header("task", "as it is", "enlarged twice", "four times")
    for folder in folders:
        sizes = [[enlarged(*read(folder / part), factor) for part in ("train", "test")] for factor in (1, 2, 4)]
        row(folder.name, *(np.mean([mean_f(c.learn(*own, seed=seed), *test) for seed in seeds]) for own, test in sizes))


def agreement(one, seen) -> float:
    """The share of the seen cells that keep their class, as the mean of the two classes."""
    cells = c.matrix_of(one).pixels
    return float(np.mean([(cells[seen < GREY] < GREY).mean(), (cells[seen > GREY] > GREY).mean()]))


def approximations(tasks, runs) -> None:
    header("task", "matrix", "agreement", "ms", "F-measure")
    for name, (_, test) in tasks.items():
        ways = {"raw": c.raw, "MBPN": lambda f: c.approximate(c.raw(f), "mbpn")}
        ways |= {"MBPN, cleaned": lambda f: c.approximate(c.raw(f), "mbpn", clean=True)}
        ways |= {"Unit RBF": lambda f: c.approximate(c.raw(f)), "smoothed": lambda f: f}
        ways |= {"smoothed, MBPN": lambda f: c.approximate(f, "mbpn"), "smoothed, Unit RBF": c.approximate}
        for way, make in ways.items():
            figures = [
                (
                    agreement(make(f), c.matrix_of(f).seen),
                    1e3 * race(lambda f=f, make=make: make(f), rounds=1)[0],
                    mean_f(make(f), *test),
                )
                for f in runs[name]
            ]
            row(name, way, *np.mean(figures, axis=0).round(2))


def proposals(tasks, runs) -> None:
    header("task", "rules", "30% darker", "shifted", "runs, mean", "fused", "relaxed, inside")
    for name, ((images, goals), test) in tasks.items():
        dark = [c.relight(image, 0.7) for image in test[0]], test[1]
        plain = [c.approximate(c.evolve(images, goals, vary=0, seed=seed)) for seed in range(len(runs[name]))]
        shifted = [c.shift(one, images[0], c.relight(images[0], 0.7)) for one in plain]
        groups = ((plain, test), (plain, dark), (shifted, dark), (runs[name], test), ([c.fuse(runs[name])], test))
        inside = [(one.scores(c.relax(one, seed=0)) < 0.5).mean() for one in map(c.approximate, runs[name])]
        row(name, *(np.mean([mean_f(one, *data) for one in group]) for group, data in groups), min(inside))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--claims", action="store_true", help="test the 2D-Lookup paper's claims instead")
    parser.add_argument("--enlarged", action="store_true", help="compare each task with enlarged copies of it instead")
    options = parser.parse_args()
    folders = sorted(path for path in options.folder.iterdir() if path.is_dir())
    if options.enlarged:
        return at_other_sizes(folders, range(options.seeds))
    if not options.claims:
        return beside_peers(folders, range(options.seeds))
    tasks = {task.name: (read(task / "train"), read(task / "test")) for task in folders}
    runs = {name: [c.evolve(*train, seed=seed) for seed in range(options.seeds)] for name, (train, _) in tasks.items()}
    approximations(tasks, runs)
    proposals(tasks, runs)


if __name__ == "__main__":
    main()
