"""A network's weights before training, and their rounding after it."""

import dataclasses

import numpy as np

from sknbon._cnn.network.layout import SLAB, Architecture, Network, aligned_zeros
from sknbon._runtime.jit import kernel
from sknbon._runtime.random import random_bits
from sknbon._runtime.simd import load_row, multiply, round_like, splat_wide, store_row
from sknbon._runtime.threads import thread_map

_INITIAL_SPREAD = 0.01


def draw_network(
    architecture: Architecture,
    intercept: np.ndarray,
    generator: np.random.Generator,
    n_jobs: int | None,
) -> Network:
    """Return a network with small random weights."""
    filters = [aligned_zeros(shape) for shape in architecture.filter_shapes]
    side = [aligned_zeros(shape) for shape in architecture.side_shapes]
    top = aligned_zeros(architecture.top_shape)

    def fill(task: tuple[tuple[int, int], np.random.Generator]) -> None:
        (branch, slab), own = task
        known = filters[branch][slab, architecture.rows_per_word[branch] :]
        for table in known, top[branch, slab], *([side[branch][slab]] if side else []):
            _draw_weights(int(own.integers(2**32)), table)
            table[:, architecture.n_filters - slab * SLAB :] = 0

    slabs = list(np.ndindex(top.shape[:2]))
    thread_map(fill, zip(slabs, generator.spawn(len(slabs)), strict=True), n_jobs)
    return Network(architecture, filters, top, intercept.astype(np.float32), 1.0, side)


@kernel("table")
def _draw_weights(key: int, table: np.ndarray) -> None:
    """Write sums of four uniform numbers: near enough to Gaussians, and vectorized."""
    unit, low, high = np.float32(_INITIAL_SPREAD * 3**0.5 / 2**16), np.uint32(0xFFFF), np.uint32(16)
    for row in range(len(table)):
        row_key = random_bits(key, row)
        for column in range(SLAB):
            one, other = random_bits(row_key, column), random_bits(row_key, SLAB + column)
            total = np.int32((one & low) + (one >> high) + (other & low) + (other >> high))
            table[row, column] = (np.float32(total) - np.float32(2**17 - 1.5)) * unit


def round_filters(network: Network, n_jobs: int | None) -> Network:
    """Return the network with int16 filters, whose sums over a region cannot overflow."""
    slabs = [slab for filters in network.filters for slab in filters]
    largest = max(thread_map(lambda slab: float(max(slab.max(), -slab.min())), slabs, n_jobs))
    unit = (largest or 1.0) / (
        np.iinfo(np.int16).max // (max(network.architecture.region_sizes) + 1)
    )
    rounded = [aligned_zeros(filters.shape, np.int16) for filters in network.filters]
    pairs = zip(slabs, (slab for filters in rounded for slab in filters), strict=True)
    thread_map(lambda pair: _round(pair[0], 1 / unit, pair[1]), pairs, n_jobs)
    return dataclasses.replace(network, filters=rounded, scale=network.scale * unit)


@kernel("rounded")
def _round(table: np.ndarray, factor: float, rounded: np.ndarray) -> None:
    for row in range(len(table)):
        store_row(
            rounded, row, round_like(multiply(load_row(table, row), splat_wide(factor)), rounded)
        )
