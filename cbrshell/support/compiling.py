"""How inner loops are compiled. The modules that import this are loaded on first use."""

import importlib
import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from cbrshell.support import hooks, process

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},  # all but the flags that would remove tests for NaN
    "no_cfunc_wrapper": True,
}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` at its first call, and keep the machine code on disk where there is a place for it."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return numba.njit(**_OPTIONS)(function)


def helper(function: Callable[..., Any]) -> Any:
    """A function that only kernels in the same file call; Numba's cache misses edits to other files."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A helper whose body is compiled as part of its caller.

    Each level of plain helpers optimises all below it once more. That takes time, and may reorder a sum again, so that
    the process which compiles a kernel and one which loads it would differ in their last bits.
    """
    return numba.njit(inline="always", **_OPTIONS)(function)


def _load_numba_without_scipy() -> None:
    """Where SciPy is installed, Numba imports its linalg to choose how to compile np.correlate: 70 ms.

    Numba then believes for good that there is no BLAS, so a guest must not do this.
    """
    if "scipy.linalg" not in sys.modules:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        try:
            importlib.import_module("numba.np.arraymath")
        finally:
            del sys.modules["scipy.linalg"]


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("cbrshell."):
            hooks.on_compile.get()()

    def on_end(self, ended: Any) -> None:
        pass


if process.is_ours:
    _load_numba_without_scipy()
event.register("numba:compile", _Announcer())
