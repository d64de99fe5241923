"""How accurate a classifier's answers are, from its surest one down."""

import math

import numpy as np


def accuracy_by_confidence(
    confidence: np.ndarray, is_right: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return rows of (a confidence, the accuracy of the answers with at least that confidence).

    Half an error is added, so that a handful of right answers proves no high accuracy.
    """
    order = np.argsort(-confidence, kind="stable")
    confidence, weights = confidence[order], weights[order]
    accuracy = np.cumsum(weights * is_right[order]) / (np.cumsum(weights) + weights.mean() / 2)
    # Keep the last of equal confidences, and only rows that beat all the less confident ones.
    curve = np.column_stack([confidence, accuracy])[np.append(np.diff(confidence) < 0, True)][::-1]
    return curve[np.diff(np.maximum.accumulate(curve[:, 1]), prepend=-1) > 0]


def least_confidence(curve: np.ndarray, accuracy: float) -> float:
    """Return the lowest confidence on such a curve that has this accuracy, or infinity."""
    row = int(np.searchsorted(curve[:, 1], accuracy))
    if row == len(curve):
        return math.inf
    return float(curve[row, 0]) if row else 0.0
