"""Max pooling on narrow integers, against the float32 kernels."""

import functools
import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sknbon import SeqCNNClassifier
from sknbon._cnn.backends.cpu.winners import thin_out
from sknbon._cnn.backends.devices import open_backend
from sknbon._cnn.backends.interface import Activations, Batch
from sknbon._cnn.network.weights import round_filters
from tests.cnn.test_backends import Case, lay_out
from tests.helpers import run_python, topics

SHAPES = pytest.mark.parametrize(
    ("regions", "n_units"), [("seq", 1), ("seq", 3), ("seq-strided-branches", 1)]
)


def pool(case, network, is_training=False):
    with open_backend("cpu", 1) as backend:
        backend.start_training(case.architecture, mean_length=1000)
        batch = Batch(lay_out(case.texts, case.architecture), case.rows, is_training=is_training)
        activations = Activations.allocate(backend, case.architecture, len(case.rows))
        backend.forward(network, batch, activations)
        return activations.pooled


@SHAPES
def test_integer_weights_pool_as_the_floats_did(regions, n_units):
    case = Case(regions, "max", n_units, lengths=(127, 400))
    rounded = round_filters(case.network, 1)
    assert rounded.filters[0].dtype == np.int16
    assert_allclose(pool(case, rounded), pool(case, case.network), atol=5e-4)


@SHAPES
def test_the_narrow_search_finds_a_region_that_all_but_wins(regions, n_units):
    case = Case(regions, "max", n_units, lengths=(125, 126, 127, 400))
    exact, found = (pool(case, case.network, is_training) for is_training in (False, True))
    assert (found <= exact + 1e-6).all()
    assert np.isclose(found, exact, atol=1e-6).mean() > 0.95
    assert (exact - found).mean() < 1e-3 * exact.mean()


def test_thinning_gradients_has_no_bias():
    gradients = np.random.default_rng(0).standard_t(2, (1, 20, 64)).astype(np.float32)
    draws = np.repeat(gradients[np.newaxis], 2000, axis=0)
    for key, own in enumerate(draws):
        thin_out(own, own.shape[1], key)
    assert (draws == 0).mean() > 0.2
    assert_allclose(draws.mean(axis=0), gradients, atol=0.04 * gradients.std())


def test_long_texts_are_learnt_with_the_same_bits_at_any_n_jobs():
    train, test = (topics(200, n_words=150, signal=0.05, seed=seed) for seed in (0, 1))
    one, three = (
        SeqCNNClassifier(n_filters=200, n_jobs=n, random_state=0).fit(*train) for n in (1, 3)
    )
    assert one.score(*test) > 0.95
    assert_array_equal(one.decision_function(test[0]), three.decision_function(test[0]))


def test_the_bits_do_not_depend_on_the_vector_width(tmp_path):
    from llvmlite.binding import get_host_cpu_features

    if not get_host_cpu_features().get("avx512bw"):
        pytest.skip("needs a processor with AVX-512")
    code = """
import joblib, sknbon, tests.helpers
texts, y = tests.helpers.topics(60, n_words=150)
model = sknbon.SeqCNNClassifier(n_filters=64, n_epochs=5, random_state=0).fit(texts, y)
print(joblib.hash(model.decision_function(texts)))
"""
    narrow = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    assert run_python(code, env=os.environ | narrow) == run_python(code)


def test_a_short_last_batch_reads_no_stale_memory(monkeypatch):
    (texts, y), scores = topics(13, 100), []
    for stale in 0, 1e3:
        monkeypatch.setattr(np, "empty_like", functools.partial(np.full_like, fill_value=stale))
        cnn = SeqCNNClassifier(n_filters=64, batch_size=10, n_epochs=3, random_state=0)
        scores.append(cnn.fit(texts, y).decision_function(texts))
    assert_array_equal(*scores)
