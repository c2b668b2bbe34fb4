"""The job that applies a filter to many files, on all cores, without overwriting anything that matters."""

import functools
import itertools
import os
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from cbrshell.errors import CbrError
from cbrshell.filters.batches.outputs import FORCE, Masks, Output, Scores
from cbrshell.filters.batches.plan import Plan, Task, make_plan, stamp
from cbrshell.filters.batches.records import Records
from cbrshell.filters.batches.stack_work import StackWork
from cbrshell.filters.filter import Filter, as_filter, scale_between
from cbrshell.images.stacks import open_stack
from cbrshell.images.writing import write_image
from cbrshell.jobs.job import Job
from cbrshell.jobs.table import Table
from cbrshell.storage.files import PathLike, as_path, reporting
from cbrshell.storage.overwriting import check_replaceable
from cbrshell.support.checks import number
from cbrshell.support.lazy import deferred
from cbrshell.support.threads import cores, spread

answers = deferred("cbrshell.filters.batches.answers")
units = deferred("cbrshell.filters.objects.units")
study = deferred("cbrshell.filters.batches.study")

LARGE = 4_000_000  # pixels; larger images go one at a time, and their tiles share the cores instead
SLICES_PER_CORE = 16  # taken at once, so that a core seldom waits for the last slice of another
WAITING_PIXELS = 64_000_000  # of a stack's outputs, held until they can be written in order


class Outcome(NamedTuple):
    written: list[str]
    problems: list[str]


class MeasuredOutcome(NamedTuple):
    written: list[str]
    problems: list[str]
    summary: Table


class Batch(Job):
    """Write the mask of each image to `folder`, painted as the goals were: STEM.png, or one STEM.tif for a stack.

    `paths` are files, or folders of them. With `scores`, write soft scores instead, darker where the filter is surer;
    with `tiff`, write single images as TIFF too. A file is left out if it cannot be read, or if its mask would replace
    an input, another mask or, without `force`, anything but an unchanged mask. Returns `.written` and `.problems`.
    A batch that was stopped goes on when it is run again. A file whose pixel size is not that of the filter's examples
    is resampled; `scale`, how many times as large things look as in the examples, overrides that.

    `objects`, `summary` and `report` name a table of objects, one of images, and an HTML page. `fail-if` is a rule such
    as "area > 30", or a list of them. `overlay` also writes each image with outlines, and `instances` its labels.
    `split`, `min-area` and `pixel-size` are as for `objects`. With any of these, the result also has a `.summary`.

    Example:
        (apply-to-files f ["cheque.png"] "masks")
    """

    name = "apply-to-files"
    unit = "images"

    def __init__(
        self,
        filter: Filter,
        paths: Sequence[PathLike],
        folder: PathLike,
        threshold: float | None = None,
        scores: bool = False,
        force: bool = False,
        tiff: bool = False,
        objects: PathLike | None = None,
        summary: PathLike | None = None,
        report: PathLike | None = None,
        fail_if: str | Sequence[str] | None = None,
        overlay: bool = False,
        instances: bool = False,
        split: bool = False,
        min_area: int | None = None,
        pixel_size: Any = None,
        scale: float | None = None,
    ) -> None:
        super().__init__(0)
        self.filter, self.folder = as_filter(filter), as_path(folder)
        self.scores, self.force, self.tiff = bool(scores), bool(force), bool(tiff)
        self.threshold = None if threshold is None else number("threshold", threshold, 0, 1)
        if self.scores and threshold is not None:
            raise CbrError("scores are written before any threshold, so ask for scores or a threshold, not both")
        self.scale = None if scale is None else self.filter.checked_scale(scale)
        self._pixel_size = None if pixel_size is None else units.PixelSize.given(pixel_size).metres
        self.resampled: dict[str, float] = {}  # the scale of each file that this run has found to have another
        self.paths = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        self._output: Output = Scores(self.filter.paint) if self.scores else Masks(self.filter.paint, self.threshold)
        self._study: Any = None
        self._answers: Any = None
        measuring = (objects, summary, report, fail_if, min_area, pixel_size)
        if overlay or instances or split or any(option is not None for option in measuring):
            options = study.Options.checked(split, min_area, pixel_size, overlay, instances, report is not None)
            self._output = self._study = study.Study(self._output, self.filter.paint, self.threshold, options)
            self._answers = answers.Answers(self.filter.paint, objects, summary, report, fail_if, self.force)
        with reporting("make the folder", folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        if self._answers:
            self._answers.check_outputs(self._plan.sources)
        self._records = Records(self.folder, [self.filter, self.settings()])
        self.destination = self.folder
        self.least = SLICES_PER_CORE * cores()
        self._failures: dict[str, str] = {}
        self._as_read: list[int] | None = None  # the stamp of the stack, as it was begun
        self._stack: StackWork | None = None  # the first waiting task, if it is a stack that has been begun

    @functools.cached_property
    def _plan(self) -> Plan:
        return make_plan(self.paths, self.folder, self._output.files, self.tiff)

    @functools.cached_property
    def _finished(self) -> dict[str, list[Any]]:
        """For each source that is done, by this run or an earlier one, the stamps of it and of its outputs."""
        return {str(task.source): stamps for task in self._plan.tasks if (stamps := self._records.stamps_of(task))}

    @functools.cached_property
    def _waiting(self) -> deque[Task]:
        return deque(task for task in self._plan.tasks if str(task.source) not in self._finished)

    @property
    def total(self) -> int:  # type: ignore[override]
        return self.steps + sum(task.slices for task in self._waiting) - (self._stack.done if self._stack else 0)

    @property
    def done(self) -> bool:  # type: ignore[override]
        return not self._waiting

    @property
    def written(self) -> list[str]:
        finished = (task for task in self._plan.tasks if str(task.source) in self._finished)
        return [str(target) for task in finished for target in task.targets]

    @property
    def problems(self) -> list[str]:
        return [*self._plan.problems, *self._plan.left_out.values(), *self._failures.values()]

    @property
    def result(self) -> Outcome:
        return Outcome(self.written, self.problems)

    def finish(self) -> Outcome | MeasuredOutcome:
        """A plain batch leaves only masks once it is through. One that measures keeps its records for the next."""
        if not self._answers:
            if self.done:
                self._records.remove(self._plan.tasks)
            return self.result
        finished = {str(task.source): task for task in self._plan.tasks if str(task.source) in self._finished}
        errors = self._plan.left_out | self._failures
        summary, unjudged = self._answers.write(self._plan.sources, finished, errors, self._records)
        return MeasuredOutcome(self.written, self.problems + unjudged, summary)

    def advance(self, most: int) -> None:
        if self._waiting[0].slices > 1:
            return self._advance_stack(self._waiting[0], most)
        small = itertools.takewhile(lambda task: task.slices == 1 and task.pixels <= LARGE, self._waiting)
        group = list(itertools.islice(small, most)) or [self._waiting[0]]
        for outcome in spread(self._do_image, group):
            self._note(outcome)
        self.steps += len(group)

    def _note(self, outcome: list[Any] | str) -> None:
        """The first waiting task has ended, with its stamps or with what went wrong."""
        task = self._waiting.popleft()
        if isinstance(outcome, str):
            self._failures[str(task.source)] = outcome
        else:
            self._finished[str(task.source)] = outcome

    def _begin(self, task: Task) -> None:
        for target, file in zip(task.targets, self._output.files, strict=True):
            if os.path.lexists(target):
                check_replaceable(target, file.mark.kind, self.force, FORCE)
        self._records.begin(task)

    def _filter_for(self, task: Task) -> Filter:
        if self.scale:
            return self.filter.at_scale(self.scale)
        scale = scale_between(self.filter.pixel_size, self._pixel_size or task.pixel_size)
        if scale != 1:
            self.resampled[str(task.source)] = scale
        return self.filter.at_scale(scale)

    def _do_image(self, task: Task) -> list[Any] | str:
        output, as_read = self._output, stamp(task.source)
        try:
            self._begin(task)
            with open_stack(task.source, self.filter.channels) as stack:
                like = stack.metadata._replace(profile=None)
                made, findings = output(self._filter_for(task), stack.image(0), like)
            for pixels, target, file in zip(made, task.targets, output.files, strict=True):
                kind, foreground, _ = file.mark
                write_image(pixels, target, kind, palette=file.palette, like=like, foreground=foreground, exact=True)
            if findings:
                self._records.add(task, findings)
            return self._records.end(task, as_read)
        except (CbrError, MemoryError) as error:
            return _problem(task, error)

    def _advance_stack(self, task: Task, most: int) -> None:
        left = task.slices - (self._stack.done if self._stack else 0)
        room = 1 if task.pixels > LARGE else max(cores(), WAITING_PIXELS // (task.pixels * len(task.targets)))
        count = min(most, left, room)
        try:
            if self._stack is None:
                self._begin(task)
                keep = functools.partial(self._records.add, task)
                self._as_read, self._stack = (
                    stamp(task.source),
                    StackWork(task, self._filter_for(task), self._output, keep),
                )
            self._stack.advance(count)
            if count == left:
                self._stack = None
                self._note(self._records.end(task, self._as_read))
        except (CbrError, MemoryError) as error:
            self._stack = None
            self._note(_problem(task, error))
        self.steps += count

    def close(self) -> None:
        if self._stack:
            self._stack.discard()
            task = self._waiting[0]
            stopped = f"stopped at slice {self._stack.done} of {task.slices}, so not written"
            self._failures[str(task.source)] = f"{task.source}: {stopped}"
            self._stack = None

    def settings(self) -> dict[str, Any]:
        return {"threshold": self.threshold, "scores": self.scores or None, "scale": self.scale} | (
            self._study.settings if self._study else {}
        )

    def inputs(self) -> dict[str, Any]:
        return {"filter": self.filter}

    def state(self) -> dict[str, Any]:
        return {"finished": self._finished}

    def restore(self, state: dict[str, Any]) -> None:
        """Only what is still as it was counts as done. A stack that was under way starts again."""
        early = set(state.get("written", ()))  # early checkpoints list the masks, without stamps
        for task in () if self._study else self._plan.tasks:  # measurements are in the records alone
            stamps = [stamp(path) for path in (task.source, *task.targets)]
            if state.get("finished", {}).get(str(task.source)) == stamps or (
                str(task.targets[0]) in early and _is_newer(task.targets[0], task.source)
            ):
                self._finished[str(task.source)] = stamps
        vars(self).pop("_waiting", None)


def _is_newer(target: PathLike, source: PathLike) -> bool:
    return os.path.exists(target) and os.path.getmtime(target) >= os.path.getmtime(as_path(source))


def _problem(task: Task, error: Exception) -> str:
    message = str(error) if isinstance(error, CbrError) else "there is not enough memory for it"
    return (
        message
        if message.startswith((f"cannot read {task.source}", f"{task.source},"))
        else f"{task.source}: {message}"
    )
