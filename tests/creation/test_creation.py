import pickle
import wave

import numpy as np
import pytest

import cbrshell as c
from cbrshell.errors import CbrWarning
from cbrshell.pictures.person import parse_choice
from tests.helpers import cli, hy

DOODLES = """
(seed 1)
(defn attractive? [kappa]
  (setv wiggle (.mean (abs (np.diff kappa)) :axis 1))
  (& (> wiggle 0.1) (< wiggle 0.3)))
(defpatterns doodles [n]
  (setv kappa (np.sin (np.cumsum (* (uniform n 1) (normal n 50)) :axis 1)))
  #(kappa (attractive? kappa)))
(setv critic (backprop-net [50 150 50 1] :span [-1 1]))
(train critic doodles :steps 8000 :batch 32
  (every 200
    (setv drafts (create critic :n 16))
    (teach doodles drafts (attractive? drafts))))
(setv made (create critic :n 400))
(print (.mean (attractive? made)) (.mean (.std made :axis 0)))
"""


def mean_critic(inputs=6, **options):
    return c.custom_critic(lambda x: x.mean(1), inputs, np.ones_like, **options)


def test_doodles_are_accepted_and_varied():
    accepted, variety = map(float, hy(DOODLES).split())
    assert accepted >= 0.9 and variety > 0.3


@pytest.mark.parametrize(("span", "target"), [((0, 1), 0.2), ((0, 1), 0.9), ((-1, 1), -0.7)])
def test_creation_reaches_any_critique_inside_the_span(span, target):
    made = c.create(mean_critic(span=span), n=50, target=target)
    assert made.converged.all() and abs(made.mean(1) - target).max() <= 0.0101
    assert span[0] <= made.min() and made.max() <= span[1] and made.std(0).min() > 0.02


def test_several_outputs_and_one_that_does_not_matter():
    def batch(n):
        x = c.uniform(n, 2)
        return x, x > 0.5

    net = c.train(c.backprop_net([2, 16, 2]), batch, rate=0.01)
    both, one = c.create(net, n=40, target=[1, 0]), c.create(net, n=40, target=[1, None])
    assert (both[:, 0] > 0.5).all() and (both[:, 1] < 0.5).all() and (one[:, 0] > 0.5).all() and (one[:, 1] > 0.6).any()


def test_fixed_inputs_never_change():
    start, free = np.array([0.1, 0.2, 7, 0, 0, 0], np.float32), np.arange(6) >= 3
    made = c.create(mean_critic(), n=20, start=start, free=free, target=1.6)
    assert made.converged.all() and (made[:, :3] == start[:3]).all()


def test_restarts_escape_local_minima():
    critic = c.custom_critic(lambda x: np.where(x[:, 0] < 0.5, 0.5 - abs(x[:, 0] - 0.25), x[:, 0]), 1)
    with pytest.warns(CbrWarning, match="did not converge"):
        stuck = c.create(critic, n=60, restarts=0)
    assert 10 < stuck.converged.sum() < 50
    np.testing.assert_array_equal(stuck.converged, critic(stuck) >= 0.99)
    assert c.create(critic, n=60, restarts=30).converged.all()


def test_failure_is_told_and_travels_with_the_creations():
    with pytest.warns(CbrWarning, match="5 of 5"):
        made = c.create(mean_critic(), n=5, target=2)
    c.save(made, "made.json")
    for copy in (made[1:3], pickle.loads(pickle.dumps(made)), c.load("made.json")):
        assert copy.converged.tolist() == [False] * len(copy)
    assert type(made + 1) is np.ndarray and "did not converge" in repr(made)


def test_restricting_the_domain_removes_analog_creations():
    def legal(x):
        return (abs(x - 0.5) > 0.3).all(1) & (x > 0.5).any(1)

    data = c.patterns([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 1])
    net = c.train(c.backprop_net([2, 16, 1], "tanh"), data, rate=0.02)
    assert legal(c.create(net, n=200)).mean() < 0.5
    assert legal(c.create(c.restrict_domain(net, data, legal), n=200)).mean() >= 0.95


def test_a_persons_verdicts_are_on_disk_before_the_next_question():
    code = """(reinforce (backprop-net [5 8 1]) (patterns (uniform 2 5) [0 1]) (person "v.json" :draw doodle) :n 4)"""
    done = cli("-c", code, input="1, 3-4\n9\nnone\n", status=1)
    assert "expected numbers from 1 to 4" in done.stdout and "v.json" in done.stderr
    assert c.load("v.json").targets.ravel().tolist() == [1, 0, 1, 1, 0, 0, 0, 0]
    with pytest.raises(c.CbrError):
        parse_choice("", 3)  # a stray Enter must not condemn a whole sheet


def test_constant_curvature_draws_a_circle():
    points = c.doodle(np.full(50, 2 * np.pi / 50)).points[0]
    np.testing.assert_allclose(np.hypot(*(points - points[:-1].mean(0)).T), 50 / (2 * np.pi), rtol=1e-3)


def test_a_melody_has_its_pitch():
    c.save_melody([69], "a.wav", tempo=60)
    with wave.open("a.wav") as sound:
        samples = np.frombuffer(sound.readframes(10**6), np.int16)
    assert abs(np.fft.rfft(samples)).argmax() == 440


def test_a_net_that_trained_on_images_creates_images():
    images = c.uniform(200, 3, 4)
    c.save(c.patterns(images, images[:, 0].mean(1) > 0.5), "set.json")
    c.save(c.train(c.backprop_net([12, 8, 1]), c.load("set.json"), rate=0.01), "net.json")
    made = c.create(c.load("net.json"), n=5)
    assert made.shape == (5, 3, 4) and (made[:, 0].mean(1) > 0.5).all()
