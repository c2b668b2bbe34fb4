"""Learning's kernels for many classes, against plain NumPy; and the classes' shares."""

import numpy as np
import pytest

import cbrshell as c
from cbrshell.cli.common import summary
from cbrshell.filters import trees
from cbrshell.filters.learning import kernels
from cbrshell.filters.learning.committee import Committee
from cbrshell.filters.learning.sampling.examples import checked_examples
from cbrshell.filters.learning.sampling.pool import draw_pool
from cbrshell.filters.learning.sampling.samples import Sample
from cbrshell.filters.trees import IMAGE
from cbrshell.filters.votes import softmax


@pytest.mark.parametrize("classes", [2, 5])
def test_the_cross_check_is_briers_score_of_each_halfs_smoothed_shares(classes):
    rng, bins = np.random.default_rng(classes), 4
    first, second, halves = (rng.integers(high, size=900).astype(np.uint8) for high in (bins, bins, 2))
    labels = np.where(rng.random(900) < 0.6, first % classes, rng.integers(classes, size=900)).astype(np.uint8)
    weights = rng.random(900, np.float32)
    totals, out = np.bincount(labels, weights), np.empty(3)
    kernels.cross_check(first, second, halves * np.uint8(classes) + labels, weights, bins, totals, out)

    counts = np.zeros((2, classes, bins, bins))
    np.add.at(counts, (halves, labels, first, second), weights)
    sharing = kernels.SPILL * (np.eye(bins, k=1) + np.eye(bins, k=-1))
    sharing += np.diag(1 - sharing.sum(1))
    smooth = sharing @ counts @ sharing + (kernels.PRIOR * totals.min() * totals / totals.sum())[:, None, None]
    chances = (smooth / smooth.sum(1, keepdims=True))[1 - halves, :, first, second]
    found = np.where(chances[:, 1:].max(1) > kernels.MARKED, 1 + chances[:, 1:].argmax(1), 0)
    error = weights @ ((chances - np.eye(classes)[labels]) ** 2).sum(1) / 2
    hits, false_alarms = (weights[(found > 0) & chosen].sum() for chosen in (found == labels, found != labels))
    np.testing.assert_allclose(out, [hits, false_alarms, error], rtol=1e-5)


def test_a_committee_finds_the_probabilities_of_overlapping_classes():
    means, shares, rng = np.array([128, 100, 150]), np.array([0.6, 0.1, 0.3]), np.random.default_rng(0)
    labels = rng.choice(3, (128, 256), p=shares)
    examples = checked_examples([np.rint(rng.normal(means[labels], 15)).astype(np.uint8)], [labels])
    pool = draw_pool(examples, np.ones(2), 2, 0, (0,))
    committee = Committee.fit([(IMAGE, IMAGE)], pool, Sample(np.arange(labels.size), pool.labels, pool.weights))
    bayes = shares[:, None] * np.exp(-((pool.values([IMAGE])[0] - means[:, None]) ** 2) / (2 * 15**2))
    assert abs(softmax(committee.log_odds(pool)) - bayes / bayes.sum(0)).mean() < 0.025


def test_equal_strokes_of_a_rare_class_do_not_make_it_seem_common():
    """Two Gaussians two deviations apart. Cutting them midway, as equal strokes suggest, marks five times too much."""
    rng = np.random.default_rng(0)
    truth = rng.random((256, 256)) < 0.04
    image = rng.normal(110 + 30 * truth, 15).astype(np.uint8)
    is_painted = rng.random(truth.shape) < np.where(truth, 0.5, 0.02)
    one = c.evolve(image, np.ma.array(truth, mask=~is_painted), generations=0, vary=0)
    assert 0.3 < one(image).mean() / truth.mean() < 2


def test_only_goals_that_hide_their_edges_are_strokes():
    truth = np.zeros((64, 64), bool)
    truth[20:40, 10:30] = True
    corner, dabs = np.ones((2, 64, 64), bool)
    corner[:48, :24] = dabs[28:31, 14:26] = dabs[50:53] = False
    outline = c.dilate(truth, 3) & ~truth
    found = [
        checked_examples([truth], [np.ma.array(truth, mask=mask)]).are_strokes
        for mask in (False, corner, outline, dabs)
    ]
    assert found == [False, False, False, True]


def test_no_f_measure_is_claimed_from_strokes(page, single):
    image, goal = page
    inner = (c.erode(goal, 3) | c.erode(~goal, 7)) & (np.arange(goal.shape[1]) % 20 < 4)
    one = c.evolve(image, np.ma.array(goal, mask=~inner), generations=1, population=8)
    assert "measure" in summary(single) + repr(single) and "measure" not in summary(one) + repr(one)


def test_a_starting_population_may_hold_colour_that_the_images_lack(page, single):
    hues = [(("redness", 0, IMAGE), ("channel", 2, IMAGE)), (IMAGE, ("channel", 3, IMAGE))]
    one = c.evolve(*page, start=single.changed(population=hues), generations=1, population=8)
    assert not trees.channels_in(*trees.members(one.population))


def test_a_class_that_seems_to_vanish_keeps_some_of_its_strokes():
    """The strokes are on all the dark pixels that there are, so the unpainted ones suggest that it has no share."""
    rng = np.random.default_rng(0)
    truth = rng.random((256, 256)) < 0.004
    image = rng.normal(140 - 25 * truth, 15).astype(np.uint8)
    one = c.evolve(image, np.ma.array(truth, mask=~truth & (rng.random(truth.shape) > 0.004)), generations=0, vary=0)
    assert 0.3 < one(image)[truth].mean() < 0.7
