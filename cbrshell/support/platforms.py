"""What a result's last bits depend on, besides its seed and settings. None of it tells whose machine this is."""

import contextlib
import platform
from functools import cache

import numpy as np

# By their names on PyPI, where OpenCV has four.
LIBRARIES = (
    "numpy", "numba", "llvmlite", "pillow",
    "opencv-python-headless", "opencv-python", "opencv-contrib-python-headless", "opencv-contrib-python",
)  # fmt: skip


@cache
def versions() -> dict[str, str]:
    """Of Python and the libraries that compute, which are not imported for this."""
    from importlib import metadata

    found = {"python": platform.python_version()}
    for name in LIBRARIES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


@cache
def processor() -> str:
    """Its family and vector instructions, after the system, which supplies the mathematical functions."""
    vectors = np.show_config(mode="dicts").get("SIMD Extensions", {})
    return " ".join([platform.system(), platform.machine(), *vectors.get("baseline", ()), *vectors.get("found", ())])
