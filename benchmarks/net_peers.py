"""The same net, training step and refinement in PyTorch and in JAX.

python -m benchmarks.net_peers torch|jax runs the whole doodle experiment, as doodles.hy does.
"""

import sys

import numpy as np

PACE = 0.04  # 2% of the span from -1 to 1


class Torch:
    def __init__(self, sizes):
        import torch

        self.torch = torch
        layers = [
            part for pair in zip(sizes, sizes[1:], strict=False) for part in (torch.nn.Linear(*pair), torch.nn.ReLU())
        ]
        self.net = torch.nn.Sequential(*layers[:-1])
        self.optimizer = torch.optim.Adam(self.net.parameters(), 1e-3, fused=True)
        self.hold = torch.from_numpy

    def take(self, layers):
        for own, (weights, biases) in zip(self.net[::2], layers, strict=True):
            own.weight.data, own.bias.data = self.hold(weights.T.copy()), self.hold(biases.copy())

    def step(self, x, y):
        self.optimizer.zero_grad()
        self.torch.nn.functional.binary_cross_entropy_with_logits(self.net(x)[:, 0], y).backward()
        self.optimizer.step()

    def wait(self):
        pass

    def create(self, start):
        torch, x = self.torch, self.hold(start.copy())
        active = torch.arange(len(x))
        for _ in range(300):
            rows = x[active].requires_grad_()
            logits = self.net(rows)[:, 0]
            going = logits < np.log(99)
            if not going.any():
                break
            (slopes,) = torch.autograd.grad(logits.sum(), rows)
            active, slopes = active[going], slopes[going]
            x[active] = (x[active] + PACE * slopes / (slopes.square().mean(1, True).sqrt() + 1e-12)).clamp(-1, 1)
        return x.numpy()


class Jax:
    def __init__(self, sizes):
        import jax
        import jax.numpy as jnp

        rng, self.jax, self.hold = np.random.default_rng(0), jax, jnp.asarray
        pairs = zip(sizes, sizes[1:], strict=False)
        self.take([(rng.uniform(-1, 1, pair) * (6 / sum(pair)) ** 0.5, np.zeros(pair[1])) for pair in pairs])

        def logits(layers, x):
            for weights, biases in layers[:-1]:
                x = jax.nn.relu(x @ weights + biases)
            return (x @ layers[-1][0] + layers[-1][1])[:, 0]

        def loss(layers, x, y):
            sums = logits(layers, x)
            return (jax.nn.softplus(sums) - y * sums).mean()

        def step(state, x, y):
            layers, speeds, squares, age = state
            slopes, age = jax.grad(loss)(layers, x, y), age + 1
            speeds = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, speeds, slopes)
            squares = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, squares, slopes)
            rate = 1e-3 * jnp.sqrt(1 - 0.999**age) / (1 - 0.9**age)
            layers = jax.tree.map(lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), layers, speeds, squares)
            return layers, speeds, squares, age

        def refine(layers, x):
            sums, back = jax.vjp(lambda x: logits(layers, x), x)
            (slopes,), going = back(jnp.ones_like(sums)), sums < np.log(99)
            moved = x + PACE * slopes / (jnp.sqrt((slopes**2).mean(1, keepdims=True)) + 1e-12)
            return jnp.where(going[:, None], moved.clip(-1, 1), x), going.any()

        def refine_all(layers, x):
            def body(carry):
                return *refine(layers, carry[0]), carry[2] + 1

            return jax.lax.while_loop(lambda carry: carry[1] & (carry[2] < 300), body, (x, True, 0))[0]

        self._step, self._refine, self._refine_all = (
            jax.jit(step, donate_argnums=0),
            jax.jit(refine),
            jax.jit(refine_all),
        )

    def take(self, layers):
        def copy(scale):
            return [tuple(self.hold(np.float32(array * scale)) for array in layer) for layer in layers]

        self.state = copy(1), copy(0), copy(0), self.hold(np.float32(0))

    def step(self, x, y):
        self.state = self._step(self.state, x, y)

    def wait(self):
        self.jax.block_until_ready(self.state)

    def create(self, x):
        for _ in range(300):
            x, going = self._refine(self.state[0], x)
            if not going:
                break
        return np.asarray(x)

    def create_in_one_call(self, x):
        """The whole loop compiled: nothing can watch or interrupt it."""
        return np.asarray(self._refine_all(self.state[0], x))


def attractive(kappa):
    wiggle = abs(np.diff(kappa)).mean(1)
    return (wiggle > 0.1) & (wiggle < 0.3)


def doodles(rng, n):
    kappa = np.sin(np.cumsum(rng.random((n, 1)) * rng.normal(size=(n, 50)), axis=1)).astype(np.float32)
    return kappa, attractive(kappa).astype(np.float32)


def experiment(peer):
    rng, taught = np.random.default_rng(1), (np.zeros((0, 50), np.float32), np.zeros(0, np.float32))
    hold = peer.hold if isinstance(peer, Torch) else np.asarray  # a jitted function takes NumPy's arrays fastest
    for step in range(1, 8001):
        rows = rng.integers(len(taught[0]), size=8) if len(taught[0]) else np.zeros(0, int)
        peer.step(
            *(
                hold(np.concatenate([new, old[rows]]))
                for new, old in zip(doodles(rng, 32 - len(rows)), taught, strict=True)
            )
        )
        if step % 200 == 0:
            drafts = peer.create(rng.uniform(-1, 1, (16, 50)).astype(np.float32))
            taught = np.concatenate([taught[0], drafts]), np.append(taught[1], attractive(drafts).astype(np.float32))
    print(attractive(peer.create(rng.uniform(-1, 1, (16, 50)).astype(np.float32))).mean())


if __name__ == "__main__":
    experiment({"torch": Torch, "jax": Jax}[sys.argv[1]]([50, 150, 50, 1]))
