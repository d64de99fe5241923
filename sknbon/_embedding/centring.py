"""Normalise and centre text vectors."""

import numpy as np

from sknbon._runtime.jit import kernel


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
