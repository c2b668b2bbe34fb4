import numpy as np
import pytest

import cbrshell as c
from cbrshell.errors import CbrWarning
from cbrshell.filters import trees
from cbrshell.filters.learning.fitness import Scorer
from cbrshell.filters.learning.sampling.samples import Sample
from cbrshell.jobs.checkpoints import fingerprint
from tests.helpers import cli, hy

QUICK = {"lookups": 3, "generations": 24, "population": 24}


def score(one, pair):
    return c.f_measure(one(pair[0]), pair[1])


def test_filters_generalise_and_know_how_well(page, single, committee, unseen):
    image, goal = unseen
    best_threshold = max(c.f_measure(image < level, goal) for level in range(256))
    assert score(committee, unseen) > max(score(single, unseen), best_threshold)
    learned_level = max(range(256), key=lambda level: c.f_measure(page[0] < level, page[1]))
    dim = c.relight(image, 0.75)
    assert score(single, (dim, goal)) > max(0.75, c.f_measure(dim < learned_level, goal))
    assert committee.expected["f-measure"] == pytest.approx(score(committee, unseen), abs=0.1)


def test_one_core_gives_the_same_filter(page, single, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert fingerprint(c.evolve(*page, generations=16, seed=0)) == fingerprint(single)


def test_fitness_is_cross_checked():
    """A pair that tells the classes apart scores 1, and one that only memorises noise scores nothing."""
    goal = c.uniform(20_000) > 0.7
    images = {"exact": goal * np.uint8(200), "noise": c.uniform(20_000, high=256).astype(np.uint8)}
    good, bad = ("invert", 0, trees.IMAGE), trees.IMAGE
    scorer = Scorer(
        lambda wanted: [images["exact" if tree == good else "noise"] for tree in wanted],
        Sample(np.arange(20_000), goal.view(np.uint8), np.ones(20_000, np.float32)),
        np.arange(20_000) % 2,
        2,
    )
    assert scorer.score((good, bad)).f_measure == pytest.approx(1) and scorer.score((bad, bad)).gain < 0.001


def test_the_genetic_algorithm_picks_from_its_list(page, unseen):
    one = c.evolve(*page, search="ga", operations=["blur", c.black_hat], generations=8)
    assert all(trees.nodes(tree) <= 1 and tree[0] in ("image", "blur", "black-hat") for tree in one.trees)
    assert score(one, unseen) > 0.6


def test_size_limits_hold(page):
    one = c.evolve(*page, max_nodes=2, generations=8)
    assert max(trees.nodes(tree) for pair in one.population for tree in pair) == 2


def test_the_pareto_front_holds_no_beaten_filter(page):
    front = c.evolve(*page, search="pareto", generations=8, population=12)
    merits = [(one.expected["precision"], one.expected["recall"], -one.cost) for one in front]
    assert len(front) > 2
    assert not any(a != b and all(np.greater_equal(a, b)) for a in merits for b in merits)


def test_a_users_fitness_steers_the_result(page):
    def weighing(share):
        one = c.evolve(
            *page, generations=8, fitness=lambda s: 1 / (share / (s.recall + 1e-9) + (1 - share) / (s.precision + 1e-9))
        )
        return one.expected

    bold, careful = weighing(0.95), weighing(0.05)
    assert bold["recall"] > careful["recall"] + 0.1 and careful["precision"] > bold["precision"] + 0.1


@pytest.mark.parametrize("by", ["unit-rbf", "mbpn"])
def test_approximation_inside_the_fitness(page, unseen, by):
    one = c.evolve(*page, approximate=by, generations=4, population=8, seed=0)
    assert c.matrix_of(one).model.kind == f"{by}-rules" and score(one, unseen) > 0.5


def test_a_users_operation_is_evolved_and_missed_when_absent():
    code = """(defoperation halve? [image] :passes 0 (// image 2))
              (setv [image goal] (cheque)  f (evolve image goal :operations ["halve?"] :generations 1 :population 4))
              (setv g (make-filter (fn [image] (lookup (halve? image) image (matrix-of f)))))
              (save g "own.json")
              (print (any (gfor pair f.population (in "halve?" (str pair)))) (np.array-equal (hy.eval (source g)) (g image)))"""
    assert hy(code) == "True True"
    assert "no operation 'halve?'" in cli("explain", "own.json", status=1).stderr


def test_one_small_fault_in_a_corner_is_enough():
    def tile(seed, top, left):
        image, goal = np.random.default_rng(seed).normal(150, 12, (200, 200)), np.zeros((200, 200), bool)
        goal[top : top + 5, left : left + 6] = True
        return (image - 55 * goal).astype(np.uint8), goal

    clean = tile(3, 0, 0)[0][10:], np.zeros((190, 200), bool)
    one = c.learn(*map(list, zip(tile(1, 2, 3), clean, strict=True)), **QUICK)
    assert score(one, tile(2, 120, 77)) > 0.75


def test_a_few_strokes_are_enough(page, unseen):
    image, goal = page
    painted = np.zeros(goal.shape, bool)
    painted[30:46, 20:200] = painted[150:164, 60:240] = painted[60:240:60, :] = True
    assert score(c.learn(image, np.ma.array(goal, mask=~painted), **QUICK), unseen) > 0.7


def test_hue_alone_is_enough_and_colour_is_left_out_when_grey_will_do(page, unseen):
    def tinted(goal):
        colours = np.where(goal[..., None], [160, 112, 128], [110, 138, 125]) + c.normal(*goal.shape, 1, deviation=12)
        return (colours + c.normal(*goal.shape, 3, deviation=4)).astype(np.uint8), goal

    one = c.evolve(*tinted(page[1]), generations=8)
    assert score(one, tinted(unseen[1])) > 0.95
    with pytest.raises(c.CbrError, match="needs a colour image"):
        one(page[0])
    black_ink = np.dstack([np.where(page[1], np.uint8(30), page[0])] * 3)
    assert c.evolve(black_ink, page[1], generations=2)(page[0]).shape == page[0].shape


def test_nothing_to_find_is_said_plainly(page):
    with pytest.warns(CbrWarning, match="found nothing useful"):
        c.evolve(c.uniform(256, 256), page[1], generations=8)


def test_going_on_with_a_page_that_was_wrong(page, committee):
    negative = c.invert(page[0]), page[1]
    c.save(committee, "f.json")
    better = c.learn([page[0], negative[0]], [page[1], negative[1]], start=c.load("f.json"), **QUICK)
    assert score(better, negative) > score(committee, negative) + 0.3 and score(better, page) > 0.7
    assert c.learn(*page, start=committee, lookups=3, generations=0).trees == committee.trees


@pytest.mark.filterwarnings("ignore:found nothing")
@pytest.mark.parametrize("shape", [(1, 2), (1, 40), (3, 3)])
def test_tiny_and_constant_images_do_not_crash(shape):
    goal = np.arange(shape[0] * shape[1]).reshape(shape) == 0
    assert c.learn(np.full(shape, 9, np.uint8), goal, lookups=2, generations=10, population=4)(goal).shape == shape
