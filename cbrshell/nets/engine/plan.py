"""The plan into which layers write their forward and backward steps, and its assembly into code."""

from typing import Any, NamedTuple

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.nets.engine import instructions as machine
from cbrshell.nets.engine.instructions import GRADIENT, TRANSPOSED, WORK, aligned_zeros
from cbrshell.nets.engine.memory import Field, Operand, Size, Weights
from cbrshell.support.arrays import Array

MAX_WEIGHTS = 50_000_000
MAX_WORKSPACE = 250_000_000  # floats
ONCE = Size(1)
FEW = 3  # so few patterns do not repay transposing the weights


class Instruction(NamedTuple):
    operation: int
    out: Operand
    left: Operand | None = None
    right: Operand | None = None
    addend: Operand | None = None
    rows: Size = ONCE
    depth: Size = ONCE
    width: Size = ONCE
    activation: int = 0

    @property
    def segments(self) -> int:
        return len(self.left.segments) if self.left else 1

    @property
    def operands(self) -> tuple[Operand | None, ...]:
        return self.out, self.left, self.right, self.addend


class Plan:
    """Hands out memory for up to `capacity` patterns, and collects instructions."""

    def __init__(self, capacity: int, border: int, conditions: int) -> None:
        self.capacity, self.border = capacity, border
        self.written: list[Instruction] = []
        self.weights: list[Weights] = []
        self.used = dict.fromkeys((WORK, machine.WEIGHTS, TRANSPOSED), 0)
        self._constants: dict[float, int] = {}
        self._remembered: list[Any] = []
        self.conditions = self.field((), conditions)  # a second input, which any layer may read

    def _reserve(self, bank: int, size: int) -> int:
        self.used[bank] += size
        return self.used[bank] - size

    def field(self, sides: tuple[int, ...], channels: int) -> Field:
        field = Field(0, sides, channels, self.border, self.capacity)
        if self.used[WORK] + self.capacity * field.pitch > MAX_WORKSPACE:
            raise CbrError(
                f"a net this large cannot take {self.capacity:,} pattern(s) at once: it would need over 1 GB"
            )
        leading_border = int(field.offsets([np.array([self.border])] * len(sides))[0])
        start = self._reserve(WORK, leading_border + self.capacity * field.pitch)
        return field._replace(start=start + leading_border)

    def like(self, field: Field) -> Field:
        return self.field(field.sides, field.channels)

    def new_weights(self, inputs: int, outputs: int, gain: float) -> Weights:
        weights = Weights(self.used[machine.WEIGHTS], inputs, outputs, gain)
        self._reserve(machine.WEIGHTS, weights.size)
        if self.used[machine.WEIGHTS] > MAX_WEIGHTS:
            raise CbrError(
                f"a net may have at most {MAX_WEIGHTS:,} weights, and a layer of {inputs:,} by {outputs:,} passes that"
            )
        self.weights.append(weights)
        return weights

    def remember(self, *things: Any) -> None:
        """Keep what a layer's backward step will need. Backward steps come in reverse order, so this is a stack."""
        self._remembered.append(things)

    def recall(self) -> Any:
        return self._remembered.pop()

    def multiply(
        self,
        out: Operand,
        left: Operand,
        right: Operand,
        rows: Size,
        depth: Size,
        width: int,
        biases: Operand | None = None,
    ) -> None:
        """out[i, :width] = biases + the sum over segments s and k < depth of left[i, s, k] * right[s, k, :width]."""
        addend = biases and biases._replace(rows=np.zeros(len(out.rows), np.intp))
        self.written.append(Instruction(machine.MULTIPLY, out, left, right, addend, rows, depth, Size(width)))

    def gather(
        self,
        out: Operand,
        source: Operand,
        rows: Size,
        width: int,
        depth: Size = ONCE,
        scale: float = 1.0,
        onto: Operand | None = None,
    ) -> None:
        """out[i, :width] = onto[i] + scale * the sum over segments s and k < depth of source[i, s, k, :width]."""
        if scale not in self._constants:
            self._constants[scale] = self._reserve(WORK, machine.VECTOR)
        constant = Operand(WORK, self._constants[scale], segments=np.zeros(len(source.segments), np.intp), step=0)
        self.written.append(Instruction(machine.GATHER, out, constant, source, onto, rows, depth, Size(width)))

    def add(self, first: Field, second: Field) -> Field:
        return self._elementwise(machine.ADD, first, second)

    def activate(self, sums: Field, activation: str) -> Field:
        return self._elementwise(machine.ACTIVATE, sums, sums, activation)

    def times_slope(self, deltas: Field, sums: Field, values: Field, activation: str) -> Field:
        """The deltas, times the slope of the activation that turned `sums` into `values`."""
        return self._elementwise(machine.TIMES_SLOPE, deltas, sums if activation == "silu" else values, activation)

    def _elementwise(self, operation: int, left: Field, right: Field, activation: str = "linear") -> Field:
        out = self.like(left)
        if out.sides:  # a line at a time, so that the borders stay zero
            lines = out.grid[:: out.sides[-1]]
            starts, rows, width = out.in_every_pattern(lines), Size(each=len(lines)), Size(out.sides[-1] * out.width)
        else:
            starts, rows, width = np.zeros(1, np.intp), ONCE, Size(each=out.width)
        into, first, second = (Operand(WORK, field.start, starts) for field in (out, left, right))
        kind = machine.ACTIVATIONS.index(activation)
        self.written.append(Instruction(operation, into, first, second, rows=rows, width=width, activation=kind))
        return out

    def transposed(self, weights: Weights, columns: Array, step: int, size: int) -> Operand:
        """A copy of `size` floats in which the weight from input i to output j lies at columns[i] + j * step."""
        copy = Operand(TRANSPOSED, self._reserve(TRANSPOSED, size), columns, step=step)
        rows, width = Size(weights.inputs), Size(weights.outputs)
        self.written.append(Instruction(machine.TRANSPOSE, copy, weights.by_row(), rows=rows, width=width))
        return copy._replace(rows=(0,))

    def dot(self, out: Field, deltas: Field, weights: Weights) -> None:
        """out[pattern, i] = deltas[pattern] . weights[i], for vectors."""
        operands = out.by_pattern(), deltas.by_pattern(), weights.by_row()
        sizes = Size(each=1), Size(weights.width), Size(weights.inputs)
        self.written.append(Instruction(machine.DOT, *operands, None, *sizes))

    def take_instructions(self) -> list[Instruction]:
        taken, self.written = self.written, []
        return taken

    def new_workspace(self) -> Array:
        work = aligned_zeros(self.used[WORK])
        work[list(self._constants.values())] = list(self._constants)
        return work


def _leading_to(instructions: list[Instruction], wanted: set[tuple[int, int]]) -> list[list[Instruction]]:
    """The instructions that are needed to fill what starts at each wanted (bank, start): transposes, and the rest."""
    needed = []
    for instruction in reversed(instructions):
        if (instruction.out.bank, instruction.out.start) in wanted:
            wanted = wanted | {(operand.bank, operand.start) for operand in instruction.operands if operand}
            needed.append(instruction)
    return [[one for one in needed[::-1] if (one.operation == machine.TRANSPOSE) == is_so] for is_so in (True, False)]


def assemble(ports: list[Field], forward: list[Instruction], backward: list[Instruction]) -> Array:
    """The code for a net. Learning and refining each get only the part of the backward steps that they need."""
    gradients = {(GRADIENT, one.out.start) for one in backward if one.out.bank == GRADIENT}
    sections = [
        [Instruction(0, port.by_place(), depth=Size(port.area), width=Size(port.channels)) for port in ports],
        forward,
        *_leading_to(backward, gradients),
        *_leading_to(backward, {(WORK, ports[machine.INPUT_DELTAS].start)}),
    ]
    bounds = len(sections) + 1 + np.cumsum([0, *map(len, sections)]) * machine.INSTRUCTION_SIZE
    numbers = bounds.tolist()
    tables: dict[bytes, int] = {}  # equal tables are kept once
    end = numbers[-1]

    def table(offsets: Any) -> int:
        nonlocal end
        content = np.asarray(offsets, np.intp).tobytes()
        if content not in tables:
            tables[content], end = end, end + len(offsets)
        return tables[content]

    for one in (instruction for section in sections for instruction in section):
        numbers += [one.operation, one.activation, one.segments, *one.rows, *one.depth, *one.width]
        for operand in one.operands:
            bank, start, rows, segment_offsets, step = operand or Operand(machine.ABSENT, 0)
            numbers += [bank, start, table(rows), table(segment_offsets), step]
    return np.concatenate([np.array(numbers, np.intp), np.frombuffer(b"".join(tables), np.intp)])
