import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from sknbon import Corpus, LGNRVectorizer, NgramExtractor, OneHotConcat, TGNRVectorizer
from sknbon.inspection import explain
from tests.helpers import LABELS, TEXTS, topics

words = st.text("ab<é\U0001f44d \\x20", max_size=7) | st.sampled_from(
    ["char:a", r"\char:a", "a" * 70]
)
corpora = st.lists(st.lists(words, min_size=2, max_size=6), min_size=2, max_size=6)
ranges = st.tuples(st.integers(1, 4), st.integers(0, 3)).map(lambda r: (r[0], sum(r)))


@pytest.mark.filterwarnings("ignore:X has lists", "ignore:This model was fitted on lists")
@given(corpora, corpora, ranges, st.integers(1, 2))
def test_counts_are_those_of_the_analyzer(train, test, lengths, min_df):
    train += [["x", "y"]] * 2
    extractor = NgramExtractor(char_ngram_range=lengths, min_df=min_df).fit(train)
    analyze, names = extractor.build_analyzer(), extractor.get_feature_names_out().tolist()
    n_texts = Counter(name for text in train for name in set(analyze(text)))
    assert sorted(names) == sorted(name for name, n in n_texts.items() if n >= min_df)
    expected = [[Counter(analyze(text))[name] for name in names] for text in test]
    given_names = NgramExtractor(char_ngram_range=lengths, vocabulary=names).fit(train)
    for model in extractor, pickle.loads(pickle.dumps(extractor)), given_names:
        counts = model.transform(test)
        assert counts.has_canonical_format
        assert counts.toarray().tolist() == expected
        assert [model.vocabulary_[name] for name in names] == list(range(len(names)))
    assert [extractor.vocabulary_.name(i) for i in range(len(names))] == names


def test_subwords_are_scikit_learns_within_word_boundaries(monkeypatch):
    for name in (
        "subwords._CHARACTERS_PER_TASK",
        "vocabulary._TOKENS_PER_TASK",
        "counting._TOKENS_PER_TASK",
    ):
        monkeypatch.setattr(f"sknbon._bag.{name}", 300)
    texts, _ = topics(80)
    peer = CountVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=3).fit(texts)
    ours = NgramExtractor(char_ngram_range=(2, 4), min_df=3, n_jobs=3).fit(Corpus(texts))
    marked = [
        name[0].replace(" ", "<") + name[1:].replace(" ", ">")
        for name in peer.get_feature_names_out()
    ]
    columns = [ours.vocabulary_[f"char:{name}"] for name in marked]
    assert len(columns) == ours.vocabulary_.is_subword.sum()
    assert (ours.transform(texts)[:, columns] != peer.transform(texts)).nnz == 0


def test_a_word_and_a_subword_never_share_a_name():
    extractor = NgramExtractor(ngram_range=(1, 1), char_ngram_range=(3, 3))
    names = extractor.fit([["char:her", "her"], ["her", "her"]]).get_feature_names_out().tolist()
    assert {r"\char:her", "her", "char:her"} <= set(names)


@pytest.mark.parametrize("max_features", [1, 5, 40])
def test_max_features_ranks_words_and_subwords_together(max_features):
    extractor, (texts, _) = NgramExtractor(char_ngram_range=(2, 3)), topics(30)
    totals = np.sort(extractor.fit_transform(texts).toarray().sum(axis=0))[-max_features:]
    kept = pickle.loads(pickle.dumps(extractor.set_params(max_features=max_features).fit(texts)))
    assert_array_equal(np.sort(kept.transform(texts).toarray().sum(axis=0)), totals)


@pytest.mark.parametrize("value", [3, (0, 2), (3, 2), "auto"])
def test_bad_lengths_are_named(value):
    with pytest.raises(ValueError, match="char_ngram_range must"):
        TGNRVectorizer(char_ngram_range=value).fit(TEXTS)


@pytest.mark.parametrize("kind", [TGNRVectorizer, LGNRVectorizer])
def test_an_unseen_word_has_a_vector_and_neighbours(kind):
    texts = ["superb acting", "superb cast", "dreadful plot", "dreadful story"]
    model = kind(char_ngram_range=(3, 5), random_state=0).fit(texts, LABELS)
    small = model.compress("int8", len(model.vocabulary_) - 5)
    for own in model, small:
        names = [name for name, _ in own.most_similar("Superbly", topn=3)]
        assert all(name in "superb acting superb cast" for name in names)
    assert_allclose(small.transform(["dreadfull"]), model.transform(["dreadfull"]), atol=0.1)
    with pytest.raises(KeyError, match="no vector"):
        model.get_vector("zzz")


@pytest.mark.parametrize(
    "step",
    [
        NgramExtractor(char_ngram_range=(2, 5)),
        OneHotConcat(LGNRVectorizer(char_ngram_range=(2, 5))),
    ],
)
def test_explain_credits_a_subword_to_its_word(step):
    model = make_pipeline(step, LogisticRegression()).fit(TEXTS, LABELS)
    result = explain(model, "Dulll zz dulll dullest", target="bad")
    assert dict(zip(result.features, result.spans, strict=True)) == {
        "dulll": [(0, 5), (9, 14)],
        "dullest": [(15, 22)],
    }
    assert (result.contributions > 0).all()
    assert result.contributions.sum() + result.baseline == pytest.approx(result.score, abs=1e-5)
