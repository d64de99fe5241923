"""TextClassifier and TextRegressor on a cluster."""

import itertools
import os
import pickle

import dask.bag
import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from numpy.testing import assert_array_equal
from sklearn.base import clone

from sknbon import TextClassifier, TextRegressor, distributed
from sknbon.distributed._shards import ClusterShards
from tests.dask_cluster.conftest import bag_of, start_cluster
from tests.helpers import Thesaurus, topics
from tests.test_many_classes import titles

TEXTS, Y = topics(900, 10, 3, signal=0.2)
TEST, Y_TEST = topics(1500, 10, 3, signal=0.2, seed=1)
BAG = bag_of(TEXTS[:200], [], TEXTS[200:])


def classifier(**parameters):
    return TextClassifier(random_state=0, **parameters)


@pytest.mark.parametrize(
    ("model", "turn"),
    [
        (classifier(), lambda y: np.array(["a", "b", "c"])[y]),
        (classifier(), lambda y: np.column_stack([y > 0, y < 2])),
        (TextRegressor(random_state=0), lambda y: 10.0 * y),
    ],
)
def test_rows_sorted_by_class_give_the_local_score(client, model, turn):
    fitted, local = distributed.fit(clone(model), BAG, turn(Y)), clone(model).fit(TEXTS, turn(Y))
    fitted, expected = pickle.loads(pickle.dumps(fitted)), local.score(TEST, turn(Y_TEST))
    assert fitted.score(TEST, turn(Y_TEST)) == pytest.approx(expected, abs=0.01)
    assert fitted.validation_score_ == pytest.approx(local.validation_score_, abs=0.015)


def test_many_classes_give_the_local_model(client):
    texts, y = titles(3000, 600)
    fitted = distributed.fit(classifier(), dask.bag.from_sequence(texts, npartitions=1), y)
    assert_array_equal(
        fitted.predict_proba(texts[:50]), classifier().fit(texts, y).predict_proba(texts[:50])
    )


def test_a_frame_and_its_labels(client):
    def frame(texts, y):
        columns = {"a": texts, "b": texts[::-1], "n": y + np.arange(len(y)) % 3}
        return pd.DataFrame(columns | {"kind": (y + np.arange(len(y)) % 2).astype(str), "y": y})

    table = dask.dataframe.from_pandas(frame(TEXTS, Y), npartitions=3).astype({"kind": "category"})
    fitted = distributed.fit(classifier(), table.drop(columns="y"), table["y"])
    local = classifier().fit(frame(TEXTS, Y).drop(columns="y").astype({"kind": "category"}), Y)
    assert fitted.feature_names_in_.tolist() == ["a", "b", "n", "kind"]
    test = frame(TEST, Y_TEST)
    assert fitted.score(test, Y_TEST) == pytest.approx(local.score(test, Y_TEST), abs=0.01)
    for texts in table["a"], table[["a"]]:
        assert distributed.fit(classifier(), texts, table["y"]).score(TEST, Y_TEST) > 0.8


@pytest.mark.parametrize(
    "setting", [{"preset": "accurate"}, {"encoder": Thesaurus()}, {"distill": True}]
)
def test_what_it_cannot_do_is_refused_before_any_work(setting):
    with pytest.raises(ValueError, match=r"only the fast preset.*on one machine"):
        distributed.fit(classifier(**setting), BAG, Y)


def test_wrong_labels_are_explained(client):
    with pytest.raises(ValueError, match="each of the 900 texts"):
        distributed.fit(classifier(), BAG, Y[1:])


def test_a_lost_worker_costs_only_time(monkeypatch):
    with start_cluster() as cluster, Client(cluster) as client:
        expected = distributed.fit(classifier(), BAG, Y > 0).predict_proba(TEST)
        victim, pid = client.run(os.getpid).popitem()
        count, get = itertools.count(), ClusterShards.get

        def kill_and_get(shards, handles):
            if next(count) == 8:
                os.kill(pid, 9)
            return get(shards, handles)

        monkeypatch.setattr(ClusterShards, "get", kill_and_get)
        assert_array_equal(distributed.fit(classifier(), BAG, Y > 0).predict_proba(TEST), expected)
        assert victim not in client.scheduler_info()["workers"]
