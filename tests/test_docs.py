"""Every example in the manual and in the docstrings runs, and the bundled experiments show what they claim."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cbrshell as c
from cbrshell.shell.launcher import demos
from docs.make_reference import entries, parts, reference

from .helpers import ROOT, cli

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def pictures(page):
    c.save_image(page[0], "cheque.png"), c.save_image(page[1], "cheque-goal.png")
    c.save_image(c.sample("gravel"), "photo.png"), c.save_image(c.sample("grass"), "other.png")
    c.save_image(np.pad(np.ones((40, 40), bool), 108), "hole.png")
    Path("sprites").mkdir()
    for index, image in enumerate(c.flowers(24)[:, ::3, ::3]):
        c.save_image(image, f"sprites/{index}.png")
    Path("plants.csv").write_text(
        "height,leaves\n" + "".join(f"{x:.1f},{x // 3:.0f}\n" for x in c.uniform(40, high=60))
    )


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_examples_on_a_page_run_and_its_links_lead_somewhere(path, pictures):
    text = path.read_text("utf-8")

    def blocks(language):
        return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE))

    for line in blocks("sh").splitlines():
        if line.startswith("cbrshell "):
            cli(*shlex.split(line, comments=True)[1:])
    if blocks("hy"):
        cli("-", input=blocks("hy"))
    if blocks("python"):
        subprocess.run([sys.executable, "-c", blocks("python")], check=True)
    for target in re.findall(r"\]\((?!http)([\w./-]+)[#)]", text):
        assert (path.parent / target).exists()


def test_every_name_has_an_example_that_runs(pictures, single):
    c.save(single, "start.json")
    examples = {name: parts(value)[1] for name, value in entries().items()}
    assert all(name in example for name, example in examples.items())
    preamble = """(setv [image goal] (cheque :seed 1)  photo (np.dstack [image image image])  f (load "start.json")
                        pairs (patterns [[0 0] [0 1] [1 0] [1 1]] [0 1 1 0])
                        critic (train (backprop-net [2 16 1]) pairs :rate 0.01))"""
    cli("-", input="\n".join([preamble, *examples.values()]))


def test_the_reference_is_up_to_date():
    assert (ROOT / "docs/reference.md").read_text("utf-8") == reference()


def number(text, after):
    return float(re.search(re.escape(after) + r" *([-+]?[\d.]*\d)", text)[1])


CLAIMS = {
    "tour": lambda text: 0.85 < number(text, "Novelty") < 1.3 and number(text, "never saw:") > 0.85,
    "boolean": lambda text: number(text, "before:") < 50 and number(text, "after:") >= 95,
    "bumps": lambda text: number(text, "units.\n") >= 70,
    "critic-size": lambda text: number(text, "nine times in ten has") <= 300,
    "doodles": lambda text: number(text, "8000   reinforcement       4") > 0.7,
    "linear-filter": lambda text: number(text, "steps:") < 1,
    "matrices": lambda text: "-like then" in text and "op1^2" in text,
    "melody": lambda text: number(text, "likes") >= 80 and Path("out/melody.wav").stat().st_size > 100_000,
    "pebbles": lambda text: (
        number(text, "creations:") < number(text, "examples:") / 2 < -2 * abs(number(text, "synthesis:"))
    ),
    "proposals": lambda text: number(text, "noise:") >= 95,
    "spirals": lambda text: number(text, "Solved") >= 19 and number(text, "(mean") <= 17,
    "textures": lambda text: "textures-2.png" in text,
    "unit-rbf": lambda text: "(141, 168)" in text,
}


@pytest.mark.parametrize("name", demos())
def test_a_bundled_experiment_shows_what_it_claims(name):
    text = cli("demo", name, "-o", "out").stdout
    assert CLAIMS[name](text), text
    assert Path(f"out/{name}-1.png").stat().st_size > 5000 and str(Path("out").resolve()) in text
