"""Setting things on a job: what may be set works, is recorded and replays, and the rest is refused."""

import json
import os
import platform
import random
import socket
from functools import partial

import numpy as np
import pytest

import cbrshell as c
from cbrshell.jobs.checkpoints import fingerprint
from tests.unfinished import halves, judge, net, walks


def setting(**values):
    return lambda job: [setattr(job, name, value) for name, value in values.items()]


def steering(plan):
    return c.every(1, lambda job: setting(**plan.get(job.steps, {}))(job))


TRAINING = {"rate": [0.02, 0.005], "momentum": [0.5, 0], "optimizer": ["sgd", "adam"], "batch": [3, 8]}
JOBS = {
    "train": (lambda *more, **options: c.train(net(), halves, *more, **options), TRAINING),
    "reinforce": (
        lambda *more, **options: c.reinforce(net(), halves, judge, *more, **options),
        TRAINING | {"period": [4, 7], "n": [2, 5]},
    ),
    "create": (
        lambda *more, **options: c.create(c.custom_critic(lambda x: x.mean(1), 9), *more, **options),
        {"pace": [0.001, 0.005], "tolerance": [0.02], "restarts": [1]},
    ),
    "imitate": (lambda *more, **options: c.imitate(walks(), *more, **options), {"rate": [0.02], "batch": [4, 9]}),
}


@pytest.mark.filterwarnings("ignore::cbrshell.CbrWarning")
@pytest.mark.parametrize("name", JOBS)
def test_a_steered_run_replays_from_its_record_though_it_was_resumed(name):
    (run, choices), rng = JOBS[name], random.Random(0)
    plan = {step: {key: rng.choice(values)} for step, (key, values) in enumerate([*choices.items()] * 2, 5)}
    clause = steering(plan)
    run(clause, steps=8, seed=1, checkpoint="state")
    c.save(run(clause, steps=20, seed=1, checkpoint="state"), "made.json")
    made = c.load("made.json")
    record = made.provenance[-1]
    options = {key: record[key] for key in ("steps", "seed", *choices)}
    again = run(c.every(1, lambda job: job.replay(record)), **options)
    assert fingerprint(again) == fingerprint(made) != fingerprint(run(**options))
    assert record["changes"][0]["step"] == 5 and again.provenance[-1] == record


def test_a_change_by_way_of_the_net_is_recorded_too():
    made = c.train(net(), halves, c.every(10, lambda job: setattr(job.net, "rate", job.steps / 1000)), steps=25)
    record = made.provenance[-1]
    assert record["rate"] == 0.001 and [(one["step"], one["rate"]) for one in record["changes"]] == [
        (10, 0.01),
        (20, 0.02),
    ]


class Walk(c.Job):
    kept, place, stride = ("place",), 0, 1

    def step(self):
        self.place += self.stride

    def settings(self):
        return {"stride": self.stride}


def test_a_users_job_takes_any_attribute_and_keeps_a_changed_setting():
    clause = steering({2: {"stride": 10, "note": "mine", "seconds": "mine"}})
    c.run_job(Walk(1), clause, steps=3, checkpoint="state")
    c.run_job(job := Walk(1), clause, steps=5, checkpoint="state")
    assert job.place == 32 and job.provenance()["changes"] == [{"step": 2, "stride": 10}]


@pytest.mark.parametrize(
    "values, message",
    [
        ({"rat": 0.5}, "rat cannot be set on .train .*did you mean rate"),
        ({"steps": 5}, "what can be set is batch, optimizer, rate, momentum, seconds, done"),
        ({"seed": 5}, "seed cannot be set"),
        ({"batch": 0}, "batch must be a whole number"),
        ({"momentum": 2}, "momentum must be a number"),
        ({"rate": float("nan")}, "rate must be a number"),
        ({"seconds": "1"}, "seconds must be a number"),
    ],
)
def test_a_slip_is_refused(values, message):
    with pytest.raises(c.CbrError, match=message):
        c.train(net(), halves, c.every(1, setting(**values)))


def test_a_setting_that_this_job_lacks_is_refused():
    for run in (partial(c.train, c.competitive_net(4), halves), partial(c.texture, c.sample("grass")[:32, :32], 16)):
        with pytest.raises(c.CbrError, match="rate cannot be set"):
            run(c.every(1, setting(rate=0.1)))


def test_a_clause_can_end_the_run_for_good():
    for name, value in [("seconds", 0), ("done", True)] * 2:
        assert c.train(net(), halves, c.every(7, setting(**{name: value})), seed=1, checkpoint=name).age == 7


def test_a_clause_needs_a_function_and_a_test_needs_a_verdict():
    for make in (
        lambda: c.until(False),
        lambda: c.every(1, "print"),
        lambda: c.every(1, None),
        lambda: c.until(lambda job: (loss < 0 for loss in [job.loss])),
    ):
        with pytest.raises(c.CbrError, match="function of the job|always counts as true"):
            c.train(net(), halves, make())


def test_the_record_tells_the_libraries_and_the_processor_but_not_whose_they_are():
    record = c.train(net(), halves, steps=1).provenance[-1]
    assert record["libraries"]["numpy"] == np.__version__ and platform.machine() in record["processor"]
    assert any(name.startswith("opencv") for name in record["libraries"])
    assert socket.gethostname() not in record["processor"].split() and os.sep not in json.dumps(record)
