"""From scores to decisions and probabilities.

Two classes have one score, for the second. More have one each, and so has each label
of a multi-label target.
"""

import numpy as np
from scipy.special import expit, softmax


def decide(scores: np.ndarray, is_multilabel: bool) -> np.ndarray:
    """Return each text's class, by position, or its row of labels."""
    if is_multilabel:
        return (scores > 0).astype(np.int64)
    return (scores[:, 0] > 0).astype(np.int64) if scores.shape[1] == 1 else scores.argmax(axis=1)


def to_probabilities(scores: np.ndarray, is_multilabel: bool) -> np.ndarray:
    """Return the probability of each class or label under the log loss."""
    scores = scores.astype(np.float64, copy=False)
    if is_multilabel:
        return expit(scores)
    return expit(scores * [-1, 1]) if scores.shape[1] == 1 else softmax(scores, axis=1)
