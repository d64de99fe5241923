"""How `explain` sees through each kind of estimator. A new kind registers with `view_of`.

Once its norms are known, each transformer is linear for the text at hand. So a linear
classifier's coefficients can be carried back, step by step, to a *slope* for each n-gram.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from sknbon._bag.documents import Documents
from sknbon._bag.extractor import NgramExtractor
from sknbon._bag.nb_weighter import NBWeighter
from sknbon._bag.terms import Terms
from sknbon._blend.base import BlendEstimator
from sknbon._blend.blend import Blend
from sknbon._cnn.base import CNNClassifier
from sknbon._cnn.fitted import FittedCNN
from sknbon._embedding.base import NgramVectorizer
from sknbon._embedding.embedding import Embedding
from sknbon._embedding.one_hot_concat import OneHotConcat
from sknbon._text.analyzer import Analyzer
from sknbon._text.pretrained import analyzer_of
from sknbon._text.tokens import Tokens


class TextModel(NamedTuple):
    """An estimator that goes from a text to its scores."""

    analyzer: Analyzer
    score: Callable[[Tokens], np.ndarray]  # gives (n_texts, n_outputs)
    terms: Callable[[Tokens, int], Terms]  # of one text, for an output


class Reader(NamedTuple):
    """A transformer of texts."""

    analyzer: Analyzer
    # Takes one text, the row that was made from it, and the slopes of that row.
    terms: Callable[[Documents, np.ndarray, np.ndarray], Terms]
    gives_counts: bool


class Reweighter(NamedTuple):
    """A transformer of counts."""

    # Takes one row of counts, the row made from it, and the slopes of that. Returns the
    # slopes of the counts, and what the step adds to the baseline.
    pull_back: Callable[[sparse.csr_array, np.ndarray, np.ndarray], tuple[np.ndarray, float]]
    gives_counts: bool


@functools.singledispatch
def view_of(step: Any) -> TextModel | Reader | Reweighter | None:
    """Return what `explain` needs of a fitted estimator, or None if it is not one of ours."""
    return None


@view_of.register
def _(cnn: CNNClassifier) -> TextModel:
    fitted = FittedCNN.of(cnn)
    return TextModel(analyzer_of(cnn), fitted.score, fitted.terms)


@view_of.register
def _(estimator: BlendEstimator) -> TextModel:
    blend = Blend.of(estimator)
    return TextModel(
        blend.analyzer(estimator),
        lambda tokens: blend.score(Documents(tokens, 1)),
        lambda tokens, output: blend.terms(Documents(tokens, 1), output),
    )


@view_of.register
def _(extractor: NgramExtractor) -> Reader:
    def terms(text: Documents, row: np.ndarray, slopes: np.ndarray) -> Terms:
        return Terms.of_ngrams(extractor.vocabulary_, text.tokens, row * slopes)

    return Reader(Analyzer.of(extractor), terms, gives_counts=True)


@view_of.register
def _(weighter: NBWeighter) -> Reweighter:
    def pull_back(counts: Any, row: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, float]:
        counts = dense_row(counts)
        return slopes * row / np.where(counts, counts, 1), 0.0

    return Reweighter(pull_back, gives_counts=True)


@view_of.register
def _(vectorizer: NgramVectorizer) -> Reader | Reweighter:
    if hasattr(vectorizer, "vocabulary_"):
        return _vectorizer_of_texts(vectorizer)

    def pull_back(counts: Any, row: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, float]:
        own, shift = Embedding.of(vectorizer).pull_back(counts[:, vectorizer.columns_], slopes)
        return np.bincount(vectorizer.columns_, own, vectorizer.n_features_in_), shift

    return Reweighter(pull_back, gives_counts=False)


@view_of.register
def _(concat: OneHotConcat) -> Reader:
    dense = _vectorizer_of_texts(concat.vectorizer_)

    def terms(text: Documents, row: np.ndarray, slopes: np.ndarray) -> Terms:
        width = len(slopes) - len(concat.vocabulary_)
        one_hot = Terms.of_ngrams(concat.vocabulary_, text.tokens, (row * slopes)[width:])
        return one_hot.plus(dense.terms(text, row[:width], slopes[:width] * concat.dense_weight_))

    return Reader(dense.analyzer, terms, gives_counts=False)


def _vectorizer_of_texts(vectorizer: NgramVectorizer) -> Reader:
    def terms(text: Documents, row: np.ndarray, slopes: np.ndarray) -> Terms:
        own, shift = Embedding.of(vectorizer).pull_back(text.count(vectorizer.vocabulary_), slopes)
        return Terms.of_ngrams(vectorizer.vocabulary_, text.tokens, own, shift)

    return Reader(analyzer_of(vectorizer), terms, gives_counts=False)


def steps_of(model: Any) -> list[Any]:
    """Return the estimators that `model` applies in turn."""
    if isinstance(model, FrozenEstimator):
        return steps_of(model.estimator)
    if isinstance(model, Pipeline):
        return [part for _, step in model.steps for part in steps_of(step)]
    return [] if model is None or (isinstance(model, str) and model == "passthrough") else [model]


def dense_row(row: Any) -> np.ndarray:
    """Return a matrix or frame of one row as a float64 vector."""
    return np.asarray(row.toarray() if sparse.issparse(row) else row, np.float64).ravel()


def unsupported(reason: str) -> ValueError:
    """Return the error for a model that cannot be explained."""
    return ValueError(
        f"This model cannot be explained: {reason}. explain takes a TextClassifier, a "
        "TextRegressor, a SeqCNNClassifier, a BowCNNClassifier, or a Pipeline of sknbon's "
        "transformers that reads text and ends in a linear classifier, such as "
        "LogisticRegression, LinearSVC, SGDClassifier, RidgeClassifier or a OneVsRestClassifier "
        "of one. For a search, pass its best_estimator_."
    )
