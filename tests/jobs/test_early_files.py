"""Checkpoints and results files that an earlier cbrshell, or another Python, has made."""

import dis

import numpy as np
import pytest

import cbrshell as c
from cbrshell.images.depth import as_grey
from cbrshell.images.scaling import Scaling
from cbrshell.jobs.checkpoints import data_digest
from cbrshell.storage import documents
from tests.jobs.test_reach import hy
from tests.unfinished import halves, net


def rewrite(change):
    saved = documents.read("state")[1]
    change(saved)
    documents.write(saved, "state", "checkpoint")


def make_early(without=(), **inputs):
    def change(saved):
        del saved["code"]
        saved["inputs"] |= {name: data_digest(value) for name, value in inputs.items()}
        saved["settings"] = {name: value for name, value in saved["settings"].items() if name not in without}

    rewrite(change)


def test_a_generator_that_the_program_had_seeded_goes_on():
    def noisy(n):
        return np.random.rand(n, 4), 1

    def run(seed):
        np.random.seed(seed)
        return c.train(net(), noisy, steps=3, batch=5, seed=1, checkpoint="state")

    run(3)
    make_early(patterns=[np.random.RandomState(3).rand(5, 4).astype(np.float32), np.ones((5, 1), np.float32)])
    with pytest.raises(c.CbrError, match="the patterns differed"):
        run(4)
    assert run(3).age == 3


def test_learning_goes_on_where_channels_had_one_scaling():
    page, goal = (one[:80, :120] for one in c.cheque())
    image = page[..., None] * np.array([250, 100, 10], np.uint16)
    options = {"generations": 2, "population": 4, "seed": 1, "checkpoint": "state"}
    c.evolve(image, goal, **options)
    make_early(images=[as_grey(Scaling.suiting([image]).apply(image))])
    with pytest.raises(c.CbrError, match="the images differed"):
        c.evolve(image[::-1], goal, **options)
    c.evolve(image, goal, **options)


def test_a_setting_that_was_not_noted_is_no_difference():
    c.train(net(), halves, steps=3, batch=5, seed=1, checkpoint="state")
    make_early(without=["batch"])
    assert c.train(net(), halves, steps=4, batch=5, seed=1, checkpoint="state").age == 4


def test_another_python_is_named_in_place_of_the_users_code():
    c.train(net(), halves, c.every(1, lambda job: 1), steps=3, seed=1, checkpoint="state")
    rewrite(lambda saved: saved.update(python="3.9"))
    with pytest.raises(c.CbrError, match=r"another run: Python was 3.9 and is now 3.\d+, which [\w ]+\. Delete"):
        c.train(net(), halves, c.every(1, lambda job: 2), steps=3, seed=1, checkpoint="state")
    c.train(net(), halves, c.every(1, lambda job: 1), steps=4, seed=1, checkpoint="state")


def test_clauses_compile_to_the_code_by_which_early_results_files_know_a_trial():
    now = hy("(defn f [] (train a b (every 5 (print job)) (until (g job))))")
    then = """(defn f []
      (with [run (.start (. hy I cbrshell train) a b (hy.I.cbrshell.every 5) (hy.I.cbrshell.until))]
        (for [due run]
          (try (let [job run.job] (cond (= due 0) (print job) (= due 1) (.stop run (g job))))
            (except [error Exception] (.failed run error)))))
      run.result)"""
    then = hy(" ".join(then.split()))  # on one line too, since Python fuses instructions only within a line
    steps = [[(one.opname, one.arg) for one in dis.get_instructions(function)] for function in (now, then)]
    assert steps[0] == steps[1] and now.__code__.co_names == then.__code__.co_names
