import pickle

import numpy as np
import pytest

import cbrshell as c
from cbrshell.nets.engine.layers import (
    Activation,
    Chain,
    Conditioning,
    Convolution,
    Dense,
    Pooling,
    Residual,
    Upsampling,
)
from cbrshell.nets.engine.stack import Stack
from tests.helpers import hy
from tests.nets import twins

CONDITIONS = 3


def random_layers(rng, sides):
    """Every kind of layer, in random sizes that fall on both sides of a vector's width."""
    width, inner = rng.choice([1, 5, 16, 19, 40], 2).tolist()

    def window():
        return rng.choice([1, 3, 5], len(sides)).tolist()

    def activation():
        return Activation(rng.choice(["relu", "tanh", "sigmoid", "silu"]))

    coarser = [Pooling(), Convolution(inner, window()), activation(), Convolution(width, window()), Upsampling(sides)]
    ending = [Dense(7), Conditioning(), activation(), Residual(Dense(7))] if rng.random() < 0.5 else []
    return Chain(Convolution(width, window()), Conditioning(), activation(), Residual(*coarser), *ending)


@pytest.mark.parametrize("seed", range(24))
def test_a_stack_equals_its_twin_and_its_gradient_is_the_twins_slope(seed):
    rng = np.random.default_rng(seed)
    sides, channels = tuple(rng.integers(1, 12, 1 + seed % 2).tolist()), int(rng.integers(1, 4))
    stack = Stack(random_layers(rng, sides), sides, channels, CONDITIONS)
    for block in stack.blocks(stack.weights):
        block[...] = rng.normal(size=block.shape) / len(block) ** 0.5
    blocks = [block.astype(float) for block in stack.blocks(stack.weights)]
    stack.forward(np.full((9, np.prod(sides) * channels), np.nan, np.float32), np.ones((9, CONDITIONS), np.float32))
    count = int(rng.integers(1, 9))  # fewer than before, so stale activities lie beside them
    x, conditions, deltas = (
        rng.normal(size=(count, size)).astype(np.float32)
        for size in (np.prod(sides) * channels, CONDITIONS, stack.outputs)
    )

    def outputs():
        return twins.forward(stack.layer, x.reshape(count, *sides, channels), iter(blocks), conditions).reshape(
            count, -1
        )

    np.testing.assert_allclose(stack.forward(x, conditions), outputs(), atol=1e-4)
    stack.backward(deltas, stack.gradient)
    for found, block in zip(stack.blocks(stack.gradient), blocks, strict=True):
        rows, columns = [*rng.integers(len(block), size=6), 0, -2, -1], rng.integers(block.shape[1], size=9)
        slopes = twins.differences(lambda: (outputs() * deltas).sum(), block, places=zip(rows, columns, strict=True))
        np.testing.assert_allclose(found[rows, columns], slopes[rows, columns], atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize(("shape", "window"), [([9], 3), ([7, 2], 5), ([5, 6], [3, 3]), ([4, 5, 3], [1, 3])])
def test_a_convolutional_critics_direction_is_its_twins_slope(shape, window, count):
    net = c.backprop_net(
        [shape, c.convolution(5, window), c.pooling(), c.convolution(17, window), 4, 1], "tanh", "linear"
    )
    x, stack = c.uniform(count, *shape), net.stack

    def critiques():
        fields = x.reshape(count, *stack.sides, stack.channels)
        return twins.forward(stack.layer, fields, iter(stack.blocks(stack.weights)))[:, 0]

    np.testing.assert_allclose(net(x), critiques(), atol=1e-5)
    directions = net.advise(x.reshape(count, -1).astype(np.float32), np.ones(1, np.float32))[1]
    slopes = twins.differences(lambda: critiques().sum(), x).reshape(count, -1)
    np.testing.assert_allclose(directions, slopes * (1 - critiques()[:, None]), atol=1e-4)


def bars(n):
    """Noise with a short bar somewhere; the good ones' bars are upright."""
    images, upright = c.uniform(n, 12, 12, high=0.3), c.uniform(n) < 0.5
    for image, (y, x), is_upright in zip(images, c.uniform(n, 2, high=9).astype(int), upright, strict=True):
        image[y : y + (4 if is_upright else 1), x : x + (1 if is_upright else 4)] = 1
    return images, upright


def convolutional():
    return c.backprop_net(
        [[12, 12], c.convolution(16, [3, 3]), c.pooling(), c.convolution(16, [3, 3]), c.pooling(), 1], seed=0
    )


def test_convolutions_learn_a_shape_wherever_it_lies_and_are_saved():
    c.save(c.train(convolutional(), c.patterns(*bars(100)), steps=300, rate=0.01), "net.json")
    net, (images, upright) = pickle.loads(pickle.dumps(c.load("net.json"))), bars(300)
    assert np.mean((net(images) > 0.5) == upright) > 0.95
    assert c.create(net, n=3).shape == (3, 12, 12)


@pytest.mark.parametrize("make", [convolutional, lambda: c.backprop_net([144, 700, 300, 1], seed=0)])
def test_shards_change_no_bit_with_the_cores_and_add_up_to_the_whole_gradient(make, monkeypatch):
    data, nets = c.patterns(*bars(400)), [make() for _ in range(3)]
    assert nets[0].stack.least_to_share <= 400
    nets[2].stack.least_to_share = np.inf
    for net, threads in zip(nets, "121", strict=True):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        c.train(net, data, steps=3, batch=400, optimizer="sgd")
    np.testing.assert_array_equal(nets[0].stack.state, nets[1].stack.state)
    np.testing.assert_allclose(nets[0].stack.state, nets[2].stack.state, atol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: c.convolution(4, 2), "odd"),
        (lambda: c.backprop_net([64, c.convolution(4, [3, 3]), 1]), r"\[height width\]"),
        (lambda: c.backprop_net([[8, 8], 5, c.convolution(4, [3, 3]), 1]), "plain vector"),
        (lambda: c.backprop_net([8, c.pooling(), 1]), "among the convolutions"),
        (lambda: c.backprop_net([[8, 8], c.convolution(4, [3, 3])]), "last layer"),
        (lambda: c.backprop_net([[10**6, 10**6], c.convolution(4, [3, 3]), 1]), "this large"),
    ],
)
def test_a_net_that_cannot_be_is_refused(call, message):
    with pytest.raises(c.CbrError, match=message):
        call()


def test_the_process_that_compiles_the_kernels_gets_the_bits_of_one_that_loads_them(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("NUMBA_BOUNDSCHECK")  # checks would keep the compiler from reordering anything
    code = """(setv x (uniform 99 20)  net (train (backprop-net [20 40 1] :activation :tanh) (patterns x (at x : 0)) :steps 200))
              (print (.hex (.tobytes net.parameters)))"""
    assert hy(code) == hy(code)
