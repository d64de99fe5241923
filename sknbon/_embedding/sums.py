"""Text vectors: weighted sums of n-gram vectors, normalised and centred."""

import numpy as np
from scipy import sparse

from sknbon._runtime.jit import kernel
from sknbon._runtime.memory import require_memory
from sknbon._runtime.simd import LANES, prefetch
from sknbon._runtime.threads import split_rows, thread_map

_PRODUCTS_PER_TASK = 2**26
_PREFETCH_DISTANCE = 3
_VALUES_UNCHECKED = 2**24  # asking for the free memory would slow a small batch


def require_table(n_vectors: int, width: int) -> None:
    """Raise a MemoryError unless this many float32 vectors fit in memory."""
    require_memory(
        4 * n_vectors * width,
        f"A table of {n_vectors:,} vectors",
        "Raise min_df, or lower max_features, n_components or ngram_range.",
    )


def sum_vectors(
    counts: sparse.csr_matrix, weights: np.ndarray | None, vectors: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Return ``(counts * weights) @ vectors`` in float32, each row on its own."""
    if len(vectors) != counts.shape[1] or vectors.ndim != 2 or vectors.dtype != np.float32:
        raise ValueError(
            f"The model needs a float32 vector for each of its {counts.shape[1]} n-grams, but "
            f"holds a {vectors.dtype} array of shape {vectors.shape}. Fit or load it again."
        )
    vectors = np.ascontiguousarray(vectors)
    if counts.shape[0] * vectors.shape[1] > _VALUES_UNCHECKED:
        require_memory(
            4 * counts.shape[0] * vectors.shape[1],
            f"Embedding {counts.shape[0]:,} texts",
            "Transform them in batches, or lower n_components.",
        )
    sums = np.zeros((counts.shape[0], vectors.shape[1]), np.float32)

    def add_run(run: tuple[int, int]) -> None:
        indptr = counts.indptr[run[0] : run[1] + 1].astype(np.int64)
        own = slice(indptr[0], indptr[-1])
        rows, values = counts.indices[own].astype(np.int32, copy=False), counts.data[own]
        if weights is not None:
            values = values * weights[rows]
        values = values.astype(np.float32, copy=False)
        _add_rows(indptr - indptr[0], rows, values, vectors, sums[slice(*run)])

    thread_map(add_run, split_rows(counts.indptr, 1 + _PRODUCTS_PER_TASK // sums.shape[1]), n_jobs)
    return sums


@kernel("sums")
def _add_rows(
    indptr: np.ndarray, rows: np.ndarray, values: np.ndarray, vectors: np.ndarray, sums: np.ndarray
) -> None:
    for text in range(len(sums)):
        for k in range(indptr[text], indptr[text + 1]):
            ahead = rows[min(k + _PREFETCH_DISTANCE, len(rows) - 1)]
            for j in range(0, vectors.shape[1], LANES):
                prefetch(vectors, ahead, j)
            row, value = rows[k], values[k]
            for j in range(vectors.shape[1]):
                sums[text, j] += value * vectors[row, j]


@kernel("vectors")
def normalize_rows(vectors: np.ndarray) -> None:
    """Scale each row that is not zero to length 1."""
    for i in range(len(vectors)):
        square = 0.0
        for j in range(vectors.shape[1]):
            square += np.float64(vectors[i, j]) * vectors[i, j]
        if square > 0:
            scale = 1 / np.sqrt(square)
            for j in range(vectors.shape[1]):
                vectors[i, j] *= scale


def mean_of_rows(vectors: np.ndarray) -> np.ndarray:
    """Return the mean of the rows that are not zero."""
    n_rows = max(1, np.count_nonzero(vectors.any(axis=1)))
    return np.asarray(vectors.sum(axis=0, dtype=np.float64) / n_rows, np.float32)


def center_rows(vectors: np.ndarray, mean: np.ndarray) -> None:
    """Subtract `mean` from each row that is not zero: an unknown text stays zero."""
    np.subtract(vectors, mean, out=vectors, where=vectors.any(axis=1, keepdims=True))
