"""Follow a vectorizer's ``pretrained`` to the vectorizer whose table it shares."""

from typing import Any, TypeVar

import numpy as np
from sklearn.frozen import FrozenEstimator

from sknbon._bag.table import Table
from sknbon._embedding.embedding import Embedding
from sknbon._runtime.estimator import copy_estimator
from sknbon._runtime.parameters import require
from sknbon._text.pretrained import frozen_source

V = TypeVar("V")


def source_of(vectorizer: Any) -> Any:
    """Return the vectorizer inside ``pretrained``, or None."""
    source = frozen_source(vectorizer)
    has_vectors = hasattr(source, "vocabulary_") and hasattr(source, "ngram_vectors_")
    pretrained = getattr(vectorizer, "pretrained", None)
    expected = "sklearn.frozen.FrozenEstimator(one of our vectorizers, fitted on texts), or None"
    require(pretrained is None or has_vectors, "pretrained", pretrained, expected)
    return source


def copy_with_rows(vectorizer: V, rows: np.ndarray, table: Table) -> V:
    """Return a copy of a fitted vectorizer that knows only these rows, and has `table` for them."""
    embedding = Embedding.of(vectorizer).with_rows(rows, table)
    small: Any = copy_estimator(vectorizer)
    small.ngram_vectors_, small.ngram_scales_ = embedding.table
    small.ngram_weights_, small.mean_ = embedding.weights, embedding.mean
    if hasattr(small, "vocabulary_"):
        is_whole = len(rows) == len(small.vocabulary_)
        small.vocabulary_ = small.vocabulary_ if is_whole else small.vocabulary_.select(rows)
    else:
        small.columns_ = small.columns_[rows]
    if (source := source_of(vectorizer)) is not None:  # or the copy would hold the whole table
        small.pretrained = FrozenEstimator(copy_with_rows(source, rows, table))
    return small
