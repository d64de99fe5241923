"""What a model's outputs are trained toward, for classes and for numbers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from sknbon._supervised.labels import Labels
from sknbon._supervised.numbers import split_into_classes

_UNSURE_SHARE = 0.7  # of guessed classes, whose margins are under 1
_LOG_ODDS_PER_SPREAD = 2.0


@dataclass(frozen=True)
class Targets(ABC):
    """The training texts' targets. Their weights have a mean of 1."""

    labels: Labels  # classes to stratify by, and for naive Bayes weights

    @property
    @abstractmethod
    def n_outputs(self) -> int:
        """The number of scores for a text."""

    @property
    def is_exclusive(self) -> bool:
        """Whether each text is in one class."""
        return False

    def base_scores(self) -> np.ndarray:
        """Return the calibrated scores of a text of which nothing is known."""
        return np.zeros(self.n_outputs)

    def select(self, rows: np.ndarray) -> Self:
        """Return the targets of some rows."""
        return replace(self, labels=self.labels[rows])

    @abstractmethod
    def followed_by(self, guesses: Any, weights: np.ndarray) -> Self:
        """Return these targets and then `guesses`, with new `weights` for them all.

        A guess is a number, a sparse row of labels, or (a class, the runner-up, their gap).
        """

    @abstractmethod
    def as_shares(self) -> tuple[sparse.csr_array, np.ndarray]:
        """Return each text's shares of some classes, which sum to 1, and the factor on its loss."""

    @abstractmethod
    def column(self, output: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each text's target for one output, and the factor on its loss there."""

    @abstractmethod
    def loss(self, scores: np.ndarray, rows: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the negative log-likelihood of some rows' scores, and its gradient."""


@dataclass(frozen=True)
class ClassTargets(Targets):
    """An output's target is 1 for the texts of its class or label, and else -1.

    A guessed class may lead a rival by a margin under 1. Their targets are then ± that.
    """

    class_weights: np.ndarray  # from `weigh_classes`
    rivals: np.ndarray | None = None
    margins: np.ndarray | None = None

    @classmethod
    def of(cls, labels: Labels, class_weights: np.ndarray) -> Self:
        """Scale the weights, of which only the ratios matter."""
        labels = Labels(labels.classes, labels.y, labels.weights / labels.weights.mean())
        if not labels.is_multilabel:
            mean = (labels.weights * class_weights[labels.y]).mean()
            if not mean:
                raise ValueError("class_weight must give some of the texts a weight above zero.")
            class_weights = class_weights / mean
        return cls(labels, class_weights)

    @property
    def n_outputs(self) -> int:
        return self.labels.n_outputs

    @property
    def is_exclusive(self) -> bool:
        return not self.labels.is_multilabel

    def base_scores(self) -> np.ndarray:
        masses = self.labels.memberships().sum(axis=1)
        if self.labels.is_multilabel:
            masses = np.column_stack([self.labels.weights.sum() - masses, masses])
        logs = np.log(masses * self.class_weights + 0.01)
        return np.diff(logs).ravel() if logs.ndim == 2 or len(logs) == 2 else logs - logs.mean()

    def followed_by(self, guesses: Any, weights: np.ndarray) -> Self:
        own = self.labels
        if own.is_multilabel:
            y = sparse.vstack([own.y, guesses], "csr")
            return replace(self, labels=Labels(own.classes, y, weights))
        best, rivals, gaps = guesses.T
        margins = np.minimum(gaps / max(np.quantile(gaps, _UNSURE_SHARE), 1e-6), 1)
        return replace(
            self,
            labels=Labels(own.classes, np.append(own.y, best.astype(int)), weights),
            rivals=np.append(own.y, rivals.astype(int)),
            margins=np.append(np.ones(len(own.y)), margins),
        )

    def as_shares(self) -> tuple[sparse.csr_array, np.ndarray]:
        """Several labels share a text equally, and one more class stands for no label."""
        labels = self.labels
        if labels.is_multilabel:
            has_none = sparse.csr_array(labels.y.sum(axis=1)[:, np.newaxis] == 0)
            members = sparse.hstack([labels.y, has_none], "csr", np.float64)
            factors = np.append(self.class_weights[:, 1], self.class_weights[:, 0].mean())
        else:
            members = sparse.eye_array(len(labels.classes), format="csr")[labels.y]
            factors = self.class_weights
        shares = sparse.diags_array(1 / members.sum(axis=1)) @ members
        weights = labels.weights * (shares @ factors)
        return shares.tocsr(), weights / (weights.mean() or 1)

    def column(self, output: int) -> tuple[np.ndarray, np.ndarray]:
        return self.cells(slice(None), output, self.labels.has_output(output))

    def cells(
        self, rows: Any, outputs: Any, is_member: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the targets of pairs of a row and an output, and the factors on their losses."""
        labels, wanted = self.labels, 2.0 * is_member - 1
        if labels.is_multilabel:
            factors = self.class_weights[outputs, is_member.astype(int)]
        else:
            factors = self.class_weights[labels.y[rows]]
        if self.margins is not None and self.rivals is not None:
            is_close = is_member | (self.rivals[rows] == outputs) | labels.is_binary
            wanted[is_close] *= self.margins[rows][is_close]
        return wanted, labels.weights[rows] * factors

    def loss(self, scores: np.ndarray, rows: np.ndarray) -> tuple[float, np.ndarray]:
        y, weights = self.labels[rows].dense(), self.labels.weights[rows, np.newaxis]
        if self.labels.is_multilabel:
            weights = weights * np.where(y, self.class_weights[:, 1], self.class_weights[:, 0])
        else:
            weights = weights * self.class_weights[y, np.newaxis]
        if self.labels.is_multilabel or self.labels.is_binary:
            y = y.reshape(scores.shape)
            losses = np.maximum(scores, 0) - y * scores + np.log1p(np.exp(-abs(scores)))
            return float((weights * losses).sum()), weights * (expit(scores) - y)
        own, shifted = (np.arange(len(y)), y), scores - scores.max(axis=1, keepdims=True)
        gradient = np.exp(shifted)
        totals = gradient.sum(axis=1, keepdims=True)
        gradient /= totals
        gradient[own] -= 1
        gradient *= weights
        return float((weights[:, 0] * (np.log(totals[:, 0]) - shifted[own])).sum()), gradient


@dataclass(frozen=True)
class NumberTargets(Targets):
    """The one output's target is ``(y - mean) / spread``."""

    values: np.ndarray
    mean: float
    spread: float

    @classmethod
    def of(cls, y: np.ndarray, weights: np.ndarray) -> Self:
        """Standardise the numbers, and scale the weights."""
        weights, size = weights / weights.mean(), abs(y).max() or 1.0  # squares must not overflow
        mean = np.average(y / size, weights=weights)
        spread = np.average((y / size - mean) ** 2, weights=weights) ** 0.5
        values = (y / size - mean) / spread if y.min() < y.max() else np.zeros(len(y))
        return cls(split_into_classes(y, weights, 2), values, mean * size, spread * size)

    @property
    def n_outputs(self) -> int:
        return 1

    def select(self, rows: np.ndarray) -> Self:
        return replace(self, labels=self.labels[rows], values=self.values[rows])

    def followed_by(self, guesses: Any, weights: np.ndarray) -> Self:
        values = np.append(self.values, guesses)
        return replace(self, labels=split_into_classes(values, weights, 2), values=values)

    def as_shares(self) -> tuple[sparse.csr_array, np.ndarray]:
        """Place each text between two classes: the low numbers and the high ones."""
        high = expit(_LOG_ODDS_PER_SPREAD * self.values)
        weights = self.labels.weights
        return sparse.csr_array(np.column_stack([1 - high, high])), weights / weights.mean()

    def column(self, output: int) -> tuple[np.ndarray, np.ndarray]:
        return self.values, self.labels.weights

    def loss(self, scores: np.ndarray, rows: np.ndarray) -> tuple[float, np.ndarray]:
        errors = scores - self.values[rows, np.newaxis]
        gradient = self.labels.weights[rows, np.newaxis] * errors
        return float((gradient * errors).sum() / 2), gradient
