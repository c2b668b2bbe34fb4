"""`cbrshell apply`."""

import cbrshell
from cbrshell.cli.common import AddArgument, load_filter
from cbrshell.shell.console import Console, say

USAGE = "FILTER.json IMAGE... -o DIR"


def declare(add: AddArgument) -> None:
    add("filter", metavar="FILTER.json")
    add("images", nargs="+", metavar="IMAGE")
    add("-o", "--output", required=True, metavar="DIR", help="masks go to DIR/STEM.png")
    add("--threshold", type=float, help="from 0 to 1; below 0.5 marks more, and above it less")
    add("--scores", action="store_true", help="write soft scores, darker where surer, instead of masks")


def run(console: Console, filter: str, images: list[str], output: str, threshold: float | None, scores: bool) -> int:
    """Write a mask for each image, painted as the goals were."""
    written, problems = cbrshell.apply_to_files(load_filter(filter), images, output, threshold, scores)
    for problem in problems:
        say(f"cbrshell: error: {problem}")
    print(f"Wrote {len(written):,} mask(s) to {output}" + f"; {len(problems):,} failed" * bool(problems))
    return int(bool(problems))
