import numpy as np
import pytest

import cbrshell as c
from cbrshell.filters.learning import learn
from cbrshell.filters.learning.fitting.assembly import Assembly
from cbrshell.filters.learning.fitting.final_fit import Fitted
from cbrshell.filters.learning.sampling.examples import HELD_OUT, checked_examples
from cbrshell.filters.learning.training import teaching, trainer
from cbrshell.filters.learning.training.crops import Crops
from cbrshell.filters.learning.training.loss import to_deltas
from cbrshell.jobs.checkpoints import fingerprint
from cbrshell.storage import documents
from cbrshell.support.lazy import cv2
from tests.filters.shared import random_net

SMALL = {"lookups": 1, "population": 8, "net": True, "seed": 0}


def rings_and_discs(seed):
    """The ground inside a ring is the foreground, which no small window can tell from the ground outside."""
    rng, image, goal = np.random.default_rng(seed), np.full((160, 160), 150, np.uint8), np.zeros((160, 160), np.uint8)
    for place in np.ndindex(3, 3):
        centre, radius = tuple((np.array(place) * 50 + 30 + rng.integers(-4, 5, 2)).tolist()), int(rng.integers(10, 17))
        cv2.circle(image, centre, radius, 70, 2), cv2.circle(goal, centre, radius, 1, -1)
    return (image + rng.normal(0, 8, image.shape)).astype(np.uint8), goal > 0


@pytest.fixture(scope="module")
def trained():
    return c.learn(*rings_and_discs(0), operations=["blur"], generations=28, **SMALL)


def test_the_loss_has_the_gradient_of_finite_differences():
    rng = np.random.default_rng(0)
    start, labels, weights = rng.normal(0, 2, (30, 2)), rng.integers(3, size=30), rng.integers(3, size=30)

    def loss(log_odds):
        chances = np.exp(np.column_stack([np.zeros(30), log_odds]))
        chances /= chances.sum(1, keepdims=True)
        targets = labels[:, None] == np.arange(3)
        dice = np.array([weights @ (2 * chances * targets), weights @ (chances + targets)])[:, 1:]
        return -np.mean(weights * np.log(chances[targets])) - np.mean(dice[0] / dice[1]), dice

    steps = 1e-5 * np.eye(60).reshape(60, 30, 2)
    wanted = [(loss(start + step)[0] - loss(start - step)[0]) / 2e-5 for step in steps]
    deltas, dice, own = start.astype(np.float32), loss(start)[1].astype(np.float32), np.zeros((2, 2), np.float32)
    to_deltas(deltas, labels.astype(np.uint8), weights.astype(np.float32), dice, own)
    np.testing.assert_allclose(deltas.ravel(), wanted, atol=1e-5)
    np.testing.assert_allclose(own, dice, rtol=1e-5)


def test_the_net_finds_what_the_lookups_cannot(trained):
    image, goal = rings_and_discs(1)
    assert c.f_measure(trained(image), goal) > 0.9
    assert c.f_measure(trained.changed(lookups=trained.lookups[1:])(image), goal) < 0.75
    assert trained.expected["shares"][0] > 0.7 and sum(trained.expected["shares"]) == pytest.approx(1, abs=0.01)


def test_going_on_starts_from_the_net(trained):
    image, goal = rings_and_discs(1)
    assert c.f_measure(c.learn(*rings_and_discs(2), start=trained, generations=9, **SMALL)(image), goal) > 0.9


def test_it_goes_on_from_a_checkpoint_and_on_one_core_to_the_same_bits(monkeypatch):
    monkeypatch.setattr(learn, "UPDATES", 2), monkeypatch.setattr(learn, "GROWN", 1)
    monkeypatch.setattr(trainer, "TRIAL_UPDATES", 3)
    image, goal = rings_and_discs(0)
    strokes = np.ma.array(goal, mask=np.indices(goal.shape)[0] % 25 != 5)
    strokes[cv2.morphologyEx(goal.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0] = np.ma.masked
    options = SMALL | {"operations": ["blur", "closing"]}
    whole = c.learn(image, strokes, generations=11, **options)
    c.learn(image, strokes, generations=10, checkpoint="state", **options)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert whole.nets and not whole.estimate
    assert fingerprint(c.learn(image, strokes, generations=11, checkpoint="state", **options)) == fingerprint(whole)


def test_held_out_regions_weigh_nothing_until_the_trial_is_over():
    image, goal = rings_and_discs(0)
    examples = checked_examples([image], [goal])
    np.testing.assert_array_equal(examples.held_out(0), examples.parts(0, *np.indices(goal.shape)) == HELD_OUT)
    examples.labels[0] = examples.held_out(0).view(np.uint8)  # so that a crop's labels say where they are
    crops = Crops(examples, *teaching.lessons(examples, None), 0, False)
    early, late = (trainer.NetTrainer("grey", 2, 0).batch(crops, update) for update in (0, trainer.TRIAL_UPDATES))
    assert early.labels.any() and (early.weights == 1 - early.labels).all() and late.weights.all()


def test_sure_guesses_fill_in_between_strokes():
    image = np.repeat(np.array([[20, 128, 230]], np.uint8), 20, 1).repeat(20, 0)
    strokes = np.ma.masked_all(image.shape, bool)
    strokes[5, 2:8] = strokes[5, 50:52] = True
    strokes[15, 45:55] = False
    ramp = np.arange(256)[:, None] + np.zeros(256)
    teacher = c.make_filter(lambda image: c.lookup(image, image, ramp))
    (labels,), (parts,) = teaching.lessons(checked_examples([image], [strokes]), teacher)
    assert labels[0, ::20].tolist() == [1, 255, 0] and labels[5, 50] == 1
    np.testing.assert_array_equal(parts == teaching.STROKE, ~strokes.mask)


def test_lookups_that_make_no_mistake_need_no_net():
    goal = cv2.resize(c.uniform(24, 24), (96, 96)) > 0.6
    one = c.learn(np.where(goal, 30, 220).astype(np.uint8), goal, **SMALL | {"vary": 0})
    assert not one.nets and one.provenance[-1]["steps"] == 9


def test_a_run_begun_before_there_were_nets_goes_on_without(monkeypatch):
    wide = [cv2.resize(array.view(np.uint8), None, fx=2, fy=2, interpolation=0) for array in rings_and_discs(0)]
    options = {"population": 4, "seed": 0, "checkpoint": "state"}
    with monkeypatch.context() as earlier:
        earlier.setattr(documents, "FORMAT", 3)
        c.learn(*wide, net=False, shrink=1, generations=1, **options)
    assert learn.Learning(*wide).shrink > 1
    with c.learn.start(*wide, **options) as run:
        assert (run.job.steps, run.job.lookups, run.job.shrink, run.job.net, run.steps) == (1, 14, 1, False, 224)


def test_a_net_that_does_plainly_worse_than_the_lookups_loses_its_vote(page, committee):
    assembly, fitted = (
        Assembly(checked_examples([page[0]] * 2, [page[1]] * 2), [0, 1], 0),
        Fitted(*[committee.lookups] * 2),
    )
    assert not assembly.with_net(fitted, *[random_net("grey", 2)] * 2)["nets"]


@pytest.mark.filterwarnings("ignore:found nothing")
def test_a_net_takes_grey_images_only_if_it_has_seen_some(monkeypatch):
    monkeypatch.setattr(learn, "GROWN", 1), monkeypatch.setattr("cbrshell.filters.learning.fitting.assembly.ENOUGH", 99)
    grey, goal = rings_and_discs(0)
    tinted, options = np.dstack([grey, grey, grey // 2]), SMALL | {"operations": ["blur"], "generations": 9}
    assert c.learn(tinted, goal, **options).channel_counts == [1, 3]
    assert c.learn(tinted, goal, colour=False, **options).nets[0].reading == "grey"
    strict = c.learn(tinted, goal, colour=True, **options)
    assert strict.changed(lookups=strict.lookups[:1]).channel_counts == [3]
