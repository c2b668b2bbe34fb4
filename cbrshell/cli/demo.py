"""`cbrshell demo`."""

from cbrshell.cli.common import AddArgument, declare_force
from cbrshell.shell.console import Console

USAGE = "[NAME] [-o DIR]         a bundled experiment; --list names them"


def declare(add: AddArgument) -> None:
    add("name", nargs="?", default="tour", help="the experiment (default: a tour of both halves)")
    add("-o", "--output", default="cbrshell-demo", metavar="DIR", help="the folder for its pictures")
    add("--list", action="store_true", help="name the experiments")
    declare_force(add)


def run(console: Console, name: str, output: str, list: bool, force: bool) -> int:
    """Run a bundled experiment."""
    from cbrshell.shell import launcher  # imports Hy, which the other subcommands do without

    if not list:
        return launcher.run_demo(console, name, output, force)
    launcher.list_demos()
    return 0
