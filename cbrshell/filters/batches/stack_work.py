"""One stack on its way through a filter: read, filtered and written a few slices at a time."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress

from cbrshell.errors import CbrError
from cbrshell.filters.batches.outputs import Findings, Output
from cbrshell.filters.batches.plan import Task
from cbrshell.filters.batches.stack_scaling import for_stack
from cbrshell.filters.filter import Filter
from cbrshell.images.formats.tiff_writer import Page
from cbrshell.images.stacks import open_stack
from cbrshell.images.writing import writing_stack
from cbrshell.support.arrays import Array
from cbrshell.support.threads import spread


class _Unfinished(Exception):
    """Raised through the open files, so that their drafts are removed."""


class StackWork:
    def __init__(self, task: Task, filter: Filter, output: Output, keep: Callable[[Findings], None]) -> None:
        self._keep = keep
        self.done, self._read, self._output, self._reading = 0, 0, output, threading.Lock()
        with ExitStack() as files:
            self._stack = files.enter_context(open_stack(task.source, filter.channels))
            places = zip(task.targets, output.files, strict=True)
            writers = (writing_stack(target, file.mark, self._stack, file.palette) for target, file in places)
            self._adders = [files.enter_context(writer) for writer in writers]
            self._files = files.pop_all()
        self._filter = for_stack(filter, self._slice, task.slices)

    def _slice(self, index: int) -> Array:
        with self._reading:
            return self._stack.image(index)

    def advance(self, count: int) -> None:
        """Do the next slices. After the last, the outputs take their places."""
        with self._files:  # an error passes through the files, which then replace nothing
            for _, pages, findings in sorted(spread(self._next_pages, range(count)), key=lambda made: made[0]):
                for add, page in zip(self._adders, pages, strict=True):
                    add(page)
                if findings:
                    self._keep(findings)
            self.done += count
            if self.done < len(self._stack):
                self._files = self._files.pop_all()

    def _next_pages(self, _: int) -> tuple[int, list[Page], Findings | None]:
        with self._reading:  # in order, whichever thread comes first: the frames of an animation build on one another
            index, self._read = self._read, self._read + 1
            image, metadata = self._stack.image(index), self._stack.metadata_of(index)
        try:
            made, findings = self._output(self._filter, image, metadata)
            return index, [Page.of(pixels, pixels.shape[2:] == (4,)) for pixels in made], findings
        except CbrError as error:
            raise CbrError(f"{self._stack.path}, slice {index + 1}: {error}") from None

    def discard(self) -> None:
        with suppress(_Unfinished), self._files:
            raise _Unfinished
