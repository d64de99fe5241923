"""LGNR's training: each n-gram learns to predict the labels of its texts (Equation 6).

Label vectors are fixed, so that the folds of cross-fitting share one space. Negative
sampling, which keeps the label and draws k n-grams by their frequency, then leaves the
score s of each (n-gram, label) a loss of its own. With ``x = s - log k``, it is::

    -observed * log sigmoid(x) - k * expected * log sigmoid(-x)

`observed` is the number of the label's texts that hold the n-gram, and `expected` what
that would be by chance. So an epoch is one step on this expectation, and nothing needs
drawing. The shift by log k makes 0 the score of an n-gram that tells nothing.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from sknbon._bag.bags import Presence
from sknbon._runtime.threads import thread_map


@dataclass(frozen=True)
class LabelDescent:
    """The settings of the descent."""

    n_epochs: int
    learning_rate: float
    n_negatives: int
    n_jobs: int | None

    def score_labels(
        self, presence: Presence, losses: np.ndarray | None, advance: Callable[[], None]
    ) -> np.ndarray:
        """Return the (n_ngrams, n_labels) scores. Write the (n_labels, n_epochs) mean losses."""
        overall = presence.overall
        n_pairs = overall.sum() or 1.0
        # Most n-grams are absent from a label, and then only their frequency matters.
        frequencies, kind = np.unique(overall, return_inverse=True)
        table = np.empty(presence.by_class.shape[::-1], np.float32)

        def score(label: int) -> None:
            in_label = presence.in_class(label)
            present = in_label > 0
            observed = np.append(np.zeros(len(frequencies)), in_label[present])
            expected = np.append(frequencies, overall[present]) * in_label.sum() / n_pairs
            steps = self.descend(observed, expected)
            if losses is not None:
                shares = np.append(np.bincount(kind, ~present), np.ones(present.sum())) / n_pairs
                for epoch in range(self.n_epochs):
                    losses[label, epoch] = (
                        shares * self.loss(next(steps), observed, expected)
                    ).sum()
            *_, scores = steps
            column = scores[kind]
            column[present] = scores[len(frequencies) :]
            table[:, label] = column
            advance()

        thread_map(score, range(table.shape[1]), self.n_jobs)
        return table

    def loss(self, scores: np.ndarray, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Return the loss of each score."""
        x = scores - np.log(self.n_negatives)
        return (observed + self.n_negatives * expected) * _softplus(x) - observed * x

    def descend(self, observed: np.ndarray, expected: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the scores at the start, where they are 0, and after each epoch, in one array.

        The step is damped by the largest curvature that the loss can have. A rare
        n-gram so moves as under SGD, and a frequent one settles and never overshoots.
        """
        trials = observed + self.n_negatives * expected
        step = 1 / (1 / self.learning_rate + trials / 4)
        scores = np.zeros(len(observed))
        yield scores
        for _ in range(self.n_epochs):
            x = scores - np.log(self.n_negatives)
            scores -= step * (trials * np.exp(x - _softplus(x)) - observed)
            yield scores


def _softplus(x: np.ndarray) -> np.ndarray:
    return np.log1p(np.exp(-abs(x))) + np.maximum(x, 0)


def to_vectors(scores: np.ndarray, n_components: int, seed: int) -> np.ndarray:
    """Return the n-gram vectors: each label has an axis, if there are enough to go round.

    With fewer components than labels, each label has a random direction.
    """
    n_labels = scores.shape[1]
    if n_components >= n_labels:
        return np.pad(scores, [(0, 0), (0, n_components - n_labels)])
    directions = np.random.default_rng(seed).standard_normal((n_labels, n_components), np.float32)
    return np.einsum("gl,lc->gc", scores, directions / np.float32(n_components**0.5))
