import signal
from pathlib import Path

import numpy as np
import pytest

import cbrshell as c
from tests.helpers import cli, start, wait_for


@pytest.fixture
def table():
    age = c.uniform(200, low=20, high=70).astype(int)
    rows = zip(age, (1000 * age + c.normal(200, deviation=2000)).round(2), strict=True)
    Path("staff.csv").write_text("age,pay,site\n" + "".join(f"{age},{pay},7\n" for age, pay in rows))


@pytest.fixture
def folder():
    Path("in").mkdir()
    for index, image in enumerate(c.flowers(24)):
        c.save(image, f"in/{index}.png")


def test_a_table_keeps_its_header_its_kinds_of_number_and_its_bonds(table):
    done = cli("imitate", "staff.csv", "-o", "new.csv", "-n", 90, "--steps", 600, "--save-critic", "critic.json")
    header, *lines = Path("new.csv").read_text("utf-8-sig").splitlines()
    age, pay, site = zip(*(line.split(",") for line in lines), strict=True)
    assert header == "age,pay,site" and set(site) == {"7"} and all(map(str.isdigit, age)) and len(lines) == 90
    assert np.corrcoef(np.array([age, pay], float))[0, 1] > 0.97 and "Novelty" in done.stdout
    cli("imitate", "critic.json", "-o", "again", "-n", 90)
    assert Path("again/creations.csv").read_bytes() == Path("new.csv").read_bytes()
    cli("imitate", "critic.json", "-o", "other.npy", "-n", 90, "--seed", 1)
    assert np.load("other.npy").shape == (90, 3) and np.load("other.npy")[:, 1].tolist() != list(map(float, pay))


def test_images_come_back_as_files_or_as_a_sheet(folder):
    cli("imitate", "in", "-o", "made/new", "-n", 3, "--steps", 5, "--save-critic", "critic.json")
    assert [c.load_image(path).shape for path in Path("made/new").iterdir()] == [(16, 16, 3)] * 3
    cli("imitate", "critic.json", "-o", "sheet.png", "-n", 4)
    assert np.mean(np.ptp(c.load_image("sheet.png"), axis=2) > 30) > 0.1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("staff.csv -o staff.csv", "one of the inputs"),
        ("in -o in", "holds examples"),
        ("in -o in/3.png", "one of the inputs"),
        ("in -o made.csv", "are not rows"),
        ("in -o made.xyz", "name a .npy"),
        ("in -o nowhere/made.npy", "no folder nowhere"),
        ("in -o made -n 0", "-n must be"),
        ("in -o made --save-critic critic.npy", "should end in .json"),
        ("in staff.csv -o made", "give one .npy or .csv"),
    ],
)
def test_a_mistake_gets_one_line_before_the_work(table, folder, words, cause):
    (line,) = cli("imitate", *words.split(), status=1).stderr.splitlines()
    assert cause in line


def test_an_interrupted_run_leaves_a_critic_that_creates(folder):
    with start("imitate", "in", "-o", "made.npy", "--checkpoint", "state") as process:
        wait_for(Path("state").exists)
        process.send_signal(signal.SIGINT)
        message = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and c.create(c.load(message.split()[-1]), n=2).shape == (2, 16, 16, 3)
