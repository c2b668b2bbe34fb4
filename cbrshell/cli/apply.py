"""`cbrshell apply`."""

from collections import Counter
from typing import Any

import cbrshell
from cbrshell.cli.common import AddArgument, declare_force, load_filter
from cbrshell.errors import CbrError
from cbrshell.jobs.table import Table
from cbrshell.shell.console import Console, say
from cbrshell.storage.files import identity

USAGE = "FILTER.json IMAGE... -o DIR [--objects TABLE.csv] [--split] [--min-area N] [--overlay]"
MOST_SCALES = 5  # that are reported
UNREAD, FAILED = 1, 3  # exit statuses; 2 is for wrong usage


def declare_finding(add: AddArgument) -> None:
    """The options that say what is found."""
    add("--threshold", type=float, help="from 0 to 1; below 0.5 marks more, and above it less")
    add("--scale", type=float, help="how many times as large things look as in the examples; else by the pixel sizes")
    add("--split", action="store_true", help="part touching cells, and leave out specks far smaller than they are")
    add("--min-area", type=int, metavar="N", help="drop objects of fewer pixels, from the masks too")


def declare(add: AddArgument) -> None:
    add("filter", metavar="FILTER.json")
    add("images", nargs="+", metavar="IMAGE", help="images, stacks, or folders of them")
    add("-o", "--output", required=True, metavar="DIR", help="masks go to DIR/STEM.png, and a stack's to DIR/STEM.tif")
    declare_finding(add)
    add("--scores", action="store_true", help="write soft scores, darker where surer, instead of masks")
    add("--tiff", action="store_true", help="write single images as TIFF too, from which ImageJ reads the pixel size")
    add("--objects", metavar="TABLE.csv", help="write a row for each object: its class, place, size and means")
    add("--summary", metavar="TABLE.csv", help="write a row for each image: its counts, shares of area and verdict")
    add("--pixel-size", metavar="SIZE", help="such as 0.25um or 0.2x0.3mm, in place of the files' own")
    add(
        "--fail-if",
        action="append",
        metavar="RULE",
        help=f"such as 'area > 30' or 'CLASS count < 2'; may be repeated. If an image fails, the status is {FAILED}",
    )
    add("--overlay", action="store_true", help="also write DIR/STEM-overlay.png, the image with its objects' outlines")
    add("--instances", action="store_true", help="also write DIR/STEM-objects.tif, which holds each object's number")
    add("--report", metavar="PAGE.html", help="write one page of overlays, the most doubtful first")
    declare_force(add)


def _report_scales(resampled: dict[str, float]) -> None:
    for scale, count in Counter(f"{scale:.3g}" for scale in resampled.values()).most_common(MOST_SCALES):
        say(f"resampled {count:,} file(s) whose pixel size gives --scale {scale}; --scale 1 takes them as they are")


def _print_findings(summary: Table) -> bool:
    """Print the images that fail and the totals, and return whether any fails."""
    for row in summary:
        if row.get("verdict") == "fail":
            print(f"{row['image']}{', slice ' + str(row['slice']) if 'slice' in row else ''} fails: {row['reason']}")
    counts = [row["count"] for row in summary if row["count"] is not None]
    verdicts = Counter(row.get("verdict") for row in summary)
    tally = f"; {verdicts['pass']:,} pass and {verdicts['fail']:,} fail" * (None not in verdicts)
    print(f"Found {sum(counts):,} object(s) in {len(counts):,} image(s){tally}")
    return bool(verdicts["fail"])


def run(console: Console, filter: str, images: list[str], output: str, **options: Any) -> int:
    """Write a mask for each image, painted as the goals were, and measure and judge the objects in it."""
    loaded = load_filter(filter)
    if identity(filter) in [identity(options[name]) for name in ("objects", "summary", "report") if options[name]]:
        raise CbrError(f"{filter} is one of the inputs, and would be overwritten; name another output")
    started = cbrshell.apply_to_files.start(loaded, images, output, **options)
    earlier = len(started.job.written)  # type: ignore[attr-defined]
    written, problems, *summary = started.complete()
    for problem in problems:
        say(f"cbrshell: error: {problem}")
    _report_scales(started.job.resampled)  # type: ignore[attr-defined]
    what = "file(s) of scores" if options["scores"] else "mask(s)"
    what = "file(s)" if options["overlay"] or options["instances"] else what
    kept = f", and kept {earlier:,} from an earlier run" * bool(earlier)
    print(f"Wrote {len(written) - earlier:,} {what} to {output}{kept}" + f"; {len(problems):,} failed" * bool(problems))
    has_failed = bool(summary) and _print_findings(*summary)
    return UNREAD if problems else FAILED if has_failed else 0
