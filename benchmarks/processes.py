"""Start-up, the first run, textures and sweeps, each from process start: python -m benchmarks.processes"""

import contextlib
import functools
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pexpect

import cbrshell as c
from benchmarks.timing import CBRSHELL, header, process, race, row, run

PROMPTS = {"cbrshell": "=>", "ipython": "In \\["}


def until_prompt(program: str, state: str) -> None:
    """`state` is the folder in which the program keeps its history."""
    variables = os.environ | {"PROMPT_TOOLKIT_NO_CPR": "1", "XDG_STATE_HOME": state, "IPYTHONDIR": state}
    child = pexpect.spawn(str(Path(sys.executable).with_name(program)), env=variables)
    child.expect(PROMPTS[program])
    child.kill(9)
    child.ptyproc.delayafterclose = 0


def starting() -> None:
    header("start-up", "cbrshell, s", "peer, s", "peer")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as state:
        prompts = (functools.partial(until_prompt, name, state) for name in PROMPTS)
        row("first prompt", *race(*prompts, rounds=9), "IPython")
    commands = [*CBRSHELL, "-c", "(print (.sum (uniform 3)))"], [sys.executable, "-c", "import hy, numpy"]
    row(
        "a script of vectors",
        *race(*(functools.partial(run, *one) for one in commands), rounds=9),
        "`import hy, numpy`",
    )


def compiling() -> None:
    code = """(create (train (backprop-net [1 1]) (patterns [[0] [1]] [0 1])) :steps 1) (texture (sample "grass") 32)
              (evolve #* (cheque) :generations 1)"""
    cold, warm = (
        race(lambda: run(*CBRSHELL, "-c", code, NUMBA_CACHE_DIR="cache"), rounds=1, warm=False)[0] for _ in range(2)
    )
    print(f"\nCompiling every kernel adds {cold - warm:.1f} s to the first run.")


def textures() -> None:
    header("texture", "cbrshell, s", "peak MB", "G'MIC, s")
    colour = np.dstack([c.sample("gravel"), c.blur(c.sample("gravel"), 5), c.sample("grass")])
    cases = {"grey, 1024x1024": (c.sample("gravel"), 1024), "colour, 1024x1024": (colour, 1024)}
    cases |= {
        "colour, 4096x4096": (colour, 4096),
        "12-megapixel colour example, 1024x1024": (c.texture(colour, (4000, 3000)), 1024),
    }
    for name, (example, side) in cases.items():
        c.save_image(example, "in.png")
        commands = [[*CBRSHELL, "texture", "in.png", "-o", "out.png", "--size", side]]
        if shutil.which("gmic") and side == 1024 and len(example) == 256:
            commands.append(["gmic", "-v", "-", "in.png", "syntexturize_matchpatch", "1024,1024", "o", "peer.png"])
        ours, *peer = race(*(functools.partial(run, *command) for command in commands), rounds=3)
        row(name, ours, process(*commands[0])[1], *(peer or [""]))


def sweeps() -> None:
    def busy(trial):
        end = time.process_time() + 1
        while time.process_time() < end:
            pass

    one, two = race(
        *(functools.partial(c.sweep, busy, {"trial": range(8)}, workers=count) for count in (1, 2)), rounds=1
    )
    (trivial,) = race(lambda: c.sweep(lambda trial: trial, {"trial": range(10_000)}), rounds=1, warm=False)
    print(f"\nEight one-second trials: {one / two:.2f}x as fast on two workers as on one.")
    print(f"10,000 trivial trials: {trivial / 10:.2f} ms each.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for part in (starting, compiling, textures, sweeps):
            part()
