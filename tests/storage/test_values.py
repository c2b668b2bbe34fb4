"""What `save` takes comes back as it was, and what could not is refused."""

import collections
import enum
import random
import subprocess
import sys
from pathlib import Path

import hy
import numpy as np
import pytest

import cbrshell as c
from cbrshell.dsl.syntax import Source

Point = collections.namedtuple("Point", "x y")
FORMS = list(
    hy.read_many(
        r"""
        :rate : a-b? ... "text" #[x[raw]x] #[[]] b"\xff" 1 -0.0 NaN Inf 2+3j () (f 1 [a {:k "v" 1} #{1 1} #(2)]) a.b.c
        `(a ~b ~@c #* d) f"a{(+ x 1) !r :>{width}}b" f"{x = }" #[f[{x}]f]
        """
    )
)
OTHERS = [
    None, True, 10**30, 0.1, float("-inf"), "a", b"\0", 1j, (), {1, "a"}, frozenset([(1, 2)]), Point(1, (2,)),
    np.float32(0.1), np.uint8(200), np.uint64(2**64 - 1), np.float16("nan"), np.complex64(1j),
    collections.Counter("aab"), collections.OrderedDict(b=1, a=2), collections.defaultdict(list, a=[1]),
]  # fmt: skip


def again(value):
    c.save(value, "x.json")
    return c.load("x.json")


def exactly(value):
    """A value's types, contents and attributes all the way down, apart from where a form was read."""
    details = {name: one for name, one in getattr(value, "__dict__", {}).items() if name[0] != "_" and name != "reader"}
    if isinstance(value, dict):
        return type(value), getattr(value, "default_factory", None), [exactly(pair) for pair in value.items()]
    if isinstance(value, set | frozenset):
        return type(value), sorted(map(repr, value))
    return type(value), details, [exactly(one) for one in value] if isinstance(value, list | tuple) else repr(value)


def test_forms_and_pythons_values_come_back_however_they_are_nested():
    rng = random.Random(0)

    def nested(depth):
        if not depth:
            return rng.choice(FORMS + OTHERS)
        parts = [nested(rng.randrange(depth)) for _ in range(3)]
        keyed = dict(zip(rng.sample(FORMS, 3), parts, strict=True))
        return rng.choice([parts, tuple(parts), keyed, hy.models.Expression(parts)])

    value = [FORMS, OTHERS, *(nested(3) for _ in range(100))]
    assert exactly(again(value)) == exactly(value)


def test_a_filters_source_comes_back_as_a_form():
    assert hy.eval(again(Source(hy.read("(+ 1 2)"), "(+ 1 2)"))) == 3


def test_a_checkpoint_keeps_forms_and_the_precision_of_numbers():
    class Grow(c.Job):
        kept = ("form", "total")
        form, total = hy.read("(+)"), np.float32(0)
        result = property(lambda self: (self.form, self.total))

        def step(self):
            self.form, self.total = self.form + [hy.models.Keyword("k")], self.total + 0.1

    c.run_job(Grow(1), steps=3, checkpoint="state")
    assert exactly(c.run_job(Grow(1), steps=6, checkpoint="state")) == exactly(c.run_job(Grow(1), steps=6))


def test_arrays_keep_their_masks_and_types():
    for array in (np.ma.array([1, 2], np.uint8, mask=[0, 1], fill_value=7), np.ma.array([True, False], mask=[1, 0])):
        assert again(array).filled().tolist() == array.filled().tolist() and again(array).dtype == array.dtype
    assert again(np.array([1j], np.complex64)).tobytes() == np.array([1j], np.complex64).tobytes()


def test_what_would_come_back_changed_is_refused():
    holds_itself = []
    holds_itself.append(holds_itself)
    subclasses = [type("Own", (base,), {})() for base in (int, float, str, list, tuple, dict, set)]
    for value in (
        *subclasses,
        enum.IntEnum("Colour", "red").red,
        type("Own", (Point,), {})(1, 2),
        type("Own", (c.backprop_net,), {})([1, 1]),
        collections.defaultdict(lambda: 1),
        np.datetime64(1, "ns"),
        np.timedelta64(1, "ns"),
        np.zeros(1, "i4,f4")[0],
        np.zeros(1).view(type("Own", (np.ndarray,), {})),
        np.array(["a"]),
        hy.read_many("a"),
        holds_itself,
    ):
        with pytest.raises(c.CbrError, match="cannot"):
            c.save([value], "x.json")
    assert not Path("x.json").exists()


def test_another_program_needs_neither_hy_nor_the_class_of_a_named_tuple():
    c.save({"a": Point(1, 2)}, "x.json")
    code = "import sys, cbrshell as c; x = c.load('x.json'); c.save(x, 'y.json'); print(x, 'hy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{'a': Point(x=1, y=2)} False\n"
