from pathlib import Path

import numpy as np
import pytest

import cbrshell as c
from cbrshell.cli.main import _dispatch
from cbrshell.shell import launcher
from cbrshell.shell.console import Console
from tests.helpers import cli


def imitate(words):
    _dispatch(Console(), ["imitate", *words.split()])


@pytest.fixture(scope="module")
def critics():
    examples = np.random.default_rng(0).integers(0, 60_000, (40, 8, 8, 3), np.uint16)
    return {"rows": c.imitate(examples[:, 0, 0], steps=1, seed=0), "images": c.imitate(examples, steps=1, seed=0)}


@pytest.mark.parametrize(
    ("critic", "output", "file"),
    [
        *(("rows", name, name) for name in ("a.npy", "a.npz", "a.csv", "a.tsv", "a.json")),
        ("rows", "made", "made/creations.csv"),
        ("images", "made", "made/creation-0002.png"),
    ],
)
def test_imitate_replaces_its_own_creations_and_nothing_else(critics, critic, output, file):
    c.save(critics[critic], "critic.json")
    command, path = f"critic.json -n 2 -o {output}", Path(file)
    imitate(command)
    first = path.read_bytes()
    imitate(f"{command} --seed 1")
    assert path.read_bytes() != first
    path.write_bytes(edited := first[:-20] + b"7" * 20)
    with pytest.raises(c.CbrError, match=f"{path.name}.*--force"):
        imitate(command)
    assert path.read_bytes() == edited
    imitate(f"{command} --force")
    read = c.load_image if critic == "images" else c.load
    np.testing.assert_array_equal(read(file), c.create(critics[critic], 2, seed=0)[1 if critic == "images" else ...])


def test_a_demo_replaces_only_what_it_wrote():
    Path("melody.wav").write_text("mine")
    assert "--force" in cli("demo", "melody", "-o", ".", status=1).stderr
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


def test_a_demo_can_be_run_again(monkeypatch):
    script = Path("tune.hy").resolve()
    script.write_text('(save-melody [60] "tune.wav")')
    monkeypatch.setattr(launcher, "demos", lambda: {"tune": script})
    monkeypatch.setattr(launcher, "screen", type(launcher.screen)())
    monkeypatch.setattr(launcher, "_launch", lambda *_: c.save_melody([60], "tune.wav") or 0)
    Path("tune.wav").write_text("mine")
    for force in (True, False):
        assert launcher.run_demo(Console(), "tune", ".", force) == 0
    assert Path("tune.wav").read_bytes().startswith(b"RIFF")
