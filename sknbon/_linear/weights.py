"""Weights: a sparse table of (n_features, n_outputs), laid out to score rows of features."""

import numpy as np
from scipy import sparse

from sknbon._runtime.arrays import number_places
from sknbon._runtime.jit import kernel
from sknbon._runtime.simd import HALF, add, fma, load_half, prefetch, splat_half, store

_CELLS_PER_WEIGHT = 6  # up to which a dense row is the quicker


class Weights:
    """The fuller rows of a table are copied into a dense one, which is read `HALF` at a time."""

    def __init__(self, table: sparse.csr_array) -> None:
        n_features, self.n_outputs = table.shape
        full = np.flatnonzero(_CELLS_PER_WEIGHT * np.diff(table.indptr) + HALF >= self.n_outputs)
        dense = np.zeros((len(full) + HALF, self.n_outputs), np.float32)  # reads pass a row's end
        table[full].toarray(out=dense[: len(full)])
        places = (
            number_places(full, n_features) if len(full) < n_features else np.zeros(0, np.int32)
        )
        self._dense, self._table = (dense, places), table

    def multiply(self, values: np.ndarray, indices: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Return the product of CSR rows with the table. It overwrites their values and indices."""
        scores = np.zeros((len(offsets) - 1, self.n_outputs + -self.n_outputs % HALF), np.float32)
        table = self._table
        _add_scores(
            self._dense, table.data, table.indices, table.indptr, offsets, values, indices, scores
        )
        return scores[:, : self.n_outputs]


@kernel("values", "indices", "scores")
def _add_scores(
    dense: tuple[np.ndarray, np.ndarray],
    weights: np.ndarray,
    outputs: np.ndarray,
    weight_offsets: np.ndarray,
    offsets: np.ndarray,
    values: np.ndarray,
    indices: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Add a text's sparse rows at once, while its dense ones are fetched; then sum those.

    `dense` has those rows, and each feature's place among them or -1; or none, if all are there.
    """
    rows, places = dense
    for text in range(len(scores)):
        start, end = np.uint64(offsets[text]), np.uint64(offsets[text + 1])
        stop = start if len(places) else end
        for k in range(stop, end):
            feature, value = np.uint64(indices[k]), values[k]
            if places[feature] >= 0:
                prefetch(rows, places[feature], 0)
                indices[stop], values[stop] = places[feature], value
                stop += np.uint64(1)
            else:
                last = np.uint64(weight_offsets[feature + np.uint64(1)])
                for j in range(np.uint64(weight_offsets[feature]), last):
                    scores[text, np.uint32(outputs[j])] += value * weights[j]
        for column in range(0, scores.shape[1], HALF):
            even, odd = load_half(scores, text, column), splat_half(0.0)  # neither waits
            for k in range(start, stop):
                row = load_half(rows, np.uint32(indices[k]), column)
                even, odd = odd, fma(splat_half(values[k]), row, even)
            store(scores, text, column, add(even, odd))
