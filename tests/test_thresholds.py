"""with_thresholds: the rule, its targets, and all that must follow it."""

import json
import pickle
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_array_equal
from scipy.special import softmax
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import f1_score, make_scorer, precision_score, recall_score
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline

from sknbon import TextClassifier
from sknbon._blend.links import Link
from sknbon._blend.rules import ClassThresholds
from sknbon.export import to_onnx
from sknbon.inspection import cross_evaluate, evaluate, expected_score, suggest
from tests.helpers import open_onnx, topics
from tests.test_cli import read
from tests.test_many_classes import titles
from tests.test_saving import SAVED, load_saved

NAMES = np.array(["a", "b", "rare"])


def skewed(seed, tilt=0.6):
    """Return texts whose words all lean a little, so that their probabilities have every value."""
    chances = softmax(tilt * np.random.default_rng(0).normal(size=(3, 1500)), axis=1)
    rng, y = np.random.default_rng(seed + 1), np.repeat([0, 1, 2], [1500, 1500, 500])
    return [" ".join(f"w{i}" for i in rng.choice(1500, 16, p=chances[own])) for own in y], y


(TEXTS, Y), (NEW, Y_NEW) = skewed(0), skewed(1)


def tags(y):
    return pd.DataFrame({"high": y > 0, "top": y > 1})


@pytest.fixture(scope="module")
def model():
    return TextClassifier(random_state=0).fit(TEXTS, NAMES[Y])


@pytest.fixture(scope="module")
def tagger():
    return TextClassifier(random_state=0).fit(TEXTS, tags(Y))


def labels_in_onnx(model, texts, folder):
    to_onnx(model, folder / "model.onnx")
    return open_onnx(folder / "model.onnx").run(["label"], {"text": texts})[0]


@pytest.mark.parametrize(
    ("probabilities", "unsure", "expected"),
    [
        ([0.6, 0.1, 0.3], "?", "rare"),  # it reaches its threshold, though another is likelier
        ([0.0, 0.7, 0.3], "?", "b"),  # the likelier of two that reach theirs
        ([0.5, 0.4, 0.1], "?", "a"),
        ([0.3, 0.6, 0.1], "?", "?"),
        ([0.3, 0.6, 0.1], None, "a"),
    ],
)
def test_the_three_steps(probabilities, unsure, expected):
    rule = ClassThresholds.of(NAMES, [np.nan, 0.7, 0.2], unsure, Link(False))
    assert rule.answers[rule.choose(np.array([probabilities]))] == expected


@pytest.mark.parametrize(
    ("kind", "measure"), [("recall", recall_score), ("precision", precision_score)]
)
def test_a_target_is_met_on_new_texts(model, tagger, kind, measure):
    ruled = model.with_thresholds(**{kind: {"rare": 0.9}})
    assert measure(Y_NEW == 2, ruled.predict(NEW) == "rare") == pytest.approx(0.9, abs=0.05)
    assert_array_equal(ruled.predict_proba(NEW), model.predict_proba(NEW))
    assert ruled.validation_score_ == pytest.approx(ruled.score(NEW, NAMES[Y_NEW]), abs=0.03)
    assert not hasattr(model, "thresholds_")

    ruled = tagger.with_thresholds(**{kind: {"top": 0.9}})
    assert measure(Y_NEW == 2, ruled.predict(NEW)[:, 1]) == pytest.approx(0.9, abs=0.05)
    assert ruled.thresholds_[0] == tagger.thresholds_[0]
    assert ruled.validation_score_ == pytest.approx(ruled.score(NEW, tags(Y_NEW)), abs=0.05)


def test_targets_hold_together(model):
    ruled = model.with_thresholds(precision=0.95, recall={"rare": 0.85}, unsure="ask")
    predicted, y = ruled.predict(NEW), NAMES[Y_NEW]
    assert precision_score(y, predicted, labels=["a", "b"], average=None).min() > 0.92
    assert recall_score(y == "rare", predicted == "rare") > 0.8
    predicted = model.with_thresholds(recall=0.7, unsure="ask").predict(NEW)
    assert recall_score(y, predicted, labels=NAMES, average=None) == pytest.approx(0.7, abs=0.06)


def test_a_precision_with_room_to_spare_gives_no_runner_up_the_doubtful_rows(model):
    asked = {"thresholds": {"a": 0.99}, "precision": {"b": 0.5}}
    assert model.with_thresholds(**asked).thresholds_[1] < 0.1
    assert model.with_thresholds(**asked, unsure="ask").thresholds_[1] > 1 / 3


def test_a_target_out_of_reach_says_what_is_not():
    texts, y = skewed(0, tilt=0.15)
    model = TextClassifier(random_state=0).fit(texts[:3000], y[:3000])
    with pytest.raises(ValueError, match=r"a precision of at most 0\.\d+ for the class 1") as error:
        model.with_thresholds(precision={1: 0.99})
    model.with_thresholds(precision={1: float(str(error.value).split("most ")[1].split()[0])})
    with pytest.raises(ValueError, match="a recall of at most"):
        model.with_thresholds(recall=0.9, unsure=-1)
    with pytest.raises(ValueError, match=r"at most 0\.\d+ at a recall of 0\.9 for the class 1"):
        model.with_thresholds(precision={1: 0.9}, recall={1: 0.9})


@pytest.mark.parametrize("n_classes", [60, 600])
def test_small_classes_share_a_threshold_or_are_refused(n_classes):
    texts, y = topics(12 * n_classes, 6, n_classes, signal=0.25)
    model = TextClassifier(random_state=0).fit(texts, y)
    ruled = model.with_thresholds(precision=0.95, unsure=-1)
    new, y_new = topics(3000, 6, n_classes, signal=0.25, seed=1)
    report = evaluate(ruled, new, y_new)
    assert model.score(new, y_new) < 0.9 < report.answered_accuracy
    assert report.answered > 0.3
    with pytest.raises(ValueError, match=r"30 held-out rows to measure, and the class 7 had \d+"):
        model.with_thresholds(recall={7: 0.9})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"precision": 0.9}, "Every class has a threshold"),
        ({"recall": {"typo": 0.9}}, r"names \['typo'\]"),
        ({"recall": {"a": 90}}, "above 0 and at most 1"),
        ({"thresholds": [0.1, 0.2, 0.3], "unsure": "?"}, "or a dict"),
        ({"thresholds": {"a": 0.5}, "recall": {"a": 0.9}}, "one or the other"),
        ({"precision": {"a": 0.9, "b": 0.9}, "unsure": "a"}, "no target or threshold of its own"),
        ({"unsure": "?"}, "unsure needs"),
        ({"thresholds": 0.5, "unsure": ["?"]}, "unsure must be"),
    ],
)
def test_bad_arguments(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.with_thresholds(**arguments)


def test_unsure_is_not_for_several_labels(tagger):
    with pytest.raises(ValueError, match="one class a text"):
        tagger.with_thresholds(0.5, unsure="?")


def test_a_released_model_takes_thresholds_but_no_target():
    model, X, probabilities = load_saved(SAVED[0].with_name("format-4.pickle.xz"))["classifier"]
    found = model.with_thresholds({"good": 0.3}).predict(X)
    assert_array_equal(found == "good", probabilities[:, 1] >= 0.3)
    with pytest.raises(ValueError, match="Fit it again"):
        model.with_thresholds(recall={"good": 0.9})


@pytest.mark.parametrize(
    ("names", "unsure"),
    [
        (NAMES, "ask a person"),
        ([1, 2, 3], -1),
        ([1, 2, 3], "?"),
        (NAMES, "a"),
        (NAMES.astype(object), -1),
        ([1.0, 2.0, 3.0], 0.5),
    ],
)
def test_the_rule_is_saved_compressed_and_exported(tmp_path, names, unsure):
    names = np.array(names)
    model = TextClassifier(random_state=0).fit(TEXTS, names[Y])
    ruled = model.with_thresholds(precision=0.9, unsure=unsure)
    expected = ruled.predict(NEW)
    assert unsure in expected.tolist()
    assert ruled.score(NEW, names[Y_NEW]) == np.mean(expected == names[Y_NEW])
    assert evaluate(ruled, NEW, names[Y_NEW]).score == pytest.approx(ruled.score(NEW, names[Y_NEW]))
    loaded = skops.io.loads(skops.io.dumps(ruled), trusted=["sknbon.TextClassifier"])
    for own in loaded, pickle.loads(pickle.dumps(ruled.compress("float32"))):
        assert_array_equal(own.predict(NEW), expected)
        assert_array_equal(own.with_thresholds(precision=0.9, unsure=unsure).predict(NEW), expected)
    assert np.mean(labels_in_onnx(ruled, NEW, tmp_path).astype(str) == expected.astype(str)) > 0.999
    assert_array_equal(ruled.fit(TEXTS, names[Y]).predict(NEW), model.predict(NEW))


def test_rules_without_unsure_are_exported(tmp_path, model, tagger):
    many = TextClassifier(random_state=0).fit(*titles(1200, 40))
    for ruled, texts in (
        (model.with_thresholds({"b": 0.9}, recall={"rare": 0.9}), NEW),
        (tagger.with_thresholds(recall=0.9), NEW),
        (many.with_thresholds({many.classes_[0]: 0.001}), titles(300, 40, 1)[0]),
    ):
        assert np.mean(labels_in_onnx(ruled, texts, tmp_path) == ruled.predict(texts)) > 0.999
    metadata = {own.key: own.value for own in onnx.load(tmp_path / "model.onnx").metadata_props}
    assert json.loads(metadata["thresholds"])[:2] == [0.001, None]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: FixedThresholdClassifier(model, threshold=0.2),
        lambda model: FixedThresholdClassifier(model, threshold=0.2, pos_label="no"),
        lambda model: FixedThresholdClassifier(
            model, threshold=-1, pos_label="no", response_method="decision_function"
        ),
        lambda model: make_pipeline(TunedThresholdClassifierCV(make_pipeline(model), cv=2)),
        lambda model: TunedThresholdClassifierCV(
            FrozenEstimator(model),
            scoring=make_scorer(f1_score, pos_label="no"),
            cv="prefit",
            refit=False,
        ),
    ],
)
def test_threshold_wrappers_are_exported(tmp_path, wrap):
    y = np.where(Y == 2, "yes", "no")
    model = TextClassifier(random_state=0).fit(TEXTS, y)
    wrapper = wrap(model).fit(NEW[::2], y[::2])
    assert np.mean(wrapper.predict(NEW) != model.predict(NEW)) > 0.002
    assert np.mean(labels_in_onnx(wrapper, NEW, tmp_path) == wrapper.predict(NEW)) > 0.999


def test_a_fixed_wrapper_needs_no_fit_of_its_own(tmp_path):
    model = TextClassifier(random_state=0).fit(TEXTS, Y == 2)
    found = labels_in_onnx(FixedThresholdClassifier(model, threshold=0.2), NEW, tmp_path)
    assert np.mean(found == (model.predict_proba(NEW)[:, 1] >= 0.2)) > 0.999


def test_a_free_class_far_down_the_ranks(run):
    texts, y = topics(1500, 6, 100, signal=0.25)
    model = TextClassifier(random_state=0).fit(pd.DataFrame({"text": texts}), y)
    ruled = model.with_thresholds(dict.fromkeys(range(99), 0.9))
    new, y_new = topics(1500, 6, 100, signal=0.25, seed=1)
    assert ruled.validation_score_ == pytest.approx(ruled.score(new, y_new), abs=0.1)
    assert cross_evaluate(ruled, texts, y).confusions["prediction"][:20].tolist() == [99] * 20
    assert np.isnan(model.with_thresholds({0: 1e-9}).validation_score_)
    skops.io.dump(ruled, "m")
    pd.DataFrame({"text": new}).to_csv("new.csv")
    found = read(run("predict m new.csv")[1])
    expected = ruled.predict_proba(new)[np.arange(1500), ruled.predict(new)]
    assert found["confidence"].astype(float).to_numpy() == pytest.approx(expected, abs=1e-4)


def test_no_rule_is_lost_silently(model, tagger):
    chained = tagger.with_thresholds({"high": 0.11}).with_thresholds({"top": 0.22})
    assert cross_evaluate(chained, TEXTS, tags(Y)).model.thresholds_.tolist() == [0.11, 0.22]
    ruled = model.with_thresholds({"a": 0.9})
    with pytest.raises(ValueError, match="forgets the rule"):
        cross_evaluate(make_pipeline(ruled), TEXTS, Y)
    with pytest.warns(UserWarning, match="chosen for the whole model"):
        ruled.compress("int8", max_features=100)


def test_reports_follow_the_rule(model):
    ruled, y = model.with_thresholds(precision=0.95, unsure="ask"), NAMES[Y_NEW]
    report, predicted = evaluate(ruled, NEW, y), ruled.predict(NEW)
    assert report.answered == pytest.approx(np.mean(predicted != "ask"))
    assert report.answered_accuracy == pytest.approx(np.mean((predicted == y)[predicted != "ask"]))
    assert_array_equal(
        report.by_class["recall"], recall_score(y, predicted, labels=NAMES, average=None)
    )
    assert_array_equal(report.suspects["row"], evaluate(model, NEW, y).suspects["row"])
    assert f"Answered: {report.answered:.1%}" in str(report)
    assert expected_score(ruled, NEW) == pytest.approx(report.score, abs=0.04)
    crossed = cross_evaluate(ruled, TEXTS, NAMES[Y])
    assert crossed.by_class["precision"] == pytest.approx(0.965, abs=0.015)
    assert crossed.score == pytest.approx(crossed.model.validation_score_)
    assert "ask" in crossed.model.predict(NEW)


def test_suggestions_lie_near_the_threshold():
    model = TextClassifier(random_state=0).fit(TEXTS, Y == 2)
    rows = suggest(model.with_thresholds({True: 0.05}), NEW, 10)
    assert model.predict_proba([NEW[i] for i in rows])[:, 1] == pytest.approx(0.05, abs=0.01)


@pytest.mark.filterwarnings("ignore:The thresholds were chosen")
def test_the_commands(run):
    pd.DataFrame({"text": TEXTS, "label": NAMES[Y]}).to_csv("t.csv", index=False)
    rule = "--precision 0.95 --recall RARE=0.85 --unsure ask"
    status, report, _ = run(f"train t.csv {rule} --json r.json --output m")
    assert (status, "Answered: " in report) == (0, True)
    found = json.loads(Path("r.json").read_text())
    assert found["by_class"]["recall"][2] == pytest.approx(0.85, abs=0.01)
    assert min(found["by_class"]["precision"][:2]) >= 0.95

    model = skops.io.load("m", trusted=["sknbon.TextClassifier"])
    answers = read(run("predict m t.csv --top 2")[1])
    assert answers["prediction"].tolist() == model.predict(TEXTS).tolist()
    assert (answers["prediction"] != answers["prediction_2"]).all()
    is_unsure = answers["prediction"] == "ask"
    assert_array_equal(
        answers["prediction_2"][is_unsure], model.predict_top(TEXTS)[0][is_unsure, 0]
    )
    is_rare = answers["prediction"] == "rare"
    assert answers["confidence"][is_rare].astype(float).tolist() == pytest.approx(
        model.predict_proba(TEXTS)[is_rare, 2], abs=1e-4
    )
    answers[["text"]][::50].to_csv("few.csv")
    explained = read(run("predict m few.csv --explain")[1])
    assert explained["prediction"].tolist() == answers["prediction"][::50].tolist()

    run("export m --output whole.onnx")
    assert run("export m --compress int8 --max-features 300 --with-classes --output m.onnx")[0] == 0
    assert Path("m.onnx").stat().st_size < Path("whole.onnx").stat().st_size - 50_000
    label, _, classes = open_onnx("m.onnx").run(None, {"text": TEXTS})
    assert (set(label), classes.tolist()) == ({*NAMES, "ask"}, NAMES.tolist())

    run("train t.csv --class-weight balanced --output m")
    assert skops.io.load("m", trusted=["sknbon.TextClassifier"]).class_weight == "balanced"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--precision 0.9", "--unsure 'ask a person'"),
        ("--unsure ask", "needs --precision"),
        ("--recall typo=0.9", "names 'typo'"),
        ("--recall b=0.9", "'b' had 20"),
        ("--tags ; --recall 0.9 --unsure ask", "one class a row"),
        ("--label id --numeric --recall 0.9", "not for --numeric"),
        ("--label id --numeric --class-weight balanced", "not for --numeric"),
    ],
)
def test_bad_options_save_no_model(run, options, message):
    status, _, errors = run(f"train clean.csv {options} --output m")
    assert (status, message in errors, Path("m").exists()) == (1, True, False)
