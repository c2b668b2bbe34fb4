from pathlib import Path

import numpy as np
import pytest

import cbrshell as c
from cbrshell.jobs.checkpoints import fingerprint
from cbrshell.storage import documents

pytestmark = pytest.mark.filterwarnings("error::cbrshell.CbrWarning")


def bars(n):
    """Black pictures with one bar, of any grey, that runs right across or right down."""
    images, is_upright = np.zeros((n, 6, 6), np.uint8), c.uniform(n) < 0.5
    for image, place, upright in zip(images, c.uniform(n, high=6).astype(int), is_upright, strict=True):
        (image.T if upright else image)[place] = c.uniform(6, low=150, high=256)
    return images


def kinds(images):
    """For each picture, 1 for one upright bar, -1 for one lying bar, and 0 for anything else."""
    lit = np.asarray(images).reshape(-1, 6, 6) > 100
    return (lit.sum((1, 2)) == 6) * (lit.all(1).any(1).astype(int) - lit.all(2).any(1))


def pulses(n):
    """Two channels in different units; the second falls where the first rises."""
    bump = np.exp(-(((np.arange(32) - c.uniform(n, 1, low=8, high=24)) / c.uniform(n, 1, low=2, high=4)) ** 2))
    return np.stack([300 + 5 * bump + c.normal(n, 32, deviation=0.05), -0.01 * bump], axis=2).astype(np.float32)


@pytest.fixture(scope="module")
def critic():
    c.seed(0)
    return c.imitate(bars(500), steps=900)


def test_creations_are_crisp_varied_and_new(critic):
    made = c.create(critic, n=200)
    assert (made.shape, made.dtype) == ((200, 6, 6), np.uint8) and made.converged.all()
    assert np.mean(kinds(made) != 0) > 0.9 and 0.3 < np.mean(kinds(made) == 1) < 0.7
    assert np.mean(made == 0) > 0.62 and 0.85 < critic.novelty < 1.5  # five sixths of an example are black


def test_the_critique_finds_the_odd_ones(critic):
    unseen = bars(100)
    shuffled = np.random.default_rng(0).permuted(unseen.reshape(100, -1), axis=1)
    odd = [c.uniform(50, 6, 6, high=255), shuffled, np.maximum(unseen, bars(100).swapaxes(1, 2))[:1] + np.eye(6) * 99]
    odd += [np.zeros((1, 6, 6)), np.full((1, 6, 6), 1e20), unseen // 3]
    usual = critic(unseen)
    assert np.mean(usual > 0.5) > 0.93 and usual[7] == pytest.approx(critic(unseen[7]), abs=1e-4)
    assert all(0 <= critic(things).min() <= np.median(critic(things)) < np.quantile(usual, 0.02) for things in odd)


def test_a_part_is_completed_and_the_rest_untouched(critic):
    unseen, lower = bars(200), np.arange(6)[:, None].repeat(6, 1) >= 3
    halves = unseen[kinds(unseen) == 1] * ~lower
    made = c.create(critic, start=halves, free=lower)
    assert made.dtype == np.uint8 and (made[:, :3] == halves[:, :3]).all() and np.mean(kinds(made) == 1) > 0.9


def test_a_net_or_a_function_is_a_taste(critic):
    examples = bars(300)
    net = c.train(c.backprop_net([36, 32, 1]), c.patterns(examples, kinds(examples) == 1), steps=1000)
    assert np.mean(kinds(c.create([critic, net], n=60)) == 1) > 0.9
    assert np.mean(kinds(c.create([critic, net], n=60, target=0)) == -1) > 0.9
    made = c.create([critic, lambda images: images[:, 2].min(1) > 100], n=30, restarts=30)
    assert (made[:, 2] > 100).all() and np.mean(kinds(made) == -1) > 0.85


def test_a_judges_verdicts_on_imitations_become_a_taste(critic):
    seen = []

    def judge(drafts):
        seen.append(np.mean(kinds(drafts) != 0))
        return kinds(drafts) == -1

    taste = c.reinforce([critic, c.backprop_net([36, 32, 1])], c.patterns(), judge, steps=600, rate=0.01)
    assert np.mean(seen) > 0.8 and np.mean(kinds(c.create([critic, taste], n=60)) == -1) > 0.85


def test_a_saved_critic_creates_the_same_and_holds_no_example():
    examples = pulses(40)
    critic = c.imitate(examples, steps=60)
    c.save(critic, "critic.json")
    np.testing.assert_array_equal(*(c.create(one, n=3, seed=1) for one in (critic, c.load("critic.json"))))
    data = documents.read("critic.json").value.data()
    rows = np.vstack([data["gaussian"].axes, data["gaussian"].mean])
    coded = critic.as_rows("the examples", examples)
    assert len(rows) <= 5 and np.linalg.lstsq(rows.T, coded.T, rcond=None)[1].min() > 0.5  # nor do they span one
    assert set(data) == {"coding", "standardiser", "gaussian", "novelty", "weights", "usual", "curve"}


def test_channels_keep_their_units_and_their_bond():
    made = c.create(c.imitate(pulses(300), steps=600), n=100)
    assert (made.shape, made.dtype) == ((100, 32, 2), np.float32)
    assert abs(np.median(made[..., 0].max(1)) - 305) < 0.5 and abs(np.median(made[..., 1].min(1)) + 0.01) < 0.001
    assert np.mean(abs(made[..., 0].argmax(1) - made[..., 1].argmin(1)) <= 1) > 0.9 and made[..., 0].argmax(1).std() > 3


def test_it_stops_before_it_copies_and_repeats_do_not_fool_it():
    examples, unseen = np.cumsum(c.normal(2, 60, 8) * [1, 9, 1, 9, 1, 9, 1, 9], axis=2)
    critic = c.imitate(np.repeat(examples, 3, axis=0))
    distances = [
        np.linalg.norm((rows[:, None] - examples) / examples.std(0), axis=2).min(1)
        for rows in (c.create(critic, n=300), unseen)
    ]
    assert critic.provenance[0]["steps"] < 3000 and critic.novelty > 0.85
    assert np.median(distances[0]) > 0.75 * np.median(distances[1])


@pytest.mark.parametrize("seed", range(3))
def test_a_shape_that_no_gaussian_hints_at_is_learned(seed):
    def is_dark(points):
        return np.asarray(points).astype(int).sum(1) % 2 == 0

    points = c.uniform(3000, 2, high=3)
    assert is_dark(c.create(c.imitate(points[is_dark(points)], steps=1500, seed=seed), n=300)).mean() > 0.85


def test_too_few_examples_are_said_to_be():
    with pytest.warns(c.CbrWarning, match="8 different examples are too few"):
        c.imitate(np.tile(c.normal(8, 5), (5, 1)), steps=200)


def test_a_table_of_counts_may_repeat_itself():
    first = c.uniform(600) < 0.8
    made = c.create(c.imitate(np.column_stack([first, ~first, c.uniform(600) < 0.5]), steps=1000), n=400)
    assert made.dtype == bool and np.mean(made[:, 0] != made[:, 1]) > 0.98 and abs(made[:, 0].mean() - 0.8) < 0.1


class Words(c.Coding):
    def encode(self, words):
        return np.array([list(word.encode()) for word in words])

    def decode(self, patterns):
        return [bytes(row.tolist()).decode() for row in patterns]


def test_a_coding_lets_a_critic_take_and_make_other_things():
    letters = c.uniform(300, 3, low=97, high=110).astype(int)
    critic = c.imitate(Words().decode(letters[:, [0, 1, 2, 1, 0]]), coding=Words(), steps=500)
    made = c.create(critic, n=50, start=["ahaaa"], free=[0, 0, 1, 1, 1])
    assert np.mean([word == word[::-1] and word.startswith("ah") for word in made]) > 0.7 and len(set(made)) > 5
    assert np.argmin(critic(["abcba", "abcml", "kajak"])) == 1


def test_neither_cores_nor_watching_change_a_bit(monkeypatch):
    examples = pulses(50)
    plain = c.imitate(examples, steps=110, seed=1)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    watched = c.imitate(examples, c.every(55, lambda job: c.create(job.result, n=2)), steps=110, seed=1)
    assert fingerprint(plain) == fingerprint(watched)


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([], "empty"),
        (7, "not of type int"),
        ([[1, 2]] * 7 + [[1]] + [[3, 4]] * 20, r"row 8 .* \[1\], but most have \[2\]"),
        ([[1, 2]] * 7 + [[1, "x"]], "row 8, column 2 holds 'x'"),
        ([[1, 2]] * 7 + [[None, 1]], "row 8, column 1 holds None"),
        ([[1, 2]] * 7 + [[1, np.nan]], "row 8, column 2 holds nan"),
        (np.ones((30, 4)), "all 30 examples are the same"),
        (np.eye(3), "too few"),
        (np.zeros((30, 100, 100), np.uint8), "up to 64x64"),
        ("gone", "gone: No such file"),
        (".", "no images in the folder"),
    ],
)
def test_bad_examples_are_named(examples, message):
    with pytest.raises(c.CbrError, match=message):
        c.imitate(examples)


def test_a_folders_odd_image_is_named_and_grey_ones_join_colour_ones():
    Path("in").mkdir()
    for index, image in enumerate(c.flowers(20)):
        c.save(image if index else image[..., 0], f"in/{index}.png")
    Path("in/.DS_Store").touch(), Path("in/notes.txt").touch()
    assert c.imitate("in", steps=0).shape == (16, 16, 3)
    c.save(np.zeros((16, 15), np.uint8), "in/7.png")
    with pytest.raises(c.CbrError, match="7.png is 15x16"):
        c.imitate("in")
