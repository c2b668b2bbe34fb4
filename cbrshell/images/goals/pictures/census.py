"""The distinct values of a picture, how many pixels have each, and how those pixels lie."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cbrshell.images.depth import BAND
from cbrshell.support.arrays import Array
from cbrshell.support.lazy import cv2

TRANSPARENT = -(2**62)  # the value of a transparent pixel, which is below all others
SAMPLE = 100_000  # about the most pixels whose surroundings are looked at
SAMPLE_OF_A_VALUE = 1000  # so that a goal of few values is read quickly
LEAST_SAMPLED = 50  # a value that a regular sample would meet fewer times than this is sought out


class Census(NamedTuple):
    values: Array  # int64, ascending; a colour's is its bytes, red being the lowest
    counts: Array
    places: Array  # (h, w), of the smallest type that serves: of each pixel's value among them


def _runs(pixels: Array, opaque: Array | None) -> Iterator[tuple[slice, Array, Array]]:
    """For each band of rows, the values and lengths of its runs, of which a goal has few."""
    for top in range(0, len(pixels), BAND):
        rows = slice(top, top + BAND)
        band = np.ascontiguousarray(pixels[rows])
        if band.ndim == 3:
            band = cv2.cvtColor(band, cv2.COLOR_RGB2RGBA).view("<u4")
        values = band.ravel() if opaque is None else np.where(opaque[rows].ravel(), band.ravel(), np.int64(TRANSPARENT))
        starts = np.append(0, np.flatnonzero(values[1:] != values[:-1]) + 1)
        yield rows, values[starts].astype(np.int64), np.diff(starts, append=len(values))


def take_census(pixels: Array, opaque: Array | None) -> Census:
    """Of integers of shape (h, w), or of uint8 colours of shape (h, w, 3)."""
    values = np.unique(np.concatenate([np.unique(found) for _, found, _ in _runs(pixels, opaque)]))
    counts = np.zeros(len(values), int)
    places = np.empty(pixels.shape[:2], np.min_scalar_type(len(values) - 1))
    for rows, found, lengths in _runs(pixels, opaque):
        ranks = np.searchsorted(values, found)
        np.add.at(counts, ranks, lengths)
        places[rows] = np.repeat(ranks.astype(places.dtype), lengths).reshape(-1, places.shape[1])
    return Census(values, counts, places)


def looked_up(table: Array, places: Array) -> Array:
    """`table[places]`, a band at a time, since indexing widens the places to 8 bytes."""
    result = np.empty(places.shape, table.dtype)
    for top in range(0, len(places), BAND):
        table.take(places[top : top + BAND], out=result[top : top + BAND], mode="clip")
    return result


def windows(pixels: Array, spots: Array, side: int, step: int = 1) -> Array:
    """The squares round `spots`, which count pixels row by row, in shape (spots, side * side, ...)."""
    height, width = pixels.shape[:2]
    steps = (np.arange(side) - side // 2) * step
    rows = (spots[:, None] // width + steps).clip(0, height - 1)
    columns = (spots[:, None] % width + steps).clip(0, width - 1)
    return pixels[rows[:, :, None], columns[:, None, :]].reshape(len(spots), side * side, *pixels.shape[2:])


def scattered(size: int, most: int = SAMPLE) -> Array:
    """All the numbers below `size` or, if they are too many, a fixed random choice."""
    return np.arange(size) if size <= most else np.sort(np.random.default_rng(0).integers(size, size=most))


def sample_spots(census: Census) -> Array:
    """Pixels of every value, however rare."""
    spots = scattered(census.places.size, min(SAMPLE, SAMPLE_OF_A_VALUE * len(census.values)))
    is_rare = census.counts * len(spots) < LEAST_SAMPLED * census.places.size
    if len(spots) == census.places.size or not is_rare.any():
        return spots
    rare = np.flatnonzero(looked_up(is_rare, census.places))
    return np.concatenate([spots[~is_rare[census.places.flat[spots]]], rare[scattered(len(rare))]])


def share_of_each(owners: Array, is_so: Array, size: int) -> Array:
    """For each of `size` places, the share of its sampled pixels of which something is so."""
    return np.bincount(owners, is_so, size) / np.maximum(np.bincount(owners, minlength=size), 1)
