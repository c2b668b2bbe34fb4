"""The multilayer backpropagation net."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from cbrshell.errors import CbrError, Diverged
from cbrshell.jobs import streams
from cbrshell.nets.critic import classifier_leeway
from cbrshell.nets.engine.instructions import ACTIVATIONS
from cbrshell.nets.engine.layers import Activation, Chain, Convolution, Dense, Layer, Pooling, Squashing
from cbrshell.nets.engine.product import kernels
from cbrshell.nets.engine.stack import ADAM_MEMORY, Optimizer, Stack
from cbrshell.nets.net import Net, only_used
from cbrshell.nets.ranges import centres_and_spreads, is_ordinary
from cbrshell.support.arrays import Array
from cbrshell.support.checks import choice, finite, instance, number, whole

OUTPUTS = ("linear", "sigmoid", "tanh")
RATES = {"adam": 1e-3, "sgd": 0.1}
MAX_LAYERS = 100
SIGMOID_GAIN = 4  # its slope is a quarter of tanh's, so its weights start four times as large
_NO_AIM, _NO_DIRECTIONS = np.zeros(0, np.float32), np.zeros((0, 0), np.float32)


def _checked_sizes(sizes: Any) -> list[Any]:
    instance("the layer sizes", sizes, list | tuple | np.ndarray, "a list such as [2 8 1]")
    whole("the number of layers", len(sizes), 2, MAX_LAYERS)
    first, *hidden, last = sizes
    is_shape = isinstance(first, list | tuple)
    return [
        [whole("a pattern's size", side) for side in first] if is_shape else whole("a layer's size", first),
        *(size if isinstance(size, Layer) else whole("a layer's size", size) for size in hidden),
        whole("the last layer's size", last),
    ]


def _sides_and_channels(sizes: list[Any]) -> tuple[tuple[int, ...], int]:
    """The first convolution's window tells whether the patterns are curves or images; one more axis is channels."""
    shape = tuple(np.ravel(sizes[0]).tolist())
    first = next((layer for layer in sizes if isinstance(layer, Convolution)), None)
    if first is None:
        return (), math.prod(shape)
    axes = len(first.window)
    if len(shape) not in (axes, axes + 1):
        wanted = ("[length] or [length channels]", "[height width] or [height width channels]")[axes - 1]
        raise CbrError(f"{first!r} needs the first of the sizes to be {wanted}, not {list(shape)}")
    return shape[:axes], math.prod(shape[axes:])


@lru_cache(maxsize=32)
def _chain(sizes: tuple[Any, ...], activation: str, output: str) -> Chain:
    """The layers after the inputs."""
    layers: list[Layer] = []
    for size in sizes[:-1]:
        layers.append(size if isinstance(size, Layer) else Dense(size))
        if activation != "linear" and not isinstance(size, Pooling):
            layers.append(Activation(activation))
    layers.append(Dense(sizes[-1]))
    return Chain(*layers) if output == "linear" else Chain(*layers, Squashing(output))


class BackpropNet(Net):
    """A net with the given numbers of units in its layers, inputs first.

    For curves and images, give a pattern's shape first, channels last, and then layers of `convolution` and `pooling`.
    `activation` is :relu, :tanh, :sigmoid or :silu. `output` is :sigmoid for targets from 0 to 1, :tanh for -1 to 1,
    or :linear. `loss` is :cross-entropy or, as in Lewis's paper, :squared. `span` is the range of a creation's inputs,
    by default that of the patterns. `optimizer` is :adam or :sgd, which is gradient descent with momentum.

    Example:
        (backprop-net [50 150 50 1] :span [-1 1] :activation :tanh)
    """

    kind = "backprop-net"
    fields = ("sizes", "activation", "output", "loss", "span", "optimizer", "rate", "momentum")
    notices_nan = True
    output_standard: Array | None = None  # where linear outputs need scaling: each one's centre, and its spread

    def __init__(
        self,
        sizes: Sequence[Any],
        activation: str = "relu",
        output: str = "sigmoid",
        loss: str = "cross-entropy",
        span: Sequence[float] | None = None,
        optimizer: str = "adam",
        rate: float | None = None,
        momentum: float = 0.9,
        seed: streams.Seed = None,
    ) -> None:
        super().__init__(span)
        self.sizes = _checked_sizes(sizes)
        self.activation = choice("activation", activation, ACTIVATIONS)
        self.output = choice("output", output, OUTPUTS)
        self.loss = choice("loss", loss, ("cross-entropy", "squared"))
        self.optimizer = choice("optimizer", optimizer, RATES)
        self.rate, self.momentum = RATES[self.optimizer], 0.9
        sides, channels = _sides_and_channels(self.sizes)
        self.inputs, self.outputs = math.prod(sides) * channels, self.sizes[-1]
        self.shape = tuple(self.sizes[0]) if np.size(self.sizes[0]) > 1 else None
        self.stack = Stack(_chain(tuple(self.sizes[1:]), self.activation, self.output), sides, channels)
        self.stack.randomise(streams.generator(seed), SIGMOID_GAIN if self.activation == "sigmoid" else 1)
        self.configure(rate=self.rate if rate is None else rate, momentum=momentum)

    @property
    def parameters(self) -> Array:
        """All weights and biases, in one flat float32 buffer."""
        return self.stack.weights

    @property
    def layers(self) -> list[tuple[Array, Array]]:
        """Each layer's weights, of shape (in, out), and biases: views that can be changed."""
        return [(block[:-1], block[-1]) for block in self.stack.blocks(self.stack.weights)]

    @property
    def gradients(self) -> list[tuple[Array, Array]]:
        """The gradient of the loss at the last step, laid out like `layers`."""
        return [(block[:-1], block[-1]) for block in self.stack.blocks(self.stack.gradient)]

    def options(self) -> dict[str, Any]:
        return {"optimizer": self.optimizer, "rate": self.rate, "momentum": self.momentum}

    def configure(self, **options: Any) -> None:
        self._check_names(options)
        optimizer = choice("optimizer", options.get("optimizer", self.optimizer), RATES)
        is_same = optimizer == self.optimizer
        rate = number("rate", options.get("rate", self.rate if is_same else RATES[optimizer]), 0, 1e12)
        momentum = number("momentum", options.get("momentum", self.momentum), 0, 0.9999)
        self.optimizer, self.rate, self.momentum = optimizer, rate, momentum
        if not is_same:
            self.stack.moments[...], self.age = 0, 0
        self._loss_options = ACTIVATIONS.index(self.output), self.loss == "squared"
        self._is_adam = optimizer == "adam"

    def leeway(self, aim: Array) -> float:
        return 0.0 if self.output == "linear" else classifier_leeway(aim, -1 if self.output == "tanh" else 0)

    def suit_targets(self, targets: Callable[[], Array]) -> None:
        if self.output == "linear" and not is_ordinary(rows := targets()):
            centres = centres_and_spreads(rows, is_pooled=False)[0]
            spread = (rows - centres).std() or abs(centres).max()  # one for all, so that the loss stays the user's
            self.output_standard = np.array([centres, np.full_like(centres, spread)])

    def _as_learned(self, outputs: Array) -> Array:
        standard = self.output_standard
        return outputs if standard is None else (outputs - standard[0]) / standard[1]

    def _as_given(self, outputs: Array) -> Array:
        standard = self.output_standard
        return outputs if standard is None else outputs * standard[1] + standard[0]

    def _respond(self, rows: Array, aim: Array, directions: Array) -> Array:
        stack, count = self.stack, len(rows)
        if count > stack.block:
            parts = stack.in_blocks(count, lambda block: self._respond(rows[block], aim, directions[block]))
            return np.concatenate(parts)
        outputs = np.empty((count, self.outputs), np.float32)
        if count:
            kernels.respond(stack.state, *stack.workspace(count), self.standardised(rows), outputs, aim, directions)
        return outputs

    def judge(self, rows: Array) -> Array:
        return self._as_given(self._respond(rows, _NO_AIM, _NO_DIRECTIONS))

    def advise(self, rows: Array, aim: Array) -> tuple[Array, Array]:
        """The direction climbs the outputs before they are squashed, so it does not vanish where the net is sure."""
        directions = np.empty(rows.shape, np.float32)
        if self.output_standard is None:
            return self._respond(rows, aim, directions), self.in_users_units(directions)
        outputs = self._as_given(self._respond(rows, self._as_learned(aim), directions))
        return outputs, self.in_users_units(directions) * self.output_standard[1, 0] ** 2

    def learn(self, inputs: Array, targets: Array, batches: Array) -> list[float]:
        if self.standard is not None or self.output_standard is not None:
            inputs, targets, batches = only_used(inputs, targets, batches)
            inputs, targets = self.standardised(inputs), self._as_learned(targets)
        stack, errors, count = self.stack, np.empty(len(batches)), batches.shape[1]
        if count >= stack.least_to_share:
            taken = self._learn_on_all_cores(inputs, targets, batches, errors)
        else:
            taken = kernels.train(
                stack.state, *stack.workspace(count), *self._loss_options, inputs, targets, batches,
                float(self.rate), float(self.momentum), self._is_adam, ADAM_MEMORY, self.age, errors,
            )  # fmt: skip
        if taken < len(batches):
            self._refuse(inputs[batches[taken]], targets[batches[taken]], self.age + taken)
        vars(self)["age"] += taken
        return (errors if self.output_standard is None else errors * float(self.output_standard[1, 0]) ** 2).tolist()

    def _learn_on_all_cores(self, inputs: Array, targets: Array, batches: Array, errors: Array) -> int:
        """What `kernels.train` does, with each batch in shards."""
        stack, optimizer = self.stack, Optimizer(float(self.rate), float(self.momentum), self._is_adam)

        def share_of_error(chosen: Array, gradient: Array) -> float:
            return kernels.supervised_gradient(
                stack.state, *stack.workspace(len(chosen)), *self._loss_options, inputs, targets, chosen,
                batches.shape[1], optimizer.rate, gradient,
            )  # fmt: skip

        for step, batch in enumerate(batches):
            errors[step] = sum(stack.gradients(batch, share_of_error))
            if np.isnan(errors[step]):
                return step
            stack.descend(optimizer, self.age + step)
        return len(batches)

    def data(self) -> dict[str, Any]:
        weights, *moments = (self.stack.blocks(flat) for flat in (self.stack.weights, *self.stack.moments))
        return super().data() | {"learned": {"weights": weights, "moments": moments} | self._output_scaling()}

    def identity(self) -> dict[str, Any]:
        learned = {"parameters": self.stack.weights, "moments": self.stack.moments}
        return super().identity() | {"learned": learned | self._output_scaling()}

    def _output_scaling(self) -> dict[str, Any]:
        return {} if self.output_standard is None else {"output_standard": self.output_standard}

    def relearn(self, learned: dict[str, Any]) -> None:
        stack = self.stack
        if "output_standard" in learned:
            self.output_standard = finite(
                "the scaling of a net's outputs", learned["output_standard"], (2, self.outputs)
            )
        if "parameters" in learned:  # format 1 held the buffers themselves, padded as they are in memory
            stack.weights[...] = finite("the net's parameters", learned["parameters"], stack.weights.shape)
            stack.moments[...] = finite("the net's moments", learned["moments"], stack.moments.shape)
            return
        for flat, blocks in zip(
            (stack.weights, *stack.moments), (learned["weights"], *learned["moments"]), strict=True
        ):
            stack.fill(flat, blocks)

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
        sizes = " ".join(map(str, self.sizes)).replace(",", "")
        return f"(backprop-net [{sizes}] :activation :{self.activation} :steps {self.age})"
