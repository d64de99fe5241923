"""The two classifiers, as users meet them."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV

from sknbon import BowCNNClassifier, SeqCNNClassifier
from sknbon._cnn.backends.cpu import backend
from sknbon._cnn.backends.interface import OutputTargets
from sknbon._cnn.training import trainer
from sknbon._cnn.training.targets import judge, make_targets, prior_scores
from sknbon._supervised.class_weights import weigh_classes
from sknbon._supervised.labels import Labels
from sknbon._supervised.thresholds import find_thresholds
from tests.helpers import CLASSIFIERS, LABELS, TEXTS, name_of, topics


@pytest.fixture(params=CLASSIFIERS, ids=name_of)
def model(request):
    return clone(request.param)


@pytest.fixture(params=[SeqCNNClassifier, BowCNNClassifier])
def default(request):
    return request.param(random_state=0)


def tagged(n_texts, seed, shares=(0.5, 0.2, 0.05)):
    """Return texts with several labels, each of which brings some words of its own."""
    rng = np.random.default_rng(seed)
    y = (rng.random((n_texts, len(shares))) < shares).astype(int)
    texts = []
    for row in y:
        words = [f"t{label}w{rng.integers(4)}" for label in np.flatnonzero(row).repeat(3)]
        texts.append(" ".join(rng.permutation([*words, *map(str, rng.integers(50, size=8))])))
    return texts, y


def test_the_defaults_learn_from_twenty_texts(default):
    default.fit(*topics(20, n_words=12, signal=0.8))
    assert default.score(*topics(200, n_words=12, signal=0.8, seed=1)) > 0.95
    assert len(default.loss_curve_) == default.n_epochs_ == default.best_epoch_ == 100
    assert default.loss_curve_[-1] < default.loss_curve_[0] / 3


def test_the_defaults_learn_a_hundred_classes_from_short_texts(default):
    default.fit(*topics(800, n_words=8, n_classes=100, signal=0.8))
    assert default.score(*topics(400, n_words=8, n_classes=100, signal=0.8, seed=1)) > 0.9


def test_only_seq_regions_see_word_order():
    texts, y = ["x a b y", "x b a y"] * 10, [0, 1] * 10
    parameters = {"n_filters": 32, "random_state": 0}
    assert SeqCNNClassifier(**parameters).fit(texts, y).score(texts, y) == 1
    one_bag = BowCNNClassifier(region_size=7, stride=7, variable_stride=False, **parameters)
    assert_allclose(*one_bag.fit(texts, y).decision_function(texts[:2]), atol=1e-5)


def test_pooling_units_see_position():
    texts, y = ["a" + " x" * 30, "x " * 30 + "a"] * 10, [0, 1] * 10
    model = SeqCNNClassifier(region_size=1, n_filters=32, random_state=0)
    assert model.fit(texts, y).score(texts, y) == 0.5
    assert model.set_params(n_pooling_units=2).fit(texts, y).score(texts, y) == 1


@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
@pytest.mark.parametrize("pooling", ["max", "average"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_every_loss_and_pooling_learns_with_branches(model, loss, pooling, n_classes):
    model.set_params(loss=loss, pooling=pooling, region_size=(2, 8), n_pooling_units=2)
    model.fit(*topics(300, n_classes=n_classes))
    assert model.score(*topics(200, n_classes=n_classes, seed=1)) > 0.9
    assert model.stride_ == ((1, 2) if model.stride == "auto" else (1, 1))
    assert hasattr(model, "predict_proba") == (loss == "log_loss")
    assert hasattr(model.set_params(loss="log_loss"), "predict_proba") == (loss == "log_loss")


@pytest.mark.parametrize("pooling", ["max", "average"])
def test_the_same_bits_on_any_number_of_threads(model, pooling, monkeypatch):
    texts, y = topics(250, n_classes=3)
    model.set_params(n_filters=200, n_epochs=2, region_size=(2, 3), pooling=pooling)
    saved = [pickle.dumps(model.set_params(n_jobs=1).fit(texts, y)._network_.arrays)]
    scores = model.decision_function(texts)
    monkeypatch.setattr(backend, "_LEAST_WORK", 1)
    for n_jobs in (2, 4):
        saved.append(pickle.dumps(model.set_params(n_jobs=n_jobs).fit(texts, y)._network_.arrays))
        assert_array_equal(model.decision_function(texts), scores)
    assert len(set(saved)) == 1
    assert (model.set_params(random_state=1).fit(texts, y).decision_function(texts) != scores).all()


@pytest.mark.parametrize(
    "classes", [["tech support", "sales"], [True, False], [-1, 7], [1.0, 2.0, 5.0], list("cab")]
)
def test_labels_keep_their_type(model, classes):
    texts, positions = topics(90, n_classes=len(classes), signal=0.6)
    y = [classes[i] for i in positions]
    predicted, probabilities = model.fit(texts, y).predict(texts), model.predict_proba(texts)
    assert predicted.tolist() == y
    assert {type(label) for label in predicted.tolist()} == {type(classes[0])}
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], predicted)


@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array, pd.DataFrame])
def test_several_labels_a_text(model, loss, container):
    (texts, y), (new, y_new) = tagged(600, 0), tagged(300, 1)
    predicted = model.set_params(loss=loss).fit(texts, container(y)).predict(new)
    assert f1_score(y_new, predicted, average="macro") > 0.9
    assert_array_equal(predicted, model.decision_function(new) > 0)
    assert loss != "log_loss" or np.array_equal(predicted, model.predict_proba(new) > 0.5)


def test_tuned_thresholds_recover_a_label_that_scores_low(model):
    (texts, y), (new, y_new) = tagged(1500, 0), tagged(500, 1)
    model.set_params(class_weight={1: 0.02}, word_dropout=0.5, dropout=0.8)
    plain = f1_score(y_new[:, 1], model.fit(texts, y).predict(new)[:, 1])
    model.set_params(tune_thresholds=True).fit(texts, y)
    assert f1_score(y_new[:, 1], model.predict(new)[:, 1]) > plain + 0.3
    assert model.thresholds_[1] < 0


def test_thresholds_from_x_val_only_shift_the_scores(model):
    (texts, y), (X_val, y_val) = topics(200, signal=0.1), topics(100, signal=0.1, seed=1)
    plain = model.fit(texts, y).decision_function(X_val)
    model.set_params(tune_thresholds=True).fit(texts, y, X_val=X_val, y_val=y_val)
    assert_allclose(model.decision_function(X_val), plain - model.thresholds_, atol=1e-5)
    best = max(f1_score(y_val, plain > cut) for cut in plain)
    assert f1_score(y_val, model.predict(X_val)) == best


def test_tuning_thresholds_loses_no_text(model):
    texts, y = topics(40)
    texts = [f"{text} only{i}" for i, text in enumerate(texts)]
    model.set_params(tune_thresholds=True).fit(texts, y)
    assert all(f"only{i}" in model.vocabulary_ for i in range(40))


def test_labels_with_little_evidence_share_a_threshold_or_keep_zero():
    scores = np.tile(-np.arange(200.0)[:, np.newaxis], 5)
    y = np.zeros((200, 5), bool)
    y[:30, 0] = y[:6, 1] = y[:8, 2] = True  # label 3 has no text
    y[::-20, 4] = True  # and the scores tell nothing of label 4
    weights = np.ones(200)
    assert find_thresholds(scores, y, weights).tolist() == [-29.5] + [-5.5] * 4
    assert (
        find_thresholds(scores[:, 2:], y[:, 2:] & [True, False, False], weights).tolist() == [0] * 3
    )


@pytest.mark.parametrize("early_stopping", [False, True])
def test_sorted_classes_are_learnt_as_well_as_shuffled_ones(model, early_stopping):
    (texts, y), new = topics(1000, signal=0.12), topics(1000, signal=0.12, seed=1)
    order = np.random.default_rng(0).permutation(1000)
    model.set_params(early_stopping=early_stopping, n_epochs=8)
    shuffled = model.fit([texts[i] for i in order], y[order]).score(*new)
    assert model.fit(texts, y).score(*new) > max(0.85, shuffled - 0.03)


def test_early_stopping_restores_the_best_epoch(model):
    (texts, y), (X_val, y_val) = topics(300, signal=0.04), topics(200, signal=0.04, seed=1)
    model.set_params(early_stopping=True, n_epochs=200, n_iter_no_change=3)
    scores = model.fit(texts, y, X_val=X_val, y_val=y_val).validation_scores_
    assert len(scores) == len(model.loss_curve_) == model.n_epochs_ == model.best_epoch_ + 3 < 200
    assert model.score(X_val, y_val) == max(scores) == scores[model.best_epoch_ - 1] != scores[-1]


def test_early_stopping_sees_progress_before_the_first_right_answer():
    y = np.array([[1, 0], [0, 1], [0, 0]])
    targets = OutputTargets(y, np.ones(3), np.ones((2, 2)), is_squared=False)
    merits = [judge(targets, True, step * y - 3.0) for step in (1, 2, 4)]
    assert [f1 for f1, _ in merits] == [0, 0, 1]
    assert merits[0] < merits[1] < merits[2]
    assert judge(targets, True, np.array([[1, 1], [1, -1], [-1, -1]]))[0] == 0.4


@pytest.mark.parametrize(
    "y", [[0, 0, 0, 1], [0, 1, 2, 2], [1, 0, 1, 2], [[1, 0], [1, 0], [0, 0], [0, 1]]]
)
def test_a_class_of_one_text_is_trained_on(model, y):
    texts = ["a", "b", "c", "d"]
    for fraction in (0.1, 0.9):
        model.set_params(early_stopping=True, validation_fraction=fraction).fit(texts, y)
        known = np.array([y[texts.index(word)] for word in model.vocabulary_])
        assert known.any(axis=0).all() if known.ndim == 2 else set(known) == set(y)
        assert len(known) < 4


def test_balanced_classes_recall_the_minority(model):
    texts, y = topics(2000, n_words=20, signal=0.7)
    texts, y, new = texts[10:1010], y[10:1010], texts[1010:]
    plain = model.fit(texts, y).predict(new).mean()
    balanced = model.set_params(class_weight="balanced").fit(texts, y).predict(new).mean()
    assert balanced >= max(0.8, plain)
    assert model.predict(topics(400, n_words=20, seed=1)[0][:200]).mean() < 0.05


def test_weights_decide_between_texts_that_disagree(model):
    texts, y = ["same words"] * 40, [0, 1] * 20
    by_text = model.fit(texts, y, sample_weight=[1, 4] * 20).predict_proba(texts[:1])
    by_class = model.set_params(class_weight={1: 4}).fit(texts, y).predict_proba(texts[:1])
    assert_allclose(by_text, [[0.2, 0.8]], atol=0.05)
    assert_array_equal(by_class, by_text)
    model.set_params(class_weight="balanced").fit(texts, [[1, 0], [0, 1], [0, 1], [0, 1]] * 10)
    assert_allclose(model.predict_proba(texts[:1]), 0.5, atol=0.05)


def test_a_text_of_weight_zero_is_left_out(model):
    expected = model.fit(TEXTS, LABELS).decision_function(TEXTS)
    model.fit(["zebra film", *TEXTS], ["bad", *LABELS], sample_weight=[0, 1e30, 1e30, 1e30, 1e30])
    assert_array_equal(model.decision_function(TEXTS), expected)


def test_weight_decay_shrinks_the_filters(model):
    def size(alpha):
        network = model.set_params(alpha=alpha).fit(TEXTS, LABELS)._network_
        return np.linalg.norm(network.filters[0]) * network.scale

    assert size(0) > size(0.1) > size(0.5) > size(1e9) == 0


def test_the_commonest_words_are_kept_and_ties_go_alphabetically(model):
    texts = [" ".join(f"w{i:03}" for i in range(600)[::-1]), "zz zz"]
    model.set_params(max_features=4, n_epochs=1).fit(texts, [0, 1])
    assert dict(model.vocabulary_) == {"zz": 0, "w000": 1, "w001": 2, "w002": 3}


def test_texts_with_little_or_nothing_known(model):
    model.set_params(region_size=(1, 5), n_pooling_units=10).fit([*TEXTS, ""], [*LABELS, "bad"])
    assert np.isfinite(model.predict_proba(["", "zebra", "thanks", "fine"])).all()
    assert model.predict([]).shape == model.decision_function([]).shape == (0,)
    assert model.predict_proba([]).shape == (0, 2)


@pytest.mark.parametrize("pooling", ["max", "average"])
def test_a_million_words_need_no_memory_for_each_word_and_filter(model, pooling):
    rng = np.random.default_rng(0)
    texts = [rng.choice(list("abcdefgh"), 1_000_000).tolist(), ["z"]]
    model.set_params(pooling=pooling, n_epochs=1, word_dropout=0).fit(TEXTS, LABELS)
    peaks = []
    for n_filters in (64, 512):
        tracemalloc.start()
        scores = model.set_params(n_filters=n_filters).fit(texts, [0, 1]).decision_function(texts)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert np.isfinite(scores).all()
    assert peaks[1] - peaks[0] < 1_000_000 * (512 - 64) / 8 / 10  # a tenth of a bit for each


@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
def test_the_highest_learning_rate_gives_a_finite_model(model, loss):
    texts, y = topics(200, n_classes=3)
    model.set_params(learning_rate=10, loss=loss, alpha=0).fit(texts, y)
    assert np.isfinite(model.decision_function(texts)).all()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("region_size", value) for value in (0, (), (2, 2.5), "3", True)),
        *(("stride", value) for value in (0, 21, 1.0, None)),
        *(("learning_rate", value) for value in (0, 1e6, float("nan"), "auto")),
        *(
            ("class_weight", value)
            for value in ("even", {"bad": -1}, [1, 2], {"bad": 0, "good": 0})
        ),
        ("n_filters", 0),
        ("pooling", "mean"),
        ("n_pooling_units", 1.5),
        ("loss", "hinge"),
        ("alpha", -1),
        ("dropout", 1),
        ("word_dropout", -0.1),
        ("n_epochs", "many"),
        ("batch_size", 0),
        ("tune_thresholds", "yes"),
        ("early_stopping", 1),
        ("validation_fraction", 0),
        ("n_iter_no_change", 0),
        ("device", "gpu"),
        ("random_state", -1),
    ],
)
def test_bad_parameters_are_named(model, name, value):
    with pytest.raises(ValueError, match=f"{name} must"):
        model.set_params(**{name: value}).fit(TEXTS, LABELS)


STOPS = {"early_stopping": True}


@pytest.mark.parametrize(
    ("parameters", "y", "arguments", "message"),
    [
        ({}, [0] * 4, {}, "only 1 class"),
        ({}, [0.5, 1.5, 0.1, 2], {}, "Unknown label type"),
        ({}, [0, 1, None, 1], {}, "Row 2 of y"),
        ({}, [0, 1], {}, "one row for each of the 4"),
        ({"class_weight": {"god": 2}}, LABELS, {}, r"class_weight names \['god'\]"),
        ({"tune_thresholds": True}, [0, 1, 2, 2], {}, "tune_thresholds needs"),
        ({}, LABELS, {"X_val": TEXTS, "y_val": LABELS}, "need early_stopping"),
        (STOPS, [0, 1, 2, 3], {}, "each class needs one"),
        (STOPS, LABELS, {"X_val": TEXTS}, "together"),
        (STOPS, LABELS, {"X_val": [], "y_val": []}, "X_val holds no texts"),
        (STOPS, LABELS, {"X_val": [None], "y_val": ["bad"]}, "Row 0 of X_val"),
        (STOPS, LABELS, {"X_val": ["a"], "y_val": [None]}, "Row 0 of y_val"),
        (STOPS, LABELS, {"X_val": ["a"], "y_val": ["fair"]}, "y_val holds 'fair'"),
        (STOPS, LABELS, {"X_val": ["a"], "y_val": [[0, 1]]}, "y_val must have shape"),
    ],
)
def test_bad_labels_are_explained(model, parameters, y, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.set_params(**parameters).fit(TEXTS, y, **arguments)


def test_a_network_too_large_is_refused_before_it_is_made(model, monkeypatch):
    monkeypatch.setattr(trainer, "draw_network", None)
    with pytest.raises(MemoryError, match=r"GB.*max_features, n_filters"):
        model.set_params(n_filters=10**12).fit(TEXTS, LABELS)


@pytest.mark.parametrize(
    "parameters",
    [
        {"pooling": "average", "early_stopping": True},
        {"pooling": "max", "region_size": 40, "n_pooling_units": 30, "max_features": 10},
    ],
)
def test_the_memory_check_covers_what_training_takes(model, parameters, monkeypatch):
    texts, y = [[f"w{i}_{j}" for j in range(200)] for i in range(100)], [0, 1] * 50
    model.set_params(n_epochs=1, n_jobs=1, **parameters).fit(texts, y)
    checked = []

    def note(n_bytes, *messages):
        checked.append(n_bytes)
        tracemalloc.start()

    monkeypatch.setattr(trainer, "require_memory", note)
    model.fit(texts, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.7 * peak < checked[0] < 1.3 * peak


@pytest.mark.parametrize(("n_epochs", "n_noisy"), [(1, 1), (2, 1), (9, 8), (20, 18)])
def test_the_last_epochs_drop_no_words(model, n_epochs, n_noisy, monkeypatch):
    thresholds, drop_words = [], backend.drop_words

    def note(*arguments):
        thresholds.append(arguments[3])
        drop_words(*arguments)

    monkeypatch.setattr(backend, "drop_words", note)
    model.set_params(n_epochs=n_epochs).fit(TEXTS, LABELS)
    assert [bool(t) for t in thresholds] == [True] * n_noisy + [False] * (n_epochs - n_noisy)


@pytest.mark.parametrize("size", [1, 1e307])
def test_balancing_a_label_that_every_text_has(size):
    y = np.column_stack([np.arange(1000) % 2, np.ones(1000)]).astype(bool)
    for seed in range(10):
        labels = Labels(
            np.arange(2),
            sparse.csr_array(y),
            size * np.random.default_rng(seed).uniform(0.5, 2, 1000),
        )
        priors = prior_scores(make_targets(labels, weigh_classes("balanced", labels), False))
        assert_allclose(priors, [0, np.log(2001)], atol=1e-3)


def test_ctrl_c_stops_training_and_keeps_the_last_fit(model, ctrl_c_in):
    model.fit(TEXTS, LABELS).set_params(n_filters=1000, n_jobs=2)
    before = pickle.dumps(model)
    calls = ctrl_c_in(backend, "project")
    with pytest.raises(KeyboardInterrupt):
        model.fit(*topics(200, n_words=400))
    assert len(calls) <= 16  # one batch
    assert pickle.dumps(model) == before


def test_verbose_shows_a_bar(model, capsys):
    model.set_params(n_epochs=3).fit(TEXTS, LABELS)
    assert capsys.readouterr() == ("", "")
    model.set_params(verbose=1).fit(TEXTS, LABELS)
    assert f"loss={model.loss_curve_[-1]:.4f}" in capsys.readouterr().err


@pytest.mark.parametrize("container", [list, pd.Series])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda seq, bow: GridSearchCV(seq, {"region_size": [3, (2, 3)]}, cv=2, n_jobs=2),
        lambda seq, bow: CalibratedClassifierCV(bow.set_params(loss="squared_error"), cv=2),
        lambda seq, bow: VotingClassifier([("seq", seq), ("bow", bow)], voting="soft"),
        lambda seq, bow: StackingClassifier([("seq", seq), ("bow", bow)], cv=2),
    ],
    ids=["grid", "calibrated", "voting", "stacking"],
)
def test_meta_estimators_take_raw_text(wrap, container):
    (texts, y), (new, y_new) = topics(120, n_classes=3, signal=0.5), topics(60, n_classes=3, seed=1)
    names = np.array(["a", "b", "c"])
    model = wrap(*map(clone, CLASSIFIERS)).fit(container(texts), names[y])
    assert model.score(container(new), names[y_new]) > 0.9
    assert model.predict_proba(container(new)).shape == (60, 3)
