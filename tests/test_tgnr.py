import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from sknbon import NgramExtractor, TGNRVectorizer
from sknbon._embedding import tiles
from tests.helpers import TEXTS, topics


def small(**parameters):
    return TGNRVectorizer(**{"n_components": 24, "random_state": 0} | parameters)


@pytest.mark.parametrize("weighting", [None, "tfidf"])
@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("norm", [None, "l2"])
def test_a_text_is_the_sum_of_its_ngrams(weighting, center, norm):
    model = small(weighting=weighting, center=center, norm=norm)
    vectors = model.fit_transform([*TEXTS, ""])
    bags = NgramExtractor(binary=True).fit_transform([*TEXTS, ""])
    if weighting:
        bags = TfidfTransformer(norm=None).fit_transform(bags)
    scale = normalize if norm else np.asarray
    expected = scale(bags[:-1] @ model.ngram_vectors_)
    expected = scale(expected - center * expected.mean(axis=0))
    assert vectors.dtype == np.float32
    assert_allclose(vectors[:-1], expected, atol=1e-5)
    assert not vectors[-1].any()


def test_twenty_separable_texts_are_learnt_with_the_defaults():
    model = make_pipeline(TGNRVectorizer(random_state=0), LogisticRegression())
    model.fit(*topics(20, n_words=10, signal=0.8))
    assert model.score(*topics(100, n_words=10, signal=0.8, seed=1)) >= 0.95


def test_ngrams_of_one_topic_come_together_and_the_loss_falls():
    model = small(ngram_range=(1, 1), n_epochs=20).fit(topics(400)[0])
    rows = [model.vocabulary_[f"t{topic}w{i}"] for topic in (0, 1) for i in range(20)]
    unit = normalize(model.ngram_vectors_[rows])
    similarity = unit @ unit.T - np.eye(40)
    assert_array_equal(similarity.argmax(axis=1) // 20, np.arange(40) // 20)
    assert len(model.loss_curve_) == model.n_epochs_ == 20
    assert model.loss_curve_[-1] < 0.8 * model.loss_curve_[0]


def test_sorted_input_is_as_good_as_shuffled():
    texts, y = topics(1000, n_words=60, signal=0.08)
    test = topics(1000, n_words=60, signal=0.08, seed=1)
    order = np.random.default_rng(0).permutation(1000)
    model = make_pipeline(small(ngram_range=(1, 1), n_components=100), LogisticRegression())
    shuffled = model.fit([texts[i] for i in order], y[order]).score(*test)
    assert shuffled > 0.9
    assert model.fit(texts, y).score(*test) == pytest.approx(shuffled, abs=0.02)


@pytest.mark.parametrize("products_per_task", [2**31, 2**19])
def test_tiles_cover_each_pair_once_and_share_no_row(monkeypatch, products_per_task):
    rounds = []
    monkeypatch.setattr(tiles, "_PRODUCTS_PER_TASK", products_per_task)
    monkeypatch.setattr(tiles, "thread_map", lambda _, tasks, n_jobs: rounds.append(tasks) or [])
    counts = NgramExtractor().fit_transform(topics(1500, n_words=60)[0])
    small(n_epochs=1, subsample=None).fit(counts)
    del rounds[:2]  # those clear the two tables
    for tasks in rounds:
        assert len(tasks) == 4
        ngrams = np.concatenate([np.unique(pairs[:, 0]) for pairs, *_ in tasks])
        texts = np.concatenate([np.union1d(pairs[:, 1], noise) for pairs, noise, *_ in tasks])
        assert len(set(ngrams)) == len(ngrams)
        assert len(set(texts)) == len(texts)
    seen = np.concatenate([pairs for tasks in rounds for pairs, *_ in tasks])
    assert_array_equal(seen[np.lexsort(seen.T)], np.column_stack(counts.nonzero()[::-1]))


def test_same_bits_on_any_number_of_threads():
    texts, _ = topics(1500, n_words=60)
    one, *more = (small(n_epochs=2, n_jobs=n).fit(texts) for n in (1, 2, 3, None))
    for model in more:
        assert_array_equal(model.ngram_vectors_, one.ngram_vectors_)
        assert model.loss_curve_ == one.loss_curve_
    other = small(n_epochs=2, random_state=1).fit(texts)
    assert not np.array_equal(other.ngram_vectors_, one.ngram_vectors_)


def test_auto_settings_follow_the_corpus():
    few = small().fit(TEXTS)
    assert (few.min_df_, few.n_epochs_) == (1, 50)
    long = small(n_components=2).fit([" ".join(map(str, range(110)))] * 100)
    assert (long.min_df_, long.n_epochs_) == (2, 10)
    large = small(n_components=2, n_epochs=1).fit(["a b c " * 20] * 10_000)
    assert large.min_df_ == 2


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_presence_counts_give_what_texts_give(form):
    texts, _ = topics(50)
    counts = form(NgramExtractor(binary=True).fit_transform(texts))
    model = small(min_df=2, weighting="tfidf")
    expected = model.fit_transform(texts)
    assert_array_equal(model.fit_transform(counts), expected)
    assert_array_equal(model.transform(counts), expected)
    assert not hasattr(model, "vocabulary_")


def test_values_weight_the_sum_but_not_the_training():
    counts = sparse.csr_array(([2.5, 0, 1, 3, -1], [0, 1, 2, 2, 1], [0, 2, 5]), shape=(2, 3))
    model = small(center=False, norm=None)
    assert_allclose(model.fit_transform(counts), counts @ model.ngram_vectors_, atol=1e-5)
    assert counts.nnz == 5
    assert_array_equal(small().fit(counts != 0).ngram_vectors_, model.ngram_vectors_)


def test_transform_wants_the_kind_of_input_that_fit_got():
    counts = NgramExtractor().fit_transform(TEXTS)
    with pytest.raises(ValueError, match="fitted on counts"):
        small().fit(counts).transform(TEXTS)
    with pytest.raises(ValueError, match="got a sparse matrix"):
        small().fit(TEXTS).transform(counts)


def test_malformed_arrays_give_errors_not_crashes():
    counts = NgramExtractor().fit_transform(TEXTS)
    counts.indices[0] = 10**9
    with pytest.raises(ValueError, match="ind"):
        small().fit(counts)
    model = small().fit(TEXTS)
    model.ngram_vectors_ = model.ngram_vectors_[:2]
    with pytest.raises(ValueError, match="shape"):
        model.transform(TEXTS)


def test_a_huge_learning_rate_is_an_error():
    with pytest.raises(ValueError, match="learning_rate"):
        small(learning_rate=1e6).fit(topics(100)[0])


def test_a_table_larger_than_memory_is_refused():
    with pytest.raises(MemoryError, match=r"GB.*n_components"):
        small(n_components=10**12).fit(TEXTS)


def test_an_output_larger_than_memory_is_refused():
    model = small(n_components=10**6, n_epochs=1).fit(["a"])
    with pytest.raises(MemoryError, match="batches"):
        model.transform([""] * 10**6)


def test_verbose_shows_a_bar(capsys):
    small(n_epochs=3).fit(TEXTS)
    assert capsys.readouterr() == ("", "")
    small(n_epochs=3, verbose=1).fit(TEXTS)
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_components", 0),
        ("n_epochs", True),
        ("n_epochs", 2.5),
        ("learning_rate", float("inf")),
        ("learning_rate", 0),
        ("n_negatives", -1),
        ("weighting", "idf"),
        ("center", None),
        ("norm", "l1"),
        ("random_state", -1),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must"):
        small(**{name: value}).fit(TEXTS)


def pairs_trained_on(monkeypatch, texts, **parameters):
    """Return how often each n-gram was trained on, for each text that holds it."""
    seen, train = [], tiles.train_pairs
    monkeypatch.setattr(tiles, "train_pairs", lambda *a: seen.append(a[2][:, 0]) or train(*a))
    model = small(ngram_range=(1, 1), n_epochs=20, **parameters).fit(texts)
    shares = NgramExtractor(ngram_range=(1, 1), binary=True).fit_transform(texts).mean(axis=0).A1
    return model, shares, np.bincount(np.concatenate(seen)) / (20 * len(texts) * shares)


def test_subsampling_keeps_a_pair_by_the_root_of_its_ngrams_share(monkeypatch):
    texts = [f"the {text} {'a' * (i % 2)}" for i, text in enumerate(topics(1000, n_words=5)[0])]
    model, shares, kept = pairs_trained_on(monkeypatch, texts, subsample=0.04)
    assert model.subsample_ == 0.04
    assert_allclose(kept, np.minimum(1, np.sqrt(0.04 / shares)), atol=0.03)


@pytest.mark.parametrize(
    ("n_words", "fewest_pairs", "subsample", "chosen"),
    [
        (20, 1000, "auto", None),
        (200, 1000, "auto", 0.02),
        (200, 10**6, "auto", None),
        (200, 1000, None, None),
    ],
)
def test_auto_subsamples_only_many_long_texts(
    monkeypatch, n_words, fewest_pairs, subsample, chosen
):
    monkeypatch.setattr("sknbon._embedding.text_guided._FEWEST_PAIRS_TO_SKIP", fewest_pairs)
    model, _, kept = pairs_trained_on(monkeypatch, topics(100, n_words)[0], subsample=subsample)
    assert model.subsample_ == chosen
    assert np.allclose(kept, 1) == (chosen is None)
