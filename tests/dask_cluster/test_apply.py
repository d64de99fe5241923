import os

import dask.bag
import dask.dataframe
import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sknbon import BowCNNClassifier, NBWeighter, NgramExtractor, TGNRVectorizer, distributed
from sknbon._runtime.threads import count_threads
from tests.dask_cluster.conftest import bag_of
from tests.helpers import PIPELINE_STEPS, TRANSFORMERS, dense, name_of, topics

TEXTS, Y = topics(40, signal=0.1)
BAG = bag_of(TEXTS[:15], [], TEXTS[15:])


class NotesItsArrivals(NgramExtractor):
    def __setstate__(self, state):
        super().__setstate__(state)
        with self.log.open("a") as file:
            print(os.getpid(), file=file)


@pytest.mark.parametrize("estimator", TRANSFORMERS, ids=name_of)
def test_transform_gives_the_local_features(client, estimator):
    model = clone(estimator).fit(TEXTS, Y)
    features, expected = distributed.transform(model, BAG).compute(), model.transform(TEXTS)
    assert (sparse.issparse(features), features.dtype) == (
        sparse.issparse(expected),
        expected.dtype,
    )
    assert_array_equal(dense(features), dense(expected))


@pytest.mark.parametrize("y", [np.array(["no", "yes"])[Y], np.column_stack([Y, 1 - Y])])
def test_predict_gives_the_local_labels(client, y):
    model = BowCNNClassifier(n_filters=8).fit(TEXTS, y)
    assert_array_equal(distributed.predict(model, BAG).compute(), model.predict(TEXTS), strict=True)


def test_a_pipeline_on_a_frame_gives_a_column_for_it(client):
    local = pd.DataFrame({"text": TEXTS, "number": Y}, index=np.arange(40) * 3)
    columns = make_column_transformer((NgramExtractor(), "text"), remainder="passthrough")
    model = make_pipeline(columns, LogisticRegression()).fit(local, Y)
    frame = dask.dataframe.from_pandas(local, npartitions=3)
    frame["label"] = distributed.predict(model, frame)
    assert_array_equal(frame.compute()["label"], model.predict(local))


def test_partitions_of_parquet_files_are_not_merged(tmp_path):
    local = pd.DataFrame({"text": TEXTS} | dict.fromkeys("abcdefg", Y))
    dask.dataframe.from_pandas(local, npartitions=8).to_parquet(tmp_path)
    frame, model = (
        dask.dataframe.read_parquet(tmp_path),
        BowCNNClassifier(n_filters=8).fit(TEXTS, Y),
    )
    assert distributed.predict(model, frame["text"].fillna("")).npartitions == frame.npartitions


def test_generators_go_in_and_one_result_feeds_the_next(client):
    model = make_pipeline(NgramExtractor(), NBWeighter()).fit(TEXTS, Y)
    counts = distributed.transform(model[0], BAG.map_partitions(lambda rows: (t for t in rows)))
    weighted = distributed.transform(model[1], counts).compute()
    assert_array_equal(dense(weighted), dense(model.transform(TEXTS)))


def test_tokens_that_dask_has_made_strings_are_refused():
    series = dask.dataframe.from_pandas(pd.Series([["New York", "is"]]), npartitions=1)
    with pytest.raises(ValueError, match="convert-string"):
        distributed.transform(NgramExtractor().fit(TEXTS), series).compute()


def test_nothing_is_read_before_compute_and_no_client_is_needed():
    model = TGNRVectorizer(n_components=4).fit(TEXTS)
    lazy = distributed.transform(model, BAG.map(lambda text: 1 / 0))
    assert (lazy.shape[1], lazy.dtype) == (4, np.float32)
    with pytest.raises(ZeroDivisionError):
        lazy.compute(scheduler="sync")
    series = dask.dataframe.from_pandas(pd.Series(TEXTS), npartitions=2)
    assert_array_equal(distributed.transform(model, series).compute(), model.transform(TEXTS))


def test_the_model_reaches_a_worker_once(client, tmp_path):
    model = NotesItsArrivals().fit(TEXTS)
    model.log = tmp_path / "log"
    distributed.transform(model, dask.bag.from_sequence(TEXTS, npartitions=20)).compute()
    arrivals = model.log.read_text().split()
    assert 1 <= len(arrivals) == len(set(arrivals)) <= 2


def test_bad_arguments_are_refused_at_once():
    with pytest.raises(NotFittedError):
        distributed.transform(NgramExtractor(), BAG)
    with pytest.raises(ValueError, match="predict method"):
        distributed.predict(NgramExtractor().fit(TEXTS), BAG)
    with pytest.raises(ValueError, match="Dask Bag or Series"):
        distributed.transform(NgramExtractor().fit(TEXTS), TEXTS)


def test_a_task_takes_one_thread_unless_it_is_told_otherwise(client):
    assert client.gather(client.map(count_threads, [-1, 2])) == [1, 2]


@pytest.mark.parametrize("estimator", [*PIPELINE_STEPS, NBWeighter()], ids=name_of)
def test_a_grid_search_runs_on_the_workers(client, estimator):
    before = [NgramExtractor()] * isinstance(estimator, NBWeighter)
    after = [LogisticRegression()] * (not is_classifier(estimator))
    model = make_pipeline(*before, estimator, *after)
    name = next(name for name in model.get_params() if name.endswith("lowercase"))
    search = GridSearchCV(model, {name: [True, False]}, cv=2, refit=False, error_score="raise")

    def score(model, X, y):
        return {"loss": model.predict_proba(X)[np.arange(len(y)), y].mean(), "pid": os.getpid()}

    expected = search.set_params(scoring=score).fit(TEXTS, Y).cv_results_
    with joblib.parallel_config(backend="dask"):
        results = search.set_params(n_jobs=-1).fit(TEXTS, Y).cv_results_
    assert_allclose(results["mean_test_loss"], expected["mean_test_loss"], rtol=1e-5)
    assert set(results["split0_test_pid"]) <= set(client.run(os.getpid).values())
