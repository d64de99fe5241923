"""The linear model's piece of the graph: from tokens to features, and from those to scores."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sknbon._frames.columns import Column
from sknbon._linear.blocks import PAGE_SIZE, Block
from sknbon._linear.model import LinearModel
from sknbon._linear.views import PLAIN, VIEWS
from sknbon.export._columns import score_column
from sknbon.export._fields import Field, FieldScores, Keys, Texts
from sknbon.export._graph import Value
from sknbon.export._tables import multiply_common_apart
from sknbon.export._tokens import are_among
from sknbon.export._vocabulary import characters_of, count_cells


class LinearGraph:
    """The `ScorerGraph` of a `LinearModel`."""

    def __init__(self, model: LinearModel) -> None:
        self._featurizer = model.featurizer
        self._table = model.table

    def characters(self) -> set[str]:
        """Return those of the vocabularies, and the pages of the hidden features'."""
        found = set[str]()
        for block in self._featurizer.blocks:
            found |= characters_of(block.vocabulary)
            for page in block.pages:
                found.update(map(chr, range(page * PAGE_SIZE, (page + 1) * PAGE_SIZE)))
        return found

    def score_texts(self, texts: Texts) -> list[FieldScores]:
        """Return the scores of each field that has features."""
        found = (self._score_field(field, i) for i, field in enumerate(texts.fields))
        return [own for own in found if own]

    def _score_field(self, field: Field, number: int) -> FieldScores | None:
        blocks = self._featurizer.blocks
        firsts = self._featurizer.firsts
        own = [i for i, block in enumerate(blocks) if block.field == number]
        if not own:
            return None
        start, stop = own[0], own[-1] + 1
        found = _find_features(field, blocks[start:stop])
        table = self._table[firsts[start] : firsts[stop]]
        return FieldScores(field, _weigh(field, found, blocks[start:stop], table), found.is_known)

    def score_columns(self, columns: list[tuple[Column, Value]]) -> list[Value]:
        """Return the scores of each column."""
        weights = self._table[self._featurizer.firsts[-1] :]
        table = weights.multiply(self._featurizer.column_scales[:, np.newaxis]).tocsr()
        starts = np.cumsum([0, *(column.width for column, _ in columns)])
        return [
            score_column(cells, column, table[start : start + column.width])
            for (column, cells), start in zip(columns, starts, strict=False)
        ]


class _Found(NamedTuple):
    """The row, the column and the count of each feature that occurs; and the tokens it knows."""

    rows: Value
    columns: Value
    counts: Value
    is_known: Value


def _find_features(field: Field, blocks: list[Block]) -> _Found:
    n_features = sum(len(block.idf) for block in blocks)
    cells = []
    is_known = are_among(field.hashes, _find_lone_symbols(blocks[0]))
    first = 0
    for block in blocks:
        look_up = functools.partial(_look_up, block.find_keys().view(np.int64), first)
        by_token = []
        if block.subword_lengths:
            by_token.append(look_up(field.subword_keys(block.subword_lengths), block.is_subword))
        if block.ngram_lengths and VIEWS[block.view] is PLAIN:
            keys = field.word_keys(block.view, block.ngram_lengths)
            by_token.append(look_up(keys, ~block.is_subword))
        elif block.ngram_lengths:
            columns, rows = look_up(
                field.view_keys(block.view, block.ngram_lengths), ~block.is_subword
            )
            cells.append(rows * n_features + columns)
        for columns, tokens in by_token:
            cells.append(field.words.rows[tokens] * n_features + columns)
            is_known = is_known.op("ScatterElements", tokens, tokens > -1)
        first += len(block.idf)
    return _Found(*count_cells(cells, field.n_rows, n_features), is_known)


def _find_lone_symbols(block: Block) -> list[str]:
    """Return the words of a vocabulary that are only parts of longer n-grams."""
    if block.view != "words":
        return []
    tree = block.vocabulary.ngrams
    return [tree.symbols[i] for i in np.flatnonzero(tree.column[: len(tree.symbols)] < 0)]


def _look_up(
    all_keys: np.ndarray, first: int, found: Keys, is_inside: np.ndarray
) -> tuple[Value, Value]:
    """Return the column and the owner of each key that is among some of a block's."""
    columns = found.keys.look_up(all_keys[is_inside], first + np.flatnonzero(is_inside), default=-1)
    is_found = columns > -1
    return columns.keep(is_found), found.owners.keep(is_found)


def _count_all(field: Field, blocks: list[Block]) -> Iterator[tuple[int, Value, float]]:
    """Yield each part whose unseen features count, how many each row has in all, and their idf."""
    for i, block in enumerate(blocks):
        if block.unseen_idf:
            yield 2 * i, field.count_ngrams(block.view, block.ngram_range), block.unseen_idf
        if block.unseen_subword_idf and block.subword_lengths:
            yield 2 * i + 1, field.count_subwords(block.subword_lengths), block.unseen_subword_idf


def _weigh(field: Field, found: _Found, blocks: list[Block], table: sparse.csr_array) -> Value:
    """Return the (n_rows, n_outputs) scores. `table` has the rows of these blocks in turn."""
    graph = field.hashes.graph
    rows, columns, counts, _ = found
    levels, idf = np.unique(np.concatenate([own.idf for own in blocks]), return_inverse=True)
    values = (counts.log() + 1.0) * graph.constant(levels)[graph.integers(idf)][columns]

    # A row's n-grams in each block are a part with a length of its own, and so are its subwords.
    n_parts = 2 * len(blocks)
    part_of = np.concatenate([2 * i + own.is_subword for i, own in enumerate(blocks)])
    lengths = np.repeat([own.length for own in blocks], 2).astype(np.float32)
    parts = graph.integers(part_of)[columns]
    cells = rows * n_parts + parts
    n_cells = field.n_rows * n_parts
    squares = (values * values).add_up(cells, n_cells, np.float32)
    n_seen = counts.add_up(cells, n_cells, np.float32)
    for part, n_all, unseen_idf in _count_all(field, blocks):
        own = field.n_rows.arange() * n_parts + part
        unseen = (n_all - n_seen[own]) * unseen_idf**2
        squares = squares.op("ScatterElements", own, unseen, reduction="add")
    values = values * graph.constant(lengths)[parts] / squares.sqrt()[cells]

    commonest_first = np.argsort(idf, kind="stable")
    return multiply_common_apart(rows, columns, values, field.n_rows, table, commonest_first)
