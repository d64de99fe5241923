"""Share out a linear classifier's score among n-grams.

Once its norms are known, each transformer is linear for the text at hand. So the
classifier's coefficients can be carried back, step by step, to a *slope* for each n-gram.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils.validation import check_is_fitted

from sknbon._bag.extractor import NgramExtractor
from sknbon._bag.nb_weighter import NBWeighter
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._embedding.base import NgramVectorizer
from sknbon._embedding.one_hot_concat import OneHotConcat
from sknbon._text.analyzer import Analyzer
from sknbon._text.tokens import Tokens
from sknbon.inspection._credit import Credit, Place, Scored, unsupported


def analyzer_of(steps: list[Any]) -> Analyzer:
    """Check that the steps can be explained, and return how the first reads a text."""
    *transformers, classifier = steps
    if not transformers:
        raise unsupported(f"it is a {type(classifier).__name__}")
    for position, step in enumerate(transformers):
        kinds = NBWeighter if position else NgramExtractor | OneHotConcat
        follows_dense = position and isinstance(steps[position - 1], NgramVectorizer)
        if follows_dense or not isinstance(step, kinds | NgramVectorizer):
            raise unsupported(f"step {position + 1} is a {type(step).__name__}")
    for step in steps:
        check_is_fitted(step)
    if isinstance(steps[0], OneHotConcat) and len(transformers) > 1:
        raise unsupported("a transformer follows OneHotConcat")
    name = type(classifier).__name__
    parts = classifier.estimators_ if isinstance(classifier, OneVsRestClassifier) else [classifier]
    if not hasattr(classifier, "decision_function") or not any(hasattr(p, "coef_") for p in parts):
        raise unsupported(f"its {name} is not a linear classifier")
    if hasattr(classifier, "decision_function_shape") and len(classifier.classes_) > 2:
        raise unsupported(f"its {name} scores pairs of classes, not classes")
    reader = getattr(steps[0], "vectorizer_", steps[0])
    return reader._analyzer() if isinstance(reader, NgramVectorizer) else Analyzer.of(reader)


def score_linear(steps: list[Any], text: Any, tokens: Tokens) -> Scored:
    """Run the steps on a text, of which `tokens` are the tokens."""
    *transformers, classifier = steps
    rows = [[text]]  # what each step reads
    for step in transformers:
        rows.append(step.transform(rows[-1]))

    scores = np.ravel(classifier.decision_function(rows[-1]))

    def credit(output: int) -> Credit:
        is_split = isinstance(classifier, OneVsRestClassifier)
        part = classifier.estimators_[output] if is_split else classifier
        if not hasattr(part, "coef_"):  # for a label that all texts had, or none
            return Credit({}, float(scores[output]))
        slopes, baseline = _hyperplane(part, 0 if is_split else output)
        for position in range(len(transformers) - 1, 0, -1):
            counts, result = rows[position : position + 2]
            slopes, shift = _through_counts(steps[position], counts, result, slopes)
            baseline += shift
        features, shift = _through_reader(steps[0], tokens, _dense(rows[1]), slopes)
        return Credit(features, baseline + shift)

    return Scored(scores, credit)


def _through_counts(
    step: Any, counts: Any, result: Any, slopes: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the slopes of the counts that a step reads, and what its centring adds."""
    if isinstance(step, NBWeighter):
        return slopes * _dense(result) / np.where(_dense(counts), _dense(counts), 1), 0.0
    own, shift = _through_sum(step, sparse.csr_matrix(counts)[:, step.columns_], slopes)
    return np.bincount(step.columns_, own, step.n_features_in_), shift


def _through_reader(
    step: Any, tokens: Tokens, result: np.ndarray, slopes: np.ndarray
) -> tuple[dict[tuple[Place, ...], float], float]:
    """Return the term of each n-gram that the first step finds, and what its centring adds."""
    blocks, shift = [], 0.0  # a block is a vocabulary, and a term for each of its columns
    if isinstance(step, OneHotConcat):
        width = len(slopes) - len(step.vocabulary_)
        blocks.append((step.vocabulary_, (result * slopes)[width:]))
        step, slopes = step.vectorizer_, slopes[:width] * step.dense_weight_
    if isinstance(step, NgramExtractor):
        blocks.append((step.vocabulary_, result * slopes))
    else:
        terms, shift = _through_sum(step, step._presence(tokens), slopes)
        blocks.append((step.vocabulary_, terms))
    features: dict[tuple[Place, ...], float] = defaultdict(float)
    for vocabulary, terms in blocks:
        for column, places in _find_places(vocabulary, tokens).items():
            features[tuple(places)] += terms[column]
    return features, shift


def _hyperplane(classifier: Any, output: int) -> tuple[np.ndarray, float]:
    """Return the coefficients and the intercept of one output."""
    coefficients = classifier.coef_
    coefficients = (
        coefficients.tocsr() if sparse.issparse(coefficients) else np.atleast_2d(coefficients)
    )
    intercepts = np.broadcast_to(classifier.intercept_, coefficients.shape[:1])
    return _dense(coefficients[[output]]), float(intercepts[output])


def _through_sum(
    vectorizer: NgramVectorizer, row: sparse.csr_matrix, slopes: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the slope of each of a vectorizer's n-grams, and what centring adds."""
    own = np.zeros(row.shape[1])
    weights, table = vectorizer.ngram_weights_, vectorizer._table()
    [vector] = table.sum_rows(row, weights, 1).astype(np.float64)
    if not vector.any():  # it is neither scaled nor centred
        return own, 0.0
    scale, shift = 1 / np.linalg.norm(vector) if vectorizer.norm else 1.0, 0.0
    if vectorizer.mean_ is not None:
        centred = (scale * vector).astype(np.float32) - vectorizer.mean_
        second = 1 / np.linalg.norm(centred) if vectorizer.norm and centred.any() else 1.0
        scale, shift = scale * second, -second * (vectorizer.mean_ @ slopes)
    for run in table.runs(row.nnz):
        columns = row.indices[run]
        own[columns] = scale * (table.rows(columns) @ slopes)
    return own if weights is None else own * weights, float(shift)


def _find_places(vocabulary: NgramVocabulary, tokens: Tokens) -> dict[int, list[Place]]:
    """Return where the n-gram of each column is in the one text of `tokens`."""
    columns = vocabulary.locate(tokens, 1)
    places = defaultdict(list)
    for first, extra in np.argwhere(columns >= 0).tolist():
        places[columns[first, extra]].append((first, first + extra + 1))
    return places


def _dense(row: Any) -> np.ndarray:
    return np.asarray(row.toarray() if sparse.issparse(row) else row, np.float64).ravel()
