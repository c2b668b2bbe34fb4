"""Libraries that are slow to import, imported when they are first used."""

import importlib
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

from cbrshell.support import opencv

_importing = threading.RLock()


class _Deferred:
    def __init__(self, name: str, fetch: Callable[[ModuleType, str], Any]) -> None:
        self._name, self._fetch = name, fetch

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        with _importing:
            value = self._fetch(importlib.import_module(self._name), attribute)
        setattr(self, attribute, value)
        return value


def deferred(name: str, *, fetch: Callable[[ModuleType, str], Any] = getattr) -> Any:
    """A stand-in for the module `name`, which imports it when an attribute is first asked for.

    `fetch(module, attribute)` gives each attribute, once.
    """
    return _Deferred(name, fetch)


cv2 = deferred("cv2", fetch=opencv.attribute_of)
