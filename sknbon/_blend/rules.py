"""Rules of decision: from scores to answers. No rule changes a score or a probability."""

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import logit

from sknbon._runtime.parameters import require
from sknbon._supervised.decisions import decide


class Rule(ABC):
    """It compares each score with a *cut*."""

    @property
    def cuts(self) -> Any:
        """One number, or one for each output."""
        return 0.0

    @abstractmethod
    def decide(self, scores: np.ndarray) -> Any:
        """Return an answer for each row of scores."""


class Number(Rule):
    """The one score is the answer."""

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0]


@dataclass(frozen=True)
class BestClass(Rule):
    """The class with the highest score wins, and the earlier in a tie."""

    classes: np.ndarray

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return self.classes[decide(scores, is_multilabel=False)]


@dataclass(frozen=True)
class LabelThresholds(Rule):
    """Each label applies if its probability is above its threshold."""

    classes: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def of(cls, classes: np.ndarray, thresholds: Any) -> Self:
        """Check the thresholds, which the user may have set."""
        values = np.asarray(thresholds)
        fits = values.dtype.kind in "iuf" and values.shape in ((), classes.shape)
        holds = fits and bool(((values >= 0) & (values <= 1)).all())
        expected = f"a probability from 0 to 1, or one for each of the {len(classes):,} labels"
        require(holds, "thresholds_", thresholds, expected)
        return cls(classes, np.full(classes.shape, values, np.float64))

    @functools.cached_property
    def cuts(self) -> np.ndarray:
        return logit(self.thresholds)

    def decide(self, scores: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array(scores > self.cuts, dtype=np.int64)
