"""The subcommands that work on files. They need no Hy, and so start sooner."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

import cbrshell
from cbrshell.errors import CbrError
from cbrshell.filters import trees
from cbrshell.filters.filter import Filter
from cbrshell.filters.programs import source_text
from cbrshell.images.files import SUFFIXES, image_format, read_channels, write_channels
from cbrshell.images.goals import read_pairs
from cbrshell.pictures.figures import figure_format
from cbrshell.shell.console import Console, say
from cbrshell.storage.files import as_path, check_writable, identity
from cbrshell.support.checks import instance


def _check_outputs(outputs: Sequence[str | None], inputs: Sequence[str | None]) -> None:
    """Before the work: each output can be written, and is neither an input nor another output."""
    given = [path for path in outputs if path]
    for output in given:
        check_writable(output)
        if identity(output) and identity(output) in [identity(path) for path in inputs if path]:
            raise CbrError(f"{output} is one of the inputs, and would be overwritten; name another output")
    if len({as_path(path).resolve() for path in given}) < len(given):
        raise CbrError(f"{' and '.join(given)} must be different files")


def _load_filter(path: str) -> Filter:
    loaded = cbrshell.load(path)
    if not isinstance(loaded, Filter):
        raise CbrError(f"{path} holds a {getattr(loaded, 'kind', type(loaded).__name__)}, not a filter")
    return loaded


def _expectation(filter: Filter) -> str:
    if not filter.expected:
        return "It has been changed since it was learned, so no F-measure is expected of it."
    figures = "F-measure {f-measure:.2f} (precision {precision:.2f}, recall {recall:.2f})".format(**filter.expected)
    if not filter.is_useful:
        chance = filter.expected["chance"]
        return f"It found nothing useful: {figures} on held-out pixels, where marking all gives {chance:.2f}."
    return f"Expected {figures}, from pixels that it did not train on; images unlike the examples will score lower."


def learn(
    console: Console,
    files: list[str],
    output: str,
    foreground: str,
    start: str | None,
    checkpoint: str | None,
    **options: Any,
) -> int:
    """Learn a filter from images and their painted goals."""
    _check_outputs([output, checkpoint], files)
    if as_path(output).suffix.lower() in (*SUFFIXES, ".csv"):
        raise CbrError(f"a filter is saved as JSON, so {output} should end in .json")
    earlier = _load_filter(start) if start else None
    images, goals, paint = read_pairs(files, foreground)
    share = sum(np.count_nonzero(np.ma.filled(goal, False)) for goal in goals) / sum(goal.size for goal in goals)
    say(f"The foreground is {paint}, {100 * share:.2g}% of the pixels; --foreground dark or light overrides that.")
    console.output = as_path(output)
    made = cbrshell.learn(images, goals, paint=paint, start=earlier, checkpoint=checkpoint, **options)
    # Only the way to the image is kept, for `explain`: a filter may be shared where the image may not.
    shown = next(path for path, goal in zip(files[::2], goals, strict=True) if np.ma.filled(goal, False).any())
    made.provenance[-1]["image"] = os.path.relpath(as_path(shown), as_path(output).parent)
    cbrshell.save(made, output)
    print(f"Saved {output}: {len(made.lookups)} lookup(s) after {made.provenance[-1]['steps']} generations.")
    print(_expectation(made))
    return 0


def apply(console: Console, filter: str, images: list[str], output: str, threshold: float | None, scores: bool) -> int:
    """Write a mask for each image, painted as the goals were."""
    written, problems = cbrshell.apply_to_files(_load_filter(filter), images, output, threshold, scores)
    for problem in problems:
        say(f"cbrshell: error: {problem}")
    print(f"Wrote {len(written):,} mask(s) to {output}" + f"; {len(problems):,} failed" * bool(problems))
    return int(bool(problems))


def explain(console: Console, filter: str, image: str | None, output: str | None) -> int:
    """Describe a filter: its program, the diagnosis of its matrices, and its rules."""
    loaded = _load_filter(filter)
    if output:
        figure_format(output)
        recorded = (
            as_path(filter).parent / str(record["image"]) for record in loaded.provenance[::-1] if "image" in record
        )
        image = image or next((str(path) for path in recorded if os.path.isfile(path)), None)
        _check_outputs([output], [filter, image])
        cbrshell.show(loaded, on=cbrshell.load_image(image) if image else None, to=output)
    print(f"A filter of {len(loaded.lookups)} lookup(s) for {loaded.scaling.depth} images; it marks {loaded.paint}.")
    print(f"{_expectation(loaded)}\n\nProgram\n{source_text(loaded)}\n\nDiagnosis")
    for index, (lookup, diagnosis) in enumerate(zip(loaded.lookups, cbrshell.diagnose(loaded), strict=True)):
        print(f"lookup {index}: {diagnosis!r}")
        if diagnosis.separable:
            tree = lookup.second if diagnosis.cut.axis else lookup.first
            print(f"  it could be a threshold on {trees.as_text(tree)}: (as-threshold f {index})")
    print(f"\nRules\n{cbrshell.rules(loaded, 12 if len(loaded.lookups) == 1 else 4)}")
    if output:
        print(f"\nThe figure is in {output}" + ("" if image else "; name an image after the filter to see it at work"))
    return 0


def _texture_critic(paths: list[str]) -> Any:
    if len(paths) == 1 and paths[0].lower().endswith(".json"):
        return instance(f"what {paths[0]} holds", cbrshell.load(paths[0]), cbrshell.texture_critic, "a texture critic")
    return cbrshell.texture_critic([cbrshell.load_image(path) for path in paths])


def _mended(path: str, fill: str | None, **options: Any) -> tuple[Any, Any]:
    """The photograph with its hole filled or its edges made to tile, and its provenance. Alpha is left as it is."""
    channels = read_channels(path)
    colours = channels[..., :-1] if channels.shape[2:] in ((2,), (4,)) else channels
    if fill:
        made = cbrshell.fill_hole(colours, np.ma.filled(cbrshell.load_goal(fill), False), **options)
    else:
        made = cbrshell.make_tileable(colours, **options)
    return made if colours is channels else np.dstack([made, channels[..., -1]]), made.provenance


def texture(
    console: Console,
    examples: list[str],
    output: str,
    size: tuple[int, int] | None,
    fill: str | None,
    tile: bool,
    save_critic: str | None,
    **options: Any,
) -> int:
    """Make a new, seamlessly tiling texture from photographs; or fill a hole in one, or make it tile."""
    image_format(output)
    _check_outputs([output, save_critic, options["checkpoint"]], [*examples, fill])
    console.output = as_path(output)
    if fill or tile:
        if len(examples) > 1 or size or save_critic or (fill and tile):
            raise CbrError("--fill and --tile each work on one photograph, alone, and keep its size")
        pixels, provenance = _mended(examples[0], fill, **options)
    else:
        critic = _texture_critic(examples)
        if save_critic:
            cbrshell.save(critic, save_critic)
        pixels = cbrshell.texture(critic, size or (512, 512), **options)
        provenance = pixels.provenance
    write_channels(np.asarray(pixels), output, provenance)
    print(f"Saved {output}: {pixels.shape[1]}x{pixels.shape[0]}")
    return 0
