"""What users pass, for every estimator that reads text."""

import enum
import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from sknbon import Corpus, TextClassifier, TextClusterer
from sknbon.inspection import explain
from tests.helpers import (
    CLASSIFIERS,
    LABELS,
    PIPELINE_STEPS,
    TEXT_READERS,
    TEXTS,
    TRANSFORMERS,
    apply,
    dense,
    name_of,
)


@pytest.fixture(params=TEXT_READERS, ids=name_of)
def model(request):
    return clone(request.param)


@pytest.fixture(params=PIPELINE_STEPS, ids=name_of)
def step(request):
    """One that gives each text numbers of its own, as a clusterer does not."""
    return clone(request.param)


@pytest.fixture(params=TRANSFORMERS, ids=name_of)
def transformer(request):
    return clone(request.param)


def configure(model, **parameters):
    """Set text parameters on the estimator that holds them."""
    getattr(model, "vectorizer", model).set_params(**parameters)
    return model


def output(model, X, y=LABELS):
    if hasattr(model, "predict"):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X holds strings")  # after a fit on their tokens
            return apply(model.fit(X, y), TEXTS)
    return dense(model.fit_transform(X, y))


def never_read():
    raise AssertionError("a text was read before the parameters were checked")
    yield


class Dataset:
    """What matters of Hugging Face's: its rows are dicts, and a column is got by name."""

    column_names = ("text",)

    def __init__(self, texts):
        self.texts, self.shape = texts, (len(texts), 1)

    def __len__(self):
        return len(self.texts)

    def __getitem__(self, key):
        return self.texts if key == "text" else {"text": self.texts[key]}


CONTAINERS = {
    "tuple": tuple,
    "object array": lambda t: np.array(t, object),
    "fixed-width array": np.array,
    "string array": lambda t: np.array(t, np.dtypes.StringDType()),
    "column array": lambda t: np.array(t).reshape(-1, 1),
    "matrix": lambda t: np.array(t).reshape(-1, 1).view(np.matrix),
    "pandas, odd index": lambda t: pd.Series(t, index=[7, 0, 0, 2]),
    "pandas, Arrow": lambda t: pd.Series(t, dtype="string[pyarrow]"),
    "pandas, categorical": lambda t: pd.Series(t, dtype="category"),
    "pandas frame": lambda t: pd.DataFrame({"text": t}),
    "polars": pl.Series,
    "polars frame": lambda t: pl.DataFrame({"text": t}),
    "Arrow": pa.array,
    "Arrow, chunked": lambda t: pa.chunked_array([t[:1], t[1:]]),
    "Arrow table": lambda t: pa.table({"text": t}),
}


@pytest.mark.filterwarnings("ignore:A column-vector y")
@pytest.mark.parametrize("container", CONTAINERS)
def test_containers_give_the_same_rows(model, container):
    wrap = CONTAINERS[container]
    assert_array_equal(output(model, wrap(TEXTS), wrap(LABELS)), output(model, TEXTS))


def test_other_spellings_of_a_text(model):
    Text = enum.Enum("Text", {"FIRST": TEXTS[0]}, type=str)
    X = [Text.FIRST, TEXTS[1].encode(), np.str_(TEXTS[2]), TEXTS[3]]
    assert_array_equal(output(model, X), output(model, TEXTS))
    assert X[1] == TEXTS[1].encode()


def test_an_iterator_is_read_once(model):
    iterator = map(str.lower, TEXTS)
    assert_array_equal(output(model, iterator), output(model, TEXTS))
    with pytest.raises(ValueError, match="read already"):
        model.fit(iterator, LABELS)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"a": TEXTS, "b": TEXTS}), "ColumnTransformer"),
        (pl.DataFrame({"a": TEXTS, "b": TEXTS}), "ColumnTransformer"),
        (np.ones((4, 3)), "must be sparse"),
        (dict(enumerate(TEXTS)), r"list\(texts.values\(\)\)"),
        (set(TEXTS), r"sorted\(texts\)"),
        ("a text", r"\[text\]"),
        (b"a text", r"\[text\]"),
        (None, "list, array or Series"),
        (["a", "b", 404, "c"], "Row 2 .* int 404"),
        ([{"text": "a"}] * 4, "Pass the column"),
        (["a", b"caf\xe9", "b", "c"], "Row 1 .* UTF-8"),
        ([("a", "b")] * 4, r"list\(row\)"),
        ([["a"], "b", ["c"], ["d"]], "Row 1 .* lists of tokens"),
        ([["a"], ["b", 3], ["c"], ["d"]], "Row 1 of X: token 1"),
    ],
)
def test_bad_input_is_explained(model, X, message):
    if isinstance(model, TextClassifier | TextClusterer) and message == "ColumnTransformer":
        X = X.to_numpy()  # it takes a frame, but no columns without names
    with pytest.raises(ValueError, match=message):
        model.fit(X, LABELS)
    with pytest.raises(ValueError, match=message):
        apply(model.fit(TEXTS, LABELS), X)


@pytest.mark.parametrize("missing", [None, float("nan"), np.float32("nan"), pd.NA])
@pytest.mark.parametrize("split", [str, str.split])
def test_missing_values(model, missing, split):
    X = [split("nan none"), missing, *map(split, TEXTS[2:])]
    with pytest.raises(ValueError, match=r"Row 1 .*on_missing"):
        model.fit(X, LABELS)
    expected = output(model, [X[0], split(""), *X[2:]])
    assert_array_equal(output(configure(model, on_missing="empty"), X), expected)


def test_token_lists_are_used_as_they_are(step):
    step.fit([["New York", "x"], ["y"], ["New", "York"], ["z"]], LABELS)
    X = [["New York"], ["New", "York"], ["new york"], ["zebra"]]
    joined, apart, lower, unknown = map(tuple, apply(step, X))
    assert len({joined, apart, unknown}) == 3
    assert lower != joined
    assert lower == unknown or isinstance(step, TextClassifier)  # whose subwords they share


def test_stop_words_that_cannot_match_give_a_warning(model):
    with pytest.warns(UserWarning, match=r"stop_words holds \['e.g.'\]"):
        configure(model, stop_words=["e.g.", "The", "won’t"]).fit(TEXTS, LABELS)


def test_one_long_text_builds_no_fixed_width_array(model):
    X, y = ["ab " * 33_000] + ["a b"] * 1000, np.arange(1001) % 2
    apply(model.fit(TEXTS, LABELS), TEXTS)
    model.fit(X, y)
    tracemalloc.start()
    apply(model, X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1001 * 99_000 * 4 / 10


def test_odd_characters_survive_saving(step):
    strings = ["cut \ud83d", "a\x00b", "é", "x"], "zebra"
    for X, unknown in strings, ([["\ud83d"], ["a\x00"], ["", "\n"], ["x"]], ["zebra"]):
        expected = apply(step.fit(X, LABELS), X)
        assert (expected != apply(step, [unknown])).any(axis=1).all()
        assert_array_equal(apply(pickle.loads(pickle.dumps(step)), X), expected)


def test_empty_and_unknown_texts_give_zero_rows(transformer):
    rows = apply(transformer.fit(TEXTS, LABELS), ["", "zebra", "fine"])
    assert rows.any(axis=1).tolist() == [False, False, True]
    assert transformer.transform([]).shape == (0, rows.shape[1])


def test_the_last_word_counts(step):
    step.fit(["pad pad", "pad", "refund", "a refund"], LABELS)
    without, with_ = apply(step, ["pad " * 20000 + "zebra", "pad " * 20000 + "refund"])
    assert not np.array_equal(without, with_)


def test_the_last_word_chooses_the_cluster():
    model = TextClusterer(random_state=0).fit(["pad pad", "pad", "refund", "a refund"])
    found = model.predict(["zebra " * 20000 + last for last in ("zebra", "pad", "refund")])
    assert found.tolist() == [-1, model.labels_[1], model.labels_[2]]
    assert len(set(found)) == 3


def test_a_row_does_not_depend_on_its_batch(model):
    alone = apply(model.fit(TEXTS, LABELS), [TEXTS[1]])
    among = apply(model, ["dull film " * 300_000, TEXTS[1], "a"])
    assert_array_equal(alone[0], among[1])


@pytest.mark.parametrize("X", [["one", "two", "one two"], ["good film", "bad book"]])
def test_tiny_corpora_fit_with_the_defaults(step, X):
    assert np.isfinite(output(step, X, [0, 1, 1][: len(X)])).all()
    assert len(np.unique(apply(step, [*X, ""]), axis=0)) == len(X) + 1


@pytest.mark.parametrize("parameters", [{"min_df": 2}, {"min_df": 9}, {"max_df": 0.1}])
def test_no_ngram_left_names_the_parameter(transformer, parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        configure(transformer, **parameters).fit(list("abcd"), LABELS)


def test_no_word_left_names_the_parameter(model):
    with pytest.raises(ValueError, match="stop_words"):
        configure(model, stop_words=list("abcd")).fit(list("abcd"), LABELS)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ngram_range", (2, 1)),
        ("ngram_range", 2),
        ("min_df", True),
        ("min_df", -1),
        ("max_features", 0),
        ("min_df", "often"),
        ("max_df", float("nan")),
        ("max_df", 1.5),
    ],
)
def test_bad_ngram_parameters_are_named(transformer, name, value):
    with pytest.raises(ValueError, match=f"{name} must"):
        configure(transformer, **{name: value}).fit(never_read(), LABELS)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("lowercase", "yes"),
        ("tokenizer", "words"),
        ("stop_words", "french"),
        ("stop_words", [1]),
        ("strip_accents", "yes"),
        ("on_missing", "drop"),
        ("n_jobs", 0),
    ],
)
def test_bad_text_parameters_are_named(model, name, value):
    with pytest.raises(ValueError, match=f"{name} must"):
        configure(model, **{name: value}).fit(never_read(), LABELS)


BAD_FOR_A_CNN = [("device", "gpu"), ("class_weight", "even"), ("max_features", 0)]


@pytest.mark.parametrize(
    ("estimator", "name", "value"),
    [(own, "random_state", -1) for own in TEXT_READERS[1:]]
    + [(own, *bad) for own in CLASSIFIERS for bad in BAD_FOR_A_CNN],
)
def test_other_bad_parameters_are_refused_before_a_text_is_read(estimator, name, value):
    with pytest.raises(ValueError, match=f"{name} must"):
        configure(clone(estimator), **{name: value}).fit(never_read(), LABELS)


@pytest.mark.parametrize(("name", "value"), [("tokenizer", str.lower), ("preprocessor", str.split)])
def test_a_callable_that_returns_the_wrong_type_is_named(model, name, value):
    with pytest.raises(ValueError, match=f"{name} must return"):
        configure(model, **{name: value}).fit(TEXTS, LABELS)


def test_a_dataset_of_one_column_gives_its_texts(model):
    assert_array_equal(output(model, Dataset(TEXTS)), output(model, TEXTS))


WRAPPED = {
    "one column": [[text] for text in TEXTS],
    "short texts": [["lost card"], ["refund"], ["hello"], ["new pin"]],
    "two columns": [["billing", f"well then, {text} I would say"] for text in TEXTS],
    "sentences": [TEXTS[:2], TEXTS[1:], TEXTS[:1], TEXTS],
    "no spaces": [["配送很快很满意"], ["包装很好很满意"], ["配送很慢不满意"], ["包装破了不满意"]],
}


@pytest.mark.parametrize("kind", WRAPPED)
def test_texts_wrapped_in_lists_warn_in_fit_and_in_every_later_call(model, kind):
    with pytest.warns(UserWarning, match="whole texts"):
        apply(model.fit(TEXTS, LABELS), WRAPPED[kind])
    with pytest.warns(UserWarning, match="whole texts"):
        model.fit(WRAPPED[kind], LABELS)
    loaded = pickle.loads(pickle.dumps(model))
    for X in WRAPPED[kind], TEXTS:
        with pytest.warns(UserWarning, match="whole texts"):
            apply(loaded, X)


def test_another_form_than_the_fits_gives_a_warning(model):
    tokens = [text.split() for text in TEXTS]
    with pytest.warns(UserWarning, match="holds token lists.*fitted on strings"):
        apply(model.fit(TEXTS, LABELS), [["Refund"]])
    with pytest.warns(UserWarning, match="holds strings.*fitted on token lists"):
        apply(model.fit(tokens, LABELS), TEXTS)


def test_phrases_among_tokens_give_no_warning(model):
    ngrams = [["new", "york", "city", "new york", "york city", "new york city"], ["a", "b"]] * 2
    assert len(apply(model.fit(ngrams, LABELS), [["new york city"]])) == 1


def test_explain_warns_of_several_texts(step):
    step = step if is_classifier(step) else make_pipeline(step, LogisticRegression())
    with pytest.warns(UserWarning, match="whole texts"):
        explain(step.fit(TEXTS, LABELS), TEXTS[:2])


def test_fasttexts_labels_give_a_warning_at_the_users_line(model):
    lines = [f"__label__{label} {text}" for label, text in zip(LABELS, TEXTS, strict=True)]
    with pytest.warns(UserWarning, match="__label__bad.*read as words") as caught:
        make_pipeline(model).fit(Corpus(lines), LABELS)
    assert [warning.filename for warning in caught] == [__file__]
    model.fit([*TEXTS[:3], "fastText wants __label__x"], LABELS)


def test_accents_can_be_stripped(step):
    configure(step, strip_accents=True).fit(["Café fine", *TEXTS[1:]], LABELS)
    accented, plain, unknown = apply(step, ["CAFÉ", "cafe", "zebra"])
    assert_array_equal(accented, plain)
    assert not np.array_equal(plain, unknown)
