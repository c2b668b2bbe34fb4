"""Pattern sets: stored, generated on the fly, or both."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.jobs.user_code import Redefinable, namesake_in_use
from cbrshell.nets.critic import as_rows
from cbrshell.storage.saved import Saved
from cbrshell.support.arrays import Array
from cbrshell.support.attributes import Checks, Guarded
from cbrshell.support.checks import finite, instance, number, numeric

Batch = tuple[Array, Array]


def as_batch(
    what: str, inputs: Any, targets: Any, width: int | None = None, shape: tuple[int, ...] | None = None
) -> Batch:
    """Inputs and targets as float32 rows, equal in number. One target stands for all."""
    rows, wanted = as_rows(f"the inputs of {what}", inputs, width, shape), numeric(f"the targets of {what}", targets)
    if wanted.ndim == 0:
        wanted = np.full(len(rows), wanted)
    elif len(rows) == 1:
        wanted = wanted.reshape(1, -1)
    if len(wanted) != len(rows):
        raise CbrError(f"{what} has {len(rows)} inputs but {len(wanted)} targets")
    return rows, wanted[:, None] if wanted.ndim == 1 and wanted.flags.writeable else as_rows("the targets", wanted)


def _image_shape(inputs: Any, rows: Array) -> tuple[int, ...] | None:
    """The shape of one pattern, if they were given as images."""
    return np.shape(inputs)[1:] if inputs is not rows and np.ndim(inputs) > 2 else None


class Patterns(Saved):
    """Stored patterns: inputs, one a row, and the critique that each should get (1 for good, by default).

    Example:
        (patterns [[0 0] [0 1] [1 0] [1 1]] [0 1 1 0])
    """

    kind = "patterns"

    def __init__(self, inputs: Any = (), targets: Any = 1) -> None:
        self._inputs = self._targets = np.zeros((0, 0), np.float32)
        self.count = 0
        self.shape: tuple[int, ...] | None = None
        self.teach(inputs, targets)

    @property
    def inputs(self) -> Array:
        return self._inputs[: self.count]

    @property
    def targets(self) -> Array:
        return self._targets[: self.count]

    @property
    def taught(self) -> "Patterns":
        return self

    @property
    def is_empty(self) -> bool:
        return not self.count

    def teach(self, inputs: Any, targets: Any) -> None:
        if not np.size(numeric("the inputs of the patterns", inputs)):
            return
        is_one_vector = np.ndim(inputs) == 1 and np.size(numeric("the targets", targets)) == 1
        width = self._inputs.shape[1] if self.count else len(inputs) if is_one_vector else None
        rows, wanted = as_batch("the pattern set", inputs, targets, width, self.shape)
        finite("the inputs of the patterns", rows), finite("the targets of the patterns", wanted)
        if self.count and wanted.shape[1] != self._targets.shape[1]:
            raise CbrError(
                f"the targets are {wanted.shape[1]} wide, but those taught before are {self._targets.shape[1]}"
            )
        end, self.shape = self.count + len(rows), self.shape or _image_shape(inputs, rows)
        if end > len(self._inputs):  # doubling keeps the cost of teaching in step with what is taught
            room = max(end, 2 * self.count)
            self._inputs, self._targets = (
                np.resize(old, (room, new.shape[1])) for old, new in ((self.inputs, rows), (self.targets, wanted))
            )
        self._inputs[self.count : end], self._targets[self.count : end] = rows, wanted
        self.count = end

    def data(self) -> dict[str, Any]:
        return {"inputs": self.inputs.reshape(-1, *self.shape) if self.shape else self.inputs, "targets": self.targets}

    def become(self, other: Self) -> None:
        """Take the contents of `other`, as when a checkpoint is resumed."""
        vars(self).update(vars(other))

    def batches(self, steps: int, size: int, rng: "np.random.Generator") -> tuple[Array, Array, Array]:
        """Inputs, targets, and the rows of them that each of up to `steps` steps is to use."""
        inputs, targets = self.everything(size, rng)
        if size >= self.count:
            return inputs, targets, np.tile(np.arange(self.count), (steps, 1))
        return inputs, targets, (rng.random((steps, size)) * self.count).astype(np.intp)

    def everything(self, size: int, rng: "np.random.Generator") -> Batch:
        """All that a net which trains on whole sets should see now."""
        if not self.count:
            raise CbrError("the pattern set is empty; teach it some patterns first")
        return self.inputs, self.targets

    def __len__(self) -> int:
        return self.count

    def __repr__(self) -> str:
        return f"(patterns :count {self.count} :inputs {self._inputs.shape[1]} :outputs {self._targets.shape[1]})"


class GeneratedPatterns(Guarded):
    """Patterns that `generate(n)` makes afresh at every step, as #(inputs targets); `defpatterns` calls this.

    What is taught is kept in `taught`, and fills `share` of each batch.

    Example:
        (generated-patterns (fn [n] (setv x (uniform n 2)) #(x (> (.sum x :axis 1) 1))))
    """

    is_empty = False
    adjustable: Checks = {
        "share": lambda value: number("share", value, 0, 1),
        "taught": lambda value: instance("taught", value, Patterns, "stored patterns"),
    }

    def __init__(self, generate: Callable[[int], Any], share: float = 0.25) -> None:
        self.generate = Redefinable("the pattern generator", generate)
        self.share = self.adjustable["share"](share)
        self.taught = Patterns()
        self.shape: tuple[int, ...] | None = None
        self._last: Batch | None = None
        self._rows = np.zeros((1, 0), np.intp)

    @property
    def name(self) -> str:
        return str(self.generate.name).replace("_", "-")

    @property
    def why_not_saved(self) -> str:
        return f"{self.name} is code, and files hold only data; save what it was taught, {self.name}.taught"

    def identity(self) -> dict[str, Any]:
        """What checkpoints and results files know it by."""
        return {"": self.generate, "share": self.share, "taught": self.taught}

    def __call__(self, count: int) -> Batch:
        made = self.generate(count)
        if not isinstance(made, tuple):
            made = tuple(made) if isinstance(made, list) and len(made) == 2 else (made,)
        if len(made) != 2:
            raise CbrError(f"the generator {self.name} must return two things, as in #(inputs targets)")
        inputs, targets = as_batch(self.name, *made)
        if not len(inputs):
            raise CbrError(f"the generator {self.name} returned no patterns")
        vars(self).update(shape=_image_shape(made[0], inputs), _last=(inputs, targets))
        return inputs, targets

    def teach(self, inputs: Any, targets: Any) -> None:
        if self._last and np.size(inputs):  # a lesson that does not fit is refused now, before it can stop the training
            inputs, targets = as_batch("the lesson", inputs, targets, self._last[0].shape[1], self.shape)
            self._check_fit(self._last, (inputs, targets))
        self.taught.teach(inputs, targets)

    def batches(self, steps: int, size: int, rng: "np.random.Generator") -> tuple[Array, Array, Array]:
        taught = self.taught
        # Rounding at random gives taught patterns their share even of a batch of one.
        old = min(int(size * self.share + rng.random()), size) if taught.count else 0
        if old:
            rows = (rng.random(old) * taught.count).astype(np.intp)
            batch = taught._inputs.take(rows, axis=0), taught._targets.take(rows, axis=0)
            inputs, targets = self._joined(self(size - old), batch) if old < size else batch
        else:
            inputs, targets = self(size)
        if self._rows.size != len(inputs):
            self._rows = np.arange(len(inputs))[None]
        return inputs, targets, self._rows

    def everything(self, size: int, rng: "np.random.Generator") -> Batch:
        return self._joined(self(size), (self.taught.inputs, self.taught.targets)) if self.taught.count else self(size)

    def _joined(self, fresh: Batch, old: Batch) -> Batch:
        self._check_fit(fresh, old)
        return np.concatenate((fresh[0], old[0])), np.concatenate((fresh[1], old[1]))

    def _check_fit(self, fresh: Batch, old: Batch) -> None:
        if fresh[0].shape[1] != old[0].shape[1] or fresh[1].shape[1] != old[1].shape[1]:
            widths = [f"{inputs.shape[1]} inputs and {targets.shape[1]} targets" for inputs, targets in (fresh, old)]
            raise CbrError(f"{self.name} makes patterns of {widths[0]}, but those taught have {widths[1]}")

    def __repr__(self) -> str:
        return f"(generated-patterns {self.name} :taught {len(self.taught)})"


PatternSet = Patterns | GeneratedPatterns


def as_patterns(value: Any) -> PatternSet:
    if callable(value) and not isinstance(value, GeneratedPatterns) and not hasattr(value, "inputs"):
        return GeneratedPatterns(value)
    return instance("the patterns", value, PatternSet, "made by patterns or defpatterns")


def define_patterns(generate: Callable[[int], Any]) -> GeneratedPatterns:
    """What `defpatterns` does. A set of that name in a running job takes the new generator and keeps its lessons."""
    made = GeneratedPatterns(generate)
    made.generate.is_global = False  # the name is about to mean the set, not the function
    running = namesake_in_use(made)
    if running is None:
        return made
    running.generate = made.generate
    return running


def teach(patterns: PatternSet, inputs: Any, targets: Any = None) -> None:
    """Add inputs and their targets, or all of another stored set, to a pattern set. A running job sees them at once.

    Example:
        (teach pairs [[0.5 0.5]] [0])
    """
    if isinstance(inputs, Patterns):
        inputs, targets = inputs.inputs, inputs.targets
    if targets is None:
        raise CbrError("teach needs the critique that the patterns should get: (teach patterns inputs targets)")
    instance("what is taught", patterns, PatternSet, "made by patterns or defpatterns").teach(inputs, targets)
