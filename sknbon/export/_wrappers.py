"""The rule of one of scikit-learn's threshold wrappers."""

import copy
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.utils.validation import check_is_fitted

from sknbon._blend.links import Link
from sknbon._blend.rules import BestClass, ClassThresholds
from sknbon._runtime.composites import THRESHOLD_WRAPPERS, steps_of
from sknbon.export._answers import Head, ShiftedLink


def with_wrapper(head: Head, model: Any) -> Head:
    """Return the head of the estimator inside a model, with the rule of any wrapper around it."""
    wrapper = steps_of(model, keeps_thresholds=True)[-1]
    if not isinstance(wrapper, THRESHOLD_WRAPPERS):
        return head
    is_tuned = isinstance(wrapper, TunedThresholdClassifierCV)
    if is_tuned:  # a fixed one may only wrap a fitted model
        check_is_fitted(wrapper)
    if not isinstance(head.rule, BestClass | ClassThresholds) or head.width != 1:
        raise ValueError(f"A {type(wrapper).__name__} needs a classifier of two classes.")
    threshold = wrapper.best_threshold_ if is_tuned else wrapper.threshold
    reads_scores = wrapper.response_method == "decision_function" or not hasattr(
        wrapper, "predict_proba"
    )
    if not reads_scores and head.link is None:
        raise ValueError("This model cannot be exported, as its probabilities are not sigmoids.")
    if threshold == "auto":
        threshold = 0.0 if reads_scores else 0.5

    # A tuned one keeps the class that it favours in its private scorer, so a copy is asked.
    classes = head.rule.classes
    probe = copy.copy(wrapper)
    probe.estimator_ = LogisticRegression().fit([[0], [1]], classes)
    setattr(probe, "best_threshold_" if is_tuned else "threshold", -np.inf)
    is_favoured = classes == probe.predict([[0]])
    link = Link(False)
    if reads_scores:  # the score is the second class's
        link = ShiftedLink(False, cut=float(threshold if is_favoured[1] else -threshold))
        threshold = 0.5
    thresholds = np.where(is_favoured, np.clip(threshold, 0, 1), np.nan)
    return head._replace(rule=ClassThresholds.of(classes, thresholds, None, link))
