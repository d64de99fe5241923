"""Smaller copies of the blends, the CNNs and OneHotConcat."""

import functools
import pickle

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from sknbon import (
    BowCNNClassifier,
    Corpus,
    OneHotConcat,
    SeqCNNClassifier,
    TextClassifier,
    TextRegressor,
    TGNRVectorizer,
)
from sknbon.inspection import explain
from tests.helpers import apply, topics

X, Y = topics(200, signal=0.5)
TEST = topics(100, signal=0.5, seed=1)
CNN = {"n_filters": 64, "n_region_components": 8, "random_state": 0}
MODELS = {
    "fast": TextClassifier(random_state=0),
    "accurate, unlabeled": TextClassifier(preset="accurate", random_state=0),
    "regressor": TextRegressor(random_state=0),
    "seq": SeqCNNClassifier(**CNN),
    "seq, unlabeled": SeqCNNClassifier(char_ngram_range=(2, 3), **CNN),
    "bow": BowCNNClassifier(**CNN),
}


@functools.cache
def fitted(name):
    return clone(MODELS[name]).fit(X, Y, X_unlabeled=Corpus(X) if "unlabeled" in name else None)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("dtype", "error"), [("float32", 0), ("float16", 2e-3), ("int8", 5e-2)])
def test_rounding_changes_the_answers_little_and_the_original_not_at_all(name, dtype, error):
    model = fitted(name)
    before = pickle.dumps(model)
    small = model.compress(dtype)
    assert pickle.dumps(model) == before
    assert len(pickle.dumps(small)) < len(before)
    assert_allclose(apply(small, TEST[0]), apply(model, TEST[0]), atol=error)
    assert_array_equal(apply(pickle.loads(pickle.dumps(small)), TEST[0]), apply(small, TEST[0]))


@pytest.mark.parametrize("name", MODELS)
def test_pruning_keeps_the_telling_words_and_exact_explanations(name):
    model = fitted(name)
    # A class needs only the sign of a score, and a number its size too.
    small = model.compress("int8", max_features=600 if name == "regressor" else 60)
    assert len(pickle.dumps(small)) < len(pickle.dumps(model.compress("int8"))) / 2
    assert small.score(*TEST) > model.score(*TEST) - 0.1
    parts = explain(small, TEST[0][0])
    assert parts.contributions.sum() + parts.baseline == pytest.approx(parts.score, abs=1e-3)


@pytest.mark.parametrize("name", ["fast", "seq"])
def test_a_new_fit_of_a_compressed_model_is_saved_in_full(name):
    again = fitted(name).compress("int8", 20).fit(X, Y)
    assert_array_equal(apply(pickle.loads(pickle.dumps(again)), X), apply(fitted(name), X))


@pytest.mark.parametrize("name", ["fast", "seq"])
def test_bad_calls_are_refused(name):
    with pytest.raises(NotFittedError):
        MODELS[name].compress("int8")
    with pytest.raises(ValueError, match="dtype must"):
        fitted(name).compress("int4")
    with pytest.raises(ValueError, match="max_features must"):
        fitted(name).compress("int8", 0)


def test_a_compressed_concat_suits_the_old_classifier():
    features = OneHotConcat(TGNRVectorizer(n_components=200, random_state=0))
    classifier = LogisticRegression().fit(features.fit_transform(X, Y), Y)
    small = features.compress("int8", max_features=500)
    assert len(pickle.dumps(small)) < len(pickle.dumps(features)) / 3
    assert classifier.score(pickle.loads(pickle.dumps(small)).transform(TEST[0]), TEST[1]) > 0.95


def test_weights_that_round_to_zero_are_dropped():
    model = TextClassifier(random_state=0).fit(*topics(400, n_classes=20))
    whole, small = (own._blend_.linear.table for own in (model, model.compress("int8")))
    assert small.data.all()
    assert small.nnz < 0.8 * whole.nnz
