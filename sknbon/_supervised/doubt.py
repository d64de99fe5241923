"""The *doubt*: a share of a row's probability that all of many classes get evenly.

A softmax is fitted to the true class, wherever that ranks, and so is ruled by the many wrong
classes. It leaves the best answers too sure. The doubt lowers them, and keeps the classes' order.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

MOST_DOUBT = 0.9
SUREST = 1 - 1e-12  # a probability whose log-odds are finite

# Gaussian priors, which leave the probabilities of few rows nearly as they are.
_SLOPE_SPREAD = 0.25
_SHIFT_SPREAD = 0.5
_CAUTION = 0.9  # on the slope: the final models' surest answers are surer than the folds'
_WRONG_LABELS = 1e-3  # the chance that even the surest answer is marked wrong


class Doubt(NamedTuple):
    """It lowers the top probability's log-odds to ``slope * those + shift``, if that is less."""

    slope: float = 1.0
    shift: float = 0.0
    least: float = 0.0  # for every row; only in models of format version 4

    @classmethod
    def fit(cls, top: np.ndarray, is_right: np.ndarray, weights: np.ndarray) -> Self:
        """Return the likeliest, given held-out rows' top probabilities. This is Platt's scaling."""
        log_odds = logit(np.minimum(top, SUREST))
        spreads = np.array([_SLOPE_SPREAD, _SHIFT_SPREAD])

        def loss(point: np.ndarray) -> float:
            slope, shift = point
            sure = np.minimum(top, expit(slope * log_odds + shift))
            chances = np.where(is_right, sure, 1 - sure) + _WRONG_LABELS
            prior = np.square((point - [1, 0]) / spreads).sum() / 2
            return float(prior - (weights * np.log(chances)).sum())

        # From no doubt at all, the loss would be flat on one side.
        found = minimize(loss, [0.8, -0.1], bounds=[(0.1, 2), (-4, 4)], options={"eps": 1e-5})
        slope, shift = found.x.tolist()
        return cls(_CAUTION * slope, shift)

    def shares(self, top: np.ndarray, n_classes: int) -> np.ndarray:
        """Return the doubt of each row, given its top probability."""
        wanted = expit(self.slope * logit(np.minimum(top, SUREST)) + self.shift)
        lead = np.maximum(top - 1 / n_classes, 1 - SUREST)
        return np.clip((top - wanted) / lead, self.least, MOST_DOUBT)

    def spread(self, probabilities: np.ndarray, n_classes: int) -> np.ndarray:
        """Change in place the probabilities of each row's classes, or of its best ones."""
        shares = self.shares(probabilities.max(axis=1, keepdims=True), n_classes)
        probabilities *= 1 - shares
        probabilities += shares / n_classes
        return probabilities
