"""The compiled loop that carries out a net's instructions, and the training steps built on it.

The matrix product is our own. For small nets a call to BLAS costs as much as the work; a convolution would need a
copy of every window; and BLAS's last bits change with its thread count.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cbrshell.nets.engine import instructions as m
from cbrshell.support.arrays import Array
from cbrshell.support.compiling import helper, inlined, kernel

LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
DEPTH_BLOCK = 128  # terms of a long sum that are taken at a time, so that their operands stay in the first cache
ROW_BLOCK = 96  # rows of a plain matrix that are taken at a time; a multiple of every tile
FLOAT_BYTES, INDEX_BYTES = 4, np.dtype(np.intp).itemsize
HARMLESS = 1e30  # an error or a squared step beyond this is taken for divergence
F, U = np.float32, np.uintp  # unsigned indices need no test for wrapping, and so vectorise

# An operand as the tiles take it: the addresses of its values, row table and segment table, and its step.
Pointers = tuple[int, int, int, int]


def _tile(rows: int, vectors: int) -> Any:
    """Code for `rows` by `vectors` of a product, whose sums stay in registers. Rows past the last repeat it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: list[Any]) -> None:
        out, left, right, addend, extent = (cgutils.unpack_tuple(builder, one) for one in arguments)
        first_row, last_row, column, segments, depth, resumes = extent
        vector, index = ir.VectorType(ir.FloatType(), LANES), depth.type
        fused_type = ir.FunctionType(vector, [vector] * 3)
        fused = cgutils.get_or_insert_function(builder.module, fused_type, f"llvm.fmuladd.v{LANES}f32")

        def entry(table: Any, place: Any) -> Any:
            return builder.load(builder.gep(builder.inttoptr(table, index.as_pointer()), [place]))

        def floats(address: Any, offset: Any) -> Any:
            return builder.gep(builder.inttoptr(address, ir.FloatType().as_pointer()), [offset])

        def vectors_at(start: Any, offset: Any) -> list[Any]:
            first = builder.bitcast(builder.gep(start, [offset]), vector.as_pointer())
            return [builder.gep(first, [index(count)]) for count in range(vectors)]

        def row_starts(operand: list[Any]) -> list[Any]:
            wanted = (builder.add(first_row, index(count)) for count in range(rows))
            clamped = (builder.select(builder.icmp_signed("<", row, last_row), row, last_row) for row in wanted)
            return [floats(operand[0], entry(operand[1], row)) for row in clamped]

        def broadcast(scalar: Any) -> Any:
            lane = builder.insert_element(vector(None), scalar, ir.IntType(32)(0))
            return builder.shuffle_vector(lane, lane, ir.VectorType(ir.IntType(32), LANES)(None))

        sums = [[cgutils.alloca_once_value(builder, vector(None)) for _ in range(vectors)] for _ in range(rows)]

        def beside_sums(operand: list[Any]) -> Iterator[tuple[Any, Any]]:
            for start, row_sums in zip(row_starts(operand), sums, strict=True):
                yield from zip(vectors_at(start, column), row_sums, strict=True)

        with builder.if_then(builder.icmp_unsigned("!=", resumes, index(0))):
            for place, total in beside_sums(out):
                builder.store(builder.load(place, align=4), total)
        left_rows = row_starts(left)
        with cgutils.for_range(builder, segments) as segment:
            left_start, right_start = entry(left[2], segment.index), entry(right[2], segment.index)
            right_row = floats(right[0], builder.add(right_start, column))
            with cgutils.for_range(builder, depth) as term:
                factors = [builder.load(at, align=4) for at in vectors_at(right_row, builder.mul(term.index, right[3]))]
                offset = builder.add(left_start, builder.mul(term.index, left[3]))
                for start, row_sums in zip(left_rows, sums, strict=True):
                    scalar = broadcast(builder.load(builder.gep(start, [offset])))
                    for factor, total in zip(factors, row_sums, strict=True):
                        builder.store(builder.call(fused, [scalar, factor, builder.load(total)]), total)
        with builder.if_then(builder.icmp_unsigned("!=", addend[0], index(0))):
            for place, total in beside_sums(addend):
                builder.store(builder.fadd(builder.load(total), builder.load(place, align=4)), total)
        for place, total in beside_sums(out):
            builder.store(builder.load(total), place, align=4)

    def declare(_: Any, out: Any, left: Any, right: Any, addend: Any, extent: Any) -> Any:
        return types.none(*[types.UniTuple(types.intp, 4)] * 4, types.UniTuple(types.intp, 6)), emit

    return intrinsic(declare)


# Twelve sums are as many as the registers of AVX2 hold, and eight the fewest that keep the multipliers busy.
WIDE_ROWS, NARROW_ROWS, LAST_ROWS = 6, 8, 2
_wide, _narrow, _last, _single = _tile(WIDE_ROWS, 2), _tile(NARROW_ROWS, 1), _tile(LAST_ROWS, 2), _tile(1, 1)


@intrinsic
def _borrowed(_: Any, array: Any) -> Any:
    """The array, without its count of references, which for a tiny net costs as much to keep as the work itself.

    Only for a kernel's own arguments, which its caller keeps alive.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: list[Any]) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.meminfo = cgutils.get_null_value(view.meminfo.type)
        return view._getvalue()

    return array(array), emit


@helper
def _moved(operand: Pointers, floats: int) -> Pointers:
    return operand[0] + floats * FLOAT_BYTES, operand[1], operand[2], operand[3]


@helper
def _multiply(
    out: Pointers, left: Pointers, right: Pointers, addend: Pointers, rows: int, segments: int, depth: int, width: int
) -> None:
    for done in range(0, max(depth, 1), DEPTH_BLOCK):
        terms = min(DEPTH_BLOCK, depth - done)
        last_addend = addend if done + terms == depth else (0, 0, 0, 0)
        later_left, later_right = _moved(left, done * left[3]), _moved(right, done * right[3])
        for column in range(0, width, 2 * LANES):
            if column + LANES == width and rows == 1:
                _single(out, later_left, later_right, last_addend, (0, 0, column, segments, terms, done))
                continue
            if column + LANES == width:
                for row in range(0, rows, NARROW_ROWS):
                    _narrow(out, later_left, later_right, last_addend, (row, rows - 1, column, segments, terms, done))
                continue
            for row in range(0, rows, WIDE_ROWS):
                if rows - row > LAST_ROWS:
                    _wide(out, later_left, later_right, last_addend, (row, rows - 1, column, segments, terms, done))
                else:
                    _last(out, later_left, later_right, last_addend, (row, rows - 1, column, segments, terms, done))


@kernel
def multiply_matrices(left: Array, right: Array, out: Array) -> None:
    """out = left @ right, where the rows of `right` and `out` are whole vectors."""
    (rows, depth), width = left.shape, out.shape[1]
    tables = np.empty((2, ROW_BLOCK), np.intp)
    for row in range(ROW_BLOCK):
        tables[0, row], tables[1, row] = row * depth, row * width
    zero = np.intp(tables.ctypes.data)  # the first entry of either table also serves as the only segment
    into = (np.intp(out.ctypes.data), zero + ROW_BLOCK * INDEX_BYTES, zero, 1)
    first, second = (np.intp(left.ctypes.data), zero, zero, 1), (np.intp(right.ctypes.data), zero, zero, width)
    for done in range(0, rows, ROW_BLOCK):
        count = min(ROW_BLOCK, rows - done)
        _multiply(_moved(into, done * width), _moved(first, done * depth), second, (0, 0, 0, 0), count, 1, depth, width)
    tables[0, 0] = 0  # only their address was passed on, so without a later use they would be freed too soon


@kernel
def multiply_windows(values: Array, starts: Array, step: int, weights: Array, out: Array) -> None:
    """A row of a convolution. Window i has a segment at each of `starts`, moved on by i * `step` floats of `values`.

    `weights` has a row for each value of a window, and then the biases. Its rows and those of `out` are whole vectors.
    """
    (rows, width), depth = out.shape, (len(weights) - 1) // len(starts)
    tables = np.empty((4, ROW_BLOCK), np.intp)
    for i in range(ROW_BLOCK):
        tables[0, i], tables[1, i], tables[2, i], tables[3, i] = 0, i * step, i * width, i * depth * width
    zeros, table = np.intp(tables.ctypes.data), ROW_BLOCK * INDEX_BYTES
    windows = (np.intp(values.ctypes.data), zeros + table, np.intp(starts.ctypes.data), 1)
    into = (np.intp(out.ctypes.data), zeros + 2 * table, zeros, 1)
    by_segment = (np.intp(weights.ctypes.data), zeros, zeros + 3 * table, width)
    biases = _moved((by_segment[0], zeros, zeros, 1), (len(weights) - 1) * width)
    for done in range(0, rows, ROW_BLOCK):
        count, later = min(ROW_BLOCK, rows - done), _moved(windows, done * step)
        _multiply(_moved(into, done * width), later, by_segment, biases, count, len(starts), depth, width)
    tables[0, 0] = 0  # as in `multiply_matrices`


@helper
def _tanh(x: Any) -> Any:
    """Lambert's continued fraction, cut at 11 terms: within 1e-6 of tanh, and unlike libm's it vectorises."""
    x = F(7.2) if x > F(7.2) else F(-7.2) if x < F(-7.2) else x
    s = x * x
    above = F(13749310575) + s * (F(1964187225) + s * (F(64324260) + s * (F(675675) + s * (F(2145) + s))))
    below = F(13749310575) + s * (F(6547290750) + s * (F(413513100) + s * (F(7567560) + s * (F(45045) + s * F(66)))))
    return x * above / below


@helper
def _sigmoid(x: Any) -> Any:
    return F(0.5) + F(0.5) * _tanh(F(0.5) * x)


@inlined
def _activate(work: Array, out: int, sums: int, count: int, kind: int) -> None:
    if kind == m.RELU:
        for i in range(count):
            work[out + i] = F(0) if work[sums + i] < F(0) else work[sums + i]
    elif kind == m.SILU:
        for i in range(count):
            work[out + i] = work[sums + i] * _sigmoid(work[sums + i])
    else:
        scale, shift = (F(1), F(0)) if kind == m.TANH else (F(0.5), F(0.5))
        for i in range(count):
            work[out + i] = shift + scale * _tanh(scale * work[sums + i])


@inlined
def _times_slope(work: Array, out: int, deltas: int, values: int, count: int, kind: int) -> None:
    """The slope is found from the activation's values, or for SiLU, whose values do not tell it, from its sums."""
    if kind == m.RELU:
        for i in range(count):
            delta = work[deltas + i]
            work[out + i] = delta if work[values + i] > F(0) else F(0)
    elif kind == m.SILU:
        for i in range(count):
            gate = _sigmoid(work[values + i])
            work[out + i] = work[deltas + i] * gate * (F(1) + work[values + i] * (F(1) - gate))
    else:
        low = F(-1) if kind == m.TANH else F(0)
        for i in range(count):
            work[out + i] = work[deltas + i] * ((F(1) - work[values + i]) * (work[values + i] - low))


@helper
def _size(code: Array, at: int, patterns: int) -> int:
    return code[U(at)] + code[U(at + 1)] * patterns


@helper
def _row(code: Array, operand: int, row: int) -> Any:
    """Where a row of an operand starts in its bank."""
    return U(code[U(operand + m.START)] + code[U(code[U(operand + m.ROW_TABLE)] + row)])


@helper
def _pointers(code: Array, operand: int, banks: tuple[int, ...]) -> Pointers:
    bank, tables = code[U(operand + m.BANK)], np.intp(code.ctypes.data)
    values = 0 if bank == m.ABSENT else banks[bank] + code[U(operand + m.START)] * FLOAT_BYTES
    rows, segments = code[U(operand + m.ROW_TABLE)], code[U(operand + m.SEGMENT_TABLE)]
    return values, tables + rows * INDEX_BYTES, tables + segments * INDEX_BYTES, code[U(operand + m.STEP)]


@inlined
def _gather(code: Array, at: int, banks: tuple[int, ...], rows: int, depth: int, width: int) -> None:
    """A product for each row on its own, whose left factor is a constant."""
    out, constant = _pointers(code, at + m.OUT, banks), _pointers(code, at + m.LEFT, banks)
    source, onto = _pointers(code, at + m.RIGHT, banks), _pointers(code, at + m.ADDEND, banks)
    segments, source_rows = code[at + m.SEGMENTS], code[at + m.RIGHT + m.ROW_TABLE]
    for row in range(rows):
        skip = row * INDEX_BYTES
        into, addend = (out[0], out[1] + skip, 0, 0), (onto[0], onto[1] + skip, 0, 0)
        terms = _moved(source, code[U(source_rows + row)])
        for column in range(0, width, LANES):
            _single(into, constant, terms, addend, (0, 0, column, segments, depth, 0))


@inlined
def _elementwise(code: Array, at: int, work: Array, rows: int, width: int) -> None:
    operation, kind, count = code[at + m.OPERATION], code[at + m.ACTIVATION], U(width)
    for row in range(rows):
        out, left, right = _row(code, at + m.OUT, row), _row(code, at + m.LEFT, row), _row(code, at + m.RIGHT, row)
        if operation == m.ACTIVATE:
            _activate(work, out, left, count, kind)
        elif operation == m.TIMES_SLOPE:
            _times_slope(work, out, left, right, count, kind)
        else:
            for i in range(count):
                work[out + i] = work[left + i] + work[right + i]


@inlined
def _transpose(code: Array, at: int, weights: Array, transposed: Array, rows: int, width: int) -> None:
    step, source_step = U(code[at + m.OUT + m.STEP]), U(code[at + m.LEFT + m.STEP])
    start, columns = U(code[at + m.OUT + m.START]), U(code[at + m.OUT + m.ROW_TABLE])
    source = U(code[at + m.LEFT + m.START])
    for block in range(0, rows, m.VECTOR):  # a cache line of the copy at a time
        for j in range(U(width)):
            for i in range(U(block), U(min(block + m.VECTOR, rows))):
                transposed[start + j * step + U(code[columns + i])] = weights[source + i * source_step + j]


@inlined
def _dot(code: Array, at: int, work: Array, weights: Array, rows: int, depth: int, width: int) -> None:
    for row in range(rows):
        out, deltas, first = _row(code, at + m.OUT, row), _row(code, at + m.LEFT, row), _row(code, at + m.RIGHT, 0)
        for i in range(U(width)):
            total = F(0)
            for j in range(U(depth)):
                total += work[deltas + j] * weights[first + i * U(depth) + j]
            work[out + i] = total


@helper
def _run(
    code: Array, section: int, patterns: int, work: Array, weights: Array, gradient: Array, transposed: Array
) -> None:
    """Carry out a section of the code."""
    banks = (
        np.intp(work.ctypes.data),
        np.intp(weights.ctypes.data),
        np.intp(gradient.ctypes.data),
        np.intp(transposed.ctypes.data),
    )
    for at in range(code[section], code[section + 1], m.INSTRUCTION_SIZE):
        operation, rows = code[at + m.OPERATION], _size(code, at + m.ROWS, patterns)
        depth, width = _size(code, at + m.DEPTH, patterns), _size(code, at + m.WIDTH, patterns)
        if operation == m.MULTIPLY:
            out, left = _pointers(code, at + m.OUT, banks), _pointers(code, at + m.LEFT, banks)
            right, addend = _pointers(code, at + m.RIGHT, banks), _pointers(code, at + m.ADDEND, banks)
            _multiply(out, left, right, addend, rows, code[at + m.SEGMENTS], depth, width)
        elif operation == m.GATHER:
            _gather(code, at, banks, rows, depth, width)
        elif operation == m.TRANSPOSE:
            _transpose(code, at, weights, transposed, rows, width)
        elif operation == m.DOT:
            _dot(code, at, work, weights, rows, depth, width)
        else:
            _elementwise(code, at, work, rows, width)


@helper
def _port(code: Array, port: int) -> tuple[int, int, int]:
    """A port's operand, its places in each pattern, and its channels."""
    at = code[m.PORTS] + port * m.INSTRUCTION_SIZE
    return at + m.OUT, code[at + m.DEPTH], code[at + m.WIDTH]


@helper
def _load(code: Array, port: int, work: Array, values: Array, chosen: Array) -> None:
    operand, places, channels = _port(code, port)
    for pattern in range(len(chosen)):
        source = U(chosen[pattern])
        for place in range(places):
            at, first = _row(code, operand, pattern * places + place), U(place * channels)
            for channel in range(U(channels)):
                work[at + channel] = values[source, first + channel]


@helper
def _unload(code: Array, port: int, work: Array, values: Array) -> None:
    operand, places, channels = _port(code, port)
    for pattern in range(len(values)):
        for place in range(places):
            at, first = _row(code, operand, pattern * places + place), U(place * channels)
            for channel in range(U(channels)):
                values[pattern, first + channel] = work[at + channel]


@inlined
def _pass_to_weights(
    state: Array, code: Array, work: Array, transposed: Array, patterns: int, gradient: Array
) -> float:
    """Fill `gradient` from the output deltas in the workspace, and return its squared length."""
    for section in range(m.TRANSPOSES_FOR_WEIGHTS, m.TO_WEIGHTS + 1):
        _run(code, section, patterns, work, state[0], gradient, transposed)
    length = F(0)
    for i in range(len(gradient)):
        length += gradient[i] * gradient[i]
    return float(length)


@kernel
def forward(
    state: Array, code: Array, work: Array, transposed: Array, inputs: Array, conditions: Array, outputs: Array
) -> None:
    every = np.arange(len(inputs))
    _load(code, np.intp(m.CONDITIONS), work, conditions, every)
    _pass_forward(state, code, work, transposed, inputs, every)
    _unload(code, np.intp(m.OUTPUTS), work, outputs)


@kernel
def backward(state: Array, code: Array, work: Array, transposed: Array, deltas: Array, gradient: Array) -> float:
    _load(code, np.intp(m.OUTPUT_DELTAS), work, deltas, np.arange(len(deltas)))
    return _pass_to_weights(state, code, work, transposed, len(deltas), gradient)


@inlined
def _pass_forward(state: Array, code: Array, work: Array, transposed: Array, inputs: Array, chosen: Array) -> None:
    _load(code, np.intp(m.INPUTS), work, inputs, chosen)
    _run(code, np.intp(m.FORWARD), len(chosen), work, state[0], state[1], transposed)


@inlined
def _output_rows(code: Array, pattern: int) -> tuple[Any, Any]:
    """Where a pattern's outputs and their deltas start, in a net whose outputs are a vector."""
    outputs, deltas = _port(code, np.intp(m.OUTPUTS))[0], _port(code, np.intp(m.OUTPUT_DELTAS))[0]
    return _row(code, outputs, pattern), _row(code, deltas, pattern)


@kernel
def respond(
    state: Array,
    code: Array,
    work: Array,
    transposed: Array,
    inputs: Array,
    outputs: Array,
    aim: Array,
    directions: Array,
) -> None:
    """Fill `outputs` and, unless `aim` is empty, `directions` with the way toward it."""
    state, code, work, transposed = _borrowed(state), _borrowed(code), _borrowed(work), _borrowed(transposed)
    _pass_forward(state, code, work, transposed, inputs, np.arange(len(inputs)))
    _unload(code, np.intp(m.OUTPUTS), work, outputs)
    if not len(aim):
        return
    for pattern in range(len(inputs)):
        values, deltas = _output_rows(code, pattern)
        for j in range(U(len(aim))):
            work[deltas + j] = F(0) if np.isnan(aim[j]) else aim[j] - work[values + j]
    for section in range(m.TRANSPOSES_FOR_INPUTS, m.TO_INPUTS + 1):
        _run(code, section, len(inputs), work, state[0], state[1], transposed)
    _unload(code, np.intp(m.INPUT_DELTAS), work, directions)


@inlined
def _supervised_gradient(
    state: Array, code: Array, work: Array, transposed: Array, squashing: int, is_squared: bool, inputs: Array,
    targets: Array, chosen: Array, batch: int, rate: float, gradient: Array,
) -> float:  # fmt: skip
    """The chosen patterns' share of a batch's mean gradient and squared error; NaN if a step would do harm."""
    _pass_forward(state, code, work, transposed, inputs, chosen)
    error, lowest = 0.0, 0 if squashing == m.SIGMOID else -1
    for pattern in range(len(chosen)):
        values, deltas = _output_rows(code, pattern)
        for j in range(U(targets.shape[1])):
            target = targets[chosen[pattern], j]
            if squashing != m.LINEAR and not lowest <= target <= 1:
                return np.nan  # out of the output's reach: the weights would grow without end
            miss = work[values + j] - target
            work[deltas + j] = miss / batch
            error += miss * miss
        if is_squared and squashing != m.LINEAR:  # with cross-entropy the output's slope cancels
            _times_slope(work, deltas, deltas, values, U(targets.shape[1]), squashing)
    length = _pass_to_weights(state, code, work, transposed, len(chosen), gradient)
    is_harmless = error < HARMLESS and length * max(rate, 1.0) ** 2 < HARMLESS
    return error / (batch * targets.shape[1]) if is_harmless else np.nan


supervised_gradient = kernel(_supervised_gradient.py_func)


@helper
def _unless_tiny(value: Any) -> Any:
    """Idle momentum would decay into denormal numbers, which are many times slower."""
    return value if abs(value) > F(1e-30) else F(0)


@inlined
def _update(
    state: Array, first: int, end: int, rate: float, momentum: float, is_adam: bool, memory: float, age: int
) -> None:
    """Step the weights from `first` to `end` down their gradient."""
    weights, gradient = state[0][first:end], state[1][first:end]
    speeds, squares, keep = state[2][first:end], state[3][first:end], F(momentum)
    if is_adam:
        settled = np.sqrt(1 - memory ** float(age + 1))
        stride, floor = F(rate * settled / (1 - momentum ** float(age + 1))), F(1e-8 * settled)
        for i in range(len(weights)):
            speeds[i] = _unless_tiny(keep * speeds[i] + (F(1) - keep) * gradient[i])
            squares[i] = _unless_tiny(F(memory) * squares[i] + F(1 - memory) * gradient[i] * gradient[i])
            weights[i] -= stride * speeds[i] / (np.sqrt(squares[i]) + floor)
    else:
        for i in range(len(weights)):
            speeds[i] = _unless_tiny(keep * speeds[i] + gradient[i])
            weights[i] -= F(rate) * speeds[i]


update = kernel(_update.py_func)


@kernel
def add_shards(gradient: Array, shards: Array, first: int, end: int) -> None:
    """The gradient from `first` to `end`, as the sum of the shards' own, always in the same order."""
    total = gradient[first:end]
    for shard in range(len(shards)):
        part = shards[shard][first:end]
        for i in range(len(total)):
            total[i] = total[i] + part[i] if shard else part[i]


@kernel
def train(
    state: Array, code: Array, work: Array, transposed: Array, squashing: int, is_squared: bool, inputs: Array,
    targets: Array, batches: Array, rate: float, momentum: float, is_adam: bool, memory: float, age: int, errors: Array,
) -> int:  # fmt: skip
    """Take a step for each row of `batches`, on one thread, and return how many: fewer if a step would do harm."""
    state, code, work, transposed = _borrowed(state), _borrowed(code), _borrowed(work), _borrowed(transposed)
    inputs, targets, batches = _borrowed(inputs), _borrowed(targets), _borrowed(batches)
    for step in range(len(batches)):
        errors[step] = _supervised_gradient(
            state, code, work, transposed, squashing, is_squared, inputs, targets, batches[step], batches.shape[1],
            rate, state[1],
        )  # fmt: skip
        if np.isnan(errors[step]):
            return step
        _update(state, np.intp(0), state.shape[1], rate, momentum, is_adam, memory, age + step)
    return len(batches)
