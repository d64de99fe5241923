"""One text field of a batch: its tokens, their views, and the keys of their n-grams."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sknbon._bag.subwords import AFTER, BEFORE, LONGEST_WORD
from sknbon._linear.keys import SUBWORDS, hash_symbols, seed_of
from sknbon._linear.views import HYPHEN, MARKS, VIEWS, Cut
from sknbon.export._graph import FLOAT, INT, Value, interleave
from sknbon.export._keys import finish_symbols, hash_characters, mix
from sknbon.export._tokens import Tokenizer

T = TypeVar("T")

_GAP = -1  # a symbol between two owners' symbols. No feature has it, so n-grams end there.


class Keys(NamedTuple):
    """Those of all the n-grams of some lengths, and where each starts."""

    keys: Value
    owners: Value  # a row, or a token


class FieldScores(NamedTuple):
    """What a scorer makes of a field."""

    field: "Field"
    scores: Value  # for its `n_rows`
    is_known: Value  # for each token, as `Scorer.knows` tells it


class Field:
    """The tokens of some strings, for a batch of `n_rows` that ends in an added one."""

    def __init__(self, tokenizer: Tokenizer, *strings: Value) -> None:
        """Read each row's strings as one text."""
        self.words = tokenizer(interleave(strings))
        if len(strings) > 1:
            self.words = self.words._replace(rows=self.words.rows // len(strings))
        self.n_rows = strings[0].size() + 1
        self._made: dict[object, Any] = {}
        self.hashes = tokenizer.hash_words(self.words)
        self._points = tokenizer.points[self.words.characters]
        self.n_tokens = self.words.rows.bincount(self.n_rows)

    def once(self, key: object, make: Callable[[], T]) -> T:
        """Return what `make` adds to the graph, or what it has added under this key before."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def count_ngrams(self, view: str, lengths: tuple[int, int]) -> Value:
        """Return how many n-grams of a view each row has."""
        cuts, has_marks = VIEWS[view]
        n_marks = len(MARKS) if has_marks else 0
        return _count_runs(self.n_tokens * len(cuts) + n_marks, lengths).cast(FLOAT)

    def count_subwords(self, lengths: tuple[int, int]) -> Value:
        """Return how many subwords each row has."""
        by_token = _count_runs(
            self.words.lengths.at_most(LONGEST_WORD) + len(BEFORE + AFTER), lengths
        )
        return by_token.add_up(self.words.rows, self.n_rows).cast(FLOAT)

    def word_keys(self, view: str, lengths: tuple[int, int]) -> Keys:
        """Return the keys of a plain view's n-grams, with their first tokens."""
        symbols, rows = _enclose(self.hashes, self.words.rows, self.n_tokens, marks=[])
        tokens = symbols.size().arange() - rows
        return _extend_all(symbols, tokens, view, lengths)

    def view_keys(self, view: str, lengths: tuple[int, int]) -> Keys:
        """Return the keys of another view's n-grams, with their rows."""
        cuts, has_marks = VIEWS[view]
        symbols, rows = _enclose(
            interleave([self._hash_cut(cut) for cut in cuts]),
            owners=interleave([self.words.rows] * len(cuts)),
            lengths=self.n_tokens * len(cuts),
            marks=hash_symbols(MARKS).view(np.int64).tolist() if has_marks else [],
        )
        return _extend_all(symbols, rows, view, lengths)

    def subword_keys(self, lengths: tuple[int, int]) -> Keys:
        """Return the keys of the subwords, with their tokens."""
        words = self.words
        is_read = words.positions < LONGEST_WORD
        symbols, tokens = _enclose(
            self._points.keep(is_read),
            owners=words.owners.keep(is_read),
            lengths=words.lengths.at_most(LONGEST_WORD),
            marks=[ord(BEFORE), ord(AFTER)],
        )
        return _extend_all(symbols, tokens, SUBWORDS, lengths)

    def _hash_cut(self, cut: Cut) -> Value:
        """Return the hash of the symbol that a cut makes of each token."""
        if cut.length is None:
            return self.hashes
        words = self.words
        if cut.is_from_end:
            positions = words.positions - (words.lengths - cut.length).at_least(0)[words.owners]
            is_kept = positions > -1
            hyphen_positions = words.lengths * 0
            if cut.has_hyphen:
                positions = positions + 1
        else:
            positions = words.positions
            is_kept = positions < cut.length
            hyphen_positions = words.lengths.at_most(cut.length)
        terms = hash_characters(self._points, positions + 1) * is_kept.cast(INT)
        totals = terms.add_up(words.owners, words.lengths.size())
        if cut.has_hyphen:
            hyphen = self._points.graph.constant(ord(HYPHEN))
            totals = totals + hash_characters(hyphen, hyphen_positions + 1)
        return finish_symbols(totals)


class Texts:
    """The text inputs. Each is tokenized when it is first asked for."""

    def __init__(self, tokenizer: Tokenizer, strings: list[Value]) -> None:
        self._tokenizer = tokenizer
        self._strings = strings

    @functools.cached_property
    def fields(self) -> list[Field]:
        """Each on its own."""
        return [Field(self._tokenizer, own) for own in self._strings]

    @functools.cached_property
    def joined(self) -> Field:
        """Each row's as one text."""
        return self.fields[0] if len(self._strings) == 1 else Field(self._tokenizer, *self._strings)


def _count_runs(n_symbols: Value, lengths: tuple[int, int]) -> Value:
    counts = [(n_symbols - (n - 1)).at_least(0) for n in range(lengths[0], lengths[1] + 1)]
    return sum(counts[1:], counts[0])


def _enclose(
    symbols: Value, owners: Value, lengths: Value, marks: list[int]
) -> tuple[Value, Value]:
    """Put any two marks around each owner's symbols, and then a gap. Return the owners too."""
    n_added = len(marks) + 1
    sizes = lengths + n_added
    ends = sizes.cumsum()
    starts = ends - sizes
    ones = lengths * 0 + 1
    places = [symbols.size().arange() + owners * n_added + len(marks) // 2, ends - 1]
    values = [symbols, ones * _GAP]
    if marks:
        places += [starts, ends - 2]
        values += [ones * mark for mark in marks]
    total = sizes.op("ReduceSum")
    enclosed = values[0].join(*values[1:]).add_up(places[0].join(*places[1:]), total)
    return enclosed, ones.add_up(starts, total).cumsum() - 1


def _extend_all(symbols: Value, owners: Value, part: str, lengths: tuple[int, int]) -> Keys:
    """Return the keys of the n-grams that start at each symbol."""
    shortest, longest = lengths
    by_length = [mix(symbols + int(seed_of(part)))]
    for n in range(1, longest):
        by_length.append(mix(by_length[-1] + symbols.shifted(-n, _GAP)))
    first, *others = by_length[shortest - 1 :]
    return Keys(first.join(*others), owners.op("Tile", [1 + len(others)]))
