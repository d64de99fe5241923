"""Votes: what a teacher makes of each text in the pool, and the balancing of its classes."""

from typing import Any, NamedTuple, Self

import numpy as np

from sknbon._blend.blend import Blend
from sknbon._frames.records import Records
from sknbon._runtime.sparse import spread_out
from sknbon._supervised.best import best_outputs
from sknbon._supervised.candidates import N_BEST

_N_BALANCINGS = 20
_BIAS_PER_LOG_CLASS = 0.5


class Votes(NamedTuple):
    """Each text's best outputs, so that any number of classes fits in memory."""

    outputs: np.ndarray
    values: np.ndarray  # their scores, or their probabilities
    spread: float = 1.0  # the standard deviation of all the scores

    @classmethod
    def of(cls, teacher: Blend, records: Records, cuts: Any, is_binary: bool) -> Self:
        """Return the teacher's scores, less any cuts."""

        def keep_best(_: slice, scores: np.ndarray) -> tuple[np.ndarray, ...]:
            scores = scores - cuts
            moments = np.column_stack([scores.mean(axis=1), np.square(scores).mean(axis=1)])
            if is_binary:  # the one score is that of the second class
                scores = scores * [0, 1]
            best = best_outputs(scores, N_BEST)
            return best, np.take_along_axis(scores, best, axis=1), moments

        parts = teacher.map_batches(records, keep_best)
        outputs, scores, moments = map(np.concatenate, zip(*parts, strict=True))
        mean, mean_square = moments.mean(axis=0)
        return cls(outputs, scores, float(np.sqrt(max(mean_square - mean**2, 0))))


def balance(votes: Votes, masses: np.ndarray, n_labels: int) -> Votes:
    """Move the classes' shares of the pool toward those of the labels, by Sinkhorn's scaling.

    The pool's own shares need not be the labels', so this may undo only a bias that a teacher
    could have. The largest grows with the number of classes, and shrinks with the labels of each.
    """
    probabilities = spread_out(votes.outputs, votes.values, len(masses))
    wanted = masses / masses.sum() + 1e-20
    most_bias = _BIAS_PER_LOG_CLASS * np.log(len(masses) / 2)  # in log-odds
    factors = np.ones(len(masses))
    for _ in range(_N_BALANCINGS):
        totals = probabilities @ factors + 1e-20
        found = (1 / totals) @ probabilities / len(totals)
        shifts = np.log(wanted / (found + 1e-9))
        factors = np.exp(np.clip(shifts - np.median(shifts), -most_bias, most_bias))
    scaled = votes.values * factors[votes.outputs] ** min(1, np.count_nonzero(masses) / n_labels)
    return votes._replace(values=scaled / (scaled.sum(axis=1, keepdims=True) + 1e-20))
