"""The shell in a real pseudo-terminal, read through a terminal emulator."""

import base64
import os
import re
from pathlib import Path

import pexpect
import pyte
import pytest

from tests.helpers import COMMAND, hy, wait_for

CTRL_C, CTRL_R, UP = "\x03", "\x12", "\x1b[A"
SETUP = """(defn good? [x] (> (at x : 0) 0.5))
(defpatterns data [n] (setv x (uniform n 3)) #(x (good? x)))
(setv net (backprop-net [3 8 1]))
"""


class Terminal:
    def __init__(self, *words, columns=100, **variables):
        self.screen, self.raw = pyte.Screen(columns, 60), ""
        self.stream = pyte.Stream(self.screen)
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not re.match("TMUX|KITTY|NO_COLOR|TERM|COLUMNS|LC_TERMINAL", name)
        }
        environment = inherited | {"TERM": "xterm-256color"} | variables
        self.child = pexpect.spawn(
            COMMAND[0], [*COMMAND[1:], *words], env=environment, dimensions=(60, columns), encoding="utf-8"
        )
        self.screen.write_process_input = self.child.send

    @property
    def text(self):
        try:
            while True:
                data = self.child.read_nonblocking(65536, 0.02)
                self.raw += data
                self.stream.feed(data)
        except (pexpect.TIMEOUT, pexpect.EOF):
            return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def see(self, pattern):
        try:
            wait_for(lambda: re.search(pattern, self.text), 40)
        except AssertionError:
            pytest.fail(f"{pattern!r} never appeared in:\n{self.text}")
        return re.search(pattern, self.text)

    def enter(self, text, prompt="=>"):
        self.see(rf"(^|\n){prompt}$")
        self.child.send(f"\x1b[200~{text}\x1b[201~\r")
        self.see(re.escape(text.splitlines()[-1].strip()[:40]))

    def status(self):
        wait_for(lambda: self.text is not None and not self.child.isalive())
        return self.child.exitstatus


@pytest.fixture
def terminal():
    opened = []
    yield lambda *words, **options: opened.append(Terminal(*words, **options)) or opened[-1]
    for one in opened:
        one.child.close(force=True)


def test_editing_history_and_recent_values(terminal):
    shell = terminal()
    shell.see("=>")
    shell.child.send("(defn twice [x]\r")
    shell.child.send("(* 2 x))\r")
    shell.see(r"=> \(defn twice \[x\]\n {5}\(\* 2 x\)\)")
    shell.enter("(twice 20) (twice 1)\n(+ *1 *2)")
    shell.see(r"\n40\n2\n42\n=>")
    shell.child.sendeof()
    assert shell.status() == 0

    shell = terminal()
    shell.see("=>")
    shell.child.send(CTRL_R + "defn tw")
    shell.see(r"\(\* 2 x\)\)")
    shell.child.send("\r\r(twice 8)\r")
    shell.see(r"\n16\n")


def test_completion_toolbar_and_highlighting(terminal):
    Path("picture one.png").touch()
    shell = terminal()
    shell.see("=>")
    shell.child.send("(backprop-n\t")
    shell.see(r"=> \(backprop-net")
    shell.child.send(" [1e-3] :activ\t")
    shell.see(r"\] :activation(?s:.*)\(backprop-net sizes :activation")
    row = shell.screen.buffer[shell.screen.cursor.y]
    assert len({row[column].fg for column in range(18, 22)}) == 1 and row[18].fg != row[17].fg
    for keys, shown in (
        (" np.flatno\t", "np.flatnonzero"),
        (" (defpatt\t", "defpatterns"),
        (' "pict\t', "picture one.png"),
    ):
        shell.child.send(keys)
        shell.see(shown)


def test_a_run_that_is_inspected_and_resumed_equals_an_unbroken_one(terminal):
    script = (
        SETUP
        + """(import os time)
(train net data :steps 2000 (every 50 (teach data (uniform 2 3) 0) (when (os.path.exists "slow") (time.sleep 0.05))))
(print "digest" (hash (tuple (.tolist net.parameters))) (uniform))"""
    )
    unbroken = hy(script)
    Path("s.hy").write_text(script), Path("slow").touch()
    shell = terminal("s.hy")
    shell.see(r"train [\d,]+/2,000 .*loss [\d.]+ [▁▂▃▄▅▆▇█]+")
    shell.child.send(CTRL_C)
    for form in ("(create net :n 3 :steps 5)", "(seed 9) (uniform 3)", "(oops)", '(os.remove "slow")', "(resume)"):
        shell.enter(form, "break>")
    assert shell.status() == 0 and unbroken in shell.text and "NameError" in shell.text


def test_changes_at_the_break_prompt_reach_the_job(terminal):
    shell = terminal()
    shell.enter(SETUP + '(print "ended" (train net data :seconds 100 (until (= (len data.taught) 99))))')
    shell.see(r"train [\d,]+ ")
    shell.child.send(CTRL_C)
    shell.enter("(setv job.rate 0.02) (teach data [[0 0 0]] [1])", "break>")
    shell.enter("(defpatterns data [n] (setv x (uniform n 3)) #(x (bnot (good? x))))", "break>")
    shell.enter(
        "(setv target (+ job.steps 3000)) (defn good? [x] (when (> net.age target) (/ 1 0)) (> (at x : 0) 0.5)) (resume)",
        "break>",
    )
    shell.see("ZeroDivisionError")
    shell.enter("(finish)", "break>")
    shell.see(r"ended \(backprop-net")
    shell.enter("[net.rate (len data.taught) (> (critique net [0.1 0.5 0.5]) 0.9)]")
    shell.see(r"\[0.02 1 True\]")


def test_a_typo_in_a_clause_can_be_mended_and_abort_unwinds(terminal):
    Path("s.hy").write_text(
        SETUP
        + """(defn main [limit] (train net data :steps limit (every 100 (reprot job.steps))))
(main 300) (print "first done") (train net data (every 1 (/ 1 0))) (print "never")"""
    )
    shell = terminal("s.hy")
    shell.enter('(defn reprot [n] (print "at" n)) (print "limit" limit) (resume)', "break>")
    shell.see("limit 300\nat 200\nat 300\nfirst done")
    shell.enter("(abort)", "break>")
    assert shell.status() == 130 and "\nnever" not in shell.text


def test_a_second_ctrl_c_stops_at_once(terminal):
    shell = terminal()
    shell.enter(SETUP + "(train net data :seconds 100)")
    shell.see(r"train [\d,]+ ")
    shell.child.send(CTRL_C)
    shell.see("break>")
    shell.child.send(CTRL_C)
    shell.see("aborted\n=>")


def test_ctrl_c_pauses_a_sweep_without_harming_its_workers(terminal):
    shell = terminal()
    shell.enter('(import time) (setv rows (sweep (fn [x] (time.sleep 0.4) x) {"x" (range 8)}))')
    shell.see(r"sweep [1-6]/8")
    shell.child.send(CTRL_C)
    shell.enter("(resume)", "break>")
    shell.enter('(lfor row rows (get row "result"))')
    shell.see(r"\[0 1 2 3 4 5 6 7\]")


@pytest.mark.parametrize("variables", [{}, {"NO_COLOR": "1"}, {"TMUX": "1", "KITTY_WINDOW_ID": "1"}])
def test_half_blocks_fit_a_narrow_terminal(terminal, variables):
    shell = terminal(
        "-c", '(show (sample "brick") (doodle (normal 2 9)) (uniform 9)) (print "end")', columns=30, **variables
    )
    assert shell.status() == 0 and "▀" in shell.text
    assert max(map(len, re.sub(r"\x1b\[[\d;]*m", "", shell.raw).splitlines())) <= 30
    assert ("\x1b[38" in shell.raw) == ("NO_COLOR" not in variables)


@pytest.mark.parametrize(
    ("variables", "pattern"),
    [
        ({"TERM": "xterm-kitty"}, r"\x1b_G[^;]*;([^\x1b]*)\x1b\\"),
        ({"TERM_PROGRAM": "iTerm.app"}, r"\x1b\]1337;File=[^:]*:([^\a]*)\a"),
    ],
)
def test_inline_pictures_are_whole_pngs(terminal, variables, pattern):
    shell = terminal("-c", "(show (uniform 9))", **variables)
    assert shell.status() == 0
    png = base64.b64decode("".join(re.findall(pattern, shell.raw)))
    assert png.startswith(b"\x89PNG") and png[-8:-4] == b"IEND"
