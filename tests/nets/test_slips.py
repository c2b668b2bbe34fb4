"""Data and attributes that a net must not take silently, and data far from 0 that it must."""

import numpy as np
import pytest

import cbrshell as c

NETS = {
    "backprop": lambda span=None: c.backprop_net([2, 16, 1], span=span),
    "cascade": lambda span=None: c.cascade_net(2, span=span),
    "competitive": lambda span=None: c.competitive_net(2, span=span),
    "features": lambda span=None: c.feature_net([1.0], c.backprop_net([2, 16, 1]), [2], span=span, power=2),
}


def far(n):
    x = c.uniform(n, 2)
    return x + 1000, is_good(x)


def is_good(x):
    return x[:, 0] > x[:, 1]


@pytest.mark.parametrize("span", [None, [1000, 1001]])
@pytest.mark.parametrize("kind", NETS)
def test_every_kind_of_net_learns_data_far_from_zero(kind, span):
    for data in (far, c.patterns(*far(300))):
        made = np.asarray(c.create(c.train(NETS[kind](span), data, steps=400), n=30))
        assert is_good(made).mean() > 0.9 and 1000 <= made.min() < made.max() <= 1001


@pytest.mark.parametrize("low", [1, 10, -5])
def test_so_are_data_that_lie_only_a_little_aside(low):
    x = c.uniform(300, 2)
    inside = np.hypot(*(x - 0.5).T) < 0.35
    net = c.train(c.backprop_net([2, 16, 1]), c.patterns(x + low, inside), steps=3000)
    assert ((net(x + low) > 0.5) == inside).mean() > 0.9


@pytest.mark.parametrize("low, width", [(1000, 1), (10, 1), (0, 1000), (0, 0.001)])
def test_linear_targets_are_learned_saved_and_aimed_at_in_their_own_units(low, width):
    def slope(n):
        x = c.uniform(n, 2)
        return x, low + width * x[:, 0]

    c.save(c.train(c.backprop_net([2, 8, 1], output="linear"), slope, steps=2000, batch=8), "net.json")
    net, (inputs, targets) = c.load("net.json"), slope(200)
    error = np.mean((net(inputs) - targets) ** 2)
    assert error < (0.03 * width) ** 2 and 0.1 < net.curve.points[-1] / error < 10
    made = c.create(net, n=4, target=low + 0.7 * width, tolerance=0.02 * width)
    np.testing.assert_allclose(made[:, 0], 0.7, atol=0.06)


def test_reinforcement_learns_such_data_from_one_pattern_and_a_span():
    net = c.reinforce(NETS["backprop"]([1000, 1001]), c.patterns([[1000.2, 1000.4]], 0), is_good, steps=1000)
    inputs, targets = far(300)
    assert ((net(inputs) > 0.5) == targets).mean() > 0.65


@pytest.mark.parametrize("kind", NETS)
@pytest.mark.parametrize("part, value", [(0, np.nan), (0, -np.inf), (1, np.nan), (1, np.inf)])
def test_nan_and_infinity_are_refused_in_generated_and_edited_patterns(kind, part, value):
    stored = c.patterns(c.uniform(8, 2), [0, 1] * 4)
    (stored.inputs, stored.targets)[part][0, 0] = value
    for data in (stored, lambda n: (stored.inputs, stored.targets)):
        with pytest.raises(c.CbrError, match="NaN or infinity"):
            c.train(NETS[kind](), data, steps=1)


def test_they_are_refused_in_what_is_asked_of_a_creation():
    for options in ({"target": [1, np.nan]}, {"target": [np.inf, 1]}, {"start": [0, 0], "free": [np.nan, 0]}):
        with pytest.raises(c.CbrError, match="NaN or infinity"):
            c.create(c.backprop_net([2, 2]), **options)


def test_masked_and_complex_patterns_are_refused():
    with pytest.raises(c.CbrError, match="masked"):
        c.patterns([[0], [1]], np.ma.array([0, 1], mask=[1, 0]))
    with pytest.raises(c.CbrError, match="complex"):
        c.patterns(np.array([[1j], [1]]))


def test_a_unit_rbf_takes_a_region_however_it_is_written_and_no_other_numbers():
    region = np.tri(8, dtype=bool)
    for same in (region * 1.0, region * np.uint8(255), region * 2 - 1):
        np.testing.assert_array_equal(c.unit_rbf(same, 50).terms, c.unit_rbf(region, 50).terms)
    for values in (lambda p: np.sin(6 * p[:, 0]), c.uniform(8, 8), np.arange(9).reshape(3, 3), 0.2 + 0.6 * region):
        with pytest.raises(c.CbrError, match="true inside and false outside"):
            c.unit_rbf(values)


@pytest.mark.parametrize(
    "kind, name, value, message",
    [
        ("backprop", "rat", 0.1, "did you mean rate"),
        ("backprop", "activation", "tanh", "activation cannot be set"),
        ("backprop", "optimizer", "best", "optimizer must be one of"),
        ("cascade", "rate", -1, "rate must be a number"),
        ("competitive", "rate", 0.1, "rate cannot be set"),
        ("features", "tolerance", np.nan, "tolerance must be a number"),
    ],
)
def test_a_slip_on_a_net_is_refused(kind, name, value, message):
    with pytest.raises(c.CbrError, match=message):
        setattr(NETS[kind](), name, value)


def test_so_is_one_on_a_generated_set():
    with pytest.raises(c.CbrError, match="did you mean share"):
        c.generated_patterns(far).shar = 0.5


def test_what_is_set_on_a_net_takes_effect_and_is_saved():
    nets = [c.feature_net([1.0], c.backprop_net([2, 1], seed=1), [2]) for _ in range(2)]
    nets[0].optimizer, nets[0].rate, nets[0].batch, nets[0].tolerance = "sgd", 0.3, 4, 0.2
    c.save(nets[0], "net.json")
    loaded = c.train(c.load("net.json"), far, steps=5, seed=1)
    c.train(nets[1], far, steps=5, seed=1, optimizer="sgd", rate=0.3, batch=4)
    assert loaded.tolerance == 0.2 and loaded.net.parameters.tobytes() == nets[1].net.parameters.tobytes()
