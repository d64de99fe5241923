"""Predictions for training rows, by models that had not seen them."""

from typing import Any, NamedTuple

import numpy as np

_SCORES_FOR_A_REPORT = 500_000  # rows times outputs, by which a fold's time grows


class OutOfFold(NamedTuple):
    """What ``predict``, and any ``predict_proba``, gave for some rows while they were held out."""

    rows: np.ndarray  # positions in X
    predicted: np.ndarray
    probabilities: np.ndarray | None = None


def fit_out_of_fold(estimator: Any, X: Any, y: Any, **fit_params: Any) -> OutOfFold:
    """Fit a TextClassifier or a TextRegressor, and hold out every row, as far as that is quick.

    The fit's own folds spare a cross-validation around it, which would take five fits.
    """
    n_scores = _SCORES_FOR_A_REPORT if estimator.preset == "fast" else 0
    return estimator._fit(X, y, n_scores=n_scores, **fit_params)  # noqa: SLF001  # its one way in
