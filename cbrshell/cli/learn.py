"""`cbrshell learn`."""

import os
from typing import Any

import numpy as np

import cbrshell
from cbrshell.cli.common import AddArgument, check_outputs, declare_force, load_filter, summary
from cbrshell.errors import CbrError
from cbrshell.images.files import SUFFIXES
from cbrshell.images.goals import read_examples
from cbrshell.shell.console import Console, say
from cbrshell.storage.files import as_path

USAGE = "IMAGE GOAL [IMAGE GOAL...] -o FILTER.json"


def declare(add: AddArgument) -> None:
    add("files", nargs="+", metavar="IMAGE GOAL", help="pairs of an image and its painted goal")
    add("-o", "--output", required=True, metavar="FILTER.json")
    add("--seed", type=int, default=0)
    add("--seconds", type=float, help="evolve for this long")
    add("--generations", type=int, help="evolve for this many generations")
    add("--lookups", type=int, help="how many lookups vote; 1 gives the fastest and most readable filter")
    add("--foreground", choices=("auto", "dark", "light"), default="auto", help="which tone of the goals to find")
    add("--start", metavar="FILTER.json", help="go on from this filter's population")
    add("--checkpoint", metavar="FILE", help="keep the state here, and go on from it if it exists")
    declare_force(add)


def run(
    console: Console,
    files: list[str],
    output: str,
    foreground: str,
    start: str | None,
    checkpoint: str | None,
    force: bool,
    **options: Any,
) -> int:
    """Learn a filter from images and their painted goals."""
    check_outputs([(output, "filter"), (checkpoint, "checkpoint")], files, force)
    if as_path(output).suffix.lower() in (*SUFFIXES, ".csv"):
        raise CbrError(f"a filter is saved as JSON, so {output} should end in .json")
    earlier = load_filter(start) if start else None
    examples = read_examples(files, foreground)
    images, goals, paint = examples.images, examples.goals, examples.paint
    areas = [np.count_nonzero(np.ma.filled(goal, False)) for goal in goals]
    say(examples.reading)
    console.output = as_path(output)
    made = cbrshell.learn(images, goals, paint=paint, start=earlier, checkpoint=checkpoint, **options)
    # Only the way to the image is kept, for `explain`: a filter may be shared where the image may not.
    shown = next(path for (path, _), area in zip(examples.places, areas, strict=True) if area)
    made.provenance[-1]["image"] = os.path.relpath(as_path(shown), as_path(output).parent)
    cbrshell.save(made, output)
    print(f"Saved {output}: {len(made.lookups)} lookup(s) after {made.provenance[-1]['steps']} generations.")
    print(summary(made))
    return 0
