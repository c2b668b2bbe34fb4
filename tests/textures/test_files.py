"""`cbrshell texture`, from file to file. Inputs are written, and outputs read, by other libraries."""

import json
import signal
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

import cbrshell as c
from cbrshell.cli.main import _dispatch
from cbrshell.jobs.hosts import hosting
from cbrshell.shell.console import Console
from cbrshell.textures.synthesis import Texture

HOLE = np.pad(np.ones((16, 16), bool), 24)
GREY = c.sample("gravel")[:64, :64]
FINE = GREY + np.random.default_rng(0).uniform(size=GREY.shape)  # with more levels than 8 bits have
TINTED = np.dstack([FINE, FINE / 2, FINE / 3])
DEEP = {
    "16-bit.png": (FINE * 200).astype(np.uint16),
    "12-bit.png": (3000 + FINE * 2).astype(np.uint16),
    "colour.png": (TINTED * 200).astype(np.uint16),
    "pale.tif": (0.9 + FINE / 3000).astype(np.float32),
    "colour.tif": (TINTED - 1000).astype(np.float32),
    "double.tif": FINE / 7,
    "signed.tif": (FINE * 30 - 4000).astype(np.int16),
}


def texture(words):
    with hosting(console := Console()):
        _dispatch(console, ["texture", *words.split()])


def write(path, pixels):
    if path.endswith(".tif"):
        tifffile.imwrite(path, pixels, photometric="rgb" if pixels.ndim == 3 else None)
    else:
        cv2.imwrite(path, pixels * np.uint8(255) if pixels.dtype == bool else pixels)


def read(path):
    return tifffile.imread(path) if path.endswith(".tif") else cv2.imread(path, cv2.IMREAD_UNCHANGED)


@pytest.fixture(autouse=True)
def files(scratch):
    write("grey.png", GREY), write("hole.png", HOLE)


@pytest.mark.parametrize("name", DEEP)
def test_depth_level_and_contrast_are_kept(name):
    write(name, example := DEEP[name])
    texture(f"{name} -o new-{name} --size 64 --save-critic critic.json")
    texture(f"critic.json -o again-{name} --size 64")
    made, spread = read(f"new-{name}"), example.std((0, 1), float)
    assert made.dtype == (example.dtype if example.dtype.kind == "u" else np.float32) and len(np.unique(made)) > 300
    assert (abs(made.mean((0, 1), float) - example.mean((0, 1), float)) < 0.2 * spread).all()
    np.testing.assert_allclose(made.std((0, 1), float), spread, rtol=0.15)
    np.testing.assert_array_equal(read(f"again-{name}"), made)


@pytest.mark.parametrize("name", DEEP)
def test_inpainting_changes_only_its_own_pixels_in_any_depth(name):
    example, spoilt = DEEP[name], DEEP[name].copy()
    spoilt[HOLE] = 30_000
    for photograph, option, free in (
        (spoilt, "--fill hole.png", HOLE),
        (example, "--tile", ~np.pad(GREY[6:-6, 6:-6] >= 0, 6)),
    ):
        write(name, photograph)
        texture(f"{name} {option} -o new-{name}")
        made = read(f"new-{name}")
        assert made.dtype == example.dtype and (made[~free] == example[~free]).all()
        assert np.ptp(made[free].astype(float)) > np.ptp(example) / 3 and made.max() <= example.max()


def test_a_smooth_slope_has_no_terraces():
    slope = np.tile(30_000 + 20_000 * np.sin(np.arange(64) / 9), (64, 1)).astype(np.uint16)
    assert np.median(abs(c.fill_hole(slope, HOLE) - slope.astype(int))[HOLE]) < 10  # a level of 8 bits is 257


def test_examples_of_mixed_depths_and_channels_keep_their_levels():
    dark, light = (DEEP["12-bit.png"][:40] + np.uint16(level) for level in (0, 4000))
    assert np.ptp(c.texture([dark, light], 96)) > 3500
    made = c.texture([GREY, DEEP["colour.png"], np.dstack([GREY, GREY * 0 + 99])], 128)
    is_grey = made[..., 0] == made[..., 2]
    assert made.dtype == np.uint16 and 0.1 < is_grey.mean() < 0.9 and {*made[..., 3].flat} >= {99 * 257, 65535}
    assert np.asarray(made)[is_grey, 0].mean() == pytest.approx(257 * GREY.mean(), rel=0.15)


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_a_new_texture_is_as_transparent_as_its_example(suffix):
    write("in.png", np.dstack([GREY, GREY // 2, GREY // 3, (GREY > 120) * np.uint8(255)]))
    texture(f"in.png -o a.{suffix} --size 64")
    c.save(made := c.texture(c.load_image("in.png", alpha=True), 64), f"b.{suffix}"), c.save(made, "b.json")
    assert c.load("b.json").provenance[0]["job"] == "texture"
    for name in "ab":
        made = np.array(Image.open(f"{name}.{suffix}").convert("RGBA"))
        assert np.mean((made[..., 3] > 127) == (made[..., 2] > 120)) > 0.85


@pytest.mark.parametrize("left", [0, 0.5])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_an_erased_hole_is_mended_and_opaque(dtype, left):
    white = np.iinfo(dtype).max
    photograph = np.dstack([GREY] * 3 + [GREY * 0 + 255]).astype(dtype) * dtype(white // 255)
    photograph[HOLE], photograph[:3] = (0, 0, 0, white * left), 0
    write("in.png", photograph)
    texture("in.png --fill hole.png -o out.png")
    made = read("out.png")
    assert (made[~HOLE] == photograph[~HOLE]).all() and (made[HOLE, 3] == white).all()
    assert made[HOLE, 0].mean() > 0.3 * white


@pytest.mark.parametrize("tone", ["light", "dark"])
@pytest.mark.parametrize(
    ("window", "is_plain"),
    [(np.s_[:, :38], False), (np.s_[:, :52], False), (np.s_[10:-10, 10:-10], True), (np.s_[:20, :20], True)],
)
def test_the_hole_is_the_part_that_was_meant_or_both_are_named(window, is_plain, tone):
    hole = np.zeros(GREY.shape, bool)
    hole[window] = True
    write("hole.png", hole if tone == "light" else ~hole)
    if not is_plain:
        with pytest.raises(c.CbrError, match=f"{hole.mean():.0%}.*--foreground light or --foreground dark"):
            texture("grey.png --fill hole.png -o out.png")
    texture("grey.png --fill hole.png -o out.png" + f" --foreground {tone}" * (not is_plain))
    changed = read("out.png") != GREY
    assert changed[hole].mean() > 0.9 and not changed[~hole].any()


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg"])
def test_profile_and_resolution_are_kept(suffix):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(TINTED.astype(np.uint8)).save(f"in.{suffix}", icc_profile=profile, dpi=(300, 150))
    for words in ("--fill hole.png", "--tile"):
        texture(f"in.{suffix} {words} -o out.{suffix}")
        with Image.open(f"out.{suffix}") as made:
            assert made.info["icc_profile"] == profile and made.info["dpi"] == pytest.approx((300, 150), abs=0.1)
    for words in (f"grey.png in.{suffix} --save-critic critic.json", "critic.json"):
        texture(f"{words} --size 16 -o out.{suffix}")
        with Image.open(f"out.{suffix}") as made:
            assert made.info["icc_profile"] == profile


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("16-bit.png --tile -o out.webp", "16-bit, and WebP is not"),
        ("pale.tif -o out.png", "float, and PNG is not"),
        ("grey.png --size 17000x8 -o out.webp --save-critic out.json", "at most 16,383"),
        ("alpha.png -o out.bmp", "no alpha"),
        ("two.tif --tile -o out.tif", "has 2 channels"),
        ("grey.png -o hole.png", "--force"),
        ("grey.png -o grey.png --force", "one of the inputs"),
        ("grey.png --fill hole.png -o hole.png --force", "one of the inputs"),
        ("grey.png -o out.png --save-critic package.json", "--force"),
        ("grey.png -o out.png --save-critic out.npz", "should end in .json"),
        ("grey.png -o out.png --checkpoint package.json --force", "not saved by cbrshell"),
    ],
)
def test_a_mistake_is_refused_before_the_work(monkeypatch, words, cause):
    for name in ("16-bit.png", "pale.tif"):
        write(name, DEEP[name])
    write("alpha.png", np.dstack([GREY] * 4)), Path("package.json").write_text("{}")
    tifffile.imwrite("two.tif", np.array([GREY] * 2), imagej=True, metadata={"axes": "CYX"})
    before = {path: path.read_bytes() for path in Path().iterdir()}
    monkeypatch.setattr(Texture, "step", lambda job: pytest.fail("the work has begun"))
    with pytest.raises(c.CbrError, match=cause):
        texture(words)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_texture_replaces_a_texture_even_of_format_1_but_no_edited_one():
    notes = PngImagePlugin.PngInfo()
    notes.add_text("cbrshell", json.dumps([{"job": "texture", "seed": 0}]))
    Image.fromarray(GREY).save("old.png", pnginfo=notes, compress_level=1)
    Image.fromarray(GREY).save("edited.png", pnginfo=notes)
    with pytest.raises(c.CbrError, match="--force"):
        texture("grey.png -o edited.png")
    for size, words in ((8, "old.png"), (9, "old.png"), (10, "edited.png --force")):
        texture(f"grey.png --size {size} --save-critic critic.json -o {words}")
        assert len(read(words.split()[0])) == size


def test_an_interrupted_texture_keeps_its_depth_and_replaces_nothing(monkeypatch):
    write("in.png", DEEP["colour.png"])
    with monkeypatch.context() as patch:
        patch.setattr(Console, "_signal", property(lambda _: signal.SIGINT, lambda *_: None), raising=False)
        for _ in range(2):
            with pytest.raises(SystemExit):
                texture("in.png -o out.png --size 200")
    assert read("out.png").dtype == read("out-interrupted-1.png").dtype == np.uint16
    texture("in.png -o out.png --size 8")
    assert read("out.png").shape == (8, 8, 3)
