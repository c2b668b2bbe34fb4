"""Applying, evolving and approximating filters, beside their peers: python -m benchmarks.filters"""

import contextlib
import functools
import os
import tempfile
import warnings
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier

import cbrshell as c
from benchmarks.filter_peers import evolve_with_deap, forest
from benchmarks.timing import CBRSHELL, header, process, race, row, run
from cbrshell.filters.learning.evolution import Evolution
from cbrshell.filters.rules.approximation import CYCLES, SAMPLES, mbpn_inputs, two_images
from cbrshell.support.lazy import cv2


def page(megapixels: float) -> np.ndarray:
    side = round(1000 * megapixels**0.5)
    return np.tile(c.cheque(c.texture(c.sample("gravel"), 500, seed=1), seed=1)[0], (-(-side // 500),) * 2)[
        :side, :side
    ].copy()


def applying(default, single, peer) -> None:
    header("megapixels", "default filter, Mpixel/s", "one lookup", "forest", "default / forest", "one lookup / forest")
    for size in (0.25, 4, 40):
        image = page(size)
        rivals = (functools.partial(rival, image) for rival in (default, single, peer))
        speeds = [size / seconds for seconds in race(*rivals, rounds=1 if size > 4 else 3, warm=size < 4)]
        row(size, *speeds, speeds[0] / speeds[2], speeds[1] / speeds[2])


def evolving(image, goal) -> None:
    """A default run of `evolve`, with all its pools and fits, and as many generations of DEAP on one montage."""
    counts, first = {}, Evolution(image, goal, seed=0).boosting.round_at(0)

    def ours():
        job = Evolution(image, goal, seed=0)
        job.advance(job.default_steps)
        counts["ours"] = job.scored

    def deap():
        cv2.setNumThreads(-1)  # OpenCV's own threads are the only way in which DEAP's loop uses more cores
        counts["deap"] = evolve_with_deap(first.montage.evaluate.image, first.scorer, Evolution.default_steps)
        cv2.setNumThreads(1)

    times = race(ours, deap, rounds=3, warm=False)
    speeds = [counts[name] / seconds for name, seconds in zip(("ours", "deap"), times, strict=True)]
    header("evolution", "cbrshell", "DEAP", "ours / DEAP")
    row("new individuals scored a second", *speeds, speeds[0] / speeds[1])


def approximating(matrix) -> None:
    def scikit_learn():
        for image in two_images(matrix.pixels):
            places = np.random.default_rng(0).integers(65536, size=SAMPLES)
            options = {"solver": "sgd", "batch_size": 1, "learning_rate_init": 0.2, "nesterovs_momentum": False}
            net = MLPClassifier([10], "logistic", max_iter=CYCLES, n_iter_no_change=CYCLES, **options)
            with warnings.catch_warnings(action="ignore"):
                net.fit(mbpn_inputs(places), image.ravel()[places]).predict(mbpn_inputs(np.arange(65536)))

    rbf, mbpn = race(lambda: c.approximate(matrix), lambda: c.approximate(matrix, "mbpn"))
    (peer,) = race(scikit_learn, rounds=1, warm=False)
    header("a matrix, with recall", "Unit RBF, ms", "MBPN, ms", "scikit-learn's MLP, ms", "MLP / MBPN")
    row("both images", 1e3 * rbf, 1e3 * mbpn, 1e3 * peer, peer / mbpn)


def on_files(default) -> None:
    c.save(default, "f.json")
    c.save_image(page(100), "large.png")
    c.save_image(np.dstack([page(100)] * 3), "colour.png")
    for count in range(1000):
        c.save_image(page(0.04) if count == 0 else c.load_image("0.png"), f"{count}.png")
    header("cbrshell apply", "seconds", "peak MB")
    batches = {"100 megapixels, grey": ["large.png"], "100 megapixels, colour": ["colour.png"]}
    for name, files in (batches | {"1,000 files of 200x200": [f"{count}.png" for count in range(1000)]}).items():
        command = [*CBRSHELL, "apply", "f.json", *files, "-o", "out"]
        row(name, *race(functools.partial(run, *command), rounds=1, warm=False), process(*command)[1])
    print(f"\nThe saved default filter takes {os.path.getsize('f.json') / 1000:.0f} kB.")


def main() -> None:
    image, goal = c.cheque(c.texture(c.sample("gravel"), 512, seed=0), seed=0)
    default, single = c.learn(image, goal, seed=0), c.evolve(image, goal, seed=0)
    applying(default, single, forest([image], [goal]))
    evolving(image, goal)
    approximating(c.matrix_of(c.raw(single)))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(Path(folder)):
        on_files(default)


if __name__ == "__main__":
    main()
