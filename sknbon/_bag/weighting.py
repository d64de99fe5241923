"""The weights of a count matrix's columns."""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from scipy import sparse
from sklearn.preprocessing import normalize

from sknbon._bag.bags import Bags
from sknbon._runtime.estimator import require_array
from sknbon._runtime.sparse import make_csr
from sknbon._supervised.labels import Labels

_ALPHA = 1.0  # NBWeighter's default, which the vectorizers and OneHotConcat always use


def inverse_document_frequency(n_texts: int, frequency: np.ndarray) -> np.ndarray:
    """Return ``1 + log((1 + texts) / (1 + texts with the n-gram))``, as scikit-learn does."""
    return np.asarray(1 + np.log((1 + n_texts) / (1.0 + frequency)), np.float32)


@register_jitable
def log_count_ratio(inside: Any, outside: Any, alpha: Any, log_sizes: Any) -> Any:
    """Return the log of an n-gram's smoothed share inside a class over its share outside.

    `log_sizes` is the log of all the smoothed presence inside over that outside. NumPy calls
    this with arrays, and kernels with numbers.
    """
    return np.log((inside + alpha) / (outside + alpha)) - log_sizes


def log_lift(inside: np.ndarray, outside: np.ndarray, share: float, alpha: float) -> np.ndarray:
    """Return the log-count ratio of a class that has a `share` of all presences.

    The smoothing, ``2 * alpha``, is split in proportion to the sides' sizes: adding `alpha`
    to each side would swamp a class that is much smaller than the rest.
    """
    return np.log((inside / share + 2 * alpha) / (outside / (1 - share) + 2 * alpha))


def naive_bayes_weights(bags: Bags, labels: Labels, alpha: float = _ALPHA) -> np.ndarray:
    """Return how well each n-gram tells the classes apart, by the rule of `NBWeighter`.

    The labels' weights must have passed `limit_influence`.
    """
    presence = bags.presence(labels.memberships(), labels.weights)
    overall, total = presence.overall, presence.overall.sum()
    if labels.is_binary:
        inside = presence.by_class[[1]].toarray()[0]
        outside = np.maximum(overall - inside, 0)
        log_sizes = np.log((inside + alpha).sum() / (outside + alpha).sum())
        return abs(log_count_ratio(inside, outside, alpha, log_sizes)).astype(np.float32)
    largest = np.zeros(len(overall), np.float32)
    for label in range(len(labels.classes)):
        ngrams, inside = presence.in_class(label)  # the others' ratios are negative
        if len(ngrams) and 0 < (share := inside.sum() / total) < 1 - 1e-12:
            lifts = log_lift(inside, np.maximum(overall[ngrams] - inside, 0), share, alpha)
            largest[ngrams] = np.maximum(largest[ngrams], lifts)
    return largest


def weigh_presence(
    counts: sparse.csr_array, weights: np.ndarray, norm: str | None
) -> sparse.csr_array:
    """Return each column's weight in the place of its counts. Indices may be shared."""
    require_array("ngram_weights_", weights, counts.shape[1:])
    weighted = make_csr(weights[counts.indices], counts.indices, counts.indptr, counts.shape[1])
    if norm and weighted.nnz:
        weighted.data = normalize(weighted, copy=False).data
    return weighted
