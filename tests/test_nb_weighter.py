import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from sknbon import NBWeighter, NgramExtractor, TGNRVectorizer
from tests.helpers import LABELS, TEXTS, topics


@pytest.mark.parametrize("alpha", [0.1, 1])
@pytest.mark.parametrize("norm", [None, "l2"])
def test_two_classes_give_the_size_of_the_log_count_ratio(alpha, norm):
    texts, y = topics(40)
    counts, y = NgramExtractor().fit_transform(texts[:30]), y[:30]
    before = counts.copy()
    negative, positive = MultinomialNB(alpha=alpha).fit(counts > 0, y).feature_log_prob_
    expected = (counts.toarray() > 0) * abs(positive - negative)
    weighted = NBWeighter(alpha=alpha, norm=norm).fit_transform(counts, y)
    assert_allclose(weighted.toarray(), normalize(expected) if norm else expected, atol=1e-6)
    assert_array_equal(counts.toarray(), before.toarray())


def test_many_classes_give_the_largest_ratio_against_the_rest():
    # Each class has a third of the presences: in 3 * count + 2, out 1.5 * count + 2.
    counts = np.array([[1, 1, 0], [1, 0, 1], [1, 0, 1]])
    expected = np.log([5 / 5, 5 / 2, 5 / 3.5])
    assert_allclose(NBWeighter().fit(counts, list("abc")).ngram_weights_, expected, atol=1e-6)
    assert_allclose(NBWeighter().fit(counts, np.eye(3, 4)).ngram_weights_, expected, atol=1e-6)


def test_it_composes_as_the_papers_figure_1():
    dense = TGNRVectorizer(n_components=8, center=False, norm=None)
    model = make_pipeline(NgramExtractor(), NBWeighter(), dense).fit(TEXTS, LABELS)
    expected = model[:2].transform(TEXTS)[:, dense.columns_] @ dense.ngram_vectors_
    assert_allclose(model.transform(TEXTS), expected, atol=1e-5)
    assert_array_equal(model[:2].get_feature_names_out(), model[0].get_feature_names_out())


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series])
def test_texts_are_refused(wrap):
    with pytest.raises(ValueError, match="NgramExtractor before"):
        NBWeighter().fit(wrap(TEXTS), LABELS)


@pytest.mark.parametrize(("name", "value"), [("alpha", 0), ("alpha", np.nan), ("norm", "l1")])
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must"):
        NBWeighter(**{name: value}).fit(np.eye(4), LABELS)
