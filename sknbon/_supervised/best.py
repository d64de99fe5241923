"""The highest scores of each row, without sorting the rest."""

import numpy as np

from sknbon._runtime.jit import helper, kernel

_RUN = 32  # scores that are tested at once


def best_outputs(scores: np.ndarray, k: int) -> np.ndarray:
    """Return the columns of each row's `k` highest scores, best first, and the earlier in a tie."""
    best = np.zeros((len(scores), min(k, scores.shape[1])), np.int32)
    _best_of_rows(scores.astype(np.float64, copy=False), best)
    return best


@kernel("best")
def _best_of_rows(scores: np.ndarray, best: np.ndarray) -> None:
    highest = np.empty(best.shape[1])
    for row in range(len(scores)):
        find_best(scores[row], best[row], highest)


@helper
def find_best(scores: np.ndarray, places: np.ndarray, highest: np.ndarray) -> None:
    """Write the `places` of the `highest` scores, best first."""
    highest[:], last = -np.inf, len(places) - 1
    for first in range(0, len(scores), _RUN):
        run, lowest, n_higher = scores[first : first + _RUN], highest[last], 0
        for i in range(len(run)):
            n_higher += run[i] > lowest
        for i in range(len(run) if n_higher else 0):
            if run[i] > highest[last]:
                j = last
                while j and highest[j - 1] < run[i]:
                    highest[j], places[j] = highest[j - 1], places[j - 1]
                    j -= 1
                highest[j], places[j] = run[i], first + i
