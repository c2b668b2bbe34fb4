import numpy as np
import pytest

import cbrshell as c
from cbrshell.filters.learning.sampling.augmentation import with_bleed_through
from cbrshell.filters.learning.sampling.examples import checked_examples
from cbrshell.filters.learning.sampling.montage import draw_montage
from cbrshell.filters.learning.sampling.pool import draw_pool
from cbrshell.filters.trees import IMAGE
from tests.filters.shared import noise


def lopsided_pool():
    """Of four cells, one holds all the foreground, and is viewed most."""
    goal = np.zeros((128, 512), bool)
    goal[:, :128] = c.uniform(128, 128) < 0.4
    examples = checked_examples([noise(128, 512)], [goal])
    return draw_pool(examples, examples.interest(), 32, 0, (0,)), goal


def test_a_pools_weights_undo_the_favour_shown_to_foreground():
    pool, goal = lopsided_pool()
    assert pool.labels.mean() > 2 * goal.mean()
    assert np.average(pool.labels, weights=pool.weights) == pytest.approx(goal.mean(), rel=0.05)


def test_a_montages_pixels_are_the_pools():
    pool, _ = lopsided_pool()
    montage = draw_montage(pool, pool.weights, np.random.default_rng(0))
    tree = ("blur", 5, IMAGE)
    np.testing.assert_array_equal(montage.results([tree])[0][montage.spots], pool.values([tree])[0][montage.pool_spots])


def test_bleed_through_is_a_faint_copy_of_the_fault():
    fault = np.zeros((64, 64), bool)
    fault[28:36] = True
    paper, donor = np.full((64, 64), 200, np.uint8), np.where(fault, 50, 200).astype(np.uint8)
    shown = with_bleed_through(paper, donor, fault, np.random.default_rng(0))
    assert 110 < shown[32, 32] < 185
    np.testing.assert_array_equal(shown[:12], paper[:12])
