"""`objects`, against scikit-image and against shapes of known size and number."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from skimage import measure

import cbrshell as c
from cbrshell.filters.objects import kernels, shapes
from cbrshell.filters.objects.labelling import find_objects

from .scenes import ellipses, photograph, rows, three_classes

THEIRS = {
    "area": "area", "y": "centroid-0", "x": "centroid-1", "top": "bbox-0", "left": "bbox-1", "bottom": "bbox-2",
    "right": "bbox-3", "perimeter": "perimeter", "major_axis": "axis_major_length", "minor_axis": "axis_minor_length",
}  # fmt: skip
PROPERTIES = ["area", "centroid", "bbox", "axis_major_length", "axis_minor_length"]


def column(table, name):
    return np.array([row[name] for row in table])


@pytest.mark.parametrize("shape", [(1, 1), (1, 19), (17, 1), (2, 2), (23, 31), (40, 37)])
def test_every_column_is_that_of_scikit_image(shape):
    rng = np.random.default_rng(sum(shape))
    noise = cv2.blur(rng.random(shape), (shape[0] // 12 + 1,) * 2)
    classes = np.digitize(noise, np.quantile(noise, [0.3, 0.6]))
    image, scores = rng.integers(65536, size=(*shape, 5), dtype=np.uint16), rng.random((*shape, 3), np.float32)
    table, labels = c.objects(classes, image, scores), measure.label(classes)
    np.testing.assert_array_equal(c.label_objects(classes), labels)
    values = np.dstack([image, classes, np.take_along_axis(scores, classes[..., None], 2)]).astype(float)
    theirs = measure.regionprops_table(labels, values, [*PROPERTIES, "perimeter", "intensity_mean"])
    means = [*(f"mean_{number}" for number in range(1, 6)), "class", "score"]
    for ours, name in (THEIRS | {name: f"intensity_mean-{place}" for place, name in enumerate(means)}).items():
        np.testing.assert_allclose(column(table, ours), theirs[name], atol=1e-6, err_msg=ours)
    rim = {*labels[0], *labels[-1], *labels[:, 0], *labels[:, -1]}
    assert [row["on_border"] for row in table] == [row["object"] in rim for row in table]
    crofton = [region.perimeter_crofton for region in measure.regionprops(labels)]
    np.testing.assert_allclose(shapes._crofton(find_objects(classes.astype(np.uint8)).sums, 1, 1), crofton)


def test_sizes_in_units_hold_for_pixels_that_are_not_square():
    mask = ellipses((90, 200), (100, 45, 40, 80))
    (row,) = c.objects(mask, pixel_size="0.5x1 micron")
    theirs = measure.regionprops_table(mask.view(np.uint8), properties=PROPERTIES, spacing=(1, 0.5))
    for name in ("area", "x", "y", "major_axis", "minor_axis"):
        assert row[f"physical_{name}"] == pytest.approx(theirs[THEIRS[name]][0])
    assert row["unit"] == "µm" and row["physical_perimeter"] == pytest.approx(2 * np.pi * 40, rel=0.06)
    assert c.objects(mask, pixel_size=3)[0]["physical_perimeter"] == pytest.approx(3 * row["perimeter"])


@pytest.mark.parametrize("width", [1.5, 4, 11])
def test_a_bent_crack_has_its_length_and_width(width):
    y, x = np.ogrid[:120, :240]
    (row,) = c.objects((abs(np.hypot(x - 120, y - 9.5) - 100) < width / 2) & (y >= 10))
    assert (row["length"], row["width"]) == pytest.approx((np.pi * 100, width), rel=0.05)
    (bar,) = c.objects(np.pad(np.ones((round(width), 70), bool), 3))
    assert (bar["length"], bar["width"]) == pytest.approx((70, round(width)))


@pytest.mark.parametrize("radius", [10, 22, 45])
def test_cells_of_any_size_are_parted_at_their_necks_and_nowhere_else(radius):
    places = [(2, 2, 1), (3.6, 2, 1), (2.8, 3.5, 1), (7, 2, 1.3), (8.9, 2.3, 0.8), (5, 6, 0.8, 3), (12, 0.2, 1)]
    mask = ellipses((8 * radius, 14 * radius), *(np.array(place) * radius for place in places))
    labels = c.label_objects(mask, split=True)
    assert len(c.objects(mask)) == 4 and labels.max() == 7
    assert len({labels[int(y * radius), int(x * radius)] for x, y, *_ in places}) == 7
    np.testing.assert_array_equal(labels > 0, mask)


def test_a_sheet_of_cells_is_counted_though_it_has_no_outside():
    centres = [(x * 19 + y % 2 * 9.5, y * 16.5, 10) for x in range(8) for y in range(8)]
    assert len(c.objects(ellipses((116, 143), *centres), split=True)) == 64
    assert [row["area"] for row in c.objects(np.ones((40, 50), bool), split=True)] == [2000]


def test_moth_eaten_cells_a_ring_and_a_crack_stay_whole():
    rng = np.random.default_rng(0)
    cells = ellipses((130, 260), *((x, y, 24) for x in (30, 74, 150, 220) for y in (30, 95)))
    bites = cv2.GaussianBlur(rng.normal(size=cells.shape), (0, 0), 2.5)
    assert len(c.objects(cells & (bites < 1.1 * bites.std()), split=True)) == 8
    y, x = np.ogrid[:60, :400]
    assert len(c.objects(abs(y - 30 - 15 * np.sin(x / 40)) < 3 + np.sin(x / 4.5), split=True)) == 1
    cell = ellipses((70, 110), (55, 35, 30, 50)) * 1
    cell[ellipses(cell.shape, (55, 35, 31, 22)) & (cell > 0) & (np.arange(70)[:, None] < 60)] = 2
    assert column(c.objects(cell, split=True), "class").tolist().count(1) == 1


def test_specks_go_by_the_least_area_or_beside_split_cells():
    mask = ellipses((40, 80), (20, 20, 12), (50, 20, 12), (70, 5, 1))
    assert [len(c.objects(mask, min_area=least)) for least in (None, 5, 6)] == [3, 3, 2]
    assert [len(c.objects(mask, split=True, min_area=least)) for least in (None, 1)] == [2, 3]
    assert c.label_objects(mask, min_area=6)[20, [20, 50]].tolist() == [1, 2]


def test_hills_with_more_saddles_than_peaks_lose_none():
    labels = np.arange(1, 101, dtype=np.int32).reshape(10, 10)
    saddles = kernels.survey(np.ones((10, 10), np.uint16), labels, *np.zeros((2, 101)))
    assert len({tuple(row) for row in saddles}) == len(saddles) == 2 * 90 + 2 * 81


def test_a_table_names_its_classes_and_saves_even_if_empty():
    labels = np.pad([[1, 0, 2]], 1)
    found = three_classes(["none", "=pore", "grain"])(photograph(labels))
    c.save(c.objects([found, found[:, :2]]), "t.csv"), c.save(c.objects(labels > 5), "none.csv")
    assert [(row["image"], row["class"]) for row in rows("t.csv")] == [("1", "'=pore"), ("1", "grain"), ("2", "'=pore")]
    assert Path("none.csv").read_text().startswith("image,class,object,area,x,y,")
    assert len(c.objects(np.ma.array(labels, mask=labels == 2))) == 1


@pytest.mark.parametrize(
    "options",
    [{"min_area": -1}, {"pixel_size": "0um"}, {"pixel_size": "big"}, {"image": np.ones((3, 3))}, {"scores": [[1]]}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(c.CbrError):
        c.objects(np.ones((4, 4), bool), **options)
