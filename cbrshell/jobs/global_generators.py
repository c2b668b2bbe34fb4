"""The generators behind `np.random` and `random`, which a process has once, and which streams borrow in turn."""

import random
import threading
from contextvars import ContextVar
from typing import Any

import numpy as np

_lock = threading.RLock()


def seed(*key: int) -> None:
    """One number that NumPy takes for a seed does what it would in `np.random.seed` and `random.seed`."""
    is_plain = len(key) == 1 and key[0] < 2**32
    np.random.seed(key[0] if is_plain else np.random.SeedSequence(key).generate_state(4))
    random.seed(key[0] if is_plain else repr(key))


def _present_state() -> tuple[Any, Any]:
    state: Any = np.random.get_state(legacy=False)
    if state["bit_generator"] == "MT19937":
        state["state"]["key"] = state["state"]["key"].tolist()  # NumPy takes a list back twenty times as fast
    return state, random.getstate()


class Borrower:
    """A state of its own for both generators. Changing borrowers takes time, so each keeps them until another asks."""

    def __init__(self, *key: int) -> None:
        self._key = key
        self._state: tuple[Any, Any] | None = None  # as it was when last given up

    def borrow(self) -> None:
        """Hold the generators, until another borrows them or `give_back` is called."""
        global _holder
        if in_force.get() is not self:
            in_force.set(self)
        if _holder is self:
            return
        with _lock:
            _holder._state, _holder = _present_state(), self
            self._install()

    def _install(self) -> None:
        if self._state is None:
            return seed(*self._key)
        numpys, pythons = self._state
        np.random.set_state(numpys)
        random.setstate(pythons)

    def state(self) -> tuple[Any, Any] | None:
        """None if it has never borrowed."""
        return _present_state() if _holder is self else self._state

    def restore(self, state: tuple[Any, Any] | None) -> None:
        self._state = state
        if _holder is self:
            self._install()


OWNER = _holder = Borrower()  # the program itself
in_force: ContextVar[Borrower] = ContextVar("borrower", default=OWNER)


def give_back(earlier: Borrower) -> None:
    """Return the generators to the borrower that was `in_force` earlier, if this thread has moved them since."""
    if in_force.get() is not earlier:
        earlier.borrow()
