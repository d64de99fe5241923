"""Sparse arrays inside, and the caller's choice of sparse type outside."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config


def make_csr(
    values: np.ndarray, indices: np.ndarray, offsets: np.ndarray, n_columns: int
) -> sparse.csr_array:
    """Return a CSR array. Its indices are int32 if they fit, as liblinear requires."""
    dtype = np.int32 if max(len(values), len(offsets), n_columns) < 2**31 else np.int64
    arrays = values, indices.astype(dtype, copy=False), offsets.astype(dtype, copy=False)
    return sparse.csr_array(arrays, (len(offsets) - 1, n_columns))


def as_full_csr(table: np.ndarray) -> sparse.csr_array:
    """Return a dense table as a CSR array, without a search for its zeros."""
    n_rows, width = table.shape
    indices = np.tile(np.arange(width, dtype=np.int32), n_rows)
    return make_csr(table.ravel(), indices, np.arange(n_rows + 1) * width, width)


def spread_out(columns: np.ndarray, values: np.ndarray, n_columns: int) -> sparse.csr_array:
    """Return the CSR array whose row i has ``values[i]`` in ``columns[i]``."""
    offsets = np.arange(len(values) + 1) * values.shape[1]
    return make_csr(values.ravel(), columns.ravel(), offsets, n_columns).sorted_indices()


def stack(parts: Sequence[Any]) -> Any:
    """Return the rows of some arrays, sparse or not; or None if there are none."""
    if not parts:
        return None
    if len(parts) == 1:
        return parts[0]
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def as_output(matrix: Any) -> Any:
    """Return a CSR matrix, or a CSR array if scikit-learn's ``sparse_interface`` asks for one."""
    if get_config().get("sparse_interface") == "sparray":
        matrix = matrix.tocsr()
        return make_csr(matrix.data, matrix.indices, matrix.indptr, matrix.shape[1])
    return sparse.csr_matrix(matrix)
