"""Drawing with matplotlib's own defaults, whatever the user has set, and leaving their settings as they were."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any

_drawing = threading.RLock()  # the settings are the whole process's


def _matplotlib() -> Any:
    """Its import fails if MPLBACKEND, as inherited from a notebook, names a backend that is not installed here."""
    backend = None if "matplotlib" in sys.modules else os.environ.pop("MPLBACKEND", None)
    try:
        import matplotlib
    finally:
        if backend is not None:
            os.environ["MPLBACKEND"] = backend
    if backend:
        with contextlib.suppress(ValueError):
            matplotlib.rcParams["backend"] = backend  # as the import would have, for the user's own figures
    return matplotlib


@contextlib.contextmanager
def default_style() -> Iterator[None]:
    with _drawing:
        matplotlib = _matplotlib()
        defaults = matplotlib.rcParamsDefault
        with matplotlib.rc_context({name: defaults[name] for name in defaults if name != "backend"}):
            yield
