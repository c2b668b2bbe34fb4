"""Write the golden files of the present format version, once, when that version is introduced.

python -m tests.make_golden
"""

import contextlib
import tempfile
from pathlib import Path

import numpy as np

import cbrshell as c
from cbrshell.filters.learning.training.teaching import with_net
from cbrshell.filters.trees import IMAGE as IMAGE_TREE
from cbrshell.jobs.table import Table
from cbrshell.storage import documents

from . import unfinished
from .filters.shared import random_net

GOLDEN = Path(__file__).resolve().with_name("golden")
IMAGE = c.sample("gravel")[:24, :24]
COLOURED = np.dstack([c.sample("gravel")[top : top + 72, :72] for top in (0, 4, 9)])
STAINS = np.dstack([IMAGE * np.uint16(3), IMAGE.T * np.uint16(40)])


def filter_with_net():
    lookups = [(IMAGE_TREE, IMAGE_TREE, c.derive_matrix(IMAGE, IMAGE, IMAGE > 128))]
    return c.Filter(with_net(c.Filter(lookups).lookups), nets=[random_net("colour", 2)], shrink=2, pixel_size=2.5e-7)


def one_of_each():
    c.seed(0)
    data = c.patterns([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    large = c.patterns(data.inputs * 40, data.targets)
    x, y = np.ogrid[:256, :256]
    plain = c.make_filter(
        lambda image: c.lookup(c.blur(image, 3), c.black_hat(image, 5), np.hypot(x - 110, y - 20) < 40)
    )
    return {
        "patterns": data,
        "backprop-net": c.train(c.backprop_net([2, 4, 1], "tanh"), data, steps=50),
        "cascade-net": c.train(c.cascade_net(2), data),
        "competitive-net": c.train(c.competitive_net(2, 2), data, steps=5),
        "feature-net": c.train(c.feature_net([1, -1], c.backprop_net([2, 1]), [2]), data, steps=5),
        "convolutional-net": c.train(c.backprop_net([[2], c.convolution(3, 3), c.pooling(), 1]), large, steps=5),
        "imitation-critic": c.imitate(unfinished.walks(), steps=30),
        "unit-rbf": c.unit_rbf(x < y, 100),
        "filter": c.evolve(*c.cheque(), generations=2, population=4),
        "filter-of-classes": c.evolve(STAINS, IMAGE // 86, generations=2, population=4, channels=["a", "b"]),
        "filter-with-net": filter_with_net(),
        "matrix": c.approximate(c.matrix_of(plain), "mbpn", steps=20),
        "rules": c.rules(c.shift(c.approximate(plain, steps=200), IMAGE, IMAGE // 2)),
        "texture-critic": c.texture_critic(IMAGE),
        "table": Table([{"a": 1, "result": (0.5, "x")}, {"a": 2, "result": None, "error": "E"}], ["a"]),
        "data": {"array": np.arange(6.0).reshape(2, 3), 3: [float("inf"), None, "é"]},
    }


def behaviour(kind, value):
    """What a loaded thing must go on doing."""
    if kind.endswith(("net", "rbf")):
        return value(c.lps(5))
    does = {
        "patterns": lambda: np.column_stack([value.inputs, value.targets]),
        "imitation-critic": lambda: value(unfinished.walks()[:5] + np.sin(np.arange(12)) / 4),
        "filter": lambda: value.scores(IMAGE),
        "filter-with-net": lambda: value.scores(COLOURED),
        "filter-of-classes": lambda: value.scores(STAINS),
        "matrix": lambda: value.model.first(np.eye(4)) + value.pixels.mean(),
        "texture-critic": lambda: value.units(0).strips[::50],
    }
    return does[kind]() if kind in does else np.frombuffer(repr(value).encode(), np.uint8)


def write_things(folder):
    things = one_of_each()
    for kind, value in things.items():
        c.save(value, folder / f"{kind}.json")
    np.savez_compressed(folder / "behaviour.npz", **{kind: behaviour(kind, value) for kind, value in things.items()})


def write_unfinished_jobs(folder):
    for name in unfinished.JOBS:
        unfinished.break_off(name, folder / f"{name}.checkpoint")
    outcomes = {name: unfinished.outcome(unfinished.run(name)).astype(np.float32) for name in unfinished.JOBS}
    np.savez_compressed(folder / "outcomes.npz", **outcomes)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        unfinished.sweep([3], folder / "results.jsonl")


if __name__ == "__main__":
    folder = GOLDEN / str(documents.FORMAT)
    folder.mkdir(parents=True)
    write_things(folder)
    write_unfinished_jobs(folder)
