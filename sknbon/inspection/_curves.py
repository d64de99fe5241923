"""What other thresholds would give: for each class, for the surest rows, and for the top few."""

import itertools

import numpy as np
from scipy import sparse

Table = dict[str, np.ndarray]

_N_STEPS = 20
_TOPS = 3, 5
_FEWEST_CLASSES_FOR_TOPS = 10


def coverage(confidence: np.ndarray, is_right: np.ndarray) -> Table:
    """Return the accuracy of the rows from each of some confidences up."""
    if not len(confidence) or np.isnan(confidence).any():
        return empty_table("confidence", "answered", "accuracy")
    order = np.argsort(-confidence, kind="stable")
    counts = _count_from(confidence[order], _steps(len(order)))
    return {
        "confidence": confidence[order[counts - 1]],
        "answered": counts / len(order),
        "accuracy": np.cumsum(is_right[order])[counts - 1] / counts,
    }


def precision_recall(
    names: np.ndarray, truth: sparse.csr_array, probabilities: sparse.csr_array
) -> Table:
    """Return each class's precision and threshold at some recalls, which rise.

    A curve stops short where true rows do not have the class among their best.
    """
    found = sparse.csc_array(probabilities)
    owners = np.arange(found.shape[1]).repeat(np.diff(found.indptr))
    is_true = truth[found.indices, owners].astype(bool)
    sizes = truth.sum(axis=0)
    curves = []
    for column, (start, stop) in enumerate(itertools.pairwise(found.indptr)):
        if is_true[start:stop].any():
            order = start + np.argsort(-found.data[start:stop], kind="stable")
            values, hits = found.data[order], np.flatnonzero(is_true[order])
            counts = _count_from(values, hits[_steps(len(hits))])
            n_right = np.searchsorted(hits, counts)
            own = np.full(len(counts), column), values[counts - 1], n_right / counts
            curves.append((*own, n_right / sizes[column]))
    if not curves:
        return empty_table("class", "threshold", "precision", "recall")
    columns, thresholds, precision, recall = map(np.concatenate, zip(*curves, strict=True))
    return {
        "class": names[columns],
        "threshold": thresholds,
        "precision": precision,
        "recall": recall,
    }


def top_accuracy(
    truth: np.ndarray, probabilities: sparse.csr_array, weights: np.ndarray
) -> dict[int, float]:
    """Return how often the true class is among the 3 and the 5 likeliest, if classes are many."""
    n_rows, n_classes = probabilities.shape
    if n_classes < _FEWEST_CLASSES_FOR_TOPS:
        return {}
    order = np.argsort(-probabilities.data.reshape(n_rows, -1), axis=1, kind="stable")
    is_true = truth == np.take_along_axis(probabilities.indices.reshape(n_rows, -1), order, 1).T
    return {k: float(np.average(is_true[:k].any(axis=0), weights=weights)) for k in _TOPS}


def empty_table(*columns: str) -> Table:
    """Return a table with no rows."""
    return {name: np.zeros(0) for name in columns}


def _steps(n_items: int) -> np.ndarray:
    """Return the last place of each twentieth."""
    return np.ceil(np.arange(1, _N_STEPS + 1) * n_items / _N_STEPS).astype(int) - 1


def _count_from(falling: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return the distinct numbers of values that are at least those at some places."""
    return np.unique(np.searchsorted(-falling, -falling[places], "right"))
