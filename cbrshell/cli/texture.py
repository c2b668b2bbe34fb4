"""`cbrshell texture`."""

import argparse
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import cbrshell
from cbrshell.cli.common import AddArgument, check_outputs, declare_force
from cbrshell.errors import CbrError
from cbrshell.images.formats.metadata import Metadata
from cbrshell.shell.console import Console
from cbrshell.storage.files import as_path
from cbrshell.storage.names import holds_document, suffix_of
from cbrshell.support.checks import instance
from cbrshell.textures.critics import TextureCritic
from cbrshell.textures.files import KIND, check_holds, is_exact, read_critic, read_photograph, write_texture
from cbrshell.textures.holes import load_hole

USAGE = "EXAMPLE... -o OUT.png [--size WxH]"

Work = tuple[Callable[..., Any], Metadata]  # a job that lacks only its options, and what to keep with its pixels


def declare(add: AddArgument) -> None:
    add("examples", nargs="+", metavar="EXAMPLE", help="photographs, or one saved texture critic (.json)")
    add("-o", "--output", required=True, metavar="OUT.png")
    add("--size", type=_size, metavar="WxH", help="default: 512x512")
    add("--seed", type=int, default=0)
    add("--fill", metavar="MASK", help="instead, fill the part of the example that is painted in MASK")
    add("--foreground", choices=("auto", "dark", "light"), default="auto", help="which tone of MASK is the hole")
    add("--tile", action="store_true", help="instead, change the example's edges so that it tiles")
    add("--save-critic", metavar="CRITIC.json", help="also save the trained critic")
    add("--checkpoint", metavar="FILE", help="keep the state here, and go on from it if it exists")
    declare_force(add)


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)(?:[xX×](\d+))?", text.strip())):
        raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, such as 1024x768, not {text}")
    return int(match[1]), int(match[2] or match[1])


def _texture_critic(paths: list[str]) -> TextureCritic:
    if len(paths) == 1 and (holds_document(paths[0]) or suffix_of(paths[0]) == ".json"):
        return instance(f"what {paths[0]} holds", cbrshell.load(paths[0]), TextureCritic, "a texture critic")
    return read_critic(paths)


def _synthesis(paths: list[str], output: str, size: tuple[int, int], save_critic: str | None) -> Work:
    critic = _texture_critic(paths)
    check_holds(output, size[::-1], max(critic.examples, key=lambda image: image.shape[2:]))
    if save_critic:
        cbrshell.save(critic, save_critic)
    profile = None if critic.profile is None else critic.profile.tobytes()
    return partial(cbrshell.texture, critic, size), Metadata(profile=profile)


def _inpainting(path: str, output: str, fill: str | None, foreground: str) -> Work:
    photograph, metadata = read_photograph(path, is_exact(output))
    check_holds(output, photograph.shape[:2], photograph)
    if fill:
        return partial(cbrshell.fill_hole, photograph, load_hole(fill, foreground)), metadata
    return partial(cbrshell.make_tileable, photograph), metadata


def run(
    console: Console,
    examples: list[str],
    output: str,
    size: tuple[int, int] | None,
    fill: str | None,
    foreground: str,
    tile: bool,
    save_critic: str | None,
    force: bool,
    **options: Any,
) -> int:
    """Make a new, seamlessly tiling texture from photographs; or fill a hole in one, or make it tile."""
    if (fill or tile) and (len(examples) > 1 or size or save_critic or (fill and tile)):
        raise CbrError("--fill and --tile each work on one photograph, alone, and keep its size")
    if foreground != "auto" and not fill:
        raise CbrError("--foreground says which tone of a mask is the hole, so it needs --fill")
    outputs = [(output, KIND), (save_critic, TextureCritic.kind), (options["checkpoint"], "checkpoint")]
    check_outputs(outputs, [*examples, fill], force)
    if fill or tile:
        job, metadata = _inpainting(examples[0], output, fill, foreground)
    else:
        job, metadata = _synthesis(examples, output, size or (512, 512), save_critic)
    console.output, console.save = as_path(output), partial(write_texture, metadata=metadata)
    pixels = job(**options)
    write_texture(pixels, output, metadata)
    print(f"Saved {output}: {pixels.shape[1]}x{pixels.shape[0]}")
    return 0
