"""Keeping OpenCV on one thread while it works for us, and giving the caller's setting back afterwards.

Our work is spread over tiles and individuals. OpenCV's own threads would fight ours for the cores, and once started
they hang a process that forks.
"""

import inspect
import threading
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from cbrshell.support import process

# Bytes. Once glibc has seen so large a block freed, it keeps freed images for reuse instead of returning them to the
# system, whose fresh pages cost more than most operations do. Any large array of the caller's has the same effect.
LARGE_BLOCK = 31 << 20


class _OneThread:
    """OpenCV has one setting for the whole process, so the first call in changes it and the last call out resets it."""

    def __init__(self, opencv: ModuleType) -> None:
        self._opencv, self._lock = opencv, threading.Lock()
        self._calls_under_way = 0
        self._callers_threads = 1

    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            with self._lock:
                if not self._calls_under_way:
                    self._callers_threads = self._opencv.getNumThreads()
                    if self._callers_threads > 1:
                        self._opencv.setNumThreads(1)
                self._calls_under_way += 1
            try:
                return function(*arguments, **options)
            finally:
                with self._lock:
                    self._calls_under_way -= 1
                    if not self._calls_under_way and self._callers_threads > 1:
                        self._opencv.setNumThreads(self._callers_threads)

        return call


@cache
def _prepare(opencv: ModuleType) -> _OneThread | None:
    np.empty(LARGE_BLOCK, np.uint8)
    if process.is_ours:
        opencv.setNumThreads(1)
        return None
    return _OneThread(opencv)


def attribute_of(opencv: ModuleType, name: str) -> Any:
    """A constant of OpenCV's as it is, or a function that runs on the calling thread alone."""
    value, one_thread = getattr(opencv, name), _prepare(opencv)
    return one_thread.wrap(value) if one_thread and inspect.isbuiltin(value) else value
