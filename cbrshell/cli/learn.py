"""`cbrshell learn`."""

import warnings
from argparse import BooleanOptionalAction
from typing import Any

import cbrshell
from cbrshell.cli.common import AddArgument, check_outputs, declare_force, load_filter, summary
from cbrshell.errors import CbrError
from cbrshell.filters.learning.evolution import USELESS
from cbrshell.images.goals import LABELS, LabelledImages, read_examples
from cbrshell.shell.console import Console, say
from cbrshell.storage.files import as_path

USAGE = "IMAGE GOAL [IMAGE GOAL...] -o FILTER.json      or IMAGE_FOLDER GOAL_FOLDER"
MOST_LISTED = 20  # of the files that were left out


def declare(add: AddArgument) -> None:
    add("files", nargs="+", metavar="IMAGE GOAL", help="pairs of an image and its goal, or of folders of them")
    add("-o", "--output", required=True, metavar="FILTER.json")
    add("--seed", type=int, default=0)
    add("--seconds", type=float, help="evolve for this long")
    add("--generations", type=int, help="evolve for this many generations")
    add("--lookups", type=int, help="how many lookups vote; 1 gives the fastest and most readable filter")
    add("--net", action=BooleanOptionalAction, help="whether a small net is trained too; without --lookups, it is")
    add("--shrink", type=float, metavar="N", help="work on images N times smaller; by default, learning finds that")
    add("--pixel-size", metavar="SIZE", help="such as 0.25um, in place of the files' own")
    add("--foreground", metavar="CLASS", help="find only this: dark, light, or a name, colour or number of the goals'")
    add("--background", metavar="CLASS", help="the name, colour or number of the goals' background")
    add("--unpainted", metavar="CLASS", help="the name, colour or number that means not painted; or none")
    add("--labels", choices=LABELS, help="whether the goals' labels are classes, or each is one object")
    add("--start", metavar="FILTER.json", help="go on from this filter's population")
    add("--checkpoint", metavar="FILE", help="keep the state here, and go on from it if it exists")
    declare_force(add)


def _report(examples: LabelledImages) -> None:
    say(examples.reading)
    for name in examples.unpaired[:MOST_LISTED]:
        say(f"left out: {name}")
    if len(examples.unpaired) > MOST_LISTED:
        say(f"left out: {len(examples.unpaired) - MOST_LISTED:,} more")


def run(
    console: Console,
    files: list[str],
    output: str,
    start: str | None,
    checkpoint: str | None,
    force: bool,
    **options: Any,
) -> int:
    """Learn a filter from images and their goals: painted pictures, label images or annotations."""
    outputs = [(output, "filter"), (checkpoint, "checkpoint")]
    check_outputs(outputs, files, force)
    earlier = load_filter(start) if start else None
    meanings = {name: options.pop(name) for name in ("foreground", "background", "unpainted", "labels")}
    examples = read_examples(files, **meanings, channels=earlier.channels if earlier else None)
    check_outputs(outputs, examples.files, force)
    _report(examples)
    options["pixel_size"] = options["pixel_size"] or [size and f"{size!r}m" for size in examples.pixel_sizes]
    console.output = as_path(output)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", USELESS)  # here it is an error
        made = cbrshell.learn(
            examples.images,
            examples.goals,
            paint=examples.paint,
            channels=examples.channel_names,
            start=earlier,
            checkpoint=checkpoint,
            **options,
        )
    if made.is_useful or force or not as_path(output).is_file():
        cbrshell.save(made, output)
        parts = f"{len(made.lookups)} lookup(s)" + " and a net" * bool(made.nets)
        print(f"Saved {output}: {parts} after {made.provenance[-1]['steps']} generations.")
    else:
        print(f"Left {output} as it was; --force replaces it.")
    print(summary(made))
    if not made.is_useful:
        raise CbrError(USELESS)
    return 0
