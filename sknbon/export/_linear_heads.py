"""Read a linear model of scikit-learn's, and check on some rows that it is what it seems."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.multiclass import OneVsRestClassifier

from sknbon._blend.links import Link
from sknbon._blend.rules import BestClass, LabelThresholds, Number
from sknbon._runtime.composites import steps_of
from sknbon.export._answers import Head, OneVsRestLink

_CERTAIN = 40.0  # the score of a label that all texts had; its sigmoid rounds to 1
_TIE = 1e-3  # of scores, which rounding may decide


class LinearHead(NamedTuple):
    """The scores are ``features @ coefficients + intercept``."""

    coefficients: np.ndarray
    intercept: np.ndarray
    head: Head


def read_linear(model: Any, features: Any) -> LinearHead:
    """Take a fitted model, and some rows that it can read."""
    parts = model.estimators_ if isinstance(model, OneVsRestClassifier) else [model]
    planes = [_hyperplanes(own, features.shape[1]) for own in parts]
    coefficients, intercept = map(np.hstack, zip(*planes, strict=True))
    if isinstance(model, OneVsRestClassifier) and not is_classifier(model.estimator):
        intercept = intercept - 0.5  # a regressor has learnt 0 and 1
    scores = features @ coefficients + intercept
    predicted = model.predict(features)
    predicted = predicted.toarray() if sparse.issparse(predicted) else np.asarray(predicted)
    if not is_classifier(model):
        if not np.allclose(
            predicted.reshape(len(scores), -1), scores, 1e-3, 1e-3 * abs(scores).max()
        ):
            raise _not_linear(model)
        return LinearHead(coefficients, intercept, Head(Number(), None, scores.shape[1]))

    classes = np.asarray(model.classes_)
    is_by_pairs = hasattr(model, "decision_function_shape") and len(classes) > 2
    if is_by_pairs or max(2, scores.shape[1]) != len(classes):
        raise _not_linear(model)
    is_multilabel = predicted.ndim == 2
    rule = LabelThresholds.of(classes, 0.5) if is_multilabel else BestClass(classes)
    gaps = abs(scores).min(axis=1)
    if not is_multilabel and scores.shape[1] > 1:
        gaps = np.diff(np.sort(scores)[:, -2:])[:, 0]
    expected = scores > 0 if is_multilabel else rule.decide(scores)
    if not np.array_equal(expected[gaps > _TIE], predicted[gaps > _TIE]):
        raise _not_linear(model)
    link = None
    if hasattr(model, "predict_proba"):
        found = model.predict_proba(features)
        links = Link(is_multilabel), OneVsRestLink(False)
        link = next(
            (own for own in links if abs(own.probabilities(scores) - found).max() < 1e-4), None
        )
    return LinearHead(coefficients, intercept, Head(rule, link, scores.shape[1]))


def _hyperplanes(model: Any, width: int) -> tuple[np.ndarray, np.ndarray]:
    if hasattr(model, "y_") and not hasattr(model, "classes_"):  # one-vs-rest's constant label
        return np.zeros((width, 1)), np.array([_CERTAIN if model.y_[0] else -_CERTAIN])
    if len(steps := steps_of(model)) == 1:  # as a search has
        [model] = steps
    if not hasattr(model, "coef_"):
        raise _not_linear(model)
    coefficients = model.coef_.toarray() if sparse.issparse(model.coef_) else model.coef_
    coefficients = np.atleast_2d(coefficients).T
    return coefficients, np.broadcast_to(model.intercept_, coefficients.shape[1:])


def _not_linear(model: Any) -> ValueError:
    return ValueError(
        f"This model cannot be exported, as its {type(model).__name__} is not a linear model with "
        "a score for each class. Use one such as LogisticRegression, LinearSVC or Ridge."
    )
