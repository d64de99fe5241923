"""Held-out scores where the classes are too many to keep them all.

A row keeps its best outputs, the *candidates*, and a random few that stand for all the others.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax

from sknbon._runtime.sparse import spread_out
from sknbon._supervised.best import best_outputs
from sknbon._supervised.calibration import LOG_ODDS_PER_MARGIN, Evidence
from sknbon._supervised.labels import Labels
from sknbon._supervised.targets import ClassTargets

N_BEST, _N_RANDOM = 64, 16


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

    def fit_top(self, scores: np.ndarray, is_fair: np.ndarray) -> tuple[float, float, float]:
        """Return the factor, the shift and the doubt that make the top probabilities likeliest.

        The loss is ruled by the many wrong outputs, and would leave the best ones too sure. The
        *doubt* is a share of the probability that is spread evenly over all the classes.
        """
        top = (
            np.arange(len(scores))[:, np.newaxis],
            best_outputs(scores, 3 if self.is_multilabel else 1),
        )
        is_right, weights = self.is_member[top], self.weights[top] * is_fair[:, np.newaxis]

        def settings(point: np.ndarray) -> tuple[float, float, float]:
            return (
                np.exp(point[0]),
                *((point[1], 0.0) if self.is_multilabel else (0.0, point[1] ** 2)),
            )

        def loss(point: np.ndarray) -> float:
            factor, shift, doubt = settings(point)
            sure = (1 - doubt) * np.exp(self.log_probabilities(factor * scores + shift)[top])
            chances = np.where(is_right, sure, 1 - sure) + 1e-3
            return float(point @ point - (weights * np.log(chances)).sum())

        bounds = [(-1.5, 1.5), (-3, 3) if self.is_multilabel else (0, 0.5)]
        return settings(
            minimize(loss, [0, 0.1], bounds=bounds, options={"ftol": 1e-4, "eps": 1e-4}).x
        )

    def log_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return those of calibrated scores."""
        if self.is_multilabel:
            return log_expit(scores)
        shifts = np.log(self.counts + 1e-30)
        return log_softmax(scores + shifts, axis=1) - shifts

    def to_sparse(self, values: np.ndarray) -> sparse.csr_array:
        """Return the candidates' values in an (n_rows, n_outputs) array."""
        return spread_out(self.outputs[:, :-_N_RANDOM], values[:, :-_N_RANDOM], self.n_outputs)
