"""Take scikit-learn's composite estimators apart."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.pipeline import FeatureUnion
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from sknbon._runtime.composites import steps_of


class UnionPart(NamedTuple):
    """A part of a union or of a ColumnTransformer."""

    transformer: Any
    weight: float
    # Only in a ColumnTransformer: the name or names that it reads, and where its output lies.
    columns: Any = None
    outputs: slice | None = None


def fitted_steps(model: Any) -> list[Any]:
    """Return the steps of a model that is fitted, and ends in a predictor."""
    steps = steps_of(model)
    if not steps or not hasattr(steps[-1], "fit"):
        raise unsupported(f"a {type(model).__name__} is not an estimator")
    for step in steps:
        if not isinstance(step, HashingVectorizer):  # scikit-learn 1.6 never finds it fitted
            check_is_fitted(step)
    if hasattr(steps[-1], "cv_results_"):
        raise NotFittedError("This search has no best_estimator_. Fit it with refit=True.")
    return steps


def branches_of(union: FeatureUnion | ColumnTransformer) -> Iterator[UnionPart]:
    """Yield the parts that give any output."""
    weights = union.transformer_weights or {}
    if isinstance(union, FeatureUnion):
        for name, transformer in union.transformer_list:
            if not (isinstance(transformer, str) and transformer == "drop"):
                yield UnionPart(transformer, weights.get(name, 1.0))
        return
    if not hasattr(union, "feature_names_in_"):
        raise unsupported("its ColumnTransformer was not fitted on a frame with named columns")
    for name, transformer, columns in union.transformers_:
        outputs = union.output_indices_[name]
        if outputs.start < outputs.stop:
            names = _name_columns(columns, union.feature_names_in_)
            yield UnionPart(transformer, weights.get(name, 1.0), names, outputs)


def reads_text(transformer: Any) -> bool:
    """Tell whether a transformer, or any part of it, takes strings as texts."""
    return any(
        any(reads_text(branch.transformer) for branch in branches_of(step))
        if isinstance(step, FeatureUnion | ColumnTransformer)
        else hasattr(step, "__sklearn_tags__")
        and get_tags(step).input_tags.string
        and not get_tags(step).input_tags.two_d_array
        for step in steps_of(transformer)
    )


def dense_row(row: Any) -> np.ndarray:
    """Return a matrix or frame of one row as a float64 vector."""
    return np.asarray(row.toarray() if sparse.issparse(row) else row, np.float64).ravel()


def opaque(step: Any) -> ValueError:
    """Return the error for a step that cannot be seen through."""
    return unsupported(f"it has a {type(step).__name__} step, which cannot be seen through there")


def unsupported(reason: str) -> ValueError:
    """Return the error for a model that cannot be explained."""
    return ValueError(
        f"This model cannot be explained: {reason}. Those that can are TextClassifier, "
        "TextRegressor, SeqCNNClassifier, BowCNNClassifier, and a Pipeline that ends in a linear "
        "model such as LogisticRegression, LinearSVC or Ridge. Its steps may be sknbon's "
        "transformers, CountVectorizer, TfidfVectorizer, TfidfTransformer, Normalizer, "
        "FeatureUnion and ColumnTransformer."
    )


def _name_columns(columns: Any, names: np.ndarray) -> str | list[str]:
    """Return a ColumnTransformer's choice of columns by name: one alone, or a list."""
    if isinstance(columns, slice):
        start, stop, known = columns.start, columns.stop, names.tolist()
        start = known.index(start) if isinstance(start, str) else start
        stop = known.index(stop) + 1 if isinstance(stop, str) else stop
        return known[start : stop : columns.step]
    chosen = np.asarray(columns)
    return np.asarray(names[chosen] if chosen.dtype.kind in "biu" else chosen).tolist()
