import numpy as np
import pytest

import cbrshell as c
from cbrshell.filters.rules.approximation import join_mbpn_images, join_rbf_images, mbpn_inputs, two_images
from tests.filters.shared import DISC, X, Y, noise


def test_the_papers_tables_and_images():
    assert join_mbpn_images(np.array([1, 1, 0, 0], bool), np.array([1, 0, 1, 0], bool)).tolist() == [255, 255, 127, 0]
    assert join_rbf_images(np.array([200, 200, 90, 90]), np.array([230, 40, 230, 40])).tolist() == [230, 200, 127, 40]
    first, second = two_images(np.array([[0, 127, 255]], np.uint8))
    assert (first.tolist(), second.tolist()) == ([[False, False, True]], [[False, True, True]])
    dots = np.full((20, 20), 255, np.uint8)
    dots[3, 3] = dots[10:17:2, 10:17:2] = 0
    cleaned = two_images(dots, clean=True)[1]
    assert cleaned[3, 3] and not cleaned[11:16, 11:16].any()


@pytest.mark.parametrize(("by", "agreement"), [("unit-rbf", 0.98), ("mbpn", 0.96)])
def test_approximations_recover_a_compact_matrix(by, agreement):
    cells = np.where(DISC, 0, np.where(X + 0 * Y > 220, 127, 255))
    found = c.approximate(cells, by).pixels.astype(int)
    assert (np.sign(found - 127) == np.sign(cells - 127)).mean() > agreement


def test_printed_crisp_rules_decide_as_the_net_does():
    matrix = c.approximate(DISC, "mbpn").changed(axes=[[1.2, -10], [0.9, 5]])
    header, *rules = matrix.model.lines(matrix.axes, "foreground")[0]
    points = 0
    for words in map(str.split, rules):
        a, b, d, e, level, vote = (float(words[at]) for at in (1, 3, 5, 7, 10, 12))
        points = points + vote / (1 + np.exp(level - a * X**2 - b * Y**2 - d * X - e * Y))
    is_black = matrix.moved(matrix.model.second(mbpn_inputs(np.arange(65536))).reshape(256, 256)) < 0.5
    assert 0.1 < is_black.mean() < 0.3 and ((points > float(header.split()[-1][:-1])) == is_black).mean() > 0.995


def test_fuzzy_rules_name_both_classes_and_can_be_cut_short(single):
    text = str(c.rules(c.approximate(single, terms=9), first=None))
    assert "-like then foreground" in text and "-like then background" in text and text.count("-like") <= 18


def test_diagnosis():
    half = c.diagnose(np.where(Y + 0 * X > 99, 0, np.where(X < 128, 255, 127)))
    assert half.separable and half.cut[:3] == (1, 99, True) and half.unseen == pytest.approx(50 / 256)
    assert half.compactness > 0.99 and half.intermingled < 0.02
    mixed = c.diagnose(c.uniform(256, 256) > 0.5)
    assert not mixed.separable and mixed.intermingled > 0.9 and mixed.compactness == pytest.approx(0.5, abs=0.02)
    image = noise(30, 30)
    one = c.make_filter(lambda image: c.lookup(image, c.blur(image, 3), Y + 0 * X > 99))
    np.testing.assert_array_equal(c.as_threshold(one)(image), c.blur(image, 3) > 99)
    with pytest.raises(c.CbrError, match="more than a threshold"):
        c.as_threshold(c.make_filter(lambda image: c.lookup(image, c.blur(image, 3), DISC)))
