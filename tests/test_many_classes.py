"""Shortlists, and targets with too many classes for an array of texts times classes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import f1_score, recall_score

from benchmarks.sixteen_sets import calibration_error
from sknbon import Corpus, TextClassifier
from sknbon._blend.out_of_fold import fit_out_of_fold
from sknbon._linear import shortlists
from sknbon.inspection import explain, top_features
from tests.helpers import Thesaurus, peak_bytes, topics


def classifier(**parameters):
    return TextClassifier(random_state=0, **parameters)


def titles(n_texts, n_classes, seed=0, n_labels=1):
    """Return texts with some of each class's three characters, and a sparse matrix of labels."""
    rng = np.random.default_rng(seed)
    y = np.column_stack(
        [np.arange(n_texts) % n_classes, *rng.integers(n_classes, size=(n_labels - 1, n_texts))]
    )
    own = np.random.default_rng(0).integers(15_000, size=(n_classes, 3))[y].reshape(n_texts, -1)
    codes = np.where(rng.random(own.shape) < 0.6, own, rng.integers(15_000, size=own.shape))
    texts = ["".join(map(chr, row)) for row in 0x4E00 + codes]
    cells = np.ones(y.size, bool), (np.arange(n_texts).repeat(n_labels), y.ravel())
    return texts, y[:, 0] if n_labels == 1 else sparse.csr_array(cells, (n_texts, n_classes))


DATA, TEST = titles(6000, 600), titles(3000, 600, seed=1)


@pytest.fixture(scope="module")
def model():
    return classifier().fit(*DATA)


def test_it_learns_and_knows_how_well(model):
    labels, probabilities = model.predict_top(TEST[0], k=3)
    is_right = labels[:, 0] == TEST[1]
    assert is_right.mean() > 0.88
    assert model.validation_score_ == pytest.approx(is_right.mean(), abs=0.03)
    assert calibration_error(probabilities[:, 0], is_right) < 0.04
    assert is_right[probabilities[:, 0] >= model.confidence_threshold(0.98)].mean() > 0.97
    assert len(fit_out_of_fold(classifier(), *DATA).rows) >= 3000


@pytest.mark.parametrize("n_classes", [2, 3, 600])
def test_the_top_is_that_of_predict_proba(monkeypatch, model, n_classes):
    model, texts = (
        model if n_classes == 600 else classifier().fit(*titles(60, n_classes)),
        [*TEST[0][:50], ""],
    )
    whole = model.predict_proba(texts)
    monkeypatch.setattr("sknbon._blend.blend.SCORES_AT_ONCE", 7 * n_classes)
    labels, probabilities = model.predict_top(texts)
    assert_array_equal(model.predict_proba(texts), whole)
    assert_allclose(whole.sum(axis=1), 1)
    assert_array_equal(labels, np.argsort(-whole, kind="stable")[:, :5])
    assert_array_equal(probabilities, np.take_along_axis(whole, labels, axis=1))
    assert_array_equal(labels[:, 0], model.predict(texts))
    assert model.predict_top([], 2)[1].shape == (0, 2)
    with pytest.raises(ValueError, match="k must"):
        model.predict_top(texts, 0)


def test_it_is_an_ordinary_model(model):
    text, label = DATA[0][0], model.predict(DATA[0][:1])[0]
    parts = explain(model, text)
    assert parts.contributions.sum() + parts.baseline == pytest.approx(parts.score, abs=1e-4)
    assert set(text) & {name for name, _ in top_features(model, 3)[label]}
    assert pickle.loads(pickle.dumps(model.compress("int8", 30_000))).score(*TEST) > 0.85
    for own in classifier(n_jobs=1), classifier(n_jobs=3, preset="accurate"):
        assert_array_equal(
            own.fit(*DATA).predict_proba(TEST[0][:99]), model.predict_proba(TEST[0][:99])
        )


@pytest.mark.parametrize("n_labels", [1, 3])
def test_nothing_has_texts_times_classes(n_labels):
    (texts, y), model = titles(15_000, 5000, n_labels=n_labels), classifier(n_jobs=2)
    assert peak_bytes(model.fit, texts, y) < 15_000 * 5000 * 2
    for call in model.predict, model.predict_top, lambda X: model.score(X, y):
        assert peak_bytes(call, texts) < 15_000 * 5000
    with pytest.raises(MemoryError, match="predict_top"):
        model.predict_proba([None] * 10**7)  # before any text is read


@pytest.mark.parametrize(
    ("n_classes", "class_weight"), [(250, None), (600, None), (600, "balanced")]
)
def test_several_labels_get_thresholds(n_classes, class_weight):
    (texts, y), (test, y_test) = (titles(10 * n_classes, n_classes, seed, 3) for seed in (0, 1))
    model = classifier(class_weight=class_weight).fit(texts, y)
    predicted, (labels, probabilities) = model.predict(test), model.predict_top(test, 3)
    assert (recall_score if class_weight else f1_score)(y_test, predicted, average="micro") > 0.8
    assert_array_equal(predicted, model.predict_proba(test) > model.thresholds_)
    assert model.validation_score_ == pytest.approx(model.score(test, y_test), abs=0.07)
    is_right = np.take_along_axis(y_test.toarray(), labels, axis=1)
    assert class_weight or calibration_error(probabilities.ravel(), is_right.ravel()) < 0.05


def test_classes_of_one_text_are_learnt():
    rare = [f"{chr(0xAC00 + i)} {chr(0xB000 + i)}" for i in range(50)]
    model = classifier().fit(DATA[0] + rare, [*DATA[1], *range(600, 650)])
    assert model.predict([text[::-1] for text in rare]).tolist() == list(range(600, 650))


@pytest.mark.parametrize("distill", [False, True])
def test_weights_groups_frames_an_encoder_and_a_pool(distill):
    def frame(texts, y):
        return pd.DataFrame({"text": texts, "kind": pd.Categorical(y % 7), "noise": texts[::-1]})

    model = classifier(encoder=Thesaurus(), distill=distill, class_weight="balanced")
    pool, groups = Corpus(titles(1000, 600, seed=2)[0]), np.arange(6000) // 3
    model.fit(frame(*DATA), DATA[1], np.arange(6000) % 11, pool, groups)
    assert model.score(frame(*TEST), TEST[1]) > 0.85


def test_vectors_and_unlabeled_texts_join_the_blend():
    vectors = np.random.default_rng(0).normal(size=(600, 16))

    def frame(texts, y):
        return pd.DataFrame({"text": texts, "v": list(vectors[y])})

    model = classifier().fit(frame(*DATA), DATA[1], X_unlabeled=Corpus(TEST[0][:100]))
    assert model.score(frame(*TEST), TEST[1]) > 0.97


def test_shortlists_are_as_good_as_all_the_texts(monkeypatch):
    data, test = topics(1200, 8, 60), topics(3000, 8, 60, seed=1)
    ours = classifier().fit(*data).score(*test)
    monkeypatch.setattr("sknbon._blend.planning.CLASSES_OF_SHORT_TEXTS_FOR_SHORTLISTS", 99)
    assert ours > classifier().fit(*data).score(*test) - 0.015


def test_ctrl_c_is_answered_and_the_bar_is_shown(ctrl_c_in, monkeypatch, capsys):
    classifier(verbose=1).fit(*DATA)
    assert "TextClassifier: 100%" in capsys.readouterr().err
    calls = ctrl_c_in(shortlists, "solve_classes")
    monkeypatch.setattr(shortlists, "_PAIRS_PER_TASK", 200)
    with pytest.raises(KeyboardInterrupt):
        classifier(n_jobs=2).fit(*DATA)
    assert len(calls) < 30  # of thousands
