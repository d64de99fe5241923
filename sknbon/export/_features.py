"""From tokens to a linear model's features, and from those to its scores."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from sknbon._bag.subwords import AFTER, BEFORE, LONGEST_WORD
from sknbon._bag.tree import NgramTree
from sknbon._linear.blocks import Block
from sknbon._linear.views import END_LENGTH, HYPHEN, MARKS, STEM_LENGTH
from sknbon._runtime.arrays import number_places
from sknbon.export._graph import DOUBLE, FLOAT, Graph, Value, expand, interleave
from sknbon.export._tokens import Tokenizer

_FEWEST_DENSE_OUTPUTS, _MOST_COMMON, _MOST_DENSE = 16, 1000, 2**18


class Found(NamedTuple):
    """The occurrences of features: each one's column, and the row or the token that it is in."""

    columns: Value
    owners: Value


class Field:
    """The tokens of one text field, for a batch of `n_rows` that includes the added one."""

    def __init__(self, tokenizer: Tokenizer, strings: Value) -> None:
        self.tokenizer, self.words, self.n_rows = tokenizer, tokenizer(strings), strings.size() + 1
        self.digests = tokenizer.digests(self.words)
        self._n_tokens = (self.words.rows * 0 + 1).add_up(self.words.rows, self.n_rows)
        self.is_known = self.digests < 0  # for each token: whether any block knows it

    def score(self, blocks: list[Block], table: sparse.csr_array) -> Value:
        """Return the (n_rows, n_outputs) scores. `table` has the rows of these blocks in turn."""
        graph, n_features = self.digests.graph, table.shape[0]
        keys, sizes, lengths, first = [], [], [], 0
        for block in blocks:
            for columns, rows in self._find(block):
                keys.append(rows * n_features + columns + first)
            n_subwords, first = int(block.vocabulary.is_subword.sum()), first + len(block.idf)
            sizes += [len(block.idf) - n_subwords, n_subwords]
            lengths += [block.length] * 2
        last = (self.n_rows - 1) * n_features  # so that there is always a key
        distinct, _, _, counts = last.join(*keys).op("Unique", sorted=1, n_outputs=4)
        rows = distinct // n_features
        columns, counts = distinct - rows * n_features, counts.cast(FLOAT)
        levels, idf = np.unique(np.concatenate([own.idf for own in blocks]), return_inverse=True)
        values = (counts.op("Log") + 1.0) * graph.constant(levels)[graph.integers(idf)][columns]
        # A row's n-grams in each block have a length of their own, and so have its subwords.
        segments = graph.integers(np.arange(len(sizes)).repeat(sizes))[columns]
        cells, n_cells = rows * len(sizes) + segments, self.n_rows * len(sizes)
        squares = (values * values).add_up(cells, n_cells, np.float32)
        if blocks[0].unseen_idf:
            firsts = self.n_rows.arange() * len(sizes)
            unseen = (
                self._count_ngrams(blocks[0]) - counts.add_up(cells, n_cells, np.float32)[firsts]
            )
            squares = squares.op(
                "ScatterElements",
                firsts,
                unseen * float(blocks[0].unseen_idf) ** 2,
                reduction="add",
            )
        values = (
            values
            * graph.constant(np.array(lengths, np.float32))[segments]
            / squares[cells].op("Sqrt")
        )
        return _multiply_common_apart(
            rows, columns, values, self.n_rows, table, np.argsort(idf, kind="stable")
        )

    def _count_ngrams(self, block: Block) -> Value:
        shortest, longest = block.ngram_range
        counts = [(self._n_tokens - (n - 1)).at_least(0) for n in range(shortest, longest + 1)]
        return sum(counts[1:], counts[0]).cast(FLOAT)

    def _find(self, block: Block) -> list[Found]:
        """Return the block's n-grams and subwords, with their rows."""
        words, tree, found = self.words, block.vocabulary.ngrams, []
        if tree.symbols:
            symbols = [self.tokenizer.number(own, tree.symbols) for own in self._view(block.view)]
            marks = [block.vocabulary.word_ids.get(own, -1) + 1 for own in MARKS]
            if block.view == "words":
                self.is_known, marks = self.is_known | (symbols[0] > 0), [0, 0]
            found.append(
                _walk(
                    tree,
                    *_enclose(
                        interleave(symbols),
                        interleave([words.rows] * len(symbols)),
                        self._n_tokens * len(symbols),
                        marks,
                    ),
                )
            )
        if block.vocabulary.subwords and (tree := block.vocabulary.subwords).symbols:
            numbers = {c: i for i, c in enumerate(tree.symbols, 1)}
            letters = self.tokenizer.alphabet.table(lambda c: numbers.get(c, 0))[words.characters]
            is_read, marks = (
                words.positions < LONGEST_WORD,
                [numbers.get(c, 0) for c in (BEFORE, AFTER)],
            )
            spelt = (
                letters.keep(is_read),
                words.owners.keep(is_read),
                words.lengths.at_most(LONGEST_WORD),
            )
            columns, tokens = _walk(tree, *_enclose(*spelt, marks))
            self.is_known = self.is_known.op("ScatterElements", tokens, tokens > -1)
            found.append(Found(columns, words.rows[tokens]))
        return found

    def _view(self, name: str) -> list[Value]:
        """Return the digests of each token's one or two symbols."""
        words, tokenizer = self.words, self.tokenizer
        if name == "words":
            return [self.digests]
        if name == "stems":
            return [
                tokenizer.digests(words, (words.positions < STEM_LENGTH).where(words.positions, -1))
            ]
        hyphen = tokenizer.alphabet.numbers[HYPHEN]
        head = tokenizer.digests(words, (words.positions < END_LENGTH).where(words.positions, -1))
        in_tail = words.positions - (words.lengths - END_LENGTH).at_least(0)[words.owners]
        tail = tokenizer.digests(words, (in_tail < 0).where(-1, in_tail + 1))
        return [
            head + tokenizer.factors[words.lengths.at_most(END_LENGTH)] * hyphen,
            tail + tokenizer.digest(HYPHEN),
        ]


def _enclose(
    symbols: Value, owners: Value, lengths: Value, marks: list[int]
) -> tuple[Value, Value]:
    """Put two marks around each owner's symbols, and then a 0, at which n-grams end."""
    ends, total = (lengths + 3).cumsum(), (lengths + 3).op("ReduceSum")
    starts, ones = ends - lengths - 3, lengths * 0 + 1
    places = (symbols.size().arange() + owners * 3 + 1).join(starts, ends - 2)
    enclosed = symbols.join(ones * marks[0], ones * marks[1]).add_up(places, total)
    return enclosed, ones.add_up(starts, total).cumsum() - 1


def _walk(tree: NgramTree, symbols: Value, owners: Value) -> Found:
    """Find the n-grams that start at each symbol. Symbols and nodes count from 1, and 0 is none."""
    base, nodes, found = len(tree.symbols) + 1, symbols, [symbols]
    start, stop = 0, len(tree.symbols)
    for length in range(1, tree.longest):
        start, stop = stop, int(np.searchsorted(tree.prefix, stop))
        keys = (tree.prefix[start:stop] + np.int64(1)) * base + tree.last[start:stop] + 1
        nodes = (nodes * base + symbols.shifted(-length)).look_up(
            keys.tolist(), range(start + 1, stop + 1)
        )
        found.append(nodes)
    columns = symbols.graph.integers(np.append(-1, tree.column))[found[0].join(*found[1:])]
    is_found = columns > -1
    return Found(columns.keep(is_found), owners.op("Tile", [len(found)]).keep(is_found))


def _multiply_common_apart(
    rows: Value,
    columns: Value,
    values: Value,
    n_rows: Value,
    table: sparse.csr_array,
    order: np.ndarray,
) -> Value:
    """Do as `multiply` does, but for the features that come first in `order` by a dense product.

    They have weights for most of many outputs, and would take most of the time.
    """
    graph, common = rows.graph, order[: min(_MOST_COMMON, _MOST_DENSE // table.shape[1])]
    if table.shape[1] < _FEWEST_DENSE_OUTPUTS or not len(common):
        return multiply(rows, columns, values, n_rows, table)
    places, width = number_places(common, table.shape[0]) + 1, len(common) + 1
    rest = sparse.diags_array(np.float32(places == 0)) @ table
    weights = np.vstack([np.zeros(table.shape[1], np.float32), table[common].toarray()])
    dense = values.add_up(
        rows * width + graph.integers(places)[columns], n_rows * width, np.float32
    )
    # In float64, as a product's rounding depends on the size of the batch.
    product = (
        dense.reshape([-1, width]).cast(DOUBLE).op("MatMul", _weights(graph, weights).cast(DOUBLE))
    )
    return multiply(rows, columns, values, n_rows, rest.tocsr()) + product.cast(FLOAT)


def multiply(
    rows: Value, columns: Value, values: Value, n_rows: Value, table: sparse.csr_array
) -> Value:
    """Return the dense product of a sparse array, given by its entries, with a table."""
    graph, n_outputs = rows.graph, table.shape[1]
    lengths = graph.integers(np.diff(table.indptr))
    places, owners = expand(lengths.cumsum(exclusive=True)[columns], lengths[columns])
    cells = (rows * n_outputs)[owners] + graph.integers(np.append(table.indices, 0))[places]
    products = values[owners] * _weights(graph, np.append(table.data, np.float32(0)))[places]
    return products.add_up(cells, n_rows * n_outputs, np.float32).reshape([-1, n_outputs])


def _weights(graph: Graph, weights: np.ndarray) -> Value:
    """Store them as int8, if `compress` has rounded them so."""
    unit = abs(weights[weights != 0]).min(initial=np.inf)
    steps = np.rint(weights / unit)
    if np.isfinite(unit) and abs(steps).max() < 128 and np.allclose(steps * unit, weights, 1e-6, 0):
        return graph.constant(steps.astype(np.int8)).cast(FLOAT) * float(unit)
    return graph.constant(weights)
