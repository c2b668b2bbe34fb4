import numpy as np
import pytest

import cbrshell as c
from cbrshell.filters import trees
from cbrshell.filters.learning.boosting import Boosting
from cbrshell.filters.learning.fitting.estimate import evidence, wilson_interval
from cbrshell.filters.learning.fitting.pruning import pruned_pairs
from cbrshell.filters.learning.sampling.examples import checked_examples
from cbrshell.filters.matrix import Matrix
from cbrshell.filters.rules.description import description, trend
from cbrshell.filters.trees import IMAGE
from tests.filters.shared import X, Y
from tests.helpers import cli


def test_what_does_not_pay_is_pruned():
    goal = np.indices((128, 128))[1] // 16 % 2 == 0
    image = (128 - 20 * goal + c.normal(128, 128, deviation=25)).clip(0, 255).astype(np.uint8)
    smooth = ("blur-down", 25, IMAGE)
    padded = ("invert", 0, ("lighter", 0, smooth, smooth))
    pairs = [(("slope-down", 3, IMAGE), ("slope-down", 5, IMAGE)), (padded, IMAGE)]
    assert pruned_pairs(Boosting(checked_examples([image], [goal]), pairs, 2, 0, 0), 0) == [(smooth, IMAGE)]


def test_wilsons_interval_holds_the_shares_that_are_one_standard_error_away():
    for share, cases in ((0.84, 1), (0.5, 12), (1, 4)):
        for end in wilson_interval(share, cases):
            assert abs(end - share) == pytest.approx(np.sqrt(max(end * (1 - end), 0) / cases), abs=1e-7)


def test_many_images_are_more_evidence_than_one_and_one_small_fault_is_little(page):
    image, goal = page
    speck = np.zeros_like(goal)
    speck[40:46, 40:46] = True
    one, wide, four, tiny = (
        evidence(checked_examples(images, goals))
        for images, goals in (
            ([image], [goal]),
            ([np.tile(image, 4)], [np.tile(goal, 4)]),
            ([image] * 4, [goal] * 4),
            ([image], [speck]),
        )
    )
    assert tiny == 1 and 5 < one < wide < 10 and four == pytest.approx(4 * one)


def test_the_expected_range_holds_the_score_on_another_page(committee, unseen):
    low, high = committee.expected["range"]
    assert low < c.f_measure(committee(unseen[0]), unseen[1]) < high < low + 0.3


def test_a_description_says_where_each_lookup_votes_and_ranks_them():
    band = np.where((X >= 60) & (X <= 90), 0, 255) + 0 * Y
    faint = np.where(Y < 100, 100, 160) + 0 * X
    one = c.make_filter(
        lambda image: c.vote([image, c.blur(c.valleys(image, 5), 3), faint], [c.black_hat(image, 9), image, band])
    )
    assert [line.split("%")[-1].strip() for line in description(one).splitlines()[1:]] == [
        "(black-hat image 9) is 60 to 90: dark details",
        "fine-tuned by image: brightness",
        "(blur (valleys image 5) 3) is under 100: dark lines",
        "fine-tuned by image: brightness",
    ]


def test_explain_fits_on_a_screen_however_many_lookups(committee):
    many = committee.changed(lookups=committee.lookups * 8)
    c.save(many, "f.json")
    text = cli("explain", "f.json").stdout
    assert len(text.splitlines()) <= 24 and "17 more lookup" in text
    assert any(trees.as_text(tree) in text for tree in committee.trees)


def test_a_few_seen_cells_do_not_decide_a_trend():
    cells, seen = np.where(X + 0 * Y > 150, 60, 200), np.zeros((256, 256))
    cells[80], seen[80, 1:] = 0, 127
    assert trend(Matrix(cells, seen=seen), 0).words == "is over 150"
