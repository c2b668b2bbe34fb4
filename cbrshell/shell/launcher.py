"""Starting the shell, a script or a bundled experiment."""

import os
import re
import signal
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from pathlib import Path

from cbrshell.dsl.printer import register_numpy
from cbrshell.errors import CbrError
from cbrshell.pictures.showing import screen
from cbrshell.shell.console import Aborted, Console, exit_status, say
from cbrshell.shell.repl import Repl
from cbrshell.shell.session import Session, decoded
from cbrshell.storage.files import as_path, check_writable, identity, reporting
from cbrshell.storage.overwriting import check_replaceable, note_written
from cbrshell.support.checks import near_miss

SCRIPT_VARIABLE = "CBRSHELL_SCRIPT"  # in the environment of the processes that a script starts


def _launch(console: Console, program: Callable[[Session], object] | None, then_prompt: bool) -> int:
    register_numpy()
    session = Session.main()
    repl = Repl(session, console)
    if console.is_interactive:
        console.take_a_break = repl.take_a_break
    status = 0
    try:
        if program:
            program(session)
    except (Aborted, KeyboardInterrupt) as stop:
        say("aborted" if isinstance(stop, Aborted) else "interrupted")
        status = exit_status(signal.SIGINT)
    except BrokenPipeError:
        raise
    except Exception as error:
        repl.complain(error)
        status = 1
    if not then_prompt:
        return status
    repl.run()
    return 0


def _run_script(session: Session, path: str) -> None:
    """`multiprocessing` starts a new process with the module that __main__'s spec names, or else its file as Python."""
    session.module.__spec__ = ModuleSpec("cbrshell.cli.spawned", None)
    os.environ[SCRIPT_VARIABLE] = str(as_path(path).resolve())
    session.run_file(path)


def run(console: Console, script: str | None, code: str | None, arguments: list[str], then_prompt: bool) -> int:
    """Run a script, code or standard input, as `python` would, or else the prompt."""
    if code is None and script is None and not then_prompt and not console.is_interactive:
        script = "-"
    sys.argv = ["-c" if code is not None else script or "", *arguments]
    sys.path.insert(0, "" if script in (None, "-") else str(as_path(str(script)).resolve().parent))
    if code is not None:
        return _launch(console, lambda session: session.run(code, "<command>"), then_prompt)
    if script == "-":
        return _launch(
            console, lambda session: session.run(decoded(sys.stdin.buffer.read(), "<stdin>"), "<stdin>"), then_prompt
        )
    if script is not None:
        return _launch(console, lambda session: _run_script(session, script), then_prompt)
    return _launch(console, None, True)


def demos() -> dict[str, Path]:
    """The bundled experiments: beside the package in a checkout, and inside it in a wheel."""
    package = Path(__file__).resolve().parents[1]
    folder = package / "scripts" if (package / "scripts").is_dir() else package.parent / "scripts"
    return {path.stem: path for path in sorted(folder.glob("*.hy"))}


def list_demos() -> None:
    for name, path in demos().items():
        print(f"{name:16}{path.read_text('utf-8').splitlines()[0].lstrip('; ')}")


def _saved_by(script: Path) -> list[str]:
    """The files that a demo names in its `save` forms. Its pictures are not among them: those take free names."""
    return re.findall(r'\(save.*?"(.+?)"', script.read_text("utf-8"))


def run_demo(console: Console, name: str, folder: str, force: bool) -> int:
    known = demos()
    if name not in known:
        raise CbrError(f"there is no demo {name}{near_miss(name, known) or '; there are ' + ', '.join(known)}")
    with reporting("make the folder", folder):
        as_path(folder).mkdir(parents=True, exist_ok=True)
        check_writable(as_path(folder) / "cbrshell-probe.png")
        for file in _saved_by(known[name]):
            check_replaceable(as_path(folder) / file, "demo", force)
        os.chdir(as_path(folder))
    screen.stem, screen.keeps_files = name, True
    before = {file: identity(file) for file in _saved_by(known[name])}
    try:
        status = _launch(console, lambda session: session.run_file(str(known[name])), False)
    finally:
        for file in before:
            if identity(file) != before[file]:
                note_written(file, "demo")
    if not status:
        print(f"The pictures are in {Path.cwd()}\nThe script is {known[name]}")
    return status
