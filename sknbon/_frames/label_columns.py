"""Several labels a text, in columns that have names."""

import reprlib
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import accuracy_score

from sknbon._runtime.frames import column_labels, is_frame
from sknbon._runtime.parameters import is_integer
from sknbon._supervised.labels import NamedLabels


def label_names(y: Any) -> np.ndarray | None:
    """Return the column names of a frame, if they are distinct strings or distinct integers."""
    if isinstance(y, NamedLabels):
        return y.names
    names = column_labels(y) if is_frame(y) else []
    if not names or len(set(names)) < len(names):
        return None
    if all(isinstance(name, str) for name in names):
        return np.array(names, object)
    return np.array(names) if all(map(is_integer, names)) else None


def order_labels(y: Any, fitted: np.ndarray | None) -> Any:
    """Return `y` with the columns of a fit in their order, and then any others.

    If their names cannot be compared, its columns are taken as they come.
    """
    given = label_names(y)
    if given is None or fitted is None:
        return y
    places = {name: i for i, name in enumerate(given.tolist())}
    if lacking := [name for name in fitted.tolist() if name not in places]:
        if isinstance(lacking[0], str) and isinstance(given[0], str):
            raise ValueError(f"y lacks the columns {reprlib.repr(lacking)}, which the model has.")
        return y
    order = [places[name] for name in dict.fromkeys([*fitted.tolist(), *places])]
    indicators = y.indicators if isinstance(y, NamedLabels) else np.asarray(y)
    return NamedLabels(indicators[:, order], given[order])


def score_labels(y: Any, predicted: Any, fitted: np.ndarray | None, sample_weight: Any) -> float:
    """Return the share of the rows that have every label right. A label that is new is missed."""
    y = order_labels(y, fitted)
    if isinstance(y, NamedLabels):
        y = y.indicators
        predicted = sparse.csr_array(predicted)
        predicted.resize(predicted.shape[0], y.shape[1])
    return float(accuracy_score(y, predicted, sample_weight=sample_weight))
