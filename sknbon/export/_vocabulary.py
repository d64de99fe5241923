"""Find the n-grams and the subwords of a vocabulary in a field."""

from typing import NamedTuple

import numpy as np

from sknbon._bag.subwords import alphabet_of
from sknbon._bag.tree import NgramTree
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._linear.keys import SUBWORDS, hash_symbols, keys_of_nodes
from sknbon.export._fields import Field, Keys
from sknbon.export._graph import FLOAT, Value
from sknbon.export._tokens import are_among

_WORDS = "words"


class Places(NamedTuple):
    """The column of each n-gram or subword that occurs, its first token, and its length less 1."""

    columns: Value
    tokens: Value
    lengths: Value


class Entries(NamedTuple):
    """Those of a sparse array, by row. The added row always has one."""

    rows: Value
    columns: Value
    values: Value


def characters_of(vocabulary: NgramVocabulary) -> set[str]:
    """Return those that it spells."""
    trees = filter(None, [vocabulary.ngrams, vocabulary.subwords])
    return {character for tree in trees for symbol in tree.symbols for character in symbol}


def find_ngrams(field: Field, vocabulary: NgramVocabulary) -> Places:
    """Return the word n-grams, in the order of their tokens."""
    tree = vocabulary.ngrams
    lengths = _lengths_of(tree)
    keys = keys_of_nodes(tree, hash_symbols(tree.symbols), _WORDS)
    return _look_up(field.word_keys(_WORDS, lengths), keys, tree, lengths)


def find_subwords(field: Field, vocabulary: NgramVocabulary) -> Places | None:
    """Return the subwords in the order of their tokens, if the vocabulary has any."""
    tree = vocabulary.subwords
    if tree is None or not tree.symbols:
        return None

    def find() -> Places:
        lengths = _lengths_of(tree)
        keys = keys_of_nodes(tree, alphabet_of(tree).astype(np.uint64), SUBWORDS)
        return _look_up(field.subword_keys(lengths), keys, tree, lengths)

    return field.once((SUBWORDS, vocabulary.key), find)


def count(field: Field, vocabulary: NgramVocabulary) -> Entries:
    """Do as `NgramVocabulary.count` does."""

    def find() -> Entries:
        n_columns = len(vocabulary)
        found = filter(None, [find_ngrams(field, vocabulary), find_subwords(field, vocabulary)])
        cells = [field.words.rows[own.tokens] * n_columns + own.columns for own in found]
        return count_cells(cells, field.n_rows, n_columns)

    return field.once(("counts", vocabulary.key), find)


def count_cells(cells: list[Value], n_rows: Value, n_columns: int) -> Entries:
    """Count the places in a flat (n_rows, n_columns) array that some values name."""
    last = (n_rows - 1) * n_columns
    ordered = last.join(*cells).sort()[0]  # the operator Unique is several times as slow
    starts = ordered.starts_run().places()
    distinct, counts = ordered[starts], starts.join(ordered.size()).cut([1]) - starts
    rows = distinct // n_columns
    return Entries(rows, distinct - rows * n_columns, counts.cast(FLOAT))


def knows(field: Field, vocabulary: NgramVocabulary) -> Value:
    """Do as `NgramVocabulary.knows` does, for each token."""
    is_known = are_among(field.hashes, vocabulary.ngrams.symbols)
    if subwords := find_subwords(field, vocabulary):
        is_known = is_known.op("ScatterElements", subwords.tokens, subwords.tokens > -1)
    return is_known


def _lengths_of(tree: NgramTree) -> tuple[int, int]:
    found = [n for n, level in enumerate(tree.levels(), 1) if (tree.column[level] >= 0).any()]
    return min(found, default=1), max(found, default=1)


def _look_up(found: Keys, keys: np.ndarray, tree: NgramTree, lengths: tuple[int, int]) -> Places:
    n_lengths = lengths[1] - lengths[0] + 1
    by_start, tokens = (own.reshape([n_lengths, -1]).op("Transpose").reshape([-1]) for own in found)
    has_column = tree.column >= 0
    columns = by_start.look_up(keys.view(np.int64)[has_column], tree.column[has_column], default=-1)
    places = (columns > -1).places()
    return Places(columns[places], tokens[places], places.op("Mod", n_lengths) + (lengths[0] - 1))
