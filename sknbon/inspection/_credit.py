"""What the explainers of the two kinds of model have in common."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

Place = tuple[int, int]  # the first token, and the one after the last


class Credit(NamedTuple):
    """One output's score, shared out among features, each of which has one or more places."""

    features: dict[tuple[Place, ...], float]
    baseline: float


class Scored(NamedTuple):
    """A text that a model has read."""

    scores: np.ndarray  # (n_outputs,)
    credit: Callable[[int], Credit]  # for an output


def steps_of(model: Any) -> list[Any]:
    """Return the estimators that `model` applies in turn."""
    if isinstance(model, FrozenEstimator):
        return steps_of(model.estimator)
    if isinstance(model, Pipeline):
        return [part for _, step in model.steps for part in steps_of(step)]
    return [] if model is None or (isinstance(model, str) and model == "passthrough") else [model]


def unsupported(reason: str) -> ValueError:
    """Return the error for a model that cannot be explained."""
    return ValueError(
        f"This model cannot be explained: {reason}. explain takes a SeqCNNClassifier, a "
        "BowCNNClassifier, or a Pipeline of sknbon's transformers that reads text and ends in a "
        "linear classifier, such as LogisticRegression, LinearSVC, SGDClassifier, RidgeClassifier "
        "or a OneVsRestClassifier of one. For a search, pass its best_estimator_."
    )
