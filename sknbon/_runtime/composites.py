"""The estimators inside scikit-learn's Pipelines, searches and wrappers."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

THRESHOLD_WRAPPERS = TunedThresholdClassifierCV, FixedThresholdClassifier


def steps_of(model: Any, keeps_thresholds: bool = False) -> list[Any]:
    """Return the estimators that `model` applies in turn.

    A threshold wrapper changes the answers and not the scores. With `keeps_thresholds` it is a
    step, and otherwise the steps inside it take its place.
    """
    if isinstance(model, FrozenEstimator):
        inside = [model.estimator]
    elif isinstance(model, THRESHOLD_WRAPPERS) and not keeps_thresholds:
        inside = [getattr(model, "estimator_", model.estimator)]
    elif isinstance(model, Pipeline):
        inside = [step for _, step in model.steps]
    elif hasattr(model, "best_estimator_"):
        inside = [model.best_estimator_]
    else:
        return [] if _does_nothing(model) else [model]
    return [step for own in inside for step in steps_of(own, keeps_thresholds)]


def _does_nothing(step: Any) -> bool:
    if isinstance(step, FunctionTransformer):
        return step.func is None
    return step is None or (isinstance(step, str) and step == "passthrough")
