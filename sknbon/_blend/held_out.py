"""HeldOut: the blend's scores for texts that its members had not seen, and their answers."""

from typing import Any, NamedTuple

import numpy as np

from sknbon._supervised.candidates import Candidates
from sknbon._supervised.decisions import decide, to_probabilities
from sknbon._supervised.labels import Labels
from sknbon._supervised.thresholds import (
    find_candidates_threshold,
    find_shared_threshold,
    lower_for_rare_labels,
)


class HeldOut(NamedTuple):
    """With very many outputs, the scores are only those of `candidates`, and results are sparse."""

    rows: np.ndarray
    scores: np.ndarray
    is_fair: np.ndarray  # from `find_fair`
    candidates: Candidates | None = None
    doubt: float = 0.0  # from `Candidates.fit_top`

    def probabilities(self, is_multilabel: bool) -> Any:
        """Return each row's probability of each class or label."""
        if self.candidates is None:
            return to_probabilities(self.scores, is_multilabel)
        sure = (1 - self.doubt) * np.exp(self.candidates.log_probabilities(self.scores))
        return self.candidates.spread_out(sure + self.doubt / self.candidates.n_outputs)

    def best_classes(self) -> np.ndarray:
        """Return each row's class, by position."""
        if self.candidates is None:
            return decide(self.scores, is_multilabel=False)
        return self.candidates.outputs[np.arange(len(self.rows)), self.scores.argmax(axis=1)]

    def labels_above(self, cuts: np.ndarray) -> Any:
        """Return the indicator matrix of the labels whose scores are above their cuts."""
        if self.candidates is None:
            return decide(self.scores - cuts, is_multilabel=True)
        found = self.candidates.spread_out(1 * (self.scores > cuts[self.candidates.outputs]))
        found.eliminate_zeros()
        return found

    def find_cuts(self, labels: Labels) -> np.ndarray:
        """Return a cut on each label's scores, for a high F1. `labels` are of all the rows."""
        own = labels[self.rows]
        if self.candidates is None:
            shared = find_shared_threshold(self.scores, own.dense(), own.weights)
            return lower_for_rare_labels(shared, self.scores, own.dense(), labels.y.sum(axis=0))
        y = self.candidates.is_member
        missed = float(np.sum(own.weights * (own.y.sum(axis=1) - y.sum(axis=1))))
        return np.full(
            labels.n_outputs, find_candidates_threshold(self.scores, y, own.weights, missed)
        )
