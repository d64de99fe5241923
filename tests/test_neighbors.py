import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics.pairwise import cosine_similarity

from sknbon import CGNRVectorizer, LGNRVectorizer, NgramExtractor, TGNRVectorizer
from tests.helpers import LABELS, TEXTS


@pytest.fixture(params=[CGNRVectorizer, TGNRVectorizer, LGNRVectorizer])
def model(request):
    return request.param(n_components=8, random_state=0).fit(TEXTS, LABELS)


@pytest.mark.parametrize("ngram", ["acting !", "Acting!", ("acting", "!"), ["acting", "!"]])
def test_get_vector(model, ngram):
    vector = model.get_vector(ngram)
    assert_array_equal(vector, model.ngram_vectors_[model.vocabulary_["acting !"]])
    assert not np.shares_memory(vector, model.ngram_vectors_)


def test_most_similar_ranks_by_cosine(model):
    [cosines] = cosine_similarity([model.get_vector("dull")], model.ngram_vectors_)
    expected = dict(zip(model.vocabulary_, cosines, strict=True))
    del expected["dull"]
    found = model.most_similar("dull", topn=1000)
    assert dict(found) == pytest.approx(expected, abs=1e-5)
    assert found == sorted(found, key=lambda pair: -pair[1])
    assert model.most_similar("dull") == found[:10]


def test_a_token_with_a_space():
    model = TGNRVectorizer(n_components=8).fit([["New York"], ["New", "York"]])
    assert_array_equal(model.get_vector(("New York",)), model.get_vector(r"New\x20York"))
    assert not np.array_equal(model.get_vector(("New York",)), model.get_vector("New York"))


def test_a_stop_word_is_not_dropped_from_a_query():
    model = TGNRVectorizer(n_components=8, stop_words="english").fit(["not good", "bad"])
    with pytest.raises(KeyError, match="stop_words"):
        model.get_vector("Not good")


def test_bad_lookups_are_explained(model):
    for ngram in ("zebra", "a fine film", "", ()):
        with pytest.raises(KeyError, match="has no vector"):
            model.get_vector(ngram)
    with pytest.raises(ValueError, match="ngram must"):
        model.get_vector(3)
    with pytest.raises(ValueError, match="topn must"):
        model.most_similar("dull", topn=0)
    with pytest.raises(ValueError, match="fitted on counts"):
        TGNRVectorizer().fit(NgramExtractor().fit_transform(TEXTS)).get_vector("dull")
