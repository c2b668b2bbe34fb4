import importlib
import itertools
import os
import random
import subprocess
import sys
import textwrap
from pathlib import Path
from types import ModuleType

import pytest

from cbrshell.jobs.reach.digests import differing, digest, in_words, parts
from cbrshell.shell.session import Session


def python(text):
    names = {"__name__": "script"}
    exec("import numpy as np, cbrshell as c, functools, dataclasses\n" + textwrap.dedent(text), names)
    return names["f"]


def hy(text):
    session = Session(ModuleType("script"))
    session.run(text, "script.hy")
    return session.names["f"]


# In each, $ stands for the number that is edited.
REACHED = [
    "def f(x): return x + $",
    "k = $\ndef f(x): return x + k",
    "k = $\ndef g(): return [k for _ in 'a']\ndef f(x): return g()",
    "def f(x, k=$): return k",
    "def f(x, *, k=[$]): return k",
    "def make(k): return lambda x: k\nf = make($)",
    "f = functools.partial(pow, exp=$)",
    "class A:\n k = $\n def m(self): return self.k\nf = A().m",
    "class A:\n def __init__(self, k): self.k = k\n def __call__(self): return self.k\nf = A($)",
    "class A:\n __slots__ = ['k']\nf = A(); f.k = $",
    "class A:\n @property\n def k(self): return $\nclass B(A): pass\ndef f(): return B().k",
    "class A:\n @staticmethod\n def k(): return $\nf = A",
    "@dataclasses.dataclass\nclass A:\n k: int = $\ndef f(): return A()",
    "import enum\nclass A(enum.Enum):\n k = $\ndef f(): return A.k",
    "a = np.zeros(9999); a[5000] = $\ndef f(): return a",
    "a = np.ma.array([1.5, 2], mask=[$ == 1, 0])\ndef f(): return a",
    "a = np.array([{'k': $}])\ndef f(): return a",
    "net = c.backprop_net([2, 1], seed=$)\ndef f(x): return net(x)",
    "critic = c.custom_critic(lambda x: x * $, 2)\ndef f(x): return critic(x)",
    "data = c.generated_patterns(lambda n: $)\ndef f(): return data",
    "f = c.add_operation('reached', lambda image: image // $)",
    "def f(n): return g(n - 1)\ndef g(n): return f(n) if n else $",
    "@functools.cache\ndef g(): return $\ndef f(): return g()",
    "f = np.vectorize(lambda x: x + $)",
    "table = {'a': {frozenset('xyz'), 'b'}, 'g': lambda: $}\ndef f(): return table",
    "rng = np.random.default_rng($)\nf = rng.random",
    "from numpy.random import rand\nfrom random import random\ndef f(): return rand($) + random()",
    "k = $\ndef f(): return globals()['k']",
    "k = $\ndef f(x):\n global k\n if x: k = 0\n return k",
    "g = (x * $ for x in [1, 2])\ndef f(): return next(g)",
    "class A(set): pass\nf = A('abcdef$')",
    "f = {'k': $}.values()",
    "f = [np.random.rand.__self__, $]",
    "f = [np.sin, np.mean, np.ma.mean][$]",
    "import threading\nclass A: pass\nf = A(); f.lock, f.k = threading.Lock(), $",
    "f = None\nfor k in range(3000): f = [f, $ if k == 0 else 0]",
    "def f(x):\n try: return x()\n except OSError: return $",
]


@pytest.fixture(autouse=True)
def own_operations_are_forgotten():
    from cbrshell.filters.operations.registry import OPERATIONS

    yield
    OPERATIONS.pop("reached", None)


def edited(text, number):
    return text.replace("$", str(number))


@pytest.mark.parametrize("text", REACHED)
def test_an_edit_to_anything_that_is_reached_changes_the_digest(text):
    first, moved, second = (
        python(start + edited(text, k)) for start, k in (("", 1), ("\n# moved\nother = 3\n", 1), ("", 2))
    )
    assert digest(first) == digest(moved) != digest(second)


def test_digests_are_the_same_in_another_process():
    program = "from tests.jobs.test_reach import *; print([digest(python(edited(text, 1))) for text in REACHED])"
    there = subprocess.check_output(
        [sys.executable, "-c", program],
        env=os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": str(Path(__file__).parents[2])},
        text=True,
    )
    assert there.strip() == str([digest(python(edited(text, 1))) for text in REACHED])


def test_layout_and_documentation_change_nothing():
    tight = "def f(x):\n while x:\n  if x > 1 and x < 5 or not x.a: continue\n  try: x = np.abs(x)\n  finally: pass\n class A: k = 1"
    loose = '''
    def f(
        x,  # a comment
    ):
        """Documentation."""
        while (
            x
        ):
            if (x > 1
                and x < 5
                or not x.a):
                pass
                continue
            try:
                x = (np
                     .abs(x))
            finally:
                pass
        class A:
            k = 1
    '''
    assert digest(python(tight)) == digest(python(loose))


def test_the_names_that_hy_makes_up_change_nothing():
    text = """(defmacro twice [x] (setv g (hy.gensym)) `(do (setv ~g ~x) (+ ~g ~g)))
    (setv f (let [k 3] (fn [x] (setv g (fn [] (print x) (twice k)))
      (train x x (every 5 (print (try (g) (except [e OSError] e))))) (let [y $] (lfor z x (twice y))))))"""
    before = "(let [a 1] (hy.gensym) (fn [] (print a) a)) ; moved\n"
    assert digest(hy(edited(text, 1))) == digest(hy(before + edited(text, 1))) != digest(hy(edited(text, 2)))


def test_random_programs_that_behave_differently_have_different_digests():
    rng = random.Random(0)

    def expression(depth):
        forms = ["({} - {})", "({} and {})", "({} or {})", "({} < {})", "(not {})", "({} if {} else {})", "max({}, {})"]
        return rng.choice(forms).format(*(expression(depth - 1) for _ in range(3))) if depth else rng.choice("ab1")

    behaviours = {}
    for _ in range(400):
        function = eval(f"lambda a, b: {expression(rng.choice([1, 2]))}")
        behaviour = [function(a, b) for a, b in itertools.product(range(3), repeat=2)]
        assert behaviours.setdefault(digest(function), behaviour) == behaviour
    assert 100 < len(behaviours) < 400


def test_a_digest_outlasts_versions():
    assert (
        digest(python("k = 2\ndef f(image, size):\n return np.clip(image[1:] // k, a_min=0) if size > 3 else image"))
        == "c9d17bb0cdd48cf1841f1bb5411bed15"
    )


@pytest.mark.parametrize(
    "function",
    [
        lambda: python("import edited\ndef f(): return edited.g()"),
        lambda: python("from edited import g as f"),
        lambda: python("def f():\n from edited import g\n return g()"),
        lambda: hy("(defn f [] (hy.I.edited.g))"),
    ],
)
def test_the_users_modules_are_followed(function, monkeypatch):
    monkeypatch.syspath_prepend(".")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    found = []
    for text in ("K = 1", "# moved\nK = 1", "K = 2"):
        Path("edited.py").write_text(text + "\ndef g(): return K")
        importlib.invalidate_caches()
        found.append(digest(function()))
        del sys.modules["edited"]
    assert found[0] == found[1] != found[2]


def test_logs_clocks_and_files_are_no_part_of_a_function():
    text = (
        "import time, io\nlog, start, out = [$], time.time(), open('$', 'w')\ndef f(): log.append(start); out.write('')"
    )
    first, second = (python(edited(text, number)) for number in (1, 2))
    assert digest(first) == digest(second)
    for function in (first, second):
        function.__globals__["out"].close()


def test_what_changed_is_named():
    text = "(setv limit $  other 1) (defn good? [x] (> x limit other)) (defn f [x] (good? x))"
    before, now = (parts({"judge": hy(edited(text, number))}) for number in (1, 2))
    assert in_words(differing(before, now)) == ["good? > limit (reached from the judge) has changed"]


def test_arguments_and_environment_count_for_code_that_reads_them(monkeypatch):
    def reading():
        return sys.argv[1], os.environ.get("RATE")

    def digests():
        return digest(reading), digest(lambda: "RATE")

    monkeypatch.setattr(sys, "argv", ["script.hy", "1"])
    seen = [digests()]
    sys.argv[1] = "2"
    seen.append(digests())
    monkeypatch.setenv("RATE", "0.5")
    seen.append(digests())
    monkeypatch.setenv("OTHER", "0.5")
    assert digests() == seen[-1] and [len(set(column)) for column in zip(*seen, strict=True)] == [3, 1]
