"""Training data with copies, one huge text, or one very common token."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import shuffle

from sknbon import (
    CGNRVectorizer,
    LGNRVectorizer,
    NBWeighter,
    NgramExtractor,
    OneHotConcat,
    SeqCNNClassifier,
    TextClassifier,
    TextRegressor,
)
from sknbon._supervised.labels import check_labels
from sknbon._supervised.splits import hold_out, make_folds
from sknbon.datasets import fetch_mr
from sknbon.datasets._rows import data_folder
from tests.helpers import topics

(TEXTS, Y), TEST = topics(1000, 12, signal=0.15), topics(4000, 12, signal=0.15, seed=1)
MODELS = {
    "LGNR": [LGNRVectorizer(random_state=0)],
    "OneHotConcat": [OneHotConcat(LGNRVectorizer(random_state=0))],
    "NBWeighter": [NgramExtractor(), NBWeighter()],
    "TextClassifier": [TextClassifier(random_state=0)],
}
REPLY = "w1 w2 thank you for your message i am out of the office until monday t0w1 w3"
INTRUDERS = {
    "long": [" ".join(topics(1, 200_000, signal=0, seed=2)[0])],
    "copies": [REPLY] * 1000,
    "form letters": [f"{REPLY} n{i}" for i in range(1000)],
}


def score(name, texts, y, test=TEST):
    last = [] if name == "TextClassifier" else [LogisticRegression(max_iter=1000)]
    model = make_pipeline(*map(clone, MODELS[name]), *last)
    return model.fit(texts, y).score(*test)


def flip(y, share):
    return np.where(np.random.default_rng(0).random(len(y)) < share, 1 - y, y)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("kind", INTRUDERS)
def test_no_text_sets_the_size_of_its_class(name, kind):
    more = INTRUDERS[kind]
    assert score(name, TEXTS + more, [*Y, *[1] * len(more)]) > score(name, TEXTS, Y) - 0.015


@pytest.mark.parametrize("name", ["LGNR", "OneHotConcat", "TextClassifier"])
def test_a_row_for_each_rater_is_learnt(name):
    assert score(name, TEXTS * 3, flip(np.tile(Y, 3), 0.3)) > 0.8


@pytest.mark.skipif(
    not (data_folder(None) / "mr").is_dir(), reason="needs real data in the data folder"
)
@pytest.mark.parametrize("name", ["LGNR", "OneHotConcat", "TextClassifier"])
def test_raters_of_real_sentences_cost_no_more_than_with_tfidf(name):
    texts, y = shuffle(*fetch_mr(return_X_y=True), random_state=0)
    texts, y, test = texts[:3000] * 3, flip(np.tile(y[:3000], 3), 0.3), (texts[3000:], y[3000:])
    peer = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC())
    assert score(name, texts, y, test) > peer.fit(texts, y).score(*test) - 0.02


@pytest.mark.parametrize("is_multilabel", [False, True])
def test_copies_share_a_fold_and_a_side(is_multilabel):
    rng = np.random.default_rng(0)
    digests = rng.integers(100, size=400)
    y = rng.integers(2, size=(400, 3)) if is_multilabel else rng.integers(3, size=400)
    labels = check_labels(None, y, np.ones(400))
    is_held, folds = hold_out(labels, digests, 0.2, rng), make_folds(5, labels, digests, rng)
    assert 40 < is_held.sum() < 120
    assert_array_equal(np.sort(np.concatenate([fold.held_out for fold in folds])), range(400))
    for one, other in [*folds, (is_held, ~is_held)]:
        assert not set(digests[one]) & set(digests[other])


def test_a_cnn_is_not_validated_on_copies_of_its_training_texts():
    texts, y = topics(200, signal=0)
    cnn = SeqCNNClassifier(
        n_filters=64, early_stopping=True, validation_fraction=0.3, random_state=0
    )
    cnn.fit([*texts, *map(str.upper, texts), *texts], np.tile(y, 3))
    assert max(cnn.validation_scores_) < 0.7


@pytest.mark.parametrize(
    "spoil",
    [
        lambda texts: [text + " " + "-" * 30 for text in texts],
        lambda texts: texts + ["ok"] * 20_000,
    ],
)
def test_cgnr_learns_beside_one_very_common_token(spoil):
    words = np.random.default_rng(0).zipf(1.1, (2000, 20)) % 5000
    texts = [" ".join(map(str, row)) for row in words]
    model = CGNRVectorizer(n_components=100, random_state=0)
    healthy = model.fit(texts).loss_curve_[-1]
    assert model.fit(spoil(texts)).loss_curve_[-1] < 1.3 * healthy


@pytest.mark.filterwarnings("ignore:.*are copies of only")
@pytest.mark.parametrize("n_templates", [10, 150])
@pytest.mark.parametrize("name", MODELS)
def test_templates_with_stray_labels_are_learnt(name, n_templates):
    texts, y = [f"a{i} b{i}" for i in range(n_templates)], np.arange(n_templates) % 5
    labels = np.concatenate([np.tile(y, 50), (y + 1) % 5, (y + 2) % 5])
    assert score(name, texts * 52, labels, (texts, y)) > 0.95


@pytest.mark.filterwarnings("ignore:.*are copies of only")
def test_the_numbers_of_templates_are_learnt():
    texts, y = [f"a{i} b{i}" for i in range(20)], np.random.default_rng(0).normal(size=20)
    assert TextRegressor(random_state=0).fit(texts * 100, np.tile(y, 100)).score(texts, y) > 0.99


def test_boilerplate_is_never_held_out():
    digests = np.minimum(np.arange(600), 200)
    labels = check_labels(None, digests % 2, np.ones(600))
    held = [hold_out(labels, digests, 0.5, np.random.default_rng(seed)) for seed in range(10)]
    assert_array_equal(np.sum(held, axis=1), 100)


@pytest.mark.parametrize("n_copies", [3, 50])
def test_a_cnn_stops_early_with_one_text_a_class(n_copies):
    cnn = SeqCNNClassifier(n_filters=16, early_stopping=True, random_state=0)
    assert len(cnn.fit(["good", "bad"] * n_copies, [1, 0] * n_copies).validation_scores_) > 0
