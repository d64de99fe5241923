"""scikit-learn's conventions, for every estimator."""

import inspect

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpydoc.docscrape import ClassDoc, FunctionDoc
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import validate_data

import sknbon
from sknbon import (
    BowCNNClassifier,
    CGNRVectorizer,
    LGNRVectorizer,
    NBWeighter,
    NgramExtractor,
    OneHotConcat,
    SeqCNNClassifier,
    TextClassifier,
    TextClusterer,
    TextRegressor,
    TGNRVectorizer,
    datasets,
    distributed,
    inspection,
)
from tests.helpers import LABELS, TEXTS, TRANSFORMERS, name_of, topics


class ReadsNumbers:
    """Turn numeric rows into texts, since the common checks skip estimators of text.

    Sparse input goes through as it is, to the estimator's own handling of counts.
    """

    def _as_texts(self, X, reset):
        if sparse.issparse(X):
            return X
        if not reset and hasattr(self, "columns_"):
            return sparse.csr_array(X)
        bins = np.floor(2 * validate_data(self, X, reset=reset)).astype(int) % 1000
        return [" ".join(f"c{column}v{value}" for column, value in enumerate(row)) for row in bins]

    def fit(self, X, y=None, **parameters):
        super().fit(self._as_texts(X, True), y, **parameters)
        self._as_texts(X, True)  # the real fit has forgotten n_features_in_
        return self

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        tags.input_tags.string = False
        return tags


class ReadsWeights(ReadsNumbers):
    """Show `sample_weight` in the signature, where the checks look for it."""

    def fit(self, X, y=None, sample_weight=None):
        return super().fit(X, y, sample_weight=sample_weight)


class Transforms(ReadsNumbers):
    def fit_transform(self, X, y=None, *weights):
        rows = super().fit_transform(self._as_texts(X, True), y, *weights)
        self._as_texts(X, True)
        return rows

    def transform(self, X):
        return super().transform(self._as_texts(X, False))


class Predicts(ReadsWeights):
    def _read_and_score(self, X):
        return super()._read_and_score(self._as_texts(X, False))


class Extractor(Transforms, NgramExtractor):
    pass


class CGNR(ReadsWeights, Transforms, CGNRVectorizer):
    pass


class TGNR(ReadsWeights, Transforms, TGNRVectorizer):
    pass


class LGNR(ReadsWeights, Transforms, LGNRVectorizer):
    pass


class Concat(ReadsWeights, Transforms, OneHotConcat):
    pass


class SeqCNN(Predicts, Transforms, SeqCNNClassifier):
    pass


class BowCNN(Predicts, Transforms, BowCNNClassifier):
    pass


class Classifier(ReadsWeights, TextClassifier):
    def predict(self, X):
        return super().predict(self._as_texts(X, False))

    def predict_proba(self, X):
        return super().predict_proba(self._as_texts(X, False))

    def decision_function(self, X):
        return super().decision_function(self._as_texts(X, False))

    def score(self, X, y, sample_weight=None):
        return super().score(self._as_texts(X, False), y, sample_weight)


class Regressor(ReadsWeights, TextRegressor):
    def predict(self, X):
        return super().predict(self._as_texts(X, False))


class Clusterer(ReadsNumbers, TextClusterer):
    def predict(self, X):
        return super().predict(self._as_texts(X, False))


def because(reason, *checks):
    return dict.fromkeys(checks, reason)


COPIES = because(
    "Dropping or copying a text, unlike weighting it, moves the vocabulary, SGD and the centre.",
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
)
CROSS_FITTING = because(
    "fit_transform differs from transform on purpose.",
    "check_transformer_general",
    "check_transformer_data_not_an_array",
)
EXPECTED_FAILURES = [
    (Extractor(), {}),
    (NBWeighter(), {}),
    (CGNR(n_components=8, n_epochs=2), COPIES),
    (TGNR(n_components=8), COPIES),
    (TGNR(n_components=8, weighting="nb"), COPIES | CROSS_FITTING),
    (TGNR(n_components=8, weighting="nb", cv=None), COPIES),
    (LGNR(), COPIES | CROSS_FITTING),
    (LGNR(cv=None, center=False), {}),
    (Concat(LGNRVectorizer(random_state=0)), COPIES | CROSS_FITTING),
    (Concat(LGNRVectorizer(cv=None, random_state=0)), COPIES),
    (SeqCNN(n_filters=32), COPIES),
    (BowCNN(n_filters=32), COPIES),
    (BowCNN(n_filters=32, loss="squared_error", pooling="max"), COPIES),
    (Classifier(), COPIES),
    (Regressor(), COPIES),
    (Clusterer(), {}),
]


@pytest.mark.parametrize(("estimator", "expected"), EXPECTED_FAILURES, ids=name_of)
def test_common_checks(estimator, expected):
    results = check_estimator(
        estimator, expected_failed_checks=expected, on_skip=None, on_fail=None
    )
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert sum(result["status"] == "passed" for result in results) >= 45


@pytest.mark.parametrize("estimator", TRANSFORMERS, ids=name_of)
def test_unfitted(estimator):
    with pytest.raises(NotFittedError):
        clone(estimator).transform(TEXTS)
    with pytest.raises(NotFittedError):
        clone(estimator).get_feature_names_out()


@pytest.mark.parametrize("estimator", TRANSFORMERS, ids=name_of)
def test_grid_search_in_worker_processes(estimator):
    model = make_pipeline(clone(estimator), LogisticRegression())
    [parameter] = [name for name in model.get_params() if name.endswith("__ngram_range")]
    scores = [
        GridSearchCV(model, {parameter: [(1, 1), (1, 2)]}, cv=2, n_jobs=n_jobs, error_score="raise")
        .fit(*topics(100, signal=0.6))
        .cv_results_["mean_test_score"]
        .tolist()
        for n_jobs in (1, 2)
    ]
    assert scores[0] == scores[1]
    assert min(scores[0]) > 0.9


@pytest.mark.parametrize("estimator", TRANSFORMERS, ids=name_of)
@pytest.mark.parametrize("column", ["text", ["text"]])
def test_column_transformer(estimator, column):
    frame = pd.DataFrame({"text": TEXTS, "price": [1.0, 2.0, 3.0, 4.0]})
    columns = make_column_transformer((estimator, column), remainder="passthrough")
    n_columns = columns.fit_transform(frame, LABELS).shape[1]
    own = clone(estimator).fit(TEXTS, LABELS).get_feature_names_out()
    names = [name.partition("__")[2] for name in columns.get_feature_names_out()]
    assert names == [*own, "price"]
    assert len(set(names)) == n_columns


SERIES_INDEX = pytest.mark.skipif(
    sklearn.__version__.startswith("1.6."), reason="scikit-learn 1.6 drops the index of a Series"
)


@pytest.mark.parametrize("estimator", TRANSFORMERS, ids=name_of)
@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("container", [pd.DataFrame, pytest.param(pd.Series, marks=SERIES_INDEX)])
def test_dense_output_becomes_a_frame_and_sparse_stays(estimator, library, container):
    X, model = container(TEXTS, index=[9, 8, 7, 6]), clone(estimator)
    plain = model.fit_transform(X, LABELS)
    with config_context(transform_output=library):
        outputs = [model.fit_transform(X, LABELS), model.transform(X)]
    if sparse.issparse(plain):
        assert all(map(sparse.issparse, outputs))
        return
    outputs.append(model.set_output(transform=library).transform(X))
    for frame in outputs:
        assert type(frame).__module__.startswith(library)
        assert list(frame.columns) == list(model.get_feature_names_out())
        assert library == "polars" or list(frame.index) == [9, 8, 7, 6]
    np.testing.assert_array_equal(outputs[0].to_numpy(), plain)


METHODS = ["fit", "fit_transform", "transform", "get_feature_names_out"]
METHODS += ["predict", "predict_proba", "decision_function", "compress", "save_word2vec"]
METHODS += ["confidence_threshold", "inverse_transform", "with_thresholds"]


def documented(doc):
    return [parameter.name.lstrip("*") for parameter in doc["Parameters"]]


def parameters_of(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


@pytest.mark.parametrize("name", sknbon.__all__)
def test_class_docstrings_match_signatures(name):
    cls = getattr(sknbon, name)
    assert documented(ClassDoc(cls)) == parameters_of(cls)
    assert ClassDoc(cls)["Examples"]
    for method in METHODS:
        if function := getattr(cls, method, None):
            assert documented(FunctionDoc(function)) == parameters_of(function), method


@pytest.mark.parametrize(
    "function",
    [
        getattr(module, name)
        for module in (datasets, distributed, inspection)
        for name in module.__all__
    ],
)
def test_function_docstrings_match_signatures(function):
    doc = ClassDoc(function) if inspect.isclass(function) else FunctionDoc(function)
    assert documented(doc) == parameters_of(function)
    assert doc["Examples"]
