"""What several of the filters' tests use."""

import numpy as np

import cbrshell as c
from cbrshell.filters.operations.built_in import BUILT_IN

X, Y = np.ogrid[:256, :256]


DISC = np.hypot(X - 100, Y - 140) < 60


def noise(*shape):
    return c.uniform(*shape, high=256).astype(np.uint8)


def using_every_operation(image):
    """A program in which each operation decides some pixels."""
    matrix = np.random.default_rng(0).integers(256, size=(256, 256))
    results = [
        getattr(c, entry.name.replace("-", "_"))(*[c.blur(image, 3), image][-entry.arity :], *entry.sizes[1:2])
        for entry in BUILT_IN
    ]
    return c.vote(*([result, image, matrix] for result in results))
