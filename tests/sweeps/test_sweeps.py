import csv
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

import numpy as np
import pytest

import cbrshell as c
from cbrshell.support.threads import cores
from tests import unfinished
from tests.helpers import hy, start, wait_for
from tests.make_golden import GOLDEN


def results(rows):
    return [row["result"] for row in rows]


def test_a_hy_closure_with_macros_runs_in_grid_order():
    Path("beside.hy").write_text("(defn size-of [n] (len (uniform n)))")
    code = """(import beside [size-of]) (defmacro twice [x] `(* 2 ~x)) (defoperation same [image] image)
    (defn make [offset] (fn [hidden-units seed] (+ offset (twice (size-of hidden-units)) seed (at (same (np.zeros [1 1] "u1")) 0 0))))
    (print (list (sweep (make 100) {"hidden-units" [10 20] :seed (range 2)})))"""
    wanted = [{"hidden-units": h, "seed": s, "result": np.uint8(100 + 2 * h + s)} for h in (10, 20) for s in (0, 1)]
    assert hy(code) == str(wanted)


def test_results_do_not_depend_on_the_workers():
    net, data = c.backprop_net([2, 4, 1]), c.patterns(c.uniform(99, 2), c.uniform(99))

    def trial(steps):  # trains a net that all trials share
        return float(c.train(net, data, steps=steps).parameters.sum()) + c.uniform() + np.random.rand()

    one, three = (c.sweep(trial, {"steps": range(1, 7)}, workers=count, seed=1) for count in (1, 3))
    assert one == three and len(set(results(one))) == 6 and net.age == 0


def test_errors_and_deaths_become_rows():
    def trial(x):
        return os.kill(os.getpid(), signal.SIGKILL) if x == 2 else 12 // x

    with pytest.warns(c.CbrWarning, match="2 of 7 trials failed"):
        rows = c.sweep(trial, {"x": range(7)})
    assert results(rows) == [None, 12, None, 4, 3, 2, 2]
    assert "ZeroDivisionError" in rows[0]["error"] and "died" in rows[2]["error"]


def test_a_rerun_does_only_what_is_missing():
    def trial(x):
        with open("calls", "a") as calls:
            calls.write(f"{x} ")
        return x, np.arange(x)

    c.sweep(trial, {"x": [1, 2, 3]}, results="rows.jsonl", workers=1)
    Path("rows.jsonl").write_bytes(Path("rows.jsonl").read_bytes()[:-20])  # as a kill would leave it
    for _ in range(2):
        rows = c.sweep(trial, {"x": [4, 3, 2, 1]}, results="rows.jsonl", workers=1)
    assert Path("calls").read_text() == "1 2 3 4 3 " and [len(result[1]) for result in results(rows)] == [4, 3, 2, 1]
    with pytest.raises(c.CbrError, match="another sweep"):
        c.sweep(lambda x: x, {"x": [1]}, results="rows.jsonl")


def test_a_rerun_tries_failed_trials_again():
    def trial(x):
        return 7 // (x + Path("mended").exists())

    with pytest.warns(c.CbrWarning, match="1 of 2 trials failed"):
        c.sweep(trial, {"x": [0, 1]}, results="rows.jsonl", workers=1)
    Path("mended").touch()
    assert results(c.sweep(trial, {"x": [0, 1]}, results="rows.jsonl", workers=1)) == [7, 7]


def test_a_trials_seed_follows_its_settings_and_not_its_place():
    forward, backward = (
        results(c.sweep(lambda x: c.uniform(), {"x": values}, seed=1, workers=1)) for values in ([1, 2], [2, 1])
    )
    assert forward == backward[::-1] != backward


@pytest.mark.parametrize("path", sorted(GOLDEN.glob("*/results.jsonl")), ids=lambda path: path.parent.name)
@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the early ones know a trial by Python 3.11's bytecode")
def test_a_released_results_file_is_gone_on_with(path):
    rows = unfinished.sweep([3, 5], shutil.copy(path, "rows.jsonl"))
    assert sorted(ran.name for ran in Path().glob("ran-*")) == ["ran-5-0", "ran-5-1"]
    assert rows == unfinished.sweep([3, 5], None)


def test_ctrl_c_keeps_what_is_finished():
    code = '(import time) (sweep (fn [x] (time.sleep (* 100 (> x 2))) x) {"x" (range 9)} :results "rows.jsonl")'
    with start("-c", code, start_new_session=True) as process:
        wait_for(lambda: Path("rows.jsonl").exists() and len(Path("rows.jsonl").read_text().splitlines()) == 4)
        os.killpg(process.pid, signal.SIGINT)
        message = process.communicate(timeout=30)[1]
    assert process.returncode == 130 and len(message.splitlines()) == 1
    assert results(c.load(message.split()[-1])) == [0, 1, 2]


def test_a_sweep_that_ends_early_kills_its_trials_and_a_whole_one_leaves_its_workers_for_the_next():
    def trial(x):
        Path(f"pid-{x}").write_text(str(os.getpid()))
        time.sleep(100 * x)
        return os.getpid()

    first, second = (results(c.sweep(trial, {"x": [0]}, workers=1)) for _ in range(2))
    assert first == second
    stuck = c.until(lambda job: wait_for(lambda: Path("pid-1").exists() and Path("pid-1").read_text()) or True)
    assert len(c.sweep(trial, {"x": [0, 1]}, stuck, workers=1)) == 1
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid-1").read_text()), 0)


def test_a_trial_has_one_thread_and_its_warning_is_passed_on():
    def trial(x):
        warnings.warn("look out", stacklevel=1)
        return cores()

    with pytest.warns(c.CbrWarning, match="1 of 1 trials warned, such as: look out"):
        assert list(c.sweep(trial, {"x": [0]}, workers=1)) == [{"x": 0, "result": 1}]


def test_summaries_tables_and_csv():
    rows = c.sweep(lambda name, seed: {"loss": -seed}, {"name": ["=1+1", "é, b"], "seed": [1, 2, 6]})
    assert c.summarise(rows)[0] == {
        "name": "=1+1",
        "trials": 3,
        "loss": -3,
        "loss sd": pytest.approx(np.std([1, 2, 6], ddof=1)),
    }
    assert repr(rows).splitlines()[0].split() == ["name", "seed", "loss"]
    c.save(rows, "rows.csv")
    with open("rows.csv", encoding="utf-8-sig", newline="") as file:
        lines = list(csv.reader(file))
    assert lines[1] == ["'=1+1", "1", "-1"] and lines[-1] == ["é, b", "6", "-6"]


@pytest.fixture
def cluster():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )

    def dask(*words):
        return subprocess.Popen([sys.executable, "-m", "dask", *words, *local], stderr=subprocess.DEVNULL)

    processes = [dask("scheduler", "--port", str(port))] + [
        dask("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)
    ]
    yield address, processes[1:]
    for process in processes:
        process.kill()
        process.wait()


def test_a_cluster_gives_the_same_rows_though_a_worker_is_killed(cluster):
    from distributed import Client

    address, workers = cluster
    with Client(address, timeout=60) as client:
        client.wait_for_workers(2, 60)

    def trial(seed):
        time.sleep(0.15)
        return [c.uniform(), os.getpid()]

    def kill_midway():
        wait_for(lambda: Path("rows.jsonl").exists() and str(workers[0].pid) in Path("rows.jsonl").read_text())
        workers[0].kill()

    killer = threading.Thread(target=kill_midway)
    killer.start()
    remote = results(c.sweep(trial, {"seed": range(24)}, scheduler=address, results="rows.jsonl"))
    killer.join()
    assert [value for value, _ in remote] == [np.random.default_rng((seed,)).uniform() for seed in range(24)]
    assert {pid for _, pid in remote} == {worker.pid for worker in workers} and workers[0].wait(5) == -signal.SIGKILL
    assert len([json.loads(line) for line in Path("rows.jsonl").read_text().splitlines()]) == 25
