"""Write reference.md from the docstrings: python -m docs.make_reference"""

import inspect
import textwrap
from pathlib import Path
from types import ModuleType

import cbrshell
from cbrshell.shell import help
from cbrshell.shell.reports import typed
from cbrshell.shell.session import Session

# A name goes under the first heading that has a word of its module's name.
SECTIONS = {
    "Image operations": ("<operation>",),
    "Language": ("dsl", "streams", "help", "help_macros", "forms"),
    "Patterns and critics": ("nets",),
    "Textures": ("textures",),
    "Creation": ("creation", "person"),
    "Filters": ("filters", "labels"),
    "Sweeps": ("sweeps",),
    "Files and pictures": ("cbrshell",),
}


def entries() -> dict[str, object]:
    """Every name of the prelude and what it means. Those with a capital are classes to use, not forms to call."""
    names = Session(ModuleType("reference")).names
    own = {*cbrshell.__all__, *names["_hy_macros"], "apropos"}
    return {name: help.resolve(name, names) for name in sorted(map(typed, own)) if not name[0].isupper()}


def parts(value: object) -> tuple[str, str]:
    """The description and the example."""
    text, _, example = (inspect.getdoc(value) or "").partition("Example:\n")
    return text.strip(), textwrap.dedent(example).strip()


def section_of(name: str, value: object) -> str:
    place = (
        ["<operation>"]
        if name in cbrshell.filters.operations.registry.OPERATIONS
        else getattr(value, "make", value).__module__.split(".")
    )
    return next(title for title, words in SECTIONS.items() if set(words) & set(place))


INTRODUCTION = """# Language reference

Made from the docstrings, which `(doc name)` prints too. In the examples, `image` and `goal` are a `(cheque)`, `photo`
is a colour image, `f` is a filter, `pairs` holds patterns of two inputs, and `critic` is trained on them. `#v[1 2]` is
a vector of floats. [Jobs](jobs.md) explains clauses and the options that all jobs share."""

OPERATIONS = """
Each takes 8-bit images, colour ones as grey; a size is odd. Erosion, dilation, openings, closings and the median also
take a mask, true being light, and then give one.

| Form | Gives |
|---|---|"""


def reference() -> str:
    lines, (operations, *titles) = [INTRODUCTION], SECTIONS
    for title in [*titles, operations]:
        lines += [f"\n## {title}", *[OPERATIONS] * (title == operations)]
        for name, value in entries().items():
            if section_of(name, value) == title:
                (text, example), usage = parts(value), help.usage(name, value)
                entry = f"\n### {name}\n\n`{usage}`\n\n{text}\n\n```lisp\n{example}\n```"
                lines.append(f"| `{usage}` | {text} |" if title == operations else entry)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), "utf-8")
