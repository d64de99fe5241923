"""A numeric target: its check, and the classes that stand in for it."""

import reprlib
from numbers import Number
from typing import Any

import numpy as np

from sknbon._runtime.parameters import check_choice
from sknbon._supervised.labels import Labels, check_labels, read_target

_N_QUANTILES = 5


def check_numbers(estimator: Any, y: Any, n_texts: int) -> np.ndarray:
    """Return one finite float64 for each text."""
    y = read_target(estimator, y, n_texts, narrow=False)
    if y.ndim != 1:
        raise ValueError(
            f"y must hold one number for each text; got shape {y.shape}. For several targets, "
            "use scikit-learn's MultiOutputRegressor."
        )
    if y.dtype.kind not in "biuf":
        for row, value in enumerate(y.tolist()):
            if not isinstance(value, Number | np.bool_) or isinstance(value, complex):
                raise ValueError(
                    f"Row {row} of y must be a number; got {reprlib.repr(value)}. Convert it, "
                    "or for classes use TextClassifier."
                )
    y = y.astype(np.float64)
    if not np.isfinite(y).all():
        raise ValueError(f"Row {np.isfinite(y).argmin()} of y is NaN or infinity. Drop it.")
    return y


def split_into_classes(y: np.ndarray, weights: np.ndarray, n_classes: int) -> Labels:
    """Return classes of about equal size, from the lowest numbers up. Equal ones stay together.

    Each class is named by its lowest number. With few distinct numbers there are fewer
    classes, but always two, of which the second is empty if `y` is constant.
    """
    values, position = np.unique(y, return_inverse=True)
    if len(values) == 1:
        return Labels(values.repeat(2), position, weights)
    below = np.cumsum(np.bincount(position, weights))[:-1] / weights.sum()
    wanted = np.arange(1, n_classes)[:, np.newaxis] / n_classes
    lowest = values[np.unique([0, *abs(below - wanted).argmin(axis=1) + 1])]
    return Labels(lowest, np.searchsorted(lowest, y, "right") - 1, weights)


def check_target_type(target_type: object) -> None:
    """Check the parameter of the transformers that learn from classes, or from numbers."""
    check_choice("target_type", target_type, "classes", "continuous")


def read_classes(
    estimator: Any, y: Any, weights: np.ndarray, target_type: str, remedy: str = ""
) -> Labels:
    """Return the classes of `y`, or those that stand in for its numbers."""
    if target_type == "classes" or isinstance(y, Labels):
        hint = " To learn from numbers, pass target_type='continuous', or use TextRegressor."
        return check_labels(estimator, y, weights, hint + remedy)
    labels = split_into_classes(check_numbers(estimator, y, len(weights)), weights, _N_QUANTILES)
    if not np.ptp(labels.y[weights > 0]):
        raise ValueError("y has only 1 value among the texts with a weight above zero.")
    return labels
