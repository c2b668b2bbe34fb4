"""The job that proposes a rule for verdicts, from images that are known to be fault-free or faulty."""

import math
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.batches.plan import stamp
from cbrshell.filters.batches.stack_scaling import for_stack
from cbrshell.filters.filter import Filter, as_filter
from cbrshell.images.depth import as_list
from cbrshell.images.folders import is_clutter, list_images
from cbrshell.images.stacks import open_stack
from cbrshell.jobs.job import Job
from cbrshell.storage.files import as_path, identity
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import deferred

detection = deferred("cbrshell.filters.objects.detection")
labelling = deferred("cbrshell.filters.objects.labelling")

THRESHOLDS = [0.5, 0.6, 0.4, 0.7, 0.3, 0.8, 0.2, 0.9, 0.1, 0.95, 0.05]  # of equally good ones, the first is taken
FOLDS = 20
FEW_PIXELS = 10  # added to areas before they are compared, since 0 against 3 is no wider a margin than 100 against 130


class Proposal(NamedTuple):
    threshold: float
    fail_if: str
    misses: list[str]  # the faulty images that pass
    false_alarms: list[str]  # the fault-free images that fail
    held_out_misses: int | None  # how many, when each is judged by a rule that was chosen without it
    held_out_false_alarms: int | None


class Proposing(Job):
    """The `.threshold` and the rule `.fail-if`, a least area, that best tell `faulty` images from `clean` ones.

    Each is arrays, files or folders; a stack is one image. `label` is the name or number of the class that is a fault,
    if not all are. The result lists its `.misses` and `.false-alarms`, and counts those of cross-validation.

    Example:
        (propose-rule f (np.full-like image 200) image)
    """

    name = "propose-rule"
    unit = "images"
    kept = ("largest",)

    def __init__(self, filter: Filter, clean: Any, faulty: Any, label: int | str | None = None) -> None:
        super().__init__(0)
        self.filter = as_filter(filter)
        self.label = None if label is None else self.filter.paint.label_of(label)
        self.clean, self.faulty = _images("clean", clean), _images("faulty", faulty)
        files = {identity(image) for image in self.clean if _is_path(image)} - {None}
        if both := [image for image in self.faulty if _is_path(image) and identity(image) in files]:
            raise CbrError(f"{both[0]} is given both as clean and as faulty")
        self._images = [*self.clean, *self.faulty]
        self.total = len(self._images)
        self.largest: list[list[int]] = []  # for each image and threshold, the area of its largest object

    @property
    def done(self) -> bool:  # type: ignore[override]
        return len(self.largest) == self.total

    def step(self) -> None:
        self.largest.append(np.max(list(self._largest_on_slices(self._images[len(self.largest)])), 0).tolist())

    def _largest_on_slices(self, image: Any) -> Iterator[list[int]]:
        if not _is_path(image):
            yield self._largest(self.filter, image)
            return
        with open_stack(image, self.filter.channels) as stack:
            filter = self.filter.at_pixel_size(stack.metadata.measured_size)
            filter = for_stack(filter, stack.image, len(stack)) if len(stack) > 1 else filter
            for pixels in map(stack.image, range(len(stack))):
                try:
                    yield self._largest(filter, pixels)
                except CbrError as error:
                    raise CbrError(f"{image}: {error}") from None

    def _largest(self, filter: Filter, image: Array) -> list[int]:
        candidates = detection.Candidates(filter, image)
        if self.label:
            candidates.classes *= candidates.classes == self.label
        return [labelling.find_objects(candidates.above(level)).areas.max(initial=0) for level in THRESHOLDS]

    @property
    def result(self) -> Proposal | None:
        if len(self.largest) <= len(self.clean):
            return None
        largest, is_faulty = np.array(self.largest), np.arange(len(self.largest)) >= len(self.clean)
        which, area = best_rule(largest, is_faulty)
        is_wrong = (largest[:, which] >= area) != is_faulty
        names = [*_names("clean", self.clean), *_names("faulty", self.faulty)]
        wrong = ([names[place] for place in np.flatnonzero(is_wrong & side)] for side in (is_faulty, ~is_faulty))
        rule = f"{self.filter.paint.name(self.label) if self.label else ''} area >= {area}".strip()
        return Proposal(THRESHOLDS[which], rule, next(wrong), next(wrong), *_held_out(largest, is_faulty))

    def shortfall(self) -> str | None:
        proposal = self.result
        if proposal and len(proposal.misses) / len(self.faulty) + len(proposal.false_alarms) / len(self.clean) >= 1:
            return "no rule does better than chance: the filter marks no more on the faulty images than on the clean"
        return None

    def settings(self) -> dict[str, Any]:
        return {"label": self.label, "clean": len(self.clean)}

    def inputs(self) -> dict[str, Any]:
        return {"filter": self.filter, "images": [stamp(one) if _is_path(one) else one for one in self._images]}


def best_rule(largest: Array, is_faulty: Array) -> tuple[int, int]:
    """The threshold's place and the least area with the lowest sum of both error rates, and then the widest margin."""
    faulty, clean = np.count_nonzero(is_faulty), np.count_nonzero(~is_faulty)
    rules = []
    for which, areas in enumerate(largest.T):
        steps = np.unique([0, *areas, areas.max() + 1])
        passing, failing = steps[:-1], steps[1:]  # any area above the one and up to the other gives the same verdicts
        misses = np.searchsorted(np.sort(areas[is_faulty]), failing)
        alarms = clean - np.searchsorted(np.sort(areas[~is_faulty]), failing)
        errors, margins = misses * clean + alarms * faulty, (failing + FEW_PIXELS) / (passing + FEW_PIXELS)
        best = np.lexsort((-margins, errors))[0]
        middle = math.sqrt(margins[best]) * (passing[best] + FEW_PIXELS) - FEW_PIXELS
        rules.append((errors[best], -margins[best], which, math.ceil(middle)))
    return min(rules)[2:]


def _held_out(largest: Array, is_faulty: Array) -> tuple[int, int] | tuple[None, None]:
    if min(np.count_nonzero(is_faulty), np.count_nonzero(~is_faulty)) < 2:
        return None, None
    is_wrong, folds = np.zeros(len(largest), bool), np.arange(len(largest)) % FOLDS
    for is_out in (folds == fold for fold in np.unique(folds)):
        which, area = best_rule(largest[~is_out], is_faulty[~is_out])
        is_wrong[is_out] = (largest[is_out, which] >= area) != is_faulty[is_out]
    return int(np.count_nonzero(is_wrong & is_faulty)), int(np.count_nonzero(is_wrong & ~is_faulty))


def _is_path(image: Any) -> bool:
    return isinstance(image, str | os.PathLike)


def _images(what: str, given: Any) -> list[Any]:
    images: list[Any] = []
    for one in given if isinstance(given, list | tuple) and all(map(_is_path, given)) else as_list(given):
        if _is_path(one) and as_path(one).is_dir():
            images += list_images(one)
        elif not (_is_path(one) and is_clutter(one)):
            images.append(one)
    if not images:
        raise CbrError(f"there are no {what} images, and a rule needs both kinds")
    return images


def _names(what: str, images: list[Any]) -> list[str]:
    return [str(image) if _is_path(image) else f"{what} {number}" for number, image in enumerate(images, 1)]
