from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import cbrshell as c
from cbrshell.jobs.hosts import Host, hosting
from cbrshell.jobs.reach import record
from cbrshell.shell.session import Session
from tests.unfinished import grass, halves, hole, net

pytestmark = pytest.mark.filterwarnings("ignore:.*did not converge")

KEEP = ':steps 4 :seed 1 :checkpoint "state"'
WALK = """(defclass Walk [Job] (setv kept #("place")  result (property (fn [self] self.place)))
  (defn __init__ [self [place 0] [pace 1]] (.__init__ (super) 1) (setv self.place place  self.pace pace))
  (defn step [self] (+= self.place self.pace STEP)))"""
WALKING = WALK.replace("STEP", "0")
RUN = ':steps 4 :checkpoint "state"'
TASTE = "(fn [x] (* $ (.mean x 1)))"

# For each, what the refusal names, and a script in which $ stands for the number that is edited.
EDITED = [
    ("clauses", f"(train (net) halves {KEEP} (every 2 (setv job.rate 0.$)))"),
    ("clauses", f"(train (net) halves {KEEP} (every $ None))"),
    ("limit", f"(setv limit $) (train (net) halves {KEEP} (until (> job.steps limit)))"),
    ("limit", f"(defn go [limit] (train (net) halves {KEEP} (until (> job.steps limit)))) (go $)"),
    ("limit", f"(let [limit $] (train (net) halves {KEEP} (until (> job.steps limit))))"),
    ("limit", f"(setv limit $) (train (net) halves {KEEP} (every 1 (when (> job.steps (* 9 limit)) (break))))"),
    ("pace", f"(setv pace 0.$) (train (net) halves {KEEP} (every 1 (.configure job.net :rate pace)))"),
    ("pace", f'(setv pace 0.$) (train (net) halves {KEEP} (every 1 (setattr job "rate" pace)))'),
    ("pace", f"(setv pace $) (let [k 1] (train (net) (fn [n] (halves k)) {KEEP} (every 1 (setv k pace))))"),
    ("done?", f"(defn done? [n] (> n $)) (train (net) halves {KEEP} (until (done? job.steps)))"),
    ("pace", f"(setv pace 0.$) (train (net) halves {KEEP} (every 1 (*= pace 0.5) (setv job.rate pace)))"),
    ("clauses", f"(setv stop (hy.I.cbrshell.until (fn [job] (> job.steps $)))) (train (net) halves stop {KEEP})"),
    ("generator", f"(defpatterns data [n] (halves (if (> n 99) $ n))) (train (net) data {KEEP})"),
    ("judge", f"(reinforce (net) halves (fn [x] (> (at x : $) 0.5)) {KEEP})"),
    ("list of critics", f"(reinforce [{TASTE} (net)] halves (fn [x] 1) {KEEP})"),
    ("gradient", f"(create (custom-critic (fn [x] (.mean x 1)) 4 (fn [x] (+ x $))) {KEEP})"),
    ("critic", f"(create [(net) {TASTE}] {KEEP})"),
    ("critics", f"(texture (grass) 24 [(fn [x] $)] {KEEP})"),
    ("critics", f"(fill-hole (grass) (hole) [(backprop-net [4 1] :seed $)] {KEEP})"),
    ("step", f"{WALK.replace('STEP', '$')} (run-job (Walk) {RUN})"),
    ("pace", f"{WALKING} (run-job (Walk :pace $) {RUN})"),
    ("place", f"{WALKING} (run-job (Walk (* 4 $)) {RUN})"),
]


def new_process():
    for memory in (record._origins, record._moved, record._skipped):
        memory.clear()
    return session()


def session():
    made = Session(ModuleType("script"))
    made.names |= {"net": net, "halves": halves, "grass": grass, "hole": hole}
    return made


@pytest.mark.parametrize(("name", "script"), EDITED, ids=[name for name, _ in EDITED])
def test_an_edited_script_is_refused_by_name_and_a_moved_one_is_not(name, script):
    for before in ("", "; moved\n(let [a (hy.gensym)] (fn [] (print) a))\n"):
        session().run(before + script.replace("$", "1"), "script.hy")
    with pytest.raises(c.CbrError, match=f"another run: .*{name}"):
        session().run(script.replace("$", "2"), "script.hy")


LOGGING = """(import time) (setv log []  count 0  losses {}  start (time.perf-counter))
(defn go [path] (global count)
  (train (net) halves :steps 6 :seed 1 :checkpoint path
    (every 2 (+= count 1) (.append log count) (setv (get losses f"{path} {count}") (- (time.perf-counter) start))
      (len log) (get hy.I.os.environ "GO"))))"""


def test_clauses_that_log_and_count_do_not_keep_a_script_from_going_on(monkeypatch):
    unbroken = c.train(net(), halves, steps=6, seed=1).parameters
    prompt = session()
    prompt.run(LOGGING, "script.hy")
    with pytest.raises(KeyError):
        prompt.run('(go "first")', "input")
    monkeypatch.setenv("GO", "")
    for path in ("first", "second", "first", "second"):
        np.testing.assert_array_equal(prompt.run(f'(go "{path}")', "input").parameters, unbroken)
    assert prompt.names["count"] == 7

    script = new_process()
    script.run(LOGGING + '(go "first") (go "second")', "script.hy")
    assert script.names["count"] == 0


def test_a_variable_that_an_earlier_job_would_have_set_is_no_change():
    script = """(setv best $) (for [path ["first" "second"]]
      (train (net) halves :steps 2 :seed 1 :checkpoint path (every 2 (setv best (min best job.loss)))))"""
    assert [new_process().run(script.replace("$", "9") + "(= best 9)", "s.hy") for _ in range(3)] == [False, True, True]
    Path("first").unlink()
    with pytest.raises(c.CbrError, match="second is from another run: best"):
        new_process().run(script.replace("$", "0"), "s.hy")


def test_after_a_new_definition_at_a_break_the_script_goes_on_with_or_without_it():
    judge = "(defn judge [x] (> (at x : $) 0.5))"
    script = f"{judge} (reinforce (net) halves judge :period 2 :n 2 {KEEP})"
    broken = session()

    class Mending(Host):
        def recover(self, run, error):
            return broken.run(judge.replace("$", "1"), "input") or True

    with hosting(Mending()):
        mended = broken.run(script.replace("$", "9"), "script.hy")
    for column in "919":
        np.testing.assert_array_equal(
            new_process().run(script.replace("$", column), "script.hy").parameters, mended.parameters
        )
    with pytest.raises(c.CbrError, match="the judge differed"):
        session().run(script.replace("$", "2"), "script.hy")


@pytest.mark.parametrize(
    "clause",
    [
        '(every 2 (print f"{job.steps} of {most}") (when most (save job.result name)))',
        "(hy.I.cbrshell.every 2 (fn [job] (print job.steps most name)))",
    ],
)
def test_what_a_clause_only_prints_or_saves_to_may_differ(clause, capsys):
    for most in (2, 4):
        script = f'(setv most {most}  name "{most}.json") (train (net) halves :steps most :checkpoint "state" :seed 1 {clause})'
        session().run(script, "script.hy")
    assert [line[0] for line in capsys.readouterr().out.splitlines()] == ["2", "4"]
