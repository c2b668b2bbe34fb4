"""The read-eval-print loop, at the top level and at break>."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from functools import cached_property
from typing import Any

import hy

from cbrshell.dsl.printer import as_lisp
from cbrshell.jobs import streams
from cbrshell.jobs.driver import Run
from cbrshell.jobs.reach.libraries import is_users
from cbrshell.jobs.user_code import PRELUDE_MARK
from cbrshell.shell.console import Aborted, Console
from cbrshell.shell.reports import report
from cbrshell.shell.session import Session
from cbrshell.version import VERSION

_RECENT = [hy.mangle(name) for name in ("*1", "*2", "*3")]


class Decision(Enum):
    """What the user wants done with a paused job."""

    RESUME = auto()
    FINISH = auto()
    ABORT = auto()


class _Leaving(BaseException):
    """Carries the user's decision out of the break> prompt."""

    def __init__(self, decision: Decision) -> None:
        self.decision = decision


def resume() -> None:
    """At break>: go on with the job."""
    raise _Leaving(Decision.RESUME)


def finish() -> None:
    """At break>: end the job now, and give its result so far to whatever started it."""
    raise _Leaving(Decision.FINISH)


def abort() -> None:
    """At break>: give up the job and whatever started it."""
    raise _Leaving(Decision.ABORT)


class Repl:
    """Prompts in a session. `depth` counts the break loops that are open."""

    def __init__(self, session: Session, console: Console) -> None:
        self.session, self.console, self.depth = session, console, 0

    @cached_property
    def read(self) -> Callable[[str], str]:
        if not self.console.is_interactive:
            return self._read_plainly
        from cbrshell.shell.line_editor import line_editor

        return line_editor(self.session)

    def _read_plainly(self, prompt: str) -> str:
        text = input()
        while not self.session.is_complete(text) and (line := sys.stdin.readline()):
            text += "\n" + line.rstrip("\n")
        return text

    def _evaluate(self, text: str) -> None:
        names = self.session.names
        try:
            for value in self.session.values(text):
                if value is not None:
                    earlier = [names.get(name) for name in _RECENT[:-1]]
                    names.update(zip(_RECENT, [value, *earlier], strict=True))
                    print(as_lisp(value))
        except (KeyboardInterrupt, Aborted) as stop:
            print("aborted" if isinstance(stop, Aborted) else "\ninterrupted", file=sys.stderr)
        except BrokenPipeError:
            raise
        except Exception as error:
            self.complain(error)
        self.console.forget_signals()

    def complain(self, error: BaseException) -> None:
        self.session.names[hy.mangle("*e")] = error
        print(report(error), file=sys.stderr)

    def run(self) -> None:
        if self.console.is_interactive:
            print(f"cbrshell {VERSION}. (help) is a tour; Ctrl-D leaves.")
        while True:
            try:
                self._evaluate(self.read("=> "))
            except KeyboardInterrupt:
                continue
            except EOFError:
                return

    def take_a_break(self, run: Run, error: Exception | None) -> None:
        """Prompt until the user resumes, finishes or aborts `run`, the outermost of those that are paused."""
        if error:
            self.complain(error)
            vars(error)["_was_reported"] = True
        print(f"Paused in {run.job!r}, which is `job` here. (resume), (finish) or (abort).", file=sys.stderr)
        commands = {"job": run.job, "resume": resume, "finish": finish, "abort": abort}
        self.depth += 1
        try:
            # A stream of its own, so that whatever is tried here leaves the job's random numbers alone.
            with (
                self._borrowing(_users_locals() | commands),
                streams.using(streams.Stream(run.job.seed, run.job.steps, streams.BREAK_LOOP)),
            ):
                streams.borrow_globals()
                decision = self._until_decided(is_second_press=error is None)
        finally:
            self.depth -= 1
        if decision is Decision.ABORT:
            raise Aborted
        run.job._changes.note(run.job)
        run.stop(decision is Decision.FINISH)

    def _until_decided(self, is_second_press: bool) -> Decision:
        while True:
            try:
                self._evaluate(self.read(f"break{self.depth if self.depth > 1 else ''}> "))
            except _Leaving as leaving:
                return leaving.decision
            except KeyboardInterrupt:
                if is_second_press:
                    return Decision.ABORT
            except EOFError:
                return Decision.ABORT
            is_second_press = False

    @contextmanager
    def _borrowing(self, extras: dict[str, Any]) -> Iterator[None]:
        """Add names to the session for a while. One that the user sets in the meantime stays."""
        names = self.session.names
        hidden = {name: names[name] for name in extras if name in names}
        names.update(extras)
        try:
            yield
        finally:
            for name, value in extras.items():
                if name in names and names[name] is value:
                    del names[name]
                    if name in hidden:
                        names[name] = hidden[name]


def _users_locals() -> dict[str, Any]:
    """The variables of the user's functions that are waiting for the job, where they hide no global."""
    found: dict[str, Any] = {}
    frame = sys._getframe().f_back
    while frame:
        if PRELUDE_MARK in frame.f_globals and is_users(frame.f_code.co_filename):
            own = dict(frame.f_locals).items()
            found = {name: value for name, value in own if name not in frame.f_globals} | found
        frame = frame.f_back
    return found
