"""The one check of count matrices as input."""

from collections.abc import Collection
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from sknbon._runtime.frames import is_frame


def check_counts(estimator: Any, X: Any, reset: bool) -> sparse.csr_array:
    """Return `X` as a new float32 CSR array: sorted, with no stored zero."""
    if sparse.issparse(X):
        X = _as_sound_csr(X)
    elif isinstance(X, Collection) and not is_frame(X) and isinstance(next(iter(X), 0), str):
        raise ValueError(
            f"{type(estimator).__name__} takes counts, not texts. Put an NgramExtractor before it."
        )
    X = validate_data(
        estimator, X, reset=reset, accept_sparse="csr", dtype=np.float32, ensure_min_samples=reset
    )
    counts = sparse.csr_array(X)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    return counts


def _as_sound_csr(X: Any) -> Any:
    """Return a CSR copy, if compiled code, SciPy's or ours, can trust the indices."""
    try:
        X = X.copy()
        if X.format == "lil" and list(map(len, X.rows)) != list(map(len, X.data)):
            raise ValueError("its rows and data differ in length")
        if not hasattr(X, "indptr"):
            X = X.tocsr()
        X.check_format(full_check=True)
        if (np.diff(X.indptr) < 0).any():  # SciPy skips this where the last offset is 0
            raise ValueError("its indptr must not decrease")
    except ValueError as error:
        raise ValueError(f"X is a malformed sparse matrix: {error}.") from None
    return X.tocsr()
