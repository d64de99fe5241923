"""top_features: the n-grams that a model weighs most."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import FeatureUnion

from sknbon._bag.extractor import NgramExtractor
from sknbon._bag.nb_weighter import NBWeighter
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._blend.base import BlendEstimator
from sknbon._blend.predictor import Predictor
from sknbon._cnn.estimators.base import CNNClassifier
from sknbon._cnn.fitted.cnn import FittedCNN
from sknbon._cnn.fitted.prediction import pool_features
from sknbon._embedding.base import NgramVectorizer
from sknbon._embedding.embedding import Embedding
from sknbon._embedding.one_hot_concat import OneHotConcat
from sknbon._runtime.composites import steps_of
from sknbon._runtime.parameters import check_count
from sknbon._text.tokens import Tokens, unescape
from sknbon.inspection._models import check_predictor, hyperplane, is_constant, steps_for_output
from sknbon.inspection._pipelines import REWEIGHTERS, split_union, transform
from sknbon.inspection._steps import branches_of, fitted_steps, opaque, reads_text

_Weights = dict[str, float]


class TopFeatures(dict[Any, list[tuple[str, float]]]):
    """A dict that says, where it is shown, how many n-grams it could not spell."""

    n_left_out = 0

    def __repr__(self) -> str:
        if not self.n_left_out:
            return super().__repr__()
        return (
            f"{super().__repr__()}\n# Left out: {self.n_left_out:,} of the strongest n-grams. Only "
            "one text has each, so the model cannot spell them."
        )

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return dict, (list(self.items()),)  # which names no private class


def top_features(model: Any, n: int = 10) -> TopFeatures:
    """Return the n-grams that count most for each class.

    A weight is an n-gram's coefficient in the linear model, carried back through any text
    vectors. For `TextClassifier` and `TextRegressor` it is that in their linear model of word
    n-grams. For a CNN it is what a word on its own adds to the score of an empty text.

    Parameters
    ----------
    model : estimator
        Any model that `explain` takes.
    n : int, default=10
        How many to list for each class, at most.

    Returns
    -------
    features : dict
        For each class or label, a list of (n-gram, weight), the strongest first. A regressor
        has the keys "higher" and "lower". With several text fields, a name starts with its
        field, as in ``"subject: refund"``. `TextClassifier` and `TextRegressor` cannot spell an
        n-gram that only one text has. The dict's ``n_left_out`` counts those that would have been
        listed, and a last line says so when it is printed.

    Examples
    --------
    >>> from sknbon import TextClassifier
    >>> from sknbon.inspection import top_features
    >>> texts = ["lost my card", "the card is gone", "refund the payment", "my refund is late"]
    >>> model = TextClassifier(random_state=0).fit(texts, ["card", "card", "refund", "refund"])
    >>> {label: own[0][0] for label, own in top_features(model).items()}
    {'card': 'card', 'refund': 'refund'}
    """
    steps = fitted_steps(model)
    check_count("n", n)
    check_predictor(last := steps[-1])
    classes = ["lower", "higher"] if is_regressor(last) else last.classes_.tolist()
    outputs = [(i, 1) for i in range(_count_outputs(last))]
    outputs = [(0, -1), (0, 1)] if len(outputs) == 1 else outputs
    classes = classes if len(classes) == len(outputs) else range(len(outputs))
    finder = _Finder(n)
    features = TopFeatures()
    for label, output in zip(classes, outputs, strict=True):
        finder.hidden_weights.clear()
        ranked = sorted(finder.in_model(steps, *output).items(), key=lambda pair: -pair[1])
        features[label] = ranked[:n]
        with_hidden = sorted(
            [*ranked, *((None, own) for own in finder.hidden_weights)], key=lambda pair: -pair[1]
        )
        features.n_left_out += sum(name is None for name, _ in with_hidden[:n])
    return features


def _count_outputs(last: Any) -> int:
    if isinstance(last, OneVsRestClassifier):
        return len(last.estimators_)
    if isinstance(last, BlendEstimator):
        return Predictor.of(last).blend.n_outputs
    return last.coef_.shape[0] if hasattr(last, "coef_") and last.coef_.ndim == 2 else 1


class _Finder:
    """Each method returns the `n` largest weights of every vocabulary under some estimators."""

    def __init__(self, n: int) -> None:
        self._n = n
        self.hidden_weights: list[float] = []  # the largest of the n-grams that have no spelling
        self._pooled_words: dict[CNNClassifier, np.ndarray] = {}
        self._by_output: dict[BlendEstimator, Any] = {}

    def in_model(self, steps: list[Any], output: int, sign: int) -> _Weights:
        steps, output = steps_for_output(steps, output)
        if is_constant(last := steps[-1]):
            return {}
        if not isinstance(last, BlendEstimator | CNNClassifier):
            return self._in_steps(steps[:-1], sign * hyperplane(steps, output)[0])
        if len(steps) > 1:
            raise opaque(steps[-2])
        if isinstance(last, CNNClassifier):
            return self._in_steps([last], sign * last.coef_[output])
        return self._in_blend(last, output, sign)

    def _in_blend(self, estimator: BlendEstimator, output: int, sign: int) -> _Weights:
        predictor = Predictor.of(estimator)
        featurizer = predictor.blend.linear.featurizer
        fields = predictor.reader.schema.fields
        if estimator not in self._by_output:
            self._by_output[estimator] = predictor.blend.linear.table.tocsc()
        table = self._by_output[estimator]
        own = slice(*table.indptr[output : output + 2])
        features = table.indices[own]
        weights = sign * predictor.blend.scale * table.data[own].astype(float)
        found = _Weights()
        for block, first in zip(featurizer.blocks, featurizer.firsts, strict=False):
            if block.view == "words":
                bounds = first + np.cumsum(
                    [0, len(block.vocabulary), len(block.hidden_ngrams.keys)]
                )
                start, middle, stop = np.searchsorted(features, bounds)
                spelt = slice(start, middle)
                best = self._largest(block.vocabulary, weights[spelt], features[spelt] - first)
                found |= _in_field(best, fields[block.field]) if len(fields) > 1 else best
                hidden = weights[middle:stop]
                self.hidden_weights += hidden[self._best(hidden)].tolist()
        return found

    def _in_steps(self, steps: list[Any], slopes: np.ndarray) -> _Weights:
        *before, step = steps
        if isinstance(step, FeatureUnion):
            parts = split_union(step, transform(before, [""]), slopes)
            return _merge(self._in_steps(before + own, part) for own, part in parts)
        if before and isinstance(step, REWEIGHTERS):
            return self._in_steps(
                before, slopes * step.ngram_weights_ if isinstance(step, NBWeighter) else slopes
            )
        if before and isinstance(step, NgramVectorizer):
            own = np.bincount(step.columns_, _through_vectors(step, slopes), step.n_features_in_)
            return self._in_steps(before, own)
        if before:
            raise opaque(step)
        return self._in_reader(step, slopes)

    def _in_reader(self, step: Any, slopes: np.ndarray) -> _Weights:
        if isinstance(step, ColumnTransformer):
            found = [
                (np.ravel(columns)[0], self._in_steps(steps_of(own), weight * slopes[outputs]))
                for own, weight, columns, outputs in branches_of(step)
                if reads_text(own)
            ]
            has_several = len({field for field, _ in found}) > 1
            return _merge(_in_field(own, field) if has_several else own for field, own in found)
        if isinstance(step, CountVectorizer):
            names = step.get_feature_names_out()
            return {names[i]: float(slopes[i]) for i in self._best(slopes)}
        if isinstance(step, NgramExtractor):
            return self._largest(step.vocabulary_, slopes)
        if isinstance(step, NgramVectorizer):
            return self._largest(step.vocabulary_, _through_vectors(step, slopes))
        if isinstance(step, OneHotConcat):
            dense, one_hot = np.split(slopes, [len(slopes) - len(step.vocabulary_)])
            own, dense = one_hot * step.ngram_weights_, dense * step.dense_weight_
            if step.vocabulary_ is step.vectorizer_.vocabulary_:
                return self._largest(
                    step.vocabulary_, own + _through_vectors(step.vectorizer_, dense)
                )
            return _merge(
                [self._largest(step.vocabulary_, own), self._in_reader(step.vectorizer_, dense)]
            )
        if isinstance(step, CNNClassifier):
            if step not in self._pooled_words:
                self._pooled_words[step] = _pool_words(step)
            return self._largest(step.vocabulary_, self._pooled_words[step] @ slopes)
        raise opaque(step)

    def _largest(
        self, vocabulary: NgramVocabulary, weights: np.ndarray, columns: Any = None
    ) -> _Weights:
        """Take the weights for those of some `columns`, or else of the first ones."""
        columns = np.arange(len(weights)) if columns is None else columns
        best = self._best(np.where(vocabulary.is_subword[columns], 0, weights))
        return {vocabulary.name(columns[i]): float(weights[i]) for i in best}

    def _best(self, weights: np.ndarray) -> np.ndarray:
        candidates = np.flatnonzero(weights > 0)
        return candidates[np.argsort(-weights[candidates], kind="stable")[: self._n]]


def _merge(parts: Iterable[_Weights]) -> _Weights:
    """Give a name that is in several vocabularies the largest of its weights."""
    return dict(sorted((pair for part in parts for pair in part.items()), key=lambda pair: pair[1]))


def _in_field(weights: _Weights, field: str) -> _Weights:
    return {f"{field}: {name}": weight for name, weight in weights.items()}


def _through_vectors(vectorizer: NgramVectorizer, slopes: np.ndarray) -> np.ndarray:
    embedding = Embedding.of(vectorizer)
    table = embedding.table
    own = np.concatenate([table.rows(run) @ slopes for run in table.runs(len(table.values))])
    return own if embedding.weights is None else own * embedding.weights


def _pool_words(cnn: CNNClassifier) -> np.ndarray:
    """Return the features of each known word on its own, less those of an empty text."""
    words = cnn.vocabulary_.names()[~cnn.vocabulary_.is_subword]
    tokens = Tokens.from_lists([[], *([unescape(word)] for word in words)])
    features = FittedCNN.of(cnn).run(pool_features, tokens)
    return features[1:] - features[0]
