"""The terms of a linear score, under each transformer of texts.

Once its norms are known, a transformer is linear for the text at hand. A *slope* is what one
unit of a column of its output adds to the score.
"""

import functools
from typing import Any

import numpy as np

from sknbon._bag.documents import Documents, read
from sknbon._bag.extractor import NgramExtractor
from sknbon._bag.terms import Terms
from sknbon._cnn.estimators.base import CNNClassifier
from sknbon._cnn.fitted.cnn import FittedCNN
from sknbon._cnn.fitted.terms import terms_of_regions
from sknbon._embedding.base import NgramVectorizer
from sknbon._embedding.embedding import Embedding
from sknbon._embedding.one_hot_concat import OneHotConcat
from sknbon._text.analyzer import Analyzer
from sknbon._text.pretrained import analyzer_of
from sknbon.inspection._shares import Shares
from sknbon.inspection._steps import dense_row, opaque


@functools.singledispatch
def share_out(reader: Any, X: Any, slopes: np.ndarray) -> Shares:
    """Return the shares of ``reader.transform(X) @ slopes``, for the one row of `X`."""
    raise opaque(reader)


@share_out.register
def _(extractor: NgramExtractor, X: Any, slopes: np.ndarray) -> Shares:
    analyzer = Analyzer.of(extractor)
    text = read(X, analyzer, "text")
    own = dense_row(extractor.transform(text)) * slopes
    return Shares.of_terms(Terms.of_ngrams(extractor.vocabulary_, text.tokens, own), X, analyzer)


@share_out.register
def _(vectorizer: NgramVectorizer, X: Any, slopes: np.ndarray) -> Shares:
    analyzer = analyzer_of(vectorizer)
    return Shares.of_terms(_of_vectors(vectorizer, read(X, analyzer, "text"), slopes), X, analyzer)


@share_out.register
def _(concat: OneHotConcat, X: Any, slopes: np.ndarray) -> Shares:
    analyzer, width = analyzer_of(concat.vectorizer_), len(slopes) - len(concat.vocabulary_)
    text = read(X, analyzer, "text")
    own = (dense_row(concat.transform(text)) * slopes)[width:]
    dense = _of_vectors(concat.vectorizer_, text, slopes[:width] * concat.dense_weight_)
    return Shares.of_terms(
        Terms.of_ngrams(concat.vocabulary_, text.tokens, own).plus(dense), X, analyzer
    )


@share_out.register
def _(cnn: CNNClassifier, X: Any, slopes: np.ndarray) -> Shares:
    analyzer, fitted = analyzer_of(cnn), FittedCNN.of(cnn)
    text = fitted.lay_out(read(X, analyzer, "text").tokens)
    return Shares.of_terms(terms_of_regions(fitted.network, text, slopes), X, analyzer)


def _of_vectors(vectorizer: NgramVectorizer, text: Documents, slopes: np.ndarray) -> Terms:
    own, shift = Embedding.of(vectorizer).pull_back(text.count(vectorizer.vocabulary_), slopes)
    return Terms.of_ngrams(vectorizer.vocabulary_, text.tokens, own, shift)
