import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from sknbon._embedding.sgd_kernels import PAIRS_PER_DRAW, PAIRS_PER_STEP, train_pairs
from sknbon._runtime.arrays import padded_zeros
from sknbon._runtime.random import random_below


def table(rng, n_rows, width):
    rows = padded_zeros(n_rows, width)
    rows[:, :width] = rng.normal(scale=width**-0.25, size=(n_rows, width))
    return rows


def slow_train(ngrams, contexts, pairs, noise, n_negatives, rate, seed):
    n_drawn, loss = -(-n_negatives // 5) * 5, 0
    for first in range(0, len(pairs), PAIRS_PER_STEP):
        position = first // PAIRS_PER_DRAW * PAIRS_PER_DRAW * n_drawn
        with np.errstate(over="ignore"):
            drawn = [noise[random_below(len(noise), seed, position + k)] for k in range(n_drawn)]
        for k in range(0, n_negatives, 5):
            before, contexts_before = ngrams.copy(), contexts.copy()
            for g, c in pairs[first : first + PAIRS_PER_STEP]:
                targets = [(n, 0) for n in drawn[k : min(k + 5, n_negatives)] if n != c]
                v, u = ngrams[g].copy(), contexts[c].copy()
                for row, label in targets + [(c, 1)] * (k == 0):
                    score = before[g] @ contexts_before[row]
                    loss += np.logaddexp(0, -score if label else score)
                    step = rate * (label - expit(score))
                    ngrams[g] += step * (u if label else contexts_before[row])
                    contexts[row] += step * v
    return loss


@pytest.mark.parametrize("width", [3, 16, 50])
@pytest.mark.parametrize("n_negatives", [1, 5, 7])
@pytest.mark.parametrize("n_pairs", [0, 1, 39])
def test_training_equals_numpy(width, n_negatives, n_pairs):
    rng = np.random.default_rng(0)
    ngrams, contexts = table(rng, 9, width), table(rng, 6, width)
    pairs = rng.integers([9, 6], size=(n_pairs, 2)).astype(np.int32)
    settings = pairs, np.arange(1, 6, dtype=np.int32), n_negatives, 0.02, 123
    expected = ngrams.astype(float), contexts.astype(float)
    loss = train_pairs(ngrams, contexts, *settings)
    # The kernel reads its sigmoid from a table, good to 0.002.
    assert loss == pytest.approx(slow_train(*expected, *settings), rel=5e-3)
    assert_allclose(ngrams, expected[0], atol=2e-3)
    assert_allclose(contexts, expected[1], atol=2e-3)
    assert not ngrams[:, width:].any()


def test_a_step_follows_the_finite_difference_gradient():
    rng = np.random.default_rng(0)
    rows = table(rng, 3, 16)

    def loss(rows):
        ngram, positive, negative = rows
        return np.logaddexp(0, -ngram @ positive) + 5 * np.logaddexp(0, ngram @ negative)

    nudges = 1e-6 * np.eye(rows.size).reshape(-1, *rows.shape)
    gradient = [(loss(rows + nudge) - loss(rows - nudge)) / 2e-6 for nudge in nudges]
    before = rows.copy()
    train_pairs(rows[:1], rows[1:], np.zeros((1, 2), np.int32), np.ones(1, np.int32), 5, 0.1, 0)
    assert_allclose((before - rows).ravel() / 0.1, gradient, atol=0.015)


def test_rows_beyond_two_to_the_31_values(tmp_path):
    n_rows = 2**31 // 512 + 2
    ngrams = np.memmap(tmp_path / "mostly a hole", np.float32, "w+", shape=(n_rows, 512))
    contexts = np.ones((1, 512), np.float32)
    pairs = np.array([[n_rows - 1, 0]], np.int32)
    train_pairs(np.asarray(ngrams), contexts, pairs, np.zeros(1, np.int32), 5, 1.0, 0)
    assert_allclose(ngrams[-1], 0.5, atol=0.003)
    assert_array_equal(ngrams[:2], 0)
