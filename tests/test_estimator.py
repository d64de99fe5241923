"""Saving, serving, and fits that do not finish."""

import mmap
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, clone

from sknbon import TGNRVectorizer
from sknbon._embedding import tiles
from sknbon._runtime.estimator import FORMAT_VERSION
from sknbon._runtime.progress import watch_epochs
from tests.helpers import (
    CLASSIFIERS,
    LABELS,
    TEXT_READERS,
    TEXTS,
    apply,
    name_of,
    run_python,
    topics,
)


@pytest.fixture(params=TEXT_READERS, ids=name_of)
def fitted(request):
    return clone(request.param).fit(TEXTS, LABELS)


def test_a_pickle_names_no_private_module(fitted):
    saved = pickle.dumps(fitted)
    assert b"sknbon" in saved
    assert b"sknbon." not in saved
    assert_array_equal(apply(pickle.loads(saved), TEXTS), apply(fitted, TEXTS))


def test_a_newer_format_is_refused(fitted):
    state = fitted.__getstate__()
    assert state["_format_version"] == FORMAT_VERSION
    with pytest.raises(ValueError, match="newer sknbon"):
        clone(fitted).__setstate__(state | {"_format_version": FORMAT_VERSION + 1})


def arrays_in(value):
    if isinstance(value, np.ndarray):
        return [value]
    if isinstance(value, dict):
        return arrays_in(list(value.values()))
    if isinstance(value, list | tuple):
        return [array for item in value for array in arrays_in(item)]
    return arrays_in(value.__getstate__()) if isinstance(value, BaseEstimator) else []


def is_mapped(array):
    return isinstance(array, mmap.mmap) or (hasattr(array, "base") and is_mapped(array.base))


def test_a_memory_mapped_model_answers_from_its_file(fitted, tmp_path):
    joblib.dump(fitted, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(apply(loaded, TEXTS), apply(fitted, TEXTS))
    tables = [array for array in arrays_in(loaded) if array.dtype in (np.int32, np.float32)]
    assert len(tables) >= 3
    assert all(map(is_mapped, tables))
    assert not any(map(is_mapped, arrays_in(fitted)))


def test_a_watcher_hears_of_each_epoch_inside_its_block():
    for model in TGNRVectorizer(n_components=4, n_epochs=3), clone(CLASSIFIERS[0]):
        heard = []
        with watch_epochs(heard.append):
            losses = model.fit(TEXTS, LABELS).loss_curve_
        model.fit(TEXTS, LABELS)
        assert heard == losses
        assert len(heard) >= 3


def test_many_threads_answer_at_once(fitted):
    texts = TEXTS * 5000
    with ThreadPoolExecutor(8) as pool:
        first, *rest = pool.map(apply, [fitted] * 8, [texts] * 8)
    assert_array_equal(first[:4], apply(fitted, TEXTS))
    assert all(np.array_equal(first, rows) for rows in rest)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_answers_after_a_fork():
    code = """
import multiprocessing, sknbon
texts = ["a fine film", "a dull film"] * 40_000
transform = sknbon.TGNRVectorizer(n_components=4).fit(texts[:2]).transform
predict = sknbon.SeqCNNClassifier(n_filters=128).fit(texts[:2], [0, 1]).predict_proba
for answer in transform, predict:
    before = answer(texts)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print((pool.apply(answer, [texts]) == before).all())
"""
    assert run_python(code).split() == ["True", "True"]


def test_a_failed_fit_changes_nothing(fitted):
    before = pickle.dumps(fitted)
    for method in (fitted.fit, getattr(fitted, "fit_transform", fitted.fit)):
        with pytest.raises(ValueError, match="no words"):
            method([""] * 4, LABELS)
    assert pickle.dumps(fitted) == before


def test_ctrl_c_stops_training_and_keeps_the_last_fit(ctrl_c_in):
    model = TGNRVectorizer(n_components=8, n_jobs=2).fit(TEXTS).set_params(n_epochs=1000)
    before = pickle.dumps(model)
    calls = ctrl_c_in(tiles, "train_pairs")
    with pytest.raises(KeyboardInterrupt):
        model.fit(topics(1500, n_words=60)[0])
    assert len(calls) <= 4  # one round
    assert pickle.dumps(model) == before
