"""The inner loops of backprop: a small matrix product, the passes through the layers, and the optimisers.

The product is our own because these nets are small: a call to BLAS costs as much as the work, and its last bits
change with its thread count. Every row is padded to whole vectors, so no loop here has a tail.

A net is two flat float32 buffers. `layout[layer]` is (units in, units out, padded units out, start of the weights);
the biases follow the weights as one more row. The workspace holds, from `starts[layer]`, one row of activities for
each pattern, and `starts[-1]` further on their deltas.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cbrshell.nets.engine.product import PAD, padded
from cbrshell.support.arrays import Array
from cbrshell.support.compiling import helper, kernel

LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
ROWS = 6  # with two vectors a row, twelve sums: as many as the registers of AVX2 hold
LINEAR, SIGMOID, TANH, RELU = range(4)
F = np.float32


def _tile(rows: int, vectors: int) -> Any:
    """Code for one block of a product, with its sums in registers: out[r, :] = sum over k of a[r, k] * b[k, :]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: list[Any]) -> None:
        a, a_at, a_row, a_step, b, b_at, b_row, out, out_at, out_row, depth = arguments
        a, b, out = (
            context.make_array(signature.args[place])(context, builder, array).data
            for place, array in ((0, a), (4, b), (7, out))
        )
        vector, index = ir.VectorType(ir.FloatType(), LANES), depth.type
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{LANES}f32"
        )

        def address(base: Any, start: Any, count: Any, stride: Any, block: int) -> Any:
            offset = builder.add(builder.add(start, builder.mul(count, stride)), index(block * LANES))
            return builder.bitcast(builder.gep(base, [offset]), vector.as_pointer())

        sums = [[cgutils.alloca_once_value(builder, vector(None)) for _ in range(vectors)] for _ in range(rows)]
        with cgutils.for_range(builder, depth) as loop:
            right = [builder.load(address(b, b_at, loop.index, b_row, v), align=4) for v in range(vectors)]
            column = builder.add(a_at, builder.mul(loop.index, a_step))
            for r in range(rows):
                scalar = builder.load(builder.gep(a, [builder.add(column, builder.mul(index(r), a_row))]))
                left = builder.insert_element(vector(None), scalar, ir.IntType(32)(0))
                left = builder.shuffle_vector(left, left, ir.VectorType(ir.IntType(32), LANES)(None))
                for v in range(vectors):
                    builder.store(builder.call(fused, [left, right[v], builder.load(sums[r][v])]), sums[r][v])
        for r in range(rows):
            for v in range(vectors):
                builder.store(builder.load(sums[r][v]), address(out, out_at, index(r), out_row, v), align=4)

    def declare(_: Any, a: Any, i: Any, j: Any, k: Any, b: Any, m: Any, n: Any, c: Any, p: Any, q: Any, r: Any) -> Any:
        whole = types.intp
        return types.none(a, whole, whole, whole, b, whole, whole, c, whole, whole, whole), emit

    return intrinsic(declare)


_block, _half_block, _pair, _row, _half_row = _tile(ROWS, 2), _tile(ROWS, 1), _tile(2, 2), _tile(1, 2), _tile(1, 1)


@kernel
def multiply(
    a: Array, a_at: int, a_row: int, a_step: int, b: Array, b_at: int, out: Array, out_at: int, size: tuple[int, ...]
) -> None:
    """out = a b, in flat buffers. `size` is (rows, depth, padded width); a's two strides allow its transpose."""
    rows, depth, width = size
    for j in range(0, width, 2 * LANES):
        i, is_wide = 0, j + LANES < width
        while i < rows:
            left, target = a_at + i * a_row, out_at + i * width + j
            if rows - i >= ROWS:
                if is_wide:
                    _block(a, left, a_row, a_step, b, b_at + j, width, out, target, width, depth)
                else:
                    _half_block(a, left, a_row, a_step, b, b_at + j, width, out, target, width, depth)
                i += ROWS
            elif is_wide and rows - i >= 2:
                _pair(a, left, a_row, a_step, b, b_at + j, width, out, target, width, depth)
                i += 2
            else:
                if is_wide:
                    _row(a, left, a_row, a_step, b, b_at + j, width, out, target, width, depth)
                else:
                    _half_row(a, left, a_row, a_step, b, b_at + j, width, out, target, width, depth)
                i += 1


@helper
def _tanh(x: Any) -> Any:
    """Lambert's continued fraction, cut at 11 terms: within 1e-6 of tanh, and unlike libm's it vectorises."""
    x = F(7.2) if x > F(7.2) else F(-7.2) if x < F(-7.2) else x
    s = x * x
    above = F(13749310575) + s * (F(1964187225) + s * (F(64324260) + s * (F(675675) + s * (F(2145) + s))))
    below = F(13749310575) + s * (F(6547290750) + s * (F(413513100) + s * (F(7567560) + s * (F(45045) + s * F(66)))))
    return x * above / below


@helper
def _activate(values: Array, kind: int) -> None:
    if kind == RELU:
        for i in range(len(values)):
            values[i] = F(0) if values[i] < F(0) else values[i]
    elif kind != LINEAR:
        scale, shift = (F(1), F(0)) if kind == TANH else (F(0.5), F(0.5))
        for i in range(len(values)):
            values[i] = shift + scale * _tanh(scale * values[i])


@helper
def _times_slope(deltas: Array, values: Array, kind: int) -> None:
    if kind == RELU:
        for i in range(len(values)):
            deltas[i] = deltas[i] if values[i] > F(0) else F(0)
    elif kind != LINEAR:
        low = F(-1) if kind == TANH else F(0)
        for i in range(len(values)):
            deltas[i] *= (F(1) - values[i]) * (values[i] - low)


_padded = helper(padded)


@helper
def _forward(weights: Array, layout: Array, hidden: int, output: int, work: Array, starts: Array, count: int) -> None:
    for layer in range(len(layout)):
        fan_in, width, at = layout[layer, 0], layout[layer, 2], layout[layer, 3]
        source, target = starts[layer], starts[layer + 1]
        multiply(work, source, _padded(fan_in), np.intp(1), weights, at, work, target, (count, fan_in, width))
        bias, values = at + fan_in * width, work[target : target + count * width]
        for row in range(count):
            _add(work, target + row * width, weights, bias, width)
        _activate(values, hidden if layer + 1 < len(layout) else output)


@helper
def _add(total: Array, at: int, more: Array, more_at: int, width: int) -> None:
    first, second = np.uintp(at), np.uintp(more_at)  # unsigned indices need no test for wrapping, and so vectorise
    for j in range(np.uintp(width)):
        total[first + j] += more[second + j]


@helper
def _pass_back(weights: Array, layer: Array, work: Array, source: int, target: int, spare: int, count: int) -> None:
    """The deltas of a layer's inputs, at `target`, from those of its outputs, at `source`."""
    fan_in, fan_out, width, at = layer[0], layer[1], layer[2], layer[3]
    across = _padded(fan_in)
    if count < 4:  # too few patterns to repay transposing the weights
        for row in range(count):
            deltas = np.uintp(source + row * width)
            for i in range(across):
                total, first = F(0), np.uintp(at + i * width)
                for j in range(np.uintp(width if i < fan_in else 0)):
                    total += work[deltas + j] * weights[first + j]
                work[target + row * across + i] = total
        return
    for block in range(0, across, PAD):
        for j in range(fan_out):
            for i in range(block, block + PAD):
                work[np.uintp(spare + j * across + i)] = weights[np.uintp(at + i * width + j)] if i < fan_in else F(0)
    multiply(work, source, width, np.intp(1), work, spare, work, target, (count, fan_out, across))


@helper
def _load(inputs: Array, rows: Array, work: Array, starts: Array) -> None:
    width = inputs.shape[1]
    for row in range(len(rows)):
        at, source = np.uintp(starts[0] + row * _padded(width)), np.uintp(rows[row])
        for j in range(np.uintp(width)):
            work[at + j] = inputs[source, j]


@kernel
def respond(
    state: Array, layout: Array, kinds: Array, work: Array, starts: Array, inputs: Array, outputs: Array,
    aim: Array, directions: Array,
) -> None:  # fmt: skip
    """Fill `outputs` and, unless `aim` is empty, `directions` with the way toward it."""
    weights, count, gap, last = state[0], len(inputs), starts[-1], len(layout)
    _load(inputs, np.arange(count), work, starts)
    _forward(weights, layout, kinds[0], kinds[1], work, starts, count)
    width = layout[-1, 2]
    for row in range(count):
        for j in range(width):
            at = starts[last] + row * width + j
            work[gap + at] = 0
            if j < outputs.shape[1]:
                outputs[row, j] = work[at]
                if len(aim) and not np.isnan(aim[j]):
                    work[gap + at] = aim[j] - work[at]
    if not len(aim):
        return
    for layer in range(last - 1, -1, -1):
        at, size = starts[layer], count * _padded(layout[layer, 0])
        _pass_back(weights, layout[layer], work, gap + starts[layer + 1], gap + at, 2 * gap, count)
        if layer:
            _times_slope(work[gap + at : gap + at + size], work[at : at + size], kinds[0])
    for row in range(count):
        at = np.uintp(gap + starts[0] + row * _padded(inputs.shape[1]))
        for j in range(np.uintp(inputs.shape[1])):
            directions[row, j] = work[at + j]


@helper
def _gradient(
    weights: Array, layout: Array, kinds: Array, work: Array, starts: Array, targets: Array, rows: Array, slopes: Array
) -> float:
    """Fill `slopes` with the mean gradient over the loaded rows, and return their mean squared error."""
    count, gap, last, error = len(rows), starts[-1], len(layout), 0.0
    _forward(weights, layout, kinds[0], kinds[1], work, starts, count)
    width = layout[-1, 2]
    deltas = work[gap + starts[last] : gap + starts[last] + count * width]
    for i in range(len(deltas)):
        deltas[i] = 0
    for row in range(count):
        for j in range(targets.shape[1]):
            miss = work[starts[last] + row * width + j] - targets[rows[row], j]
            deltas[row * width + j] = miss / count
            error += miss * miss
            if kinds[1] != LINEAR and not (0 if kinds[1] == SIGMOID else -1) <= targets[rows[row], j] <= 1:
                return np.nan  # out of the output's reach: the weights would grow without end
    if kinds[2]:  # squared error; with cross-entropy the output's slope cancels
        _times_slope(deltas, work[starts[last] : starts[last] + count * width], kinds[1])
    for layer in range(last - 1, -1, -1):
        fan_in, width, at = layout[layer, 0], layout[layer, 2], layout[layer, 3]
        source, across = gap + starts[layer + 1], _padded(fan_in)
        multiply(work, starts[layer], np.intp(1), across, work, source, slopes, at, (fan_in, count, width))
        bias = at + fan_in * width
        for j in range(width):
            slopes[bias + j] = 0
        for row in range(count):
            _add(slopes, bias, work, source + row * width, width)
        if layer:
            at = starts[layer]
            _pass_back(weights, layout[layer], work, source, gap + at, 2 * gap, count)
            _times_slope(work[gap + at : gap + at + count * across], work[at : at + count * across], kinds[0])
    return error / (count * targets.shape[1])


@helper
def _unless_tiny(value: Any) -> Any:
    """Idle momentum would decay into denormal numbers, which are many times slower."""
    return value if abs(value) > F(1e-30) else F(0)


@kernel
def train(
    state: Array, layout: Array, kinds: Array, work: Array, starts: Array, inputs: Array, targets: Array,
    batches: Array, rate: float, momentum: float, age: int, errors: Array,
) -> int:  # fmt: skip
    """Take a step for each row of `batches`, and return how many were taken: fewer if a step would do harm.

    The rows of `state` are the weights, their gradient, their momentum and Adam's second moment.
    """
    weights, slopes, speeds, squares = state[0], state[1], state[2], state[3]
    keep = F(momentum)
    for step in range(len(batches)):
        _load(inputs, batches[step], work, starts)
        errors[step] = _gradient(weights, layout, kinds, work, starts, targets, batches[step], slopes)
        size = F(0)
        for i in range(len(slopes)):
            size += slopes[i] * slopes[i]
        if not (errors[step] < 1e30 and size * max(rate, 1.0) ** 2 < 1e30):
            return step
        if kinds[3]:
            done = float(age + step + 1)
            settled = np.sqrt(1 - 0.999**done)
            stride, floor = F(rate * settled / (1 - momentum**done)), F(1e-8 * settled)
            for i in range(len(weights)):
                speeds[i] = _unless_tiny(keep * speeds[i] + (F(1) - keep) * slopes[i])
                squares[i] = _unless_tiny(F(0.999) * squares[i] + F(0.001) * slopes[i] * slopes[i])
                weights[i] -= stride * speeds[i] / (np.sqrt(squares[i]) + floor)
        else:
            for i in range(len(weights)):
                speeds[i] = _unless_tiny(keep * speeds[i] + slopes[i])
                weights[i] -= F(rate) * speeds[i]
    return len(batches)
