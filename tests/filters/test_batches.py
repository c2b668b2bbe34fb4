"""`apply-to-files`: folders, stacks, what it may replace, and its checkpoints."""

import os
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin

import cbrshell as c
from cbrshell.filters.batches import plan
from cbrshell.filters.batches.batch import Batch
from cbrshell.filters.filter import Filter
from cbrshell.images.paint import Paint
from cbrshell.images.scaling import Scaling
from cbrshell.jobs.driver import Run

SLICES = np.random.default_rng(0).integers(256, size=(2, 3, 24, 32), dtype=np.uint8)
IMAGE = SLICES[0, 0]
MASKS = np.where(SLICES < 100, 0, 255)


def darker_than(level, **options):
    cells = np.where(np.arange(256)[:, None] < level, 0, 255).repeat(256, 1)
    return Filter(c.make_filter(lambda image: c.lookup(image, image, cells)).lookups, **options)


@pytest.fixture
def dark():
    return darker_than(100)


def write(name, pixels=IMAGE, **options):
    Path(name).parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(name, **options)
    return name


def names(folder):
    return sorted(os.listdir(folder))


def test_a_folder_is_done_in_natural_order_and_can_be_its_own_output(dark):
    for name in ("s10.bmp", "S2.BMP", "s1.ome.tif", ".hidden.png"):
        write(f"scans/{name}")
    for name in ("._s10.bmp", "Thumbs.db", "notes.txt"):
        Path("scans", name).write_bytes(b"\0\5\26\7")
    expected = [os.path.join("scans", f"{stem}.png") for stem in ("s1", "S2", "s10")]
    for _ in range(2):
        assert c.apply_to_files(dark, "scans", "scans") == (expected, [])
    assert c.apply_to_files(dark, sorted(Path("scans").glob("*s10.*")), "scans") == (expected[2:], [])
    np.testing.assert_array_equal(Image.open("scans/S2.png"), MASKS[0, 0])
    os.mkdir("empty")
    assert "no images" in c.apply_to_files(dark, ["empty"], "out").problems[0]


def paint_on(path):
    """As an editor that keeps a file's text would."""
    picture, text = Image.open(path), PngImagePlugin.PngInfo()
    for key, value in picture.text.items():
        text.add_text(key, value)
    picture.putpixel((0, 0), 255 - picture.getpixel((0, 0)))
    picture.save(path, pnginfo=text)


@pytest.mark.parametrize("owner", ["photograph", "saved goal", "corrected mask", "scores"])
def test_only_an_unchanged_mask_is_replaced_unless_forced(dark, owner):
    write("a.bmp"), write("out/a.png")
    if owner == "saved goal":
        c.save(IMAGE < 9, "out/a.png")
    elif owner != "photograph":
        c.apply_to_files(dark, ["a.bmp"], "out", scores=owner == "scores", force=True)
    if owner == "corrected mask":
        paint_on("out/a.png")
    before = Path("out/a.png").read_bytes()
    written, (problem,) = c.apply_to_files(dark, ["a.bmp"], "out")
    assert not written and "--force" in problem and Path("out/a.png").read_bytes() == before
    assert c.apply_to_files(dark, ["a.bmp"], "out", force=True).written
    np.testing.assert_array_equal(Image.open("out/a.png"), MASKS[0, 0])


def test_an_input_is_not_replaced_even_by_force_or_through_a_link(dark):
    write("scans/a.png"), write("scans/a.bmp"), write("b.bmp"), tifffile.imwrite("scans/z.tif", SLICES[:, 0])
    os.symlink("a.png", "scans/b.png")
    before = {path: path.read_bytes() for path in Path("scans").iterdir()}
    assert not c.apply_to_files(dark, ["scans", "b.bmp"], "scans", force=True).written
    assert {path: path.read_bytes() for path in Path("scans").iterdir()} == before


def test_names_that_differ_in_case_collide_where_the_disk_says_so(dark, monkeypatch):
    monkeypatch.setattr(plan, "_ignores_case", lambda _: True)
    written, (problem,) = c.apply_to_files(dark, [write("a.png"), write("A.bmp")], "out")
    assert len(written) == 1 and "the mask of a.png" in problem


def test_scores_take_no_threshold(dark):
    with pytest.raises(c.CbrError, match="not both"):
        c.apply_to_files(dark, [write("a.png")], "out", threshold=0.3, scores=True)
    assert not Path("out").exists()


@pytest.mark.parametrize("imagej", [True, False])
def test_an_imagej_stack_keeps_its_axes_and_calibration(dark, imagej):
    given = {"axes": "TZYX", "unit": "um", "spacing": 2.5, "finterval": 0.2}
    tifffile.imwrite(
        "a.tif", SLICES, imagej=imagej, photometric="minisblack", resolution=(1 / 0.054, 4), metadata=given
    )
    assert c.apply_to_files(dark, ["a.tif"], "out") == ([os.path.join("out", "a.tif")], [])
    with tifffile.TiffFile("out/a.tif") as tiff:
        np.testing.assert_array_equal(tiff.asarray(), MASKS)
        assert tiff.series[0].axes == "TZYX" and tiff.pages[0].resolution == pytest.approx((1 / 0.054, 4))
        assert [tiff.imagej_metadata[key] for key in ("unit", "spacing", "finterval")] == ["micron", 2.5, 0.2]
    assert c.apply_to_files(dark, ["a.tif"], "out").written


@pytest.mark.parametrize("series", [1, 2])
def test_an_ome_stack_keeps_its_axes_and_calibration_but_no_name(dark, series):
    given = {"axes": "ZTYX", "PhysicalSizeX": 0.3, "PhysicalSizeY": 0.4, "PhysicalSizeZ": 700, "Name": "patient"}
    with tifffile.TiffWriter("a.ome.tif") as writer:
        for _ in range(series):
            writer.write(SLICES, photometric="minisblack", metadata=given | {"PhysicalSizeZUnit": "nm"})
    c.apply_to_files(dark, ["a.ome.tif"], "out")
    with tifffile.TiffFile("out/a.tif") as tiff:
        assert [one.axes for one in tiff.series] == ["ZTYX"] * series
        np.testing.assert_array_equal(tiff.series[-1].asarray(), MASKS)
        assert all(
            f'PhysicalSize{size}"' in tiff.ome_metadata for size in ('X="0.3', 'Y="0.4', 'Z="0.7', 'ZUnit="&#181;m')
        )
    assert b"patient" not in Path("out/a.tif").read_bytes()


def test_pages_of_any_size_and_frames_keep_their_order(dark):
    pages = [IMAGE, SLICES[1, 1, :9], SLICES[1, 2]]
    write("a.tif", save_all=True, append_images=[*map(Image.fromarray, pages[1:])], dpi=(300, 300))
    write("b.gif", save_all=True, append_images=[*map(Image.fromarray, SLICES[1])])
    assert not c.apply_to_files(dark, ["a.tif", "b.gif"], "out").problems
    with Image.open("out/a.tif") as picture:
        for number, page in enumerate(pages):
            picture.seek(number)
            np.testing.assert_array_equal(np.asarray(picture) == 0, page < 100)
            assert picture.info["dpi"] == (300, 300)
    np.testing.assert_array_equal(tifffile.imread("out/b.tif")[1:], MASKS[1])


@pytest.mark.parametrize("ome", [False, True])
def test_each_page_keeps_its_own_pixel_size(dark, ome):
    with tifffile.TiffWriter("a.tif", ome=ome) as writer:
        for microns in (2, 5):
            given = {"metadata": {"PhysicalSizeX": microns}} if ome else {"resolution": (10_000 / microns,) * 2}
            writer.write(IMAGE, resolutionunit="centimeter", **given)
    c.apply_to_files(dark, ["a.tif"], "out")
    with tifffile.TiffFile("out/a.tif") as tiff:
        assert [page.get_resolution("micrometer")[0] for page in tiff.pages] == pytest.approx([1 / 2, 1 / 5])
        assert not ome or 'PhysicalSizeX="5.0"' in tiff.ome_metadata


def test_a_single_image_keeps_its_pixel_size(dark):
    tifffile.imwrite("a.tif", IMAGE, imagej=True, resolution=(1 / 0.054, 1 / 0.054), metadata={"unit": "micron"})
    c.apply_to_files(dark, ["a.tif", write("b.jpg", dpi=(600, 300))], "out")
    assert Image.open("out/a.png").info["dpi"] == pytest.approx((25400 / 0.054,) * 2)
    assert Image.open("out/a.png").info["Pixel size"] == "0.054 x 0.054 µm"
    assert Image.open("out/b.png").info["dpi"] == pytest.approx((600, 300), abs=0.02)
    c.apply_to_files(dark, ["a.tif"], "out", tiff=True)
    with tifffile.TiffFile("out/a.tif") as tiff:
        assert tiff.imagej_metadata["unit"] == "micron" and tiff.pages[0].resolution[0] == pytest.approx(1 / 0.054)


@pytest.mark.parametrize("numbers", [None, [3, 7]])
def test_masks_are_painted_in_stacks_as_in_images(numbers):
    colours = [(0, 0, 90, 255), (200, 0, 0, 255)]
    tifffile.imwrite("z.tif", SLICES[:, 0], imagej=True, metadata={"axes": "ZYX"})
    c.apply_to_files(darker_than(100, paint=Paint(colours, None, numbers, True)), [write("a.png"), "z.tif"], "out")
    for picture in map(Image.open, ("out/a.png", "out/z.tif")):
        np.testing.assert_array_equal(picture.convert("RGBA"), np.take(colours, IMAGE < 100, 0))
        assert not numbers or np.array_equal(picture, np.take(numbers, IMAGE < 100))


def test_each_of_many_classes_gets_its_scores_under_a_safe_name():
    paint = Paint([(0, 0, 0, 255), (255, 0, 0, 255), (0, 0, 255, 255)], ["../up", "a/b: é", "?" * 200])
    (first, second, dark), (_, _, darker) = darker_than(170).lookups[0], darker_than(80).lookups[0]
    three = Filter([(first, second, *dark, *darker)], paint=paint)
    tifffile.imwrite("z.tif", SLICES[:, 0])
    assert not c.apply_to_files(three, [write("a.png"), "z.tif"], "out", scores=True).problems
    assert names("out") == [name.format(end) for name in ("a-{}.png", "z-{}.tif") for end in ("0-up", "1-a-b-é", "2")]
    for pixels in (np.array(Image.open("out/a-1-a-b-é.png")), tifffile.imread("out/z-1-a-b-é.tif")[0]):
        np.testing.assert_allclose(1 - pixels / 255, three.scores(IMAGE)[..., 1], atol=0.51 / 255)
    c.apply_to_files(three, ["z.tif"], "masks")
    np.testing.assert_array_equal(tifffile.imread("masks/z.tif")[0], paint.marks[three(IMAGE)])


def test_a_stack_that_fails_or_is_stopped_leaves_the_old_one(dark):
    pixels = SLICES.reshape(6, 24, 32) / np.float32(255)
    tifffile.imwrite("a.tif", pixels)
    c.apply_to_files(dark, ["a.tif"], "out")
    before = Path("out/a.tif").read_bytes()
    assert "stopped at slice 2 of 6" in c.apply_to_files(darker_than(9), ["a.tif"], "out", images=2).problems[0]
    pixels[4] *= 1000
    tifffile.imwrite("a.tif", pixels)
    assert "a.tif, slice 5" in c.apply_to_files(darker_than(9), ["a.tif"], "out").problems[0]
    assert names("out") == ["a.tif"] and Path("out/a.tif").read_bytes() == before


@pytest.mark.parametrize(
    ("scaling", "gain", "offset"), [(Scaling("16-bit", 1000, 3550), 10, 1000), (Scaling(), 257, 0)]
)
def test_a_dark_slice_does_not_put_its_stack_in_doubt(scaling, gain, offset):
    filter, dim = darker_than(100, scaling=scaling), IMAGE.astype(np.uint16)
    tifffile.imwrite("a.tif", np.stack([dim, dim * gain + offset])), tifffile.imwrite("b.tif", np.stack([dim, 0 * dim]))
    (problem,) = c.apply_to_files(filter, ["a.tif", "b.tif"], "out").problems
    np.testing.assert_array_equal(tifffile.imread("out/a.tif"), [0 * dim, MASKS[0, 0]])
    assert problem.startswith("b.tif, slice 1: the image is 16-bit") and filter.scaling is scaling


def test_a_stack_is_never_held_whole(dark):
    tifffile.imwrite("a.tif", shape=(200, 256, 256), dtype=np.uint8)
    c.apply_to_files(dark, ["a.tif"], "out", images=2)
    tracemalloc.start()
    assert c.apply_to_files(dark, ["a.tif"], "out").written
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * 256 * 256 / 2


def test_a_checkpoint_redoes_only_what_has_changed(dark):
    paths = [write(f"{name}.png") for name in "abcd"]
    tifffile.imwrite("z.tif", SLICES[:, 0])
    c.apply_to_files(dark, [*paths, "z.tif"], "out", images=5, checkpoint="state")
    untouched = os.stat("out/a.png").st_ino
    os.remove("out/b.png"), write("c.png", SLICES[1, 1]), c.apply_to_files(darker_than(9), ["d.png"], "out")
    written, problems = c.apply_to_files(dark, [*paths, "z.tif"], "out", checkpoint="state")
    assert len(written) == 5 and not problems and os.stat("out/a.png").st_ino == untouched
    for name, mask in zip("bcd", (MASKS[0, 0], MASKS[1, 1], MASKS[0, 0]), strict=True):
        np.testing.assert_array_equal(Image.open(f"out/{name}.png"), mask)
    np.testing.assert_array_equal(tifffile.imread("out/z.tif"), MASKS[:, 0])
    shutil.rmtree("out")
    assert len(c.apply_to_files(dark, [*paths, "z.tif"], "out", checkpoint="state").written) == len(names("out")) == 5


def test_a_checkpoint_of_other_options_is_refused(dark):
    c.apply_to_files(dark, [write("a.png")], "out", checkpoint="state")
    for filter, options, cause in (
        (dark, {"threshold": 0.9}, "threshold"),
        (dark, {"scores": True}, "scores"),
        (darker_than(9), {}, "filter"),
    ):
        with pytest.raises(c.CbrError, match=f"another run.*{cause}"):
            c.apply_to_files(filter, ["a.png"], "out", checkpoint="state", **options)


def test_a_stopped_batch_goes_on_and_leaves_only_its_masks(dark):
    paths = [write(f"{name}.png") for name in "abcd"]
    c.apply_to_files(dark, paths, "out", images=3)
    before = [plan.stamp(f"out/{name}") for name in paths[:3]]
    write("b.png", SLICES[1, 1]), os.remove("out/c.png")
    assert len(c.apply_to_files(dark, paths, "out").written) == 4 and names("out") == paths
    assert plan.stamp("out/a.png") == before[0]
    np.testing.assert_array_equal(Image.open("out/b.png"), MASKS[1, 1])
    c.apply_to_files(dark, paths, "out", images=3), c.apply_to_files(darker_than(9), paths, "out")
    np.testing.assert_array_equal(np.asarray(Image.open("out/a.png")) == 0, IMAGE < 9)


def test_an_early_checkpoints_unmarked_masks_count_as_done(dark):
    job = Batch(dark, [write("a.png"), write("b.png")], "out")
    job.restore({"written": [str(Path(write("out/a.png"))), str(Path("out/b.png"))], "problems": []})
    assert Run(job).complete().problems == [] and job.steps == 1 and names("out") == ["a.png", "b.png"]
