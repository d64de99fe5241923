import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from sknbon import LGNRVectorizer, NgramExtractor
from tests.helpers import LABELS, TEXTS, topics


def slow_train(presence, members, weights, n_epochs, rate, k):
    """Descend on every (n-gram, label) of a dense matrix, by finite differences."""
    observed = presence.T @ (members * weights[:, None])
    frequency = presence.T @ weights
    expected = np.outer(frequency, observed.sum(axis=0)) / frequency.sum()

    def loss(scores):
        x = scores - np.log(k)
        return observed * np.logaddexp(0, -x) + k * expected * np.logaddexp(0, x)

    scores, curve = np.zeros_like(observed), []
    for _ in range(n_epochs):
        curve.append(loss(scores).sum() / frequency.sum())
        gradient = (loss(scores + 1e-5) - loss(scores - 1e-5)) / 2e-5
        scores = scores - gradient / (1 / rate + (observed + k * expected) / 4)
    return scores, curve


@pytest.mark.parametrize("multilabel", [False, True])
def test_training_equals_numpy(multilabel):
    rng = np.random.default_rng(0)
    texts, y = topics(30, n_classes=3)
    members = rng.random((30, 4)) < [0.5, 0.2, 0, 1] if multilabel else np.eye(3)[y]
    counts, weights = NgramExtractor().fit_transform(texts), rng.random(30)
    model = LGNRVectorizer(n_epochs=7, learning_rate=0.3, n_negatives=3)
    model.fit(counts, members if multilabel else y, sample_weight=weights)
    scores, curve = slow_train(counts.toarray() > 0, members, weights, 7, 0.3, 3)
    assert_allclose(model.ngram_vectors_, scores, atol=1e-6)
    assert_allclose(model.loss_curve_, curve)
    assert (np.diff(curve) < 0).all()


@pytest.mark.parametrize(("n_components", "width"), [("auto", 6), (9, 9), (4, 4)])
def test_any_width_learns_with_folds_in_one_space(n_components, width):
    vectorizer = LGNRVectorizer(n_components=n_components, random_state=0)
    model = make_pipeline(vectorizer, LogisticRegression()).fit(*topics(300, n_classes=6))
    assert vectorizer.n_components_ == len(vectorizer.get_feature_names_out()) == width
    assert model.score(*topics(300, n_classes=6, seed=1)) > 0.9


def test_same_bits_on_any_number_of_threads():
    data = topics(200, n_classes=7)
    one, more = (LGNRVectorizer(n_jobs=n, random_state=0).fit_transform(*data) for n in (1, 3))
    assert_array_equal(one, more)


def test_a_huge_learning_rate_gives_a_finite_model():
    assert np.isfinite(LGNRVectorizer(learning_rate=1e6).fit_transform(*topics(50))).all()


@pytest.mark.parametrize(("name", "value"), [("learning_rate", "auto"), ("n_components", 0)])
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must"):
        LGNRVectorizer(**{name: value}).fit(TEXTS, LABELS)


def test_a_table_larger_than_memory_is_refused():
    with pytest.raises(MemoryError, match="n_components"):
        LGNRVectorizer(n_components=10**12).fit(TEXTS, LABELS)


def test_classes_keep_their_type_and_verbose_shows_a_bar(capsys):
    model = LGNRVectorizer(verbose=1).fit(TEXTS, [True, True, False, False])
    assert_array_equal(model.classes_, np.array([False, True]), strict=True)
    assert "2/2" in capsys.readouterr().err
