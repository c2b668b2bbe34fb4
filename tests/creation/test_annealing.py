"""The step rule alone, under a critic whose guesses are exact, so that the right creations are known."""

import numpy as np
import pytest

import cbrshell as c
from cbrshell.creation.annealing import NoiseCritic

CENTRES, SHARES, DEVIATION = np.array([[-2, -2, 0], [2, 2, 0], [2, -2, 1]]), np.array([0.5, 0.3, 0.2]), 0.3


class Mixture(NoiseCritic):
    inputs, span, tolerance, lowest_level, highest_level = 3, (-9.0, 9.0), 0.5, 0.01, 40.0

    def guess(self, noisy, level):
        variance = DEVIATION**2 + level**2
        logs = np.log(SHARES) - ((noisy[:, None] - CENTRES) ** 2).sum(2) / variance / 2
        weights = np.exp(logs - logs.max(1, keepdims=True))
        centres = weights @ CENTRES / weights.sum(1, keepdims=True)
        return (centres + (noisy - centres) * DEVIATION**2 / variance).astype(np.float32)

    def judge(self, rows):
        return np.ones((len(rows), 1), np.float32)


def nearest(made):
    return np.linalg.norm(np.asarray(made)[:, None] - CENTRES, axis=2).argmin(1)


def test_creations_have_the_shares_and_the_spread_of_the_critics_distribution():
    made = c.create(Mixture(), n=6000)
    np.testing.assert_allclose(np.bincount(nearest(made)) / len(made), SHARES, atol=0.03)
    np.testing.assert_allclose((made - CENTRES[nearest(made)]).std(0), DEVIATION, rtol=0.1)


def test_the_free_part_comes_into_keeping_with_the_fixed():
    made = c.create(Mixture(), n=300, start=[np.nan, 2.1, np.nan], free=[True, False, True])
    assert (made[:, 1] == np.float32(2.1)).all() and np.mean(nearest(made) == 1) > 0.97 and made[:, 2].std() > 0.2


def test_a_little_noise_mends_a_pattern_and_much_replaces_it():
    start = CENTRES[2] + [0, 0, 1.5]
    mended, replaced = (c.create(Mixture(), n=200, start=start, noise=noise) for noise in (None, 1))
    assert np.mean(nearest(mended) == 2) > 0.9 > 0.4 > np.mean(nearest(replaced) == 2) and mended[:, 2].mean() < 1.8


@pytest.mark.parametrize("taste", [lambda x: (x[:, 0] > 0) & (x[:, 1] < 0), lambda x: np.tanh(x[:, 0] - x[:, 1])])
def test_a_taste_with_or_without_a_slope_steers_in_a_few_tries(taste):
    made = c.create([taste, Mixture()], n=200, restarts=4)
    assert (nearest(made) == 2).all() and made[:, 2].std() > 0.2


def test_an_unfinished_or_impossible_creation_does_not_count_as_converged():
    for critics, steps in ((Mixture(), 5), ([Mixture(), lambda x: x[:, 0] > 5], 2000)):
        with pytest.warns(c.CbrWarning, match="3 of 3"):
            assert abs(c.create(critics, n=3, steps=steps, restarts=1)).max() < 4
