"""Links: from a classifier's calibrated scores to probabilities."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit

from sknbon._supervised.best import best_outputs
from sknbon._supervised.decisions import to_probabilities
from sknbon._supervised.doubt import Doubt


@dataclass(frozen=True)
class Link:
    """The softmax over classes, or for several labels a text the sigmoid of each."""

    is_multilabel: bool
    doubt: Doubt | None = None

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return those of each class or label."""
        probabilities = to_probabilities(scores, self.is_multilabel)
        return self.doubt.spread(probabilities, scores.shape[1]) if self.doubt else probabilities

    def top(self, scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions of each row's `k` likeliest classes, and their probabilities."""
        if self.is_multilabel:  # the other labels' probabilities are not needed
            best = best_outputs(scores, k)
            return best, expit(np.take_along_axis(scores, best, axis=1))
        probabilities = self.probabilities(scores)
        best = best_outputs(probabilities, k)
        return best, np.take_along_axis(probabilities, best, axis=1)

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {"is_multilabel": self.is_multilabel, "doubt": self.doubt and self.doubt._asdict()}

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        return cls(saved["is_multilabel"], saved["doubt"] and Doubt(**saved["doubt"]))
