import random

import pytest

from cbrshell.filters.learning.fitness import Score, default_fitness, prior_error
from cbrshell.filters.learning.searches import Search, newcomers, offspring, rank_by_fitness, survivors
from cbrshell.filters.trees import IMAGE
from cbrshell.images.labels import Confusion


def blurred(size):
    return ("blur", size, IMAGE)


def test_a_score_has_the_textbook_figures():
    score = Score.of(Confusion(hits=30, false_alarms=20, foreground=40, background=160), 0.75, [blurred(3), IMAGE])
    assert prior_error([160, 40]) == pytest.approx(200 * 0.2 * 0.8)  # of guessing 0.2 everywhere
    assert score == pytest.approx(Score(0.75, 0.6, 0.75, 0.875, 2 / (1 / 0.6 + 1 / 0.75), 1, 1.5, 1))


@pytest.mark.parametrize("gain", [0.5, -0.5])
def test_of_equal_gains_the_smaller_and_cheaper_pair_is_fitter(gain):
    lean = Score(gain, 0, 0, 0, 0, nodes=2, cost=2)
    assert default_fitness(lean) > default_fitness(lean._replace(nodes=3))
    assert default_fitness(lean) > default_fitness(lean._replace(cost=3))


def test_one_tree_cannot_fill_the_population():
    pairs = [(IMAGE, blurred(size)) for size in (3, 5, 7, 9, 13)] + [(blurred(17), blurred(25))]
    assert rank_by_fitness(pairs, [], [6, 5, 4, 3, 2, 1]) == [0, 1, 2, 3, 5, 4]


def test_any_three_functions_make_a_search():
    """This one only ever steps a size, and climbs to the two sizes that its fitness likes."""

    def mate(mother, father, rng):
        return mother[0], blurred(rng.choice(father)[1] + rng.choice([-2, 2]))

    def score(pair):
        small, large = sorted(size for _, size, _ in pair)
        return Score(-abs(small - 9) - abs(large - 21), 0, 0, 0, 0, 0, 0)

    search, rng = Search(lambda rng: (blurred(3), blurred(5)), mate, rank_by_fitness), random.Random(0)
    candidates = newcomers(search, [], [], 8, 2, rng)
    for _ in range(40):
        population, fitness = survivors(search, candidates, list(map(score, candidates)), default_fitness, 8)
        candidates = offspring(search, population, 8, 2, rng)
    assert population[0] == (blurred(9), blurred(21)) and fitness == 0
