import contextlib
import json
import os
import random
import resource
from pathlib import Path

import numpy as np
import pytest

import cbrshell as c
from cbrshell.jobs.checkpoints import fingerprint
from cbrshell.storage import documents
from tests.helpers import cli
from tests.make_golden import GOLDEN, behaviour, one_of_each

FILES = sorted(GOLDEN.glob("*/*.json"))


def name_of(path):
    return f"{path.parent.name}/{path.stem}"


every_file = pytest.mark.parametrize("path", FILES, ids=name_of)


@every_file
def test_golden_files_still_do_what_they_did(path):
    with np.load(path.with_name("behaviour.npz")) as recorded:
        np.testing.assert_allclose(behaviour(path.stem, c.load(path)), recorded[path.stem], atol=1e-4)


def test_everything_comes_back_the_same():
    things = one_of_each()
    assert {path.stem for path in FILES} == set(things)
    for kind, value in things.items():
        c.save(value, "x.json")
        np.testing.assert_array_equal(behaviour(kind, c.load("x.json")), behaviour(kind, value))
        if hasattr(value, "learn"):  # it also goes on training as it would have
            loaded, original = (c.train(net, things["patterns"], steps=3, seed=1) for net in (c.load("x.json"), value))
            assert fingerprint(loaded) == fingerprint(original)


def test_a_file_that_an_editor_only_reformatted_still_loads():
    document = json.loads((GOLDEN / "1/filter.json").read_text())
    Path("x.json").write_bytes(json.dumps(document, indent=2).replace("\n", "\r\n").encode("utf-8-sig"))
    assert fingerprint(c.load("x.json")) == fingerprint(c.load(GOLDEN / "1/filter.json"))


def test_truncated_edited_and_newer_files_are_named():
    text = (GOLDEN / "1/backprop-net.json").read_text()
    cases = {text[:200]: "cut short", text.replace("tanh", "relu"): "edited", "[]": "not saved by cbrshell"}
    for content, cause in (
        cases | {text.replace('"version":1', '"version":99'): "newer", "[" * 10**5: "cut short"}
    ).items():
        Path("x.json").write_text(content)
        with pytest.raises(c.CbrError, match=f"x.json: .*{cause}"):
            c.load("x.json")


def places(data):
    for key, item in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        yield data, key
        yield from places(item)


def with_mended_checksum(document):
    Path("x.json").write_text(json.dumps(document | {"sha256": documents.digest(document["value"])}))
    return "x.json"


@every_file
def test_any_edit_is_refused(path):
    document = json.loads(path.read_text())
    for holder, key in random.Random(0).choices(list(places(document["value"])), k=20):
        kept, holder[key] = holder[key], "edited"
        Path("x.json").write_text(json.dumps(document))
        holder[key] = kept
        with pytest.raises(c.CbrError, match="checksum"):
            c.load("x.json")


@every_file
def test_every_array_that_does_not_fill_its_shape_is_refused(path):
    document = json.loads(path.read_text())
    for array in (holder for holder, key in places(document["value"]) if key == "zlib" and all(holder["shape"])):
        for key, wrong in {"shape": [*array["shape"], 2], "zlib": array["zlib"][:8], "array": "object"}.items():
            kept, array[key] = array[key], wrong
            with pytest.raises(c.CbrError, match="cannot load x.json"):
                c.load(with_mended_checksum(document))
            array[key] = kept


@pytest.mark.parametrize("path", [path for path in FILES if path.stem not in ("data", "table")], ids=name_of)
def test_every_field_of_the_wrong_type_is_refused(path):
    document = json.loads(path.read_text())
    for fields in (holder[key] for holder, key in list(places(document)) if key == "fields"):
        for name, kept in list(fields.items()):
            fields[name] = "nonsense"
            with pytest.raises(c.CbrError, match="cannot load x.json"):
                c.load(with_mended_checksum(document))
            fields[name] = kept


@every_file
def test_other_damage_behind_a_mended_checksum_neither_crashes_nor_runs(path):
    rng = random.Random(0)
    junk = [None, -1, 0, 7, 10**12, 1e300, "", '(open "evaluated" "w")', [], [[]], {}, {"kind": "filter"}, True]
    for _ in range(80):
        document = json.loads(path.read_text())
        holder, key = rng.choice(list(places(document["value"])))
        holder[key] = rng.choice(junk)
        with contextlib.suppress(c.CbrError):
            value = c.load(with_mended_checksum(document))
            if getattr(value, "kind", None) == path.stem:
                behaviour(path.stem, value)
                assert path.stem != "filter" or "evaluated" not in c.source(value)
    assert not Path("evaluated").exists()


def test_a_full_disk_leaves_the_old_file_whole():
    for name in ("x.json", "x.png", "x.tif"):
        Path(name).write_text("old")
        done = cli(
            "-c",
            f'(save (uniform 300 300) "{name}")',
            status=1,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        )
        assert f"cannot write {name}" in done.stderr and Path(name).read_text() == "old"
    assert not list(Path().glob(".*part"))


def test_saving_keeps_links_and_permissions():
    Path("real.json").touch(mode=0o600)
    os.symlink("real.json", "link.json")
    c.save([1], "link.json")
    assert (
        Path("link.json").is_symlink()
        and c.load("real.json") == [1]
        and Path("real.json").stat().st_mode & 0o777 == 0o600
    )


def test_code_is_not_saved():
    for value in (len, c.custom_critic(np.sum, 2), c.generated_patterns(c.uniform)):
        with pytest.raises(c.CbrError, match="code"):
            c.save(value, "x.json")
