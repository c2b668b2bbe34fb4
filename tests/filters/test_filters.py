import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import cbrshell as c
from cbrshell.filters import trees
from cbrshell.filters.operations.registry import OPERATIONS
from cbrshell.filters.rules.approximation import join_mbpn_images, join_rbf_images, mbpn_inputs, two_images
from tests.helpers import hy

BUILT_IN = [entry for entry in OPERATIONS.values() if entry.built_in]
X, Y = np.ogrid[:256, :256]
DISC = np.hypot(X - 100, Y - 140) < 60


def noise(*shape):
    return c.uniform(*shape, high=256).astype(np.uint8)


def call(entry, image, size):
    images = [image, image[::-1]][: entry.arity] if entry.colour else [c.blur(image, 3), image][-entry.arity :]
    return getattr(c, entry.name.replace("-", "_"))(*images, *([size] if entry.sizes else []))


def using_every_operation(image):
    """A program in which each operation decides some pixels."""
    matrix = np.random.default_rng(0).integers(256, size=(256, 256))
    results = [
        getattr(c, entry.name.replace("-", "_"))(*[c.blur(image, 3), image][-entry.arity :], *entry.sizes[1:2])
        for entry in BUILT_IN
    ]
    return c.vote(*([result, image, matrix] for result in results))


@pytest.mark.parametrize("entry", BUILT_IN, ids=lambda entry: entry.name)
def test_operations_take_any_shape_and_read_no_further_than_they_say(entry):
    for shape in [(1, 1), (1, 9), (4, 1), (2, 2)]:
        for image in (noise(*shape, 3), np.full((*shape, 3), 77, np.uint8)):
            result = call(entry, image, (entry.sizes or [0])[-1])
            assert (result.shape, result.dtype) == (shape, np.uint8)
    for size in entry.sizes:
        image, reach = noise(260, 250), entry.passes * (size // 2)
        whole, part = (entry.function(np.ascontiguousarray(one), size) for one in (image, image[7:, 13:]))
        np.testing.assert_array_equal(whole[7 + reach :, 13 + reach :], part[reach:, reach:])


def test_operations_equal_their_definitions():
    image = noise(20, 30)
    windows, inner = sliding_window_view(image, (3, 3)).astype(int), (slice(1, -1),) * 2
    cross = np.sort(windows.reshape(18, 28, 9)[..., [1, 3, 4, 5, 7]], axis=2)
    np.testing.assert_array_equal(c.erode(image, 3)[inner], windows.min((2, 3)))
    np.testing.assert_array_equal(c.owa(image, 3)[inner], cross @ [6, 4, 3, 2, 1] // 16)
    np.testing.assert_allclose(c.box_blur(image, 3)[inner], windows.mean((2, 3)), atol=0.5)
    np.testing.assert_array_equal(
        np.bitwise_count(c.texture_number(image, 3))[inner], (windows > image[inner][..., None, None]).sum((2, 3))
    )
    for size in (3, 5, 9, 13, 35):
        closed = cv2.morphologyEx(np.pad(image, size, "edge"), cv2.MORPH_CLOSE, np.ones((size, size), np.uint8))
        np.testing.assert_array_equal(c.black_hat(image, size), closed[size:-size, size:-size] - image)
    lines = np.zeros((40, 40), np.uint8)
    lines[5, 5:20] = lines[30:33, 5:8] = 200
    lines[range(35, 20, -1), range(20, 35)] = 100
    np.testing.assert_array_equal(c.line_opening(lines, 9), lines * (c.opening(lines, 3) == 0))  # only the blob goes
    np.testing.assert_array_equal(c.average(image, ~image[::-1]), (image.astype(int) + ~image[::-1]) // 2)


def test_lookup_and_its_matrix_equal_the_papers_definition():
    first, second, goal = noise(40, 40) // 32, noise(40, 40) // 16, c.uniform(40, 40) > 0.5
    matrix = c.derive_matrix(first, second, goal)
    for x, y in np.ndindex(10, 18):
        classes = goal[(first == x) & (second == y)]
        assert matrix.pixels[x, y] == (127 if not len(classes) else 0 if classes.mean() > 0.5 else 255)
    np.testing.assert_array_equal(c.lookup(first, second, matrix), matrix.pixels[first, second] == 0)


def test_tiles_give_the_pixels_of_the_whole(monkeypatch):
    image = noise(330, 290, 3)
    monkeypatch.setattr("cbrshell.filters.filter.TILE", 50)
    np.testing.assert_array_equal(c.make_filter(using_every_operation)(image), using_every_operation(image))


def test_export_gives_the_same_pixels_with_numpy_and_opencv_alone(committee, unseen):
    for one, image in ((c.make_filter(using_every_operation), noise(90, 80, 3)), (committee, unseen[0])):
        c.export_filter(one, "exported.py")
        c.save_image(image, "in.png")
        assert (
            "import cbrshell" not in Path("exported.py").read_text()
            and "from cbrshell" not in Path("exported.py").read_text()
        )
        subprocess.run([sys.executable, "exported.py", "in.png", "out.png"], check=True)
        np.testing.assert_array_equal(c.load_image("out.png") == 0, one(image))


def test_source_evaluates_to_the_same_pixels(single, committee, unseen):
    deep = single.changed(scaling=type(single.scaling)("16-bit", 100, 4000), threshold=0.3)
    c.save([[single, unseen[0]], [committee, unseen[0]], [deep, unseen[0] * np.uint16(15)]], "all.json")
    code = """(for [[g image] (load "all.json")]
                (print (np.array-equal (hy.eval (source g)) (g image)) (np.array-equal (hy.eval (hy.read (str (source g)))) (g image))))"""
    assert hy(code).split() == ["True"] * 6


def test_scores_and_thresholds_agree(committee, unseen):
    scores = c.scores(committee, unseen[0])
    for threshold in (0.2, 0.5, 0.9):
        np.testing.assert_array_equal(committee(unseen[0], threshold), scores > threshold)
    assert committee(unseen[0], 0.2).sum() > committee(unseen[0], 0.9).sum()


def test_the_papers_tables_and_images():
    assert join_mbpn_images(np.array([1, 1, 0, 0], bool), np.array([1, 0, 1, 0], bool)).tolist() == [255, 255, 127, 0]
    assert join_rbf_images(np.array([200, 200, 90, 90]), np.array([230, 40, 230, 40])).tolist() == [230, 200, 127, 40]
    first, second = two_images(np.array([[0, 127, 255]], np.uint8))
    assert (first.tolist(), second.tolist()) == ([[False, False, True]], [[False, True, True]])
    dots = np.full((20, 20), 255, np.uint8)
    dots[3, 3] = dots[10:17:2, 10:17:2] = 0
    cleaned = two_images(dots, clean=True)[1]
    assert cleaned[3, 3] and not cleaned[11:16, 11:16].any()


@pytest.mark.parametrize(("by", "agreement"), [("unit-rbf", 0.98), ("mbpn", 0.96)])
def test_approximations_recover_a_compact_matrix(by, agreement):
    cells = np.where(DISC, 0, np.where(X + 0 * Y > 220, 127, 255))
    found = c.approximate(cells, by).pixels.astype(int)
    assert (np.sign(found - 127) == np.sign(cells - 127)).mean() > agreement


def test_printed_crisp_rules_decide_as_the_net_does():
    matrix = c.approximate(DISC, "mbpn").changed(axes=[[1.2, -10], [0.9, 5]])
    header, *rules = matrix.model.lines(matrix.axes)[0]
    points = 0
    for words in map(str.split, rules):
        a, b, d, e, level, vote = (float(words[at]) for at in (1, 3, 5, 7, 10, 12))
        points = points + vote / (1 + np.exp(level - a * X**2 - b * Y**2 - d * X - e * Y))
    is_black = matrix.moved(matrix.model.second(mbpn_inputs(np.arange(65536))).reshape(256, 256)) < 0.5
    assert 0.1 < is_black.mean() < 0.3 and ((points > float(header.split()[-1][:-1])) == is_black).mean() > 0.995


def test_fuzzy_rules_name_both_classes_and_can_be_cut_short(single):
    text = str(c.rules(c.approximate(single, terms=9), first=None))
    assert "-like then foreground" in text and "-like then background" in text and text.count("-like") <= 18


def test_diagnosis():
    half = c.diagnose(np.where(Y + 0 * X > 99, 0, np.where(X < 128, 255, 127)))
    assert half.separable and half.cut[:3] == (1, 99, True) and half.unseen == pytest.approx(50 / 256)
    assert half.compactness > 0.99 and half.intermingled < 0.02
    mixed = c.diagnose(c.uniform(256, 256) > 0.5)
    assert not mixed.separable and mixed.intermingled > 0.9 and mixed.compactness == pytest.approx(0.5, abs=0.02)
    image = noise(30, 30)
    one = c.make_filter(lambda image: c.lookup(image, c.blur(image, 3), Y + 0 * X > 99))
    np.testing.assert_array_equal(c.as_threshold(one)(image), c.blur(image, 3) > 99)
    with pytest.raises(c.CbrError, match="more than a threshold"):
        c.as_threshold(c.make_filter(lambda image: c.lookup(image, c.blur(image, 3), DISC)))


def test_fusing_is_idempotent_and_associative(single, committee, unseen):
    a, b, d, image = single, committee, c.raw(single), unseen[0]
    np.testing.assert_array_equal(c.fuse(b, b).scores(image), b.scores(image))
    np.testing.assert_array_equal(c.fuse(c.fuse(a, b), d).scores(image), c.fuse(a, c.fuse(b, d)).scores(image))
    np.testing.assert_array_equal(c.fuse(a, d, by="union")(image), a(image) | d(image))


def test_fused_runs_beat_their_mean(page, unseen):
    runs = [c.evolve(*page, generations=16, seed=seed) for seed in range(3)]
    assert c.f_measure(c.fuse(runs)(unseen[0]), unseen[1]) > np.mean(
        [c.f_measure(one(unseen[0]), unseen[1]) for one in runs]
    )


def test_shifting_and_mapping_recover_what_new_light_lost(page, unseen):
    matrix = c.derive_matrix(c.blur(page[0], 5), c.black_hat(page[0], 13), page[1])
    one = c.approximate(c.make_filter(lambda image: c.lookup(c.blur(image, 5), c.black_hat(image, 13), matrix)))
    usual, dark = c.f_measure(one(unseen[0]), unseen[1]), c.relight(unseen[0], 0.7)
    lost = usual - c.f_measure(one(dark), unseen[1])
    assert lost > 0.15
    for adapted in (
        c.shift(one, page[0], c.relight(page[0], 0.7)),
        c.map_rules(one, page[0], lambda x: c.relight(x, 0.7)),
    ):
        assert usual - c.f_measure(adapted(dark), unseen[1]) < 0.2 * lost
    axes = c.matrix_of(c.shift(one, page[0], c.relight(page[0], offset=-30))).axes
    np.testing.assert_allclose(axes, [[1, 30], [1, 0]], atol=0.01)  # a blur moves by 30, a top-hat not at all


def test_relaxation_ends_inside_the_background(single):
    island = c.make_filter(
        lambda image: c.lookup(c.blur(image, 5), c.deviation(image, 5), np.hypot(X - 190, Y - 60) > 30)
    )
    assert island(noise(64, 64)).mean() > 0.99
    for one in (island, single):
        image = c.relax(one, (64, 64))
        assert (one.scores(image) < 0.5).mean() >= 0.95 and image.std() > 3


def test_limits_on_trees():
    deep = trees.IMAGE
    for _ in range(17):
        deep = ("invert", 0, deep)
    with pytest.raises(c.CbrError, match="at most 16"):
        trees.check_tree(deep)
    for size, message in ((4, "odd"), (1001, "from 3 to 255")):
        with pytest.raises(c.CbrError, match=message):
            c.blur(noise(5, 5), size)


def test_morphology_on_a_mask_gives_a_mask():
    grown = c.dilate(np.pad([[True]], 3), 3)
    assert grown.dtype == bool and grown.sum() == 9


def test_a_long_single_row_is_tiled_along_its_length():
    row = noise(1, 3000)
    one = c.make_filter(lambda image: c.lookup(image, image, X + 0 * Y > 99))
    np.testing.assert_array_equal(one(row), row > 99)
