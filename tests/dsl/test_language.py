import builtins
import subprocess
import sys
from pathlib import Path

import hy as hylang
import pytest

import cbrshell as c
from cbrshell.dsl.core_forms import CORE_FORMS
from tests.helpers import COMMAND, cli, hy


def test_a_script_compiles_only_the_macros_that_it_uses():
    code = """(import sys) (at [1] 0)
    (print #* (sorted (gfor one (.values sys.modules) :if (.endswith (str (getattr one "__file__" "")) ".hy") one.__name__)))"""
    ours = [name for name in hy(code).split() if name.startswith("cbrshell.")]
    assert ours == ["cbrshell.dsl.indexing", "cbrshell.dsl.macros", "cbrshell.shell.help_macros"]


def test_the_users_own_function_wins_over_a_job_of_its_name():
    assert hy("(defn create [x] (+ x 1)) (print (create 1))") == "2"


def test_the_prelude_shadows_nothing_and_every_core_form_has_help():
    assert not set(c.__all__) & (set(dir(builtins)) | set(builtins._hy_macros))
    assert set(map(hylang.unmangle, builtins._hy_macros)) == set(CORE_FORMS)


def test_values_print_in_lisp_notation():
    typed = "#v[1 2.5]\n(np.float64 0.5)\n(np.zeros [100 3])\n[(np.arange 2) {1 *2}]\n(backprop-net [2 1])\n(/ 1 0)\n(type *e)"
    assert cli("-i", input=typed).stdout.splitlines() == [
        "#v[1.0 2.5]",
        "0.5",
        "(array :shape [100 3] :type float64 :range [0.0 0.0])",
        "[(np.array [0 1]) {1 0.5}]",
        "(backprop-net [2 1] :activation :relu :steps 0)",
        "<class 'ZeroDivisionError'>",
    ]


@pytest.mark.parametrize(
    ("script", "wanted"),
    [
        (
            "(defn half-of [x]\n  (/ x 0))\n(half-of 1)",
            ["s.hy:3", "s.hy:2, in half-of\n    (/ x 0))", "ZeroDivisionError"],
        ),
        ("(defn done? [] 1)\n(don?)", ["s.hy:2", "name 'don?' is not defined; did you mean done??"]),
        ("(backprop-nett [1 1])", ["'backprop-nett'", "did you mean backprop-net?"]),
        ("(backprop-net [1 1] :spam 1)", ["backprop-net() got", "did you mean :span?"]),
        ("(np.zeroes 1)", ["did you mean zeros?"]),
        (
            "(print 1)\n(defn f [x]\n  (+ x 1)\n\n(print (f 2))\n",
            ["s.hy:2\n    (defn f [x]\n    ^", "this ( is never closed"],
        ),
        ('(print 1)\n(print "a)\n', ["s.hy:2", "string is never closed"]),
        ("(print 1)\n(if 1 2)", ["s.hy:2\n    (if 1 2)", "SyntaxError"]),
        ("(every 3 (print 1))", ["s.hy:1", "belongs directly inside a job"]),
        (
            '(try (/ 1 0) (except [e Exception]\n  (raise (KeyError "k") :from e)))',
            ["ZeroDivisionError", "which caused", "KeyError"],
        ),
        ("(defpatterns data [n]\n  (oops))\n(train (backprop-net [1 1]) data)", ["s.hy:3", "s.hy:2, in data"]),
        ("(-> 1\n  (+ 1)\n  (/ 0)\n  str)", ["s.hy:3\n    (/ 0)"]),
        ("(train (backprop-net [1 1]) (patterns [[1]])\n  (every 1\n    (at [] 1:x)))", ["s.hy:3", "'x'"]),
    ],
)
def test_a_mistake_shows_its_place_and_none_of_our_frames(script, wanted):
    Path("s.hy").write_text(script)
    message = cli("s.hy", status=1).stderr
    assert all(words in message for words in wanted), message
    assert ".py" not in message and "hyx_" not in message


def test_a_wrong_width_or_missing_file_gets_one_line():
    for code, cause in (
        ("(train (backprop-net [3 1]) (patterns [[1 2]]))", "2 wide"),
        ('(load "gone")', "gone"),
        ('(open "gone")', "gone"),
    ):
        (line,) = [line for line in cli("-c", code, status=1).stderr.splitlines() if "compiling" not in line]
        assert cause in line


def test_scripts_as_people_save_them():
    Path("my földer").mkdir()
    script = '\ufeff#!/usr/bin/env cbrshell\r\n(import sys)\r\n(setv größe\t"a\r\nb")\r\n(print (repr größe) (cut sys.argv 1 None) __name__)'
    Path("my földer/é x.hy").write_bytes(script.encode())
    assert cli("my földer/é x.hy", "-i", "two words").stdout == "'a\\nb' ['-i', 'two words'] __main__\n"
    assert cli("-", input="(print 1) (import sys) (sys.exit 3)", status=3).stdout == "1\n"
    assert cli("-i", "-c", "(setv x 4)", input="(+ x\n1)").stdout == "5\n"


def test_a_file_beside_the_script_has_the_prelude_and_its_edited_macro_counts(monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    Path("work").mkdir()
    Path("work/middle.hy").write_text("(require base [answer]) (defn f [] (* (answer) (len (uniform 2))))")
    Path("work/main.hy").write_text("(import middle [f]) (print (f))")
    for value in (1, 2):
        Path("work/base.hy").write_text(f"\ufeff(defmacro answer [] {value})", "utf-8")
        assert cli("work/main.hy").stdout == f"{2 * value}\n"


def test_a_vector_script_imports_nothing_heavy():
    code = '(import sys) (uniform 3) (print (& (set sys.modules) #{"numba" "cv2" "matplotlib" "PIL" "joblib" "prompt_toolkit" "numpy.ma" "cbrshell.images.goals"}))'
    assert hy(code) == "set()"


def test_a_closed_pipe_ends_quietly():
    with subprocess.Popen(
        [*COMMAND, "-c", "(while True (print 1))"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_the_notebook_magic_shares_variables_and_shows_figures():
    code = """
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
shell.display_pub.publish = lambda data, **_: print(sorted(data))
shell.run_cell("size = 3; show = 'mine'")
shell.run_cell("%load_ext cbrshell")
shell.run_cell("%%hy\\n(setv my-x (uniform size)) (hy.I.cbrshell.show my-x)")
shell.run_cell("print(my_x.shape, show)")
print(shell.run_cell("%%hy\\n(uniforn 1)").success)
"""
    text = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert all(words in text for words in ("image/png", "(3,) mine", "did you mean uniform?", "False"))
