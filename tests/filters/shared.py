"""What several of the filters' tests use."""

import numpy as np

import cbrshell as c
from cbrshell.filters.learning.training.architecture import new_stack, quantised
from cbrshell.filters.operations.built_in import BUILT_IN

X, Y = np.ogrid[:256, :256]


DISC = np.hypot(X - 100, Y - 140) < 60


def noise(*shape):
    return c.uniform(*shape, high=256).astype(np.uint8)


def random_stack(reading, classes, side=96, seed=0):
    """With biases, and with outputs that span several units of log-odds."""
    stack, rng = new_stack(side, reading, classes), np.random.default_rng(seed)
    stack.randomise(rng, 1.2)
    blocks = stack.blocks(stack.weights)
    for block in blocks:
        block[-1] = rng.normal(0, 0.1, block.shape[1])
    blocks[-1] *= 8
    return stack


def random_net(reading, classes, seed=0):
    stack = random_stack(reading, classes, seed=seed)
    return quantised(stack.blocks(stack.weights), reading, classes)


def using_every_operation(image):
    """A program in which each operation decides some pixels."""
    matrix = np.random.default_rng(0).integers(256, size=(256, 256))
    results = [
        getattr(c, entry.name.replace("-", "_"))(*[c.blur(image, 3), image][-entry.arity :], *entry.sizes[1:2])
        for entry in BUILT_IN
    ]
    return c.vote(*([result, image, matrix] for result in results))
