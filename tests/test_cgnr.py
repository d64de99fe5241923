from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sknbon import CGNRVectorizer, NgramExtractor
from sknbon._embedding import context_guided, tiles
from tests.helpers import TEXTS, topics


def trained_pairs(monkeypatch, texts, **parameters):
    """Return how often each (n-gram, context) is trained on, and the rounds of tasks."""
    rounds = []

    def record(_, tasks, n_jobs):
        if isinstance(tasks[0], tuple):  # and not a piece of a table to clear
            rounds.append(tasks)
        return []

    monkeypatch.setattr(tiles, "thread_map", record)
    parameters = {"n_components": 2, "n_epochs": 1, "subsample": None} | parameters
    names = list(CGNRVectorizer(random_state=0, **parameters).fit(texts).vocabulary_)
    pairs = np.concatenate([pairs for tasks in rounds for pairs, *_ in tasks]).tolist()
    return Counter((names[ngram], names[context]) for ngram, context in pairs), rounds


def equation_2(text, ngram_range, window):
    words = text.split()
    lengths = range(ngram_range[0], ngram_range[1] + 1)
    ngrams = {
        (j, n): " ".join(words[j : j + n]) for n in lengths for j in range(len(words) - n + 1)
    }
    return Counter(
        (target, ngrams[j + t, m])
        for (j, n), target in ngrams.items()
        for m in lengths
        for t in range(-window, window + n - m + 1)
        if (j + t, m) in ngrams and (t, m) != (0, n)
    )


@pytest.mark.parametrize("ngram_range", [(1, 1), (1, 3), (2, 3)])
def test_contexts_are_those_of_equation_2(monkeypatch, ngram_range):
    monkeypatch.setattr(context_guided, "_PAIRS_PER_BATCH", 20_000)
    texts = [*topics(10, n_words=700)[0], "", "one", *topics(10, n_words=3)[0]]
    found, _ = trained_pairs(monkeypatch, texts, ngram_range=ngram_range, window=1)
    assert found == sum((equation_2(text, ngram_range, 1) for text in texts), Counter())


def test_the_window_shrinks_evenly(monkeypatch):
    found, _ = trained_pairs(monkeypatch, ["a b c d e f g"] * 2000, window=4)
    assert found.keys() == equation_2("a b c d e f g", (1, 2), 4).keys()
    shares = [found["a", word] / 2000 for word in "bcde"]
    assert shares == pytest.approx([1, 0.75, 0.5, 0.25], abs=0.04)


def test_frequent_ngrams_are_subsampled(monkeypatch):
    texts = [f"the rare{i} word{i}" for i in range(4000)]
    found, _ = trained_pairs(monkeypatch, texts, ngram_range=(1, 1), window=1, subsample=1 / 75)
    assert all(found[f"rare{i}", f"word{i}"] == 1 for i in range(4000))
    kept = sum(count for (ngram, _), count in found.items() if ngram == "the")
    assert kept / 4000 == pytest.approx(0.2 + 0.04, abs=0.03)


def test_the_tiles_of_a_round_share_no_row(monkeypatch):
    _, rounds = trained_pairs(monkeypatch, topics(1000)[0], window=1)
    for tasks in rounds:
        assert len(tasks) == 4
        ngrams = np.concatenate([np.unique(pairs[:, 0]) for pairs, *_ in tasks])
        contexts = np.concatenate([np.union1d(pairs[:, 1], noise) for pairs, noise, *_ in tasks])
        assert len(set(ngrams)) == len(ngrams)
        assert len(set(contexts)) == len(contexts)


def test_same_bits_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(context_guided, "_PAIRS_PER_BATCH", 200_000)
    model = CGNRVectorizer(n_components=20, n_epochs=2, random_state=0)
    one, *more = (model.set_params(n_jobs=n).fit_transform(topics(1000)[0]) for n in (1, 2, 3))
    for vectors in more:
        assert_array_equal(vectors, one)


def test_words_with_like_contexts_come_together_and_the_loss_falls():
    model = CGNRVectorizer(ngram_range=(1, 1), n_components=24, subsample=None, random_state=0)
    model.fit(topics(400)[0])
    assert all(name.startswith("t0") for name, _ in model.most_similar("t0w0"))
    assert model.loss_curve_[-1] < model.loss_curve_[0]


def test_texts_with_no_context_at_all_fit():
    assert np.isfinite(CGNRVectorizer().fit_transform(["one", "two"])).all()


@pytest.mark.parametrize(("longest", "rate"), [(1, 0.075), (2, 0.075), (3, 0.3 / 9), (5, 0.012)])
def test_the_default_rate_falls_with_longer_ngrams(longest, rate):
    model = CGNRVectorizer(ngram_range=(1, longest), n_components=16, random_state=0)
    assert model.fit(topics(30)[0]).learning_rate_ == pytest.approx(rate)
    assert model.loss_curve_[-1] < model.loss_curve_[0]


def test_counts_are_refused():
    with pytest.raises(ValueError, match="got a sparse matrix"):
        CGNRVectorizer().fit(NgramExtractor().fit_transform(TEXTS))


@pytest.mark.parametrize(
    ("name", "value"),
    [("window", 0), ("learning_rate", "fast"), ("subsample", 0), ("subsample", "no")],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must"):
        CGNRVectorizer(**{name: value}).fit(TEXTS)
