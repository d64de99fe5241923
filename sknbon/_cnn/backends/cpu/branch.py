"""A batch as one branch reads it, and the steps that all its kernels share."""

from typing import Any, NamedTuple

import numpy as np

from sknbon._runtime.jit import helper
from sknbon._runtime.simd import add, load_row, prefetch_row

AHEAD = 12  # words between a prefetch and its use


class Branch(NamedTuple):
    """A batch, as one branch reads it."""

    rows: np.ndarray
    words: np.ndarray
    offsets: np.ndarray
    before: np.ndarray
    after: np.ndarray
    starts: np.ndarray
    region_offsets: np.ndarray
    size: int
    n_units: int
    is_bow: bool
    places: np.ndarray  # where each of `rows` starts among the tokens of the batch


@helper
def regions_of_unit(unit: int, n_units: int, n_regions: int) -> range:
    """Share out a text's regions evenly among its pooling units."""
    first = (unit * n_regions + n_units - 1) // n_units
    return range(first, ((unit + 1) * n_regions + n_units - 1) // n_units)


@helper
def at(array: np.ndarray, position: int) -> Any:
    """Index without the test for a negative position."""
    return array[np.uint64(position)]


@helper
def _sum_whole(table: np.ndarray, words: np.ndarray, start: int, size: int, end: int) -> Any:
    coming = at(words, min(start + AHEAD, end - 1)) * size
    response = load_row(table, len(table) - 1)
    for place in range(size):
        prefetch_row(table, coming + place)
        response = add(response, load_row(table, at(words, start + place) * size + place))
    return response


@helper
def sum_seq(
    table: np.ndarray, words: np.ndarray, start: int, size: int, begin: int, end: int
) -> Any:
    """Return the response to the seq region at token `start` of the text [begin, end)."""
    if begin <= start <= end - size:
        if size == 3:  # the usual size, as a constant, unrolls the loop
            return _sum_whole(table, words, start, 3, end)
        return _sum_whole(table, words, start, size, end)
    response = load_row(table, len(table) - 1)
    for token in range(max(start, begin), min(start + size, end)):
        response = add(response, load_row(table, at(words, token) * size + token - start))
    return response


@helper
def entering(words: np.ndarray, before: np.ndarray, low: int, token: int) -> int:
    """Return the word that `token` adds to the bag of [low, token), or else 0."""
    return at(words, token) * (at(before, token) > token - low)


@helper
def leaving(words: np.ndarray, after: np.ndarray, token: int, high: int) -> int:
    """Return the word that the bag of [token, high) loses with `token`, or else 0."""
    return at(words, token) * (at(after, token) >= high - token)
