"""The same labels, in every form, are the same goal."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import roifile
import tifffile
from PIL import Image
from pycocotools import mask as coco_mask

import cbrshell as c
from cbrshell.cli import main
from cbrshell.images.goals import read_examples
from cbrshell.shell.console import Console

from .scenes import (
    BOXES,
    COLOURS,
    NAMES,
    SIZE,
    boxed,
    coco,
    corners,
    discs,
    labelme,
    photograph,
    region,
    same,
    shape,
    write,
    write_json,
    write_regions,
)

LABELS = boxed()
IMAGE = photograph(LABELS)
BY_AREA = np.uint8([0, 2, 1])[LABELS]


def run_lengths(mask):
    changes = np.flatnonzero(np.diff(mask.T.ravel(), prepend=False))
    return {"size": SIZE, "counts": np.diff(changes, prepend=0, append=mask.size).tolist()}


def compressed(mask):
    return {"size": SIZE, "counts": coco_mask.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()}


def tiff(pixels, **options):
    tifffile.imwrite("g.tif", pixels, **options)
    return "g.tif"


def painted_over(name, **options):
    return write(name, np.where(LABELS[..., None], COLOURS[LABELS], IMAGE[..., None]), **options)


FORMS = {
    "colours": lambda: write("g.png", COLOURS[LABELS]),
    "colours on black, as a bitmap": lambda: write("G.BMP", np.uint8([[0, 0, 0], [0, 255, 0], [255, 0, 0]])[LABELS]),
    "opaque RGBA": lambda: write("g.png", np.dstack([COLOURS[LABELS], 0 * LABELS + 255])),
    "GIF": lambda: write("g.gif", COLOURS[LABELS]),
    "JPEG": lambda: write("g.jpg", COLOURS[LABELS], quality=90),
    "greys": lambda: write("g.png", np.uint8([0, 90, 180])[LABELS]),
    "palette": lambda: write("g.png", LABELS, [0, 0, 0, 128, 0, 0, 0, 128, 0]),
    "palette, white last": lambda: write("g.tif", 2 - LABELS, COLOURS[2::-1]),
    "palette that shows nothing": lambda: write("g.png", LABELS, [0] * 9),
    "8 bits": lambda: write("g.png", LABELS),
    "8 bits as RGB": lambda: write("g.png", np.dstack([LABELS] * 3)),
    "16 bits": lambda: write("g.png", LABELS.astype(np.uint16)),
    "other numbers": lambda: write("g.png", np.uint16([0, 3000, 1000])[LABELS]),
    "32 bits, big-endian": lambda: tiff(LABELS.astype(">i4"), compression="zlib"),
    "64 bits": lambda: tiff(LABELS.astype(np.int64)),
    "floats": lambda: tiff(LABELS.astype(np.float32)),
    "LabelMe": lambda: write_json("g.json", labelme()),
    "LabelMe from Windows": lambda: write_json("G.JSON", labelme(imagePath="..\\image.png"), "utf-8-sig", "\r\n"),
    "LabelMe in UTF-16": lambda: write_json("g.json", labelme(), "utf-16"),
    "COCO polygons": lambda: write_json("g.json", coco()),
    "COCO runs": lambda: write_json("g.json", coco([(k, run_lengths(k == LABELS)) for k in NAMES])),
    "COCO compressed runs": lambda: write_json("g.json", coco([(k, compressed(k == LABELS)) for k in NAMES])),
    "ImageJ names": lambda: write_regions("g.zip", [region("RECT", *b, name=f"{NAMES[k]}-{b[0]}") for k, *b in BOXES]),
    "ImageJ groups": lambda: write_regions("g.zip", [region("RECT", *box, group=k) for k, *box in BOXES]),
    "painted over": lambda: painted_over("g.png"),
    "painted over, as JPEG": lambda: painted_over("g.jpg", quality=92),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_array(form):
    examples = read_examples([write("image.png", IMAGE), FORMS[form]()])
    assert examples.goals[0].dtype == np.uint8 and same(examples.goals[0], BY_AREA)
    assert "3 classes" in examples.reading and "\n" not in examples.reading
    if form.startswith(("LabelMe", "COCO", "ImageJ names")):
        assert examples.paint.names == ["background", "Körnchen", "pore"]


MASK = LABELS > 0
INK = MASK * np.uint8(1)
OUTLINES = [corners(*box) for _, *box in BOXES]
FORMS_OF_TWO = {
    "black on white": lambda: write("g.png", ~MASK),
    "white on black, as JPEG": lambda: write("G.JPG", 255 * INK),
    "0 and 1": lambda: write("g.png", INK),
    "20 and 255": lambda: write("g.png", np.uint8([255, 20])[INK]),
    "two deep greys": lambda: write("g.png", np.uint16([20000, 45000])[INK]),
    "palette": lambda: write("g.gif", INK, COLOURS[1:3]),
    "layer": lambda: write("g.png", np.dstack([COLOURS[0 * INK + 1], 128 * INK])),
    "layer, by tifffile": lambda: tiff(np.dstack([COLOURS[0 * INK + 1], 255 * INK]), photometric="rgb"),
    "painted over": lambda: write("g.bmp", np.where(MASK[..., None], COLOURS[1], IMAGE[..., None])),
    "LabelMe from Windows": lambda: write_json(
        "g.json",
        labelme([shape(f"void_{k}", "rectangle", (x, y), (r - 1, b - 1)) for k, (_, x, y, r, b) in enumerate(BOXES)]),
        "utf-8-sig",
        "\r\n",
    ),
    "COCO": lambda: write_json("g.json", coco([(1, compressed(MASK))])),
    "ImageJ": lambda: write_regions("g.zip", [region("RECT", *box) for _, *box in BOXES]),
    "roifile's names": lambda: write_regions("g.zip", [roifile.ImagejRoi.frompoints(each) for each in OUTLINES]),
}


def learn_command(goal):
    words = [
        "learn",
        write("image.png", IMAGE),
        goal,
        *["-o", "f.json", "--force", "--generations", "1", "--lookups", "1"],
    ]
    assert main._dispatch(Console(), words) == 0


@pytest.mark.parametrize(("forms", "labels"), [(FORMS, BY_AREA), (FORMS_OF_TWO, MASK)], ids=["three", "two"])
def test_the_command_learns_from_the_same_arrays_whatever_the_form(forms, labels, monkeypatch):
    def learn(images, goals, paint, **options):
        assert same(images, [IMAGE]) and same(goals, [labels]) and goals[0].dtype == labels.dtype, form
        given.append(options)
        raise StopIteration

    given = []
    monkeypatch.setattr(c, "learn", learn)
    for form in forms:
        with pytest.raises(StopIteration):
            learn_command(forms[form]())
    assert given == [given[0]] * len(forms)


def test_the_paint_which_is_all_that_differs_does_not_change_the_filter():
    found = []
    for form in ("colours", "palette, white last", "LabelMe from Windows"):
        learn_command(FORMS[form]())
        found.append(json.loads(Path("f.json").read_text())["value"]["fields"]["lookups"])
    assert found == [found[0]] * 3 and np.mean(c.load("f.json")(IMAGE) == BY_AREA) > 0.9


@pytest.mark.parametrize("form", ["colours", "greys", "palette", "palette, white last", "8 bits", "16 bits"])
def test_a_goal_is_saved_as_it_was_painted(form):
    path = FORMS[form]()
    c.save(c.load_goal(path), "back.png")
    with Image.open(path) as goal, Image.open("back.png") as back:
        assert same(np.asarray(back), np.asarray(goal)) and (back.mode == "P") == (goal.mode == "P")
        assert goal.mode != "P" or same(np.asarray(back.convert("RGB")), np.asarray(goal.convert("RGB")))


@pytest.mark.parametrize("form", ["colours", "palette", "8 bits"])
def test_what_is_unpainted_stays_so_when_it_is_saved(form):
    goal = c.load_goal(FORMS[form]())
    partial = c.images.goals.with_paint(np.ma.array(goal, mask=np.indices(SIZE)[0] > 50), goal.paint)
    c.save(partial, "back.png")
    assert same(c.load_goal("back.png"), partial)
    c.save([goal, partial], "back.json")
    for back, saved in zip(c.load("back.json"), (goal, partial), strict=True):
        assert same(back, saved) and back.paint.data() == goal.paint.data()


def test_a_saved_mask_comes_back_the_right_way_round():
    for mask in (LABELS == 0, LABELS < 9):
        c.save(mask, "mask.png")
        assert same(c.load_goal("mask.png"), mask)


def test_a_sixteen_bit_original_may_be_painted_over_in_eight():
    write("image.png", IMAGE * np.uint16(11) + 500)
    assert same(read_examples(["image.png", painted_over("g.png")]).goals[0], BY_AREA)
    with pytest.raises(c.CbrError, match="needs :image"):
        c.load_goal("g.png")
    assert same(c.load_goal("g.png", image=IMAGE), BY_AREA)


@pytest.mark.parametrize("blur", ["anti-aliased", "soft", "JPEG"])
@pytest.mark.parametrize(
    "colours", [COLOURS, np.uint8([[0] * 3, [255] * 3, [85] * 3, [170] * 3])], ids=["colours", "greys"]
)
def test_edges_make_no_class_even_where_they_look_like_one(blur, colours):
    """Purple is a blend of red and blue, and each grey one of black and white."""
    seeds = np.random.default_rng(1).integers(0, 480, (2, 12, 1, 1))
    fine = (((np.indices((480, 480))[:, None] - seeds) ** 2).sum(0).argmin(0) % len(colours)).astype(np.uint8)
    pixels, labels = cv2.resize(colours[fine], (160, 160), interpolation=cv2.INTER_AREA), fine[1::3, 1::3]
    pixels = cv2.GaussianBlur(pixels, (0, 0), 1) if blur == "soft" else pixels
    goal = c.load_goal(write("g.jpg" if blur == "JPEG" else "g.png", pixels, quality=85))
    matches = np.abs(np.array(goal.paint.colours)[:, None, :3] - colours).sum(2).argmin(1)
    assert sorted(matches) == list(range(len(colours)))
    for label in range(len(colours)):
        is_near = cv2.dilate((labels == label).view(np.uint8), np.ones((5, 5))) > 0
        assert np.count_nonzero((matches[goal] == label) & ~is_near) <= 4


def test_thin_strokes_of_one_colour_make_no_second_under_jpeg():
    strokes = c.cheque(seed=1)[1]
    goal = c.load_goal(write("g.jpg", COLOURS[2 * strokes], quality=75))
    assert goal.dtype == bool and c.f_measure(goal, strokes) > 0.9


def test_a_thin_red_stroke_in_a_soft_black_and_white_goal_is_a_class():
    pixels = np.dstack([cv2.GaussianBlur((LABELS == 0) * np.uint8(255), (0, 0), 1)] * 3)
    pixels[36, 10:80] = COLOURS[1]
    assert same(c.load_goal(write("g.png", pixels)) == 2, (pixels == COLOURS[1]).all(2))


@pytest.mark.parametrize("form", ["numbers", "greys", "colours"])
def test_thirty_two_classes_and_no_more(form):
    labels = np.tile(np.arange(32, dtype=np.uint8).repeat(3), (72, 1))
    marks = {
        "numbers": np.arange(32),
        "greys": 8 * np.arange(32),
        "colours": np.random.default_rng(0).integers(0, 256, (32, 3)),
    }
    goal = c.load_goal(write("g.png", marks[form].astype(np.uint8)[labels]))
    assert same(goal.paint.apply(goal), marks[form][labels])
    with pytest.raises(c.CbrError, match="more than 32 labels"):
        c.load_goal(write("g.png", discs(40)), labels="classes")


@pytest.mark.parametrize("name", ["g.jpg", "g.webp"])
@pytest.mark.parametrize("colours", [[0, 128], [[0] * 3, [0, 255, 0]], 255 * np.eye(2, 3), 255 * np.eye(3)], ids=str)
def test_ringing_along_straight_edges_makes_no_class(name, colours):
    labels = np.tile(np.searchsorted([21, 44, 76], np.arange(96)) % len(colours), (64, 1))
    goal = c.load_goal(write(name, np.uint8(colours)[labels], quality=75), unpainted="none", labels="classes")
    assert len(goal.paint) == len(colours)


def test_a_blend_two_pixels_wide_is_an_edge_and_another_colour_is_an_outline():
    labels = np.tile(np.repeat([0, 2, 1], [40, 2, 22]), (32, 1))
    for rim, classes in (((128, 0, 128), 2), ((0, 255, 0), 3)):
        assert len(c.load_goal(write("g.png", np.uint8([*COLOURS[1:3], rim])[labels])).paint) == classes


def test_thin_lines_make_no_second_class_where_they_cross():
    lines = (np.indices((96, 96)) % 20 == 3).any(0)
    assert c.load_goal(write("g.png", cv2.GaussianBlur(~lines * np.uint8(255), (0, 0), 1))).dtype == bool


@pytest.mark.parametrize("form", ["numbers", "colours on a layer"])
def test_single_pixels_may_be_the_samples_of_many_classes(form):
    labels = np.zeros(SIZE, np.uint8)
    labels[::4, ::4] = np.arange(18 * 24).reshape(18, 24) % 32 + 1
    colours = np.random.default_rng(0).integers(0, 256, (33, 4), np.uint8) | np.uint8([0, 0, 0, 255])
    colours[0] = 0
    pixels, unpainted = (labels, 0) if form == "numbers" else (colours[labels], "auto")
    goal = c.load_goal(write("g.png", pixels), unpainted=unpainted)
    assert same(goal.mask, labels == 0) and same(
        goal.paint.apply(goal)[labels > 0], pixels[labels > 0][..., :3] if pixels.ndim == 3 else pixels[labels > 0]
    )


def test_dark_tones_survive_jpeg_and_small_numbers_do_not():
    half = np.indices(SIZE)[1] < 44
    assert same(c.load_goal(write("g.jpg", half * np.uint8(38))), half)
    with pytest.raises(c.CbrError, match="g.jpg is not a goal: JPEG has not kept its small numbers"):
        c.load_goal(write("g.jpg", discs(5).astype(np.uint8)))
