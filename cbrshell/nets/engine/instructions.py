"""The small machine that nets run on: its memory, and the layout of its code.

Layers do not compute. They write a few kinds of instruction, once, and one compiled loop carries those out, so that
a step of even a tiny net costs no Python. Code is one array of integers: a header that says where each section starts
and ends, then instructions, then the tables of offsets that they point to.

After a change here, touch kernels.py: Numba's cache notices edits only to a kernel's own file.
"""

import numpy as np

from cbrshell.support.arrays import Array

VECTOR = 16  # floats in a cache line, and in the widest register. Rows are padded to it, so that no loop has a tail

# The four float32 arrays in which operands lie.
WORK, WEIGHTS, GRADIENT, TRANSPOSED = range(4)

# The sections of code. PORTS is never run: its operands say where patterns enter and leave the workspace.
PORTS, FORWARD, TRANSPOSES_FOR_WEIGHTS, TO_WEIGHTS, TRANSPOSES_FOR_INPUTS, TO_INPUTS = SECTIONS = range(6)
INPUTS, CONDITIONS, OUTPUTS, OUTPUT_DELTAS, INPUT_DELTAS = range(5)

# The operations. The method of `Plan` that writes each says what it does.
MULTIPLY, GATHER, ADD, ACTIVATE, TIMES_SLOPE, TRANSPOSE, DOT = range(7)

ACTIVATIONS = ("linear", "sigmoid", "tanh", "relu", "silu")
LINEAR, SIGMOID, TANH, RELU, SILU = range(len(ACTIVATIONS))

# The fields of an instruction. ROWS, DEPTH and WIDTH are two numbers each: a fixed part, and a part for each pattern.
OPERATION, ACTIVATION, SEGMENTS, ROWS, DEPTH, WIDTH = 0, 1, 2, 3, 5, 7
OUT, LEFT, RIGHT, ADDEND, INSTRUCTION_SIZE = 9, 14, 19, 24, 29

# The fields of an operand. A bank of ABSENT means that there is no such operand.
BANK, START, ROW_TABLE, SEGMENT_TABLE, STEP = range(5)
ABSENT = -1


def padded(width: int) -> int:
    """Whole vectors, and never a multiple of 256: rows that far apart all compete for the same few cache lines."""
    width = (width + VECTOR - 1) // VECTOR * VECTOR
    return width if width % 256 else width + VECTOR


def aligned_zeros(size: int) -> Array:
    """A float32 buffer that starts on a cache line; vectors that straddle two lines load half as fast."""
    spare = np.zeros(size + VECTOR, np.float32)
    start = -spare.ctypes.data // 4 % VECTOR
    return spare[start : start + size]
