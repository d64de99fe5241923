"""TextClassifier and TextRegressor. What they share with other estimators is tested with those."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.model_selection import GridSearchCV

from sknbon import Corpus, TextClassifier, TextRegressor
from sknbon._blend.survey import Size
from sknbon._linear import problems
from sknbon._supervised.confidence import accuracy_by_confidence, least_confidence
from sknbon._supervised.thresholds import lower_for_rare_labels
from sknbon.inspection import explain
from tests.helpers import LABELS, TEXTS, apply, name_of, topics

BOTH = [TextClassifier(random_state=0), TextRegressor(random_state=0)]
ACCURATE = [clone(model).set_params(preset="accurate") for model in BOTH]


def classifier(**parameters):
    return TextClassifier(random_state=0, **parameters)


def tagged(n_texts, seed):
    """Return texts in which each of six labels leaves its word, half of the time."""
    rng = np.random.default_rng(seed)
    y = rng.random((n_texts, 6)) < 0.15
    says = np.where(y, rng.random(y.shape) < 0.6, rng.random(y.shape) < 0.15)
    filler, _ = topics(n_texts, 6, signal=0, seed=seed)
    tags = (" ".join("abcdef"[i] * 3 for i in np.flatnonzero(row)) for row in says)
    return [f"{a} {b}" for a, b in zip(filler, tags, strict=True)], y.astype(int)


@pytest.mark.parametrize("n_classes", [2, 3, 11])
def test_it_learns_and_knows_how_well(n_classes):
    model = classifier().fit(*topics(3000, 8, n_classes, signal=0.15))
    texts, y = topics(4000, 8, n_classes, signal=0.15, seed=1)
    probabilities, is_right = model.predict_proba(texts), model.predict(texts) == y
    best = 1 - 0.85**8 * (1 - 1 / n_classes)  # the texts with no word of their class are guesses
    assert is_right.mean() > best - 0.025
    assert model.validation_score_ == pytest.approx(is_right.mean(), abs=0.03)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(probabilities.argmax(axis=1), model.predict(texts))
    confidence = probabilities.max(axis=1)
    assert confidence.mean() == pytest.approx(is_right.mean(), abs=0.03)
    is_sure = confidence >= model.confidence_threshold(0.95)
    assert is_sure.mean() > 0.6
    assert 0.93 < is_right[is_sure].mean() < 0.99


def test_the_confidence_curve():
    is_right = np.array([1] * 18 + [0, 1, 0, 0], bool)
    confidence = np.append(np.linspace(0.99, 0.82, 18), [0.7, 0.7, 0.6, 0.5])
    curve = accuracy_by_confidence(confidence, is_right, np.ones(22))
    found = [least_confidence(curve, accuracy) for accuracy in (0.5, 0.88, 0.92, 0.97, 0.98)]
    assert_allclose(found, [0, 0.6, 0.7, 0.82, np.inf])


@pytest.mark.parametrize("y", [["a", "b", "c"] * 2, ["a", "a", "a", "b", "b", "c"], list("abcdef")])
def test_six_texts_are_learnt_and_so_is_a_class_of_one(y):
    words = dict(
        zip("abcdef", ["refund", "card", "parcel", "login", "price", "thanks"], strict=True)
    )
    texts = [
        f"{start} {words[label]}"
        for start, label in zip(["my", "a", "the", "no", "our", "this"], y, strict=True)
    ]
    assert classifier().fit(texts, y).predict([f"{words[label]}s?" for label in y]).tolist() == y


def test_a_class_of_one_text_among_many_is_found():
    texts, y = topics(600, 10, 3, signal=0.6)
    model = classifier().fit([*texts, "lost my parcel"], [*y, 3])
    assert model.predict(["lost my parcel"]).tolist() == [3]


@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_weight_finds_a_faint_rare_class(n_classes):
    texts, y = topics(1500 * n_classes, 12, n_classes, signal=0.08)
    kept = np.flatnonzero((y > 0) | (np.arange(len(y)) < 60))
    test, y_test = topics(1000 * n_classes, 12, n_classes, signal=0.08, seed=1)
    plain, balanced = (
        classifier(class_weight=own).fit([texts[i] for i in kept], y[kept]).predict(test)
        for own in (None, "balanced")
    )
    assert np.mean(balanced[y_test == 0] == 0) > max(0.5, np.mean(plain[y_test == 0] == 0))
    assert balanced_accuracy_score(y_test, balanced) > balanced_accuracy_score(y_test, plain) - 0.01


def test_several_labels_get_a_threshold_for_f1_and_honest_probabilities():
    (texts, y), (test, y_test) = tagged(3000, 0), tagged(3000, 1)
    model = classifier().fit(texts, sparse.csr_array(y))
    predicted, probabilities = model.predict(test), model.predict_proba(test)
    assert_array_equal(predicted, model.decision_function(test) > 0)
    assert_array_equal(predicted, probabilities > model.thresholds_)
    assert probabilities.mean() == pytest.approx(y_test.mean(), abs=0.01)
    at_a_half = f1_score(y_test, probabilities > 0.5, average="micro")
    assert f1_score(y_test, predicted, average="micro") > max(0.4, at_a_half + 0.1)
    assert model.validation_score_ == pytest.approx(model.score(test, y_test), abs=0.04)
    with pytest.raises(ValueError, match="multi-label"):
        model.confidence_threshold(0.9)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e300, 0), (1e-3, 1e6)])
def test_numbers_are_learnt_on_any_scale(scale, shift):
    def sample(seed):
        texts, y = topics(1000, 12, 5, signal=0.4, seed=seed)
        return texts, y + np.random.default_rng(seed).normal(size=1000) / 2

    (texts, y), (test, y_test) = sample(0), sample(1)
    model = TextRegressor(random_state=0).fit(texts, pd.Series(scale * y + shift))
    score = 1 - np.mean(((model.predict(test) - shift) / scale - y_test) ** 2) / y_test.var()
    assert score > 0.72
    assert model.validation_score_ == pytest.approx(score, abs=0.05)


def test_noise_and_constants_give_the_mean():
    texts, y = topics(1000, signal=0)[0], np.random.default_rng(0).normal(size=1000)
    assert TextRegressor().fit(texts, y).predict(topics(200, signal=0, seed=1)[0]).std() < 0.15
    assert_allclose(TextRegressor().fit(TEXTS, [7] * 4).predict(["fine", ""]), 7)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (LABELS, "Row 0 of y must be a number.*TextClassifier"),
        ([1, 2, "3", 4], "Row 2 of y must be a number"),
        ([1, None, 3, 4], "Row 1 of y is missing"),
        ([1, 2, 3, np.inf], "Row 3 of y"),
        (np.ones((4, 2)), "MultiOutputRegressor"),
        ([1, 2, 3], "each of the 4 texts"),
    ],
)
def test_bad_numbers_are_explained(y, message):
    with pytest.raises(ValueError, match=message):
        TextRegressor().fit(TEXTS, y)


def test_the_classifier_sends_numbers_to_the_regressor():
    with pytest.raises(ValueError, match="TextRegressor"):
        classifier().fit(TEXTS, [0.5, 1.5, 2, 3])
    with pytest.warns(UserWarning, match="TextRegressor"):
        classifier().fit(topics(30)[0], 1000 * np.arange(30))


@pytest.mark.parametrize("model", BOTH, ids=name_of)
def test_only_the_ratios_of_weights_matter_and_zero_leaves_a_text_out(model):
    (texts, y), weights = topics(60), np.arange(60) % 3
    kept = np.flatnonzero(weights)
    without = clone(model).fit([texts[i] for i in kept], y[kept], weights[kept])
    for scale in 2.0**-10, 2.0**1000:
        assert_array_equal(
            apply(clone(model).fit(texts, y, scale * weights), texts), apply(without, texts)
        )
    heavy = clone(model).fit(["odd", "odd", *texts], [0, 1, *y], [1, 10, *np.ones(60)])
    assert heavy.predict(["odd"])[0] > 0.6


@pytest.mark.parametrize("model", BOTH + ACCURATE, ids=name_of)
def test_same_bits_on_any_number_of_threads(model):
    data, more = topics(300, n_classes=7), Corpus(topics(100, seed=1)[0])
    one, three = (clone(model).set_params(n_jobs=n).fit(*data, X_unlabeled=more) for n in (1, 3))
    assert pickle.dumps(one) == pickle.dumps(three.set_params(n_jobs=1))


@pytest.mark.usefixtures("without_trials")
def test_networks_side_by_side_are_those_trained_in_turn(monkeypatch):
    data = topics(200, n_classes=3)
    together = classifier(preset="accurate", n_jobs=3).fit(*data)
    monkeypatch.setattr("sknbon._blend.cnn_member._MOST_TOKENS_SIDE_BY_SIDE", 0)
    assert together._blend_.scorers[-1].kind == "cnn"
    assert pickle.dumps(clone(together).fit(*data)) == pickle.dumps(together)


def test_the_accurate_preset_is_the_fast_one_where_its_further_models_add_nothing():
    data, new = topics(300), topics(50, seed=1)[0]
    fast, accurate = (classifier(preset=own).fit(*data) for own in ("fast", "accurate"))
    assert_allclose(accurate.predict_proba(new), fast.predict_proba(new), atol=1e-7)


@pytest.mark.parametrize(("word", "length"), [("{}", 2), ("ab{}", 3), ("abcdefg{}", 4)])
def test_many_classes_of_long_texts_get_subwords_of_one_length(monkeypatch, word, length):
    monkeypatch.setattr("sknbon._blend.planning.MUCH_WORK", 3000)
    texts = [f"{word.format(letter)} ? " * 60 for letter in "xyz" * 3]
    model = classifier().fit(texts, [0, 1, 2] * 3)
    assert model.char_ngram_range_ == (length, length)
    assert [own.view for own in model._blend_.linear.featurizer.blocks] == ["words"]
    assert classifier().fit(texts[:6], [0, 1, 2] * 2).char_ngram_range_ == (2, 5)


def test_unlabeled_texts_teach_words_that_no_labelled_text_has():
    def texts_of(classes, words, rng):
        return [" ".join(rng.choice(words[own], 8)) for own in classes]

    rng, y = np.random.default_rng(0), np.arange(400) % 2
    words = np.array([chr(0x4E00 + i) for i in range(400)]).reshape(2, -1)
    texts, test = texts_of(y[:100], words[:, :100], rng), texts_of(y, words[:, 100:], rng)
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(classifier(), {}, cv=2, error_score="raise")
        search.fit(texts, y[:100], X_unlabeled=Corpus(texts_of(y.repeat(5), words, rng)))
    assert search.score(test, y) > 0.95
    assert classifier().fit(texts, y[:100]).score(test, y) < 0.65


@pytest.mark.parametrize("model", ACCURATE, ids=name_of)
def test_the_accurate_preset_reads_what_no_ngram_tells(model):
    """The label is which of two words comes first, with another between them."""

    def sample(seed):
        y, others = np.arange(600) % 2, np.random.default_rng(seed).integers(20, size=(600, 3))
        pairs = zip(y, others, strict=True)
        return [f"w{a} {'xy'[own]} w{b} {'yx'[own]} w{c}" for own, (a, b, c) in pairs], y

    seen = []
    model = clone(model).set_params(preprocessor=lambda text: seen.append(text) or text)
    model.set_params(char_ngram_range=None)  # which would bring trigrams of stems
    assert model.fit(*sample(0)).validation_score_ > 0.9
    assert len(seen) == 600  # each text is read once
    assert model.score(*sample(1)) > 0.9
    chance = 0.5 if is_classifier(model) else 0
    assert model.set_params(preset="fast").fit(*sample(0)).score(*sample(1)) < chance + 0.1


@pytest.mark.parametrize("y", [[0, 1], [0, 1, 2], [[0, 1], [1, 1], [0, 0]]])
@pytest.mark.parametrize("texts", [["same"] * 3, ["one", "two", ""]])
def test_the_accurate_preset_takes_tiny_corpora(texts, y):
    model = clone(ACCURATE[0]).fit(texts[: len(y)], y, X_unlabeled=Corpus(["more"]))
    assert np.isfinite(pickle.loads(pickle.dumps(model)).predict_proba(["one", ""])).all()


def test_auto_follows_the_texts(monkeypatch):
    monkeypatch.setattr("sknbon._blend.planning.TOKENS_OF_A_RICH_CLASS", 2000)
    for data, expected in [
        (topics(400, 20), ((1, 2), (2, 5))),
        (topics(40, 200), ((1, 3), None)),
        (topics(40, 200, n_classes=5), ((1, 2), (2, 5))),
    ]:
        model = classifier().fit(*data)
        assert (model.ngram_range_, model.char_ngram_range_) == expected
    words = classifier(ngram_range=(1, 1), char_ngram_range=None).fit(TEXTS, LABELS)
    assert_array_equal(*words.predict_proba(["fine film dulll", "film fine"]))


@pytest.mark.parametrize(("n_texts", "has_regions"), [(6, False), (10, True), (14, False)])
@pytest.mark.usefixtures("without_trials")
def test_much_long_text_gives_regions_without_unlabeled_texts(monkeypatch, n_texts, has_regions):
    monkeypatch.setattr("sknbon._blend.planning.TOKENS_OF_A_RICH_CLASS", 400)
    monkeypatch.setattr("sknbon._blend.planning.MOST_TOKENS_FOR_OWN_REGIONS", 1200)
    texts, y = topics(n_texts, 100)
    model = classifier(preset="accurate").fit(texts, y)
    assert (model._blend_.scorers[-1].cnn.inputs[1] is not None) == has_regions
    assert model.score(texts, y) == 1


FITTED = {}


@settings(max_examples=40)
@given(st.lists(st.sampled_from(["t0w1", "T1w2x", "t2", "w3", "é", "!"]), max_size=8).map(" ".join))
@pytest.mark.parametrize(
    ("model", "n_classes"),
    [(BOTH[0], 2), (BOTH[0], 3), (BOTH[1], 4), (ACCURATE[0], 5), (ACCURATE[1], 6)],
)
def test_terms_add_up_to_the_score(model, n_classes, text):
    if n_classes not in FITTED:
        more = Corpus(topics(50, seed=1)[0])
        FITTED[n_classes] = clone(model).fit(*topics(90, n_classes=n_classes), X_unlabeled=more)
    model = FITTED[n_classes]
    result = explain(model, text)
    score = getattr(model, "decision_function", model.predict)([text]).max()
    assert result.score == score
    assert result.contributions.sum() + result.baseline == pytest.approx(score, abs=1e-4)
    assert len(set(result.features)) == len(result.features)
    for feature, spans in zip(result.features, result.spans, strict=True):
        assert {text[start:stop].lower() for start, stop in spans} == {feature}


@pytest.mark.parametrize("model", BOTH, ids=name_of)
@pytest.mark.parametrize(
    ("name", "value"),
    [("preset", "best"), ("ngram_range", None), ("char_ngram_range", 3), ("device", "gpu")],
)
def test_bad_parameters_are_named(model, name, value):
    with pytest.raises(ValueError, match=f"{name} must"):
        clone(model).set_params(**{name: value}).fit(iter(()), [])


@pytest.mark.parametrize("preset", ["fast", "accurate"])
def test_verbose_shows_one_bar(capsys, preset):
    classifier(preset=preset, verbose=1).fit(TEXTS, LABELS, X_unlabeled=Corpus(TEXTS))
    lines = capsys.readouterr().err.split("\n")
    assert len(lines) == 2
    assert lines[0].split("\r")[-1].startswith("TextClassifier: 100%")


def test_ctrl_c_stops_every_thread_and_keeps_the_last_fit(ctrl_c_in):
    model = classifier(n_jobs=2).fit(TEXTS, LABELS)
    before = pickle.dumps(model)
    calls = ctrl_c_in(problems, "descend")
    with pytest.raises(KeyboardInterrupt):
        model.fit(*topics(3000, n_classes=20))
    assert len(calls) < 30  # of hundreds
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("name", ["weights", "outputs", "offsets"])
def test_a_damaged_table_does_not_load(name):
    state = classifier().fit(TEXTS, LABELS).__getstate__()
    table = state["_blend_"]["members"][0]
    sound = table[name]
    for array in sound[:-1], sound + 1 if name != "weights" else sound.astype(float):
        table[name] = array
        with pytest.raises(ValueError, match="damaged"):
            classifier().__setstate__(state)


def test_a_rare_label_gets_a_lower_cut_unless_that_would_raise_false_alarms():
    scores = np.tile([-9.0, -9.0, -2.0, -0.5], (50, 1))
    cuts = lower_for_rare_labels(-1.0, scores, scores > 0, np.array([6399, 3, 3, 3]))
    assert_allclose(cuts, [-1.1, -5, -2, -1], atol=0.01)


def test_texts_that_share_nothing_are_learnt():
    texts, y = [chr(0x4E00 + i) for i in range(120)], np.arange(120) % 2
    assert classifier().fit(texts, y).score(texts, y) == 1


def test_much_text_of_a_few_codes_is_learnt(monkeypatch):
    monkeypatch.setattr("sknbon._blend.planning.LARGE_CORPUS", Size(1000, 0))
    rng, y = np.random.default_rng(0), np.arange(1000) % 2
    texts = [" ".join(rng.choice(list("acg" + "ta"[label]), 150)) for label in y]
    assert classifier().fit(texts, y, X_unlabeled=Corpus(texts[:9])).score(texts, y) == 1
