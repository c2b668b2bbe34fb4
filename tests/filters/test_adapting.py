import numpy as np
import pytest

import cbrshell as c
from cbrshell.images.paint import BLACK, WHITE, Paint
from tests.filters.shared import X, Y, noise


def test_fusing_is_idempotent_and_associative(single, committee, unseen):
    a, b, d, image = single, committee, c.raw(single), unseen[0]
    np.testing.assert_array_equal(c.fuse(b, b).scores(image), b.scores(image))
    np.testing.assert_array_equal(c.fuse(c.fuse(a, b), d).scores(image), c.fuse(a, c.fuse(b, d)).scores(image))
    np.testing.assert_array_equal(c.fuse(a, d, by="union")(image), a(image) | d(image))


def test_fused_runs_beat_their_mean(page, unseen):
    runs = [c.evolve(*page, generations=16, seed=seed) for seed in range(3)]
    assert c.f_measure(c.fuse(runs)(unseen[0]), unseen[1]) > np.mean(
        [c.f_measure(one(unseen[0]), unseen[1]) for one in runs]
    )


def test_shifting_and_mapping_recover_what_new_light_lost(page, unseen):
    matrix = c.derive_matrix(c.blur(page[0], 5), c.black_hat(page[0], 13), page[1])
    one = c.approximate(c.make_filter(lambda image: c.lookup(c.blur(image, 5), c.black_hat(image, 13), matrix)))
    usual, dark = c.f_measure(one(unseen[0]), unseen[1]), c.relight(unseen[0], 0.7)
    lost = usual - c.f_measure(one(dark), unseen[1])
    assert lost > 0.15
    for adapted in (
        c.shift(one, page[0], c.relight(page[0], 0.7)),
        c.map_rules(one, page[0], lambda x: c.relight(x, 0.7)),
    ):
        assert usual - c.f_measure(adapted(dark), unseen[1]) < 0.2 * lost
    axes = c.matrix_of(c.shift(one, page[0], c.relight(page[0], offset=-30))).axes
    np.testing.assert_allclose(axes, [[1, 30], [1, 0]], atol=0.01)  # a blur moves by 30, a top-hat not at all


def test_relaxation_ends_inside_the_background(single):
    island = c.make_filter(
        lambda image: c.lookup(c.blur(image, 5), c.deviation(image, 5), np.hypot(X - 190, Y - 60) > 30)
    )
    assert island(noise(64, 64)).mean() > 0.99
    for one in (island, single):
        image = c.relax(one, (64, 64))
        assert (one.scores(image) < 0.5).mean() >= 0.95 and image.std() > 3


def test_filters_of_opposite_polarity_are_not_fused(single):
    def marking(share, colours):
        return single.changed(paint=Paint(colours), expected=single.expected | {"chance": 2 * share / (1 + share)})

    dark, light = [WHITE, BLACK], [BLACK, WHITE]
    for one, other in ((marking(0.1, dark), marking(0.9, dark)), (marking(0.5, dark), marking(0.5, light))):
        with pytest.raises(c.CbrError, match="opposite polarity"):
            c.fuse(one, other)
    assert c.fuse(marking(0.1, dark), marking(0.1, light))  # the same writing, painted the other way round
