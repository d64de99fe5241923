"""Find our estimator inside scikit-learn's Pipelines, searches and threshold wrappers."""

import copy
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.utils.validation import check_is_fitted

from sknbon._blend.base import BlendEstimator
from sknbon._blend.classifier import TextClassifier
from sknbon._runtime.composites import THRESHOLD_WRAPPERS, steps_of


def find_ours(model: Any) -> BlendEstimator:
    """Return the one estimator that gives a model's answers, with any wrapper's rule as its own."""
    *before, last = steps_of(model, keeps_thresholds=True) or [model]
    # A sampler, as of imbalanced-learn, acts only in a fit.
    before = [step for step in before if not hasattr(step, "fit_resample")]
    if not isinstance(last, (BlendEstimator, *THRESHOLD_WRAPPERS)):
        raise ValueError(
            f"A {type(last).__name__} cannot be exported: only a TextClassifier or a "
            "TextRegressor can."
        )
    if before:
        raise ValueError(
            f"This model cannot be exported, as it has a {type(before[-1]).__name__} before its "
            "last step. Export that step alone, and prepare its input before you pass it."
        )
    if isinstance(last, BlendEstimator):
        return last
    inside = find_ours(getattr(last, "estimator_", last.estimator))
    if isinstance(last, TunedThresholdClassifierCV):  # a fixed one may only wrap a fitted model
        check_is_fitted(last)
    assert isinstance(inside, TextClassifier)
    return inside.with_thresholds(_threshold_of(last, inside.classes_))


def _threshold_of(wrapper: Any, classes: Any) -> dict[Any, float]:
    """Return the class that a fitted threshold wrapper favours, with the probability that it needs.

    The estimator inside must have probabilities, whose log-odds are its decision values.
    """
    is_tuned = isinstance(wrapper, TunedThresholdClassifierCV)
    threshold = wrapper.best_threshold_ if is_tuned else wrapper.threshold
    if threshold == "auto":
        threshold = 0.5
    elif wrapper.response_method == "decision_function":
        threshold = expit(threshold)
    # A tuned one keeps that class in its scorer, which is private. So a copy is made to give it.
    probe = copy.copy(wrapper)
    probe.estimator_ = LogisticRegression().fit([[0], [1]], classes)
    setattr(probe, "best_threshold_" if is_tuned else "threshold", -np.inf)
    return {probe.predict([[0]]).tolist()[0]: float(np.clip(threshold, 0, 1))}
