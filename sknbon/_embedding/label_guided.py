"""LGNR's training: each n-gram learns to predict the labels of its texts (Equation 6).

Label vectors are fixed, so that the folds of cross-fitting share one space. Negative
sampling, which keeps the label and draws k n-grams by their frequency, then leaves the
score s of each (n-gram, label) a loss of its own. With ``x = s - log k``, it is::

    -observed * log sigmoid(x) - k * expected * log sigmoid(-x)

`observed` is the number of the label's texts that hold the n-gram, and `expected` what
that would be by chance. So an epoch is one step on this expectation, and nothing needs
drawing. The shift by log k makes 0 the score of an n-gram that tells nothing.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from sknbon._bag.bags import Presence
from sknbon._runtime.threads import thread_map

_SCORES_AT_ONCE, _FEWEST_LABELS_AT_ONCE = 2**22, 16

Scores = tuple[slice, np.ndarray]  # some labels, and a float32 column for each


@dataclass(frozen=True)
class LabelDescent:
    """The settings of the descent."""

    n_epochs: int
    learning_rate: float
    n_negatives: int
    n_jobs: int | None

    def score_labels(
        self, presence: Presence, losses: np.ndarray | None, advance: Callable[[], None]
    ) -> Iterator[Scores]:
        """Yield the scores of groups of labels. Write the (n_labels, n_epochs) mean losses."""
        overall, n_labels = presence.overall, presence.by_class.shape[0]
        n_pairs = overall.sum() or 1.0
        # Most n-grams are absent from a label, and then only their frequency matters.
        frequencies, kind, n_alike = np.unique(overall, return_inverse=True, return_counts=True)

        def score(label: int) -> np.ndarray:
            ngrams, in_label = presence.in_class(label)
            observed = np.append(np.zeros(len(frequencies)), in_label)
            expected = np.append(frequencies, overall[ngrams]) * in_label.sum() / n_pairs
            steps = self.descend(observed, expected)
            if losses is not None:
                n_absent = n_alike - np.bincount(kind[ngrams], minlength=len(frequencies))
                shares = np.append(n_absent, np.ones(len(ngrams))) / n_pairs
                for epoch in range(self.n_epochs):
                    losses[label, epoch] = (
                        shares * self.loss(next(steps), observed, expected)
                    ).sum()
            *_, scores = steps
            column = scores[: len(frequencies)].astype(np.float32)[kind]
            column[ngrams] = scores[len(frequencies) :]
            advance()
            return column

        size = max(_FEWEST_LABELS_AT_ONCE, _SCORES_AT_ONCE // len(overall))
        for first in range(0, n_labels, size):
            group = slice(first, min(first + size, n_labels))
            yield group, np.column_stack(thread_map(score, range(n_labels)[group], self.n_jobs))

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


def to_vectors(
    groups: Iterable[Scores], shape: tuple[int, int], n_labels: int, seed: int
) -> np.ndarray:
    """Return vectors from scores: each label has an axis, if there are enough to go round.

    With fewer components than labels, each label has a random direction.
    """
    vectors, n_components = np.zeros(shape, np.float32), shape[1]
    generator = np.random.default_rng(seed)
    for labels, scores in groups:
        if n_components >= n_labels:
            vectors[:, labels] = scores
        else:
            directions = generator.standard_normal((scores.shape[1], n_components), np.float32)
            vectors += np.einsum("gl,lc->gc", scores, directions / np.float32(n_components**0.5))
    return vectors
