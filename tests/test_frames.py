"""Frames of several columns: fitting on them, and explaining their rows."""

import functools
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder, StandardScaler

from sknbon import Corpus, NgramExtractor, TextClassifier, TextRegressor
from sknbon.inspection import explain, top_features
from tests.helpers import apply, topics

TEXT = ["subject", "body"]


def tickets(n_rows, seed=0, n_classes=3):
    """Return a frame in which every column tells a little of the class."""
    rng = np.random.default_rng(seed)
    subject, y = topics(n_rows, 3, n_classes, signal=0.12, seed=2 * seed)
    body, _ = topics(n_rows, 10, n_classes, signal=0.05, seed=2 * seed + 1)
    price = 1e6 * np.exp(y + rng.normal(size=n_rows))
    channel = np.where(rng.random(n_rows) < 0.4, y, rng.integers(n_classes, size=n_rows))
    columns = {
        "subject": subject,
        "price": np.where(rng.random(n_rows) < 0.2, np.nan, price),
        "body": body,
        "channel": pd.Categorical(np.array(["mail", "chat", "web"])[channel]),
        "urgent": rng.random(n_rows) < 0.3 + 0.2 * y,
    }
    return pd.DataFrame(columns, index=rng.permutation(n_rows)), y


def classifier(**parameters):
    return TextClassifier(random_state=0, **parameters)


@functools.cache
def fitted(name):
    X, y = tickets(200)
    if name == "pipeline":
        numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
        parts = [
            ("a", NgramExtractor(), ["subject"]),
            ("b", TfidfVectorizer(), 2),
            ("c", numbers, ["price"]),
            ("d", OneHotEncoder(handle_unknown="ignore"), slice("channel", "urgent")),
        ]
        table = ColumnTransformer(parts, transformer_weights={"a": 0.5})
        return make_pipeline(table, Normalizer(), LogisticRegression()).fit(X, y)
    if name == "accurate":
        return classifier(preset="accurate").fit(X, y, X_unlabeled=Corpus(X["body"]))
    return (classifier() if name == "fast" else TextRegressor(random_state=0)).fit(X, y)


@pytest.mark.parametrize("model", [classifier(), TextRegressor(random_state=0)], ids=repr)
def test_each_kind_of_column_helps(model):
    (X, y), (test, y_test) = tickets(1500), tickets(3000, 1)
    columns = ["subject", "body", "price", "channel"]
    scores = [
        clone(model).fit(X[columns[:n]], y).score(test, y_test) for n in range(1, len(columns) + 1)
    ]
    assert np.diff(scores).min() > 0.015


@pytest.mark.parametrize("kind", ["text", "number", "category"])
def test_a_column_of_noise_costs_next_to_nothing(kind):
    def with_noise(n_rows, seed):
        (X, y), rng = tickets(n_rows, seed), np.random.default_rng(seed + 9)
        noise = {
            "text": topics(n_rows, 10, signal=0, seed=seed + 9)[0],
            "number": rng.standard_cauchy(n_rows),
            "category": pd.Categorical(rng.integers(300, size=n_rows)),
        }
        return X[TEXT].assign(noise=noise[kind]), y

    (X, y), test = with_noise(1500, 0), with_noise(6000, 1)
    assert classifier().fit(X, y).score(*test) > classifier().fit(X[TEXT], y).score(*test) - 0.007


def test_a_word_can_mean_one_thing_in_each_field():
    X = pd.DataFrame({"from": ["york", "leeds"] * 5, "to": ["leeds", "york"] * 5})
    assert classifier().fit(X, [0, 1] * 5).predict(X[["to", "from"]][:2]).tolist() == [0, 1]


def test_columns_are_matched_by_name_in_any_library():
    model, (X, y) = fitted("fast"), tickets(200)
    expected = model.predict_proba(X)
    assert model.feature_names_in_.tolist() == list(X)
    arrow = pa.Table.from_pandas(X, preserve_index=False)
    shuffled = X.iloc[:, ::-1].assign(when=pd.Timestamp(0), channel=X["channel"].astype(str))
    for other in shuffled, X.convert_dtypes(), X.astype(object), pl.from_pandas(X), arrow:
        assert_array_equal(model.predict_proba(other), expected)
    for other in X.convert_dtypes(), pl.from_pandas(X), X.astype({"urgent": object}), arrow:
        assert_array_equal(classifier().fit(other, y).predict_proba(X), expected)
    assert_array_equal(model.predict_proba(X[7:8]), expected[7:8])
    assert model.predict(X[:0]).shape == (0,)
    assert cross_val_score(classifier(), X, y, cv=2, error_score="raise").min() > 0.4


@pytest.mark.parametrize("name", ["fast", "accurate", "regressor"])
def test_a_model_of_frames_is_saved_and_compressed(name):
    model, (X, _) = fitted(name), tickets(50, 1)
    trusted = [f"sknbon.{type(model).__name__}"]
    for own in model, model.compress("int8", 5000):
        for loaded in pickle.loads(pickle.dumps(own)), skops.io.loads(skops.io.dumps(own), trusted):
            assert_array_equal(apply(loaded, X), apply(own, X))
        assert abs(apply(own, X) - apply(model, X)).mean() < 0.03


def test_new_levels_gaps_and_far_numbers():
    model, (X, _) = fitted("fast"), tickets(200)
    row = X[:1].astype(object)
    top = model.predict_proba(row.assign(price=X["price"].max()))
    assert_array_equal(model.predict_proba(row.assign(price=Decimal("1e300"))), top)
    gaps = [model.predict_proba(row.assign(price=own)) for own in (None, np.nan, pd.NA)]
    assert_array_equal(gaps[1:], gaps[:2])
    terms = explain(model, row.assign(channel="fax"))
    assert terms.contributions[terms.features.index("channel = fax")] == 0


def test_a_level_is_the_same_as_an_int_and_as_a_float():
    X = pd.DataFrame({"text": ["a"] * 20, "shop": pd.Categorical([1, 2] * 10)})
    model = classifier().fit(X, [0, 1] * 10)
    assert model.predict(pd.DataFrame({"text": "a", "shop": [1.0, 2.0, np.nan]}))[:2].tolist() == [
        0,
        1,
    ]


def test_empty_and_constant_columns_and_rows_without_weight():
    X, y = tickets(120)
    X = X.assign(note=None, one=1, gap=np.nan, subject=X["subject"].where(y > 0))
    with pytest.warns(UserWarning, match="has no values"):
        model = classifier(on_missing="empty").fit(X, y, np.arange(120) % 4)
    assert model.score(X, y) > 0.8
    assert np.isfinite(model.predict_proba(X.assign(note="new", body=np.nan))).all()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (pd.Timestamp(0), "Column 'odd' of X holds Timestamp"),
        (pd.Timedelta(1), "Column 'odd' of X holds Timedelta"),
        ([["a"]] * 4, "Column 'odd' of X holds list"),
        (1j, "Column 'odd' of X holds complex"),
        (["a", 404, "b", "c"], "Row 1 of column 'odd' must be a text"),
        (["a", "b", None, "c"], "Row 2 of column 'odd' is missing.*on_missing"),
        ([1, 2, 3, np.inf], "Row 3 of column 'odd' is infinite"),
    ],
)
def test_a_bad_column_is_named(cells, message):
    with pytest.raises(ValueError, match=message):
        classifier().fit(pd.DataFrame({"text": list("abcd"), "odd": cells}), [0, 0, 1, 1])


def test_frames_that_do_not_fit():
    model, (X, y) = fitted("fast"), tickets(20)
    for other, message in [
        (X.drop(columns="price"), r"lacks the columns \['price'\]"),
        (X["body"], "must be a pandas or polars DataFrame"),
        (X.to_numpy(), "must be a pandas or polars DataFrame"),
        (X.assign(price="1,5"), "Row 0 of column 'price' must be a number"),
        (pd.concat([X, X["body"]], axis=1), "more than one column named 'body'"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(other)
    with pytest.raises(ValueError, match="no column of strings"):
        classifier().fit(X[["price", "channel"]], y)


def test_a_model_of_one_column_also_takes_plain_texts():
    X, y = tickets(30)
    model = classifier().fit(X[["body"]], y)
    assert_array_equal(model.predict_proba(X), model.predict_proba(list(X["body"])))
    assert explain(model, "w1").text == "w1"
    with pytest.raises(ValueError, match="lacks"):
        model.predict(X[["subject"]])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_the_names_of_labels_are_kept(frame):
    texts, y = topics(90, n_classes=3)
    model = classifier(class_weight={"late": 2}).fit(texts, frame({"late": y > 0, "early": y < 2}))
    assert model.classes_.tolist() == list(top_features(model)) == ["late", "early"]
    assert explain(model, texts[0]).target == "early"
    assert explain(model, texts[0], target="late").score == model.decision_function(texts)[0, 0]


@functools.cache
def column_transformer_reads_polars():
    """That of scikit-learn 1.6 cannot read the frames of polars 2."""
    try:
        ColumnTransformer([("scale", StandardScaler(), ["x"])]).fit(pl.DataFrame({"x": [1.0]}))
    except (AttributeError, ValueError):
        return False
    return True


texts = st.lists(st.sampled_from(["t0w1", "T1w2", "w3", "zebra", "!"]), max_size=5).map(" ".join)


@pytest.mark.parametrize("name", ["fast", "accurate", "regressor", "pipeline"])
@settings(max_examples=20)
@given(
    subject=texts, body=texts, price=st.floats(0, 1e8) | st.just(np.nan), as_polars=st.booleans()
)
def test_the_terms_of_a_row_add_up(name, subject, body, price, as_polars):
    row = {"subject": subject, "price": price, "body": body, "channel": "web", "urgent": True}
    model, X = fitted(name), pd.DataFrame([row])
    as_polars = as_polars and (name != "pipeline" or column_transformer_reads_polars())
    result = explain(model, pl.from_pandas(X, nan_to_null=False) if as_polars else X.iloc[0])
    expected = getattr(model, "decision_function", model.predict)(X).max()
    assert_allclose(
        [result.score, result.contributions.sum() + result.baseline], expected, atol=1e-4
    )
    assert result.text == {"subject": subject, "body": body}
    assert {"channel = web", "urgent = True", f"price = {price}"} <= set(result.features)
    for feature, field, spans in zip(result.features, result.fields, result.spans, strict=True):
        assert bool(spans) == (field in TEXT)
        for start, stop in spans:
            assert row[field][start:stop].lower().replace("! ", "") == feature.replace("! ", "")


@pytest.mark.parametrize("name", ["fast", "pipeline"])
def test_fields_are_named_in_displays(name):
    result = explain(fitted(name), tickets(9)[0][:1].assign(subject="t0w1 <i>"))
    assert "subject: t0w1" in repr(result)
    assert "<b>body:</b>" in result._repr_html_()
    assert "<i>" not in result._repr_html_()
    assert {own.split(": ")[0] for own, _ in top_features(fitted(name), 30)[1]} == set(TEXT)
    with pytest.raises(ValueError, match="one row"):
        explain(fitted(name), tickets(9)[0])


def test_an_opaque_reader_of_a_column_is_named():
    X, y = tickets(30)
    table = ColumnTransformer([("a", HashingVectorizer(n_features=8), "body")])
    with pytest.raises(ValueError, match="HashingVectorizer"):
        explain(make_pipeline(table, LogisticRegression()).fit(X, y), X[:1])
