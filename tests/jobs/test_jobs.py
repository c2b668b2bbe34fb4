import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import cbrshell as c
from cbrshell.jobs.checkpoints import fingerprint
from tests import unfinished
from tests.helpers import cli, start, wait_for
from tests.make_golden import GOLDEN
from tests.unfinished import halves, net


class Counter(c.Job):
    def step(self):
        pass

    @property
    def result(self):
        return self.steps


def test_clauses_count_steps():
    seen = []
    clauses = [c.every(period, lambda job, period=period: seen.append((period, job.steps))) for period in (4, 6)]
    assert c.run_job(Counter(), *clauses, c.until(lambda job: job.steps == 13), steps=100) == 13
    assert seen == [(4, 4), (6, 6), (4, 8), (4, 12), (6, 12)]


@pytest.mark.parametrize("make", [lambda: halves, lambda: c.patterns(*halves(100))])
def test_watching_a_job_does_not_change_it(make):
    data = make()
    alone = c.train(net(), data, steps=300, seed=3)
    watched = c.train(
        net(), data, c.every(7, lambda job: (c.create(job.net, n=2, steps=3), c.normal(5))), steps=300, seed=3
    )
    np.testing.assert_array_equal(alone.parameters, watched.parameters)
    assert not np.array_equal(alone.parameters, c.train(net(), data, steps=300, seed=4).parameters)


def test_a_budget_counts_from_where_the_job_is_and_seconds_lift_the_default():
    job = Counter()
    job.default_steps = 3
    assert [c.run_job(job), c.run_job(job, steps=2)] == [3, 5]
    assert c.run_job(job, c.until(lambda job: job.steps == 50), seconds=60) == 50


def test_a_job_is_closed_though_a_clause_fails():
    job, closings = Counter(), []
    job.close = lambda: closings.append(job.steps)
    with pytest.raises(ZeroDivisionError):
        c.run_job(job, c.every(2, lambda job: 1 / 0))
    assert closings == [2]


def test_a_wrong_call_of_a_job_is_explained():
    with pytest.raises(c.CbrError, match="train has no option :rat; did you mean :rate"):
        c.train(net(), halves, rat=1)
    with pytest.raises(c.CbrError, match="train: missing .* 'patterns'"):
        c.train(net())


def test_random_numbers_are_the_streams_own_moved_and_scaled():
    c.seed(4)
    expected = np.random.default_rng((4,))
    np.testing.assert_allclose(c.uniform(2, 3, low=-1, high=3), expected.uniform(-1, 3, (2, 3)))
    np.testing.assert_allclose(c.normal([5], mean=2, deviation=0.1), expected.normal(2, 0.1, 5))


def test_provenance_repeats_a_run_that_the_clock_stopped():
    c.save(c.train(net(), halves, seconds=0.05, batch=8), "net.json")
    first = c.load("net.json")
    record = first.provenance[-1]
    again = c.train(net(), halves, **{name: record[name] for name in ("steps", "seed", "batch", "rate")})
    np.testing.assert_array_equal(first.parameters, again.parameters)
    assert record["version"] == c.__version__


@pytest.mark.parametrize("name", unfinished.JOBS)
def test_a_resumed_job_equals_an_unbroken_one(name):
    unfinished.break_off(name, "state")
    assert fingerprint(unfinished.resume(name, "state")) == fingerprint(unfinished.run(name))


@pytest.mark.parametrize(
    "path", sorted(GOLDEN.glob("*/*.checkpoint")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_released_checkpoint_goes_on_to_the_end_that_it_had(path):
    found = unfinished.outcome(unfinished.resume(path.stem, shutil.copy(path, "state")))
    with np.load(path.with_name("outcomes.npz")) as recorded:
        # Searches amplify the last bits, in which processors differ; and versions draw other views to learn from.
        tolerances = {"imitate": 0.02, "texture": 0.02, "fill-hole": 0.02, "learn": 0.03}
        assert abs(found - recorded[path.stem]).mean() < tolerances.get(path.stem, 1e-4)


def test_another_runs_checkpoint_is_refused_by_name():
    c.train(net(), halves, steps=10, seed=1, checkpoint="state")
    with pytest.raises(c.CbrError, match="batch was 32 and is now 8"):
        c.train(net(), halves, steps=10, seed=1, batch=8, checkpoint="state")
    with pytest.raises(c.CbrError, match="the patterns differed"):
        c.train(net(), lambda n: (c.uniform(n, 4), 1), steps=10, seed=1, checkpoint="state")
    c.save(net(), "net.json")
    with pytest.raises(c.CbrError, match="not a checkpoint"):
        c.train(net(), halves, checkpoint="net.json")


SCRIPT = """
(import sys time)
(defpatterns data [n] (setv x (uniform n 4)) #(x (> (at x : 0) 0.5)))
(setv net (backprop-net [4 12 1]))
(train net data :steps 3000 :checkpoint (get sys.argv 1)
  (every 100
    (setv drafts (create net :n 4 :steps 20))
    (teach data drafts (> (at drafts : 0) 0.5))
    (print job.steps :flush True)
    (time.sleep (float (get sys.argv 2)))))
(print (len data.taught) (.hex (.tobytes net.parameters)))
"""


def test_a_script_goes_on_after_kill_9():
    Path("run.hy").write_text(SCRIPT)
    unbroken = cli("run.hy", "other", 0).stdout.splitlines()
    with start("run.hy", "state", 0.1) as process:
        while process.stdout.readline() not in ("1800\n", ""):
            pass
        process.kill()
    resumed = cli("run.hy", "state", 0).stdout.splitlines()
    assert resumed[-1] == unbroken[-1] and len(resumed) < len(unbroken)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_with_no_terminal_saves_the_result_so_far(number):
    code = (
        '(train (backprop-net [1 1]) (patterns [[0] [1]] [0 1]) :seconds 60 (every 1000 (.close (open "going" "w"))))'
    )
    with start("-c", code) as process:
        wait_for(Path("going").exists)
        process.send_signal(number)
        message = process.communicate(timeout=30)[1]
    assert process.returncode == 128 + number
    assert c.load(message.split()[-1]).age >= 1000
