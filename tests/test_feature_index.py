"""The hashed features of the linear models, against those counted in the vocabularies' trees."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from sknbon import TextClassifier
from sknbon._bag.documents import Documents
from sknbon._bag.selection import Lengths
from sknbon._bag.subwords import spell_words
from sknbon._blend.planning import plan_blocks
from sknbon._blend.survey import Size
from sknbon._frames.records import Records, no_strings
from sknbon._linear.featurizer import Featurizer
from sknbon._linear.views import view
from sknbon._linear.weights import Weights
from sknbon._text.tokens import Tokens
from tests.helpers import LABELS, TEXTS

PIECES = ["a", "b", "-", " ", "\\", "x20", "x5c", "<", "<text>", "\0", "\ud800", "😀", "ab" * 31]
WORDS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
CORPUS = st.lists(st.lists(WORDS, max_size=6), min_size=1, max_size=4)
LENGTHS = [Lengths((1, 2), (2, 5)), Lengths((2, 3)), Lengths((1, 1), (3, 3))]


def records_of(texts):
    return Records([Documents(Tokens.from_lists(texts), 1)], [], no_strings)


def by_counting(block, tokens):
    seen = view(tokens, block.view)
    counts = block.vocabulary.count(seen, 1, np.int64).toarray()
    values = (counts > 0) * (1 + np.log(np.maximum(counts, 1))) * block.idf
    is_subword, (shortest, longest) = block.vocabulary.is_subword, block.ngram_range
    sizes = np.diff(seen.offsets)
    n_ngrams = sum(np.maximum(sizes - n + 1, 0) for n in range(shortest, longest + 1))
    unseen = (n_ngrams - counts[:, ~is_subword].sum(axis=1)) * block.unseen_idf**2
    n_subwords = np.zeros(len(tokens))
    if block.subword_lengths:
        for row in range(len(tokens)):
            sizes = np.diff(spell_words([tokens.words[i] for i in tokens.row(row)])[1])
            lengths = np.arange(block.subword_lengths[0], block.subword_lengths[1] + 1)
            n_subwords[row] = np.maximum(sizes[:, np.newaxis] - lengths + 1, 0).sum()
    unseen_subwords = (n_subwords - counts[:, is_subword].sum(axis=1)) * block.unseen_subword_idf**2
    for part, more in (~is_subword, unseen), (is_subword, unseen_subwords):
        norms = np.sqrt((values[:, part] ** 2).sum(axis=1) + more)
        values[:, part] *= block.length / np.where(norms, norms, 1)[:, np.newaxis]
    return values


@settings(max_examples=60)
@given(CORPUS, CORPUS, st.sampled_from(LENGTHS), st.booleans())
def test_features_are_those_of_the_trees(known, new, lengths, keeps_rare):
    fields = records_of([*known, ["a", "b"]]).fields
    featurizer = Featurizer.learn(
        fields, [], [plan_blocks(Size(len(known), 0), lengths, keeps_rare)]
    )
    records = records_of([*known, *new, ["a", "b"] * 70])
    texts, tokens = featurizer.read(records)[0], records.fields[0].tokens
    expected = np.hstack([by_counting(block, tokens) for block in featurizer.blocks])
    for _ in range(2):  # the second time with the counts that the first has left
        found = sparse.csr_array(texts.weigh(0, len(records)), expected.shape)
        assert found.nnz == np.count_nonzero(expected)
        assert_allclose(found.toarray(), expected, rtol=1e-5)


@pytest.mark.parametrize("n_outputs", [1, 7, 8, 9, 100])
def test_weights_multiply_dense_and_sparse_rows(n_outputs):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(50, n_outputs)) * (
        rng.random((50, n_outputs)) < np.linspace(0, 1, 50)[:, np.newaxis]
    )
    rows = sparse.random_array(
        (9, 50), density=0.3, format="csr", dtype=np.float32, random_state=rng
    )
    expected, weights = rows @ table, Weights(sparse.csr_array(table, dtype=np.float32))
    found = weights.multiply(rows.data, rows.indices, rows.indptr.astype(np.int64))
    assert_allclose(found, expected, atol=1e-5)


def test_two_sets_of_subwords_for_a_field_are_refused():
    saved = TextClassifier().fit(TEXTS, LABELS)._blend_.linear.featurizer.to_arrays()
    with pytest.raises(ValueError, match="two sets of subwords"):
        Featurizer.from_arrays(saved | {"blocks": saved["blocks"][:1] * 2})
