import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import cbrshell as c
from cbrshell.images.goals import read_examples
from cbrshell.images.scaling import Scaling

GREY = c.sample("gravel")[:40, :60]
COLOUR = np.dstack([GREY, GREY[::-1], ~GREY])


def write(pixels, name="x.png", mode=None, **options):
    picture = Image.fromarray(np.asarray(pixels))
    (picture.convert(mode) if mode else picture).save(name, **options)
    return name


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "pnm", "webp"])
def test_lossless_formats_come_back_whole(suffix):
    c.save_image(COLOUR, f"x.{suffix}")
    np.testing.assert_array_equal(c.load_image(f"x.{suffix}"), COLOUR)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("pixels", [GREY, COLOUR])
def test_twelve_bits_in_sixteen_keep_every_bit(suffix, pixels):
    deep = pixels * np.uint16(16) + 3
    cv2.imwrite(f"x.{suffix}", deep[..., ::-1] if deep.ndim == 3 else deep)
    np.testing.assert_array_equal(c.load_image(f"x.{suffix}"), deep)
    assert np.ptp(Scaling.suiting([deep]).apply(deep)) > 150


def test_other_modes():
    np.testing.assert_array_equal(c.load_image(write(GREY / np.float32(7), "x.tif")), GREY / np.float32(7))
    np.testing.assert_array_equal(c.load_image(write(GREY, mode="P")), GREY)
    np.testing.assert_array_equal(c.load_image(write(GREY > 128)), (GREY > 128) * 255)
    np.testing.assert_array_equal(c.load_image(write(COLOUR, "x.tif", "CMYK")), COLOUR)
    alpha = (GREY > 128) * np.uint8(255)
    np.testing.assert_array_equal(c.load_image(write(np.dstack([GREY, alpha]))), np.where(alpha, GREY, 255))


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation(suffix, orientation, turns):
    exif = Image.Exif()
    exif[274] = orientation
    np.testing.assert_array_equal(c.load_image(write(np.rot90(GREY, turns), f"x.{suffix}", exif=exif)), GREY)


def test_pages_are_never_dropped_silently():
    write(GREY, "x.tif", save_all=True, append_images=[Image.fromarray(~GREY)])
    with pytest.raises(c.CbrError, match="x.tif: it has 2 pages"):
        c.load_image("x.tif")
    np.testing.assert_array_equal(c.load_image("x.tif", page=2), ~GREY)


def test_bad_files_are_refused_with_their_cause():
    whole = Path(write(GREY)).read_bytes()
    header = b"IHDR" + struct.pack(">II", 20_000, 20_000) + whole[24:29]
    huge = whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:]
    for content, cause in (
        (whole[:300], "damaged"),
        (b"", "not a readable"),
        (b"text", "not a readable"),
        (huge, "limit"),
    ):
        Path("bad.png").write_bytes(content)
        with pytest.raises(c.CbrError, match=f"bad.png: .*{cause}"):
            c.load_image("bad.png")


def test_scaling_is_kept_and_other_depths_are_converted_or_refused():
    twelve = Scaling.suiting([GREY * np.uint16(16)])
    assert twelve.apply(GREY * np.uint16(8)).mean() < 0.6 * twelve.apply(GREY * np.uint16(16)).mean()
    for image in (GREY * np.uint16(257), GREY / 255):
        np.testing.assert_array_equal(Scaling().apply(image), GREY)
        np.testing.assert_array_equal(Scaling.suiting([image]).apply(image), GREY)
    for scaling, image in ((Scaling(), GREY * np.uint16(16)), (twelve, GREY), (twelve, GREY * np.uint16(257))):
        with pytest.raises(c.CbrError, match="the image is"):
            scaling.apply(image)


GOAL = c.cheque(seed=1)[1]


def painted(front, back):
    return np.where(GOAL[..., None], front, back).astype(np.uint8).squeeze()


SOFT = cv2.GaussianBlur(painted([0], [255]), (0, 0), 0.7)
VARIANTS = {
    "black on white": lambda: write(painted([0], [255])),
    "white on black": lambda: write(painted([255], [0])),
    "one bit": lambda: write(~GOAL),
    "labels": lambda: write(painted([1], [0])),
    "16-bit labels": lambda: write(GOAL.astype(np.uint16)),
    "float labels": lambda: write(GOAL.astype(np.float32), "x.tif"),
    "labels 1 and 2": lambda: write(painted([2], [1])),
    "red on white": lambda: write(painted([255, 0, 0], [255] * 3)),
    "dark red on black": lambda: write(painted([128, 0, 0], [0] * 3)),
    "palette": lambda: write(painted([204, 0, 0], [0] * 3), mode="P"),
    "dithered": lambda: write(painted([128, 0, 0], [0] * 3), mode="P"),
    "equally light": lambda: write(painted([255, 0, 0], [0, 130, 0])),
    "layer": lambda: write(painted([255, 0, 0, 255], [0] * 4)),
    "faint black layer": lambda: write(painted([0, 0, 0, 100], [0] * 4)),
    "soft layer": lambda: write(np.dstack([0 * SOFT, ~SOFT])),
    "soft brush": lambda: write(SOFT),
    "jpeg": lambda: write(painted([0], [255]), "x.jpg", quality=60),
    "red jpeg": lambda: write(painted([255, 0, 0], [255] * 3), "x.jpg", quality=85),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_every_way_of_painting_means_the_same(name):
    goal = c.load_goal(VARIANTS[name]())
    assert not np.ma.is_masked(goal)
    assert c.f_measure(goal, GOAL) >= (0.97 if "soft" in name or "jpeg" in name else 1)


@pytest.mark.parametrize("name", ["white on black", "red on white", "dark red on black", "labels", "layer"])
def test_masks_are_painted_as_the_goals_were(name):
    path = VARIANTS[name]()
    original = np.asarray(Image.open(path).convert("RGBA")).astype(int) * (
        [255, 255, 255, 1] if name == "labels" else 1
    )
    mask = np.asarray(Image.fromarray(c.load_goal(path).paint.apply(GOAL)).convert("RGBA"))
    np.testing.assert_array_equal(mask[..., 3], original[..., 3])
    np.testing.assert_array_equal(mask[mask[..., 3] > 0], original[mask[..., 3] > 0])


@pytest.mark.parametrize("form", ["grey", "jpeg", "clear"])
def test_strokes_leave_the_rest_unpainted(form):
    tones = np.full((100, 100), 128, np.uint8)
    tones[10:40, 10:90], tones[70:76, 10:50] = 0, 255  # the darker is the foreground though it covers more
    path = (
        write(np.dstack([tones, (tones != 128) * np.uint8(255)]))
        if form == "clear"
        else write(tones, f"x.{form.replace('grey', 'png')}")
    )
    goal = c.load_goal(path)
    assert (goal.mask == (tones == 128)).mean() > 0.995 and (goal.filled(False) == (tones == 0)).mean() > 0.995


def test_the_foreground_is_decided_once_and_can_be_overridden():
    paths = [write(painted([255], [0]), "a.png"), write(np.zeros((9, 9), np.uint8), "b.png")]
    assert [
        goal.sum()
        for goal in read_examples([write(c.cheque(seed=1)[0]), paths[0], write(GREY[:9, :9], "y.png"), paths[1]]).goals
    ] == [GOAL.sum(), 0]
    np.testing.assert_array_equal(c.load_goal("a.png", foreground="dark"), ~GOAL)


def test_mistaken_pairs_name_the_file_and_the_cause():
    write(c.cheque(seed=1)[0], "image.png"), write(~GOAL, "goal.png"), write(GOAL, "negative.png")
    (
        write(~GOAL[:99], "small.png"),
        write(GOAL | True, "blank.png"),
        write(GOAL * np.uint8(1) + (SOFT < 9), "labels.png"),
    )
    cases = {
        "image small": "small.png is 256x99, but its image image.png is 256x256",
        "image blank": "no foreground in blank.png",
        "image goal image negative": "opposite polarity: negative.png is mostly black",
        "goal image": "image.png is not a goal.*image first",
        "image goal image": "image.png has no goal",
    }
    for names, message in cases.items():
        with pytest.raises(c.CbrError, match=message):
            read_examples([f"{name}.png" for name in names.split()])


def test_a_two_tone_image_with_a_soft_goal_is_taken_for_a_swap():
    with pytest.raises(c.CbrError, match="seem to be swapped"):
        read_examples([write(~GOAL, "goal.png"), write(SOFT, "image.png")])


def test_a_third_colour_in_thin_strokes_is_not_taken_for_a_soft_edge():
    picture = np.full((64, 64, 3), 255, np.uint8)
    picture[::8], picture[1::8], picture[4::8] = [255, 0, 0], [255, 128, 128], [0, 0, 255]  # red, its edge, blue
    assert set(c.load_goal(write(picture)).paint.colours) == {(255,) * 4, (255, 0, 0, 255), (0, 0, 255, 255)}


def test_a_hot_pixel_does_not_flatten_the_scaling():
    dim = c.sample("gravel") * np.uint16(4)
    hot = dim.copy()
    hot[0, 0] = 65535
    assert Scaling.suiting([hot]).high == pytest.approx(Scaling.suiting([dim]).high, rel=0.05)


def test_the_f_measure_counts_only_painted_pixels():
    goal = np.ma.array([[1, 1, 1, 0, 0, 0, 1]], mask=[[0, 0, 0, 0, 0, 1, 1]], dtype=bool)
    assert c.f_measure(np.array([[1, 0, 0, 1, 0, 1, 1]], bool), goal) == pytest.approx(2 / (2 + 3))  # P 1/2, R 1/3
    assert c.f_measure(np.zeros((2, 2), bool), np.zeros((2, 2), bool)) == 1
