import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from sknbon import Corpus, LGNRVectorizer, NBWeighter, NgramExtractor, OneHotConcat, TGNRVectorizer
from tests.helpers import LABELS, TEXTS, name_of, topics

TGNR = TGNRVectorizer(n_components=8, min_df=2, random_state=0)


@pytest.mark.parametrize(
    "vectorizer", [TGNR, LGNRVectorizer(min_df=2, random_state=0)], ids=name_of
)
@pytest.mark.parametrize(
    ("weighting", "weighter"),
    [("auto", NBWeighter(norm="l2")), ("tfidf", TfidfTransformer()), (None, Normalizer())],
)
def test_the_blocks_are_those_of_the_parts(vectorizer, weighting, weighter):
    (texts, y), (new, _) = topics(40), topics(10, seed=1)
    model = OneHotConcat(vectorizer, weighting=weighting, dense_weight=0.5)
    dense, one_hot = (
        clone(vectorizer),
        make_pipeline(NgramExtractor(min_df=2, binary=True), weighter),
    )
    for method, arguments in (("fit_transform", (texts, y)), ("transform", (new,))):
        ours, left, right = (getattr(part, method)(*arguments) for part in (model, dense, one_hot))
        assert (ours.format, ours.dtype) == ("csr", np.float32)
        assert_allclose(ours.toarray(), np.hstack([0.5 * left, 4 * right.toarray()]), atol=1e-6)
    assert not hasattr(vectorizer, "vocabulary_")


def test_without_labels_auto_is_tfidf():
    assert OneHotConcat(TGNR).fit(TEXTS).weighting_ == "tfidf"
    with pytest.raises(ValueError, match="requires y"):
        OneHotConcat(TGNR, weighting="nb").fit(TEXTS)


def test_each_text_is_tokenized_once():
    seen = []
    model = OneHotConcat(clone(TGNR).set_params(tokenizer=lambda t: seen.append(t) or t.split()))
    model.fit_transform(TEXTS, LABELS, X_unlabeled=Corpus(["more"]))
    model.transform(["new"])
    assert seen == [*map(str.lower, TEXTS), "more", "new"]


def test_unlabeled_texts_reach_the_dense_block_alone():
    plain = OneHotConcat(TGNR).fit(TEXTS, LABELS)
    model = OneHotConcat(TGNR).fit(TEXTS, LABELS, X_unlabeled=Corpus(["think so", "so so"]))
    assert {"think", "so"} <= model.vectorizer_.vocabulary_.keys()
    assert model.vocabulary_ == plain.vocabulary_
    assert_array_equal(model.ngram_weights_, plain.ngram_weights_)


def test_names_cannot_collide():
    model = OneHotConcat(LGNRVectorizer()).fit(["lgnrvectorizer0", "b"], [0, 1])
    assert model.get_feature_names_out().tolist() == [
        "dense__lgnrvectorizer0",
        "dense__lgnrvectorizer1",
        "onehot__b",
        "onehot__lgnrvectorizer0",
    ]


@pytest.mark.parametrize(
    ("name", "value"),
    [("vectorizer", NgramExtractor()), ("weighting", "idf"), ("dense_weight", -1)],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must"):
        OneHotConcat(TGNR).set_params(**{name: value}).fit(TEXTS, LABELS)


def test_lgnr_warns_that_unlabeled_texts_are_unused():
    with pytest.warns(UserWarning, match="labels alone"):
        model = OneHotConcat(LGNRVectorizer()).fit(TEXTS, LABELS, X_unlabeled=Corpus(["more"]))
    assert "more" not in model.vectorizer_.vocabulary_


def test_a_regression_target_is_told_the_remedy():
    texts, prices = topics(30)[0], 1000.0 * np.arange(30)
    with pytest.warns(UserWarning, match="weighting='tfidf'"):
        OneHotConcat(TGNR).fit(texts, prices)
    with pytest.raises(ValueError, match="weighting='tfidf'"):
        OneHotConcat(TGNR).fit(texts, prices + 0.5)
    assert OneHotConcat(TGNR, weighting="tfidf").fit_transform(texts, prices + 0.5).shape[0] == 30
