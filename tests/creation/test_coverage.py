"""Creations lie in the range of the critic's data, cover what it accepts, and please all the critics of a list."""

import numpy as np
import pytest

import cbrshell as c

pytestmark = pytest.mark.filterwarnings("error::cbrshell.CbrWarning")


def on_ring(points):
    return abs(np.linalg.norm(points, axis=1) - 0.7) < 0.1


def ring(n):
    points = c.uniform(n, 2, low=-1)
    return points, on_ring(points)


def ring_critic(seed=0):
    return c.train(c.backprop_net([2, 64, 32, 1], span=[-1, 1], seed=seed), ring, steps=6000, seed=seed)


@pytest.mark.parametrize("seed", range(4))
def test_creations_go_all_round_a_ring(seed):
    made = c.create(ring_critic(seed), n=300)
    sectors = np.histogram(np.arctan2(made[:, 1], made[:, 0]), 12, (-np.pi, np.pi))[0]
    assert on_ring(made).mean() > 0.97 and 4 <= sectors.min() <= sectors.max() <= 60


def test_a_tolerance_that_is_given_is_held_to():
    critic = ring_critic()
    with pytest.warns(c.CbrWarning):
        made = c.create(critic, n=50, tolerance=1e-4)
    np.testing.assert_array_equal(made.converged, critic(made) >= 1 - 1e-4)


LOW, HIGH = np.array([295, 0.001, -5e4]), np.array([305, 0.002, 5e4])


def is_good(x):
    return ((x - LOW) / (HIGH - LOW) > 0.5).all(1)


def readings(n):
    x = c.uniform(n, 3, low=LOW, high=HIGH)
    return x, is_good(x)


NETS = {
    "stored": lambda: c.train(c.backprop_net([3, 16, 1]), c.patterns(*readings(600)), rate=0.01),
    "generated": lambda: c.train(c.backprop_net([3, 16, 1]), readings, rate=0.01),
    "one at a time": lambda: c.train(c.backprop_net([3, 16, 1]), readings, rate=0.01, batch=1),
    "cascade": lambda: c.train(c.cascade_net(3), c.patterns(*readings(600))),
    "competitive": lambda: c.train(c.competitive_net(3), c.patterns(*readings(600)), steps=200),
}


@pytest.mark.parametrize("kind", NETS)
def test_a_net_takes_each_inputs_range_from_its_patterns(kind):
    c.save(NETS[kind](), "net.json")
    made = c.create(c.load("net.json"), n=100)
    assert (made >= LOW - 1e-4 * abs(LOW)).all() and (made <= HIGH * 1.0001).all()
    assert is_good(made).mean() > (0.85 if kind != "competitive" else 0.3) and (made.std(0) > (HIGH - LOW) / 30).all()


def test_a_span_that_is_told_wins_and_a_few_patterns_keep_the_usual_one():
    x = c.uniform(200, 2, low=0.4, high=0.6)
    told, free, few = (
        c.train(c.backprop_net([2, 1], span=span), c.patterns(x[:count], 1), steps=5)
        for span, count in (([-3, 3], 200), (None, 200), (None, 4))
    )
    assert (told.span, few.span) == ((-3, 3), (0, 1)) and free.span == pytest.approx((x.min(), x.max()))


def test_a_net_learns_from_a_narrow_range_far_from_zero():
    x = c.uniform(500, 2, low=1000, high=1001)
    net = c.train(c.backprop_net([2, 8, 1], span=[1000, 1001]), c.patterns(x, x[:, 0] > x[:, 1]), steps=2000)
    assert np.mean((net(x) > 0.5) == (x[:, 0] > x[:, 1])) > 0.95


def test_critics_add_up():
    made = c.create([ring_critic(), lambda x: np.minimum(0.6 + x[:, 1], 1)], n=100, restarts=30)
    assert on_ring(made).mean() > 0.95 and made[:, 1].min() >= 0.39 and np.ptp(made[:, 0]) > 1
    for critics, message in (([len], "not a plain function"), ([c.backprop_net([2, 1]), c.cascade_net(3)], "takes 3")):
        with pytest.raises(c.CbrError, match=message):
            c.create(critics)


def test_a_trained_net_keeps_its_scaling_when_its_optimizer_changes():
    x = c.uniform(200, 2, high=255)
    net = c.train(c.backprop_net([2, 8, 1]), c.patterns(x, x[:, 0] > 128), steps=300)
    before = net(x)
    c.train(net, c.patterns(x / 2, x[:, 0] > 128), steps=1, optimizer="sgd", rate=0)
    np.testing.assert_array_equal(net(x), before)
