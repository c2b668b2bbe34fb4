"""`score`, for goals in every form, and the rules that it proposes."""

import itertools
import json
import os
import shlex
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import cbrshell as c
from cbrshell.cli.main import _dispatch
from cbrshell.filters.scoring import comparison
from cbrshell.filters.scoring.proposal import best_rule

from ..objects.scenes import BLUE, RED, WHITE, dark_filter, photograph, rows, three_classes

GOAL, SEEN = np.zeros((2, 40, 60), np.uint8)
GOAL[2:12, 2:12] = SEEN[2:12, 3:13] = 1  # found, but for a column
GOAL[20:24, 2:7] = SEEN[30:32, 2:4] = 1  # missed; invented
GOAL[5:35, 30:50] = SEEN[5:35, 30:48] = 2
FIRST = {"precision": 90 / 104, "recall": 90 / 120, "f": 180 / 224, "iou": 90 / 134}
FIRST |= {"found": 1, "missed": 1, "invented": 1}


def figures(row):
    return {name: float(row[name]) for name in FIRST}


def write(name, pixels):
    Image.fromarray(np.asarray(pixels, np.uint8)).save(name)
    return name


def test_the_figures_are_those_counted_by_hand_and_unpainted_pixels_do_not_count():
    image = photograph(SEEN)
    first, second, pooled, _ = c.score(three_classes(), image, GOAL)
    assert figures(first) == figures(pooled) == pytest.approx(FIRST) and pooled["image"] == "all"
    assert (second["class"], second["precision"], second["recall"]) == ("#285adc", 1, 0.9)
    strokes = np.ma.array(GOAL, mask=np.arange(40)[:, None].repeat(60, 1) > 15)
    first = c.score(three_classes(), image, strokes)[0]
    assert (first["f"], first["found"], first["missed"], first["invented"]) == (0.9, 1, 0, 0)
    assert c.score(three_classes(), image, GOAL, min_area=5)[0]["precision"] == 0.9


def test_the_curve_is_what_each_threshold_gives():
    image, f = c.uniform(30, 30, high=256).astype(np.uint8), dark_filter()
    goal = image + c.normal(30, 30) * 40 < 100
    curve = c.score(f, image, goal, curve=True)
    assert [row["f"] for row in curve] == pytest.approx(
        [c.f_measure(f(image, row["threshold"]), goal) for row in curve]
    )
    assert len({row["f"] for row in curve}) > 10


def labelme(name, **boxes):
    shapes = [
        {"label": label, "shape_type": "rectangle", "points": box} for label, each in boxes.items() for box in each
    ]
    Path(name).write_text(json.dumps({"shapes": shapes, "imageHeight": 40, "imageWidth": 60}))
    return name


FIRST_BOXES = [[[2, 2], [11, 11]], [[2, 20], [6, 23]]]
TWO_CLASSES = {
    "paint": lambda: write("g.png", np.where(GOAL == 1, 0, 255)),
    "labels": lambda: write("g.png", GOAL == 1),
    "layer": lambda: write("g.png", (GOAL == 1)[..., None] * [0, 0, 0, 255]),
    "another colour": lambda: write("g.png", np.array([WHITE, RED, WHITE])[GOAL]),
    "shapes": lambda: labelme("g.json", hole=FIRST_BOXES),
}


@pytest.mark.parametrize("form", TWO_CLASSES)
def test_two_classes_in_any_form(form):
    row = c.score(dark_filter(), write("a.png", photograph(SEEN)), TWO_CLASSES[form]())[0]
    assert figures(row) == pytest.approx(FIRST) and row["image"] == "a.png"


def test_many_classes_are_matched_by_colour_or_name_and_not_by_area():
    image, f = write("a.png", photograph(SEEN)), three_classes(["background", "pore", "grain"])
    painted = write("g.png", np.array([WHITE, RED, BLUE])[GOAL])
    for goal in (painted, labelme("g.json", grain=[[[30, 5], [49, 34]]], pore=FIRST_BOXES)):
        first, second, *_ = c.score(f, image, goal)
        assert figures(first) == pytest.approx(FIRST) and (first["class"], second["recall"]) == ("pore", 0.9)
    assert figures(c.score(three_classes(), photograph(SEEN), c.load_goal(painted))[0]) == pytest.approx(FIRST)
    assert [row["recall"] for row in c.score(f, image, painted, foreground="blue")] == [0.9, 0.9]
    assert c.score(f, image, write("b.png", np.array([WHITE, WHITE, BLUE])[GOAL]))[1]["recall"] == 0.9
    assert figures(c.score(dark_filter(paint=f.paint.only(1)), image, painted)[0]) == pytest.approx(FIRST)
    with pytest.raises(c.CbrError, match="#00ff00, but the filter finds pore and grain"):
        c.score(f, image, write("c.png", np.array([WHITE, RED, (0, 255, 0, 255)])[GOAL]))


def test_the_foreground_is_the_filters_whatever_covers_more():
    masks = [GOAL == 0, GOAL == 1, GOAL > 5]
    images = [write(f"a{place}.png", photograph(mask)) for place, mask in enumerate(masks)]
    goals = [write(f"g{place}.png", np.where(mask, 0, 255)) for place, mask in enumerate(masks)]
    for chosen in (np.s_[:1], np.s_[2:], np.s_[:]):
        assert {row["f"] for row in c.score(dark_filter(), images[chosen], goals[chosen])} == {1}
    inverted = write("inverted.png", 255 * masks[1])
    assert [c.score(dark_filter(), images[1], inverted, foreground=side)[0]["f"] for side in (None, "dark")] == [1, 0]


def test_instances_that_touch_are_so_many_objects_and_a_stack_is_scored_where_painted():
    cells = np.pad(np.arange(1, 41).reshape(4, 10).repeat(5, 0).repeat(5, 1), 9)
    row = c.score(dark_filter(), write("a.png", photograph(cells > 0)), write("g.png", cells))[0]
    assert (row["f"], row["missed"], row["invented"]) == (1, 40, 1)
    tifffile.imwrite("z.tif", np.stack([photograph(SEEN)] * 2))
    tifffile.imwrite("g.tif", np.stack([0 * GOAL, GOAL == 1]).astype(np.uint8))
    row, _ = c.score(dark_filter(), "z.tif", "g.tif")
    assert row["image"] == "z.tif, slice 2" and figures(row) == pytest.approx(FIRST)


def test_the_command_writes_its_table_curve_and_errors_and_spares_other_files(capsys):
    os.mkdir("images"), os.mkdir("goals"), c.save(three_classes(), "f.json")
    write("images/=a.png", photograph(SEEN)), write("goals/=a.png", np.array([WHITE, RED, BLUE])[GOAL])
    words = ["score", "f.json", "images", "goals", "-o", "t.csv", "--curve", "c.csv", "--errors", "e"]
    assert _dispatch(None, words) == _dispatch(None, words) == 0
    assert f"F-measure {(FIRST['f'] + 1.8 / 1.9) / 2:.4f}" in capsys.readouterr().out.splitlines()[-1]
    assert rows("t.csv")[0]["image"] == "'=a.png" and figures(rows("t.csv")[0]) == pytest.approx(FIRST)
    picture = c.load_image("e/=a-errors.png")
    assert [tuple(picture[y, 2]) for y in (21, 31)] == [comparison.MISSED, comparison.INVENTED]
    for mine in ("c.csv", "e/=a-errors.png"):
        Path(mine).write_text("mine")
        with pytest.raises(c.CbrError, match=f"{Path(mine).name} exists"):
            _dispatch(None, words)
    with pytest.raises(c.CbrError, match="inputs"):
        _dispatch(None, [*words[:4], "--curve", "goals/=a.png", "--force"])


@pytest.mark.parametrize("seed", range(5))
def test_no_other_rule_makes_fewer_errors(seed):
    rng, is_faulty = np.random.default_rng(seed), np.arange(13) < 4
    largest = rng.integers(12, size=(13, 3)) + seed * is_faulty[:, None]

    def errors(which, area):
        is_wrong = (largest[:, which] >= area) != is_faulty
        return is_wrong[is_faulty].mean() + is_wrong[~is_faulty].mean()

    least = min(itertools.starmap(errors, itertools.product(range(3), range(1, 20))))
    assert errors(*best_rule(largest, is_faulty)) == pytest.approx(least)


def test_the_proposed_options_make_apply_err_as_was_said(capsys):
    os.mkdir("clean"), os.mkdir("faulty"), c.save(dark_filter(), "f.json")
    for folder, sides in (("clean", (0, 2, 3)), ("faulty", (1, 7, 8, 9))):
        for side in sides:
            write(f"{folder}/{side}.png", photograph(np.pad(np.ones((side, side)), 4)))
    _dispatch(None, ["score", "f.json", "--clean", "clean", "--faulty", "faulty"])
    missed, here, _, advice = capsys.readouterr().out.splitlines()
    assert missed.endswith("1.png") and "1 miss(es) among 4 faulty and 0 false alarm(s) among 3 clean" in here
    options = ["-o", "out", "--summary", "s.csv", *shlex.split(advice)[2:]]
    assert _dispatch(None, ["apply", "f.json", "clean", "faulty", *options]) == 3
    assert [row["image"] for row in rows("s.csv") if row["verdict"] == "fail"] == ["7.png", "8.png", "9.png"]
    with pytest.warns(c.CbrWarning, match="chance"):
        c.propose_rule(dark_filter(), "faulty/9.png", "clean/2.png")
