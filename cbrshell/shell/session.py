"""A namespace with the prelude in it, and running Hy text there."""

import importlib.abc
import importlib.machinery
import linecache
import sys
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

import hy
import numpy as np

from cbrshell.dsl import macros  # type: ignore[attr-defined]
from cbrshell.dsl.names import JOBS, PUBLIC
from cbrshell.errors import CbrError
from cbrshell.jobs import global_generators, streams
from cbrshell.jobs.reach.libraries import is_users
from cbrshell.jobs.user_code import PRELUDE_MARK
from cbrshell.shell import help, help_macros  # type: ignore[attr-defined]
from cbrshell.storage.files import as_path, reporting


class Session:
    """Adds the prelude to `module`, whose own names and macros are left alone."""

    def __init__(self, module: ModuleType) -> None:
        self.module, self.names = module, vars(module)
        prelude = {name: value for name, value in PUBLIC.items() if name in JOBS or name not in macros._hy_macros}
        prelude |= {"np": np, "hy": hy, "apropos": help.apropos, PRELUDE_MARK: True}
        for name, value in prelude.items():
            self.names.setdefault(name, value)
        self.names["_hy_macros"] = macros._hy_macros | help_macros._hy_macros | self.names.get("_hy_macros", {})
        self.reader = hy.HyReader()
        self.reader.reader_macros.update(macros._hy_reader_macros)
        self._inputs = 0
        streams.is_script = True

    @classmethod
    def main(cls, module: ModuleType | None = None) -> "Session":
        """The session of this process. Its module is __main__, so that sweeps send its functions whole."""
        sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), _UsersHyFiles())
        global_generators.seed(0)
        sys.modules["__main__"] = module or ModuleType("__main__")
        return cls(sys.modules["__main__"])

    def _read(self, text: str, filename: str) -> Any:
        linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
        return hy.read_many(text, filename=filename, reader=self.reader, skip_shebang=True)

    def run(self, text: str, filename: str) -> Any:
        """Compile all of `text`, then run it, and return the value of its last form."""
        return hy.eval(self._read(text, filename), self.names, module=self.module)

    def run_file(self, path: str) -> None:
        with reporting("read", path):
            content = as_path(path).read_bytes()
        self.names["__file__"] = path
        self.run(decoded(content, path), path)

    def values(self, text: str) -> Iterator[Any]:
        """Run typed text form by form."""
        self._inputs += 1
        filename = f"<input {self._inputs}>"
        for form in self._read(text, filename):
            form.filename, form.source, form.reader = filename, text, self.reader
            yield hy.eval(form, self.names, module=self.module)

    def is_complete(self, text: str) -> bool:
        """False if more text is needed. Text with a mistake in it is complete: running it will explain."""
        try:
            list(hy.read_many(text, reader=self.reader))
        except hy.PrematureEndOfInput:
            return False
        except Exception:
            return True
        return True


def decoded(content: bytes, name: str) -> str:
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise CbrError(f"{name}:{line}: the text is not UTF-8; save it as UTF-8") from None


class _UsersHyFiles(importlib.abc.Loader):
    """Imports the user's .hy files with the prelude, and never from bytecode, which would hide an edited macro."""

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None) -> Any:
        spec = importlib.machinery.PathFinder.find_spec(name, path, target)
        if spec and spec.origin and spec.origin.endswith(".hy") and is_users(spec.origin):
            spec.loader = self
        return spec

    def exec_module(self, module: ModuleType) -> None:
        Session(module).run_file(str(module.__file__))
