"""The generators behind `np.random` and `random`, which a process has once, and which streams borrow in turn."""

import ctypes
import random
import threading
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import numpy as np

TWISTER_BYTES = 625 * 4  # the Mersenne Twister's words, and its place among them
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


@lru_cache(maxsize=1)
def _twisters(bits: Any) -> list[Any]:
    """The memory of NumPy's generator `bits` and of Python's. It is copied ten times as fast as their states are."""
    header, pythons = object.__basicsize__, random.random.__self__  # type: ignore[attr-defined]
    places = (bits.ctypes.state_address, id(pythons) + header) if type(bits) is np.random.MT19937 else ()
    return [(ctypes.c_char * TWISTER_BYTES).from_address(place) for place in places]


class Borrower:
    """A state of its own for both generators. Changing borrowers takes time, so each keeps them until another asks."""

    def __init__(self, *key: int) -> None:
        self._key = key
        self._state: tuple[Any, Any] | None = None  # as it was when last given up
        self._memory: list[bytes] = []  # of the twisters with `_state` in place, if that is all there is to it

    def borrow(self) -> None:
        """Hold the generators, until another borrows them or `give_back` is called."""
        global _holder
        if in_force.get() is not self:
            in_force.set(self)
        if _holder is self:
            return
        with _lock:
            bits = np.random.get_bit_generator()  # type: ignore[attr-defined]
            twisters, last, _holder = _twisters(bits), _holder, self
            if not last._memory or last._memory != [twister.raw for twister in twisters]:  # it has drawn
                last._state, last._memory = _present_state(), []
            if last._memory and self._memory:
                with bits.lock:
                    twisters[0].raw, twisters[1].raw = self._memory
            else:
                self._install()

    def _install(self) -> None:
        if self._state is None:
            return seed(*self._key)
        numpys, pythons = self._state
        np.random.set_state(numpys)
        random.setstate(pythons)
        # A Gaussian number that is kept back lies outside the twister. And the program may, by seeding again, come to
        # the same place with one kept back.
        if not (numpys["has_gauss"] or pythons[-1] is not None or self is OWNER):
            self._memory = [twister.raw for twister in _twisters(np.random.get_bit_generator())]  # type: ignore[attr-defined]

    def state(self) -> tuple[Any, Any] | None:
        """None if it has never borrowed."""
        return _present_state() if _holder is self else self._state

    def restore(self, state: tuple[Any, Any] | None) -> None:
        self._state, self._memory = state, []
        if _holder is self:
            self._install()


OWNER = _holder = Borrower()  # the program itself
in_force: ContextVar[Borrower] = ContextVar("borrower", default=OWNER)


def give_back(earlier: Borrower) -> None:
    """Return the generators to the borrower that was `in_force` earlier, if this thread has moved them since."""
    if in_force.get() is not earlier:
        earlier.borrow()
