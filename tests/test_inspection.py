"""Explanations add up, point at the right characters, and are safe to show."""

import functools
import json
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import (
    LogisticRegression,
    PoissonRegressor,
    Ridge,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import FeatureUnion, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, Normalizer
from sklearn.svm import SVC, LinearSVC

from sknbon import (
    BowCNNClassifier,
    CGNRVectorizer,
    LGNRVectorizer,
    NBWeighter,
    NgramExtractor,
    OneHotConcat,
    SeqCNNClassifier,
    TGNRVectorizer,
)
from sknbon._cnn.fitted import responses
from sknbon.inspection import explain, pooled_features, top_features, top_regions
from tests.helpers import LABELS, TEXTS, topics

LR = LogisticRegression()
SMALL = {"n_components": 8, "n_epochs": 5, "random_state": 0}
CNN = {"n_filters": 70, "n_epochs": 30, "random_state": 0}
MODELS = {
    "counts": [NgramExtractor(ngram_range=(2, 3)), LinearSVC(fit_intercept=False)],
    "nb": [NgramExtractor(), NBWeighter(norm="l2"), RidgeClassifier()],
    "figure 1": [NgramExtractor(), NBWeighter(), TGNRVectorizer(min_df=2, **SMALL), LR],
    "tgnr": [TGNRVectorizer(weighting="nb", stop_words=["w1"], **SMALL), "passthrough", LR],
    "cgnr": [CGNRVectorizer(norm=None, **SMALL), SGDClassifier(random_state=0)],
    "lgnr": [LGNRVectorizer(center=False), OneVsRestClassifier(LR)],
    "concat": [OneHotConcat(TGNRVectorizer(**SMALL)), LR],
    "tf-idf": [NgramExtractor(), TfidfTransformer(sublinear_tf=True), LinearSVC()],
    "normalised": [LGNRVectorizer(norm=None), Normalizer("l1"), LR],
    "union": [
        FeatureUnion(
            [("a", NgramExtractor()), ("b", "drop"), ("c", LGNRVectorizer())],
            transformer_weights={"a": 0.3},
        ),
        Normalizer(),
        LR,
    ],
    "union of counts": [NgramExtractor(), make_union(TfidfTransformer(), LGNRVectorizer()), LR],
    "features of a CNN": [SeqCNNClassifier(**CNN), LR],
    "search": [GridSearchCV(make_pipeline(NgramExtractor(), LR), {}, cv=2)],
    "one against the rest": [OneVsRestClassifier(make_pipeline(NgramExtractor(), LR))],
    "seq": [SeqCNNClassifier(region_size=(1, 3), n_pooling_units=2, **CNN)],
    "seq, average": [SeqCNNClassifier(pooling="average", stride=2, **CNN)],
    "bow": [BowCNNClassifier(**CNN)],
    "bow, max": [BowCNNClassifier(region_size=(2, 6), pooling="max", n_pooling_units=3, **CNN)],
}
CNNS = [name for name in MODELS if name.startswith(("seq", "bow"))]


@functools.cache
def fitted(name, n_classes):
    return clone(make_pipeline(*MODELS[name])).fit(*topics(90, n_classes=n_classes))


words = st.sampled_from(["w1", "w2", "W3", "t0w1", "t1w2", "t1w3", "zebra", "!"])
texts = st.lists(words | st.sampled_from(topics(90)[0][:3]), max_size=12).map(" ".join)


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=25)
@given(text=texts, n_classes=st.sampled_from([2, 3]), target=st.sampled_from([None, 0, 1]))
def test_contributions_add_up_to_the_decision_value(name, text, n_classes, target):
    model = fitted(name, n_classes)
    result = explain(model, text, target=target)
    [scores] = model.decision_function([text])
    default = 1 if n_classes == 2 else model.predict([text])[0]
    assert result.target == (default if target is None else target)
    expected = (scores if result.target else -scores) if n_classes == 2 else scores[result.target]
    assert result.score == expected
    size = 1 + abs(result.contributions).sum() + abs(result.baseline)
    assert_allclose(
        result.contributions.sum() + result.baseline, expected, atol=3e-6 * size, rtol=0
    )
    assert (np.diff(abs(result.contributions)) <= 0).all()
    analyze = NgramExtractor(
        ngram_range=(1, 1), stop_words=["w1"] * (name == "tgnr")
    ).build_analyzer()
    for feature, spans in zip(result.features, result.spans, strict=True):
        assert {" ".join(analyze(text[slice(*span)])) for span in spans} == {feature}


@pytest.mark.parametrize("name", sorted(MODELS.keys() - {"counts", "cgnr", "bow", "seq, average"}))
def test_the_telling_word_gets_the_credit(name):
    result = explain(fitted(name, 2), "w2 w3 w4 w5 w6 w7 t1w2 w8 w9 w10 w11 w12 w13 w14")
    by_word = Counter()
    for feature, term in zip(result.features, result.contributions, strict=True):
        by_word.update(dict.fromkeys(feature.split(), term))
    assert by_word.most_common(1)[0][0] == "t1w2"


@pytest.mark.parametrize("name", sorted(MODELS.keys() - {"counts", "cgnr"}))
@pytest.mark.parametrize("n_classes", [2, 3])
def test_top_features_belong_to_their_class(name, n_classes):
    found = top_features(fitted(name, n_classes), n=3)
    assert list(found) == list(range(n_classes))
    for label, own in found.items():
        names, weights = zip(*own, strict=True)
        assert len(names) == 3
        assert f"t{label}w" in names[0]
        assert sorted(weights, reverse=True) == list(weights)


def test_top_features_are_the_coefficients_of_a_plain_model():
    model = make_pipeline(TfidfVectorizer(), Ridge()).fit(TEXTS, [5, 4, 1, 2])
    weights = dict(zip(model[0].get_feature_names_out(), model[1].coef_, strict=True))
    expected = {"lower": [("dull", -weights["dull"])], "higher": [("fine", weights["fine"])]}
    assert top_features(model, 1) == expected
    with pytest.raises(ValueError, match="n must"):
        top_features(model, 0)


@pytest.mark.parametrize("name", ["tf-idf", "seq", "one against the rest"])
@settings(max_examples=10)
@given(text=texts)
def test_one_class_versus_another(name, text):
    [scores], result = (
        fitted(name, 3).decision_function([text]),
        explain(fitted(name, 3), text, versus=1),
    )
    assert (result.target, result.versus) == (0 if scores[0] >= scores[2] else 2, 1)
    assert result.score == pytest.approx(scores[result.target] - scores[1], abs=1e-6)
    assert result.contributions.sum() + result.baseline == pytest.approx(result.score, abs=1e-4)
    assert "over 1" in repr(result)
    two = explain(fitted(name, 2), text, versus=1)
    assert (two.target, two.score) == (0, -fitted(name, 2).decision_function([text])[0])
    with pytest.raises(ValueError, match="other than target"):
        explain(fitted(name, 3), text, target=1, versus=1)


@pytest.mark.parametrize(
    "vectorizer",
    [
        TfidfVectorizer(ngram_range=(1, 2), stop_words=["w1"], strip_accents="unicode"),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4)),
        CountVectorizer(analyzer="char", ngram_range=(1, 3), binary=True),
        CountVectorizer(tokenizer=str.split, token_pattern=None),
        CountVectorizer(analyzer=str.split),
    ],
    ids=repr,
)
@settings(max_examples=15)
@given(text=texts.map(lambda own: f"İİ ﬁ  {own}"))
def test_scikit_learns_vectorizers_under_a_regressor(vectorizer, text):
    model = make_pipeline(vectorizer, Ridge()).fit(*topics(30))
    result = explain(model, text)
    assert result.score == model.predict([text])[0]
    assert result.contributions.sum() + result.baseline == pytest.approx(result.score)
    has_spans = not (vectorizer.tokenizer or callable(vectorizer.analyzer))
    for feature, spans in zip(result.features, result.spans, strict=True):
        assert bool(spans) == has_spans
        for start, stop in spans:
            shown = vectorizer.build_preprocessor()(text[start:stop]).split()
            assert shown[:1] + shown[-1:] == feature.split()[:1] + feature.split()[-1:]


def test_to_dict_is_plain_json():
    model = make_pipeline(NgramExtractor(), LR).fit(TEXTS, np.array(LABELS))
    result = explain(model, "So dull")
    assert (
        json.loads(json.dumps(result.to_dict()))
        == result.to_dict()
        == {
            "text": "So dull",
            "target": "good",
            "versus": None,
            "score": result.score,
            "baseline": result.baseline,
            "features": [
                {
                    "feature": "dull",
                    "field": None,
                    "spans": [[3, 7]],
                    "contribution": result.contributions[0],
                }
            ],
        }
    )


def test_the_step_that_cannot_be_seen_through_is_named():
    model = make_pipeline(make_union(make_pipeline(NgramExtractor(), MaxAbsScaler())), LR)
    for function in (functools.partial(explain, text="dull"), top_features):
        with pytest.raises(ValueError, match="MaxAbsScaler"):
            function(model.fit(TEXTS, LABELS))


def test_each_term_of_a_plain_linear_model():
    model = make_pipeline(NgramExtractor(), LR).fit(TEXTS, LABELS)
    result = explain(model, "Dull, dull film")
    counts = {"dull": 2, ",": 1, "film": 1, "dull ,": 1, ", dull": 1, "dull film": 1}
    expected = {
        name: n * model[1].coef_[0, model[0].vocabulary_[name]] for name, n in counts.items()
    }
    assert dict(zip(result.features, result.contributions, strict=True)) == pytest.approx(expected)
    assert result.spans[result.features.index("dull")] == [(0, 4), (6, 10)]
    assert result.baseline == model[1].intercept_[0]


def test_compressed_frozen_nested_and_sparsified_steps():
    vectorizer, _, classifier = fitted("tgnr", 3)
    classifier = clone(classifier).fit(
        vectorizer.transform(topics(90, n_classes=3)[0]), np.arange(90) // 30
    )
    small = FrozenEstimator(vectorizer.compress("int8", 300))
    model = make_pipeline(make_pipeline(small), classifier.sparsify())
    result = explain(model, "t0w1 w2 t2w5")
    assert result.contributions.sum() + result.baseline == pytest.approx(result.score, abs=1e-5)


@pytest.mark.parametrize("name", ["lgnr", "bow"])
def test_a_label_of_several_is_explained(name):
    X, y = topics(90, n_classes=3)
    model = clone(make_pipeline(*MODELS[name])).fit(X, np.column_stack([y > 0, y < 2]))
    for target in (0, 1):
        result = explain(model, X[0], target=target)
        assert result.score == model.decision_function(X[:1])[0, target]
    assert explain(model, X[0]).target == 1


@pytest.mark.filterwarnings("ignore:Label not 0 is present")
def test_a_label_that_no_text_had_is_all_baseline():
    model = clone(make_pipeline(NgramExtractor(), OneVsRestClassifier(LR)))
    model.fit(TEXTS, [[0, 1], [0, 1], [0, 0], [0, 0]])
    constant, learnt = (explain(model, "fine", target=target) for target in (0, 1))
    assert (constant.features, constant.baseline) == ([], constant.score)
    assert learnt.features == ["fine"]


@pytest.mark.parametrize("name", CNNS)
def test_a_long_text_is_explained_in_runs(name, monkeypatch):
    text = " ".join(topics(9)[0])
    whole, regions = explain(fitted(name, 3), text), top_regions(fitted(name, 3), [text, "w1"])
    monkeypatch.setattr(responses, "_VALUES_AT_ONCE", 300)
    in_runs = explain(fitted(name, 3), text)
    assert in_runs.spans == whole.spans
    assert_allclose(in_runs.contributions, whole.contributions)
    assert top_regions(fitted(name, 3), [text, "w1"]) == regions


@pytest.mark.parametrize(
    "reader", [NgramExtractor(ngram_range=(1, 1)), SeqCNNClassifier(region_size=1)]
)
def test_spans_survive_normalisation(reader):
    pieces = {
        "İstanbul": "istanbul",
        "ＦＵＬＬ": "full",
        "cre\u0300me": "crème",
        "ﬁlm": "film",
        "re\u00adfund": "refund",
        "Won’t": "won't",
        "👍🏽": "👍🏽",
    }
    text = "\ufeff" + " the\r\n".join(pieces)
    steps = [clone(reader).set_params(stop_words=["the"])] + [LR] * isinstance(
        reader, NgramExtractor
    )
    result = explain(make_pipeline(*steps).fit([text, "other"], [1, 0]), text)
    found = zip(result.spans, result.features, strict=True)
    assert {text[slice(*span)]: feature for [span], feature in found} == pieces


@pytest.mark.parametrize(
    ("parameters", "text", "has_spans"),
    [
        ({}, ["dull", "film"], False),
        ({"tokenizer": str.split}, "dull film", False),
        ({"preprocessor": str.strip}, " dull film", False),
        ({"preprocessor": str.strip}, "dull film", True),
        ({}, b"dull film", True),
    ],
)
@pytest.mark.filterwarnings("ignore:.* holds token lists")
def test_spans_are_given_only_where_they_are_known(parameters, text, has_spans):
    result = explain(make_pipeline(NgramExtractor(**parameters), LR).fit(TEXTS, LABELS), text)
    assert set(result.features) == {"dull", "film", "dull film"}
    assert [bool(spans) for spans in result.spans] == [has_spans] * 3
    assert ("background" in result._repr_html_()) == has_spans


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *dict(attributes)}

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("tokenizer", [None, str.split])
def test_markup_and_control_characters_stay_text(tokenizer):
    text = '<script>alert("x")</script> <img/src=x/onerror=y> &amp; $5 or $6 \x1b[2J \ud83d'
    labels = ["<a>", "<i>"]
    model = make_pipeline(NgramExtractor(tokenizer=tokenizer), LR).fit(["a", text], labels)
    result = explain(model, text)
    page = Page(result._repr_html_().encode().decode())
    assert page.tags <= {"div", "p", "b", "span", "table", "tr", "td", "style", "title", "dir"}
    assert "'<i>'" in page.text
    assert (text[:-1] if tokenizer is None else '<script>alert("x")</script>') in page.text
    assert repr(result).replace("\n", "").isprintable()


def test_the_table_in_a_terminal_adds_up():
    result = explain(fitted("tgnr", 2), topics(90)[0][0])
    title, *rows = repr(result).splitlines()
    assert title == f"Score of 1: {result.score:+.3f}"
    assert rows[0].endswith(result.features[0])
    assert rows[-2].endswith(f"({len(result.features) - 12} more)")
    assert sum(float(row.split()[0]) for row in rows) == pytest.approx(result.score, abs=0.01)


@pytest.mark.parametrize(
    "steps",
    [
        [HashingVectorizer(n_features=64), LR],
        [NgramExtractor(), MaxAbsScaler(), LR],
        [NgramExtractor(), PoissonRegressor()],
        [NgramExtractor(), RandomForestClassifier(2)],
        [NgramExtractor(), SVC()],
        [NgramExtractor(), SVC(kernel="linear")],  # one against one
        [NgramExtractor(), SVC(kernel="linear", decision_function_shape="ovo")],
        [NgramExtractor()],
        [FunctionTransformer(list), SeqCNNClassifier(n_filters=1)],
    ],
)
def test_other_models_get_a_list_of_what_is_supported(steps):
    X, y = topics(30, n_classes=3)
    with pytest.raises(ValueError, match=r"cannot be explained.*SeqCNNClassifier.*LinearSVC"):
        explain(clone(make_pipeline(*steps)).fit(X, y), X[0])


def test_bad_arguments():
    for model in (SeqCNNClassifier(), make_pipeline(NgramExtractor(), LogisticRegression())):
        with pytest.raises(NotFittedError):
            explain(model, "text")
    with pytest.raises(ValueError, match="cannot be explained"):
        explain(None, "text")
    with pytest.raises(ValueError, match=r"target must be one of \[0, 1\]"):
        explain(fitted("seq", 2), "text", target="good")
    with pytest.warns(UserWarning, match="one token"):
        explain(fitted("seq", 2), ["w1 w2"])
    with pytest.raises(ValueError, match="missing"):
        explain(fitted("seq", 2), None)
    for function in (top_regions, pooled_features):
        with pytest.raises(ValueError, match="cnn must be"):
            function(fitted("tgnr", 2), TEXTS)
        with pytest.raises(NotFittedError):
            function(SeqCNNClassifier(), TEXTS)
        with pytest.raises(ValueError, match=r"\[text\]"):
            function(fitted("seq", 2), "text")
    with pytest.raises(ValueError, match="n_regions must"):
        top_regions(fitted("seq", 2), TEXTS, n_regions=0)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", CNNS)
def test_pooled_features_are_what_the_top_layer_reads(name, n_classes, monkeypatch):
    monkeypatch.setattr("sknbon._cnn.fitted.prediction._WORDS_PER_BATCH", 100)
    [cnn], X = fitted(name, n_classes), ["", *topics(20, seed=1)[0]]
    features = pooled_features(cnn, X)
    assert features.shape == (21, np.size(cnn.region_size) * cnn.n_pooling_units * 70)
    assert features.dtype == np.float32
    scores = features @ cnn.coef_.T + cnn.intercept_
    assert_allclose(scores.squeeze(), cnn.decision_function(X), atol=1e-5)
    assert pooled_features(cnn, []).shape == (0, features.shape[1])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_top_regions_hold_their_class_and_the_strongest_response(n_classes):
    X, y = topics(90, n_classes=n_classes)
    cnn = SeqCNNClassifier(region_size=(2, 3), **CNN).fit(X, y)
    rows = top_regions(cnn, ["", *X], n_filters=2, n_regions=3)
    assert [row["class"] for row in rows] == np.arange(n_classes).repeat(2).tolist()
    features = pooled_features(cnn, X).reshape(90, 2, 70)
    pooled = features / np.sqrt(1 - (features**2).sum(axis=2, keepdims=True))
    for row in rows:
        assert len(set(row["regions"])) == 3
        assert all(f"t{row['class']}w" in region for region in row["regions"])
        assert row["responses"] == sorted(row["responses"], reverse=True)
        strongest = pooled[:, row["region_size"] - 2, row["filter"]].max()
        assert row["responses"][0] == pytest.approx(strongest, 1e-3)
    assert rows[-2]["weight"] == cnn.coef_[-1].max() >= rows[-1]["weight"]
    assert top_regions(cnn, []) == top_regions(cnn, [""]) == []
    assert all(row["regions"] for row in top_regions(cnn, ["w1"], n_filters=140))
