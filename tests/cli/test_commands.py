import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cbrshell as c
from tests.helpers import cli, start, wait_for


@pytest.fixture
def files(page, unseen, single):
    c.save_image(page[0], "my page.png"), c.save_image(unseen[0], "nëw.png")
    c.save_image(page[1] * np.uint8(255), "goal.png")
    c.save(single, "f.json")


def test_learn_apply_and_explain(files, unseen):
    done = cli("learn", "my page.png", "goal.png", "-o", "g.json", "--generations", 16, "--lookups", 2)
    assert "white on black" in done.stderr and "Expected F-measure 0." in done.stdout and "\x1b" not in done.stderr
    cli("apply", "g.json", "nëw.png", "-o", "out/masks")
    assert c.f_measure(c.load_image("out/masks/nëw.png") == 255, unseen[1]) > 0.75
    text = cli("explain", "g.json", "nëw.png", "-o", "figure.png", "--full").stdout
    assert all(words in text for words in ("(vote [", "compactness", "-like then", "figure.png"))
    assert Image.open("figure.png").width > 1500
    assert "name an image" in cli("explain", "g.json", "-o", "figure.pdf").stdout


def test_apply_follows_its_threshold_and_writes_scores(files, committee, unseen):
    c.save(committee, "g.json")
    scores = committee.scores(unseen[0])
    for threshold in (0.1, 0.9):
        cli("apply", "g.json", "nëw.png", "-o", "out", "--threshold", threshold)
        marked = c.load_image("out/nëw.png") == 0
        assert marked[scores > threshold + 0.01].all() and not marked[scores < threshold - 0.01].any()
        assert (marked != committee(unseen[0])).sum() > 100
    cli("apply", "g.json", "nëw.png", "-o", "soft", "--scores")
    np.testing.assert_allclose(1 - c.load_image("soft/nëw.png") / 255, scores, atol=0.51 / 255)
    assert scores.min() < 0.1 and scores.max() > 0.9


def test_apply_overwrites_nothing_and_carries_on_past_bad_files(files, single, unseen):
    for folder in ("a", "b", "out"):
        Path(folder).mkdir()
    shutil.copy("nëw.png", "a/1.png"), shutil.copy("my page.png", "out/2.png"), c.save_image(unseen[0][:9], "b/1.jpg")
    Path("cut.png").write_bytes(Path("nëw.png").read_bytes()[:2000])
    Image.open("nëw.png").save("pages.tif", save_all=True, append_images=[Image.open("my page.png")])
    done = cli(
        "apply", "f.json", "cut.png", "a/1.png", "b/1.jpg", "out/2.png", "gone.png", "pages.tif", "-o", "out", status=1
    )
    assert len(done.stderr.splitlines()) == 4 and all(
        name in done.stderr for name in ("cut.png", "b/1.jpg", "out/2.png", "gone.png")
    )
    assert sorted(path.name for path in Path("out").iterdir()) == ["1.png", "2.png", "pages.tif"]
    assert Path("out/2.png").read_bytes() == Path("my page.png").read_bytes()
    np.testing.assert_array_equal(c.load_image("out/1.png") == 0, single(unseen[0]))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("learn nëw.png gone.png -o x.json", "gone.png: No such file"),
        ("learn nëw.png goal.png -o nowhere/x.json", "no folder nowhere"),
        ("learn nëw.png goal.png -o goal.png", "one of the inputs"),
        ("apply goal.png nëw.png -o out", "it is an image"),
        ("apply f.json nëw.png -o f.json", "cannot make the folder"),
        ("apply f.json nëw.png -o out --threshold 7", "from 0 to 1"),
        ("texture nëw.png -o x.xyz", "must end in"),
        ("demo doodels", "did you mean doodles"),
        ("lern", "did you mean learn"),
        ("gone.hy", "gone.hy: No such file"),
    ],
)
def test_a_mistake_gets_one_line(files, words, cause):
    (line,) = cli(*words.split(), status=1).stderr.splitlines()
    assert cause in line


def test_interrupting_learn_saves_the_filter_so_far_beside_the_old_one(files):
    old = Path("f.json").read_bytes()
    with start(
        "learn", "my page.png", "goal.png", "-o", "f.json", "--seconds", 100, "--checkpoint", "state"
    ) as process:
        wait_for(Path("state").exists)
        process.send_signal(signal.SIGINT)
        message = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and Path("f.json").read_bytes() == old
    assert c.load(message.split()[-1]).lookups
