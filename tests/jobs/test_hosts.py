import threading
import warnings

import pytest

import cbrshell as c
from cbrshell.jobs.hosts import Host, hosting
from cbrshell.jobs.user_code import Redefinable, namesake_in_use, retrying
from cbrshell.support.hooks import poll


class Calling(c.Job):
    """Calls `action` at each step."""

    default_steps = 1

    def __init__(self, action=lambda: None):
        super().__init__()
        self.action = action

    def step(self):
        self.action()


class Recording(Host):
    def __init__(self, on_error=lambda run: None):
        self.polled, self.left, self.errors, self.on_error = [], [], [], on_error

    def poll(self, run):
        self.polled.append(run.job)

    def leave(self, run):
        self.left.append(run.job)

    def recover(self, run, error):
        self.errors.append((run.job, type(error)))
        self.on_error(run)
        return True


def test_jobs_on_two_threads_have_their_own_hosts():
    both_running = threading.Barrier(2, timeout=20)
    hosts, jobs = [Recording(), Recording()], [Calling(both_running.wait), Calling(both_running.wait)]

    def run(index):
        with hosting(hosts[index]):
            c.run_job(jobs[index])

    other = threading.Thread(target=run, args=(1,))
    other.start()
    run(0)
    other.join()
    c.run_job(Calling(poll))
    assert [(host.polled, host.left) for host in hosts] == [([job], [job]) for job in jobs]


def test_a_host_hears_only_of_the_outermost_run():
    host, outer = Recording(), Calling(lambda: c.run_job(Calling(poll), c.every(1, lambda job: 1 / 0)))
    with hosting(host):
        c.run_job(outer)
        poll()
    assert (host.polled, host.left, host.errors) == ([outer] * 3, [outer], [(outer, ZeroDivisionError)])


def test_a_run_started_during_a_pause_is_outermost_and_the_paused_one_is_not_polled():
    host, inner = Recording(), Calling()

    def pause():
        with hosting(host):
            poll()
            c.run_job(inner)

    outer = Calling(pause)
    with hosting(host):
        c.run_job(outer)
    assert host.polled == host.left == [inner, outer]


def test_the_users_code_is_retried_until_it_works_or_the_run_is_stopped():
    divisors = iter([0, 0, 1, 0])
    job = Calling(lambda: retrying(lambda: 1 / next(divisors)))
    host = Recording(on_error=lambda run: run.stop(job.steps == 1))
    with hosting(host):
        c.run_job(job, steps=5)
    assert (job.steps, len(host.errors)) == (1, 3)
    with pytest.raises(ZeroDivisionError):
        c.run_job(Calling(lambda: retrying(lambda: 1 / 0)))


def test_a_definition_finds_its_namesake_in_a_paused_job():
    def pause():
        with hosting(Host()):
            found.extend(namesake_in_use(Redefinable("it", function)) for function in (max, min))

    job, found = Calling(pause), []
    job.judge = Redefinable("it", max)
    c.run_job(job)
    assert found == [job.judge, None]


def test_a_global_function_is_followed_by_name():
    names = {}
    exec("def judge(): return 'old'", names)
    judge = Redefinable("the judge", names["judge"])
    exec("def judge(): return 'new'", names)
    assert judge() == "new"


def test_a_creation_that_falls_short_warns_its_caller_unless_it_is_a_draft():
    net = c.backprop_net([1, 1])

    def fall_short(job=None):
        c.create(net, steps=1, tolerance=0)

    with pytest.warns(c.CbrWarning, match="did not converge") as caught:
        c.run_job(Calling(fall_short))
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error", category=c.CbrWarning):
        nested = c.every(1, lambda job: c.run_job(Calling(fall_short)))
        c.train(net, c.patterns([[0]], [0]), c.every(1, fall_short), nested, steps=1)
