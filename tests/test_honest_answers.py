"""Input on which a model, its probabilities or its report were silently wrong."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.sixteen_sets import calibration_error
from sknbon import Corpus, SeqCNNClassifier, TextClassifier, TextRegressor
from sknbon._supervised.doubt import Doubt
from sknbon.export import to_onnx
from sknbon.inspection import cross_evaluate, evaluate, explain, explain_each, suggest
from tests.helpers import Thesaurus, apply, open_onnx, real_set, topics
from tests.test_many_classes import titles

TEXTS, Y = topics(300, 8, 3, signal=0.4)
TAGS = pd.DataFrame({"a": Y > 0, "b": Y < 2, "c": Y == 0}).astype(int)


def classifier(**parameters):
    return TextClassifier(random_state=0, **parameters)


def exported(model, X, tmp_path):
    to_onnx(model, tmp_path / "model.onnx")
    return open_onnx(tmp_path / "model.onnx").run(None, X)


def test_thresholds_change_the_labels_and_no_probability(tmp_path):
    model = classifier().fit(TEXTS, TAGS)
    small, before, probabilities = (
        model.compress("int8"),
        model.predict(TEXTS),
        model.predict_proba(TEXTS),
    )
    model.thresholds_[:] = 0.9
    assert (small.thresholds_ < 0.9).all()
    model.thresholds_[0] = 0.999
    for own in model, pickle.loads(pickle.dumps(model)):
        assert_array_equal(own.predict_proba(TEXTS), probabilities)
        assert_array_equal(own.predict(TEXTS), probabilities > [0.999, 0.9, 0.9])
        assert_array_equal(own.decision_function(TEXTS) > 0, own.predict(TEXTS))
    assert (model.predict(TEXTS) != before).any()
    labels, found = exported(model, {"text": TEXTS}, tmp_path)
    assert_array_equal(labels, model.predict(TEXTS))
    assert_allclose(found, probabilities, atol=1e-4)
    parts = explain(model, TEXTS[0], target="a")
    assert parts.contributions.sum() + parts.baseline == pytest.approx(parts.score, abs=1e-4)
    small.thresholds_ = 1
    assert not pickle.loads(pickle.dumps(small)).predict(TEXTS).any()
    for wrong in 90, [0.5, 0.5], np.nan, "high":
        model.thresholds_ = wrong
        with pytest.raises(ValueError, match="thresholds_ must be a probability"):
            model.predict(TEXTS)


def test_a_cnns_thresholds_cannot_be_set_in_vain():
    model = SeqCNNClassifier(n_filters=8, tune_thresholds=True).fit(TEXTS, TAGS)
    with pytest.raises(ValueError, match="read-only"):
        model.thresholds_[:] = 0.9
    with pytest.raises(AttributeError, match="thresholds_"):
        model.thresholds_ = np.ones(3)


@pytest.mark.parametrize("names", [["a", "b", "c"], [30, 10, 20]])
@pytest.mark.parametrize("model", [classifier(), SeqCNNClassifier(n_filters=20, random_state=0)])
def test_labels_are_matched_by_name(model, names):
    y = TAGS.set_axis(names, axis=1)
    expected = model.fit(TEXTS, y).score(TEXTS, y.to_numpy())
    assert expected > 0.8
    assert (
        model.score(TEXTS, y[names[::-1]])
        == evaluate(model, TEXTS, y[names[::-1]]).score
        == expected
    )
    if names[0] == "a":
        assert model.score(TEXTS, pl.from_pandas(y[names[::-1]])) == expected
        assert model.score(TEXTS, y.assign(new=1)[["new", *names]]) == 0
        with pytest.raises(ValueError, match=r"lacks the columns \['c'\]"):
            model.score(TEXTS, y.rename(columns={"c": "d"}))


def test_a_cnns_validation_labels_are_matched_by_name():
    model = SeqCNNClassifier(n_filters=8, tune_thresholds=True, random_state=0)
    expected = model.fit(TEXTS, TAGS, X_val=TEXTS, y_val=TAGS).thresholds_
    model.fit(TEXTS, TAGS, X_val=TEXTS, y_val=TAGS[["c", "a", "b"]])
    assert_array_equal(model.thresholds_, expected)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("y", [Y == 0, Y, TAGS], ids=["two", "three", "labels"])
def test_a_tie_gets_the_same_label_in_onnx(tmp_path, y, seed):
    model, blanks = TextClassifier(class_weight="balanced", random_state=seed), ["", "!!!", "你"]
    is_frame = seed == 2
    model.fit(pd.DataFrame({"text": TEXTS, "same": 1.0}) if is_frame else TEXTS, y)
    X = {"text": np.array(blanks, object)} | ({"same": np.ones(3)} if is_frame else {})
    assert np.ptp(model.predict_proba(pd.DataFrame(X))) < 1e-3
    assert_array_equal(exported(model, X, tmp_path)[0], model.predict(pd.DataFrame(X)))


def test_the_exports_trial_compares_labels(monkeypatch, tmp_path):
    from sknbon.export import _answers

    label = _answers._label
    monkeypatch.setattr(_answers, "_label", lambda rule, scores: label(rule, scores.op("Neg")))
    with pytest.raises(RuntimeError, match="no file was written"):
        to_onnx(classifier().fit(TEXTS, Y), tmp_path / "model.onnx")


def test_among_many_classes_sure_answers_say_so_and_doubtful_ones_too():
    """Half of the texts have one character of a class, which is seldom their own."""

    def sample(seed):
        rng, y = np.random.default_rng(seed), np.arange(6000) % 600
        is_clear, others = rng.random(6000) < 0.5, rng.integers(600, size=6000)
        codes = 0x4E00 + 3 * np.where(is_clear, y, others)[:, np.newaxis] + np.arange(3)
        codes[~is_clear, 1:] = 0x6000 + rng.integers(50, size=(6000, 2))[~is_clear]
        noise = 0x7000 + rng.integers(3000, size=(6000, 4))
        return ["".join(map(chr, row)) for row in np.hstack([codes, noise])], y

    model, (texts, y) = classifier().fit(*sample(0)), sample(1)
    labels, probabilities = (own[:, 0] for own in model.predict_top(texts, 1))
    assert np.mean(probabilities > 0.9) > 0.2
    assert np.mean(labels[probabilities > 0.9] == y[probabilities > 0.9]) > 0.93
    assert calibration_error(probabilities, labels == y) < 0.06


def test_a_doubt_keeps_the_order_and_the_sum():
    before = np.random.default_rng(0).dirichlet(np.full(12, 0.1), 500)
    before[:2] = np.eye(12)[0], np.full(12, 1 / 12)
    after = Doubt(0.3, -2).spread(before.copy(), 12)
    assert_allclose(after.sum(axis=1), 1)
    assert_array_equal(after.argmax(axis=1), before.argmax(axis=1))
    assert (after.max(axis=1) <= before.max(axis=1) + 1e-15).all()
    assert_allclose(Doubt(least=0.2).spread(before.copy(), 12), 0.8 * before + 0.2 / 12)


def drawn(name, n_rows, seed):
    """Return the top probabilities of a model of some rows, and whether each answer is right."""
    texts, y = map(np.array, real_set(name))
    few, rest = np.split(np.random.default_rng(seed).permutation(len(y)), [n_rows])
    rest = rest[np.isin(y[rest], y[few])]
    labels, probabilities = classifier().fit(texts[few], y[few]).predict_top(texts[rest], 1)
    return probabilities[:, 0], labels[:, 0] == y[rest]


def test_few_labels_of_many_intents_are_not_too_sure():
    found = [drawn("clinc150", 600, seed) for seed in range(5)]
    assert abs(np.mean([(top - is_right)[top >= 0.9].mean() for top, is_right in found])) < 0.03


def test_a_few_job_titles_for_each_code_can_still_be_sure():
    top, is_right = drawn("onet", 4000, 0)
    assert top.max() > 0.95
    assert is_right[top >= 0.8].mean() > 0.75
    assert calibration_error(top, is_right) < 0.056


def pairs_of_words(n_texts, n_labels, seed):
    letters = np.random.default_rng(0).integers(97, 123, (n_labels, 7))
    words, rng = ["".join(map(chr, own)) for own in letters], np.random.default_rng(seed)
    chosen = np.array([rng.choice(n_labels, 2, replace=False) for _ in range(n_texts)])
    return [f"{words[a]} {words[b]}" for a, b in chosen], np.eye(n_labels, dtype=int)[chosen].sum(1)


@pytest.mark.parametrize("n_labels", [150, 400, 600])
def test_labels_of_one_text_are_learnt_and_the_report_says_what_it_could_not_judge(n_labels):
    texts, y = pairs_of_words(n_labels, n_labels, 1)
    report = cross_evaluate(classifier(), texts, y)
    assert (
        report.model.score(*pairs_of_words(1000, n_labels, 2)) > report.score - report.margin > 0.35
    )
    assert f"of the {n_labels} rows could not be judged" in str(report)
    assert not y[report.suspects["row"]][:, y.sum(axis=0) == 1].any()


@pytest.mark.filterwarnings("ignore:validation_score_ is NaN", "ignore:The number of unique")
@pytest.mark.parametrize(
    "model", [classifier(), make_pipeline(TfidfVectorizer(), LogisticRegression())]
)
def test_one_text_a_class_has_no_score_and_no_suspects(model, tmp_path):
    texts, y = topics(20, 8, 20, signal=0.9)
    report = cross_evaluate(model, texts, [f"class {own}" for own in y])
    assert np.isnan(report.score)
    assert not len(report.suspects["row"])
    report.to_html(tmp_path / "report.html")
    for page in str(report), (tmp_path / "report.html").read_text(encoding="utf-8"):
        assert "cannot be estimated" in page
        assert "0.0%" not in page


def test_the_command_says_so_too(run, tmp_path):
    (tmp_path / "names.csv").write_text("text,label\nlost card,a\nrefund,b\nno login,c\n")
    status, printed, _ = run("train names.csv --output model --suspects suspects.csv")
    assert (status, "cannot be estimated" in printed, "looks like" in printed) == (0, True, False)
    assert pd.read_csv(tmp_path / "suspects.csv").empty


@pytest.mark.parametrize(
    ("model", "turn"),
    [(classifier(), int), (classifier(), lambda own: [own > 0, own < 2]), (TextRegressor(), float)],
)
def test_a_report_follows_the_sample_weights(model, turn):
    is_trusted = np.arange(300) % 2 > 0
    y, weights = list(map(turn, np.where(is_trusted, Y, (Y + 1) % 3))), 1 + 99 * is_trusted
    weights[:9] = 0
    report = cross_evaluate(model, TEXTS, y, params={"sample_weight": weights})
    assert report.score == pytest.approx(report.model.validation_score_)
    assert report.score > 0.5
    assert "weighted by sample_weight" in str(report)


def test_a_pipelines_report_follows_them_too():
    is_trusted, model = (
        np.arange(300) % 2 > 0,
        make_pipeline(TfidfVectorizer(), LogisticRegression()),
    )
    params = {"logisticregression__sample_weight": 0.01 + is_trusted}
    assert (
        cross_evaluate(model, TEXTS, np.where(is_trusted, Y, (Y + 1) % 3), params=params).score
        > 0.8
    )


def test_arrow_tables_of_string_views_are_read():
    frame = pl.DataFrame({"a": TEXTS, "b": TEXTS[::-1], "kind": (Y % 2).astype(str)})
    frame = frame.with_columns(pl.col("kind").cast(pl.Categorical))
    table = pa.table(frame)
    assert table.schema[0].type == pa.string_view()
    model = classifier().fit(table, Y)
    assert_array_equal(suggest(model, table, 5), suggest(model, frame, 5))
    assert explain_each(model, table)[7].features == explain(model, frame[7]).features
    assert (
        evaluate(model, table, Y[::-1]).suspects["text"].tolist()
        == evaluate(model, frame, Y[::-1]).suspects["text"].tolist()
    )
    assert cross_evaluate(classifier(), table, Y).score > 0.8


def test_string_codes_are_classes_and_string_amounts_are_doubted():
    texts, y = titles(800, 500)
    classifier().fit(texts, [str(111110 + 10 * own) for own in y])
    with pytest.warns(UserWarning, match="looks like a regression target"):
        classifier().fit(texts, [str(7 * own) for own in y])


BUFFERS = {
    "_bag.sharing._TOKENS_AT_ONCE": 500,
    "_bag.sharing._VALUES_PER_CALL": 5000,
    "_bag.vocabulary._TOKENS_PER_TASK": 300,
    "_blend.blend.SCORES_AT_ONCE": 200,
    "_blend.blend._TOKENS_AT_ONCE": 300,
    "_embedding.neighbors._SIMILARITIES_PER_TASK": 5000,
    "_encoder.encoder._TEXTS_PER_CALL": 7,
    "_linear.featurizer._RUNS_AT_ONCE": 2,
    "_linear.featurizer._TOKENS_PER_RUN": 100,
    "_linear.shortlists._PAIRS_PER_TASK": 500,
    "_linear.search._ROWS_PER_TASK": 50,
    "_linear.search._WEIGHTS_PER_TASK": 500,
    "_linear.problems._VALUES_PER_CALL": 5000,
    "inspection._rows._VALUES_AT_ONCE": 5000,
}


@pytest.mark.parametrize(
    ("model", "y", "has_pool"),
    [
        (classifier(), np.arange(300) % 60, False),
        (classifier(), Y, True),
        (classifier(encoder=Thesaurus()), TAGS, True),
        (TextRegressor(encoder=Thesaurus(), distill=True, random_state=0), Y, True),
    ],
)
def test_no_buffers_size_changes_a_result(monkeypatch, model, y, has_pool):
    def results():
        pool = Corpus(topics(200, 8, 3, seed=1)[0]) if has_pool else None
        model.fit(TEXTS, y, X_unlabeled=pool)
        return apply(model, TEXTS), suggest(model, TEXTS), evaluate(model, TEXTS, y).score

    expected = results()
    for name, size in BUFFERS.items():
        monkeypatch.setattr(f"sknbon.{name}", size)
    for found, own in zip(results(), expected, strict=True):
        assert_array_equal(found, own)
