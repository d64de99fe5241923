"""Saving, serving, and fits that do not finish."""

import _thread
import multiprocessing
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from sknbon import TGNRVectorizer
from sknbon._embedding import tiles
from sknbon._runtime.estimator import FORMAT_VERSION
from tests.helpers import LABELS, TEXT_READERS, TEXTS, dense, name_of, run_python, topics


@pytest.fixture(params=TEXT_READERS, ids=name_of)
def fitted(request):
    return clone(request.param).fit(TEXTS, LABELS)


def test_a_pickle_names_no_private_module(fitted):
    saved = pickle.dumps(fitted)
    assert b"sknbon" in saved
    assert b"sknbon." not in saved
    assert_array_equal(dense(pickle.loads(saved).transform(TEXTS)), dense(fitted.transform(TEXTS)))


def test_a_newer_format_is_refused(fitted):
    state = fitted.__getstate__()
    assert state["_format_version"] == FORMAT_VERSION
    with pytest.raises(ValueError, match="newer sknbon"):
        clone(fitted).__setstate__(state | {"_format_version": FORMAT_VERSION + 1})


def test_a_memory_mapped_model_transforms(fitted, tmp_path):
    joblib.dump(fitted, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(dense(loaded.transform(TEXTS)), dense(fitted.transform(TEXTS)))
    assert not hasattr(loaded, "ngram_vectors_") or isinstance(loaded.ngram_vectors_, np.memmap)


def test_many_threads_transform_at_once(fitted):
    texts = TEXTS * 5000
    with ThreadPoolExecutor(8) as pool:
        first, *rest = (dense(rows) for rows in pool.map(fitted.transform, [texts] * 8))
    assert_array_equal(first[:4], dense(fitted.transform(TEXTS)))
    assert all(np.array_equal(first, rows) for rows in rest)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_transform_after_a_fork():
    code = """
import multiprocessing, sknbon
texts = ["a fine film", "a dull film"] * 40_000
model = sknbon.TGNRVectorizer(n_components=4).fit(texts[:2])
before = model.transform(texts)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print((pool.apply(model.transform, [texts]) == before).all())
"""
    assert run_python(code) == "True"


def test_a_failed_fit_changes_nothing(fitted):
    before = pickle.dumps(fitted)
    for method in (fitted.fit, fitted.fit_transform):
        with pytest.raises(ValueError, match="no words"):
            method([""] * 4, LABELS)
    assert pickle.dumps(fitted) == before


def test_ctrl_c_stops_training_and_keeps_the_last_fit(monkeypatch):
    model = TGNRVectorizer(n_components=8, n_jobs=2).fit(TEXTS).set_params(n_epochs=1000)
    before, calls, train_pairs = pickle.dumps(model), [], tiles.train_pairs

    def interrupt(*arguments):
        calls.append(threading.current_thread().name)
        if len(calls) == 1:
            _thread.interrupt_main()
        return train_pairs(*arguments)

    monkeypatch.setattr(tiles, "train_pairs", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(topics(1500, n_words=60)[0])
    assert len(calls) <= 4  # one round
    assert calls[0].startswith("sknbon")
    assert pickle.dumps(model) == before
