"""Libraries that are slow to import, imported when they are first used."""

import importlib
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

_importing = threading.RLock()


class _Deferred:
    def __init__(self, name: str, prepare: Callable[[ModuleType], object] | None) -> None:
        self._name, self._prepare = name, prepare

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        with _importing:
            module = importlib.import_module(self._name)
            if self._prepare:
                self._prepare(module)
                self._prepare = None
        value = getattr(module, attribute)
        setattr(self, attribute, value)
        return value


def deferred(name: str, prepare: Callable[[ModuleType], object] | None = None) -> Any:
    """A stand-in for the module `name`, which imports it when an attribute is first asked for."""
    return _Deferred(name, prepare)


def _prepare_for_images(opencv: ModuleType) -> None:
    # Work is spread over tiles and individuals; OpenCV's own threads would only fight ours for the cores.
    opencv.setNumThreads(1)
    # Once glibc has seen so large a block freed, it keeps freed images for reuse instead of returning them to the
    # system, whose fresh pages cost more than most operations do.
    np.empty(31 << 20, np.uint8)


cv2 = deferred("cv2", _prepare_for_images)
