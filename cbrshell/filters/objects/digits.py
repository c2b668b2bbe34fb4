"""Rows of numbers as text. Python's formatting would take longer than all the measuring."""

import math

import numpy as np

from cbrshell.support.arrays import Array
from cbrshell.support.compiling import inlined, kernel

DIGITS = 9  # significant ones; enough for the area of the largest image
LONGEST = DIGITS + 8  # characters of a number, with its sign, point, and leading zeros or exponent
PLAIN = (1e-4, 1e9)  # the sizes that are written without an exponent
ZERO, POINT, MINUS, EXPONENT = b"0.-e"
TENS = 10 ** np.arange(DIGITS + 5)


@inlined
def _put_decimal(text: Array, end: int, whole: int, decimals: int) -> int:
    """Write `whole` / 10 ** `decimals` at `end`, without zeros after its last digit, and return the new end."""
    if whole < 0:
        text[end], end, whole = MINUS, end + 1, -whole
    while decimals and not whole % 10:
        whole, decimals = whole // 10, decimals - 1
    count = decimals + 1
    while whole >= TENS[count]:
        count += 1
    end += count + (decimals > 0)
    place = end
    for written in range(count):
        if written and written == decimals:
            place -= 1
            text[place] = POINT
        place -= 1
        text[place], whole = ZERO + whole % 10, whole // 10
    return end


@inlined
def _put_number(text: Array, end: int, value: float) -> int:
    if not math.isfinite(value):  # as from a pixel size that is nonsense; the cell stays empty
        return end
    if abs(value) < PLAIN[1] and value == int(value):
        return _put_decimal(text, end, int(value), 0)
    power = math.floor(math.log10(abs(value)))
    if PLAIN[0] <= abs(value) < PLAIN[1]:
        decimals = max(DIGITS - 1 - power, 0)
        return _put_decimal(text, end, round(value * TENS[decimals]), decimals)
    end = _put_decimal(text, end, round(value / 10.0**power * TENS[DIGITS - 1]), DIGITS - 1)
    text[end] = EXPONENT
    return _put_decimal(text, end + 1, power, 0)


@kernel
def put_rows(values: Array, is_word: Array, words: Array, lengths: Array, gap: int, text: Array) -> int:
    """Write rows of values into `text`, with a `gap` after each but the last, and return how much that takes.

    In the columns that `is_word` marks, a value is the place of a row of `words`, whose bytes stand for it.
    """
    end = 0
    for row in range(len(values)):
        for column in range(values.shape[1]):
            if column:
                text[end], end = gap, end + 1
            if is_word[column]:
                word = int(values[row, column])
                for letter in range(lengths[word]):
                    text[end + letter] = words[word, letter]
                end += lengths[word]
            else:
                end = _put_number(text, end, values[row, column])
        text[end], text[end + 1], end = ord("\r"), ord("\n"), end + 2
    return end
