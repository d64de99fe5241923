"""An estimator with ``pretrained`` reads texts as the estimator inside that does."""

import dataclasses
from typing import Any

from sklearn.frozen import FrozenEstimator

from sknbon._runtime.estimator import Estimator
from sknbon._text.analyzer import Analyzer


def frozen_source(estimator: Any) -> Any:
    """Return the estimator inside ``pretrained``, if that is a frozen one of ours; or None."""
    pretrained = getattr(estimator, "pretrained", None)
    source = pretrained.estimator if isinstance(pretrained, FrozenEstimator) else None
    return source if isinstance(source, Estimator) else None


def analyzer_of(estimator: Any) -> Analyzer:
    """Return how an estimator reads texts: as its source does, if it has one."""
    own, source = Analyzer.of(estimator), frozen_source(estimator)
    if source is None:
        return own
    return dataclasses.replace(analyzer_of(source), on_missing=own.on_missing, n_jobs=own.n_jobs)
