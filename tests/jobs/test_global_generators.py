"""Seeds reach `np.random` and `random`."""

import random

import numpy as np
import pytest

import cbrshell as c
from cbrshell.jobs.global_generators import OWNER, Borrower
from cbrshell.support.attributes import Guarded
from tests.helpers import hy
from tests.unfinished import halves, net


def draw():
    return np.random.randn() + random.gauss()  # each keeps a second number back, which is part of its state


def noisy(n):
    return np.random.rand(n, 4) + draw(), random.random()


def training(*clauses, **options):
    return c.train(net(), noisy, *clauses, **options).parameters


def judging(*clauses, **options):
    return c.reinforce(net(), halves, lambda x: np.random.rand(len(x)), *clauses, period=3, **options).parameters


def walking(*clauses, **options):
    class Walk(c.Job):
        kept, result = ("result",), 0.0

        def step(self):
            self.result += draw()

    return c.run_job(Walk(options.pop("seed")), *clauses, **options)


@pytest.mark.parametrize("run", [training, judging, walking])
def test_a_jobs_seed_decides_whether_it_is_watched_or_resumed(run, monkeypatch):
    monkeypatch.setattr(Guarded, "is_extended", False)
    np.random.seed(5), random.seed(5)
    expected = [draw(), draw()]
    np.random.seed(5), random.seed(5)
    before, alone = draw(), run(steps=12, seed=1)
    assert [before, draw()] == expected

    seen = []
    watching = c.every(2, lambda job: seen.append(draw() + training(steps=1).sum()))
    np.testing.assert_array_equal(run(watching, steps=12, seed=1), alone)
    run(watching, steps=7, seed=1, checkpoint="state")
    np.testing.assert_array_equal(run(watching, steps=12, seed=1, checkpoint="state"), alone)
    assert seen[:6] == seen[6:] and len(set(seen)) == 6
    assert not np.array_equal(run(steps=12, seed=2), alone)


def test_borrowers_that_take_turns_each_draw_as_if_alone():
    rng, borrowers = random.Random(0), [Borrower(seed) for seed in range(3)]
    alone = [{np.random: np.random.RandomState(seed), random: random.Random(seed)} for seed in range(3)]
    draws = [(np.random, "rand"), (np.random, "randn"), (random, "random"), (random, "gauss")]
    for _ in range(2000):
        turn = rng.randrange(3)
        borrowers[turn].borrow()
        for module, name in rng.choices(draws, k=rng.random() < 0.3):
            assert getattr(module, name)() == getattr(alone[turn][module], name)()
    OWNER.borrow()


def test_a_script_starts_from_seed_0_and_can_choose_another():
    draws = "(print (np.random.rand) (random.random))"
    lines = hy(
        f"(import random) {draws} (seed 7) {draws} (seed (** 2 70)) {draws} (seed (** 2 70)) {draws}"
    ).splitlines()
    assert lines[:2] == [f"{np.random.RandomState(n).rand()} {random.Random(n).random()}" for n in (0, 7)]
    assert lines[2] == lines[3] != lines[1]
