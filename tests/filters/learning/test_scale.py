import numpy as np
import pytest
import tifffile
from PIL import Image

import cbrshell as c
from cbrshell.filters import trees
from cbrshell.filters.learning import scale
from cbrshell.filters.learning.sampling.examples import checked_examples
from cbrshell.filters.learning.sampling.views import MARGIN
from cbrshell.images.stacks import open_stack
from cbrshell.support.lazy import cv2
from tests.helpers import cli

QUICK = {"lookups": 2, "generations": 16, "population": 16, "seed": 0}


def stripes(width, side=512):
    return np.indices((side, side))[1] // width % 4 == 1


def shown(goal):
    return (np.where(goal, 90, 150) + c.normal(*goal.shape, deviation=10)).astype(np.uint8)


def as_strokes(goal, width):
    rows, columns = np.indices(goal.shape)
    return np.ma.array(goal, mask=(columns % width != width // 2) | (rows // 32 % 4 != 1))


def shrink_of(image, goal):
    return scale.find_shrink(checked_examples([image], [goal]), [trees.IMAGE])


def larger(array, factor):
    if array.dtype == bool:
        return array.repeat(factor, 0).repeat(factor, 1)
    return cv2.resize(array, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)


def test_a_stripes_width_is_found_from_its_outline_and_roughly_from_strokes():
    for width in (12, 32):
        goal = stripes(width)
        assert scale.outlined_widths(checked_examples([shown(goal)], [goal]))[1] == width
        strokes = checked_examples([shown(goal)], [as_strokes(goal, width)])
        points = scale.draw_points(strokes, np.random.default_rng(0))
        assert width / 3 < scale.stroked_widths(strokes, [trees.IMAGE], points)[1] < 1.5 * width


def test_only_wide_classes_are_shrunk_and_one_thin_class_prevents_it():
    thin, wide = stripes(3), stripes(64)
    assert [shrink_of(shown(goal), goal) for goal in (thin, stripes(16), wide)] == [1, 4, 8]
    both = wide + 2 * (~wide & (np.arange(512) % 64 < 2))
    assert shrink_of(shown(wide), both) == 1


def test_a_texture_that_shrinking_would_lose_is_kept():
    goal, (rows, columns) = stripes(64), np.indices((512, 512))
    chequered = 128 + 20 * goal * (-1) ** (rows + columns) + c.normal(512, 512, deviation=20)
    assert shrink_of(chequered.astype(np.uint8), goal) == 1


def test_uneven_light_does_not_make_thin_strokes_seem_wide():
    goal = stripes(3) & (np.arange(512) < 200)
    image = (shown(goal) * np.linspace(1.3, 0.1, 512)).astype(np.uint8)
    assert shrink_of(image, as_strokes(goal, 3)) == 1


def test_enlarged_examples_do_as_well(page, unseen):
    plain, enlarged = c.learn(*page, **QUICK), c.learn(*(larger(array, 4) for array in page), **QUICK)
    assert plain.shrink == 1 < enlarged.shrink
    as_learned = c.f_measure(plain(unseen[0]), unseen[1])
    image, goal = (larger(array, 4) for array in unseen)
    assert min(c.f_measure(enlarged(image), goal), c.f_measure(plain(image, scale=4), goal)) > as_learned - 0.04


@pytest.mark.parametrize("search", ["gp", "ga"])
def test_no_tree_reads_beyond_its_view(page, search):
    one = c.evolve(*page, search=search, operations=["closing", "standout"], generations=2)
    assert 30 < max(trees.reach(tree) for tree in trees.members(one.population)) <= MARGIN


def calibrated(name, image, microns):
    tifffile.imwrite(name, image, imagej=True, resolution=(1 / microns,) * 2, metadata={"unit": "um"})


def test_files_of_other_pixel_sizes_are_resampled(page, unseen):
    calibrated("a.tif", page[0], 0.6), c.save(page[1], "a.png")
    calibrated("b.tif", larger(page[0], 2), 0.3), c.save(larger(page[1], 2), "b.png")
    done = cli("learn", "a.tif", "a.png", "b.tif", "b.png", "-o", "f.json", "--generations", 8, "--lookups", 1)
    assert "pixels are 0.6 µm" in done.stdout
    one, fine = c.load("f.json"), larger(unseen[0], 3)
    calibrated("fine.tif", fine, 0.2), c.save(fine, "plain.png"), c.save(larger(unseen[1], 3), "goal.png")
    wanted = one(fine, scale=3)
    assert c.f_measure(wanted, larger(unseen[1], 3)) > 0.7 and (wanted != one(fine)).mean() > 0.01
    assert "--scale 3;" in cli("apply", "f.json", "fine.tif", "-o", "out").stderr
    (
        c.apply_to_files(one, ["plain.png"], "scaled", scale=3),
        c.apply_to_files(one, "plain.png", "sized", pixel_size="200nm"),
    )
    for path in ("out/fine.png", "scaled/plain.png", "sized/plain.png"):
        np.testing.assert_array_equal(c.load_image(path) == 0, wanted)
    scored = c.score(one, ["fine.tif"], ["goal.png"])[0]["f"]
    assert scored == pytest.approx(c.f_measure(wanted, larger(unseen[1], 3)), abs=1e-3)


def test_a_scanners_resolution_counts_but_not_a_screens_or_a_cameras():
    picture, exif = Image.new("L", (8, 8)), Image.Exif()
    exif.get_ifd(34665)[33434] = 0.01
    picture.save("scan.png", dpi=(600, 600)), picture.save("screen.png", dpi=(96, 96))
    picture.save("camera.jpg", dpi=(300, 300), exif=exif), picture.save("scan.tif", dpi=(300, 300))
    sizes = []
    for name in ("scan.png", "scan.tif", "screen.png", "camera.jpg"):
        with open_stack(name) as stack:
            sizes.append(stack.metadata.measured_size)
    assert sizes == [pytest.approx(0.0254 / 600, rel=1e-3), pytest.approx(0.0254 / 300), None, None]


def test_bad_scales_are_named(page, single):
    for call, cause in (
        (lambda: single(page[0], scale=0), "scale must be"),
        (lambda: single(np.zeros((2000, 2000), np.uint8), scale=0.1), "enlarged 10 times"),
        (lambda: c.evolve(*page, pixel_size=3), "needs a unit"),
        (lambda: c.evolve(*page, pixel_size=["1um", "2um"]), "2 pixel size"),
        (lambda: c.evolve(page[0], np.indices((256, 256)).sum(0) == 0, shrink=8, generations=1), "nothing is left"),
    ):
        with pytest.raises(c.CbrError, match=cause):
            call()
    assert single(np.zeros((1, 3), np.uint8), scale=20).shape == (1, 3)
