"""Labels and weights, for every estimator that learns from them."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import recall_score
from sklearn.pipeline import make_pipeline

from sknbon import LGNRVectorizer, NBWeighter, NgramExtractor, OneHotConcat, TGNRVectorizer
from tests.helpers import LABELS, TEXTS, dense, peak_bytes, topics

LEARNERS = {
    "NBWeighter": make_pipeline(NgramExtractor(), NBWeighter()),
    "TGNR": make_pipeline(TGNRVectorizer(n_components=50, weighting="nb", random_state=0)),
    "LGNR": make_pipeline(LGNRVectorizer(random_state=0)),
    "OneHotConcat": make_pipeline(OneHotConcat(LGNRVectorizer(random_state=0))),
}


@pytest.fixture(params=LEARNERS)
def features(request):
    return clone(LEARNERS[request.param])


def output(features, y, texts=TEXTS, weights=None):
    features.fit(texts, y, **{f"{features.steps[-1][0]}__sample_weight": weights})
    return dense(features.transform(TEXTS))


@pytest.mark.parametrize(
    "y",
    [
        ["tech support", "tech support", "sales", "sales"],
        [True, True, False, False],
        [7, 7, -1, -1],
        [1.0, 1.0, 0.0, 0.0],
        pd.Series([1, 1, 0, 0], index=[3, 2, 1, 0], dtype="Int64"),
    ],
)
def test_the_type_of_the_labels_does_not_matter(features, y):
    assert_array_equal(output(features, y), output(features, [1, 1, 0, 0]))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a"] * 4, "1 class"),
        ([0.1, 0.2, 0.3, 0.4], "continuous"),
        (np.arange(8).reshape(4, 2), "matrix of 0 and 1"),
        (["a", None, "b", "b"], "Row 1 of y is missing"),
        (["a", "a", float("nan"), "b"], "Row 2 of y is missing"),
        (pd.Series([1, 0, 0, pd.NA], dtype="Int64"), "Row 3 of y is missing"),
        (pa.chunked_array([pa.array(["a", "b", None, "a"]).dictionary_encode()]), "Row 2 of y"),
        (np.array(["a", "b", np.nan, "a"], np.dtypes.StringDType(na_object=np.nan)), "Row 2 of y"),
        (np.ma.array([0, 1, 2, 0], mask=[0, 0, 1, 0]), "Row 2 of y"),
        (["a", "a", 1, 1], "int and str"),
        ([["a"], ["a", "b"], [], ["b"]], "MultiLabelBinarizer"),
        (LABELS[:3], "each of the 4 texts"),
        (None, "requires y"),
    ],
)
def test_bad_labels_are_explained(features, y, message):
    with pytest.raises(ValueError, match=message):
        output(features, y)


@pytest.mark.parametrize(
    "weights", [[1, 1, 1], [1, -1, 1, 1], [1, np.nan, 1, 1], [0] * 4, list("1111"), 2.0]
)
def test_bad_weights_are_explained(features, weights):
    with pytest.raises(ValueError, match="sample_weight must"):
        output(features, LABELS, weights=weights)


@pytest.mark.parametrize("y", [[0, 0, 1, 1], [0, 1, 2, 2], [[1, 1], [1, 0], [0, 1], [0, 0]]])
def test_a_weight_counts_as_copies(y):
    counts, y, rows = NgramExtractor().fit_transform(TEXTS), np.array(y), [0, 0, 0, 1, 2, 3, 3]
    weights = pd.Series([3, 1, 1, 2], index=[3, 2, 1, 0])
    for model, name in [
        (NBWeighter(), "ngram_weights_"),
        (TGNRVectorizer(n_components=2, weighting="nb"), "ngram_weights_"),
        (LGNRVectorizer(random_state=0), "ngram_vectors_"),
    ]:
        weighted = getattr(model.fit(counts, y, sample_weight=weights), name)
        assert_allclose(weighted, getattr(model.fit(counts[rows], y[rows]), name), atol=1e-6)
        assert not np.allclose(weighted, getattr(model.fit(counts, y), name))


@pytest.mark.parametrize(("n_texts", "n_classes"), [(20, 2), (200, 5)])
def test_separable_sorted_texts_are_learnt(features, n_texts, n_classes):
    model = make_pipeline(features, LogisticRegression())
    model.fit(*topics(n_texts, 10, n_classes, signal=0.8))
    assert model.score(*topics(200, 10, n_classes, signal=0.8, seed=1)) >= 0.95


def test_several_labels_a_text(features):
    def tagged(seed):
        y = np.random.default_rng(seed).random((400, 3)) < 0.4
        filler, _ = topics(400, 5, signal=0, seed=seed)
        tags = (" ".join(f"tag{i} also{i}" for i in np.flatnonzero(row)) for row in y)
        return [f"{a} {b}" for a, b in zip(filler, tags, strict=True)], y.astype(int)

    (texts, y), test = tagged(0), tagged(1)
    predicted = make_pipeline(features, RidgeClassifier()).fit(texts, y).predict(test[0])
    assert (predicted == test[1]).mean() > 0.85  # guessing gives 0.6
    assert_array_equal(output(features, sparse.csr_array(y), texts), output(features, y, texts))


def test_a_minority_is_recalled_and_a_single_row_breaks_nothing(features):
    texts, y = topics(1980, 10, signal=0.8)
    model = make_pipeline(features, LogisticRegression(class_weight="balanced"))
    model.fit([*texts[:1000], "alone"], [*y[:1000], 2])
    assert recall_score(y[1000:], model.predict(texts[1000:]), labels=[1], average="macro") > 0.9


@pytest.mark.parametrize("wrap", [list, tuple, np.array])
def test_cells_that_hold_rows_are_the_matrix(features, wrap):
    y = np.array([[1, 1], [1, 0], [0, 1], [0, 0]])
    assert_array_equal(output(features, pd.Series(map(wrap, y))), output(features, y))
    assert_array_equal(output(features, pl.Series(y.tolist())), output(features, y))


@pytest.mark.parametrize("other", ["Good", "good ", "ｇood", "good\u200e"])
def test_labels_that_differ_only_in_spelling_are_named(features, other):
    with pytest.warns(UserWarning, match=re.escape(repr(other))):
        output(features, ["good", other, "bad", "bad"])


def test_whole_prices_give_a_warning_and_class_numbers_none():
    rng, counts = np.random.default_rng(0), sparse.eye_array(3000, format="csr")
    for prices in rng.lognormal(4.5, 0.8, 3000).round(), rng.integers(20, 387, 3000):
        with pytest.warns(UserWarning, match="regression target"):
            NBWeighter().fit(counts, prices)
    for classes in rng.integers(367, size=3000), 1000 + 7 * (np.arange(3000) % 150):
        NBWeighter().fit(counts, classes)


@pytest.mark.parametrize("weight", [0.25, 1e-320, 1e306])
@pytest.mark.parametrize("y", [LABELS, [0, 1, 2, 2]])
def test_weights_that_cannot_be_counts_give_a_warning_and_no_nan(features, weight, y):
    with pytest.warns(UserWarning, match="counts as that many copies"):
        assert np.isfinite(output(features, y, weights=[weight] * 4)).all()


def test_memory_follows_the_non_zeros_of_many_labels(monkeypatch):
    monkeypatch.setattr("sknbon._embedding.label_guided._SCORES_AT_ONCE", 2**16)
    counts = sparse.random_array((2000, 5000), density=0.002, format="csr", random_state=0)
    y = sparse.csr_array((np.ones(2000, int), (np.arange(2000), np.arange(2000) % 500)))
    LGNRVectorizer().fit(counts[:9], np.arange(9) % 2)
    assert peak_bytes(NBWeighter().fit, counts, y) < 2000 * 500 * 2
    assert peak_bytes(LGNRVectorizer(cv=2, n_epochs=1).fit, counts, y) < 1.9 * 4 * 5000 * 500


def test_numbers_are_learnt_when_asked_for(features):
    def sample(seed):
        texts, y = topics(500, 12, 5, signal=0.5, seed=seed)
        return texts, y + np.random.default_rng(seed).normal(size=500) / 4

    [name] = [name for name in features.get_params() if name.endswith("target_type")]
    with pytest.raises(ValueError, match="target_type='continuous'"):
        features.fit(*sample(0))
    model = make_pipeline(features.set_params(**{name: "continuous"}), Ridge()).fit(*sample(0))
    assert model.score(*sample(1)) > 0.75
    with pytest.raises(ValueError, match="only 1 value"):
        features.fit(TEXTS, [2.5] * 4)
