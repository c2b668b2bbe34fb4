"""Knowing a user's operation again, so that a filter never runs under another definition than it learned with.

A definition is known by its code and by its results on a test card, and either will do: another version of Python may
compile the same code differently, and another of a library may round differently.
"""

import hashlib
from typing import Any

import numpy as np

from cbrshell.errors import CbrError
from cbrshell.filters.operations.operation import Operation
from cbrshell.jobs.reach.digests import digest
from cbrshell.support.arrays import Array

CARD_SIDE = 128


def _test_card() -> Array:
    """Every grey level, as noise beside a ramp, with flat squares and thin lines on both. It must never change."""
    rows, columns = np.indices((CARD_SIDE, CARD_SIDE))
    noise = np.frombuffer(hashlib.shake_128(b"card").digest(CARD_SIDE**2), np.uint8).reshape(rows.shape)
    ground = np.where(rows < CARD_SIDE // 2, noise, 2 * columns + rows % 2)
    is_flat = (rows // 13 + columns // 17) % 3 == 0
    is_line = (3 * rows + columns) % 59 == 0
    return np.where(is_line, 255 * (rows % 40 < 20), np.where(is_flat, rows // 13 * 28, ground)).astype(np.uint8)


def _results(entry: Operation) -> str | None:
    card = _test_card()
    images = [card, card.T.copy()][: entry.arity]
    try:
        results = [entry.function(*images, *size) for size in [[size] for size in entry.sizes] or [[]]]
    except Exception:  # an operation may be made for the user's own images alone
        return None
    return hashlib.sha256(np.array(results).tobytes()).hexdigest()


def definition_of(entry: Operation) -> dict[str, str | None]:
    return {"code": digest(entry.function), "results": _results(entry)}


def check_definition(entry: Operation, known: dict[str, Any]) -> None:
    if digest(entry.function) != known["code"] and not (known["results"] and known["results"] == _results(entry)):
        raise CbrError(
            f"the filter was made with another definition of the operation {entry.name}; define it as it was, or "
            "learn the filter again"
        )
