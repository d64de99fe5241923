"""Predictions for training rows, by models that had not seen them."""

from typing import Any, NamedTuple

import numpy as np

from sknbon._blend.parameters import HoldsOut


class OutOfFold(NamedTuple):
    """What ``predict``, and any ``predict_proba``, gave for some rows while they were held out.

    With very many classes, the matrices are sparse, and have only each row's best.
    """

    rows: np.ndarray  # positions in X
    predicted: Any
    probabilities: Any = None
    is_judged: np.ndarray | None = None  # from `find_judged`; None for all the rows
    has_estimate: bool = True


def fit_out_of_fold(
    estimator: Any, X: Any, y: Any, holds_out: HoldsOut = "all", **fit_params: Any
) -> OutOfFold:
    """Fit a TextClassifier or a TextRegressor, and return what it said of the held-out rows.

    The fit's own folds spare a cross-validation around it, which would take five fits.
    """
    return estimator._fit(X, y, holds_out=holds_out, **fit_params)  # noqa: SLF001  # its one way in
