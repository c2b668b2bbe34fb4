"""What more classes, channels and slices cost: python -m benchmarks.classes [--earlier CHECKOUT]"""

import argparse
import contextlib
import functools
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile

import cbrshell as c
from benchmarks.timing import CBRSHELL, header, process, race, row, run
from cbrshell.support.lazy import cv2

SLICE = 1024  # pixels on a side, of 16 bits: 2 MiB


def grains(classes: int, side: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Grains about 50 pixels wide, each of a class with its own grey level and roughness."""
    rng = np.random.default_rng(seed)
    centres = rng.random((side, side)) < 1 / 50**2
    _, nearest = cv2.distanceTransformWithLabels((~centres).view(np.uint8), cv2.DIST_L2, 3)
    labels = (rng.permutation(nearest.max() + 1) % classes).astype(np.uint8)[nearest]
    levels, roughness = np.linspace(70, 180, classes), np.resize([8, 16, 28], classes)
    return rng.normal(levels[labels], roughness[labels]).clip(0, 255).astype(np.uint8), labels


def many_classes() -> None:
    counts = (2, 3, 5, 12, 32)
    examples = {count: grains(count, 768, 0) for count in counts}
    filters = {}

    def learn(count):
        filters[count] = c.learn(*examples[count], seed=0)

    c.evolve(*examples[3], generations=1)  # loads the kernels
    learning = race(*(functools.partial(learn, count) for count in counts), rounds=1, warm=False)
    unseen = {count: grains(count, 2000, 1) for count in counts}
    applying = race(*(functools.partial(filters[count], unseen[count][0]) for count in counts))
    header("classes", "lookups", "F-measure", "s to learn", "ms a megapixel")
    for count, learned, applied in zip(counts, learning, applying, strict=True):
        one, (image, labels) = filters[count], unseen[count]
        row(count, len(one.lookups), c.f_measure(one(image), labels), learned, 250 * applied)


def many_channels() -> None:
    image, labels = grains(2, 768, 0)
    header("channels, of which one tells", "s to learn")
    for count in (1, 5, 16):
        others = np.random.default_rng(0).integers(256, size=(*image.shape, count - 1), dtype=np.uint8)
        row(count, *race(functools.partial(c.learn, np.dstack([others, image]), labels, seed=0), rounds=1, warm=False))


def stacks() -> None:
    image, labels = grains(2, SLICE, 0)
    deep = image * np.uint16(16)
    c.save(c.evolve(deep, labels, generations=8, seed=0), "deep.json")
    header("stack through one lookup", "slices", "seconds", "ms a slice", "peak MB")
    for count in (128, 512, 2048):
        slices = (np.roll(deep, index, 0) for index in range(count))
        shape = (count, SLICE, SLICE)
        tifffile.imwrite("in.ome.tif", slices, shape=shape, dtype="u2", bigtiff=True, metadata={"axes": "ZYX"})
        started = time.perf_counter()
        _, peak = process(*CBRSHELL, "apply", "deep.json", "in.ome.tif", "-o", "out")
        seconds = time.perf_counter() - started
        row(f"{count / 512:g} GiB", count, seconds, 1e3 * seconds / count, peak)


def beside_earlier(checkout: Path) -> None:
    image, goal = c.cheque(c.texture(c.sample("gravel"), 512, seed=0), seed=0)
    c.save(image, "image.png"), c.save(goal, "goal.png"), c.save(np.tile(image, (8, 8)), "large.png")
    places = {"now": Path(c.__file__).parents[1], "earlier": checkout}
    commands = {
        "learn": lambda name: ("learn", "image.png", "goal.png", "-o", f"{name}.json"),
        "apply, 17 megapixels": lambda name: ("apply", "earlier.json", "large.png", "-o", name),
    }
    header("two grey classes", "s", "earlier", "ratio")
    for title, words in commands.items():
        rivals = (
            functools.partial(run, sys.executable, "-m", "cbrshell", *words(name), PYTHONPATH=str(places[name]))
            for name in places
        )
        now, earlier = race(*rivals, rounds=3)
        row(title, now, earlier, now / earlier)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", type=lambda path: Path(path).resolve(), help="a checkout to compare with")
    earlier = parser.parse_args().earlier
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if earlier:
            beside_earlier(earlier)
        many_classes()
        many_channels()
        stacks()


if __name__ == "__main__":
    main()
