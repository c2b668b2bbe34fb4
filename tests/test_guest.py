"""Used as a library, cbrshell leaves the process as it found it. Each test has a fresh process to look at."""

import re
import subprocess
import sys
from pathlib import Path

from .helpers import ROOT, hy


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=400)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stdout + done.stderr


STATE = """
import gc, os, random, signal, sys, warnings
import cv2, hy, joblib, matplotlib, matplotlib.figure, numba, numpy as np, PIL.Image
from IPython.core.interactiveshell import InteractiveShell

notebook = InteractiveShell.instance()
cv2.setNumThreads(3)

def state():
    return {
        "OpenCV's threads": cv2.getNumThreads(),
        "hy.repr": hy.repr([np.zeros(2), np.float32(1)]),
        "NumPy": (np.geterr(), np.get_printoptions(), np.random.get_state()[1].tolist()),
        "random": random.getstate(),
        "matplotlib": (dict.copy(matplotlib.rcParams), "matplotlib.pyplot" in sys.modules),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "blocked signals": signal.pthread_sigmask(signal.SIG_BLOCK, []),
        "warnings": (warnings.showwarning, list(warnings.filters)),
        "Pillow's limit": PIL.Image.MAX_IMAGE_PIXELS,
        "garbage collection": (gc.get_threshold(), gc.isenabled()),
        "environment": (dict(os.environ), os.getcwd()),
        "imports": (list(sys.path), list(sys.meta_path), sys.modules["__main__"]),
        "streams": (sys.stdout, sys.stderr, sys.excepthook),
    }
"""

EVERY_PART = """
import cbrshell as c

pairs = c.patterns([[0, 0], [1, 1]], [0, 1])
net = c.train(c.backprop_net([2, 4, 1]), pairs, steps=20, checkpoint="state")
c.create(net, tolerance=1)
c.seed(1)
c.train(net, lambda n: (np.random.randn(n, 2), random.random()), c.every(2, lambda job: c.seed(2)), steps=5)
image, goal = c.cheque()
f = c.evolve(image, goal, generations=1)
c.save(f, "f.json"), c.export_filter(c.load("f.json"), "f.py"), c.rules(f)
c.save_image(c.texture(c.sample("grass"), 32), "grass.png")
c.apply_to_files(f, ["grass.png"], "masks")
c.show(c.load_image("grass.png"), to="figure.png")
c.sweep(lambda x: x, {"x": [1]}, workers=1)
notebook.user_ns["f"] = f
notebook.run_line_magic("load_ext", "cbrshell")
notebook.run_cell_magic("hy", "", "(source f) (at (uniform 3) 1:) (doc at)")
"""


def test_the_state_of_the_process_is_the_same_after_using_every_part(monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(Path("ipython").resolve()))
    compare = (
        "changed = [name for name, value in state().items() if value != before[name]]; assert not changed, changed"
    )
    python("\n".join([STATE, "before = state()", EVERY_PART, compare]))


def test_numba_finds_blas_except_under_the_command_line():
    Path("scipy/linalg").mkdir(parents=True)  # stands in for SciPy, and tells when Numba looks into it
    Path("scipy/__init__.py").write_text("__version__ = '1.16.0'")
    Path("scipy/linalg/__init__.py").write_text("open('looked', 'w').close()")
    hy("(import cbrshell.support.compiling numba.np.arraymath)")
    assert not Path("looked").exists()
    python("import cbrshell.support.compiling, numba.np.arraymath")
    assert Path("looked").exists()


def test_stopping_a_sweep_spares_the_callers_joblib_work_which_still_hears_ctrl_c():
    python("""
import os, signal, time, joblib
import cbrshell as c

def callers_task(index):
    while not os.path.exists("stopped"):
        time.sleep(0.02)
    return signal.pthread_sigmask(signal.SIG_BLOCK, []), signal.getsignal(signal.SIGINT) == signal.SIG_IGN

expected = set(), signal.getsignal(signal.SIGINT) == signal.SIG_IGN
c.sweep(lambda x: x, {"x": [0]}, workers=2)
with joblib.parallel_config("loky", inner_max_num_threads=1):
    theirs = joblib.Parallel(2, return_as="generator")(joblib.delayed(callers_task)(index) for index in range(2))
assert len(c.sweep(lambda x: time.sleep(100 * x), {"x": range(3)}, workers=2, trials=1)) == 1
open("stopped", "w").close()
assert list(theirs) == [expected] * 2
""")


def test_only_the_names_that_hy_documents_are_used():
    documented = {"_hy_macros", "_hy_reader_macros"}
    for path in [*ROOT.glob("cbrshell/**/*.py"), *ROOT.glob("cbrshell/**/*.hy")]:
        private = re.findall(r"\bhy(?:\.\w+)*\._[a-z]\w*|\b_hy_\w+|from hy\S* import .*\b_\w+", path.read_text("utf-8"))
        # Telling moved code from changed code needs the names that Hy makes up, which the next test holds it to.
        assert set(private) <= documented | ({"_hy_let_"} if path.parent.name == "reach" else set()), path


def test_hy_still_makes_up_names_as_digests_assume():
    import hy

    from cbrshell.jobs.reach.reading import unnumbered

    function = hy.eval(hy.read("(fn [] (let [rate 1] rate))"))
    assert list(map(unnumbered, function.__code__.co_varnames)) == ["_hy_let_rate"]
    assert unnumbered(str(hy.gensym("x"))) == unnumbered(str(hy.gensym("x")))
