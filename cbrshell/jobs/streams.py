"""Random streams. Each job has its own; `uniform` and `normal` draw from the innermost one.

Where it calls the user's code, a stream also borrows the generators behind `np.random` and `random`.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from cbrshell.jobs import global_generators
from cbrshell.support.arrays import Array
from cbrshell.support.checks import whole

Seed = Any  # a whole number, a NumPy Generator, or None for the current stream

SEED_BITS = 48  # of a seed drawn from a stream; it stays exact as a float, and so in any reader of JSON

# The last part of the key of a job's further streams, after its seed and its steps so far.
CLAUSES = 1
BREAK_LOOP = 2

is_script = False  # whether `seed` may reach `np.random` outside a job; a guest in another's program leaves it alone


class Stream:
    """A seeded generator, made when it is first drawn from: most jobs never use their clauses' stream.

    Streams with different keys, which are whole numbers, are independent.
    """

    def __init__(self, *key: int) -> None:
        self._key = key
        self._rng: np.random.Generator | None = None
        self.globals = global_generators.Borrower(*key)

    @property
    def rng(self) -> "np.random.Generator":
        if self._rng is None:
            self._rng = np.random.default_rng(self._key)
        return self._rng


_TOP = Stream(0)  # which all threads share
_TOP.globals = global_generators.OWNER
active: ContextVar[Stream] = ContextVar("stream", default=_TOP)


def current() -> "np.random.Generator":
    """The generator of the innermost stream."""
    return active.get().rng


def borrow_globals() -> None:
    """Before calling the user's code: let `np.random` and `random` follow the innermost stream."""
    active.get().globals.borrow()


@contextmanager
def using(stream: Stream) -> Iterator[None]:
    """Make `stream` the innermost one."""
    token, borrower = active.set(stream), global_generators.in_force.get()
    try:
        yield
    finally:
        global_generators.give_back(borrower)
        active.reset(token)


def draw_seed(source: Seed = None) -> int:
    """A seed: `source` itself if it is a number, else one drawn from it or from the current stream."""
    if source is None or isinstance(source, np.random.Generator):
        return int((source or current()).random() * 2**SEED_BITS)
    return whole("seed", source, 0)


def generator(source: Seed = None) -> "np.random.Generator":
    """A generator of its own for something that takes a `seed` option."""
    return Stream(draw_seed(source)).rng


def seed(value: int | None = None) -> int | None:
    """Restart the random stream. Every run starts as if with `(seed 0)`; `(seed)` picks a new seed and returns it.

    In the shell, scripts and jobs, it seeds `np.random` and Python's `random` too.

    Example:
        (seed 1)
    """
    chosen = secrets.randbits(32) if value is None else whole("seed", value, 0)
    current().bit_generator.state = Stream(chosen).rng.bit_generator.state
    if is_script or active.get() is not _TOP:
        borrow_globals()
        global_generators.seed(chosen)
    return chosen if value is None else None


def _shape(sizes: tuple[Any, ...]) -> tuple[int, ...] | None:
    if len(sizes) == 1 and isinstance(sizes[0], tuple | list):
        sizes = tuple(sizes[0])
    return tuple([whole("each size of the array", size, 0) for size in sizes]) or None


def uniform(*shape: int, low: float = 0.0, high: float = 1.0) -> Array:
    """Random numbers from `low` to `high`, in an array of the given shape.

    Example:
        (uniform 2 3 :low -1)
    """
    values: Any = current().random(_shape(shape))
    return (
        values if type(low) is type(high) is float and (low, high) == (0, 1) else low + np.subtract(high, low) * values
    )


def normal(*shape: int, mean: float = 0.0, deviation: float = 1.0) -> Array:
    """Gaussian random numbers, in an array of the given shape.

    Example:
        (normal 2 3 :deviation 0.1)
    """
    values: Any = current().standard_normal(_shape(shape))
    return (
        values if type(mean) is type(deviation) is float and (mean, deviation) == (0, 1) else mean + deviation * values
    )
