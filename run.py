"""Run cbrshell or one of its tools from this checkout, setting up .venv first if need be.

python3 run.py cbrshell demo
python3 run.py pytest
"""

import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROGRAMS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")


def install(extra: str) -> None:
    """Install the project with an extra, unless that was done since pyproject.toml last changed."""
    stamp, wanted = ROOT / ".venv" / f"installed{extra}", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing cbrshell{extra} into {ROOT / '.venv'} ...", file=sys.stderr)
    if not any(PROGRAMS.glob("pip*")):  # pip.exe on Windows
        venv.create(ROOT / ".venv", with_pip=True, symlinks=os.name != "nt")
    if subprocess.call([PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--editable", f".{extra}"], cwd=ROOT):
        sys.exit("The install failed; see pip's message above.")
    stamp.write_bytes(wanted)


def hand_over(command: list[str]) -> None:
    """Become the command or, on Windows, where `os.execv` would return to the prompt at once, wait for it."""
    if os.name != "nt":
        os.execv(command[0], command)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the command too, and is for it to act on
    sys.exit(subprocess.call(command))


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this file is what an older Python meets first
        sys.exit("cbrshell needs Python 3.11 or later.")
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    tool, *arguments = sys.argv[1:]
    install({"cbrshell": "", "python": "[bench]"}.get(tool, "[test]"))
    try:
        hand_over([str(PROGRAMS / tool), *arguments])
    except FileNotFoundError:
        sys.exit(f"There is no {tool} in {PROGRAMS}.\n{__doc__}")


if __name__ == "__main__":
    main()
