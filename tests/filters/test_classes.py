"""Filters of more than two classes."""

import runpy
import sys

import numpy as np
import pytest

import cbrshell as c
from cbrshell.filters.matrix import Matrix
from cbrshell.filters.trees import IMAGE
from cbrshell.images.goals import with_paint
from cbrshell.images.paint import Paint
from tests.filters.shared import X, Y, noise
from tests.helpers import hy

COLOURS = [(255, 255, 255, 255), (200, 0, 0, 255), (0, 0, 200, 255), (0, 160, 0, 255)]
NAMES = ["resin", "dark 'pores'\n", "bright", 'rough"""']


def phases(seed):
    """Blocks of four classes, of which the last has the background's mean and differs only in its roughness."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(4, size=(6, 6)).repeat(32, 0).repeat(32, 1)
    image = np.array([120, 40, 210, 120])[labels] + rng.normal(size=labels.shape) * np.array([3, 3, 3, 25])[labels]
    return image.clip(0, 255).astype(np.uint8), labels


@pytest.fixture(scope="module")
def learned():
    return c.learn(*phases(0), lookups=2, generations=16, population=16, paint=Paint(COLOURS, NAMES), seed=0)


@pytest.fixture
def arbitrary():
    """Two lookups with random matrices for three classes."""
    matrices = [Matrix(noise(256, 256)) for _ in range(6)]
    lookups = [(IMAGE, ("blur", 5, IMAGE), *matrices[:3]), (("edges", 3, IMAGE), IMAGE, *matrices[3:])]
    return c.Filter(lookups, paint=Paint(COLOURS, NAMES))


def test_every_class_is_learned_and_estimated(learned):
    image, labels = phases(1)
    found = learned(image)
    assert found.dtype == np.uint8 and min(c.f_measure(found, labels, label) for label in (1, 2, 3)) > 0.9
    assert np.mean(learned.expected["classes"]) == pytest.approx(learned.expected["f-measure"], abs=1e-3)
    assert c.f_measure(found, labels, "bright") == c.f_measure(found, labels, 2)


def test_the_label_is_the_class_with_the_most_votes_and_the_highest_score(arbitrary, monkeypatch):
    image = noise(70, 90)
    sums = np.zeros((4, 70, 90))
    for lookup, (first, second) in zip(arbitrary.lookups, arbitrary.operands(image), strict=True):
        sums[1:] += [matrix.votes(2)[first, second] for matrix in lookup.matrices]
    monkeypatch.setattr("cbrshell.filters.applying.election.TILE", 30)
    np.testing.assert_array_equal(arbitrary(image), sums.argmax(0))
    odds = np.moveaxis(np.exp(sums / 256), 0, -1)
    np.testing.assert_allclose(c.scores(arbitrary, image), odds / odds.sum(2, keepdims=True), atol=1e-6)
    np.testing.assert_array_equal(arbitrary(image, 0.8) > 0, odds[..., 1:].max(2) > 4)


def test_the_mean_f_measure_is_over_painted_pixels_and_the_classes_that_occur():
    goal = np.ma.array([[0, 1, 1, 3, 3, 2]], mask=[[0, 0, 0, 0, 0, 1]])
    assert c.f_measure(np.array([[1, 1, 1, 3, 0, 2]]), goal) == pytest.approx((4 / 5 + 2 / 3) / 2)


def test_a_class_may_be_absent_from_some_images_or_from_all():
    image, labels = phases(0)
    without = [np.where(labels == label, 0, labels) for label in (1, 2)]
    images = [np.where(labels == label, 120, image).astype(np.uint8) for label in (1, 2)]
    options = {"lookups": 2, "generations": 16, "population": 16}
    assert c.f_measure(c.learn(images, without, **options)(image), labels) > 0.8
    assert not (c.learn(images[1], without[1], **options)(image) == 2).any()


def test_goals_that_number_their_classes_differently_are_matched_by_their_paint():
    image, labels = phases(0)
    order = [0, 3, 1, 2]
    other = with_paint(np.argsort(order)[labels].astype(np.uint8), Paint([COLOURS[label] for label in order]))
    goals = [with_paint(labels.astype(np.uint8), Paint(COLOURS)), other]
    assert c.f_measure(c.learn([image, image], goals, lookups=2, generations=16, population=16)(image), other) > 0.9


def test_saving_source_and_export_give_the_same_labels(arbitrary, monkeypatch):
    image = noise(40, 50)
    c.save(arbitrary, "f.json"), c.save(image, "in.png"), c.export_filter(arbitrary, "f.py")
    assert c.load("f.json").paint.names == NAMES
    code = (
        '(setv f (load "f.json") image (load-image "in.png")) (print (np.array-equal (hy.eval (source f)) (f image)))'
    )
    assert hy(code) == "True"
    monkeypatch.setattr(sys, "argv", ["f.py", "in.png", "out.png"])
    module = runpy.run_path("f.py", run_name="__main__")
    assert module["CLASSES"] == NAMES
    np.testing.assert_array_equal(c.load_image("out.png"), np.array(COLOURS)[arbitrary(image), :3])


def test_rules_diagnoses_and_thresholds_are_for_each_class(learned):
    text = str(c.rules(learned, 1))
    assert all(f"then {name}" in text or f"then not {name}" in text for name in NAMES[1:])
    assert len(c.diagnose(learned)) == 6
    matrices = [Matrix(X + 0 * Y < 80), Matrix(X + 0 * Y > 170), Matrix(np.zeros((256, 256), bool))]
    bright = c.as_threshold(c.Filter([(IMAGE, IMAGE, *matrices)], paint=learned.paint), label="bright")
    image = noise(20, 20)
    np.testing.assert_array_equal(bright(image), image > 170)
    assert bright.paint.names == ["resin", "bright"]


def test_fusing_matches_classes_by_name_and_refuses_others(arbitrary):
    order, image = [0, 2, 3, 1], noise(30, 30)
    lookups = [(*one.pair, *(one.matrices[label - 1] for label in order[1:])) for one in arbitrary.lookups]
    shuffled = c.Filter(lookups, paint=Paint(COLOURS, [NAMES[label] for label in order]))
    np.testing.assert_array_equal(c.fuse(arbitrary, shuffled)(image), arbitrary(image))
    for other in (arbitrary.changed(paint=Paint(COLOURS, list("abcd"))), c.as_threshold(arbitrary, force=True)):
        with pytest.raises(c.CbrError, match="different classes"):
            c.fuse(arbitrary, other)


def test_adapting_moves_every_class(learned):
    image, labels = phases(1)
    assert (
        c.f_measure(learned(~image), labels) < 0.5 < c.f_measure(c.map_rules(learned, image, c.invert)(~image), labels)
    )
    dim = c.relight(image, 0.4)
    assert c.f_measure(c.shift(learned, image, dim)(dim), labels) > max(0.8, c.f_measure(learned(dim), labels))


@pytest.mark.parametrize("options", [{"search": "ga"}, {"approximate": "unit-rbf", "population": 4}])
def test_the_other_searches_take_many_classes(options):
    image, labels = phases(0)
    labels[labels == 3] = 0
    assert c.f_measure(c.evolve(image, labels, generations=1, vary=0, **options)(image), labels) > 0.8


@pytest.mark.parametrize(("change", "cause"), [(40, "classes from 0 to 31"), (0.5, "classes from"), (1, "background")])
def test_labels_that_cannot_be_learned_are_refused(change, cause):
    image, labels = phases(0)
    with pytest.raises(c.CbrError, match=cause):
        c.learn(image, labels + change)


def test_renumbering_the_classes_only_renumbers_the_filter():
    image, labels = phases(0)
    labels[:3], order = 1, np.array([0, 3, 1, 2])  # so that no two have the same area
    labels[-1] = 2
    one, other = (c.evolve(image, goal, generations=2, population=8, seed=0) for goal in (labels, order[labels]))
    np.testing.assert_allclose(one.scores(image), other.scores(image)[..., order], atol=1e-6)
