"""Unlabeled texts and pretrained vectors."""

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import normalize

from sknbon import CGNRVectorizer, Corpus, NgramExtractor, OneHotConcat, TGNRVectorizer
from tests.helpers import LABELS, TEXTS, name_of, topics

TGNR = TGNRVectorizer(n_components=16, n_epochs=3, random_state=0)
CGNR = CGNRVectorizer(n_components=16, n_epochs=3, random_state=0)


@pytest.mark.parametrize("model", [TGNR, CGNR], ids=name_of)
def test_unlabeled_texts_count_toward_all_but_the_centre(model):
    model = clone(model).set_params(min_df=2, weighting="tfidf")
    more = ["I think so", "so dull"]
    together = clone(model).fit(TEXTS + more)
    assert len(model.fit_transform(TEXTS, X_unlabeled=Corpus(more))) == len(TEXTS)
    assert {"so", "i think"} <= model.vocabulary_.keys()
    assert_array_equal(model.ngram_vectors_, together.ngram_vectors_)
    assert_array_equal(model.ngram_weights_, together.ngram_weights_)
    counts = NgramExtractor(vocabulary=model.vocabulary_, binary=True).fit_transform(TEXTS)
    sums = counts.multiply(model.ngram_weights_) @ model.ngram_vectors_
    assert_allclose(model.mean_, normalize(sums).mean(axis=0), atol=1e-6)


def count_extra_words(pipeline, X, y):
    vocabulary = getattr(pipeline[0], "vectorizer_", pipeline[0]).vocabulary_
    return sum(f"extra{i}" in vocabulary for i in range(20))


@pytest.mark.parametrize("features", [TGNR, CGNR, OneHotConcat(TGNR)], ids=name_of)
@pytest.mark.parametrize("routing", [False, True])
def test_every_fold_gets_the_whole_corpus(features, routing):
    X, y = topics(20)
    corpus = Corpus(f"extra{i}" for i in range(len(X)))  # as long as X: a list would be cut
    params = {"X_unlabeled" if routing else "text__X_unlabeled": corpus}
    model = Pipeline([("text", clone(features)), ("model", LogisticRegression())])
    options = {"scoring": count_extra_words, "cv": 2, "error_score": "raise"}
    with config_context(enable_metadata_routing=routing):
        assert cross_val_score(model, X, y, params=params, **options).tolist() == [20, 20]
        search = GridSearchCV(model, {"model__C": [1]}, **options).fit(X, y, **params)
    assert search.best_score_ == count_extra_words(search.best_estimator_, X, y) == 20


def test_bad_unlabeled_input_is_explained():
    with pytest.raises(ValueError, match=r"Corpus\(texts\)"):
        clone(TGNR).fit(TEXTS, X_unlabeled=TEXTS)
    with pytest.raises(ValueError, match="X_unlabeled holds no texts"):
        clone(TGNR).fit(TEXTS, X_unlabeled=Corpus([]))
    with pytest.raises(ValueError, match="Row 1 of X_unlabeled"):
        clone(TGNR).fit(TEXTS, X_unlabeled=Corpus(["a", None]))
    with pytest.raises(ValueError, match="X_unlabeled needs X to be texts"):
        clone(TGNR).fit(NgramExtractor().fit_transform(TEXTS), X_unlabeled=Corpus(TEXTS))


@pytest.mark.parametrize("cls", [TGNRVectorizer, CGNRVectorizer])
def test_pretrained_vectors_are_shared_and_only_weights_are_learnt(cls):
    source = cls(n_components=32, ngram_range=(1, 1), random_state=0).fit(topics(400, seed=1)[0])
    before = source.ngram_vectors_.copy()
    model = cls(pretrained=FrozenEstimator(source), weighting="nb", random_state=0)
    texts, y = topics(60)
    assert cross_val_score(make_pipeline(model, LogisticRegression()), texts, y).mean() > 0.9
    one, other = clone(model).fit(texts, y), clone(model).fit(texts[10:], y[10:])
    assert one.ngram_vectors_ is other.ngram_vectors_ is source.ngram_vectors_
    assert not np.array_equal(one.ngram_weights_, other.ngram_weights_)
    assert_array_equal(source.ngram_vectors_, before)


def test_texts_are_split_as_the_pretrained_model_splits_them():
    source = clone(TGNR).set_params(lowercase=False, ngram_range=(1, 3)).fit(TEXTS)
    model = TGNRVectorizer(pretrained=FrozenEstimator(source))
    assert_array_equal(model.fit_transform(TEXTS), source.transform(TEXTS))


def test_a_pretrained_table_is_saved_once(tmp_path):
    source = TGNRVectorizer(n_components=10_000, n_epochs=1).fit(TEXTS)
    model = OneHotConcat(TGNRVectorizer(pretrained=FrozenEstimator(source))).fit(TEXTS, LABELS)
    joblib.dump(model, tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 1.5 * source.ngram_vectors_.nbytes
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(loaded.transform(TEXTS).toarray(), model.transform(TEXTS).toarray())


def test_a_bad_pretrained_model_is_explained():
    counts, fitted = NgramExtractor().fit_transform(TEXTS), clone(TGNR).fit(TEXTS)
    for pretrained in (fitted, FrozenEstimator(TGNR), FrozenEstimator(clone(TGNR).fit(counts))):
        with pytest.raises(ValueError, match=r"pretrained must be .*FrozenEstimator"):
            TGNRVectorizer(pretrained=pretrained).fit(TEXTS)
    with pytest.raises(ValueError, match="pretrained needs X to be texts"):
        TGNRVectorizer(pretrained=FrozenEstimator(fitted)).fit(counts)
