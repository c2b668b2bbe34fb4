from pathlib import Path

import pytest

import cbrshell as c
from cbrshell.images.goals import read_examples
from cbrshell.images.goals.pairs.pairing import is_annotation, pair_by_name

from .scenes import boxed, photograph, same, write


def paired(images, goals=None):
    """Without `goals`, all are in one folder."""
    firsts = [Path("a", name) for name in images.split()]
    seconds = [Path("b", name) for name in goals.split()] if goals else firsts
    pairs = pair_by_name([path for path in firsts if not is_annotation(path)], seconds)
    return " ".join(f"{image.name}={goal.name}" for image, goal in pairs)


@pytest.mark.parametrize(
    "name",
    [
        "s1_mask.png",
        "mask_s1.png",
        "s1_gt.tif",
        "S1-Labels.PNG",
        "s1.json",
        "s1mask.png",
        "s1_RoiSet.zip",
        "s01_seg.ome.tif",
        "s1.png.json",
        "s1_mine.png",
    ],
)
def test_a_goal_is_found_by_its_name_and_never_by_a_longer_number(name):
    other = name.replace("1", "10")
    assert paired("s1.png", f"{other} {name}") == paired(f"s1.png {other} {name}") == f"s1.png={name}"
    assert paired("s1.png s2.png", other) == ""


@pytest.mark.parametrize(
    ("images", "goals", "pairs"),
    [
        ("img_001.png img_002.png", "label_002.png", "img_002.png=label_002.png"),
        ("img_1.png label_1.png", None, "img_1.png=label_1.png"),
        ("a.ome.tif", "a.png", "a.ome.tif=a.png"),
        ("s1.png s01.png", "s01_mask.png s1_mask.png", "s1.png=s1_mask.png s01.png=s01_mask.png"),
        ("s1.png s1_2.png s12.png", "s1_2_mask.png", "s1_2.png=s1_2_mask.png"),
        ("s1.png s1b.png", "s1b_mask.png", "s1b.png=s1b_mask.png"),
        ("s1.png", "s1b_mask.png", ""),
        ("s1.png", "s1_2_mask.png", ""),
        ("t000.tif t001.tif", "man_seg001.tif man_seg000.tif", "t000.tif=man_seg000.tif t001.tif=man_seg001.tif"),
        ("cat1.png", "dog1.png", ""),
        ("s1.png", "s1.png s1.json", "s1.png=s1.json"),
        ("lab_1.png lab_1_mask.png", None, "lab_1.png=lab_1_mask.png"),
        ("Ko\u0308rner.png", "körner_mask.png", "Ko\u0308rner.png=körner_mask.png"),
    ],
)
def test_names_as_people_give_them(images, goals, pairs):
    assert paired(images, goals) == pairs


@pytest.mark.parametrize(("images", "goals"), [("s1.png", "s1_mask.png s1.json"), ("s1.png s1.tif", "s1_mask.png")])
def test_a_pairing_that_could_go_two_ways_is_refused(images, goals):
    with pytest.raises(c.CbrError, match="more than one way to pair"):
        paired(images, goals)


def test_folders_list_what_is_left_and_pass_over_hidden_files():
    labels = boxed().clip(0, 1)
    for name in ("a/s1.png", "a/s10.png", "a/s2.png", "c/x.png"):
        write(name, photograph(labels))
    for name, goal in (
        ("b/s10_mask.png", labels[::-1]),
        ("b/s2_mask.png", labels),
        ("b/s3_mask.png", labels),
        ("c/x_gt.png", labels),
    ):
        write(name, goal)
    for name in ("b/._s1_mask.png", "a/.DS_Store", "b/notes.txt"):
        Path(name).write_text("not an image")
    examples = read_examples(["a", "b", "c", "c/../c"])
    assert [path.stem for path in examples.files[::2]] == ["s2", "s10", "x"]
    assert same(examples.goals, [labels, labels[::-1], labels])
    assert [Path(name).name for name in examples.unpaired] == ["s1.png", "s3_mask.png"]
    with pytest.raises(c.CbrError, match=r"no image in c \(x.png.* has a goal in b"):
        read_examples(["c", "b"])
