import numpy as np
import pytest

import cbrshell as c
from cbrshell.errors import Diverged
from cbrshell.nets.engine.product import product
from tests.nets.twins import ACTIVATIONS as SQUASH
from tests.nets.twins import differences

XOR = ([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])


def naive_sums(net, layers, x):
    for weights, biases in layers[:-1]:
        x = SQUASH[net.activation](x @ weights + biases)
    return x @ layers[-1][0] + layers[-1][1]


@pytest.mark.parametrize("seed", range(30))
def test_product_equals_numpys(seed):
    rng = np.random.default_rng(seed)
    rows, depth, width = rng.integers(1, 70, 3)
    left, right = rng.normal(size=(rows, depth)), rng.normal(size=(depth, width))
    np.testing.assert_allclose(product(left, right), left @ right, atol=1e-4)


@pytest.mark.parametrize("count", [1, 3, 9])
@pytest.mark.parametrize("activation", ["relu", "tanh", "sigmoid", "silu"])
@pytest.mark.parametrize(
    ("output", "loss"),
    [("sigmoid", "cross-entropy"), ("sigmoid", "squared"), ("tanh", "squared"), ("linear", "squared")],
)
def test_gradients_agree_with_finite_differences(activation, output, loss, count):
    net = c.backprop_net([5, 18, 7, 2], activation, output, loss)
    for _, biases in net.layers:
        biases[:] = c.normal(len(biases), deviation=0.3)
    x, y = c.uniform(count, 5), c.uniform(count, 2)
    layers = [[array.astype(float) for array in layer] for layer in net.layers]

    def total_loss():
        out = SQUASH[output](naive_sums(net, layers, x))
        return ((out - y) ** 2).sum() / 2 if loss == "squared" else -(y * np.log(out) + (1 - y) * np.log(1 - out)).sum()

    critiques, directions = net.advise(x.astype(np.float32), np.array([1, np.nan], np.float32))
    np.testing.assert_allclose(critiques, SQUASH[output](naive_sums(net, layers, x)), atol=1e-5)
    climb = differences(lambda: naive_sums(net, layers, x)[:, 0].sum(), x)
    np.testing.assert_allclose(directions, climb * (1 - critiques[:, :1]), atol=1e-4)

    c.train(net, c.patterns(x, y), steps=1, rate=0)
    for found, layer in zip(net.gradients, layers, strict=True):
        for slopes, array in zip(found, layer, strict=True):
            np.testing.assert_allclose(slopes, differences(total_loss, array) / count, atol=1e-4)


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_optimizers_follow_their_formulas(optimizer):
    net = c.backprop_net([3, 1], output="linear", optimizer=optimizer, rate=0.05)
    x, y = c.normal(8, 3), c.normal(8)
    weights, speed, square = np.append(net.layers[0][0], 0.0), 0, 0
    rows = np.column_stack([x, np.ones(8)])
    for step in range(1, 21):
        slope = rows.T @ (rows @ weights - y) / 8
        if optimizer == "sgd":
            speed = 0.9 * speed + slope
            weights -= 0.05 * speed
        else:
            speed, square = 0.9 * speed + 0.1 * slope, 0.999 * square + 0.001 * slope**2
            weights -= 0.05 * speed / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    c.train(net, c.patterns(x, y), steps=20)
    np.testing.assert_allclose(np.append(*net.layers[0]), weights, atol=1e-4)


def test_divergence_keeps_good_weights_and_names_the_cause():
    net, data = c.backprop_net([2, 8, 1], "linear", "linear"), c.patterns(c.normal(50, 2), c.normal(50))
    with pytest.raises(Diverged, match=":rate 50 is too high"):
        c.train(net, data, optimizer="sgd", rate=50)
    assert np.isfinite(net.parameters).all() and np.isfinite(net(data.inputs)).all()
    with pytest.raises(Diverged, match="inputs hold NaN"):
        c.train(c.backprop_net([2, 8, 1]), lambda n: (np.full((n, 2), np.nan), np.ones(n)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: c.train(c.backprop_net([3, 1]), c.patterns(*XOR)), "2 wide, but the net takes 3"),
        (lambda: c.train(c.backprop_net([2, 1]), c.patterns(XOR[0], [-1, 1, 1, -1])), ":output :tanh"),
        (lambda: c.train(c.backprop_net([2, 1]), c.patterns(*XOR), step=3), "did you mean :steps"),
        (lambda: c.train(c.backprop_net([2, 1]), c.patterns()), "empty"),
        (lambda: c.train(c.backprop_net([2, 1]), lambda n: c.uniform(n, 2)), "two things"),
        (lambda: c.patterns(XOR[0], [1, 0]), "4 inputs but 2 targets"),
        (lambda: c.teach(c.patterns(*XOR), [[1, 2, 3]], [1]), "3 wide"),
        (lambda: c.backprop_net([10**5, 10**5]), "at most 50,000,000 weights"),
        (lambda: c.backprop_net([2, 1], "soft"), "must be one of"),
        (lambda: c.critique(c.backprop_net([2, 1]), c.uniform(3, 5)), "5 wide"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(c.CbrError, match=message):
        call()


def test_teaching_keeps_every_pattern_in_order():
    data, batches = c.patterns(), [c.uniform(size, 3).astype(np.float32) for size in (1, 5, 2, 40, 1)]
    for batch in batches:
        c.teach(data, batch, batch[:, 0])
    np.testing.assert_array_equal(data.inputs, np.concatenate(batches))
    np.testing.assert_array_equal(data.targets[:, 0], data.inputs[:, 0])


def test_cascade_keeps_its_hidden_units_when_the_patterns_change():
    data = c.patterns(*XOR)
    net = c.train(c.cascade_net(2, 1), data)
    units = [unit.copy() for unit in net.hidden]
    c.teach(data, [[0.5, 0.5], [0.2, 0.8]], [0, 1])
    c.train(net, data)
    assert units and all(np.array_equal(old, new) for old, new in zip(units, net.hidden, strict=False))
    assert abs(net(data.inputs) - data.targets[:, 0]).max() < 0.4


def trained_cascade():
    x = c.uniform(60, 6)
    net = c.train(c.cascade_net(6, 1), c.patterns(x, (x[:, 0] > 0.5) ^ (x[:, 1] > 0.5)), steps=2)
    net.weights *= np.float32(0.05)  # away from saturation, where differences of float32 would vanish
    net.hidden = [unit / abs(unit).max() for unit in net.hidden]
    return net


@pytest.mark.parametrize(
    "make",
    [
        trained_cascade,
        lambda: c.feature_net(c.normal(2, 3, 4), c.backprop_net([24, 5, 1], "tanh"), [6, 8], stride=2),
        lambda: c.feature_net(c.uniform(4), c.backprop_net([4, 5, 1], "tanh"), [12], stride=3, power=3),
        lambda: c.custom_critic(lambda x: 1 / (1 + ((x - 0.3) ** 2).sum(1)), 4),
    ],
)
def test_every_critics_direction_is_its_gradient(make):
    critic = make()
    x = c.uniform(1, critic.inputs, low=0.1, high=0.9)
    direction = critic.advise(x.astype(np.float32), np.ones(1, np.float32))[1].ravel()
    slopes = differences(lambda: float(critic(x)[0]), x, 1e-2).ravel()
    assert direction @ slopes / np.linalg.norm(direction) / np.linalg.norm(slopes) > 0.999


def test_features_are_correlations():
    prototype, field = c.normal(3, 3), c.uniform(8, 8)
    found = c.feature_net(prototype, c.cascade_net(16), [8, 8], stride=2).features(field).reshape(4, 4)
    assert found[1, 2] == pytest.approx((field[2:5, 4:7] * prototype).sum() / (prototype**2).sum(), abs=1e-5)


def test_competitive_units_find_the_clusters_and_ignore_bad_patterns():
    centres = np.array([[0.2, 0.2], [0.8, 0.3], [0.5, 0.9]])
    data = c.patterns(np.repeat(centres, 100, 0) + c.normal(300, 2, deviation=0.02))
    c.teach(data, c.uniform(100, 2), 0)
    made = c.create(c.train(c.competitive_net(2, 3), data, steps=200), n=60)
    distances = np.linalg.norm(made[:, None] - centres, axis=2)
    assert made.converged.all() and distances.min(1).max() < 0.05 and len(set(distances.argmin(1))) == 3


def test_lps_gives_the_papers_nine_centres():
    printed = {4: (220, 186), 5: (83, 105), 6: (203, 24), 11: (31, 129), 13: (13, 222), 23: (181, 177), 24: (44, 96)}
    printed |= {27: (146, 108), 42: (141, 168)}
    assert {k: tuple((256 * c.lps(42)[k - 1]).astype(int)) for k in printed} == printed


def test_unit_rbf_equals_the_rule_taken_step_by_step():
    def inside(points):
        return (np.hypot(*(points - 0.3).T) < 0.2) | (np.hypot(*(points - 0.7).T) < 0.15)

    def o(point, terms):
        return sum(d * np.exp(-k * ((point - centre) ** 2).sum()) for k, d, centre in terms)

    terms = []
    for k, centre in enumerate(c.lps(600), 1):
        wanted = 1 if inside(centre[None])[0] else -1
        if wanted * o(centre, terms) <= 0:
            terms.append((k, wanted, centre))
    net = c.unit_rbf(inside, 600)
    assert net.terms.tolist() == [k * d for k, d, _ in terms]
    assert net.surface()[70, 200] == pytest.approx(o(np.array([70.5, 200.5]) / 256, terms), abs=1e-4)
    made = c.create(c.unit_rbf(inside), n=100, restarts=50)
    assert inside(np.asarray(made)).mean() > 0.95


def test_a_lesson_is_one_vector_or_many_and_a_misfit_is_not_kept():
    data = c.generated_patterns(lambda n: (c.uniform(n, 4), 1))
    net = c.train(c.backprop_net([4, 1]), data, steps=1)
    for inputs, targets in ((c.uniform(2, 2), [0, 1]), (c.uniform(2, 4), c.uniform(2, 3))):
        with pytest.raises(c.CbrError):
            c.teach(data, inputs, targets)
    c.teach(data, c.uniform(4), 0)
    assert data.taught.inputs.shape == c.patterns(c.uniform(4), 1).inputs.shape == (1, 4)
    with pytest.raises(c.CbrError, match="2 wide"):
        net(c.uniform(2, 2))
