"""The parts of imitation, each against a plain way of getting the same."""

import numpy as np
import pytest

import cbrshell as c
from cbrshell.creation.imitation import augmentation
from cbrshell.creation.imitation.denoiser import Denoiser
from cbrshell.creation.imitation.gaussian import Gaussian
from cbrshell.creation.imitation.layout import Layout, infer_layout
from cbrshell.creation.imitation.novelty import NoveltyMeter
from cbrshell.creation.imitation.standardiser import Standardiser
from cbrshell.nets.engine import muon
from tests.nets.twins import differences


def walks(*shape):
    return np.cumsum(c.normal(*shape), axis=-1)


def test_the_wiener_filter_is_the_textbooks():
    rows = (walks(500, 12) + 3).astype(np.float32)
    covariance, noisy = np.cov(rows.T, bias=True), c.normal(5, 12).astype(np.float32)
    gain = covariance @ np.linalg.inv(covariance + 0.7**2 * np.eye(12))
    guesses, errors, whitened = Gaussian.fitted(rows, np.random.default_rng(0)).wiener(
        noisy, np.full((5, 1), 0.7, np.float32)
    )
    np.testing.assert_allclose(guesses, rows.mean(0) + (noisy - rows.mean(0)) @ gain, atol=0.05)
    mahalanobis = (noisy - rows.mean(0)) @ np.linalg.inv(covariance + 0.7**2 * np.eye(12)) * (noisy - rows.mean(0))
    np.testing.assert_allclose(np.square(whitened).sum(1), mahalanobis.sum(1), rtol=0.03)
    np.testing.assert_allclose(errors**2, np.trace(gain) * 0.7**2 / 12, rtol=0.01)


@pytest.mark.parametrize("layout", [Layout((), 6), Layout((13,), 2, True), Layout((9, 4), 3)], ids=str)
def test_the_denoisers_gradient_is_the_slope_of_its_clipped_error(layout):
    rng = np.random.default_rng(0)
    clean, noise = rng.standard_normal((2, 30, layout.size), np.float32)
    bounds = np.array([[-1], [1]], np.float32).repeat(layout.size, 1)
    denoiser = Denoiser(layout, Gaussian.fitted(clean, rng), bounds)
    stack, levels = denoiser.stack, np.full((30, 1), 0.5, np.float32)
    for block in stack.blocks(stack.weights):
        block[...] = rng.normal(size=block.shape) / len(block) ** 0.5
    arguments = clean.clip(-1, 1), noise, levels, augmentation.draw_amounts(30, 0.5, False, rng)
    denoiser.gradient(*arguments, stack.gradient)
    places = [(int(place),) for place in np.argsort(-abs(stack.gradient))[:400:40]]
    spare = np.zeros_like(stack.gradient)
    slopes = differences(lambda: denoiser.gradient(*arguments, spare) / 2, stack.weights, 3e-3, places)
    np.testing.assert_allclose(stack.gradient[np.ravel(places)], slopes[np.ravel(places)], rtol=0.02)


def test_overshooting_the_end_of_the_range_is_no_error():
    rng, layout, bounds = np.random.default_rng(0), Layout((), 6), np.array([[-1] * 6, [1] * 6], np.float32)
    clean = rng.choice(bounds[:, 0], (200, 6))
    denoiser, levels = Denoiser(layout, Gaussian.fitted(clean, rng), bounds), np.full((200, 1), 0.2, np.float32)
    noise = rng.standard_normal(clean.shape, np.float32)
    guesses, scale, _ = denoiser.gaussian.wiener(clean + levels * noise, levels)  # a net of zeros adds nothing
    error = denoiser.gradient(clean, noise, levels, 0, denoiser.stack.gradient)
    assert error == pytest.approx(np.square((guesses.clip(-1, 1) - clean) / scale).sum(), rel=1e-4)
    assert error < 0.8 * np.square((guesses - clean) / scale).sum()


def test_a_muon_step_has_the_gradients_singular_vectors_and_nearly_equal_values():
    gradient = (c.normal(96, 32) * np.geomspace(1, 0.03, 32)).astype(np.float32)
    left, _, right = np.linalg.svd(gradient, full_matrices=False)
    weights = np.zeros_like(gradient)
    muon.step(weights, gradient, np.zeros_like(gradient), 1 / (muon.LIKE_ADAM * 96**0.5))
    values = -left.T @ weights @ right.T
    assert not gradient.any() and 0.65 < np.diag(values).min() < np.diag(values).max() < 1.25
    assert abs(values - np.diag(np.diag(values))).max() < 0.01


def test_novelty_is_one_for_new_examples_and_tells_copies_from_blurs():
    examples, unseen = c.normal(2, 300, 40).astype(np.float32)
    meter = NoveltyMeter(examples)
    assert meter(unseen) == pytest.approx((1, 1), abs=0.02)
    distances = [np.sort(np.linalg.norm(rows[:, None] - examples, axis=2), axis=1) for rows in (0.7 * unseen, examples)]
    novelty, impartiality = meter(0.7 * unseen)
    assert novelty == pytest.approx(np.exp(np.log(distances[0][:, 0]).mean() - np.log(distances[1][:, 1]).mean()), 1e-3)
    assert novelty < 0.9 < 0.99 < impartiality and max(meter(examples + 0.1 * unseen)) < 0.15


def test_variations_move_things_by_their_amounts():
    ramp, amounts = np.arange(41, dtype=np.float32), np.array([[0, 0, 0, 0], [1, 0, 0, 0]], np.float32)
    curves = augmentation.varied(np.tile(ramp[:, None], (2, 1, 1)), ramp[:, None], amounts)
    images = augmentation.varied(
        np.tile(ramp[:, None], (2, 41, 1, 1)), ramp[:, None], amounts[:, ::-1] + amounts[:, [1, 0, 2, 3]]
    )
    np.testing.assert_allclose(curves[:, 20, 0], [20, 22], atol=1e-4)
    np.testing.assert_allclose(images[:, 20, 10, 0], [10, 40 - 10 + 4])


LAYOUTS = {
    "curves": (lambda: walks(40, 50), Layout((50,), 1)),
    "independent columns": (lambda: c.normal(200, 50), Layout((), 50)),
    "columns in many units": (lambda: walks(200, 20) * 10 ** c.uniform(20, high=4), Layout((), 20)),
    "channels first": (lambda: walks(40, 6, 100), Layout((100,), 6, True)),
    "channels last": (lambda: walks(40, 12, 25).swapaxes(1, 2), Layout((25,), 12)),
    "images": (lambda: walks(40, 14, 20).cumsum(1), Layout((14, 20), 1)),
    "colour": (lambda: c.flowers(30), Layout((16, 16), 3)),
    "colour first": (lambda: np.moveaxis(c.flowers(30), 3, 1), Layout((16, 16), 3, True)),
    "flattened images": (lambda: c.flowers(100)[..., 1].reshape(100, -1), Layout((16, 16), 1)),
    "numbers": (lambda: c.normal(40), Layout((), 1)),
}


@pytest.mark.parametrize("kind", LAYOUTS)
def test_examples_are_taken_for_what_they_are_and_survive_standardising(kind):
    make, layout = LAYOUTS[kind]
    examples = make()
    assert infer_layout(examples) == layout
    standardiser = Standardiser.suiting(examples, None)
    rows = standardiser.as_standard_rows("the examples", examples)
    assert 0.9 < np.sqrt(rows.var(0).mean()) < 1.1 and standardiser.as_patterns(rows).dtype == examples.dtype
    np.testing.assert_allclose(standardiser.as_patterns(rows), examples, atol=1e-5 * np.ptp(examples))


@pytest.mark.parametrize("seed", range(5))
def test_any_rows_decode_to_each_columns_own_kind_of_value(seed):
    rng = np.random.default_rng(seed)
    count, price, dose = rng.poisson(3, 80), rng.uniform(1, 90, 80).round(2), rng.choice([5, 10, 20], 80)
    table = np.column_stack([count, price, dose, np.full(80, 0.1), 1.7e12 + count, rng.lognormal(0, 3, 80)])
    standardiser = Standardiser.suiting(table, None)
    np.testing.assert_allclose(
        standardiser.as_patterns(standardiser.as_standard_rows("rows", table)), table, rtol=1e-4, atol=1e-6
    )
    made = standardiser.as_patterns(rng.standard_normal((500, 6), np.float32) * 2)
    assert (made >= table.min(0)).all() and (made <= table.max(0)).all() and (made[:, 3] == 0.1).all()
    assert not (made[:, [0, 4]] % 1).any() and not (made[:, 2] % 5).any() and len(set(made[:, 4])) > 4
    assert (made[:, 1] == made[:, 1].round(2)).all() and (made[:, 1] != made[:, 1].round(1)).any()
    assert np.mean(made[:, 5] < 10 * np.median(table[:, 5])) > 0.3  # the small values of a long tail are not lost
