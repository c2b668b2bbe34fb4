"""`cbrshell apply`."""

from typing import Any

import cbrshell
from cbrshell.cli.common import AddArgument, declare_force, load_filter
from cbrshell.shell.console import Console, say

USAGE = "FILTER.json IMAGE... -o DIR"


def declare(add: AddArgument) -> None:
    add("filter", metavar="FILTER.json")
    add("images", nargs="+", metavar="IMAGE", help="images, stacks, or folders of them")
    add("-o", "--output", required=True, metavar="DIR", help="masks go to DIR/STEM.png, and a stack's to DIR/STEM.tif")
    add("--threshold", type=float, help="from 0 to 1; below 0.5 marks more, and above it less")
    add("--scores", action="store_true", help="write soft scores, darker where surer, instead of masks")
    add("--tiff", action="store_true", help="write single images as TIFF too, from which ImageJ reads the pixel size")
    declare_force(add)


def run(console: Console, filter: str, images: list[str], output: str, **options: Any) -> int:
    """Write a mask for each image, painted as the goals were."""
    written, problems = cbrshell.apply_to_files(load_filter(filter), images, output, **options)
    for problem in problems:
        say(f"cbrshell: error: {problem}")
    what = "file(s) of scores" if options["scores"] else "mask(s)"
    print(f"Wrote {len(written):,} {what} to {output}" + f"; {len(problems):,} failed" * bool(problems))
    return int(bool(problems))
