"""Applying a filter to many files, reading and writing overlapped, without overwriting anything that matters."""

import functools
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.filter import Filter, as_filter
from cbrshell.images.files import load_image
from cbrshell.images.stacks import open_stack
from cbrshell.images.writing import write_image
from cbrshell.jobs.job import Job
from cbrshell.storage.files import PathLike, as_path, check_writable, identity, reporting
from cbrshell.support.checks import number
from cbrshell.support.threads import cores, spread

LARGE = 4_000_000  # pixels; larger images go one at a time, and their tiles share the cores instead
PAGES_PER_CORE = 16  # taken at once, so that a core seldom waits for the last page of another


class Page(NamedTuple):
    source: PathLike
    number: int | None
    pixels: int
    target: Path


class Plan(NamedTuple):
    pages: list[Page]
    problems: list[str]  # why files are left out


class Outcome(NamedTuple):
    written: list[str]
    problems: list[str]


class Batch(Job):
    """Write the mask of each image file to `folder`, as STEM.png, painted as the goals were; pages as STEM-1.png ...

    With `scores`, write soft scores instead, darker where the filter is surer. A file that cannot be read, or whose
    mask would overwrite an input or another mask, is left out. Returns `.written` and `.problems`.

    Example:
        (apply-to-files f ["cheque.png"] "masks")
    """

    name = "apply-to-files"
    unit = "images"
    kept = ("written", "problems")

    def __init__(
        self,
        filter: Filter,
        paths: Sequence[PathLike],
        folder: PathLike,
        threshold: float | None = None,
        scores: bool = False,
    ) -> None:
        super().__init__(0)
        self.filter, self.scores, self.folder = as_filter(filter), bool(scores), as_path(folder)
        self.threshold = None if threshold is None else number("threshold", threshold, 0, 1)
        with reporting("make the folder", folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        check_writable(self.folder / "cbrshell-probe.png")
        self.destination = self.folder
        self.written: list[str] = []
        self.paths = [paths] if isinstance(paths, str | Path) else list(paths)
        self.least = PAGES_PER_CORE * cores()

    @property
    def pages(self) -> list[Page]:
        return self._plan.pages

    @property
    def total(self) -> int:  # type: ignore[override]
        return len(self.pages)

    @functools.cached_property
    def problems(self) -> list[str]:
        return list(self._plan.problems)

    @functools.cached_property
    def _plan(self) -> Plan:
        """Where each page's mask is to go, from the files' headers."""
        inputs = {identity(path) for path in self.paths} - {None}
        pages: dict[str, Page] = {}
        problems = []
        for path in {as_path(path).absolute(): path for path in self.paths}.values():
            try:
                with open_stack(path) as stack:
                    sizes = [int(np.prod(stack.size(index))) for index in range(len(stack))]
            except CbrError as error:
                problems.append(str(error))
                continue
            for count, pixels in enumerate(sizes, 1):
                page = count if len(sizes) > 1 else None
                target = self.folder / f"{as_path(path).stem}{f'-{page}' if page else ''}.png"
                name = target.name if sys.platform == "linux" else target.name.casefold()
                if identity(target) in inputs:
                    problems.append(f"skipped {path}: its mask would overwrite the input {target}")
                elif name in pages:
                    problems.append(
                        f"skipped {path}: its mask would overwrite {target}, the mask of {pages[name].source}"
                    )
                else:
                    pages[name] = Page(path, page, pixels, target)
        return Plan(list(pages.values()), problems)

    @property
    def done(self) -> bool:  # type: ignore[override]
        return self.steps >= len(self.pages)

    def advance(self, most: int) -> None:
        group = self.pages[self.steps : self.steps + most]
        if any(page.pixels > LARGE for page in group):
            group = group[:1]
        for page, problem in zip(group, spread(self._filter_page, group), strict=True):
            if problem:
                self.problems.append(problem)
            else:
                self.written.append(str(page.target))
        self.steps += len(group)

    def _filter_page(self, page: Page) -> str | None:
        """Do one page, and return what went wrong, if anything."""
        try:
            image = load_image(page.source, page.number)
        except CbrError as error:
            return str(error)
        try:
            found = self.filter.scores(image) if self.scores else self.filter(image, self.threshold)
            del image
            pixels = np.rint(255 - 255 * found).astype(np.uint8) if self.scores else self.filter.paint.apply(found)
            write_image(pixels, page.target)
        except (CbrError, MemoryError) as error:
            return f"{page.source}: {error if isinstance(error, CbrError) else 'there is not enough memory for it'}"
        return None

    @property
    def result(self) -> Outcome:
        return Outcome(list(self.written), list(self.problems))

    def inputs(self) -> dict[str, object]:
        return {"filter": self.filter, "files": [str(page.target) for page in self.pages]}
