"""A table with a row for each n-gram, in float32 or compressed, and sums of its rows."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from sknbon._runtime.arrays import split_rows
from sknbon._runtime.estimator import require_array
from sknbon._runtime.jit import kernel
from sknbon._runtime.memory import require_memory
from sknbon._runtime.packing import DTYPES, round_to_int8
from sknbon._runtime.simd import LANES, prefetch, to_float32
from sknbon._runtime.threads import thread_map

_PRODUCTS_PER_TASK = 2**26
_VALUES_PER_PIECE = 2**22
_PREFETCH_DISTANCE = 3
_VALUES_UNCHECKED = 2**24  # asking for the free memory would slow a small batch


def require_table(n_vectors: int, width: int) -> None:
    """Raise a MemoryError unless this many float32 vectors fit in memory."""
    require_memory(
        4 * n_vectors * width,
        f"A table of {n_vectors:,} vectors",
        "Raise min_df, or lower max_features, n_components or ngram_range.",
    )


def row_runs(n_rows: int, width: int) -> list[slice]:
    """Cut rows into runs that are small enough to copy, or to expand."""
    length = 1 + _VALUES_PER_PIECE // width
    return [slice(first, min(first + length, n_rows)) for first in range(0, n_rows, length)]


class Table(NamedTuple):
    """Vector i is ``values[i]``, times ``scales[i]`` if there are scales.

    Nothing here makes a float32 copy of a whole compressed table.
    """

    values: np.ndarray
    scales: np.ndarray | None = None

    def check(self, n_rows: int) -> Self:
        """Return the table, if kernels can trust it to have `n_rows` rows."""
        dtypes = DTYPES if self.scales is None else [np.int8]
        require_array("ngram_vectors_", self.values, (n_rows, None), dtypes)
        if self.values.dtype == np.int8:
            require_array("ngram_scales_", self.scales, (n_rows,), [np.float32])
        return self

    def runs(self, n_rows: int) -> list[slice]:
        """Return the `row_runs` at this table's width."""
        return row_runs(n_rows, self.values.shape[1])

    def rows(self, rows: np.ndarray | slice) -> np.ndarray:
        """Return some vectors in float32. A slice of a float32 table is not copied."""
        vectors = np.asarray(self.values[rows], np.float32)
        return vectors if self.scales is None else vectors * self.scales[rows, np.newaxis]

    def lengths(self) -> np.ndarray:
        """Return the length of each vector."""
        pieces = (self.rows(rows) for rows in self.runs(len(self.values)))
        return np.sqrt(np.concatenate([np.einsum("ij,ij->i", own, own) for own in pieces]))

    def compress(self, rows: np.ndarray, dtype: Any) -> Self:
        """Return a table of some rows. Those of int8 span -127 to 127, each with its scale."""
        values = np.empty((len(rows), self.values.shape[1]), dtype)
        scales = np.empty(len(rows), np.float32) if values.dtype == np.int8 else None
        for piece in self.runs(len(rows)):
            vectors = self.rows(rows[piece])
            if scales is not None:
                vectors, scales[piece] = round_to_int8(vectors, axis=1)
            elif abs(vectors).max(initial=0) > np.finfo(dtype).max:
                raise ValueError(f"The vectors are too large for {values.dtype}. Use 'int8'.")
            values[piece] = vectors
        return type(self)(values, scales)

    def sum_rows(
        self, counts: sparse.csr_array, weights: np.ndarray | None, n_jobs: int | None
    ) -> np.ndarray:
        """Return ``(counts * weights) @ vectors`` in float32, each row on its own."""
        values = np.ascontiguousarray(self.check(counts.shape[1]).values)
        values = values.view(np.uint16) if values.dtype == np.float16 else values  # numba has none
        shape = counts.shape[0], values.shape[1]
        if shape[0] * shape[1] > _VALUES_UNCHECKED:
            require_memory(
                4 * shape[0] * shape[1],
                f"Embedding {shape[0]:,} texts",
                "Transform them in batches, or lower n_components.",
            )
        sums = np.zeros(shape, np.float32)

        def add_run(run: tuple[int, int]) -> None:
            indptr = counts.indptr[run[0] : run[1] + 1].astype(np.int64)
            own = slice(indptr[0], indptr[-1])
            rows, factors = counts.indices[own].astype(np.int32, copy=False), counts.data[own]
            for more in (weights, self.scales):
                factors = factors if more is None else factors * more[rows]
            factors = factors.astype(np.float32, copy=False)
            _add_rows(indptr - indptr[0], rows, factors, values, sums[slice(*run)])

        thread_map(add_run, split_rows(counts.indptr, 1 + _PRODUCTS_PER_TASK // shape[1]), n_jobs)
        return sums


@kernel("sums")
def _add_rows(
    indptr: np.ndarray, rows: np.ndarray, factors: np.ndarray, values: np.ndarray, sums: np.ndarray
) -> None:
    for text in range(len(sums)):
        for k in range(indptr[text], indptr[text + 1]):
            ahead = rows[min(k + _PREFETCH_DISTANCE, len(rows) - 1)]
            for j in range(0, values.shape[1], 4 * LANES // values.itemsize):
                prefetch(values, ahead, j)
            row, factor = rows[k], factors[k]
            for j in range(values.shape[1]):
                sums[text, j] += factor * to_float32(values[row, j])
