"""A matrix product whose bits, unlike BLAS's, depend on neither the batch nor the threads."""

import numpy as np

from sknbon._cnn.network.layout import SLAB
from sknbon._runtime.jit import kernel
from sknbon._runtime.simd import LANES, fma, load, splat, store

_ROWS = 6  # whose sums, for LANES columns, fill the registers of AVX2


@kernel("sums")
def add_products(
    inputs: np.ndarray, rows: np.ndarray, unit: float, weights: np.ndarray, sums: np.ndarray
) -> None:
    """Add ``unit * inputs[rows] @ weights[slab]`` to ``sums[slab]``, for each slab.

    `inputs` is (n, width), `weights` (n_slabs, width, SLAB), and `sums` (n_slabs, len(rows), SLAB).
    """
    block, last = np.empty((_ROWS, inputs.shape[1]), np.float32), len(rows) - 1
    for slab in range(len(weights)):
        table, own = weights[slab], sums[slab]
        for i in range(0, len(rows), _ROWS):
            for r in range(_ROWS):  # past the end the last row repeats, with the same result
                source, target = inputs[rows[min(i + r, last)]], block[r]
                for k in range(len(target)):
                    target[k] = np.float32(unit) * np.float32(source[k])
            i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            i4, i5 = min(i + 4, last), min(i + 5, last)
            for j in range(0, SLAB, LANES):
                s0, s1, s2 = load(own, i, j), load(own, i1, j), load(own, i2, j)
                s3, s4, s5 = load(own, i3, j), load(own, i4, j), load(own, i5, j)
                for k in range(block.shape[1]):
                    w = load(table, k, j)
                    s0, s1 = fma(splat(block[0, k]), w, s0), fma(splat(block[1, k]), w, s1)
                    s2, s3 = fma(splat(block[2, k]), w, s2), fma(splat(block[3, k]), w, s3)
                    s4, s5 = fma(splat(block[4, k]), w, s4), fma(splat(block[5, k]), w, s5)
                for row, value in (i, s0), (i1, s1), (i2, s2), (i3, s3), (i4, s4), (i5, s5):
                    store(own, row, j, value)
