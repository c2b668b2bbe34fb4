"""Telling the user's code, which may be edited at any time, from that of libraries."""

import os
import sys
import sysconfig
from functools import cache
from typing import Any

from cbrshell import version

PROGRAMS = ("__main__", "__mp_main__")  # the second is the first as `multiprocessing` runs it again in a new process
INSTALLED = tuple(f"{os.sep}{name}-packages{os.sep}" for name in ("site", "dist"))


@cache
def is_users(filename: str) -> bool:
    """Whether code comes from the user, as the bundled experiments count as doing, or from a library."""
    if filename.endswith(".pyx"):  # compiled libraries give relative paths
        return False
    if os.path.basename(os.path.dirname(filename)) == "scripts" and filename.endswith(".hy"):
        return True
    return not filename.startswith((*_library_folders(), "<frozen")) and not any(part in filename for part in INSTALLED)


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    return tuple(folder + os.sep for folder in (*folders, os.path.dirname(version.__file__)))


def is_users_module(module: Any) -> bool:
    names = getattr(module, "__dict__", {})  # some modules import whatever attribute they are asked for
    if places := [names["__file__"]] if names.get("__file__") else list(names.get("__path__", ())):
        return is_users(places[0]) and not places[0].endswith((".so", ".pyd"))
    package = str(names.get("__name__")).partition(".")[0]
    if sys.modules.get(package, module) is not module:
        return is_users_module(sys.modules[package])
    return package not in sys.stdlib_module_names


def is_users_class(kind: type) -> bool:
    name = kind.__module__  # in a sweep's worker, the program is a library's, and the user's modules may be missing
    return name in PROGRAMS or name not in sys.modules or is_users_module(sys.modules[name])


def library_name(thing: Any) -> str:
    """What a library's function or class is known by. Private modules, and all of ours, move between versions."""
    package, *inner = str(getattr(thing, "__module__", None)).split(".")
    public = [] if package == "cbrshell" or any(part.startswith("_") for part in inner) else inner
    return ".".join([package, *public, getattr(thing, "__qualname__", None) or thing.__name__])
