"""The generators behind `np.random` and `random`, which a process has once, and which streams borrow in turn."""

import ctypes
import random
import threading
from contextvars import ContextVar
from typing import Any

import numpy as np

TWISTER_BYTES = 625 * 4  # the Mersenne Twister's words, and its place among them
_lock = threading.RLock()


def seed(*key: int) -> None:
    """One number that NumPy takes for a seed does what it would in `np.random.seed` and `random.seed`."""
    is_plain = len(key) == 1 and key[0] < 2**32
    np.random.seed(key[0] if is_plain else np.random.SeedSequence(key).generate_state(4))
    random.seed(key[0] if is_plain else repr(key))


def _numpys_state() -> Any:
    state: Any = np.random.get_state(legacy=False)
    if state["bit_generator"] == "MT19937":
        state["state"]["key"] = state["state"]["key"].tolist()  # NumPy takes a list back twenty times as fast
    return state


def _glimpse() -> bytes | None:
    """The memory of NumPy's usual generator, which tells in a fiftieth of the time of `get_state` if it has moved."""
    bits = np.random.get_bit_generator()  # type: ignore[attr-defined]
    return ctypes.string_at(bits.ctypes.state_address, TWISTER_BYTES) if type(bits) is np.random.MT19937 else None


class Borrower:
    """A state of its own for both generators. Changing borrowers is slow, so each keeps them until another asks."""

    def __init__(self, *key: int) -> None:
        self._key = key
        self._state: tuple[Any, Any] | None = None  # as it was when last given up
        self._installed: bytes | None = None  # a glimpse of `_state` in place

    def borrow(self) -> None:
        """Hold the generators, until another borrows them or `give_back` is called."""
        global _holder
        if in_force.get() is not self:
            in_force.set(self)
        if _holder is not self:
            with _lock:
                _holder._state, _holder = _holder._captured(), self
                self._install()

    def _install(self) -> None:
        if self._state is None:
            seed(*self._key)
        else:
            np.random.set_state(self._state[0])
            random.setstate(self._state[1])
            # A Gaussian number that NumPy has kept back can be drawn without moving the generator. And the program
            # may, by seeding again, come to the same place with one kept back.
            self._installed = None if self._state[0]["has_gauss"] or self is OWNER else _glimpse()

    def _captured(self) -> tuple[Any, Any]:
        if self._state and self._installed and self._installed == _glimpse():
            return self._state[0], random.getstate()
        return _numpys_state(), random.getstate()

    def state(self) -> tuple[Any, Any] | None:
        """None if it has never borrowed."""
        return self._captured() if _holder is self else self._state

    def restore(self, state: tuple[Any, Any] | None) -> None:
        self._state, self._installed = state, None
        if _holder is self:
            self._install()


OWNER = _holder = Borrower()  # the program itself
in_force: ContextVar[Borrower] = ContextVar("borrower", default=OWNER)


def give_back(earlier: Borrower) -> None:
    """Return the generators to the borrower that was `in_force` earlier, if this thread has moved them since."""
    if in_force.get() is not earlier:
        earlier.borrow()
