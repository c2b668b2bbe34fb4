"""`cbrshell texture`."""

import argparse
import re
from typing import Any

import numpy as np

import cbrshell
from cbrshell.cli.common import AddArgument, check_outputs, declare_force
from cbrshell.errors import CbrError
from cbrshell.images.writing import check_format, write_image
from cbrshell.shell.console import Console
from cbrshell.storage.files import as_path
from cbrshell.storage.overwriting import note_written
from cbrshell.support.checks import instance

USAGE = "EXAMPLE... -o OUT.png [--size WxH]"


def declare(add: AddArgument) -> None:
    add("examples", nargs="+", metavar="EXAMPLE", help="photographs, or one saved texture critic (.json)")
    add("-o", "--output", required=True, metavar="OUT.png")
    add("--size", type=_size, metavar="WxH", help="default: 512x512")
    add("--seed", type=int, default=0)
    add("--fill", metavar="MASK", help="instead, fill the part of the example that is painted in MASK")
    add("--tile", action="store_true", help="instead, change the example's edges so that it tiles")
    add("--save-critic", metavar="CRITIC.json", help="also save the trained critic")
    add("--checkpoint", metavar="FILE", help="keep the state here, and go on from it if it exists")
    declare_force(add)


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)(?:[xX×](\d+))?", text.strip())):
        raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, such as 1024x768, not {text}")
    return int(match[1]), int(match[2] or match[1])


def _texture_critic(paths: list[str]) -> Any:
    if len(paths) == 1 and paths[0].lower().endswith(".json"):
        return instance(f"what {paths[0]} holds", cbrshell.load(paths[0]), cbrshell.texture_critic, "a texture critic")
    return cbrshell.texture_critic([cbrshell.load_image(path) for path in paths])


def _inpainted(path: str, fill: str | None, **options: Any) -> Any:
    """The photograph with its hole filled, or its edges made to tile."""
    photograph = cbrshell.load_image(path, alpha=True)
    if fill:
        return cbrshell.fill_hole(photograph, cbrshell.load_goal(fill), **options)
    return cbrshell.make_tileable(photograph, **options)


def run(
    console: Console,
    examples: list[str],
    output: str,
    size: tuple[int, int] | None,
    fill: str | None,
    tile: bool,
    save_critic: str | None,
    force: bool,
    **options: Any,
) -> int:
    """Make a new, seamlessly tiling texture from photographs; or fill a hole in one, or make it tile."""
    check_format(output)
    outputs = [(output, "texture"), (save_critic, "texture-critic"), (options["checkpoint"], "checkpoint")]
    check_outputs(outputs, [*examples, fill], force)
    console.output = as_path(output)
    if fill or tile:
        if len(examples) > 1 or size or save_critic or (fill and tile):
            raise CbrError("--fill and --tile each work on one photograph, alone, and keep its size")
        pixels = _inpainted(examples[0], fill, **options)
    else:
        critic = _texture_critic(examples)
        if save_critic:
            cbrshell.save(critic, save_critic)
        pixels = cbrshell.texture(critic, size or (512, 512), **options)
    write_image(np.asarray(pixels), output, "texture", provenance=pixels.provenance)
    note_written(output, "texture")
    print(f"Saved {output}: {pixels.shape[1]}x{pixels.shape[0]}")
    return 0
