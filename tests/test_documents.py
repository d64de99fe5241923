"""One reading of the texts, shared by estimators; and work that a fit must not repeat."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from sknbon import (
    CGNRVectorizer,
    Corpus,
    LGNRVectorizer,
    NBWeighter,
    NgramExtractor,
    OneHotConcat,
    TGNRVectorizer,
)
from sknbon._bag import documents
from sknbon._bag.table import Table
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._embedding.label_guided import LabelDescent
from sknbon._text.analyzer import Analyzer
from tests.helpers import LABELS, TEXT_READERS, TEXTS, apply, name_of, topics


def read(texts):
    return documents.read(texts, Analyzer.of(NgramExtractor()))


@pytest.fixture
def spy(monkeypatch):
    """Count the calls of a function."""

    def watch(owner, name):
        calls, function = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *own: calls.append(own) or function(*own))
        return calls

    return watch


@pytest.mark.parametrize("estimator", TEXT_READERS, ids=name_of)
def test_documents_give_what_their_texts_give(estimator):
    (texts, y), rows = topics(40), np.arange(39, 0, -3)
    shared = read(texts)
    whole = clone(estimator).fit(shared, y)
    assert pickle.dumps(whole) == pickle.dumps(clone(estimator).fit(texts, y))
    fold = [texts[i] for i in rows]
    assert_array_equal(apply(whole, shared.select(rows)), apply(whole, fold))
    part = clone(estimator).fit(shared.select(rows), y[rows])
    assert pickle.dumps(part) == pickle.dumps(clone(estimator).fit(fold, y[rows]))


def test_a_fold_takes_its_rows_of_the_counts(spy):
    shared = read(TEXTS)
    extractor = NgramExtractor().fit(shared)
    expected = extractor.transform(shared)[[3, 0]]
    counts = spy(NgramVocabulary, "count")
    assert (extractor.transform(shared.select(np.array([3, 0]))) != expected).nnz == 0
    assert counts == []


def test_one_hot_concat_learns_counts_and_stores_one_vocabulary(spy):
    learnt, counted = spy(documents, "learn_and_count"), spy(NgramVocabulary, "count")
    model = OneHotConcat(LGNRVectorizer())
    model.fit_transform(["a zebra", *TEXTS[1:]], LABELS)
    saved = pickle.dumps(model)
    pickle.loads(saved).transform(TEXTS)
    assert (len(learnt), len(counted), saved.count(b"zebra")) == (1, 1, 1)


def test_labelled_texts_are_counted_once_beside_unlabeled_ones(spy):
    counted = spy(NgramVocabulary, "count")
    TGNRVectorizer(n_components=2).fit(TEXTS, X_unlabeled=Corpus(["more"]))
    assert sorted(len(call[1]) for call in counted) == [1, 4]


def test_a_fit_without_a_centre_embeds_no_text(spy):
    descents, sums = spy(LabelDescent, "score_labels"), spy(Table, "sum_rows")
    LGNRVectorizer(center=False).fit(*topics(20))
    OneHotConcat(LGNRVectorizer(center=False)).fit(*topics(20))
    counted = spy(NgramVocabulary, "count")
    CGNRVectorizer(n_components=2, center=False).fit(TEXTS)
    assert (len(descents), len(sums), len(counted)) == (2, 0, 0)


SPARSE = [
    make_pipeline(NgramExtractor()),
    make_pipeline(NgramExtractor(), NBWeighter()),
    make_pipeline(OneHotConcat(LGNRVectorizer())),
]


@pytest.mark.parametrize("model", SPARSE, ids=lambda model: name_of(model[-1]))
@pytest.mark.parametrize(
    ("interface", "kind"), [(None, sparse.csr_matrix), ("sparray", sparse.csr_array)]
)
def test_sparse_outputs_follow_the_setting(model, interface, kind):
    if interface and "sparse_interface" not in get_config():
        pytest.skip("needs scikit-learn's sparse_interface")
    with config_context(**({"sparse_interface": interface} if interface else {})):
        for output in model.fit_transform(TEXTS, LABELS), model.transform(TEXTS):
            assert type(output) is kind
            assert output.indices.dtype == output.indptr.dtype == np.int32


def test_one_hot_concat_takes_a_vectorizer_that_gives_frames():
    plain = OneHotConcat(LGNRVectorizer(random_state=0), dense_weight=3)
    framed = clone(plain)
    framed.vectorizer.set_output(transform="pandas")
    assert (plain.fit_transform(TEXTS, LABELS) != framed.fit_transform(TEXTS, LABELS)).nnz == 0
