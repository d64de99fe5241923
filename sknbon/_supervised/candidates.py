"""Held-out scores where the classes are too many to keep them all.

A row keeps its best outputs, the *candidates*, and a random few that stand for all the others.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax

from sknbon._runtime.sparse import spread_out
from sknbon._supervised.best import best_outputs
from sknbon._supervised.calibration import LOG_ODDS_PER_MARGIN, Evidence
from sknbon._supervised.labels import Labels
from sknbon._supervised.targets import ClassTargets

N_BEST = 64

_N_RANDOM = 16
_N_TOP_LABELS = 3


def choose_candidates(
    scores: np.ndarray, labels: Labels, generator: np.random.Generator
) -> np.ndarray:
    """Return the outputs to keep of each row. One class a text is always among its candidates."""
    best = best_outputs(scores, N_BEST)
    if not labels.is_multilabel:
        is_missed = (best != labels.y[:, np.newaxis]).all(axis=1)
        best[is_missed, -1] = labels.y[is_missed]
    return np.hstack([best, generator.integers(scores.shape[1], size=(len(best), _N_RANDOM))])


class Candidates(NamedTuple):
    """Arrays of (n_rows, the outputs that are kept)."""

    outputs: np.ndarray
    is_member: np.ndarray
    counts: np.ndarray  # the outputs that each stands for
    weights: np.ndarray  # on the loss
    is_multilabel: bool
    n_outputs: int

    @classmethod
    def of(cls, outputs: np.ndarray, targets: ClassTargets, rows: np.ndarray) -> Self:
        """Gather the truth about the results of `choose_candidates`."""
        labels, column = targets.labels, rows[:, np.newaxis]
        if labels.is_multilabel:
            is_member = labels.y[rows.repeat(outputs.shape[1]), outputs.ravel()].reshape(
                outputs.shape
            )
        else:
            is_member = labels.y[column] == outputs
        counts, (best, others) = np.ones(outputs.shape), np.split(outputs, [-_N_RANDOM], axis=1)
        is_new = (others[:, :, np.newaxis] != best[:, np.newaxis]).all(axis=2)
        counts[:, -_N_RANDOM:] = is_new * targets.n_outputs / _N_RANDOM
        is_member[:, -_N_RANDOM:] = False
        weights = targets.cells(np.broadcast_to(column, outputs.shape), outputs, is_member)[1]
        return cls(outputs, is_member, counts, weights, labels.is_multilabel, targets.n_outputs)

    def evidence(self, is_fair: np.ndarray) -> Evidence:
        """Return what the fair rows say. No output gets a shift of its own."""
        own = self._replace(is_member=self.is_member[is_fair], counts=self.counts[is_fair])
        weights = self.weights[is_fair]

        def loss(scores: np.ndarray) -> tuple[float, np.ndarray]:
            logs = own.log_probabilities(scores)
            errors = np.exp(logs) * own.counts - own.is_member
            if self.is_multilabel:
                logs = own.counts * (logs - scores * ~own.is_member)
            return -float(
                (weights * logs * (own.is_member | self.is_multilabel)).sum()
            ), weights * errors

        is_free = np.zeros(self.outputs.shape[1], bool)
        return Evidence(loss, LOG_ODDS_PER_MARGIN, self.is_multilabel, is_free)

    def fit_top_labels(self, scores: np.ndarray, is_fair: np.ndarray) -> tuple[float, float]:
        """Return the factor and the shift that make each row's top labels likeliest.

        The loss is ruled by the many absent labels, and would leave the best ones too sure.
        """
        top = np.arange(len(scores))[:, np.newaxis], best_outputs(scores, _N_TOP_LABELS)
        is_right = self.is_member[top]
        weights = self.weights[top] * is_fair[:, np.newaxis]

        def loss(point: np.ndarray) -> float:
            sure = expit(np.exp(point[0]) * scores[top] + point[1])
            chances = np.where(is_right, sure, 1 - sure) + 1e-3
            return float(point @ point - (weights * np.log(chances)).sum())

        options = {"ftol": 1e-4, "eps": 1e-4}
        log_factor, shift = minimize(
            loss, [0, 0.1], bounds=[(-1.5, 1.5), (-3, 3)], options=options
        ).x
        return np.exp(log_factor), shift

    def log_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return those of calibrated scores."""
        if self.is_multilabel:
            return log_expit(scores)
        shifts = np.log(self.counts + 1e-30)
        return log_softmax(scores + shifts, axis=1) - shifts

    def to_sparse(self, values: np.ndarray) -> sparse.csr_array:
        """Return the candidates' values in an (n_rows, n_outputs) array."""
        return spread_out(self.outputs[:, :-_N_RANDOM], values[:, :-_N_RANDOM], self.n_outputs)
