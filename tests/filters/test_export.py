import ast
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

import cbrshell as c
from cbrshell.filters.operations.built_in import BUILT_IN
from cbrshell.images.paint import Paint
from cbrshell.images.scaling import Scaling
from tests.filters.shared import DISC, X, Y, noise, using_every_operation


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


def exported(one):
    c.export_filter(one, "exported.py")
    return runpy.run_path("exported.py")["apply"]


@pytest.mark.parametrize(
    ("scaling", "factor", "level"),
    [
        (Scaling("16-bit", 1000, 3550), np.uint16(16), 1995 / 16),
        (Scaling("float", 0, 255), np.float32(1), 99.5),
        (Scaling("float", 0, 255), np.float32(1 / 255), 99.5),
        (Scaling("8-bit", 50, 101), np.uint8(1), 69.9),
    ],
)
def test_export_scales_as_the_filter_does(scaling, factor, level):
    """The matrix marks what is above 99 after scaling, which is `level` before it."""
    one = c.make_filter(lambda image: c.lookup(image, image, X + 0 * Y > 99), scaling)
    ramp = np.arange(256, dtype=np.uint8).reshape(16, 16)
    np.testing.assert_array_equal(one(ramp * factor), ramp > level)
    np.testing.assert_array_equal(exported(one)(ramp * factor), ramp > level)


def test_an_exported_file_paints_its_mask_as_the_goal_was(monkeypatch):
    one = c.make_filter(lambda image: c.lookup(image, image, X + 0 * Y > 99))
    c.export_filter(one.changed(paint=Paint([(0, 0, 90, 255), (200, 10, 30, 255)])), "exported.py")
    c.save_image(np.array([[0, 255]], np.uint8), "in.png")
    monkeypatch.setattr(sys, "argv", ["exported.py", "in.png", "out.png"])
    runpy.run_path("exported.py", run_name="__main__")
    assert c.load_image("out.png").tolist() == [[[0, 0, 90], [200, 10, 30]]]


def test_an_exported_file_holds_only_what_its_filter_calls():
    one = c.make_filter(lambda image: c.lookup(c.contrast(image, 5), image, DISC))
    image = noise(30, 30)
    np.testing.assert_array_equal(exported(one)(image), one(image))
    module = ast.parse(Path("exported.py").read_text())
    functions = {node.name for node in module.body if isinstance(node, ast.FunctionDef)}
    assert functions & {entry.function.__name__ for entry in BUILT_IN} == {"box_blur", "contrast"}


def run_exported(monkeypatch, *paths):
    monkeypatch.setattr(sys, "argv", ["exported.py", *paths])
    runpy.run_path("exported.py", run_name="__main__")


@pytest.mark.parametrize(("name", "channels"), [("in.png", 2), ("in.png", 4), ("in.webp", 4)])
def test_an_exported_file_lays_what_is_transparent_on_white(name, channels, monkeypatch):
    one = c.make_filter(lambda image: c.lookup(image, image, X + 0 * Y > 170))
    c.export_filter(one, "exported.py"), c.save_image(noise(30, 30, channels), name, alpha=True)
    run_exported(monkeypatch, name, "out.png")
    np.testing.assert_array_equal(c.load_image("out.png") == 0, one(c.load_image(name)))


def test_an_exported_file_refuses_what_it_would_get_wrong(monkeypatch):
    deep = c.make_filter(lambda image: c.lookup(image, image, DISC), Scaling("16-bit", 100, 900))
    c.export_filter(deep, "exported.py"), c.save(noise(9, 9) + np.uint16(20_000), "bright.png")
    c.save(noise(9, 9), "shallow.png"), c.save_image(noise(9, 9, 4), "clear.tif", alpha=True)
    tifffile.imwrite("pages.tif", np.full((2, 9, 9), 500, np.uint16), bigtiff=True, byteorder=">")
    causes = {
        "bright.png": "nearly all outside",
        "shallow.png": "in doubt",
        "clear.tif": "transp",
        "pages.tif": "pages",
    }
    for name, cause in causes.items():
        with pytest.raises(SystemExit, match=cause):
            run_exported(monkeypatch, name, "out.png")
    with pytest.raises(SystemExit, match="overwrite"):
        run_exported(monkeypatch, "shallow.png", "./shallow.png")
    assert not Path("out.png").exists()


@pytest.mark.parametrize("name", ["out.png", "out.tif", "out.bmp", "out.pgm"])
def test_an_exported_file_replaces_only_its_own_masks(name, monkeypatch):
    one, image = c.make_filter(lambda image: c.lookup(image, image, X + 0 * Y > 170)), noise(9, 9)
    c.export_filter(one, "exported.py"), c.save(image, "in.png"), c.save(image, name)
    with pytest.raises(SystemExit, match="--force"):
        run_exported(monkeypatch, "in.png", name)
    np.testing.assert_array_equal(c.load_image(name), image)
    run_exported(monkeypatch, "in.png", name, "--force"), run_exported(monkeypatch, "in.png", name)
    np.testing.assert_array_equal(c.load_image(name) == 0, one(image))


def test_export_replaces_only_an_export_that_has_not_been_edited(single):
    c.save(single, "f.json"), c.export_filter(single, "f.py"), c.export_filter(single, "f.py")
    with pytest.raises(c.CbrError, match="should end in .py"):
        c.export_filter(single, "f.json")
    Path("f.py").write_text("# mine\n" + Path("f.py").read_text())
    with pytest.raises(c.CbrError, match=":force"):
        c.export_filter(single, "f.py")
    c.export_filter(single, "f.py", force=True)
    assert "# mine" not in Path("f.py").read_text() and c.load("f.json")
