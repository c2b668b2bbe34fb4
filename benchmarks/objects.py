"""Measuring objects: against scikit-image, as a share of `apply`, and on a very large image.

python -m benchmarks.objects
"""

import contextlib
import csv
import shutil
import tempfile

import cv2
import numpy as np
from skimage import measure

import cbrshell as c
from benchmarks.timing import CBRSHELL, header, process, race, row, run

PROPERTIES = ["area", "centroid", "bbox", "perimeter", "axis_major_length", "axis_minor_length", "intensity_mean"]


def discs(across: int, down: int, pitch: int) -> np.ndarray:
    """A mask of discs of various sizes, one in each square of a grid."""
    mask, rng = np.zeros((down * pitch, across * pitch), np.uint8), np.random.default_rng(0)
    for y, x in np.ndindex(down, across):
        centre = x * pitch + pitch // 2, y * pitch + pitch // 2
        cv2.circle(mask, centre, round(pitch * rng.uniform(0.2, 0.35)), 1, -1)
    return mask.view(bool)


def photograph(mask: np.ndarray) -> np.ndarray:
    """Blurred and noisy, so that a filter needs more than a threshold."""
    noise = np.random.default_rng(1).integers(120, size=mask.shape, dtype=np.uint8)
    return noise + cv2.blur(np.uint8(100) * mask, (3, 3))


def against_scikit_image() -> None:
    header("Objects", "Megapixels", "`objects`, s", "scikit-image, s", "Times as fast")
    for mask, rounds in ((discs(10, 10, 100), 9), (discs(400, 250, 12), 1)):
        image = photograph(mask)
        count = len(c.objects(mask, image))
        ours, theirs = race(
            lambda mask=mask, image=image: c.objects(mask, image),
            lambda mask=mask, image=image: measure.regionprops_table(measure.label(mask), image, PROPERTIES),
            rounds=rounds,
            warm=rounds > 1,
        )
        row(f"{count:,}", mask.size / 1e6, ours, theirs, theirs / ours)


def apply(*words: str) -> None:
    shutil.rmtree("out", ignore_errors=True)  # or finished images would not be done again
    run(*CBRSHELL, "apply", "f.json", "in.tif", "-o", "out", *words)


def objects_found() -> int:
    with open("t.csv", newline="") as file:
        return sum(1 for _ in csv.reader(file)) - 1


def share_of_apply() -> None:
    header("Objects", "Megapixels", "`apply`, s", "`--objects` adds", "With `--split`")
    for mask in (discs(10, 10, 100), discs(400, 250, 12)):
        c.save_image(photograph(mask), "in.tif")
        plain, split, measured = race(
            apply, lambda: apply("--objects", "t.csv", "--split"), lambda: apply("--objects", "t.csv"), rounds=2
        )
        row(f"{objects_found():,}", mask.size / 1e6, plain, f"{measured / plain - 1:.0%}", f"{split / plain - 1:.0%}")


def large_images() -> None:
    """With a plain threshold for a filter, so that the counts are known."""
    light = np.where(np.arange(256)[:, None] > 90, 0, 255).repeat(256, 1)
    c.save(c.make_filter(lambda image: c.lookup(image, image, light)), "light.json")
    header("100 megapixels of", "Options", "Objects found", "Peak, MB")
    masks = {"one object": np.pad(np.ones((9990, 9990), bool), 5), "250,000 discs": discs(500, 500, 20)}
    for name, mask in masks.items():
        c.save_image(np.uint8(200) * mask, "in.tif")
        for options in ("--objects t.csv", "--objects t.csv --split"):
            _, peak = process(*CBRSHELL, "apply", "light.json", "in.tif", "-o", "out", *options.split())
            row(name, f"`{options}`", f"{objects_found():,}", peak)


def main() -> None:
    against_scikit_image()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        goal = np.vstack([discs(20, 8, 12), discs(4, 3, 60)])
        c.save(c.learn(photograph(goal), goal, seed=0), "f.json")
        share_of_apply()
        large_images()


if __name__ == "__main__":
    main()
