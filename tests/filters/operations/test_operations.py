"""Saved filters name their operations, so no operation's result may ever change."""

import hashlib
import json

import numpy as np
import pytest

import cbrshell as c
from cbrshell.filters.operations.built_in import BUILT_IN
from tests.filters.operations.definitions import DEFINITIONS, SHORTFALL
from tests.make_golden import GOLDEN

every_operation = pytest.mark.parametrize("entry", BUILT_IN, ids=lambda entry: entry.name)


def picture():
    """A photograph with a ramp, pure black and white, and speckle. No library's random numbers go into it."""
    down, across = np.ogrid[:120, :131]
    grey = c.sample("gravel")[:120, :131] // 2 + across
    grey[20:45, 30:50], grey[70:74, 10:120] = 0, 255
    grey[90:, 90:] = (down**2 * 7919 + across**3 * 104_729 + down * across)[90:, 90:] % 256
    return grey.astype(np.uint8)


def cases(entry):
    """The arguments of a call at each size that evolution uses."""
    grey = picture()
    images = [np.dstack([grey, grey[::-1], grey[:, ::-1]])] if entry.colour else [grey, grey[::-1]][: entry.arity]
    return {str(size): (images, [size] * bool(size)) for size in entry.sizes or [0]}


def result(entry, images, size):
    return getattr(c, entry.name.replace("-", "_"))(*images, *size)


def digests(entry):
    return {
        name: hashlib.sha256(result(entry, *case).tobytes()).hexdigest()[:16] for name, case in cases(entry).items()
    }


@every_operation
def test_an_operation_equals_its_definition_at_each_size(entry):
    for images, size in cases(entry).values():
        shortfall = DEFINITIONS[entry.name](*(image.astype(int) for image in images), *size) - result(
            entry, images, size
        )
        assert 0 <= shortfall.min() <= shortfall.max() <= SHORTFALL.get(entry.name, 0), size


@every_operation
def test_an_operation_gives_the_pixels_that_it_always_has(entry):
    assert digests(entry) == json.loads((GOLDEN / "operations.json").read_text())[entry.name]


def test_no_released_operation_has_gone():
    assert set(json.loads((GOLDEN / "operations.json").read_text())) == {entry.name for entry in BUILT_IN}
