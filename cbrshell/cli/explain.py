"""`cbrshell explain`."""

import os

import cbrshell
from cbrshell.cli.common import AddArgument, check_outputs, declare_force, expectation, load_filter
from cbrshell.filters import trees
from cbrshell.filters.filter import Filter
from cbrshell.filters.programs import source_text
from cbrshell.pictures.figures import figure_format
from cbrshell.shell.console import Console
from cbrshell.storage.files import as_path

USAGE = "FILTER.json [-o FIGURE.png]"
RULES_OF_ONE, RULES_OF_MANY = 12, 4  # printed for each class of a lookup, alone or among others


def declare(add: AddArgument) -> None:
    add("filter", metavar="FILTER.json")
    add("image", nargs="?", metavar="IMAGE", help="the image for the figure (default: the one that it learned from)")
    add("-o", "--output", metavar="FIGURE.png", help="draw input, operations, matrix and result")
    declare_force(add)


def _learned_image(filter: Filter, saved_at: str) -> str | None:
    """The latest image that `learn` recorded, relative to the filter's file, if it is still there."""
    folder = as_path(saved_at).parent
    recorded = [folder / str(record["image"]) for record in reversed(filter.provenance) if "image" in record]
    return next((str(path) for path in recorded if os.path.isfile(path)), None)


def run(console: Console, filter: str, image: str | None, output: str | None, force: bool) -> int:
    """Describe a filter: its program, the diagnosis of its matrices, and its rules."""
    loaded = load_filter(filter)
    if output:
        figure_format(output)
        image = image or _learned_image(loaded, filter)
        check_outputs([(output, "figure")], [filter, image], force)
        cbrshell.show(loaded, on=cbrshell.load_image(image) if image else None, to=output)
    print(f"A filter of {len(loaded.lookups)} lookup(s) for {loaded.scaling.depth} images; it marks {loaded.paint}.")
    print(f"{expectation(loaded)}\n\nProgram\n{source_text(loaded)}\n\nDiagnosis")
    for index, (lookup, diagnosis) in enumerate(zip(loaded.lookups, cbrshell.diagnose(loaded), strict=True)):
        print(f"lookup {index}: {diagnosis!r}")
        if diagnosis.separable:
            tree = lookup.pair[diagnosis.cut.axis]
            print(f"  it could be a threshold on {trees.as_text(tree)}: (as-threshold f {index})")
    rules = cbrshell.rules(loaded, RULES_OF_ONE if len(loaded.lookups) == 1 else RULES_OF_MANY)
    print(f"\nRules\n{rules}")
    if output:
        print(f"\nThe figure is in {output}" + ("" if image else "; name an image after the filter to see it at work"))
    return 0
