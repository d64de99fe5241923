"""What is done to a teacher's probabilities: balancing the classes, and spreading to neighbours."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from sknbon._blend.pool import Pool
from sknbon._blend.teaching import _balance
from sknbon._frames.records import Records

Y = np.arange(600) % 3


def biased():
    """Return a teacher's probabilities, which favour class 0 for every text."""
    noise = np.random.default_rng(0).normal(size=(600, 3)) / 4
    return softmax(2 * np.eye(3)[Y] + noise + [2.5, 0, 0], axis=1).astype(np.float32)


def test_with_one_label_a_class_the_teachers_bias_is_removed():
    balanced = _balance(biased(), np.ones(3), n_labels=3)
    assert np.mean(biased().argmax(axis=1) == Y) < 0.5
    assert np.mean(balanced.argmax(axis=1) == Y) > 0.99
    assert_allclose(balanced.sum(axis=1), 1, rtol=1e-5)


def test_the_more_labels_the_less_is_moved():
    shares = [_balance(biased(), np.full(3, n), 3 * n)[:, 0].mean() for n in (1, 3, 300)]
    assert shares == sorted(shares)
    assert shares[0] == pytest.approx(1 / 3, abs=0.01)
    assert shares[-1] == pytest.approx(biased()[:, 0].mean(), abs=0.01)


def pool_of(n_texts):
    vectors = 5 * np.eye(3)[Y[:n_texts]] + np.random.default_rng(0).normal(size=(n_texts, 3)) / 2
    blanks = Records.of_blanks(n_texts, 1)
    return Pool(
        Records(blanks.fields, [], blanks.read_strings, (), vectors.astype(np.float32)),
        np.arange(n_texts),
    )


def test_neighbours_outvote_a_doubtful_guess_and_other_topics_have_no_say():
    values = np.eye(3)[Y]
    values[::30] = [0.4, 0.6, 0]
    spread = pool_of(600).spread(values)
    assert_array_equal(spread.argmax(axis=1), Y)
    assert_allclose(spread.sum(axis=1), 1, rtol=1e-5)
    assert not spread[Y != 2, 2].any()


def test_a_tiny_pool_has_no_neighbours():
    values = np.random.default_rng(0).random((19, 3))
    assert_allclose(pool_of(19).spread(values), values)
