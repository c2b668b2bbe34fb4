"""The multilayer backpropagation net."""

from collections.abc import Sequence
from threading import get_ident
from typing import Any

import numpy as np

from cbrshell.errors import CbrError, Diverged
from cbrshell.jobs import streams
from cbrshell.nets.critic import MAX_WEIGHTS, as_span
from cbrshell.nets.engine.product import aligned_zeros, kernels, padded
from cbrshell.nets.net import Net
from cbrshell.support.arrays import Array
from cbrshell.support.checks import choice, instance, number, whole
from cbrshell.support.threads import spread

ACTIVATIONS = ("linear", "sigmoid", "tanh", "relu")  # in the kernels' order
RATES = {"adam": 1e-3, "sgd": 0.1}
MAX_LAYERS = 100
_BLOCK = 192  # patterns judged at a time, so that their activities stay in the cache
_NO_AIM, _NO_DIRECTIONS = np.zeros(0, np.float32), np.zeros((0, 0), np.float32)


class BackpropNet(Net):
    """A net with the given numbers of units in its layers, inputs first.

    `activation` is :relu, :tanh or :sigmoid. `output` is :sigmoid for targets from 0 to 1, :tanh for -1 to 1, or
    :linear. `loss` is :cross-entropy or, as in Lewis's paper, :squared. `span` is the range of a creation's inputs.
    `optimizer` is :adam or :sgd, which is gradient descent with momentum.

    Example:
        (backprop-net [50 150 50 1] :span [-1 1] :activation :tanh)
    """

    kind = "backprop-net"
    fields = ("sizes", "activation", "output", "loss", "span", "optimizer", "rate", "momentum")
    learned = ("parameters", "moments")

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str = "relu",
        output: str = "sigmoid",
        loss: str = "cross-entropy",
        span: Sequence[float] = (0, 1),
        optimizer: str = "adam",
        rate: float | None = None,
        momentum: float = 0.9,
        seed: streams.Seed = None,
    ) -> None:
        super().__init__()
        instance("the layer sizes", sizes, list | tuple | np.ndarray, "a list such as [2 8 1]")
        whole("the number of layers", len(sizes), 2, MAX_LAYERS)
        self.sizes = [whole("a layer's size", size) for size in sizes]
        self.inputs, self.outputs, self.span = self.sizes[0], self.sizes[-1], as_span(span)
        self.activation = choice("activation", activation, ACTIVATIONS)
        self.output = choice("output", output, ACTIVATIONS[:3])
        self.loss = choice("loss", loss, ("cross-entropy", "squared"))
        self.optimizer = choice("optimizer", optimizer, RATES)
        self.rate, self.momentum = RATES[self.optimizer], 0.9
        self._lay_out()
        self.configure(rate=self.rate if rate is None else rate, momentum=momentum)
        rng = streams.generator(seed)
        for weights, _ in self.layers:
            fan_in, fan_out = weights.shape
            width = (6 / (fan_in + fan_out)) ** 0.5 * (4 if self.activation == "sigmoid" else 1)
            weights[...] = (rng.random(weights.shape, np.float32) * 2 - 1) * width

    def _lay_out(self) -> None:
        layout, size = [], 0
        for fan_in, fan_out in zip(self.sizes, self.sizes[1:], strict=False):
            layout.append((fan_in, fan_out, padded(fan_out), size))
            size += (fan_in + 1) * padded(fan_out)
        if size > MAX_WEIGHTS:
            raise CbrError(f"a net may have at most {MAX_WEIGHTS:,} weights, and this one would have {size:,}")
        self._layout = np.array(layout, np.intp)
        self._state = aligned_zeros(4 * size).reshape(4, size)
        self._workspaces: dict[int, tuple[int, Array, Array]] = {}

    @property
    def parameters(self) -> Array:
        """All weights and biases, in one flat float32 buffer."""
        return self._state[0]

    @property
    def moments(self) -> Array:
        return self._state[2:]

    def _split(self, flat: Array) -> list[tuple[Array, Array]]:
        blocks = [
            flat[at : at + (rows + 1) * width].reshape(-1, width)[:, :out] for rows, out, width, at in self._layout
        ]
        return [(block[:-1], block[-1]) for block in blocks]

    @property
    def layers(self) -> list[tuple[Array, Array]]:
        """Each layer's weights, of shape (in, out), and biases: views that can be changed."""
        return self._split(self.parameters)

    @property
    def gradients(self) -> list[tuple[Array, Array]]:
        """The gradient of the loss at the last step, laid out like `layers`."""
        return self._split(self._state[1])

    def options(self) -> dict[str, Any]:
        return {"optimizer": self.optimizer, "rate": self.rate, "momentum": self.momentum}

    def configure(self, **options: Any) -> None:
        optimizer = choice("optimizer", options.get("optimizer", self.optimizer), RATES)
        is_same = optimizer == self.optimizer
        rate = number("rate", options.get("rate", self.rate if is_same else RATES[optimizer]), 0, 1e12)
        momentum = number("momentum", options.get("momentum", self.momentum), 0, 0.9999)
        self.optimizer, self.rate, self.momentum = optimizer, rate, momentum
        if not is_same:
            self.moments[...], self.age = 0, 0
        kinds = [*map(ACTIVATIONS.index, (self.activation, self.output)), self.loss == "squared", optimizer == "adam"]
        self._kinds = np.array(kinds, np.intp)

    def _workspace(self, count: int) -> tuple[Array, Array]:
        """This thread's buffer, with room for `count` patterns, and where each layer starts in it."""
        room, work, starts = self._workspaces.get(get_ident(), (0, _NO_AIM, _NO_AIM))
        if room < count:
            widths = [padded(size) for size in self.sizes]
            whole("the batch, for a net of this size,", count, 1, max(_BLOCK, 2 * MAX_WEIGHTS // sum(widths)))
            starts = np.cumsum([0, *widths]) * count
            work = aligned_zeros(
                2 * starts[-1] + max(padded(fan_in) * fan_out for fan_in, fan_out, _, _ in self._layout)
            )
            self._workspaces[get_ident()] = count, work, starts
        return work, starts

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_workspaces": {}}

    def _respond(self, rows: Array, aim: Array, directions: Array) -> Array:
        count = len(rows)
        if count > _BLOCK:
            size = -(-count // (2 * -(-count // (2 * _BLOCK))))  # an even number of equal blocks, for two cores
            blocks = [slice(first, first + size) for first in range(0, count, size)]
            return np.concatenate(spread(lambda block: self._respond(rows[block], aim, directions[block]), blocks))
        outputs = np.empty((count, self.outputs), np.float32)
        if count:
            work, starts = self._workspace(count)
            kernels.respond(self._state, self._layout, self._kinds, work, starts, rows, outputs, aim, directions)
        return outputs

    def judge(self, rows: Array) -> Array:
        return self._respond(rows, _NO_AIM, _NO_DIRECTIONS)

    def advise(self, rows: Array, aim: Array) -> tuple[Array, Array]:
        """The direction climbs the outputs before they are squashed, so it does not vanish where the net is sure."""
        directions = np.empty(rows.shape, np.float32)
        return self._respond(rows, aim, directions), directions

    def learn(self, inputs: Array, targets: Array, batches: Array) -> list[float]:
        errors = np.empty(len(batches))
        taken = kernels.train(
            self._state, self._layout, self._kinds, *self._workspace(batches.shape[1]), inputs, targets, batches,
            float(self.rate), float(self.momentum), self.age, errors,
        )  # fmt: skip
        if taken < len(batches):
            self._refuse(inputs[batches[taken]], targets[batches[taken]], self.age + taken)
        self.age += taken
        return errors.tolist()

    def _refuse(self, inputs: Array, targets: Array, age: int) -> None:
        self.age = age
        for name, values in (("inputs", inputs), ("targets", targets)):
            if not np.isfinite(values).all():
                raise Diverged(f"training stopped at step {age + 1}: the patterns' {name} hold NaN or infinity")
        low, high = {"sigmoid": (0, 1), "tanh": (-1, 1)}.get(self.output, (-np.inf, np.inf))
        if targets.min() < low or targets.max() > high:
            raise CbrError(
                f"the targets run from {targets.min():g} to {targets.max():g}, but a {self.output} output gives only "
                f"{low} to {high}; make the net with :output {':tanh' if abs(targets).max() <= 1 else ':linear'}"
            )
        largest = max(abs(inputs).max(), abs(targets).max())
        cause = (
            f"patterns as large as {largest:.3g} need scaling" if largest > 1e3 else f":rate {self.rate:g} is too high"
        )
        raise Diverged(
            f"training diverged at step {age + 1}, most likely because {cause}; the last good weights are kept"
        )

    def __repr__(self) -> str:
        return f"(backprop-net [{' '.join(map(str, self.sizes))}] :activation :{self.activation} :steps {self.age})"
