"""A decision threshold for each label, from held-out scores."""

import numpy as np

_FEWEST_POSITIVES = 10
_LOWEST_F1 = 0.3
_RARITY = 8.0  # in log-odds: how much lower a label's cut may be, over the root of its texts plus 1
_SHARES_OF_A_DROP = 1.0, 0.75, 0.5, 0.25, 0.0
_MOST_F1_LOST = 0.02


def find_thresholds(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return, for each column of (n_texts, n_labels) scores, the cut with the best F1.

    A cut fitted to a handful of positives, or to scores that tell little, is noise that
    can flood new texts with false alarms. Such labels share the cut that is best for
    them all together; if that is no better founded, they keep 0.
    """
    y = y.reshape(scores.shape)
    thresholds = np.array(
        [_best_cut(own, truth, weights) for own, truth in zip(scores.T, y.T, strict=True)]
    )
    weak = np.isnan(thresholds)
    thresholds[weak] = find_shared_threshold(scores[:, weak], y[:, weak], weights)
    return thresholds


def find_shared_threshold(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """Return the one cut with the best micro-F1 over all the columns, or 0 if it is ill founded."""
    return float(np.nan_to_num(_best_cut(scores.ravel(), y.ravel(), weights.repeat(y.shape[1]))))


def find_candidates_threshold(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray, missed: float
) -> float:
    """Do as `find_shared_threshold` does, where positives of a weight of `missed` have no score.

    Among thousands of labels, even a low F1 rests on many positives.
    """
    arrays = np.append(scores, scores.min() - 1), np.append(y, True)
    return float(
        np.nan_to_num(_best_cut(*arrays, np.append(weights.repeat(y.shape[1]), missed), 0))
    )


def lower_for_rare_labels(
    shared: float, scores: np.ndarray, y: np.ndarray, n_positives: np.ndarray
) -> np.ndarray:
    """Return a cut on the log-odds of each label, from one that suits the common labels.

    A label with few training texts, its `n_positives`, is scored timidly, so its cut is
    lower. But it lets through few of the held-out texts that lack the label. One with no text
    at all can only raise false alarms.
    """
    negatives = -np.sort(np.where(y, np.inf, -scores), axis=0)  # falling, in each column
    n_allowed = np.minimum(y.sum(axis=0) // 2, len(y) - 1)
    floors = negatives[n_allowed, np.arange(y.shape[1])] + 1e-3
    drops = np.where(n_positives > 0, _RARITY / np.sqrt(1 + n_positives), 0)
    # The floors fit these very texts, so only the drops without them show what new texts get.
    least_f1 = _micro_f1(scores > shared, y) - _MOST_F1_LOST
    share = next(
        own for own in _SHARES_OF_A_DROP if _micro_f1(scores > shared - own * drops, y) >= least_f1
    )
    return np.minimum(shared, np.maximum(shared - share * drops, floors))


def _micro_f1(predicted: np.ndarray, y: np.ndarray) -> float:
    return float(2 * (predicted & y).sum() / max(1, predicted.sum() + y.sum()))


def _best_cut(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray, lowest_f1: float = _LOWEST_F1
) -> float:
    """Return a cut midway between two scores, or NaN if none is well founded."""
    order = np.argsort(-scores, kind="stable")
    scores, positives = scores[order].astype(np.float64), (y * weights)[order]
    cuts = np.flatnonzero(scores[:-1] > scores[1:])
    if np.count_nonzero(positives) < _FEWEST_POSITIVES or not len(cuts):
        return np.nan
    f1 = 2 * np.cumsum(positives)[cuts] / (np.cumsum(weights[order])[cuts] + positives.sum())
    best = cuts[f1.argmax()]
    return (scores[best] + scores[best + 1]) / 2 if f1.max() >= lowest_f1 else np.nan
