import runpy

import numpy as np
import pytest

import cbrshell as c
from cbrshell.filters import trees
from cbrshell.filters.applying import election
from cbrshell.filters.applying.resampling import enlarged
from cbrshell.filters.learning.training.architecture import as_blocks, as_inputs, folded, quantised
from cbrshell.filters.learning.training.teaching import with_net
from cbrshell.filters.net import unet
from cbrshell.filters.net.features import features_of
from cbrshell.filters.net.saved_net import FilterNet
from cbrshell.jobs.checkpoints import fingerprint
from cbrshell.support.lazy import cv2
from tests.filters.shared import DISC, noise, random_net, random_stack
from tests.helpers import hy

KINDS = [("grey", 2, ()), ("colour", 3, (3,)), ([2, 5], 6, (5,))]


def scene(*shape):
    """Detail at every scale, so that each level of a net has something to see."""
    octaves = [cv2.resize(noise(side, side, *shape[2:]), shape[1::-1]) for side in (4, 16, 64)]
    return ((np.sum(octaves, axis=0) + noise(*shape)) // 4).astype(np.uint8)


def filter_of(net, **options):
    leaf = trees.channel(net.channels[0]) if net.channels else trees.IMAGE
    matrices = [c.Filter([(leaf, leaf, c.derive_matrix(noise(9, 9), noise(9, 9), noise(9, 9) > 99))]).matrices[0]]
    lookups = c.Filter([(("blur", 9, leaf), leaf, *matrices * (net.classes - 1))]).lookups
    return c.Filter(with_net(lookups), nets=[net], **options)


@pytest.mark.parametrize(("reading", "classes", "channels"), KINDS)
def test_the_whole_numbers_give_what_was_trained(reading, classes, channels):
    stack, image = random_stack(reading, classes), scene(96, 96, *channels)
    trained = stack.forward(as_inputs(features_of(image, reading)[None]), np.zeros((1, 0), np.float32))
    net = quantised(stack.blocks(stack.weights), reading, classes)
    found = (folded(np.dstack(net(image))[None]) - 128.0) / 8
    assert abs(found - trained).mean() < 0.04 * trained.std()
    again = quantised(as_blocks(net), reading, classes)
    np.testing.assert_array_equal(again(image), net(image))


@pytest.mark.parametrize(("reading", "classes", "channels"), KINDS)
@pytest.mark.parametrize("size", [(1, 1), (33, 250), (150, 31)])
def test_the_kernel_gives_the_bits_of_plain_numpy(reading, classes, channels, size, monkeypatch):
    net, image = random_net(reading, classes), noise(*size, *channels)
    compiled = net(image)
    monkeypatch.setattr(unet, "convolved", unet.convolved_in_numpy)
    np.testing.assert_array_equal(compiled, net(image))


def test_no_pixel_beyond_the_reach_counts():
    net, image = random_net("grey", 2), scene(32, 640)
    before, farthest = net(image)[0], 0
    for column in range(300, 332, 3):
        changed = image.copy()
        changed[:, :column] = 255 * (noise(32, column) > 128)
        farthest = max(farthest, np.flatnonzero((net(changed)[0] != before).any(0)).max() - column + 1)
    assert 100 < farthest <= unet.REACH


@pytest.mark.parametrize("shrink", [1, 1.3])
def test_tiles_give_the_pixels_of_the_whole(shrink, monkeypatch):
    one, image = filter_of(random_net("grey", 3), shrink=shrink), scene(60, 2400)
    whole = one.scores(image), one.scores(image.T)
    for name, side in (("NET_TILE", 1), ("TILE", 150), ("BAND", 5000)):
        monkeypatch.setattr(election, name, side)
    np.testing.assert_array_equal(one.scores(image), whole[0])
    np.testing.assert_array_equal(one.scores(image.T), whole[1])


@pytest.mark.parametrize(("reading", "classes", "channels"), KINDS)
@pytest.mark.parametrize("shrink", [1, 3])
def test_it_is_saved_and_exported_with_the_same_pixels(reading, classes, channels, shrink):
    one, image = filter_of(random_net(reading, classes), shrink=shrink), scene(101, 130, *channels)
    c.save(one, "f.json"), c.export_filter(one, "exported.py")
    assert len(np.unique(one(image))) > 1
    np.testing.assert_array_equal(c.load("f.json").scores(image), one.scores(image))
    np.testing.assert_array_equal(runpy.run_path("exported.py")["apply"](image), one(image))


def test_its_program_gives_the_same_pixels_and_the_same_filter():
    c.save(filter_of(random_net("colour", 4), shrink=2), "f.json"), c.save(scene(70, 90, 3), "in.png")
    code = """(setv trained (load "f.json")  image (load-image "in.png")  form (source trained))
              (setv again (make-filter (hy.eval `(fn [image] ~form))))
              (print (np.array-equal (hy.eval form) (trained image)) (np.array-equal (scores again image) (scores trained image)))"""
    assert hy(code) == "True True"


def test_fused_filters_keep_each_its_own_net_and_a_net_that_is_not_read_is_dropped():
    first, second = (filter_of(random_net("grey", 2, seed)) for seed in (1, 2))
    image, fused = scene(64, 64), c.fuse(first, second, first)
    assert len(fused.nets) == 2
    kept = fused.changed(lookups=[fused.lookups[2]])
    assert fingerprint(kept.nets) == fingerprint(second.nets)
    np.testing.assert_array_equal(kept.operands(image)[0][0], c.net_score(second, image))
    np.testing.assert_array_equal(c.net_score(fused, image, 2), c.net_score(second, image))
    with pytest.raises(c.CbrError, match="different scales"):
        c.fuse(first, second.changed(shrink=2))


def test_the_nets_lookups_add_its_share_of_its_log_odds():
    net, image = random_net("grey", 4), scene(64, 64)
    one = filter_of(net)
    without = one.changed(lookups=one.lookups[2:])  # alone, its weight is no longer shared among three
    found, rest = (np.moveaxis(each.tiled(image, np.dstack), 2, 0) / 256 for each in (one, without))
    np.testing.assert_allclose(found, 0.65 * (np.array(net(image)) - 128.0) / 8 + rest / 3, atol=0.02)


def test_classes_are_renumbered():
    net, image = random_net("grey", 4), scene(40, 40)
    np.testing.assert_array_equal(net.with_classes([3, 1])(image), net(image)[::-2])


def test_a_faulty_net_is_refused():
    layers = random_net("grey", 2).layers
    heavy = [(np.full_like(layers[0][0], 127), np.full(16, 2**24), 3), *layers[1:]]
    for arguments, cause in (
        (("grey", 2, layers[1:]), "15 layers"),
        (("colour", 2, layers), "shape"),
        (("grey", 2, heavy), "added exactly"),
    ):
        with pytest.raises(c.CbrError, match=cause):
            FilterNet(*arguments)
    with pytest.raises(c.CbrError, match="reads score 1"):
        c.Filter([(trees.net_score(1), trees.IMAGE, c.derive_matrix(DISC, DISC, DISC))])


@pytest.mark.parametrize("factor", [2, 3, 8])
def test_votes_are_enlarged_as_opencv_interpolates(factor):
    votes = c.normal(9, 14, deviation=3000).astype(np.int16)
    wanted = cv2.resize(votes.astype(np.float32), None, fx=factor, fy=factor)
    found = enlarged(votes, factor, range(3, 9 * factor), range(14 * factor))
    np.testing.assert_allclose(found, wanted[3:], atol=1.01 if factor != 3 else 70)
