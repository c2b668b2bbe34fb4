"""`cbrshell score`."""

import shlex
import statistics
from typing import Any

import cbrshell
from cbrshell.cli.apply import declare_finding
from cbrshell.cli.common import AddArgument, check_outputs, declare_force, load_filter
from cbrshell.errors import CbrError
from cbrshell.filters.filter import Filter
from cbrshell.filters.scoring.score import FIGURES
from cbrshell.images.goals import LABELS
from cbrshell.jobs.table import Table
from cbrshell.shell.console import Console, say
from cbrshell.storage.names import check_name, suffix_of
from cbrshell.storage.saving import TABLES
from cbrshell.support.lazy import deferred

table_files = deferred("cbrshell.filters.objects.table_files")

USAGE = "FILTER.json IMAGE GOAL [IMAGE GOAL...]      or folders; or --clean IMAGE... --faulty IMAGE..."
FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
MOST_LISTED = 20  # of remarks, and of the images that a rule gets wrong


def declare(add: AddArgument) -> None:
    add("filter", metavar="FILTER.json")
    add("files", nargs="*", metavar="IMAGE GOAL", help="pairs of an image and its goal, or of folders of them")
    add("-o", "--output", "--csv", metavar="TABLE.csv", help="write a row for each image and class")
    add("--curve", metavar="FILE", help="write the figures at each threshold, as .csv or plotted as .png, .svg or .pdf")
    add("--errors", metavar="DIR", help="write DIR/STEM-errors.png: blue is missed, orange invented, yellow confused")
    declare_finding(add)
    add("--foreground", metavar="CLASS", help="score only this: dark, light, or a name, colour or number of the goals'")
    add("--background", metavar="CLASS", help="the name, colour or number of the goals' background")
    add("--unpainted", metavar="CLASS", help="the name, colour or number that means not painted; or none")
    add("--labels", choices=LABELS, help="whether the goals' labels are classes, or each is one object")
    add("--clean", nargs="+", metavar="IMAGE", help="fault-free images or folders; with --faulty, propose a rule")
    add("--faulty", nargs="+", metavar="IMAGE", help="images or folders that should fail; they need no goals")
    declare_force(add)


def run(console: Console, filter: str, files: list[str], clean: Any, faulty: Any, **options: Any) -> int:
    """Compare a filter with goals, or propose a rule that tells faulty images from clean ones."""
    if clean or faulty:
        given = [name for name, value in options.items() if value is not None and value is not False]
        if files or set(given) - {"foreground"} or not (clean and faulty):
            raise CbrError("a rule is proposed from --clean and --faulty together, with no option but --foreground")
        _propose(load_filter(filter), clean, faulty, options["foreground"])
    elif not files or len(files) % 2:
        raise CbrError("give images and their goals in pairs, as files or folders; or --clean and --faulty images")
    else:
        _score(filter, files, **options)
    return 0


def _score(filter: str, files: list[str], output: str | None, curve: str | None, **options: Any) -> None:
    is_plotted = curve is not None and suffix_of(curve) in FIGURE_SUFFIXES
    outputs = [(output, "score"), (curve, "figure" if is_plotted else "curve")]
    if output:
        check_name(output, "the table", TABLES)
    if curve:
        check_name(curve, "the curve", TABLES + FIGURE_SUFFIXES)
    started = cbrshell.score.start(load_filter(filter), files[::2], files[1::2], **options)
    job: Any = started.job
    check_outputs(outputs, [filter, *files, *job.examples.files], options["force"])
    for remark in _shortened(job.examples.remarks):
        say(remark)
    table, thresholds = started.complete(), job.over_thresholds
    if output:
        table_files.save_table(list(table[0]), table, output, "score")
    if is_plotted:
        cbrshell.show(thresholds, to=curve)
    elif curve:
        table_files.save_table(list(thresholds[0]), thresholds, curve, "curve")
    print(table)
    print(_in_sum(table, thresholds, len(job.examples.labels), job.filter.classes))


def _in_sum(table: Table, thresholds: Table, labels: int, classes: int) -> str:
    """The threshold that would do best, and the one figure for the filter."""
    rows, pooled = table[:-labels], table[-labels:]
    present = [row for row in pooled if any(row[figure] is not None for figure in FIGURES[:2])] or pooled
    names = {row["class"] for row in present}
    curve: dict[float, list[float]] = {}
    for row in (row for row in thresholds if row["class"] in names):
        curve.setdefault(row["threshold"], []).append(row["f"])
    best = max(curve, key=lambda threshold: (sum(curve[threshold]), -abs(threshold - 0.5)))
    advice = f"Over all pixels, --threshold {best:g} does best here, at {statistics.fmean(curve[best]):.3f}."
    if classes == 2:
        mean = f"{statistics.fmean(row['f'] for row in rows):.4f}, the mean over {len(rows):,} image(s)"
    else:
        mean = (
            f"{statistics.fmean(row['f'] for row in present):.4f}, the mean over {len(present)} class(es) of all images"
        )
    return f"{advice}\nF-measure {mean}."


def _propose(filter: Filter, clean: list[str], faulty: list[str], label: str | None) -> None:
    started = cbrshell.propose_rule.start(filter, clean, faulty, label)
    proposal, job = started.complete(), started.job
    totals = len(job.faulty), len(job.clean)  # type: ignore[attr-defined]

    def errors(misses: int, alarms: int) -> str:
        return f"{misses:,} miss(es) among {totals[0]:,} faulty and {alarms:,} false alarm(s) among {totals[1]:,} clean"

    for what, names in (("missed", proposal.misses), ("false alarm", proposal.false_alarms)):
        for name in _shortened(names):
            print(f"{what}: {name}")
    print(f"On these images: {errors(len(proposal.misses), len(proposal.false_alarms))}.")
    if proposal.held_out_misses is not None:
        held_out = errors(proposal.held_out_misses, proposal.held_out_false_alarms)
        print(f"Each judged by a rule chosen without it: {held_out}.")
    print(f"Give apply: --threshold {proposal.threshold:g} --fail-if {shlex.quote(proposal.fail_if)}")


def _shortened(lines: list[str]) -> list[str]:
    return lines if len(lines) <= MOST_LISTED + 1 else [*lines[:MOST_LISTED], f"and {len(lines) - MOST_LISTED:,} more"]
