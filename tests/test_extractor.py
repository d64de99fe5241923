import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from sknbon import NgramExtractor
from tests.helpers import TEXTS, topics

corpora = st.lists(st.lists(st.sampled_from(["a", "ab", "b", "é", "!", "\\"])), min_size=1)


def peer(**parameters):
    return CountVectorizer(tokenizer=list, token_pattern=None, lowercase=False, **parameters)


def assert_same_counts(ours, theirs, train, test):
    counts = ours.fit_transform(train)
    assert_array_equal(counts.toarray(), theirs.fit_transform(train).toarray(), strict=True)
    assert counts.has_canonical_format
    assert_array_equal(ours.transform(test).toarray(), theirs.transform(test).toarray())
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert ours.vocabulary_ == theirs.vocabulary_


@settings(max_examples=300)
@given(
    corpora,
    corpora,
    st.fixed_dictionaries(
        {
            "ngram_range": st.sampled_from([(1, 1), (1, 2), (1, 4), (2, 2), (2, 3), (3, 9)]),
            "min_df": st.sampled_from([1, 2, 0.3]),
            "max_df": st.sampled_from([1.0, 0.7, 3]),
            "binary": st.booleans(),
            "stop_words": st.sampled_from([None, ["b"]]),
        }
    ),
)
def test_counts_equal_count_vectorizer(train, test, parameters):
    try:
        theirs = peer(**parameters).fit(train)
    except ValueError:
        with pytest.raises(ValueError, match=r"min_df|stop_words"):
            NgramExtractor(**parameters).fit(train)
    else:
        assert_same_counts(NgramExtractor(**parameters), theirs, train, [*test, ["a", "new", "b"]])


@pytest.mark.parametrize(("n_jobs", "int32_limit"), [(1, 10**6), (3, 10**6), (1, 0)])
def test_counts_do_not_depend_on_how_the_work_is_cut(monkeypatch, n_jobs, int32_limit):
    monkeypatch.setattr("sknbon._bag.counting._MOST_INT32_PLACES", int32_limit)
    monkeypatch.setattr("sknbon._text.tokenizer._CHARACTERS_PER_TASK", 3000)
    monkeypatch.setattr("sknbon._bag.counting._TOKENS_PER_TASK", 500)
    monkeypatch.setattr("sknbon._bag.vocabulary._TOKENS_PER_TASK", 700)
    texts, _ = topics(20, n_words=600)
    texts = ["", *texts, "", ""]
    ours = NgramExtractor(ngram_range=(1, 3), min_df=2, n_jobs=n_jobs)
    assert_same_counts(ours, CountVectorizer(ngram_range=(1, 3), min_df=2), texts, texts[::-1])


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("ngram_range", [(1, 1), (1, 3), (3, 4)])
@pytest.mark.parametrize(("max_df", "max_features"), [(1.0, 1), (1.0, 150), (4, 30)])
def test_max_features_is_exact_though_rivals_are_dropped_on_the_way(
    monkeypatch, ngram_range, max_df, max_features, binary
):
    monkeypatch.setattr("sknbon._bag.counting._TOKENS_PER_TASK", 50)
    texts, _ = topics(60, n_words=50, signal=0.8)
    parameters = {"ngram_range": ngram_range, "max_df": max_df, "binary": binary}
    peer = CountVectorizer(**parameters)
    totals = zip(
        -peer.fit_transform(texts).sum(axis=0).A1, peer.get_feature_names_out(), strict=True
    )
    expected = sorted(name for _, name in sorted(totals)[:max_features])
    ours = NgramExtractor(max_features=max_features, **parameters).fit(texts)
    assert list(ours.vocabulary_) == expected


def test_max_features_ranks_by_count_then_name():
    texts = [f"w{i:03}" for i in np.random.default_rng(0).permutation(600)] + ["z z z", "w500"]
    extractor = NgramExtractor(max_features=4).fit(texts)
    assert list(extractor.vocabulary_) == ["w000", "w500", "z", "z z"]
    extractor.set_params(binary=True).fit(texts)
    assert list(extractor.vocabulary_) == ["w000", "w001", "w002", "w500"]


def test_pruned_words_are_not_saved():
    extractor = NgramExtractor(min_df=2).fit(["our secret", "our plan", "our plan"])
    assert b"plan" in pickle.dumps(extractor)
    assert b"secret" not in pickle.dumps(extractor)


def test_spaces_in_tokens_are_escaped_without_collisions():
    X = [["a b"], ["a", "b"], ["a\\x20b"], ["a\\"]]
    extractor = NgramExtractor().fit(X)
    assert set(extractor.vocabulary_) == {"a", "b", "a b", r"a\x20b", r"a\x5cx20b", "a\\"}
    again = NgramExtractor(vocabulary=extractor.vocabulary_).fit_transform(X)
    assert_array_equal(again.toarray(), extractor.transform(X).toarray())


def test_vocabulary_is_a_read_only_mapping():
    vocabulary = NgramExtractor(ngram_range=(2, 2)).fit(["b a c"]).vocabulary_
    assert (vocabulary["a c"], vocabulary["b a"], len(vocabulary)) == (0, 1, 2)
    assert not any(name in vocabulary for name in ("a", "a b", "b a c", "", "x y", 3))
    assert dict(vocabulary) == copy.deepcopy(vocabulary) == {"a c": 0, "b a": 1}
    with pytest.raises(TypeError):
        vocabulary["a"] = 2


@pytest.mark.parametrize("vocabulary", [["dull acting", "film"], {"film": 1, "dull acting": 0}])
def test_a_given_vocabulary_sets_the_columns(vocabulary):
    extractor = NgramExtractor(vocabulary=vocabulary, min_df=3)
    assert extractor.fit_transform(TEXTS).toarray().tolist() == [[0, 1], [0, 0], [0, 1], [1, 0]]
    assert extractor.get_feature_names_out().tolist() == ["dull acting", "film"]


@pytest.mark.parametrize("vocabulary", [[], "a", ["a", "a"], {"a": 1}, ["a b c"], [1]])
def test_a_bad_vocabulary_is_refused(vocabulary):
    with pytest.raises(ValueError, match="vocabulary"):
        NgramExtractor(vocabulary=vocabulary).fit(TEXTS)


@pytest.mark.parametrize("longest", [1, 3])
def test_an_entry_of_a_vocabulary_is_read_as_a_text_is(longest):
    entries = ["c++", "c#", "Java", "l'eau", "i\u0307ptal", "it's"]
    extractor = NgramExtractor(vocabulary=entries, ngram_range=(1, longest), stop_words="english")
    text = "C++ or C#, no Java. It's l’eau, İptal"
    for model in extractor.fit([text]), pickle.loads(pickle.dumps(extractor)):
        assert model.transform([text, "c eau"]).toarray().tolist() == [[1] * 6, [0] * 6]
        assert model.get_feature_names_out().tolist() == entries
        assert model.vocabulary_["c#"] == 1


def test_entries_are_used_as_they_are_for_tokens_and_a_custom_tokenizer():
    for X, tokenizer in ([["c++", "c"]], None), (["C++ c"], str.split):
        counts = NgramExtractor(vocabulary=["c++", "C++"], tokenizer=tokenizer).fit_transform(X)
        assert counts.toarray().tolist() == [[1, 0]]


def test_entries_that_are_read_alike_give_a_warning():
    with pytest.warns(UserWarning, match=r"vocabulary holds \['Fine'\]"):
        counts = NgramExtractor(vocabulary=["Fine", "fine"]).fit_transform(TEXTS[:1])
    assert counts.toarray().tolist() == [[0, 1]]


def test_a_stop_word_does_not_make_an_entry_another_ngram():
    extractor = NgramExtractor(vocabulary=["not good", "film"], stop_words="english")
    assert extractor.fit_transform(["good film"]).toarray().tolist() == [[0, 1]]


def test_learnt_names_serve_as_a_vocabulary():
    texts = ["L'hôtel™ d'eau :-) 3½ 'so' İyi", "won't 5.99 配送"]
    learnt = NgramExtractor().fit(texts)
    given = NgramExtractor(vocabulary=learnt.get_feature_names_out())
    assert (given.fit_transform(texts) != learnt.transform(texts)).nnz == 0


@pytest.mark.parametrize(
    ("stop_words", "text", "left"),
    [
        ("english", "It's late and I'm sure we've paid", "late sure paid"),
        ([*ENGLISH_STOP_WORDS, "go"], "They'll go, can't she? Don't pay", ", ? pay"),
        (["it"], "it's it", "it's"),
        (["c'est", "aujourd'hui"], "C’est l'est aujourd'hui c", "l est c"),
        (["l'", "d"], "l'eau d'or", "eau or"),
        (["i\u0307le", "جميـل", "10²"], "İle ile جميل 10² 10", "10"),
    ],
)
def test_stop_words_are_removed_in_every_spelling(stop_words, text, left):
    extractor = NgramExtractor(stop_words=stop_words, ngram_range=(1, 1))
    assert extractor.build_analyzer()(text) == left.split()


def test_a_split_stop_word_does_not_reach_across_texts():
    assert list(NgramExtractor(stop_words=["c'est"]).fit(["c", "est"]).vocabulary_) == ["c", "est"]


@pytest.mark.parametrize(
    "stemmer",
    [
        {"tokenizer": lambda text: [word.rstrip("s") for word in text.split()]},
        {"preprocessor": lambda text: text.replace("is", "i")},
    ],
)
def test_a_stop_word_that_a_stemmer_changes_gives_a_warning(stemmer):
    with pytest.warns(UserWarning, match=r"stop_words holds \['this'\].*\['thi'\]"):
        NgramExtractor(stop_words=["this"], **stemmer).fit(["this film"])
    fitted = NgramExtractor(stop_words=["this", "thi"], **stemmer).fit(["this film"])
    assert list(fitted.vocabulary_) == ["film"]


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        (True, "creme еж كتب किताब が 좋"),
        ("unicode", "creme еж كتب किताब が 좋"),
        ("ascii", "creme"),
        (None, "crème ёж كَتَبَ किताब が 좋"),
    ],
)
@pytest.mark.parametrize("tokenizer", [None, str.split])
def test_strip_accents_leaves_the_marks_that_spell(setting, expected, tokenizer):
    extractor = NgramExtractor(strip_accents=setting, tokenizer=tokenizer, ngram_range=(1, 1))
    assert extractor.build_analyzer()("Crème ёж كَتَبَ किताब が 좋") == expected.split()


def test_without_punctuation_the_words_close_up():
    analyze = NgramExtractor(keep_punctuation=False, ngram_range=(2, 2)).build_analyzer()
    assert analyze("Won't, «pay» $5.99… 👍。") == ["won't pay", "pay 5.99", "5.99 👍"]


def test_the_built_functions_compose_to_the_analyzer():
    extractor = NgramExtractor(
        ngram_range=(1, 1), strip_accents=True, keep_punctuation=False, stop_words="english"
    )
    built = extractor.build_preprocessor(), extractor.build_tokenizer()
    preprocess, split = pickle.loads(pickle.dumps(built))
    text = "It's the Crème, l'eau!"
    assert split(text) == ["It's", "the", "Crème", "l", "eau"]
    kept = [token for token in split(preprocess(text)) if token not in extractor.get_stop_words()]
    assert kept == extractor.build_analyzer()(text) == ["creme", "l", "eau"]
    assert NgramExtractor().get_stop_words() is None


@pytest.mark.parametrize("convert", [lambda counts: counts, lambda counts: counts.toarray()])
def test_inverse_transform_is_count_vectorizers(convert):
    texts = ["fine dull film", "", "film film"]
    ours, peer = NgramExtractor().fit(texts), CountVectorizer(ngram_range=(1, 2)).fit(texts)
    counts = convert(ours.transform(texts))
    found, expected = (map(sorted, own.inverse_transform(counts)) for own in (ours, peer))
    assert list(found) == list(expected)
    with pytest.raises(ValueError, match="must have 6 columns"):
        ours.inverse_transform(counts[:, 1:])


def test_a_huge_range_is_refused_on_long_texts_alone():
    extractor = NgramExtractor(ngram_range=(1, 1000))
    assert len(extractor.fit(["a b c"] * 5000).vocabulary_) == 6
    with pytest.raises(ValueError, match=r"limit is 100,000.*ngram_range"):
        extractor.fit(["word " * 300] * 500)


def test_a_borrowed_vocabulary_is_saved_as_a_dict():
    borrowed = NgramExtractor().fit(TEXTS).vocabulary_
    assert type(NgramExtractor(vocabulary=borrowed).__getstate__()["vocabulary"]) is dict


def test_counts_never_wrap_around():
    with pytest.raises(ValueError, match="dtype=int8"):
        NgramExtractor(dtype=np.int8).fit_transform(["a " * 256])
    counts = NgramExtractor(dtype=np.int8, binary=True).fit_transform(["a " * 256])
    assert_array_equal(counts.toarray(), np.ones((1, 2), np.int8), strict=True)
    with pytest.raises(ValueError, match="dtype must"):
        NgramExtractor(dtype=str).fit(TEXTS)


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, ["the", "cat", "!", "the cat", "cat !"]),
        ({"lowercase": False, "ngram_range": (2, 3)}, ["The Cat", "Cat !", "The Cat !"]),
        ({"stop_words": "english"}, ["cat", "!", "cat !"]),
        ({"stop_words": ["CAT"]}, ["the", "!", "the !"]),
        ({"tokenizer": str.split}, ["the", "cat!", "the cat!"]),
        ({"preprocessor": lambda text: text[4:-1]}, ["Cat"]),
    ],
)
def test_the_analyzer_gives_what_is_counted(parameters, expected):
    extractor = NgramExtractor(**parameters)
    assert extractor.build_analyzer()("The Cat!") == expected
    assert list(extractor.fit(["The Cat!"]).vocabulary_) == sorted(expected)


def test_a_preprocessor_need_not_take_a_lone_stop_word():
    extractor = NgramExtractor(stop_words=["a"], preprocessor=lambda text: text.split(":")[1])
    assert list(extractor.fit(["title:a film"]).vocabulary_) == ["film"]
