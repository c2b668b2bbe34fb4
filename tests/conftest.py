import os
from pathlib import Path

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
