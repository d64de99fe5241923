"""Copies of a text, and texts that would outweigh the rest of their class."""

import dataclasses

import numpy as np

from sknbon._runtime.jit import kernel
from sknbon._supervised.labels import Labels
from sknbon._text.tokens import Tokens

_MOST_MEDIANS = 20  # the share of one distinct text, in medians of its class
_FEWEST_FOR_A_MEDIAN = 5


def digest_rows(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return a 64-bit number for each row of a ragged array. Equal rows get the same one."""
    digests = np.zeros(len(offsets) - 1, np.uint64)
    _digest(values.astype(np.int32, copy=False), offsets.astype(np.int64, copy=False), digests)
    return digests


@kernel("digests")
def _digest(values: np.ndarray, offsets: np.ndarray, digests: np.ndarray) -> None:
    for row in range(len(digests)):
        digest = np.uint64(0)
        for k in range(offsets[row], offsets[row + 1]):
            digest = (digest + np.uint64(values[k] + 1)) * np.uint64(0x9E3779B97F4A7C15)
            digest ^= digest >> np.uint64(29)
        digests[row] = digest


def first_copies(digests: np.ndarray) -> np.ndarray:
    """Return for each row the first row that has its digest."""
    _, firsts, inverse = np.unique(digests, return_index=True, return_inverse=True)
    return firsts[inverse]


def find_distinct(tokens: Tokens) -> np.ndarray:
    """Return the first row of each distinct text that is not empty, rising."""
    rows = np.unique(first_copies(digest_rows(tokens.ids, tokens.offsets)))
    return rows[np.diff(tokens.offsets)[rows] > 0]


def limit_influence(labels: Labels, digests: np.ndarray, lengths: np.ndarray) -> Labels:
    """Lower the weights of a text that is so long, or so repeated, that it would size its class.

    Naive Bayes weights and LGNR size a class by the n-grams of its texts, of which text i
    has ``lengths[i]``. A text, with all its copies, counts for at most 20 median texts.
    """
    excess = _excess(labels, digests, labels.weights * lengths)
    # Multiples of 2**-20, so that a cluster can add them up exactly in any order.
    limited = np.ceil(labels.weights / excess * 2**20) / 2**20
    return dataclasses.replace(labels, weights=np.where(excess > 1, limited, labels.weights))


def find_boilerplate(labels: Labels, digests: np.ndarray) -> np.ndarray:
    """Tell which rows are copies of a text that is repeated far more than is usual in its class."""
    is_outlier = _excess(labels, digests, np.ones(len(digests))) > 1
    return np.isin(digests, digests[is_outlier], kind="sort")  # NumPy 2.0's table overflows


def count_dissent(labels: Labels, digests: np.ndarray) -> float:
    """Return how many copies with other labels a row has, on average over the distinct texts."""
    firsts = first_copies(digests)
    _, cell, n_agreeing = np.unique(
        labels.strata() * len(firsts) + firsts, return_inverse=True, return_counts=True
    )
    n_copies = np.bincount(firsts)[firsts]
    n_dissenting = np.minimum(n_copies - n_agreeing[cell], _MOST_MEDIANS)
    return float(np.average(n_dissenting, weights=1 / n_copies))


def _excess(labels: Labels, digests: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return by what factor the summed size of each row's copies is over its limit; at least 1."""
    n_texts = len(digests)
    classes = np.zeros(n_texts, np.int64) if labels.is_multilabel else labels.y
    keys, group = np.unique(classes * n_texts + first_copies(digests), return_inverse=True)
    totals, classes = np.bincount(group, sizes), keys // n_texts
    if not totals.any():
        return np.ones(n_texts)
    # A class has its own median, if that is larger: it may have been oversampled.
    order = np.lexsort([totals, classes])
    order = order[totals[order] > 0]
    n_distinct = np.bincount(classes[order], minlength=classes.max() + 1)
    middles = np.minimum(np.cumsum(n_distinct) - (n_distinct + 1) // 2, len(order) - 1)
    medians = np.where(n_distinct >= _FEWEST_FOR_A_MEDIAN, totals[order[middles]], 0)
    limits = _MOST_MEDIANS * np.maximum(medians, np.median(totals[order]))
    return np.maximum(totals / limits[classes], 1)[group]
