import os
import sys
from pathlib import Path
from types import ModuleType

# Kernels do not check their indices unless told to. Checked code gets its own cache, apart from the product's.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).resolve().parents[1] / ".pytest_cache" / "numba")

import pytest

import cbrshell as c


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    c.seed(0)


@pytest.fixture(scope="session")
def page():
    return c.cheque(c.sample("gravel"), seed=1)


@pytest.fixture(scope="session")
def unseen():
    return c.cheque(c.texture(c.sample("gravel"), 256, seed=2), seed=2)


@pytest.fixture(scope="session")
def single(page):
    return c.evolve(*page, generations=16, seed=0)


@pytest.fixture(scope="session")
def committee(page):
    return c.learn(*page, lookups=3, generations=24, seed=0)


class HyTests(pytest.File):
    """A file of tests in Hy. It runs as a script does: with the prelude, and never from stale bytecode."""

    def collect(self):
        import hy

        from cbrshell.shell.session import Session

        module = ModuleType(f"tests.{self.path.parent.name}.{self.path.stem}")
        sys.modules[module.__name__] = module  # where hy.eval looks for the caller's macros
        session = Session(module)
        session.run_file(str(self.path))
        for name, value in session.names.items():
            if hy.unmangle(name).startswith("test-"):  # pytest's own rule misses test-ok?, which is mangled
                yield pytest.Function.from_parent(self, name=hy.unmangle(name), callobj=value)


def pytest_collect_file(file_path, parent):
    if file_path.match("test_*.hy"):
        return HyTests.from_parent(parent, path=file_path)
