"""Images of other channels than grey or RGB, and of other scales in each."""

import runpy
import sys

import numpy as np
import pytest
import tifffile

import cbrshell as c
from cbrshell.filters import trees
from cbrshell.filters.learning.evolution import Evolution
from cbrshell.images.scaling import Scaling
from tests.filters.shared import X, Y, noise
from tests.helpers import cli, hy

QUICK = {"generations": 8, "population": 12, "seed": 0}


def spots(seed):
    return np.random.default_rng(seed).random((12, 12)).repeat(12, 0).repeat(12, 1) < 0.25


def faint_in_last(seed, channels=5):
    """Loud noise in every channel but the last, which uses a three-hundredth of the range."""
    rng, goal = np.random.default_rng(seed + 100), spots(seed)
    image = rng.integers(60_000, size=(*goal.shape, channels))
    image[..., -1] = 300 + 120 * goal + rng.normal(0, 12, goal.shape)
    return image.astype(np.uint16), goal


@pytest.mark.parametrize(("channels", "dtype"), [(2, "u2"), (3, ">u2"), (4, ">f4"), (16, "i4")])
def test_a_faint_last_channel_is_found_and_no_other_is_read(channels, dtype):
    (image, goal), (unseen, truth) = faint_in_last(0, channels), faint_in_last(1, channels)
    one = c.evolve(image.astype(dtype), goal, **QUICK)
    assert c.f_measure(one(unseen.astype(dtype)), truth) > 0.95
    assert trees.channels_in(*one.trees) == [channels]


def test_a_five_channel_file_goes_through_every_interface(monkeypatch):
    image, goal = faint_in_last(0)
    metadata = {"axes": "CYX", "Channel": {"Name": ["a", "b", "c", "d", "Cy5"]}}
    tifffile.imwrite("in.ome.tif", np.moveaxis(image, 2, 0), metadata=metadata), c.save(goal, "goal.png")
    assert "channel 5 (Cy5)" in cli("learn", "in.ome.tif", "goal.png", "-o", "f.json", "--generations", 8).stdout
    one = c.load("f.json")
    assert "(channel image 5)" in c.source(one) and c.f_measure(one(image), goal) > 0.95
    code = '(setv f (load "f.json") image (load-image "in.ome.tif")) (print (np.array-equal (hy.eval (source f)) (f image)))'
    assert hy(code) == "True"
    c.export_filter(one, "f.py")
    monkeypatch.setattr(sys, "argv", ["f.py", "in.ome.tif", "out.png"])
    runpy.run_path("f.py", run_name="__main__")
    np.testing.assert_array_equal(c.load_image("out.png") == 0, one(image))
    for other, cause in ((image[..., :4], "5 channels, but the image has 4"), (image[..., 0], "is grey")):
        with pytest.raises(c.CbrError, match=cause):
            one(other)


def test_channels_that_tell_only_together_are_both_read():
    goal, stain = spots(0), spots(1) ^ spots(2) ^ spots(3)
    image = np.dstack([60 + 120 * stain, noise(*goal.shape), noise(*goal.shape), 60 + 120 * (stain ^ goal)])
    assert trees.channels_in(*Evolution(image.astype(np.uint8), goal)._repertoire.inputs) == [1, 4]


def test_a_grey_image_among_colour_ones_does_not_drop_the_colour():
    goal = spots(0)
    same_grey = np.where(goal[..., None], (200, 100, 100), (100, 151, 100)).astype(np.uint8)
    blank = np.full(goal.shape, 130, np.uint8)
    assert c.f_measure(c.evolve([blank, same_grey], [blank == 0, goal], **QUICK)(same_grey), goal) > 0.95


def test_images_of_other_channels_are_refused(single):
    with pytest.raises(c.CbrError, match="image 1 has 2 channel.* image 2 has 3"):
        c.evolve([noise(20, 20, 2), noise(20, 20, 3)], [np.eye(20)] * 2)
    with pytest.raises(c.CbrError, match="grey or colour image, but the image has 2"):
        single(noise(20, 20, 2))
    with pytest.raises(c.CbrError, match="at most 16 channels"):
        single(noise(20, 20, 17))


def test_a_program_reads_the_channel_that_it_names():
    image = noise(30, 30, 6)
    one = c.make_filter(lambda image: c.lookup(c.channel(image, 6), c.channel(image, 2), X > Y))
    np.testing.assert_array_equal(one(image), image[..., 5] > image[..., 1])


def test_a_photographs_channels_share_one_scaling_and_a_microscopes_do_not():
    photograph = noise(50, 50, 3) * np.array([16, 14, 12], np.uint16)
    assert np.ndim(Scaling.suiting_each_channel([photograph]).high) == 0
    stains = noise(50, 50, 3) * np.array([16, 1, 200], np.uint16)
    assert (np.ptp(Scaling.suiting_each_channel([stains]).apply(stains), axis=(0, 1)) > 190).all()


def test_signed_counts_have_one_scale_whether_or_not_any_is_negative():
    counts = np.arange(-20, 980, dtype=np.int16).reshape(10, 100)
    for examples in ([counts], [counts[1:]], [counts, counts[1:]]):
        scaling = Scaling.suiting_each_channel([c.relight(one) for one in examples])
        np.testing.assert_array_equal(scaling.apply(counts[1:]), scaling.apply(counts)[1:])
