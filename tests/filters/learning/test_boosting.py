import numpy as np
import pytest

import cbrshell as c
from cbrshell.filters.learning import boosting, repertoire
from cbrshell.filters.learning.boosting import Boosting, survey
from cbrshell.filters.learning.committee import Committee
from cbrshell.filters.learning.evolution import Evolution
from cbrshell.filters.learning.fitness import default_fitness
from cbrshell.filters.learning.fitting.estimate import estimate, plain_views
from cbrshell.filters.learning.fitting.final_fit import best_threshold, prepare_final_fit
from cbrshell.filters.learning.sampling.examples import HELD_OUT, checked_examples
from cbrshell.filters.trees import IMAGE

SHARP = (IMAGE, IMAGE)
BLIND = (("box-blur", 75, IMAGE),) * 2


@pytest.fixture(autouse=True)
def small_pools(monkeypatch):
    monkeypatch.setattr(boosting, "POOL_VIEWS", 4)
    monkeypatch.setattr("cbrshell.filters.learning.fitting.final_fit.POOL_VIEWS", 4)


def speckle(shape=(128, 128)):
    """Dark pixels on light, which are the foreground."""
    goal = c.uniform(*shape) < 0.2
    return np.where(goal, 40, 200).astype(np.uint8), goal


def schedule(image, goal, pairs, lookups):
    return Boosting(checked_examples([image], [goal]), pairs, lookups, vary=0, seed=0)


def test_an_incumbent_keeps_its_place_unless_it_is_beaten():
    image, goal = speckle()
    for incumbent, challenger in ((SHARP, BLIND), (BLIND, SHARP)):
        assert schedule(image, goal, [incumbent], 1).round_at(0).settle([challenger], default_fitness) == [SHARP]


def test_a_round_attends_to_what_the_other_lookups_miss_and_never_to_held_out_pixels():
    image, goal = speckle()
    image[goal & (c.uniform(128, 128) < 0.1)] = 200  # foreground that no threshold can find
    task = schedule(image, goal, [SHARP], 2).round_at(0).task
    is_dark, is_held_out = task.pool.values([IMAGE])[0] == 40, task.pool.parts == HELD_OUT
    usable = (task.pool.labels == 1) & ~is_held_out
    assert task.needs[usable & ~is_dark].mean() > 5 * task.needs[usable & is_dark].mean()
    assert is_held_out.any() and not task.chances[is_held_out].any()


def test_a_survey_finds_the_cell_in_which_the_filter_errs():
    image, goal = speckle((128, 384))
    image[:, 256:] = 200
    below_128 = np.broadcast_to(np.arange(256) < 128, (1, 2, 256)).astype(np.uint8)
    threshold = Committee([SHARP], below_128, np.array([[[[-5.0, 0], [0, 5]]]]), np.zeros(1))
    trouble = survey(checked_examples([image], [goal]), threshold, np.zeros(3), (0,))
    assert trouble[:2].tolist() == [0, 0]
    assert trouble[2] ** 2 == pytest.approx(0.8 * goal[:, 256:].sum(), rel=0.1)  # a fifth is held out


def test_the_estimate_comes_from_pixels_that_its_fit_never_saw():
    """The held-out foreground has a grey of its own, which the filter learns but its trial fit cannot."""
    image, goal = speckle()
    is_held_out = checked_examples([image], [goal]).parts(0, *np.indices(goal.shape)) == HELD_OUT
    image[~goal], image[goal & is_held_out] = 120, 250
    boosting = schedule(image, goal, [], 1)
    lookups, trial = prepare_final_fit(boosting, 1, None).fit([SHARP])
    assert c.f_measure(c.Filter(lookups)(image), goal) == 1
    assert estimate(c.Filter(trial), plain_views(boosting.examples, 0), 1)["recall"] == 0


def test_the_threshold_lies_in_the_gap_and_leans_to_marking_unless_the_user_has_a_fitness():
    log_odds = np.array([-3, -1, 2, 4.0])
    pixels = log_odds, log_odds > 0, np.ones(4, np.float32)
    exact = best_threshold(*pixels, lambda score: score.f_measure)
    assert exact == pytest.approx(0.5, abs=0.05)
    assert -1 < best_threshold(*pixels, None) < exact


def test_making_the_job_checks_its_input_but_draws_no_pool(monkeypatch):
    for module in (boosting, repertoire):
        monkeypatch.setattr(module, "draw_pool", lambda *_: pytest.fail("the constructor did work"))
    image, goal = speckle()
    Evolution(np.dstack([image] * 3), goal)
    for wrong_goal, options, cause in (
        (goal & False, {}, "any foreground"),
        (goal | True, {}, "any background"),
        (goal, {"operations": ["blurr"]}, "did you mean blur"),
        (goal, {"operations": ["redness"]}, "needs a colour image"),
    ):
        with pytest.raises(c.CbrError, match=cause):
            Evolution(image, wrong_goal, **options)
