"""evaluate, cross_evaluate, their Report, and suggest."""

import json
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, precision_score, recall_score, top_k_accuracy_score
from sklearn.multiclass import OneVsRestClassifier, OutputCodeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sknbon import TextClassifier, TextRegressor
from sknbon.inspection import cross_evaluate, evaluate, suggest
from tests.helpers import topics
from tests.test_many_classes import titles

(TEXTS, Y), (TEST, Y_TEST) = topics(300, 8, 3), topics(400, 8, 3, seed=1)
NAMES = np.array(["a", "b", "c"])


def after_tfidf(last):
    return make_pipeline(TfidfVectorizer(), last)


def tags(y):
    return pd.DataFrame({"high": y > 0, "low": y < 2})


CASES = [
    (TextClassifier(random_state=0), NAMES.__getitem__),
    (TextClassifier(random_state=0), tags),
    (TextRegressor(random_state=0), np.float64),
    (after_tfidf(LogisticRegression()), lambda y: y > 0),
    (after_tfidf(LinearSVC()), NAMES.__getitem__),
    (after_tfidf(OutputCodeClassifier(LinearSVC(), code_size=4, random_state=0)), np.array),
    (after_tfidf(OneVsRestClassifier(LogisticRegression(C=9))), lambda y: tags(y).to_numpy(int)),
    (after_tfidf(Ridge()), np.float64),
]


@pytest.mark.parametrize(("model", "turn"), CASES)
def test_any_model_gets_a_report(tmp_path, model, turn):
    crossed = cross_evaluate(model, iter(TEXTS), turn(Y))
    report = evaluate(crossed.model, pd.Series(TEST, range(400, 0, -1)), y := turn(Y_TEST))
    assert report.score == pytest.approx(crossed.model.score(TEST, y))
    assert report.score - report.baseline > 2 * report.margin > 0
    assert abs(crossed.score - report.score) < crossed.margin + report.margin
    assert str(crossed).startswith("Held-out ")
    suspects, predicted = pd.DataFrame(report.suspects), crossed.model.predict(TEST)
    assert suspects["text"].tolist() == [TEST[row] for row in suspects["row"]]
    if len(pd.DataFrame(report.by_class)):
        is_wrong = (predicted != np.asarray(y)).reshape(400, -1).any(axis=1)
        assert_array_equal(np.sort(suspects["row"]), np.flatnonzero(is_wrong))
        for key, metric in ("precision", precision_score), ("recall", recall_score):
            assert_allclose(report.by_class[key], metric(y, predicted, average=None))
        assert np.ndim(y) == 2 or report.confusions["rows"].sum() == is_wrong.sum()
    if np.ndim(y) == 2:
        assert f"F1 over all tags: {f1_score(y, predicted, average='micro'):.1%}" in str(report)
    report.to_html(tmp_path / "page.html")
    assert suspects["text"][0] in re.sub(r"<.*?>", "", (tmp_path / "page.html").read_text("utf-8"))


def test_changed_labels_are_the_first_suspects_and_sure_rows_are_right():
    (texts, y), changed = topics(1000, 12, 4, signal=0.5), np.arange(0, 1000, 25)
    y[changed] = (y[changed] + 1) % 4
    report = cross_evaluate(TextClassifier(random_state=0), texts, y)
    assert np.isin(report.suspects["row"][:40], changed).mean() > 0.9
    coverage = evaluate(TextClassifier().fit(TEXTS, Y), TEST, Y_TEST).coverage
    assert coverage["answered"][-1] == 1
    assert coverage["accuracy"][5] > coverage["accuracy"][-1]


@pytest.mark.parametrize("model", [TextClassifier(), after_tfidf(LinearSVC())])
def test_groups_and_copies_are_held_out_together(model):
    texts, y = topics(150, signal=0)
    assert cross_evaluate(model, texts * 3, np.tile(y, 3)).score < 0.65
    marked = [f"{text} k{i // 5:02}{'abc'[i // 50]}" for i, text in enumerate(texts)]
    assert cross_evaluate(model, marked, np.arange(150) // 5 % 2, np.arange(150) // 5).score < 0.62


def test_unseen_labels_are_counted_and_named():
    model = TextClassifier().fit(TEXTS, NAMES[Y])
    report = evaluate(model, TEST, ["new", "new", "odd", *NAMES[Y_TEST[3:]]])
    assert report.unseen_labels == {"new": 2, "odd": 1}
    assert "new (2), odd (1)" in str(report)
    assert not {0, 1, 2} & set(report.suspects["row"])
    with pytest.raises(ValueError, match="same type and spelling"):
        evaluate(model, TEST, Y_TEST)
    model, y = model.fit(TEXTS, tags(Y)), tags(Y_TEST)
    assert evaluate(model, TEST, y[["low", "high"]]).score == model.score(TEST, y)
    assert evaluate(model, TEST, y.assign(new=np.arange(400) < 3)).unseen_labels == {"new": 3}


@pytest.mark.parametrize("n_labels", [1, 2])
def test_a_report_of_many_classes_is_short(n_labels):
    report = cross_evaluate(TextClassifier(), *titles(3000, 600, n_labels=n_labels))
    assert len(report.by_class["class"]) == 600
    assert report.score > 0.4
    assert len(str(report).splitlines()) < 100
    assert len(report._repr_html_()) < 60_000


def test_the_page_keeps_text_as_text_and_marks_the_words(tmp_path):
    hostile = '<script>x</script><img src="//h"> "\ud83d'
    names = np.array([hostile, "עברית", "c"], object)
    model = TextClassifier().fit(
        pl.DataFrame({"<i>": TEXTS, "b": TEXTS}),
        np.char.replace(names.astype(str), "\ud83d", "")[Y],
    )
    X = pd.DataFrame({"<i>": [f"t0w1 {hostile}", "t1w1"], "b": ["t0w2", "t1w2"]}, dtype=object)
    evaluate(model, X, ["c", "</table>"]).to_html(tmp_path / "page.html")
    parser, seen, text = HTMLParser(), set(), []
    parser.handle_starttag = lambda tag, attributes: seen.update([tag, *dict(attributes)])
    parser.handle_data = text.append
    parser.feed(page := (tmp_path / "page.html").read_text("utf-8"))
    assert not seen & {"script", "img", "i", "link", "src", "href"}
    assert f"t0w1 {hostile[:-1]}" in "".join(text)
    assert re.search(r"<mark[^>]*0, 114, 178[^>]*>t0w1<", page)


@pytest.mark.parametrize(("model", "turn"), CASES[:5])
def test_suggestions_are_distinct_and_never_blank(model, turn):
    pool = [*TEST[:30], *map(str.upper, TEST[:30]), "", " "]
    assert sorted(suggest(model.fit(TEXTS, turn(Y)), pool, n=50)) == list(range(30))


def test_suggestions_are_unsure_and_unlike_each_other():
    model = TextClassifier(random_state=0).fit(TEXTS, Y)
    unsure = [
        f"t0w1 t1w1 {topic} {i}" for topic in ("lost parcel", "wrong invoice") for i in range(10)
    ]
    rows = suggest(model, unsure + [f"t2w{i} t2w{j}" for i in range(20) for j in range(20)], n=2)
    assert sorted(rows // 10) == [0, 1]
    with pytest.raises(ValueError, match="n must"):
        suggest(model, unsure, n=0)


@pytest.mark.parametrize(("model", "turn"), CASES)
def test_a_report_is_plain_json(model, turn):
    report = cross_evaluate(model, TEXTS, turn(Y))
    found = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert found == report.to_dict()
    assert (found["score"], found["rows"], found["answered"]) == (report.score, 300, None)
    assert found["suspects"]["row"] == report.suspects["row"].tolist()
    assert found["by_class"]["rows"] == report.by_class["rows"].tolist()


def test_curves_and_top_accuracy_are_scikit_learns():
    (texts, y), (new, y_new) = topics(600, 6, 12), topics(600, 6, 12, seed=1)
    model = TextClassifier(random_state=0).fit(texts, y)
    report, probabilities = evaluate(model, new, y_new), model.predict_proba(new)
    expected = {k: top_k_accuracy_score(y_new, probabilities, k=k) for k in (3, 5)}
    assert report.top_accuracy == pytest.approx(expected)
    assert f"within the top 5: {expected[5]:.1%}" in str(report)
    points = pd.DataFrame(report.precision_recall)
    assert len(points) == 12 * 20
    for label, threshold, precision, recall in points[::7].itertuples(index=False):
        pair = y_new == label, probabilities[:, label] >= threshold
        assert (precision, recall) == pytest.approx((precision_score(*pair), recall_score(*pair)))
    assert report._repr_html_().count("<figure>") == 12
    assert evaluate(TextClassifier().fit(TEXTS, Y), TEST, Y_TEST).top_accuracy == {}
