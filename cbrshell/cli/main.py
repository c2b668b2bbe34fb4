"""The command line: arguments to calls."""

import argparse
import glob
import importlib
import os
import signal
import sys
from types import ModuleType
from typing import Any, NoReturn

from cbrshell.errors import CbrError
from cbrshell.jobs.hosts import hosting
from cbrshell.shell.console import Console, exit_status, say
from cbrshell.support import process
from cbrshell.support.checks import near_miss
from cbrshell.support.lazy import deferred
from cbrshell.version import VERSION

launcher = deferred("cbrshell.shell.launcher")  # imports Hy, which the subcommands do without

# Each is a module of this package with USAGE, declare and run, and is imported only when it is needed.
SUBCOMMANDS = ("demo", "imitate", "learn", "apply", "score", "explain", "texture")

SIGPIPE = 13  # which `signal` lacks on Windows


def _subcommand(name: str) -> ModuleType:
    return importlib.import_module(f"cbrshell.cli.{name}")


def _usage() -> str:
    lines = [
        "                             the shell",
        "[-i] SCRIPT.hy [ARG...]      run a script; also -c CODE, or - for stdin; -i then opens the shell",
        *(f"{name} {_subcommand(name).USAGE}" for name in SUBCOMMANDS),
    ]
    return "usage: cbrshell " + "\n       cbrshell ".join(lines) + "\n\nEach subcommand has its own --help."


def _matches(word: str) -> list[str]:
    """The files that a word with * or ? stands for, since Windows' shells leave that to the program."""
    if not {"*", "?"} & set(word) or os.path.lexists(word):
        return [word]
    return sorted(glob.glob(word.replace("[", "[[]"))) or [word]


class _Expand(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        if isinstance(values, list):
            values = [one for word in values for one in (_matches(word) if isinstance(word, str) else [word])]
        elif isinstance(values, str):
            found = _matches(values)
            if len(found) > 1:
                parser.error(f"{values} matches {len(found)} files, but {self.metavar or self.dest} is one")
            values = found[0]
        setattr(namespace, self.dest, values)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\n")

    def add_argument(self, *names: str, **options: Any) -> argparse.Action:
        """Inputs take wildcards: all that is positional, and options with many values."""
        if not names[0].startswith("-") or options.get("nargs") in ("+", "*"):
            options.setdefault("action", _Expand)
        return super().add_argument(*names, **options)


def _dispatch(console: Console, words: list[str]) -> int:
    if words and words[0] in SUBCOMMANDS:
        command = _subcommand(words[0])
        parser = _Parser(prog=f"cbrshell {words[0]}", description=command.run.__doc__)
        command.declare(parser.add_argument)
        return int(command.run(console, **vars(parser.parse_intermixed_args(words[1:]))))
    if words[:1] in (["-h"], ["--help"], ["-V"], ["--version"]):
        print(_usage() if "h" in words[0] else f"cbrshell {VERSION}")
        return 0
    then_prompt = words[:1] == ["-i"]
    if then_prompt:
        words = words[1:]
    first, *rest = words or [""]
    if first == "-c":
        if not rest:
            raise CbrError("-c needs the code to run")
        return int(launcher.run(console, None, rest[0], rest[1:], then_prompt))
    if first.startswith("-") and first != "-":
        raise CbrError(f"there is no option {first}; see cbrshell --help")
    if first and "." not in first and not os.path.exists(first) and (hint := near_miss(first, SUBCOMMANDS)):
        raise CbrError(f"there is no subcommand or script {first}{hint}")
    return int(launcher.run(console, first or None, None, rest, then_prompt))


def main() -> int:
    process.take_over()
    console = Console()
    console.install()
    try:
        with hosting(console):
            status = _dispatch(console, sys.argv[1:])
        sys.stdout.flush()
        return status
    except (CbrError, MemoryError) as error:
        say(f"cbrshell: error: {error if isinstance(error, CbrError) else 'there is not enough memory for this'}")
        return 1
    except KeyboardInterrupt:
        say("interrupted")
        return exit_status(signal.SIGINT)
    except BrokenPipeError:  # the reader has left, as `head` does; Python would complain again when it flushes
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return exit_status(SIGPIPE)
