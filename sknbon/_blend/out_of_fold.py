"""Predictions for training rows, by models that had not seen them."""

from typing import Any, NamedTuple

import numpy as np

from sknbon._blend.folds import ALL_SCORES

_QUICK_SCORES = 500_000  # rows times outputs, by which a fold's time grows


class OutOfFold(NamedTuple):
    """What ``predict``, and any ``predict_proba``, gave for some rows while they were held out.

    With very many classes, the matrices are sparse, and have only each row's best.
    """

    rows: np.ndarray  # positions in X
    predicted: Any
    probabilities: Any = None


def fit_out_of_fold(
    estimator: Any, X: Any, y: Any, is_quick: bool = False, **fit_params: Any
) -> OutOfFold:
    """Fit a TextClassifier or a TextRegressor, and hold out every row, or as many as `is_quick`.

    The fit's own folds spare a cross-validation around it, which would take five fits.
    """
    n_scores = _QUICK_SCORES * (estimator.preset == "fast") if is_quick else ALL_SCORES
    return estimator._fit(X, y, n_scores=n_scores, **fit_params)  # noqa: SLF001  # its one way in
