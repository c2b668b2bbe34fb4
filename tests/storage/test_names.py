import shutil
import wave
from pathlib import Path

import numpy as np
import pytest

import cbrshell as c
from tests.make_golden import GOLDEN
from tests.unfinished import grass

TABLE = np.array([[1.5, -2], [3, 1e-30]])


@pytest.mark.parametrize("name", ["a.mat", "a.PDF", "a.svg", "a.mid", "a.wav", "a.pkl", "a.xlsx", "a.py", "a.json.gz"])
def test_no_file_gets_the_name_of_another_format(name):
    def never(a):
        raise AssertionError("the work has begun")

    calls = (
        lambda: c.save(TABLE, name),
        lambda: c.texture(grass(), 16, checkpoint=name),
        lambda: c.sweep(never, {"a": [1]}, results=name),
        lambda: c.person(name),
    )
    for call in calls:
        with pytest.raises(c.CbrError, match=f"{name}.*should end in"):
            call()
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.csv", "a.tsv", "a.txt"])
def test_a_format_for_numbers_takes_nothing_else(name):
    for value in (c.backprop_net([2, 1]), "text", {1: TABLE}):
        with pytest.raises(c.CbrError, match=r"as \.json"):
            c.save(value, name)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", ["a", "a.net", "rate-0.5"])
def test_a_name_that_promises_nothing_takes_anything(name):
    c.save({"a": 1}, name)
    assert c.load(name) == {"a": 1}


@pytest.mark.parametrize("name", ["net.npy", "net.npz", "net.mat", "net.txt", "net.gif", "net.wav"])
def test_a_format_1_document_opens_under_any_name(name):
    assert c.load(shutil.copy(GOLDEN / "1/backprop-net.json", name)).sizes == [2, 4, 1]


def test_a_checkpoint_that_was_begun_under_such_a_name_goes_on():
    first = c.texture(grass(), 16, seed=1, checkpoint="state")
    np.testing.assert_array_equal(c.texture(grass(), 16, seed=1, checkpoint=Path("state").rename("state.npz")), first)


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.tsv", "\t"), ("a.txt", None)])
def test_tables_go_to_and_from_numpy(name, delimiter):
    c.save(TABLE, name)
    np.testing.assert_array_equal(np.loadtxt(name, delimiter=delimiter), TABLE)
    np.savetxt(name, TABLE, delimiter=delimiter or " ")
    np.testing.assert_array_equal(c.load(name), TABLE)


def test_npz_goes_to_and_from_numpy_and_is_never_a_pickle():
    c.save({"file": TABLE, "größe": [1, 2]}, "a.npz")
    with np.load("a.npz") as arrays:
        assert {name: one.tolist() for name, one in arrays.items()} == {"file": TABLE.tolist(), "größe": [1, 2]}
    np.savez_compressed("named.npz", x=TABLE), np.savez("pickled.npz", np.array([{}])), c.save(TABLE, "bare.npz")
    np.testing.assert_array_equal([c.load("named.npz")["x"], c.load("bare.npz")], [TABLE] * 2)
    Path("cut.npz").write_bytes(Path("a.npz").read_bytes()[:-30])
    for name in ("pickled.npz", "cut.npz"):
        with pytest.raises(c.CbrError, match=r"not a whole \.npz"):
            c.load(name)


def test_a_melody_is_written_as_its_name_says():
    c.save_melody([60, 64], "a.wav", 120), c.save_melody([60, 64], "a.mid", 120)
    with wave.open("a.wav") as sound:
        assert sound.getnframes() == sound.getframerate()
    header = "4d546864 00000006 0000 0001 0060  4d54726b 0000001b"
    events = "00 ff5103 07a120  00 903c50 60 803c00  00 904050 60 804000  00 ff2f00"
    assert Path("a.mid").read_bytes() == bytes.fromhex(header + events)
    for pitches, name, cause in (([60], "a.mp3", "should end in"), ([60.5], "b.mid", "whole pitches")):
        with pytest.raises(c.CbrError, match=cause):
            c.save_melody(pitches, name)
