import base64
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest
import roifile
import tifffile
from matplotlib.path import Path as Outline
from pycocotools import mask as coco_mask

import cbrshell as c
from cbrshell.images.goals import read_examples

from .scenes import (
    BOXES,
    SIZE,
    boxed,
    coco,
    corners,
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
Y, X = np.indices(SIZE)


def drawn(*shapes, **options):
    return c.load_goal(write_json("g.json", labelme(shapes)), **options)


def regions(*regions):
    return c.load_goal(write_regions("g.zip", regions), image=IMAGE)


def encoded(pixels):
    return base64.b64encode(Path(write("inner.png", pixels)).read_bytes()).decode()


def test_every_kind_of_labelme_shape():
    box, disc = (X >= 10) & (X <= 30) & (Y >= 5) & (Y <= 20), np.hypot(X - 40, Y - 30)
    assert same(drawn(shape("a", "rectangle", (30, 20), (10, 5))), box)
    for kind in ("polygon", "oriented_rectangle", None):
        assert same(drawn(shape("a", kind, *corners(10, 5, 30, 20))), box)
    assert same(drawn(shape("a", "mask", (8, 4), (31, 21), mask=encoded(box[4:22, 8:32]))), box)
    assert c.f_measure(drawn(shape("a", "circle", (40, 30), (49, 42))), disc < 15.5) > 0.98
    assert c.f_measure(drawn(shape("a", "point", (40, 30))), disc < 5.5) > 0.95
    for kind in ("line", "linestrip"):
        assert same(drawn(shape("a", kind, (-5, 30), (60, 30))), (X <= 60) & (Y > 25) & (Y <= 35))


def test_what_is_outside_the_shapes():
    cell, hole, sample = (corners(*box) for box in ((10, 10, 39, 39), (20, 20, 29, 29), (60, 50, 69, 59)))
    holed = drawn(
        shape("cell", "polygon", *cell),
        shape("_background_", "polygon", *hole),
        shape("__ignore__", "polygon", *sample),
    )
    assert same(
        holed, np.ma.array(boxed([(1, 10, 10, 40, 40), (0, 20, 20, 30, 30)]), mask=boxed([(1, 60, 50, 70, 60)]))
    )
    sampled = drawn(shape("cell", "polygon", *cell), shape("Background", "polygon", *sample))
    assert (sampled.sum(), sampled.count()) == (900, 1000)
    strokes = drawn(shape("grain", "line", (0, 10), (49, 10)), shape("matrix", "line", (0, 40), (99, 40)))
    assert (strokes.sum(), strokes.count(), strokes.paint.names) == (500, 1460, ["matrix", "grain"])


def test_numbers_after_a_name_count_objects_but_not_phases():
    def numbered(word, **options):
        return drawn(*(shape(f"{word}{k}", "point", (20 * k, 20)) for k in (1, 2, 3)), unpainted="none", **options)

    assert numbered("cell_").paint.names == ["background", "cell"]
    assert len(numbered("phase ").paint) == len(numbered("cell_", labels="classes").paint) == 4


def test_a_name_is_the_same_however_it_is_typed():
    names = ("Körner", "Ko\u0308rner ", "KÖRNER\n")
    assert drawn(*(shape(name, "point", (20 * k, 20)) for k, name in enumerate(names))).paint.names[1:] == ["Körner"]


def test_a_labelme_file_may_hold_or_name_its_image():
    write("in/photo.png", IMAGE), write("outside.png", IMAGE)
    write_json("in/a.json", labelme(imageData=encoded(~IMAGE), imagePath="../outside.png"))
    write_json("in/b.json", labelme(imagePath="D:\\work\\Photo.png"))
    write_json("in/c.json", labelme(imagePath="../outside.png"))
    examples = read_examples(["in", "in"])
    assert same(examples.images, [~IMAGE, IMAGE]) and examples.unpaired == [str(Path("in/c.json"))]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("seed", range(4))
def test_coco_shapes_have_the_pixels_of_its_own_tools(seed):
    rng = np.random.default_rng(seed)
    polygons = rng.uniform(-10, 100, (2, 10)).tolist()
    expected = coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(polygons, *SIZE)))
    assert same(c.load_goal(write_json("g.json", coco([(1, polygons)]))), expected)
    noise = np.asfortranarray(cv2.blur(rng.random(SIZE), (9, 9)) > 0.5, np.uint8)
    code = {"size": SIZE, "counts": coco_mask.encode(noise)["counts"].decode()}
    assert same(c.load_goal(write_json("g.json", coco([(1, code)]))), noise)


def test_a_coco_image_without_annotations_is_used_only_if_it_looks_empty():
    for name, labels in (("a", LABELS), ("empty", 0 * LABELS), ("unlabelled", LABELS[::-1]), ("unlisted", LABELS)):
        write(f"in/{name}.png", photograph(labels))
    write_json("in/all.json", coco(files=["x/a.jpg", "empty.png", "unlabelled.png", "../lost.png"]))
    for goals in ("in", "in/all.json"):
        examples = read_examples(["in", goals])
        assert same(examples.images, [IMAGE, photograph(0 * LABELS)]) and not examples.goals[1].any()
        assert all(any(name in line for line in examples.unpaired) for name in ("unlabelled", "unlisted", "lost"))


def test_an_object_within_another_is_not_lost():
    nucleus, cell = ([sum(corners(*box), [])] for box in ((20, 20, 30, 30), (10, 10, 40, 40)))
    goal = c.load_goal(write_json("g.json", coco([(1, nucleus), (2, cell)])))
    assert same(goal, boxed([(1, 10, 10, 40, 40), (2, 20, 20, 30, 30)]))


@pytest.mark.parametrize("seed", range(4))
def test_an_imagej_polygon_holds_the_pixels_whose_centres_are_inside(seed):
    points = np.random.default_rng(seed).uniform(-10, 100, (7, 2)).astype(np.float32)
    inside = Outline(points).contains_points(np.dstack([X, Y]).reshape(-1, 2) + 0.5).reshape(SIZE)
    assert same(regions(roifile.ImagejRoi.frompoints(points)), inside)


def test_other_imagej_regions():
    assert same(regions(region("OVAL", -10, 10, 30, 30)), np.hypot((X - 9.5) / 20, (Y - 19.5) / 10) <= 1)
    rings = [
        [0, *ring[0], 1, *ring[1], 1, *ring[2], 1, *ring[3], 4]
        for ring in (corners(5, 5, 40, 40), corners(9, 9, 20, 20))
    ]
    holed = region("RECT", multi_coordinates=np.float32(sum(rings, [])), shape_roi_size=26)
    assert same(regions(holed), boxed([(1, 5, 5, 40, 40), (0, 9, 9, 20, 20)]))
    arch = region("RECT", multi_coordinates=np.float32([0, 10, 10, 2, 40, 70, 70, 10, 4]), shape_roi_size=9)
    assert regions(arch).sum() == pytest.approx(2 / 3 * 60 * 30, rel=0.01)
    line = {"x1": 10, "y1": 20, "x2": 50, "y2": 20}
    assert same(regions(region("LINE", **line)), boxed([(1, 10, 20, 51, 21)]))
    assert same(regions(region("LINE", **line, stroke_width=5)).any(1), abs(np.arange(72) - 20) <= 2)
    points = roifile.ImagejRoi.frompoints([[3, 4], [30, 9]])
    points.roitype = roifile.ROI_TYPE.POINT
    points.tofile("g.roi")
    assert np.argwhere(c.load_goal("g.roi", image=IMAGE)).tolist() == [[4, 3], [9, 30]]


def test_only_the_labelled_slices_of_a_stack_are_taken():
    volume = np.stack([np.stack([IMAGE, 0 * IMAGE + z]) for z in range(6)])
    tifffile.imwrite("stack.tif", volume, imagej=True, metadata={"axes": "ZCYX", "Labels": ["DAPI", "GFP"] * 6})
    goals = np.zeros((6, *SIZE), np.uint8)
    goals[1], goals[4] = boxed(BOXES[:1]), boxed(BOXES[1:2])
    tifffile.imwrite("g.tif", goals, photometric="minisblack")
    write_regions("z.zip", [region("RECT", *BOXES[1][1:], z_position=5), region("RECT", *BOXES[0][1:], position=4)])
    for path in ("g.tif", "z.zip"):
        examples = read_examples(["stack.tif", path])
        assert [image[0, 0, 1] for image in examples.images] == [1, 4] and same(examples.goals, goals[[1, 4]])
        assert same(c.load_goal(path, image="stack.tif", page=5), goals[4])
        assert c.load_goal(path, image="stack.tif", page=1).mask.all()
    for path, cause in [
        (write_regions("nowhere.zip", [region("RECT", 1, 1, 9, 9)]), "on which slice"),
        (write_regions("beyond.zip", [region("RECT", 1, 1, 9, 9, z_position=7)]), "does not have"),
        (write("one.png", LABELS), "has 1 slice.* has 6"),
    ]:
        with pytest.raises(c.CbrError, match=cause):
            read_examples(["stack.tif", path])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([1, 2], "neither LabelMe's nor COCO's"),
        (labelme([{"label": "a"}]), "'points' is missing"),
        (labelme([shape("a", "star", (1, 1))]), "shape_type must be one of"),
        (labelme([shape("a", "polygon", (1, 1))]), "1 point.*needs 3"),
        (labelme([shape("a", "circle", (1, 1), (1e30, 1))]), "not numbers within"),
        (labelme([shape("a", "point", (500, 500))]), "none of its shapes is within"),
        (labelme(imageWidth=50), "drawn on an image of 50x72, but its image is 96x72"),
        (coco([(1, [])]), "a box alone"),
        (coco([(1, {"size": SIZE, "counts": [5, 10**9]})]), "do not add up"),
        (coco([(1, {"size": SIZE, "counts": "o" * 99})]), "are damaged"),
        (coco(files=["other.png"]), "no image named image.png"),
        (coco(files=["a/image.png", "b/image.png"]), "could be any of"),
    ],
)
def test_a_bad_annotation_is_refused_with_its_cause(data, cause):
    with pytest.raises(c.CbrError, match=f"g.json.*{cause}"):
        read_examples([write("image.png", IMAGE), write_json("g.json", data)])


def test_damaged_and_oversized_files_are_refused(monkeypatch):
    whole = Path(write_regions("g.zip", [region("RECT", 1, 1, 9, 9)])).read_bytes()
    for name, content in (
        ("g.zip", whole[:60]),
        ("g.roi", b"Iout"),
        ("g.json", b'{"shapes": ['),
        ("g.json", b"[" * 10**5),
    ):
        Path(name).write_bytes(content)
        with pytest.raises(c.CbrError, match=f"{name}: the file is damaged"):
            c.load_goal(name, image=IMAGE)
    with pytest.raises(c.CbrError, match="not within the limit"):
        c.load_goal(write_json("g.json", labelme(imageWidth=10**6, imageHeight=10**6)))
    with zipfile.ZipFile("g.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.roi", bytes(10**5))
    monkeypatch.setattr("cbrshell.images.goals.annotations.imagej.MAX_BYTES", 10**4)
    with pytest.raises(c.CbrError, match="unpacked, it is larger"):
        c.load_goal("g.zip", image=IMAGE)


@pytest.mark.parametrize("names", [("CD4", "CD8"), ("Al2O3", "Al2O4"), ("void", "crack"), ("objects", "transparent")])
def test_names_that_are_classes(names):
    shapes = [shape(names[k - 1], "rectangle", box[:2], box[2:]) for k, *box in BOXES[::2]]
    goal = c.load_goal(write_json("g.json", labelme(shapes)))
    assert sorted(goal.paint.names[1:]) == sorted(names) and not np.ma.is_masked(goal)


def test_regions_with_names_of_their_own_are_one_class_if_they_look_alike():
    write_regions("g.zip", [region("RECT", *box, name=name) for name, (_, *box) in zip("abcd", BOXES, strict=True)])
    assert same(c.load_goal("g.zip", image=photograph(boxed(), (60, 180))), boxed() > 0)
    assert len(c.load_goal("g.zip", image=photograph(boxed())).paint) == 5


def test_a_spline_through_points_of_a_circle_is_that_circle():
    angles = np.radians([0, 50, 110, 170, 220, 270, 320])
    outline = roifile.ImagejRoi.frompoints(np.column_stack([48 + 30 * np.cos(angles), 36 + 30 * np.sin(angles)]))
    outline.options |= roifile.ROI_OPTIONS.SPLINE_FIT
    goal = c.load_goal(write_regions("g.zip", [outline]), image=np.zeros(SIZE, np.uint8))
    radii = np.hypot(*(np.indices(SIZE) + 0.5 - np.reshape([36, 48], (2, 1, 1))))
    assert goal[radii < 29.3].all() and not goal[radii > 30.7].any()
