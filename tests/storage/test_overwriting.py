import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import cbrshell as c
from cbrshell.pictures.figures import FORMATS as FIGURES
from cbrshell.storage import files
from cbrshell.storage.overwriting import check_replaceable, kind_of, note_written
from tests.make_golden import GOLDEN


def is_replaceable(path, kind):
    check_replaceable(path, kind, force=True)
    try:
        check_replaceable(path, kind)
    except c.CbrError as error:
        assert "--force" in str(error) and str(path) in str(error)
        return False
    return True


@pytest.mark.parametrize("version", [1, 2])
def test_a_document_is_replaced_only_by_its_own_kind_and_only_if_unedited(version):
    path = Path(shutil.copy(GOLDEN / f"{version}/filter.json", "f.json"))
    assert is_replaceable(path, "filter") and not is_replaceable(path, "texture-critic")
    path.write_text(json.dumps(json.loads(path.read_text()), indent=8))
    assert is_replaceable(path, "filter")
    path.write_text(path.read_text().replace('"threshold": ', '"threshold": -'))
    assert not is_replaceable(path, "filter")


def test_a_users_file_is_kept_unless_it_is_empty():
    path = Path("package.json")
    assert is_replaceable(path, "filter")
    for text in ("", '{"kind": "filter"}', '{"format": "cbrshell", "kind": "filter"}', "[" * 9999):
        path.write_text(text)
        assert is_replaceable(path, "filter") == (not text)


@pytest.mark.parametrize("suffix", FIGURES)
def test_a_figure_is_known_wherever_it_goes_until_it_is_changed(suffix):
    c.show([1, 3, 2], to=f"a.{suffix}")
    Path("elsewhere").mkdir()
    path = Path(f"a.{suffix}").rename(f"elsewhere/b.{suffix}")
    assert is_replaceable(path, "figure") and not is_replaceable(path, "texture")
    content = path.read_bytes()
    for changed in (content + b"\n% a note\n", content[:900] + bytes([content[900] ^ 1]) + content[901:]):
        path.write_bytes(changed)
        assert kind_of(path) is None


@pytest.mark.parametrize(
    ("name", "read"),
    [("a.npy", lambda path: np.load(path, "r")), ("a.csv", lambda path: np.loadtxt(path, delimiter=","))],
)
def test_a_noted_file_stays_valid_and_is_known_after_its_folder_moves(name, read):
    Path("old").mkdir()
    c.save([[1, 2], [3, 4.5]], f"old/{name}")
    assert kind_of(f"old/{name}") is None
    note_written(f"old/{name}", "creations")
    path = Path("old").rename("new") / name
    assert kind_of(path) == "creations" and read(path).tolist() == c.load(path).tolist() == [[1, 2], [3, 4.5]]
    c.save([[1, 2], [3, 5.5]], path)
    assert kind_of(path) is None


@pytest.mark.parametrize("refusals", [2, 99])
def test_work_is_not_lost_while_another_program_holds_the_file(monkeypatch, refusals):
    """Windows refuses to replace a file that is open."""
    c.save("old", "a.json")
    left, replace = iter(range(refusals)), Path.replace

    def held(draft, target):
        if next(left, None) is not None:
            raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr(files.time, "sleep", lambda seconds: None)
    if refusals == 2:
        c.save("new", "a.json")
        expected = {"a.json": "new"}
    else:
        with pytest.raises(c.CbrError, match=r"open in another program.*a-new-1\.json"):
            c.save("new", "a.json")
        expected = {"a.json": "old", "a-new-1.json": "new"}
    assert {path.name: c.load(path) for path in Path().iterdir()} == expected
