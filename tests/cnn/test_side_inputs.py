"""The CNNs with subwords and region embeddings, and as transformers."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV

from sknbon import BowCNNClassifier, Corpus, SeqCNNClassifier, TextClassifier
from sknbon._cnn.region_embedding.kernels import CONTEXT, train_regions
from sknbon._runtime.arrays import padded_zeros
from sknbon._runtime.random import random_below
from sknbon.inspection import explain, pooled_features, top_regions
from tests.helpers import CLASSIFIERS, LABELS, TEXTS, name_of, peak_bytes, topics

MORE = Corpus(topics(60, seed=2)[0])


@pytest.fixture(params=CLASSIFIERS, ids=name_of)
def model(request):
    return clone(request.param).set_params(char_ngram_range=(2, 4), n_region_components=20)


def test_subwords_read_words_that_were_never_seen(model):
    texts, y = topics(400, 10, signal=0.6)
    test = [text.replace(" ", "x ") + "x" for text in texts]
    assert model.fit(texts, y).score(test, y) > 0.95
    assert model.set_params(char_ngram_range=None).fit(texts, y).score(test, y) < 0.6


def test_a_region_embedding_teaches_words_that_no_labelled_text_has():
    def texts_of(classes, words):
        return [" ".join(rng.choice(words[own], 20)) for own in classes]

    rng, y = np.random.default_rng(0), np.arange(400) % 2
    words = np.array([f"w{i}" for i in range(600)]).reshape(2, -1)
    texts, test = texts_of(y, words[:, :150]), texts_of(y, words[:, 150:])
    cnn = SeqCNNClassifier(n_filters=64, n_region_components=16, random_state=0)
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(cnn, {}, cv=2, error_score="raise")
        search.fit(texts, y, X_unlabeled=Corpus(texts_of(y.repeat(5), words)))
    assert search.score(test, y) > 0.9
    assert search.best_estimator_.n_region_components_ == 16
    assert cnn.fit(texts, y).score(test, y) < 0.6
    assert cnn.n_region_components_ == 0


def test_a_regions_step_is_along_the_gradient_of_its_loss():
    rng, width = np.random.default_rng(0), 32
    table, outputs = padded_zeros(30, width), padded_zeros(24, width)
    table[:], outputs[:] = rng.normal(size=table.shape), rng.normal(size=outputs.shape)
    columns, targets = rng.integers(-1, 30, (15, 2), np.int32), rng.integers(-1, 11, 15, np.int32)
    centre = 5 + random_below(CONTEXT, 0, 0)

    def loss(table, outputs):
        inside = [*columns[centre - 1 : centre + 2, 0], *columns[centre - 1 : centre + 1, 1]]
        h = np.maximum(sum(table[row] for row in inside if row >= 0), 0)
        scores, total = outputs @ h / np.sqrt(1 + h @ h), 0
        for side, words in enumerate([targets[: centre - 1][-5:], targets[centre + 2 :][:5]]):
            for word in words[words >= 0]:  # each has two negatives, of half the weight
                total += (scores[2 * word + side] - 1) ** 2 / 2 + scores[22 + side] ** 2 / 2
        return total

    before = table.astype(float), outputs.astype(float)
    histories = [np.full(len(own), 2.0**60, np.float32) for own in before]
    arguments = (
        columns,
        targets,
        np.array([[5, 10, 0, 15]]),
        np.array([11], np.int32),
        1,
        2.0**20,
        0,
    )
    train_regions(*arguments, table, histories[0], outputs, histories[1])
    for i, after in enumerate([table, outputs]):
        direction = rng.normal(size=after.shape)
        ends = [
            loss(*(own + step * direction if i == j else own for j, own in enumerate(before)))
            for step in (1e-6, -1e-6)
        ]
        slope = ((before[i] - after) * direction).sum() * 2**10
        assert slope == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=0.02)


def test_same_bits_on_any_number_of_threads(model, monkeypatch):
    monkeypatch.setattr("sknbon._cnn.backends.cpu.backend._LEAST_WORK", 1)
    model.set_params(n_filters=130, n_region_components=130, n_epochs=2)
    one, three = (
        clone(model).set_params(n_jobs=n).fit(*topics(60), X_unlabeled=MORE) for n in (1, 3)
    )
    assert pickle.dumps(one) == pickle.dumps(three.set_params(n_jobs=1))


def test_a_row_does_not_depend_on_its_batch_and_its_terms_add_up(model, monkeypatch):
    texts, y = topics(60)
    model.set_params(region_size=(2, 5), early_stopping=True).fit(texts, y, X_unlabeled=MORE)
    new = ["", "t0w1x zebra", *texts[:9], "t1w2 " * 3000]
    together = pickle.loads(pickle.dumps(model)).decision_function(new)
    monkeypatch.setattr("sknbon._cnn.fitted.cnn._TOKENS_AT_ONCE", 40)
    assert_array_equal(model.decision_function(new), together)
    for text, score in zip(new, together, strict=True):
        result = explain(model, text)
        assert result.score == score
        assert result.contributions.sum() + result.baseline == pytest.approx(score, abs=2e-3)
    assert top_regions(model, texts, n_filters=1)[1]["regions"]


def test_the_devices_agree(model, device):
    (texts, y), test = topics(30, 8), ["", *topics(5, seed=1)[0]]
    model.set_params(n_epochs=3, batch_size=8)
    on_cpu = clone(model).fit(texts, y, X_unlabeled=MORE).decision_function(test)
    model.set_params(device=device).fit(texts, y, X_unlabeled=MORE)
    assert_allclose(model.decision_function(test), on_cpu, atol=2e-3)
    assert_allclose(model.decision_function([""]), on_cpu[:1], atol=2e-3)


def test_pretrained_lends_its_embedding_and_its_reading_and_is_saved_once(model):
    source = clone(model).set_params(lowercase=False).fit(*topics(60), X_unlabeled=MORE)
    model.set_params(pretrained=FrozenEstimator(source), n_region_components=3)
    fold = clone(model).fit(TEXTS, LABELS)
    assert (fold.n_region_components_, "I" in fold.vocabulary_) == (20, True)
    loaded = pickle.loads(pickle.dumps(fold))
    assert loaded._region_embedding_ is loaded.pretrained.estimator._region_embedding_
    assert_array_equal(loaded.predict_proba(TEXTS), fold.predict_proba(TEXTS))
    with pytest.warns(UserWarning, match="X_unlabeled is unused"):
        model.fit(TEXTS, LABELS, X_unlabeled=MORE)
    for other in source, FrozenEstimator(clone(CLASSIFIERS[0]).fit(TEXTS, LABELS)):
        with pytest.raises(ValueError, match="pretrained must"):
            model.set_params(pretrained=other).fit(TEXTS, LABELS)


@pytest.mark.parametrize(("name", "value"), [("char_ngram_range", 3), ("n_region_components", 0)])
def test_bad_parameters_are_named(model, name, value):
    with pytest.raises(ValueError, match=f"{name} must"):
        model.set_params(**{name: value}).fit(TEXTS, LABELS)


@pytest.mark.parametrize("name", ["whitening", "shift", "tables"])
def test_a_damaged_embedding_is_refused(name):
    model = BowCNNClassifier(n_filters=2, n_region_components=8).fit(
        TEXTS, LABELS, X_unlabeled=MORE
    )
    state = model.__getstate__()
    state["_region_embedding_"][name] = state["_region_embedding_"][name][:-1]
    with pytest.raises(ValueError, match="damaged"):  # noqa: PT012
        model.__setstate__(state)
        model.predict(TEXTS)


def test_memory_does_not_grow_as_words_times_filters():
    cnn = SeqCNNClassifier(n_filters=1024, char_ngram_range=(2, 3), n_epochs=1, n_jobs=1)
    texts = ["fine film " * 10_000, "dull film " * 10_000]
    cnn.fit(TEXTS, LABELS)
    assert peak_bytes(cnn.fit, texts, [0, 1]) < 40_000 * 1024 * 4 / 4


@pytest.mark.parametrize("cnn", CLASSIFIERS, ids=name_of)
def test_pooled_features_beside_other_columns(cnn):
    frame = pd.DataFrame({"text": TEXTS, "price": [1.0, 2.0, 3.0, 4.0]})
    columns = make_column_transformer((cnn, "text"), remainder="passthrough")
    result = columns.set_output(transform="pandas").fit_transform(frame, LABELS)
    expected = pooled_features(clone(cnn).fit(TEXTS, LABELS), TEXTS)
    assert_array_equal(result.iloc[:, :-1], expected)
    assert_array_equal(columns.transform(frame), result)
    assert_array_equal(clone(cnn).fit_transform(iter(TEXTS), LABELS), expected)


@pytest.mark.usefixtures("without_trials")
def test_the_accurate_preset_trains_on_a_gpu_and_predicts_without(device, monkeypatch):
    monkeypatch.setattr("sknbon._blend.cnn_member.count_epochs", lambda *_: 2)  # the shim is slow
    model = TextClassifier(preset="accurate", device=device, random_state=0).fit(TEXTS, LABELS)
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert model.predict(["so dull"]).tolist() == ["bad"]
