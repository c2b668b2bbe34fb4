"""The job that compares a filter with goals."""

from pathlib import Path
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.batches.outputs import FORCE
from cbrshell.filters.filter import Filter, as_filter
from cbrshell.images.writing import write_image
from cbrshell.jobs.job import Job
from cbrshell.jobs.table import Table
from cbrshell.storage.files import PathLike, as_path, identity, reporting
from cbrshell.storage.overwriting import check_replaceable
from cbrshell.support.arrays import Array
from cbrshell.support.checks import number
from cbrshell.support.lazy import deferred

comparison = deferred("cbrshell.filters.scoring.comparison")
detection = deferred("cbrshell.filters.objects.detection")
examples = deferred("cbrshell.filters.scoring.examples")
labelling = deferred("cbrshell.filters.objects.labelling")

ALL = "all"  # the image of the rows that pool the others
ERRORS = "errors"  # a kind of picture
THRESHOLDS = [0.01, 0.02, *(step / 20 for step in range(1, 20)), 0.98, 0.99]
FIGURES = ("precision", "recall", "f", "iou")
COUNTS = ("found", "missed", "invented")


class Scoring(Job):
    """A table of a filter's precision, recall, F and IoU, and of objects found, missed and invented.

    It has a row for each image and class, and then for each class over "all" images. `images` and `goals` are arrays,
    or files or folders, which are read with the options of `load-goal`. With `curve`, the rows are for thresholds
    instead. `errors` names a folder for pictures of them. `split` and `min-area` are as for `objects`, and
    `scale` as for `apply-to-files`.

    Example:
        (score f image goal)
    """

    name = "score"
    unit = "images"
    kept = ("counts", "counts_at_thresholds")

    def __init__(
        self,
        filter: Filter,
        images: Any,
        goals: Any,
        threshold: float | None = None,
        split: bool = False,
        min_area: int | None = None,
        curve: bool = False,
        errors: PathLike | None = None,
        force: bool = False,
        foreground: Any = None,
        background: Any = None,
        unpainted: Any = None,
        labels: Any = None,
        scale: float | None = None,
    ) -> None:
        super().__init__(0)
        self.filter, self.split, self.curve = as_filter(filter), bool(split), bool(curve)
        self.threshold = self.filter.threshold if threshold is None else number("threshold", threshold, 0, 1)
        self.scale = None if scale is None else self.filter.checked_scale(scale)
        self.min_area = labelling.checked_area(min_area)
        self.examples = examples.as_examples(self.filter, images, goals, foreground, background, unpainted, labels)
        self.total = len(self.examples.each)
        self._pictures = None if errors is None else self._picture_paths(as_path(errors), bool(force))
        self.counts: list[Array] = []  # for each image, as `comparison.compare` gives them
        self.counts_at_thresholds = np.zeros((len(THRESHOLDS), len(self.examples.labels), 3), np.int64)

    def _picture_paths(self, folder: Path, force: bool) -> list[Path]:
        with reporting("make the folder", folder):
            folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / f"{example.stem}-errors.png" for example in self.examples.each]
        inputs = set(map(identity, self.examples.files))
        for path in paths:
            if identity(path) in inputs:
                raise CbrError(f"{path} is one of the inputs, and would be overwritten; name another folder")
            check_replaceable(path, ERRORS, force, FORCE)
        return paths

    @property
    def done(self) -> bool:  # type: ignore[override]
        return len(self.counts) == self.total

    def step(self) -> None:
        (name, _, image, goal, cells, pixel_size), labels = self.examples.each[len(self.counts)], self.examples.labels
        try:
            filter = self.filter.at_scale(self.scale) if self.scale else self.filter.at_pixel_size(pixel_size)
            found = detection.Candidates(filter, image)
        except CbrError as error:
            raise CbrError(f"image {name}: {error}") from None
        marked, counts = comparison.compare(found.above(self.threshold), goal, cells, labels, self.split, self.min_area)
        if self._pictures:
            picture = comparison.error_picture(self.filter.prepared(image), marked, goal)
            write_image(picture, self._pictures[len(self.counts)], ERRORS)
        self.counts_at_thresholds += comparison.count_at_thresholds(found, goal, labels, THRESHOLDS)
        self.counts.append(counts)

    @property
    def result(self) -> Table:
        return self.over_thresholds if self.curve else self.over_images

    @property
    def over_images(self) -> Table:
        names = [example.name for example in self.examples.each]
        pooled = [(ALL, sum(self.counts))] if self.counts else []
        return self._table("image", [*zip(names, self.counts, strict=False), *pooled])

    @property
    def over_thresholds(self) -> Table:
        return self._table("threshold", list(zip(THRESHOLDS, self.counts_at_thresholds, strict=True)))

    def _table(self, setting: str, counts: list[tuple[Any, Any]]) -> Table:
        names = [self.filter.paint.name(label) for label in self.examples.labels]
        rows = (
            {setting: value, "class": name, **_figures(*own.tolist())}
            for value, each_class in counts
            for name, own in zip(names, each_class, strict=True)
        )
        return Table(rows, [setting, "class"])

    def settings(self) -> dict[str, Any]:
        return {"threshold": self.threshold, "split": self.split, "min_area": self.min_area, "scale": self.scale}

    def inputs(self) -> dict[str, Any]:
        return {
            "filter": self.filter,
            "examples": [list(one[: None if one.pixel_size else -1]) for one in self.examples.each],
        }


def _figures(hits: int, marked: int, wanted: int, *objects: int) -> dict[str, Any]:
    """With nothing to find and nothing marked, F and IoU are 1, as in `f-measure`, and the others have no value."""
    either = marked + wanted
    overlaps = (2 * hits / either, hits / (either - hits)) if either else (1.0, 1.0)
    figures = dict(
        zip(FIGURES, (hits / marked if marked else None, hits / wanted if wanted else None, *overlaps), strict=True)
    )
    if objects:
        found, own, true = objects
        figures |= dict(zip(COUNTS, (found, true - found, own - found), strict=True))
    return figures
