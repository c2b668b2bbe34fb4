import numpy as np
import pytest

import cbrshell as c
from tests.helpers import cli


def steps(image, axis):
    """The mean difference between each row or column and the one before it, round the edge too."""
    values = np.asarray(image, float)
    return abs(values - np.roll(values, 1, axis)).mean(tuple(other for other in range(values.ndim) if other != axis))


@pytest.mark.parametrize("name", ["brick", "grass", "gravel"])
def test_a_texture_is_sharp_seamless_and_in_the_examples_tones(name):
    example = c.sample(name)
    made = c.texture(example, (301, 197))
    assert made.shape == (197, 301)
    levels = [5, 25, 50, 75, 95]
    np.testing.assert_allclose(np.percentile(made, levels), np.percentile(example, levels), atol=8)
    for axis in (0, 1):
        assert steps(made, axis).mean() == pytest.approx(steps(example, axis)[1:].mean(), rel=0.15)
        assert steps(made, axis)[0] <= steps(made, axis)[1:].max() * 1.1


def test_colour_keeps_its_cast_and_several_examples_all_appear():
    red, green = (
        np.dstack([c.sample("gravel")[:96, :96] * share for share in tint]).astype(np.uint8)
        for tint in ([1, 0.5, 0.3], [0.4, 1, 0.4])
    )
    np.testing.assert_allclose(c.texture(red, 128).mean((0, 1)), red.mean((0, 1)), atol=3)
    both = c.texture([red, green], 256)
    assert 0.25 < (both[..., 0] > both[..., 1]).mean() < 0.75


def test_a_seed_gives_the_same_bytes_on_any_number_of_cores(monkeypatch):
    first = c.texture(c.sample("grass"), 200, seed=5)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    np.testing.assert_array_equal(first, c.texture(c.sample("grass"), 200, seed=5))
    assert not np.array_equal(first, c.texture(c.sample("grass"), 200, seed=6))


def test_odd_examples_and_sizes():
    assert (c.texture(np.full((40, 40), 93, np.uint8), 50) == 93).all()
    stripes = np.tile(np.repeat(np.uint8([20, 220]), 4), (64, 8))
    np.testing.assert_array_equal(c.texture(stripes, (96, 50)), np.tile(stripes[:50, :8], 12))
    for size in ((1, 1), (5, 3), (300, 1)):
        assert c.texture(c.sample("grass")[:8, :8], size).shape == size[::-1]
    for example, size, message in ((stripes[:3, :3], 9, "at least 8 pixels"), (stripes, 30_000, "number of pixels")):
        with pytest.raises(c.CbrError, match=message):
            c.texture(example, size)


@pytest.mark.parametrize("window", [np.s_[90:150, 80:160], np.s_[:30, 220:]])
@pytest.mark.parametrize("gain", [np.uint8(1), np.uint16(16)])
def test_filling_changes_only_the_hole_and_ignores_what_was_in_it(window, gain):
    photo, hole = c.sample("gravel") * gain, np.zeros((256, 256), bool)
    hole[window] = True
    filled = c.fill_hole(np.where(hole, 255 * gain, photo), hole)
    np.testing.assert_array_equal(filled[~hole], photo[~hole])
    assert filled[hole].mean() == pytest.approx(photo.mean(), rel=0.15) and filled[hole].std() > 0.7 * photo.std()


def test_making_an_image_tile_removes_the_seam_and_keeps_the_middle():
    photo = c.sample("gravel")
    made = c.make_tileable(photo)
    np.testing.assert_array_equal(made[25:-25, 25:-25], photo[25:-25, 25:-25])
    for axis in (0, 1):
        assert (
            steps(photo, axis)[0] > 2 * steps(photo, axis).mean()
            and steps(made, axis)[0] < 1.3 * steps(photo, axis).mean()
        )


@pytest.mark.parametrize(
    "critic", [lambda x: 0.2 * (220 - x), c.custom_critic(lambda x: x.mean(1) / 2, 16, np.ones_like)]
)
def test_a_critic_of_the_users_own_has_its_say(critic):
    assert c.texture(c.sample("grass"), 96, [critic]).mean() > c.sample("grass").mean() + 10


def test_the_command_line_reuses_a_saved_critic_and_fills_holes():
    c.save_image(c.sample("grass"), "in.png")
    cli("texture", "in.png", "-o", "a.png", "--size", "90x50", "--save-critic", "critic.json")
    cli("texture", "critic.json", "-o", "b.png", "--size", "90x50")
    np.testing.assert_array_equal(c.load_image("a.png"), c.load_image("b.png"))
    hole = np.pad(np.ones((40, 40), bool), 108)
    c.save_image(hole, "hole.png")
    cli("texture", "in.png", "--fill", "hole.png", "-o", "c.png")
    changed = c.load_image("c.png") != c.sample("grass")
    assert changed[hole].mean() > 0.5 and not changed[~hole].any()
    assert "would be overwritten" in cli("texture", "in.png", "-o", "in.png", status=1).stderr


@pytest.mark.parametrize("channels", [1, 3])
def test_inpainting_keeps_alpha_from_python_and_from_the_command_line(channels):
    grey, hole = c.sample("gravel")[:64, :64], np.pad(np.ones((16, 16), bool), 24)
    c.save(np.dstack([grey] * channels + [grey.T]), "in.png"), c.save(hole, "hole.png")
    cli("texture", "in.png", "--fill", "hole.png", "-o", "out.png")
    photograph = c.load_image("in.png", alpha=True)
    for made in (c.fill_hole(photograph, hole), c.load_image("out.png", alpha=True), c.make_tileable(photograph)):
        assert made.shape == (64, 64, channels + 1) and (made[..., -1] == grey.T).all() and (made[..., 0] != grey).any()
