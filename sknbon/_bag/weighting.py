"""Count matrices as input, and the weights of their columns."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data


def check_counts(estimator: Any, X: Any, reset: bool) -> sparse.csr_matrix:
    """Return a sparse `X` as a new float32 CSR matrix: sorted, with no stored zero."""
    X = X.copy()
    if hasattr(X, "check_format"):  # compiled code is about to trust the indices
        X.check_format(full_check=True)
    X = validate_data(
        estimator, X, reset=reset, accept_sparse="csr", dtype=np.float32, ensure_min_samples=reset
    )
    counts = sparse.csr_matrix(X)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    return counts


def inverse_document_frequency(counts: sparse.csr_matrix) -> np.ndarray:
    """Return ``1 + log((1 + texts) / (1 + texts with the n-gram))``, as scikit-learn does."""
    ratio = (1 + counts.shape[0]) / (1 + counts.getnnz(axis=0))
    return np.asarray(1 + np.log(ratio), np.float32)
