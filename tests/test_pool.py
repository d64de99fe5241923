"""What is done to a teacher's votes: balancing the classes, and spreading to neighbours."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from sknbon import Corpus, TextClassifier
from sknbon._blend import teaching
from sknbon._blend.pool import Pool
from sknbon._blend.votes import Votes, balance
from sknbon._frames.records import Records
from tests.helpers import Thesaurus, synonyms
from tests.test_many_classes import titles

Y = np.arange(600) % 3


def votes_of(values):
    """Return votes whose columns are in an order of each row's own."""
    outputs = np.argsort(-values, axis=1).astype(np.int32)
    return Votes(outputs, np.take_along_axis(values, outputs, axis=1))


def values_of(votes):
    return np.take_along_axis(votes.values, np.argsort(votes.outputs, axis=1), axis=1)


def teacher(y, n_classes, lead, bias=0.0):
    """Return probabilities in which the true class leads, and class 0 has a bias."""
    noise = np.random.default_rng(0).normal(size=(len(y), n_classes)) / 10
    return softmax(lead * np.eye(n_classes)[y] + noise + bias * np.eye(n_classes)[0], axis=1)


def test_with_one_label_a_class_the_teachers_bias_is_removed():
    y = np.arange(600) % 60
    biased = teacher(y, 60, lead=1, bias=1.3)
    balanced = values_of(balance(votes_of(biased), np.ones(60), n_labels=60))
    assert np.mean(biased.argmax(axis=1) == y) < 0.1
    assert_array_equal(balanced.argmax(axis=1), y)
    assert_allclose(balanced.sum(axis=1), 1)


def test_the_more_labels_the_less_is_moved():
    biased = votes_of(teacher(np.arange(600) % 60, 60, lead=1, bias=1.3))
    shares = [values_of(balance(biased, np.full(60, n), 60 * n))[:, 0].mean() for n in (1, 3, 300)]
    assert shares == sorted(shares)
    assert shares[0] == pytest.approx(1 / 60, rel=0.05)
    assert shares[-1] == pytest.approx(values_of(biased)[:, 0].mean(), rel=0.05)


@pytest.mark.parametrize("n_classes", [2, 6, 60])
def test_a_skewed_pool_keeps_its_shares(n_classes):
    y = np.where(np.arange(1200) % 5, 0, np.arange(1200) // 5 % n_classes)
    balanced = balance(votes_of(teacher(y, n_classes, lead=4)), np.ones(n_classes), n_classes)
    assert_array_equal(values_of(balanced).argmax(axis=1), y)


@pytest.mark.parametrize("share", [0.8, 0.95])
def test_a_student_of_a_skewed_pool_keeps_up_with_its_encoder(share):
    def skewed(seed):
        texts, y = synonyms(6000, seed)
        rows = np.flatnonzero((y == 0) | (np.arange(6000) < 3000 * (1 - share) / share))
        return [texts[i] for i in rows], y[rows]

    model = TextClassifier(encoder=Thesaurus(), random_state=0)
    alone = model.fit(*synonyms(3)).score(*skewed(1))
    model.set_params(distill=True).fit(*synonyms(3), X_unlabeled=Corpus(skewed(2)[0]))
    assert model.score(*skewed(1)) > alone - 0.05 > 0.85


def pool_of(n_texts):
    vectors = 5 * np.eye(3)[Y[:n_texts]] + np.random.default_rng(0).normal(size=(n_texts, 3)) / 2
    blanks = Records.of_blanks(n_texts, 1)
    records = Records(blanks.fields, [], blanks.read_strings, (), vectors.astype(np.float32))
    return Pool(records, np.arange(n_texts))


def test_neighbours_outvote_a_doubtful_guess_and_other_topics_have_no_say():
    values = np.eye(3)[Y]
    values[::30] = [0.4, 0.6, 0]
    spread = values_of(pool_of(600).spread(votes_of(values)))
    assert_array_equal(spread.argmax(axis=1), Y)
    assert_allclose(spread.sum(axis=1), 1, rtol=1e-5)
    assert not spread[Y != 2, 2].any()


def test_a_tiny_pool_has_no_neighbours():
    values = np.random.default_rng(0).random((19, 3))
    assert_allclose(values_of(pool_of(19).spread(votes_of(values))), values)


def test_very_many_classes_are_balanced_and_spread_whatever_a_buffer_holds(monkeypatch):
    class Oracle:
        def encode(self, texts):
            table = np.random.default_rng(0).normal(size=(2**16, 32))
            return np.array([table[list(map(ord, text))].sum(axis=0) for text in texts])

    calls, spread = [], Pool.spread
    monkeypatch.setattr("sknbon._blend.training._LEAST_SHARE", 0)  # teachers keep the encoder
    monkeypatch.setattr(teaching, "balance", lambda *own: calls.append("b") or balance(*own))
    monkeypatch.setattr(Pool, "spread", lambda *own: calls.append("s") or spread(*own))
    model = TextClassifier(encoder=Oracle(), distill=True, random_state=0)
    data, pool = titles(1503, 501), titles(2100, 501, seed=1)[0]
    expected = model.fit(*data, X_unlabeled=Corpus(pool)).predict_proba(pool[:50])
    assert "".join(calls) == "bs" * 6
    for name in (
        "_blend.blend.SCORES_AT_ONCE",
        "_blend.held_out.SCORES_AT_ONCE",
        "_embedding.neighbors._SIMILARITIES_PER_TASK",
    ):
        monkeypatch.setattr(f"sknbon.{name}", 30_000)
    assert_array_equal(
        model.fit(*data, X_unlabeled=Corpus(pool)).predict_proba(pool[:50]), expected
    )
