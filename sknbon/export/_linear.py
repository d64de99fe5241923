"""The linear model's piece of the graph: from tokens to features, and from those to scores."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from sknbon._frames.columns import Column
from sknbon._linear.blocks import Block
from sknbon._linear.model import LinearModel
from sknbon.export._columns import score_column
from sknbon.export._fields import Field
from sknbon.export._graph import FLOAT, Value
from sknbon.export._tables import multiply_common_apart


class LinearGraph:
    """The `ScorerGraph` of a `LinearModel`."""

    def __init__(self, model: LinearModel) -> None:
        self._featurizer = model.featurizer
        self._table = model.table

    def symbols(self) -> Iterator[str]:
        """Yield those of every vocabulary."""
        for block in self._featurizer.blocks:
            yield from block.vocabulary.ngrams.symbols
            if block.vocabulary.subwords:
                yield from block.vocabulary.subwords.symbols

    def score_texts(self, fields: list[Field]) -> Iterator[Value]:
        """Yield the scores of each field that has features."""
        blocks = self._featurizer.blocks
        firsts = self._featurizer.firsts
        for number, field in enumerate(fields):
            if own := [i for i, block in enumerate(blocks) if block.field == number]:
                start, stop = own[0], own[-1] + 1
                table = self._table[firsts[start] : firsts[stop]]
                yield _score_field(field, blocks[start:stop], table)

    def score_columns(self, columns: list[tuple[Column, Value]]) -> Iterator[Value]:
        """Yield the scores of each column."""
        weights = self._table[self._featurizer.firsts[-1] :]
        table = weights.multiply(self._featurizer.column_scales[:, np.newaxis]).tocsr()
        start = 0
        for column, cells in columns:
            yield score_column(cells, column, table[start : start + column.width])
            start += column.width


def _score_field(field: Field, blocks: list[Block], table: sparse.csr_array) -> Value:
    """Return the (n_rows, n_outputs) scores. `table` has the rows of these blocks in turn."""
    graph = field.digests.graph
    rows, columns, counts = _count_features(field, blocks)
    levels, idf = np.unique(np.concatenate([own.idf for own in blocks]), return_inverse=True)
    values = (counts.op("Log") + 1.0) * graph.constant(levels)[graph.integers(idf)][columns]

    # A row's n-grams in each block are a part with a length of its own, and so are its subwords.
    n_parts = 2 * len(blocks)
    part_of = np.concatenate([2 * i + own.vocabulary.is_subword for i, own in enumerate(blocks)])
    lengths = np.repeat([own.length for own in blocks], 2).astype(np.float32)
    parts = graph.integers(part_of)[columns]
    cells = rows * n_parts + parts
    n_cells = field.n_rows * n_parts
    squares = (values * values).add_up(cells, n_cells, np.float32)
    if unseen_idf := float(blocks[0].unseen_idf):
        first_cells = field.n_rows.arange() * n_parts
        n_seen = counts.add_up(cells, n_cells, np.float32)[first_cells]
        unseen = (field.count_ngrams(*blocks[0].ngram_range) - n_seen) * unseen_idf**2
        squares = squares.op("ScatterElements", first_cells, unseen, reduction="add")
    values = values * graph.constant(lengths)[parts] / squares[cells].op("Sqrt")

    commonest_first = np.argsort(idf, kind="stable")
    return multiply_common_apart(rows, columns, values, field.n_rows, table, commonest_first)


def _count_features(field: Field, blocks: list[Block]) -> tuple[Value, Value, Value]:
    """Return the row, the column and the count of each feature that occurs."""
    n_features = sum(len(block.idf) for block in blocks)
    keys = []
    first = 0
    for block in blocks:
        found = []
        if block.vocabulary.ngrams.symbols:
            found.append(field.find_ngrams(block.vocabulary.ngrams, block.view))
        if block.vocabulary.subwords and block.vocabulary.subwords.symbols:
            found.append(field.find_subwords(block.vocabulary.subwords))
        keys += [rows * n_features + columns + first for columns, rows in found]
        first += len(block.idf)
    last = (field.n_rows - 1) * n_features  # in the added row, so that there is always a key
    distinct, _, _, counts = last.join(*keys).op("Unique", sorted=1, n_outputs=4)
    rows = distinct // n_features
    return rows, distinct - rows * n_features, counts.cast(FLOAT)
