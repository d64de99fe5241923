"""One text field of a batch: its tokens, their views, and the n-grams of a vocabulary in them."""

from typing import NamedTuple

import numpy as np

from sknbon._bag.subwords import AFTER, BEFORE, LONGEST_WORD
from sknbon._bag.tree import NgramTree
from sknbon._linear.views import HYPHEN, MARKS, VIEWS, Cut
from sknbon.export._graph import FLOAT, Value, interleave
from sknbon.export._tokens import Tokenizer


class Found(NamedTuple):
    """The occurrences of features: each one's column, and the row or the token that it is in."""

    columns: Value
    owners: Value


class Field:
    """The tokens of some strings, for a batch of `n_rows` that ends in an added, empty one."""

    def __init__(self, tokenizer: Tokenizer, strings: Value) -> None:
        self.tokenizer = tokenizer
        self.words = tokenizer(strings)
        self.n_rows = strings.size() + 1
        self.digests = tokenizer.digests(self.words)
        self._n_tokens = (self.words.rows * 0 + 1).add_up(self.words.rows, self.n_rows)
        self.is_known = self.digests < 0  # for each token: whether any vocabulary has found it

    def count_ngrams(self, shortest: int, longest: int) -> Value:
        """Return how many n-grams of these lengths each row has."""
        counts = [(self._n_tokens - (n - 1)).at_least(0) for n in range(shortest, longest + 1)]
        return sum(counts[1:], counts[0]).cast(FLOAT)

    def find_ngrams(self, tree: NgramTree, view: str) -> Found:
        """Return the n-grams of a view, with their rows."""
        cuts, has_marks = VIEWS[view]
        by_cut = [self.tokenizer.number(self._digests_of(cut), tree.symbols) for cut in cuts]
        marks = [0, 0]
        if has_marks:
            marks = [tree.symbols.index(own) + 1 if own in tree.symbols else 0 for own in MARKS]
        if view == "words":
            self.is_known = self.is_known | (by_cut[0] > 0)
        rows = interleave([self.words.rows] * len(cuts))
        return _walk(tree, *_enclose(interleave(by_cut), rows, self._n_tokens * len(cuts), marks))

    def find_subwords(self, tree: NgramTree) -> Found:
        """Return the subwords, with their rows."""
        words = self.words
        numbers = {c: i for i, c in enumerate(tree.symbols, 1)}
        letters = self.tokenizer.alphabet.table(lambda c: numbers.get(c, 0))[words.characters]
        is_read = words.positions < LONGEST_WORD
        enclosed = _enclose(
            letters.keep(is_read),
            owners=words.owners.keep(is_read),
            lengths=words.lengths.at_most(LONGEST_WORD),
            marks=[numbers.get(c, 0) for c in (BEFORE, AFTER)],
        )
        columns, tokens = _walk(tree, *enclosed)
        self.is_known = self.is_known.op("ScatterElements", tokens, tokens > -1)
        return Found(columns, words.rows[tokens])

    def _digests_of(self, cut: Cut) -> Value:
        """Return the digest of the symbol that a cut makes of each token."""
        if cut.length is None:
            return self.digests
        words = self.words
        tokenizer = self.tokenizer
        if cut.is_from_end:
            positions = words.positions - (words.lengths - cut.length).at_least(0)[words.owners]
            is_kept = positions > -1
            hyphen_factor = tokenizer.factors.cut([0], [1])
            if cut.has_hyphen:
                positions = positions + 1
        else:
            positions = words.positions
            is_kept = positions < cut.length
            hyphen_factor = tokenizer.factors[words.lengths.at_most(cut.length)]
        digests = tokenizer.digests(words, is_kept.where(positions, -1))
        if cut.has_hyphen:
            return digests + hyphen_factor * tokenizer.alphabet.numbers[HYPHEN]
        return digests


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
