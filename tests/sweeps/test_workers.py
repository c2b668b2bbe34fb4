import ctypes
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import cbrshell as c
from cbrshell.sweeps import cluster, pools
from tests.helpers import cli
from tests.sweeps.test_sweeps import results


def test_seeds_reach_the_global_generators():
    def trial(x):
        return np.random.rand(), random.random()

    one, two, other = (results(c.sweep(trial, {"x": range(4)}, workers=1, seed=seed)) for seed in (1, 1, 2))
    assert one == two and len({number for pair in one + other for number in pair}) == 16


def test_a_sweep_runs_inside_a_trial_inside_a_spawned_pool():
    Path("beside.hy").write_text("(defn square [x] (* x x))")
    Path("pool.hy").write_text("""(import multiprocessing beside [square])
    (defn first [f x] (get (sweep f {"x" [x]} :workers 1) 0 "result"))
    (defn outer [x] (first (fn [x] (first square x)) x))
    (when (= __name__ "__main__")
      (with [pool (.Pool (multiprocessing.get-context "spawn") 1)]
        (print (.map pool outer [3])) (.close pool) (.join pool)))""")
    assert cli("pool.hy").stdout == "[9]\n"


def test_a_trial_that_never_ends_does_not_outlast_the_budget():
    with pytest.warns(c.CbrWarning, match="before any trial had finished"):
        assert c.sweep(lambda x: time.sleep(x), {"x": [100]}, seconds=0.1, workers=2) == []


def test_on_windows_workers_are_started_while_ctrl_c_is_ignored(monkeypatch):
    events = []
    console = SimpleNamespace(SetConsoleCtrlHandler=lambda handler, ignores: events.append(ignores))
    monkeypatch.setattr(pools, "sys", SimpleNamespace(platform="win32", path=sys.path))
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=console), raising=False)
    start = pools.loky.ProcessPoolExecutor._ensure_executor_running
    monkeypatch.setattr(
        pools.loky.ProcessPoolExecutor, "_ensure_executor_running", lambda self: events.append("start") or start(self)
    )
    assert results(c.sweep(lambda x: x, {"x": [1]}, workers=1)) == [1] and events == [True, "start", False]


@pytest.fixture
def scheduler(monkeypatch):
    """A scheduler on this process's threads, with no workers."""
    from distributed import LocalCluster

    monkeypatch.setattr(cluster, "QUIET_SECONDS", 0)
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.5)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=0, protocol="tcp://", **local) as made:
        yield made


def test_a_cluster_with_no_workers_says_so_and_ends(scheduler):
    with pytest.warns(c.CbrWarning, match="has no workers"), pytest.raises(c.CbrError, match="has no workers"):
        c.sweep(lambda x: x, {"x": [1]}, scheduler=scheduler.scheduler_address)


def test_a_lost_scheduler_is_explained(scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 30)
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    monkeypatch.setattr(cluster.warnings, "warn", lambda *_, **__: scheduler.close())
    with pytest.raises(c.CbrError, match="no longer answers"):
        c.sweep(lambda x: x, {"x": [1]}, scheduler=scheduler.scheduler_address)


def test_a_lone_worker_runs_the_trials_and_its_death_ends_the_sweep(scheduler):
    address = scheduler.scheduler_address
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--no-nanny"]
    command = [sys.executable, "-m", "dask", "worker", address, "--nthreads", "1", *local]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as worker:
        try:
            scheduler.wait_for_workers(1, 60)
            with pytest.warns(c.CbrWarning) as said:
                rows = c.sweep(lambda x: os._exit(1) if x else os.getpid(), {"x": [0, 1]}, scheduler=address)
        finally:
            worker.kill()
    assert results(rows) == [worker.pid, None] and "died" in str(said[-1].message)
