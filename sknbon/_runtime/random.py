"""Random numbers that depend on a seed and a position, never on a thread's history."""

import copy
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from sknbon._runtime.jit import helper
from sknbon._runtime.parameters import is_integer, require


def check_seed(random_state: Any) -> None:
    """Require a scikit-learn ``random_state``, and draw nothing from it."""
    is_seed = is_integer(random_state) and 0 <= random_state < 2**32
    holds = is_seed or isinstance(random_state, np.random.RandomState | None)
    require(
        holds, "random_state", random_state, "an integer from 0 to 2**32 - 1, a RandomState or None"
    )


def make_generator(random_state: Any) -> np.random.Generator:
    """Return a generator seeded from a scikit-learn ``random_state``."""
    check_seed(random_state)
    words = check_random_state(random_state).randint(2**32, size=4, dtype=np.uint32)
    return np.random.default_rng(words)


def fill_randomly(table: np.ndarray, length: float, generator: np.random.Generator) -> None:
    """Fill a float32 table with uniform noise, so that its rows are about `length` long."""
    scale = np.float32(length * (12 / table.shape[1]) ** 0.5)
    for rows in np.array_split(table, 1 + table.size // 2**18):  # no second table
        rows[:] = (generator.random(rows.shape, np.float32) - 0.5) * scale


def skip_values(generator: np.random.Generator, n_values: int) -> np.random.Generator:
    """Return a copy of a new generator, as it would be after filling `n_values` cells."""
    skipped: Any = copy.deepcopy(generator)
    skipped.bit_generator.advance(n_values // 2)  # a step gives two float32
    skipped.random(n_values % 2, np.float32)
    return skipped


def draw_seed(generator: np.random.Generator) -> int:
    """Return a seed for `random_below`."""
    return int(generator.integers(2**62))


@helper
def random_below(bound: int, seed: int, position: int) -> int:
    """Return number `position` of the SplitMix64 stream `seed`, in [0, bound)."""
    z = np.uint64(seed) + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int((z >> np.uint64(11)) * (bound / 2.0**53))


@helper
def random_bits(key: int, position: int) -> int:
    """Return number `position` of the stream `key`, as 32 bits: MurmurHash3's finalizer.

    It is cheap on vector units and on GPUs, and its result can key another stream.
    """
    z = np.uint32(np.uint32(key) + np.uint32(position) * np.uint32(0x9E3779B9))
    z = np.uint32((z ^ (z >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    z = np.uint32((z ^ (z >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.uint32(z ^ (z >> np.uint32(16)))  # type: ignore[return-value]
