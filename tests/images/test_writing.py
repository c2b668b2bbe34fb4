"""Writing: nothing is lost in silence, and our own unchanged files are known again."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

import cbrshell as c
from cbrshell.images.formats.encoders import FORMATS
from cbrshell.images.writing import check_format, marked_foreground, write_image, written_as

same = np.testing.assert_array_equal


def noise(channels, dtype=np.uint8):
    values = np.random.default_rng(channels).integers(65536, size=(12, 20, channels)).squeeze()
    return (values / 65535 if dtype == np.float32 else values).astype(dtype)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 16])
def test_each_format_gives_the_image_back_or_refuses_before_writing(channels, dtype):
    image, held = noise(channels, dtype), set()
    for suffix in FORMATS.keys() - {".jpg", ".jpeg"}:
        try:
            c.save(image, f"x{suffix}")
        except c.CbrError:
            assert not Path(f"x{suffix}").exists()
            with pytest.raises(c.CbrError):
                check_format(f"x{suffix}", image.shape, dtype)
            continue
        back = c.load_image(f"x{suffix}")
        expected = np.dstack([image] * 3) if back.ndim > image.ndim else image
        if back.dtype == dtype:
            held.add(suffix)
            same(back, expected)
        else:
            np.testing.assert_allclose(back, expected * (255 if dtype == np.float32 else 1 / 257), atol=0.501)
    assert ".tif" in held and (".png" in held) == (channels <= 4 and dtype != np.float32)
    same(tifffile.imread("x.tif"), image)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_sixteen_bits_of_colour_and_alpha_reach_other_programs(suffix):
    image = noise(4, np.uint16)
    write_image(image, f"x.{suffix}")
    c.save(c.load_image(f"x.{suffix}", alpha=True), f"again.{suffix}")
    same(cv2.imread(f"again.{suffix}", cv2.IMREAD_UNCHANGED)[..., [2, 1, 0, 3]], image)
    assert c.load_image(f"again.{suffix}").shape == (12, 20, 3)


@pytest.mark.parametrize(
    ("name", "image", "cause"),
    [
        *((f"x.{suffix}", noise(4), "no alpha") for suffix in ("bmp", "ppm", "jpg", "gif")),
        *((f"x.{suffix}", noise(1, np.uint16) >> 4, "8 bits") for suffix in ("bmp", "webp", "jpg")),
        ("x.pgm", noise(3), "no colour"),
        ("x.png", noise(1, np.float32) * 9, "no floats"),
        ("x.webp", np.zeros((1, 16384), np.uint8), "16,383"),
        ("x.jpg", np.zeros((65501, 1), np.uint8), "65,500"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(name, image, cause):
    for attempt in (lambda: write_image(image, name), lambda: check_format(name, image.shape, image.dtype, image)):
        with pytest.raises(c.CbrError, match=cause):
            attempt()


def test_names_say_what_files_hold():
    for suffix, start in ((".pgm", b"P5"), (".ppm", b"P6"), (".gif", b"GIF89a")):
        c.save(noise(1), f"x{suffix}")
        assert Path(f"x{suffix}").read_bytes().startswith(start)


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg"])
def test_the_profile_and_resolution_of_a_source_are_carried_over(suffix):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for source in ("source.jpg", "source.tif", "source.png"):
        Image.fromarray(noise(3)).save(source, icc_profile=profile, dpi=(254, 508))
        write_image(noise(3), f"x.{suffix}", like=source), write_image(noise(1), f"grey.{suffix}", like=source)
        info = Image.open(f"x.{suffix}").info
        assert info["icc_profile"] == profile and info["dpi"] == pytest.approx((254, 508))
        assert "icc_profile" not in Image.open(f"grey.{suffix}").info  # a profile for colour would be invalid there


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_file_is_ours_until_any_of_it_changes(suffix):
    path = Path(f"x{suffix}")
    assert written_as(path) is None
    c.save(noise(1) > 9, path)
    assert (written_as(path), marked_foreground(path)) == ("mask", "dark")
    with Image.open(path) as picture:
        picture.verify()
    content = path.read_bytes()
    for place in (20, len(content) // 2, -1):
        changed = bytearray(content)
        changed[place] ^= 1
        path.write_bytes(changed)
        assert written_as(path) is None


def test_unpainted_pixels_are_saved_as_grey():
    c.save(np.ma.array([[True, False, True]], mask=[[0, 0, 1]]), "x.png")
    same(Image.open("x.png"), [[0, 255, 128]])
