"""A job of each kind that keeps a checkpoint, and a way to break it off. Golden checkpoints were made from these."""

import os
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import cbrshell as c
from cbrshell.jobs.checkpoints import Checkpoint


def halves(n):
    x = c.uniform(n, 4)
    return x, x[:, 0] > x[:, 1]


def coin_tosses(n):
    return c.uniform(n, 4), c.uniform(n) > 0.5


def judge(x):
    return x[:, 0] > x[:, 1]


def net():
    return c.backprop_net([4, 8, 1], seed=0)


def grass():
    return c.sample("grass")[:48, :60]


def hole():
    return np.pad(np.ones((12, 12), bool), ((18, 18), (24, 24)))


def walks():
    return np.cumsum(c.sample("grass")[:80, :12] / 64 - 2, axis=1)


def features():
    return c.feature_net([1, -1], net(), [4])


# Each is the job, a function for its arguments, its options, and the step at which it is broken off.
JOBS = {
    "train": (c.train, lambda: (net(), halves), {"steps": 60}, 31),
    "features": (c.train, lambda: (features(), halves), {"steps": 60}, 31),
    "competitive": (c.train, lambda: (c.competitive_net(4, 3), halves), {"steps": 20}, 11),
    "cascade": (c.train, lambda: (c.cascade_net(4, seed=0), coin_tosses), {"steps": 5}, 3),
    "reinforce": (c.reinforce, lambda: (net(), halves, judge), {"period": 10, "steps": 60}, 31),
    "create": (c.create, lambda: (c.custom_critic(lambda x: x.mean(1), 9),), {"n": 5}, 9),
    "create-from-net": (c.create, lambda: (net(),), {"n": 5, "target": 0.55}, 3),
    "imitate": (c.imitate, lambda: (walks(),), {"steps": 110}, 77),
    "texture": (c.texture, lambda: (grass(), (50, 40)), {}, 46),
    "fill-hole": (c.fill_hole, lambda: (grass(), hole()), {}, 9),
    "learn": (c.learn, lambda: c.cheque(seed=1), {"lookups": 2, "population": 8, "generations": 26}, 20),
}


def run(name, *clauses, **more):
    job, arguments, options, _ = JOBS[name]
    return job(*arguments(), *clauses, seed=1, **options, **more)


class Crash(Exception):
    pass


def _watched(name, path, crashes):
    """The steps that a run took, and its result. The clause is the same whether it crashes or not, as it must be."""
    seen = []

    def watch(job):
        seen.append(job.steps)
        if os.environ["CRASH_AT"] == str(job.steps):
            raise Crash

    with mock.patch.dict(os.environ, CRASH_AT=str(JOBS[name][-1] * crashes)):
        return seen, run(name, c.every(1, watch), checkpoint=path)


def break_off(name, path):
    """Leave at `path` the checkpoint of a job that crashed."""
    always_due = property(lambda self: 0, lambda self, value: None)
    with mock.patch.object(Checkpoint, "due", always_due, create=True), pytest.raises(Crash):
        _watched(name, path, crashes=True)


def resume(name, path):
    """The result of going on from a checkpoint, which must be taken up where it was broken off."""
    seen, result = _watched(name, path, crashes=False)
    assert seen[0] == JOBS[name][-1]
    return result


def outcome(result):
    """A job's result as numbers from 0 to 1."""
    if getattr(result, "kind", None) == "imitation-critic":
        return result(walks()[:, ::-1])
    if isinstance(result, np.ndarray):
        return np.asarray(result) / (255 if result.dtype == np.uint8 else 1)
    return (
        result.scores(c.cheque(seed=2)[0][20:60, :90]) if result.kind == "filter" else result(c.lps(40).reshape(-1, 4))
    )


def trial(size, seed):
    Path(f"ran-{size}-{seed}").touch()
    return {"mean": float(c.uniform(size).mean()), "pair": (size, "é")}


def sweep(sizes, path):
    return c.sweep(trial, {"size": sizes, "seed": [0, 1]}, results=path, workers=1, seed=1)
