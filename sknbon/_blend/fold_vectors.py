"""FoldVectors: the rows as each fold's own tuned encoder sees them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sknbon._supervised.splits import Fold


class FoldVectors(NamedTuple):
    """An encoder is always right on the rows that it was tuned on, so each fold has its own."""

    by_encoder: Sequence[np.ndarray]  # the vectors of all the rows
    judges: np.ndarray  # for each row, the encoder that was tuned without it; or -1

    def judge_of(self, fold: Fold) -> int:
        """Return the encoder that has seen none of a fold's held-out rows; or -1."""
        [judge] = np.unique(self.judges[fold.held_out])
        return int(judge)

    def select(self, rows: np.ndarray) -> "FoldVectors":
        """Return those of some rows."""
        return FoldVectors([own[rows] for own in self.by_encoder], self.judges[rows])

    def followed_by(self, more: Sequence[np.ndarray]) -> "FoldVectors":
        """Return these rows, and then some that are never held out."""
        by_encoder = [np.vstack(own) for own in zip(self.by_encoder, more, strict=True)]
        return FoldVectors(by_encoder, np.append(self.judges, np.full(len(more[0]), -1)))
