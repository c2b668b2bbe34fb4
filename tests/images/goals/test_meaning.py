import copy
import pickle
import re

import cv2
import numpy as np
import pytest
import tifffile

import cbrshell as c
from cbrshell.images.goals import read_examples, reconciled, with_paint
from cbrshell.images.goals.meaning.checking import check_classes

from .scenes import (
    COLOURS,
    SIZE,
    boxed,
    discs,
    labelme,
    photograph,
    same,
    write,
    write_json,
)

LABELS = boxed()
STROKES = boxed([(1, 76, 4, 80, 68), (1, 4, 30, 30, 34), (2, 44, 16, 68, 20), (2, 12, 50, 28, 54)])


def read(goal, image, **options):
    return read_examples([write("image.png", image), goal], **options)


@pytest.mark.parametrize("count", [3, 12, 40])
@pytest.mark.parametrize("form", ["numbers", "large numbers", "colours", "colours on a layer"])
def test_instance_labels_are_foreground(count, form):
    labels, colours = (
        discs(count),
        np.random.default_rng(0).integers(40, 256, (41, 4), np.uint8) | np.uint8([0, 0, 0, 255]),
    )
    colours[0] = 0
    pixels = {"numbers": labels, "large numbers": (labels > 0) * (labels + 1000), "colours": colours[labels, :3]}
    options = {"labels": "instances"} if count == 3 and form != "numbers" else {}
    examples = read(write("g.png", pixels.get(form, colours[labels])), photograph(labels, (60, 180)), **options)
    assert same(examples.goals[0], labels > 0) and str(examples.paint) == "black on white"


def test_labels_that_may_be_instances_or_classes_name_both_readings():
    labels = discs(8)
    image = photograph(labels, 28 * np.arange(9))
    with pytest.raises(c.CbrError, match="--labels instances.*--labels classes"):
        read(write("g.png", labels), image)
    assert len(read("g.png", image, labels="classes").paint) == 9
    assert same(c.load_goal("g.png"), labels > 0) and same(c.load_goal("g.png", labels="classes"), labels)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("form", ["255", "65535", "-1", "index 255", "transparent index"])
def test_void_is_unpainted(form, classes):
    labels = LABELS.clip(0, classes - 1)
    is_void = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0
    if form == "-1":
        tifffile.imwrite("g.png", np.where(is_void, -1, labels.astype(np.int16)))
    elif form.isdecimal():
        write("g.png", np.where(is_void, np.min_scalar_type(int(form)).type(form), labels))
    else:
        void, options = (255, {}) if "255" in form else (4, {"transparency": 4})
        write("g.png", np.where(is_void, void, labels), np.resize(COLOURS[:5], (256, 3)), **options)
    assert same(c.load_goal("g.png"), np.ma.array(labels, mask=is_void))


@pytest.mark.parametrize("marks", [[0, 1, 2], [0, 2, 1], COLOURS[:3]], ids=str)
def test_what_strokes_are_drawn_on_is_unpainted(marks):
    image = photograph(LABELS, (60, 180))
    examples = read(write("g.png", np.uint8(marks)[STROKES]), image)
    assert same(examples.goals[0], np.ma.array(STROKES == 2, mask=STROKES == 0))
    assert "--unpainted none" in examples.reading and len(read("g.png", image, unpainted="none").paint) == 3


def test_strokes_that_run_right_across_the_image_are_strokes():
    objects = discs(48, radius=3) % 3 == 1
    strokes = (objects + np.uint8(1)) * (np.indices(SIZE)[0] % 12 // 3 == 2)
    goal = read(write("g.png", strokes), photograph(objects)).goals[0]
    assert same(goal, np.ma.array(objects, mask=strokes == 0))


def test_goals_that_are_marked_in_different_ways_are_refused():
    write("image.png", photograph(LABELS)), write("numbers.png", LABELS), write("white.png", COLOURS[LABELS])
    write("black.png", ~COLOURS[LABELS]), write_json("names.json", labelme())
    for one, other in (("numbers.png", "black.png"), ("white.png", "black.png"), ("names.json", "white.png")):
        with pytest.raises(c.CbrError, match=f"{one} has .* but {other} has .*in the same way"):
            read_examples(["image.png", one, "image.png", other])


def test_strokes_on_a_layer_may_lack_a_class():
    layer = np.uint8([[0] * 4, [255] * 4, [220, 40, 40, 255], [40, 90, 220, 255]])
    other = np.where(STROKES == 2, 3, 0)
    paths = [
        write("image.png", photograph(LABELS)),
        write("a.png", layer[STROKES]),
        "image.png",
        write("b.png", layer[other]),
    ]
    alone = reconciled([c.load_goal("a.png"), c.load_goal("b.png")])
    together = read_examples(paths)
    for goals, paint in ((together.goals, together.paint), alone):
        assert paint.colours[0] == (255,) * 4 and len(paint) == 3
        for goal, strokes in zip(goals, (STROKES, other), strict=True):
            assert same(np.array(paint.colours)[np.asarray(goal)] * ~goal.mask[..., None], layer[strokes])


def test_one_class_on_grey_is_told_so():
    write("g.png", np.where(LABELS, 255, 128).astype(np.uint8))
    with pytest.raises(c.CbrError, match="only one class is painted.*--background '#808080'"):
        c.load_goal("g.png")
    assert same(c.load_goal("g.png", background="#808080"), LABELS > 0)


def test_a_class_is_chosen_by_name_colour_or_number():
    write("colours.png", COLOURS[LABELS]), write("numbers.png", LABELS), write_json("names.json", labelme())
    for path, wanted in [("colours.png", "red"), ("colours.png", "#F00"), ("numbers.png", "1"), ("names.json", "Pore")]:
        assert same(c.load_goal(path, foreground=wanted), LABELS == 1)
        assert same(c.load_goal(path, background=wanted) == 0, LABELS == 1)
        assert same(c.load_goal(path, unpainted=wanted).mask, LABELS == 1)
    assert same(c.load_goal("colours.png", foreground="dark"), LABELS == 2)
    assert same(c.load_goal("colours.png", foreground="light"), LABELS == 0)
    with pytest.raises(c.CbrError, match="foreground must be one of .*pore and Körnchen, not grain"):
        c.load_goal("names.json", foreground="grain")


def test_masks_of_one_and_of_255_go_together():
    paths = [
        write("image.png", photograph(LABELS)),
        write("a.png", LABELS.clip(0, 1)),
        "image.png",
        write("b.png", LABELS > 0),
    ]
    assert all(same(goal, LABELS > 0) for goal in read_examples(paths).goals)


@pytest.mark.parametrize("marks", [np.uint8([0, 1, 2, 3]), COLOURS], ids=["numbers", "colours"])
def test_goals_that_are_loaded_apart_get_one_numbering(marks):
    truths = [np.uint8(table)[LABELS] for table in ([0, 3, 2], [0, 1, 0], [0, 0, 0], [0, 3, 3], [0, 1, 3])]
    loaded = [c.load_goal(write(f"{k}.png", marks[truth])) for k, truth in enumerate(truths)]
    for chosen in ([0, 1, 2, 3, 4], [1, 3]):
        goals, paint = reconciled([loaded[k] for k in chosen])
        assert all(same(paint.apply(goal), marks[truths[k]]) for goal, k in zip(goals, chosen, strict=True))


def test_a_plain_label_image_is_compared_by_the_numbers_in_the_file():
    labels = np.uint8([0, 1, 3])[LABELS]
    assert same(reconciled([labels, c.load_goal(write("g.png", labels))])[0][1], labels)


def test_goals_of_different_forms_are_not_matched_by_chance():
    with pytest.raises(c.CbrError, match="no telling which"):
        reconciled([c.load_goal(write("g.png", COLOURS[LABELS])), c.load_goal(write_json("g.json", labelme()))])


def test_goals_that_are_loaded_apart_get_one_polarity():
    def loaded(black, **options):
        return c.load_goal(write("g.png", np.tile(np.arange(100) >= black, (9, 1))), **options)

    assert [goal.mean() for goal in reconciled([loaded(55), loaded(30)])[0]] == [0.55, 0.3]
    assert [goal.mean() for goal in reconciled([loaded(70), loaded(30, foreground="dark")])[0]] == [0.7, 0.3]
    with pytest.raises(c.CbrError, match="black on white and others as white on black.*:foreground"):
        reconciled([loaded(30), loaded(70)])
    with pytest.warns(c.CbrWarning, match="which is kept"):
        assert [goal.mean() for goal in reconciled([loaded(5), loaded(95)])[0]] == [0.05, 0.05]


@pytest.mark.parametrize("labels", [LABELS, np.ma.array(LABELS, mask=STROKES)], ids=["full", "masked"])
def test_parts_and_copies_keep_their_paint_and_results_do_not(labels):
    goal = with_paint(labels, c.load_goal(write("g.png", COLOURS[LABELS])).paint)
    for kept in (goal[5:, ::2], goal.copy(), copy.deepcopy(goal), pickle.loads(pickle.dumps(goal)), goal.T):
        assert kept.paint.colours == goal.paint.colours
    assert all(getattr(made, "paint", None) is None for made in (goal == 1, goal + 1, ~goal, goal.max(0)))


def test_one_label_on_void_is_told_so():
    with pytest.raises(c.CbrError, match="only one class is painted.*--unpainted none"):
        read(write("g.png", np.uint8([255, 1, 1])[LABELS]), photograph(LABELS))


@pytest.mark.parametrize(
    ("levels", "reading"),
    [
        ((40, 150, 180, 180, 150), "Every label but"),
        ((40, 120, 120, 170, 230), "give --labels instances"),
        ((40, 100, 160, 220), "There are 4 classes.*--labels instances"),
        ((120, 10, 40, 70, 170, 200, 230), "There are 7 classes"),
        ((40, 70, 70, 70, 70, 220, 220, 220, 220), "Every label but"),
    ],
)
def test_labels_in_one_piece_are_classes_if_the_image_tells_them_apart(levels, reading):
    labels = discs(len(levels) - 1)
    try:
        found = read(write("g.png", labels), photograph(labels, levels)).reading
    except c.CbrError as error:
        found = str(error)
    assert re.search(reading, found)


def test_learning_notices_strokes_and_instances_that_were_loaded_without_their_image():
    for labels, objects, option in ((STROKES, LABELS, "unpainted"), (discs(3), discs(3), "labels")):
        image = photograph(objects, (60, 180))
        with pytest.raises(c.CbrError, match=f"give load-goal its :image.*:{option}"):
            c.learn(image, c.load_goal(write("g.png", labels)), generations=1)
        check_classes([image], [c.load_goal("g.png", **{option: "none" if option == "unpainted" else "classes"})])
    check_classes([photograph(LABELS)], [c.load_goal(write("g.png", LABELS))])


def test_a_dark_photograph_and_its_mask_are_known_to_be_swapped():
    with pytest.raises(c.CbrError, match="swapped"):
        read(write("g.png", photograph(LABELS) // 32), LABELS)


@pytest.mark.parametrize("count", [2, 6])
def test_classes_in_one_piece_may_be_absent_from_some_goals(count):
    paths = []
    for k, labels in enumerate((discs(count), discs(count // 2))):
        paths += [write(f"{k}.png", photograph(labels, np.linspace(40, 230, count + 1))), write(f"g{k}.png", labels)]
    assert len(read_examples(paths).paint) == count + 1
