"""The meaning of ``class_weight``."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sknbon._runtime.parameters import is_number, require
from sknbon._supervised.labels import Labels


def check_class_weight(class_weight: Any) -> None:
    """Check the parameter, as far as is possible without labels."""
    if isinstance(class_weight, Mapping):
        holds = all(is_number(weight) and weight >= 0 for weight in class_weight.values())
    else:
        holds = class_weight is None or (
            isinstance(class_weight, str) and class_weight == "balanced"
        )
    require(holds, "class_weight", class_weight, "None, 'balanced' or a dict of weights from 0 up")


def weigh_classes(class_weight: Any, labels: Labels) -> np.ndarray:
    """Return a weight for each class; for a multi-label target, for each label's 0 and 1."""
    is_multilabel = labels.y.ndim == 2
    if isinstance(class_weight, str) and class_weight == "balanced":
        masses = class_masses(labels.y, labels.weights / labels.weights.max(), len(labels.classes))
        mean = masses.sum(axis=-1, keepdims=True) / np.count_nonzero(masses, axis=-1, keepdims=True)
        return np.divide(mean, masses, out=np.ones_like(masses), where=masses > 0)
    given = {} if class_weight is None else class_weight
    classes = labels.classes.tolist()
    unknown = [label for label in given if label not in classes]
    # A fold of cross-validation may lack a class, so only a likely misspelling is refused.
    if unknown and any(label not in given for label in classes):
        raise ValueError(f"class_weight names {unknown}, but the classes are {classes}.")
    weights = np.array([given.get(label, 1) for label in classes], np.float64)
    return np.column_stack([np.ones_like(weights), weights]) if is_multilabel else weights


def class_masses(y: np.ndarray, weights: np.ndarray, n_classes: int) -> np.ndarray:
    """Return the weight of each class's texts; for a matrix, of each column's 0s and 1s."""
    if y.ndim == 2:
        inside = weights @ y
        is_everywhere = (y != 0).sum(axis=0) == len(weights)
        return np.column_stack([np.maximum(weights.sum() - inside, 0) * ~is_everywhere, inside])
    return np.bincount(y, weights, n_classes)
