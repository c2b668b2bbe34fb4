"""`cbrshell explain`."""

import itertools
from collections.abc import Iterator

import cbrshell
from cbrshell.cli.common import AddArgument, check_outputs, declare_force, load_filter, summary
from cbrshell.filters import trees
from cbrshell.filters.filter import Filter
from cbrshell.filters.programs import source_text
from cbrshell.filters.rules.description import description
from cbrshell.images.stacks import open_stack
from cbrshell.pictures.figures import figure_format
from cbrshell.shell.console import Console
from cbrshell.support.arrays import Array

USAGE = "FILTER.json [IMAGE] [-o FIGURE.png] [--full]"
RULES_OF_ONE, RULES_OF_MANY = 12, 4  # printed for each class of a lookup, alone or among others


def declare(add: AddArgument) -> None:
    add("filter", metavar="FILTER.json")
    add("image", nargs="?", metavar="IMAGE", help="an image on which to show the filter at work")
    add("-o", "--output", metavar="FIGURE.png", help="draw input, operations, matrix and result")
    add("--full", action="store_true", help="also print its program, and the diagnosis and the rules of every matrix")
    declare_force(add)


def _middle_slice(path: str, filter: Filter) -> tuple[Filter, Array]:
    """The filter at the scale of an image, and that image."""
    with open_stack(path, filter.channels) as stack:
        return filter.at_pixel_size(stack.metadata.measured_size), stack.image(len(stack) // 2)


def _heading(filter: Filter) -> str:
    lines = [f"A filter of {len(filter.lookups)} lookup(s) for {filter.scaling.depth} images; it marks {filter.paint}."]
    if filter.classes > 2:
        labels = (f"{label} {filter.paint.name(label)}" for label in range(filter.classes))
        lines.append(f"Its labels are: {', '.join(labels)}.")
    return "\n".join([*lines, summary(filter)])


def _diagnoses(filter: Filter) -> Iterator[str]:
    places = itertools.product(enumerate(filter.lookups), range(1, filter.classes))
    for ((index, lookup), label), diagnosis in zip(places, cbrshell.diagnose(filter), strict=True):
        name, option = (f", {filter.paint.name(label)}", f" :label {label}") if filter.classes > 2 else ("", "")
        yield f"lookup {index}{name}: {diagnosis!r}"
        if diagnosis.separable:
            tree = lookup.pair[diagnosis.cut.axis]
            yield f"  it could be a threshold on {trees.as_text(tree)}: (as-threshold f {index}{option})"


def _print_in_full(filter: Filter) -> None:
    print(f"\nProgram\n{source_text(filter)}\n\nDiagnosis", *_diagnoses(filter), sep="\n")
    rules = cbrshell.rules(filter, RULES_OF_ONE if len(filter.matrices) == 1 else RULES_OF_MANY)
    print(f"\nRules\n{rules}")


def run(console: Console, filter: str, image: str | None, output: str | None, full: bool, force: bool) -> int:
    """Describe a filter: what each lookup does, and how much it matters."""
    loaded = load_filter(filter)
    at_work, pixels = (loaded, None) if image is None else _middle_slice(image, loaded)
    if output:
        figure_format(output)
        check_outputs([(output, "figure")], [filter, image], force)
        cbrshell.show(at_work, on=pixels, to=output)
    print(f"{_heading(loaded)}\n\n{description(loaded)}")
    if full or len(loaded.matrices) == 1:
        _print_in_full(loaded)
    else:
        print("\n--full adds its program, and the diagnosis and the rules of every matrix.")
    if output:
        print(f"\nThe figure is in {output}" + ("" if image else "; name an image after the filter to see it at work"))
    elif image:
        print()
        cbrshell.show(at_work, on=pixels)
    return 0
