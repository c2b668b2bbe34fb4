"""The command line: arguments to calls."""

import argparse
import atexit
import gc
import os
import re
import sys
from typing import Any, NoReturn

from cbrshell.cli import commands
from cbrshell.errors import CbrError
from cbrshell.shell.console import Console, say
from cbrshell.support.checks import near_miss
from cbrshell.support.lazy import deferred
from cbrshell.version import VERSION

launching = deferred("cbrshell.shell.launcher")  # imports Hy, which the other subcommands do without

USAGE = """\
usage: cbrshell                              the shell
       cbrshell [-i] SCRIPT.hy [ARG...]      run a script; also -c CODE, or - for stdin; -i then opens the shell
       cbrshell demo [NAME] [-o DIR]         a bundled experiment; --list names them
       cbrshell learn IMAGE GOAL [IMAGE GOAL...] -o FILTER.json
       cbrshell apply FILTER.json IMAGE... -o DIR
       cbrshell explain FILTER.json [-o FIGURE.png]
       cbrshell texture EXAMPLE... -o OUT.png [--size WxH]

Each subcommand has its own --help."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\n")


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)(?:[xX×](\d+))?", text.strip())):
        raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, such as 1024x768, not {text}")
    return int(match[1]), int(match[2] or match[1])


def _demo_arguments(add: Any) -> None:
    add("name", nargs="?", default="tour", help="the experiment (default: a tour of both halves)")
    add("-o", "--output", default="cbrshell-demo", metavar="DIR", help="the folder for its pictures")
    add("--list", action="store_true", help="name the experiments")


def _learn_arguments(add: Any) -> None:
    add("files", nargs="+", metavar="IMAGE GOAL", help="pairs of an image and its painted goal")
    add("-o", "--output", required=True, metavar="FILTER.json")
    add("--seed", type=int, default=0)
    add("--seconds", type=float, help="evolve for this long")
    add("--generations", type=int, help="evolve for this many generations")
    add("--lookups", type=int, help="how many lookups vote; 1 gives the fastest and most readable filter")
    add("--foreground", choices=("auto", "dark", "light"), default="auto", help="which tone of the goals to find")
    add("--start", metavar="FILTER.json", help="go on from this filter's population")
    add("--checkpoint", metavar="FILE", help="keep the state here, and go on from it if it exists")


def _apply_arguments(add: Any) -> None:
    add("filter", metavar="FILTER.json")
    add("images", nargs="+", metavar="IMAGE")
    add("-o", "--output", required=True, metavar="DIR", help="masks go to DIR/STEM.png")
    add("--threshold", type=float, help="from 0 to 1; below 0.5 marks more, and above it less")
    add("--scores", action="store_true", help="write soft scores, darker where surer, instead of masks")


def _explain_arguments(add: Any) -> None:
    add("filter", metavar="FILTER.json")
    add("image", nargs="?", metavar="IMAGE", help="the image for the figure (default: the one that it learned from)")
    add("-o", "--output", metavar="FIGURE.png", help="draw input, operations, matrix and result")


def _texture_arguments(add: Any) -> None:
    add("examples", nargs="+", metavar="EXAMPLE", help="photographs, or one saved texture critic (.json)")
    add("-o", "--output", required=True, metavar="OUT.png")
    add("--size", type=_size, metavar="WxH", help="default: 512x512")
    add("--seed", type=int, default=0)
    add("--fill", metavar="MASK", help="instead, fill the part of the example that is painted in MASK")
    add("--tile", action="store_true", help="instead, change the example's edges so that it tiles")
    add("--save-critic", metavar="CRITIC.json", help="also save the trained critic")
    add("--checkpoint", metavar="FILE", help="keep the state here, and go on from it if it exists")


def _demo(console: Console, name: str, output: str, list: bool) -> int:
    return int(launching.list_demos() or 0 if list else launching.run_demo(console, name, output))


SUBCOMMANDS: dict[str, Any] = {
    "demo": (_demo_arguments, _demo),
    "learn": (_learn_arguments, commands.learn),
    "apply": (_apply_arguments, commands.apply),
    "explain": (_explain_arguments, commands.explain),
    "texture": (_texture_arguments, commands.texture),
}


def _dispatch(words: list[str]) -> int:
    console = Console().install()
    if words and words[0] in SUBCOMMANDS:
        declare, command = SUBCOMMANDS[words[0]]
        parser = _Parser(prog=f"cbrshell {words[0]}", description=command.__doc__)
        declare(parser.add_argument)
        return int(command(console, **vars(parser.parse_intermixed_args(words[1:]))))
    if words[:1] in (["-h"], ["--help"], ["-V"], ["--version"]):
        print(USAGE if "h" in words[0] else f"cbrshell {VERSION}")
        return 0
    then_prompt = words[:1] == ["-i"]
    first, *rest = words[then_prompt:] or [""]
    if first == "-c":
        if not rest:
            raise CbrError("-c needs the code to run")
        return int(launching.run(console, None, rest[0], rest[1:], then_prompt))
    if first.startswith("-") and first != "-":
        raise CbrError(f"there is no option {first}; see cbrshell --help")
    if first and "." not in first and not os.path.exists(first) and (hint := near_miss(first, SUBCOMMANDS)):
        raise CbrError(f"there is no subcommand or script {first}{hint}")
    return int(launching.run(console, first or None, None, rest, then_prompt))


def main() -> int:
    # Importing Numba makes a great many objects that never die. Searching them for garbage, then and at exit,
    # would take a fifth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        status = _dispatch(sys.argv[1:])
        sys.stdout.flush()
        return status
    except (CbrError, MemoryError) as error:
        say(f"cbrshell: error: {error if isinstance(error, CbrError) else 'there is not enough memory for this'}")
        return 1
    except KeyboardInterrupt:
        say("interrupted")
        return 130
    except BrokenPipeError:  # the reader has left, as `head` does; Python would complain again when it flushes
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
