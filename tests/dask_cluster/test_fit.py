import os
import pickle

import dask.bag
import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from numpy.testing import assert_array_equal, assert_equal
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from sknbon import CGNRVectorizer, NgramExtractor, TGNRVectorizer, distributed
from tests.dask_cluster.conftest import bag_of
from tests.helpers import TEXTS, run_python, topics

# Enough for 8 blocks. An odd width starts some of them in the middle of a random word.
LARGE, _ = topics(701, n_words=900)
LARGE[5] = ""
SMALL, Y = topics(150, n_classes=3)


def tgnr(**parameters):
    return TGNRVectorizer(**{"n_components": 7, "n_epochs": 2, "random_state": 0} | parameters)


def assert_as_local(estimator, collection, texts, y=None):
    fitted = distributed.fit(clone(estimator), collection, y)
    local = clone(estimator).fit(texts, y)
    assert_equal(fitted.__getstate__(), local.__getstate__())


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr("sknbon.distributed._documents._TOKENS_PER_RANGE", 2**18)
    monkeypatch.setattr("sknbon._bag.table._VALUES_PER_PIECE", 2**16)


@pytest.mark.parametrize("cuts", [[], [0, 1, 1, 300, 350, 400, 700]])
def test_the_bits_are_those_of_a_local_fit(client, cuts):
    assert_as_local(
        tgnr(subsample=0.01 if cuts else None),
        bag_of(*np.split(np.array(LARGE, object), cuts)),
        LARGE,
    )


def test_uneven_shards_on_threads_and_tiles_in_pieces(monkeypatch):
    monkeypatch.setattr("sknbon._embedding.tiles._PRODUCTS_PER_TASK", 2**19)
    with Client(
        processes=False, n_workers=1, threads_per_worker=3, dashboard_address="127.0.0.1:0"
    ):
        assert_as_local(tgnr(), dask.bag.from_sequence(LARGE, npartitions=3), LARGE)


@pytest.mark.parametrize(
    ("parameters", "y"),
    [
        ({"weighting": "tfidf", "norm": None, "n_epochs": "auto", "min_df": 0.1}, None),
        ({"weighting": "nb", "cv": 3}, Y),
        ({"char_ngram_range": (2, 4), "min_df": 2, "max_features": 900}, None),
        ({"weighting": "nb", "cv": None}, Y == 0),
        ({"weighting": "nb", "cv": 2}, np.column_stack([Y > 0, Y < 2])),
        ({"center": False, "max_features": 50, "random_state": np.random.RandomState(1)}, None),
    ],
)
def test_every_option_is_as_in_a_local_fit(client, parameters, y):
    estimator, bag = tgnr(**parameters), dask.bag.from_sequence(SMALL, npartitions=3)
    fitted, local = distributed.fit(clone(estimator), bag, y), clone(estimator).fit(SMALL, y)
    for model in (fitted, local):
        del model.random_state
    assert_equal(fitted.__getstate__(), local.__getstate__())


def test_pretrained_vectors_get_their_weights_and_centre(client):
    estimator = tgnr(pretrained=FrozenEstimator(tgnr().fit(SMALL[::2])), weighting="nb")
    assert_as_local(estimator, bag_of(SMALL[:40], SMALL[40:]), SMALL, Y)


@pytest.mark.parametrize(
    "parameters",
    [
        {"ngram_range": (1, 4), "min_df": 2, "stop_words": ["w1"]},
        {"ngram_range": (2, 3), "max_df": 0.015, "max_features": 40, "binary": True},
        {"vocabulary": ["w2 w3", "w1"]},
    ],
)
def test_the_vocabulary_is_that_of_a_local_fit(client, monkeypatch, parameters):
    monkeypatch.setattr("sknbon.distributed._documents._TOKENS_PER_RANGE", 1500)
    bag = dask.bag.from_sequence(SMALL, npartitions=6)
    assert_as_local(NgramExtractor(**parameters), bag, SMALL)


def test_series_of_texts_and_of_labels(client):
    texts, labels = [*SMALL, None], [*map(str, Y), "0"]
    frame = dask.dataframe.from_pandas(pd.DataFrame({"text": texts, "y": labels}), npartitions=3)
    model = distributed.fit(tgnr(weighting="nb", on_missing="empty"), frame["text"], frame["y"])
    assert_array_equal(model.transform(texts), clone(model).fit(texts, labels).transform(texts))


def test_lists_of_tokens(client):
    tokens = [["New York", "is"], [], ["is", "New York"]]
    assert_as_local(NgramExtractor(), bag_of(tokens[:2], tokens[2:]), tokens)


def test_the_table_goes_to_a_file_that_outlives_the_cluster(client, tmp_path):
    path, local = tmp_path / "table", tgnr().fit(LARGE)
    model = distributed.fit(tgnr(), bag_of(LARGE), path=path)
    assert model.ngram_vectors_.filename == path
    assert_array_equal(np.load(path), local.ngram_vectors_)
    if os.name != "nt":  # Windows refuses to replace a mapped file
        distributed.fit(tgnr(), bag_of(TEXTS), path=str(path))
    assert list(tmp_path.iterdir()) == [path]
    for usable in (model, pickle.loads(pickle.dumps(model))):
        assert_array_equal(usable.transform(SMALL), local.transform(SMALL))


@pytest.mark.parametrize(
    ("estimator", "texts", "options", "message"),
    [
        (CGNRVectorizer(), bag_of(TEXTS), {}, "NgramExtractor or a TGNRVectorizer"),
        (tgnr(), TEXTS, {}, "from_sequence"),
        (tgnr(), bag_of(TEXTS, ["a", None]), {}, "Row 1 of partition 1 is missing"),
        (tgnr(), bag_of(TEXTS, [["a"]]), {}, "lists of tokens"),
        (tgnr(), bag_of([], []), {}, "no texts"),
        (tgnr(), bag_of([""]), {}, "no words"),
        (tgnr(min_df=4), bag_of(TEXTS), {}, "min_df"),
        (tgnr(n_epochs=0), bag_of(TEXTS), {}, "n_epochs must"),
        (tgnr(learning_rate=1e6), bag_of(SMALL), {}, "learning_rate"),
        (tgnr(weighting="nb"), bag_of(TEXTS), {"y": [0, 1]}, "one row for each"),
        (tgnr(), bag_of(TEXTS), {"path": "."}, "name of a file"),
        (NgramExtractor(), bag_of(TEXTS), {"path": "table"}, "path must be None"),
    ],
)
def test_bad_input_gets_a_clear_error(client, estimator, texts, options, message):
    with pytest.raises(ValueError, match=message):
        distributed.fit(estimator, texts, **options)


def test_a_table_with_no_room_is_refused_before_training(client, tmp_path):
    huge = tgnr(n_components=10**13)
    with pytest.raises(MemoryError, match="Pass a path"):
        distributed.fit(huge, bag_of(TEXTS))
    with pytest.raises(OSError, match="free on the disk"):
        distributed.fit(huge, bag_of(TEXTS), path=tmp_path / "table")
    assert not list(tmp_path.iterdir())


def test_a_client_is_needed():
    with pytest.raises(ValueError, match="no Dask client"):
        distributed.fit(tgnr(), bag_of(TEXTS))


def test_without_dask_the_error_names_the_extra():
    code = """
import sys
sys.modules["dask"] = sys.modules["distributed"] = None
import sknbon
try:
    import sknbon.distributed
except ImportError as error:
    print(error)
"""
    assert "'dask' extra" in run_python(code)
