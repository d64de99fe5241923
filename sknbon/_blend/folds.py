"""Which rows a blend holds out."""

import math

import numpy as np

from sknbon._blend.members import Task
from sknbon._supervised.splits import Fold, make_folds_of_runs

_N_FOLDS = 5
_ENOUGH_HELD_OUT = 3000  # rows, after which further folds are not run
_MOST_HELD_OUT_SCORES = 2**23


def choose_folds(task: Task, n_free: int, n_scores: int = 0) -> list[Fold]:
    """Return as many of the folds as give enough held-out rows, or as many as memory allows.

    For one output, `n_free` folds take about the time of one. A caller may ask for more
    rows, as `n_scores`: rows times outputs.
    """
    n_rows, n_outputs = len(task.records), task.targets.n_outputs
    folds = make_folds_of_runs(_N_FOLDS, task.targets.labels, task.digests, task.generator)
    most = max(_MOST_HELD_OUT_SCORES // n_outputs, 500)
    wanted = min(max(_ENOUGH_HELD_OUT, n_scores // n_outputs), most)
    folds = folds[: max(math.ceil(wanted * _N_FOLDS / n_rows), n_free if n_outputs == 1 else 1)]
    return [Fold(known, np.sort(task.generator.permutation(held)[:most])) for known, held in folds]
