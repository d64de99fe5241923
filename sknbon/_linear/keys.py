"""The 64-bit *key* of a feature. Saved models hold keys, so nothing here may change.

A symbol, such as a word, has a hash. An n-gram's key starts from its part's seed, and is extended
by the hash of each symbol in turn; a subword's by each code point. Every step works on whole
arrays too, so that `export` can repeat it.
"""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from sknbon._bag.tree import NgramTree
from sknbon._runtime.jit import helper
from sknbon._text.characters import code_points

SUBWORDS = "subwords"  # the name of their part; the others have those of the views

FACTOR = np.uint64(0x9E3779B97F4A7C15)
SHIFT = np.uint64(32)
POSITION_STEP = np.uint64(2**21)  # above any code point


@helper
def mix(value: Any) -> Any:
    """Stir the bits."""
    value = value * FACTOR
    return value ^ (value >> SHIFT)


@helper
def extend(key: Any, symbol: Any) -> Any:
    """Return the key of an n-gram with one more symbol."""
    return mix(key + symbol)


@helper
def hash_character(point: Any, position: Any) -> Any:
    """Return what a character adds to its symbol's sum. The first one has position 1."""
    return mix(mix(position * POSITION_STEP + point))


@helper
def finish_symbol(total: Any) -> Any:
    """Return a symbol's hash, given that sum. Unlike the other steps, this cannot be undone."""
    return total + mix(mix(total))


def seed_of(part: str) -> np.uint64:
    """Return the key of no symbols."""
    return np.uint64(zlib.crc32(part.encode()))


def hash_symbols(symbols: Sequence[str]) -> np.ndarray:
    """Return the hash of each."""
    points, offsets = code_points(symbols)
    positions = np.arange(1, len(points) + 1) - offsets[:-1].repeat(np.diff(offsets))
    terms = hash_character(points.astype(np.uint64), positions.astype(np.uint64))
    return finish_symbol(np.diff(np.append(np.uint64(0), np.cumsum(terms))[offsets]))


def keys_of_nodes(tree: NgramTree, symbols: np.ndarray, part: str) -> np.ndarray:
    """Return the key of each node of a tree, given a number for each of its symbols."""
    keys = np.full(len(tree.prefix) + 1, seed_of(part))  # the last is that of prefix -1
    for level in tree.levels():
        keys[level] = extend(keys[tree.prefix[level]], symbols[tree.last[level]])
    return keys[:-1]
