import glob
import importlib
import json
import os
import shutil
import sys
from pathlib import Path
from types import ModuleType

import cv2
import hy
import numpy as np
import pytest

import cbrshell as c
from cbrshell.shell.session import Session
from cbrshell.storage import documents
from tests.make_golden import GOLDEN
from tests.sweeps.test_sweeps import results

pytestmark = pytest.mark.filterwarnings("error::cbrshell.CbrWarning")

SCRIPT = """(seed 1) (setv scale 2  data (np.arange 3))
(defn helper [x [shift 0]] (+ (* x scale) shift (.sum data)))
(defn trial [x]
  (with [calls (open "calls" "a")] (.write calls "."))
  (+ (helper x) (np.loadtxt "offset.txt") (uniform)))
(lfor row (sweep trial {"x" GRID} :workers 1 KEEP) (get row "result"))"""
EDITS = {
    "scale": ("scale 2", "scale 3"),
    "helper": ("shift 0", "shift 1"),
    "data": ("arange 3", "arange 4"),
    "the trial": ("(helper x)", "(helper (+ x 1))"),
    "seed was": ("(seed 1)", "(seed 2)"),
    "seed": ("KEEP", "KEEP :seed 5"),
    "offset.txt": ("(seed 1)", '(seed 1) (np.savetxt "offset.txt" [9])'),
}


def run(script, keep="", grid="[1 2]"):
    return Session(ModuleType("script")).run(script.replace("KEEP", keep).replace("GRID", grid), "script.hy")


@pytest.fixture(autouse=True)
def offset():
    Path("offset.txt").write_text("5")


@pytest.mark.parametrize("name", EDITS)
def test_after_an_edit_a_results_file_is_made_anew_and_a_checkpoint_is_refused(name):
    before = run(SCRIPT, ':results "rows.jsonl"')
    assert run(SCRIPT, ':checkpoint "state"') == before
    old, edited = Path("rows.jsonl").read_text(), SCRIPT.replace(*EDITS[name])
    with pytest.warns(c.CbrWarning, match=name):
        after = run(edited, ':results "rows.jsonl"', "[1 2 3]")
    assert after == run(edited, "", "[1 2 3]") and after[0] != before[0]
    assert len(Path("rows.jsonl").read_text().splitlines()) == 4 and Path("rows-stale-1.jsonl").read_text() == old
    with pytest.raises(c.CbrError, match=name):
        run(edited, ':checkpoint "state"')


@pytest.mark.parametrize("keep", [':results "rows.jsonl"', ':checkpoint "state"'])
def test_moved_and_commented_code_is_not_run_again(keep):
    moved = "; a comment\n(setv other (fn [] (print) 1))\n" + SCRIPT.replace("(+ (helper x)", "(+ ; why\n (helper x)")
    assert run(SCRIPT, keep) == run(moved, keep) and Path("calls").read_text() == ".."


READERS = {
    "cv2": lambda: int(cv2.imread("data/0.png").max()),
    "glob": lambda: len(glob.glob("data/*.png")),
    "rglob": lambda: len(list(Path("data").rglob("*.png"))),
    "iterdir": lambda: len(list(Path("data").iterdir())),
    "walk": lambda: sum(len(names) for *_, names in os.walk("data")),
    "absent": lambda: len(glob.glob("data/1.*")) + 1,
}


@pytest.mark.parametrize("name", READERS)
def test_images_that_opencv_reads_and_folders_that_are_listed_count_unless_trials_write_there(name):
    read = READERS[name]

    def trial(x):
        cv2.imwrite("made/x.png", np.full((2, 2), x, np.uint8))
        Path(f"made/{x}.txt").touch()
        return read(), len(os.listdir("made")), len(os.listdir()), cv2.imread("made/x.png").size

    def found(count):
        for number in range(count):
            cv2.imwrite(f"data/{number}.png", np.full((2, 2), count, np.uint8))
        return [row[0] for row in results(c.sweep(trial, {"x": [1, 2]}, results="rows.jsonl", workers=1))]

    Path("data").mkdir(), Path("made").mkdir()
    assert found(1) == [1, 1]
    Path("figure.png").touch()
    assert found(1) == [1, 1]
    with pytest.warns(c.CbrWarning, match="data/"):
        assert found(2) == [2, 2]


def test_a_sweep_that_is_run_again_at_the_prompt_keeps_its_seed():
    first, again = (c.sweep(lambda x: c.uniform(), {"x": grid}, results="r.jsonl", workers=1) for grid in ([1], [1, 2]))
    assert again[:1] == first and again[1]["result"] != first[0]["result"]


def test_functions_as_settings_are_told_apart():
    def times(k):
        return lambda t: k * t

    for factors in ([1, 2], [1, 2], [3, 2]):
        rows = c.sweep(lambda f: f(10), {"f": map(times, factors)}, results="rows.jsonl", workers=1)
        assert results(rows) == [10 * k for k in factors]
    assert len(Path("rows.jsonl").read_text().splitlines()) == 4


def test_an_early_results_file_is_not_gone_on_with_by_another_trial():
    def trial(size, seed):
        return 1

    with pytest.warns(c.CbrWarning, match="the trial differed"):
        path = shutil.copy(GOLDEN / "1" / "results.jsonl", "rows.jsonl")
        assert results(c.sweep(trial, {"size": [3], "seed": [0, 1]}, results=path, workers=1)) == [1, 1]


def test_an_early_results_file_keeps_the_rows_of_functions_that_their_names_tell_apart():
    def trial(f):
        return f(1)

    def first(x):
        return 10

    header = documents.header("results") | {"trial": "trial", "settings": ["f"], "seed": 1}
    header["code"] = documents.digest([trial.__code__.co_code.hex(), [], ["None", "1"]])
    rows = [
        {"outcome": documents.encode({"result": "kept"}), "key": documents.digest({"f": name})}
        for name in ("first", "<lambda>")
    ]
    Path("rows.jsonl").write_text("".join(json.dumps(line) + "\n" for line in [header, *rows]))
    for _ in range(2):
        found = c.sweep(trial, {"f": [first, lambda x: 20, lambda x: 30]}, results="rows.jsonl", workers=1)
        assert results(found) == ["kept", 20, 30]
    assert "reach" in json.loads(Path("rows.jsonl").read_text().splitlines()[0])


def test_workers_have_the_users_modules_as_the_sweeps_process_has_them(monkeypatch):
    monkeypatch.syspath_prepend(".")
    monkeypatch.setenv("SHIFT", "0")
    text = "import os, threading\nLOCK, K, UNSET = threading.Lock(), 2, object()\n"
    text += "def f(x, y=UNSET):\n with LOCK: return y is UNSET and x * K + int(os.environ['SHIFT'])\n"
    Path("model.py").write_text(text)
    model = importlib.import_module("model")

    def imports(x):
        from model import f

        return f(x)

    def agrees(expected):
        for trial in (model.f, lambda x: model.f(x), imports):
            assert results(c.sweep(trial, {"x": [10]}, workers=1)) == [model.f(10)] == [expected]

    agrees(20)
    model.K = 3
    agrees(30)
    Path("model.py").write_text(text.replace("x * K", "g(x)") + "def g(x): return -x")
    agrees(30)
    importlib.reload(model)
    agrees(-10)
    os.environ["SHIFT"] = "1"
    agrees(-9)
    del sys.modules["model"]


def test_results_keep_their_keywords_and_may_be_named_error():
    error = hy.models.Keyword("error")
    for _ in range(2):
        rows = c.sweep(lambda seed: {error: seed, "trials": 7}, {"seed": [1, 3]}, results="rows.jsonl", workers=1)
        assert results(rows) == [{error: 1, "trials": 7}, {error: 3, "trials": 7}]
    assert c.summarise(rows)[0].items() >= {"trials": 2, "error": 2, "result trials": 7}.items()
    with pytest.warns(c.CbrWarning, match="1 of 3 trials failed"):
        rows = c.sweep(lambda seed: {"error": 6 // seed}, {"seed": [0, 1, 3]}, workers=1)
    assert c.summarise(rows)[0].items() >= {"trials": 2, "result error": 4}.items()


def test_a_result_that_no_file_can_hold_is_still_returned():
    for _ in range(2):
        with pytest.warns(c.CbrWarning, match="a rerun will make it again"):
            assert results(c.sweep(lambda x: abs, {"x": [1]}, results="rows.jsonl", workers=1)) == [abs]
