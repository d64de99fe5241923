"""A fitted vocabulary of word n-grams and subwords."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from scipy import sparse

from sknbon._bag.row_kernels import count_columns
from sknbon._bag.subwords import (
    PREFIX,
    Splits,
    alphabet_of,
    name_beside_subwords,
    name_subword,
    parse_name,
)
from sknbon._bag.tree import NgramTree
from sknbon._runtime.arrays import number_places, offsets_of, split_rows
from sknbon._runtime.estimator import damaged
from sknbon._runtime.sparse import make_csr
from sknbon._runtime.threads import join_and_free, thread_map
from sknbon._text.tokens import Reading, Tokens, escape

_TOKENS_PER_TASK = 2**16
_NO_SUBWORDS = NgramTree.from_ngrams([], [])


class NgramVocabulary(Mapping[str, int]):
    """A read-only mapping to columns: from n-grams, as words joined by spaces, and subwords.

    `reading` is how its fit read texts. A given vocabulary may have `aliases`: the user's
    own name for each column, such as "C++" for the n-gram "c + +".
    """

    n_texts: np.ndarray  # that hold each column; only where it has just been learnt

    def __init__(
        self,
        ngrams: NgramTree,
        subwords: NgramTree | None,
        reading: Reading,
        aliases: list[str] | None = None,
    ) -> None:
        self.ngrams, self.subwords, self.reading, self._aliases = ngrams, subwords, reading, aliases
        self.key = object()  # to cache by: a mapping has no hash, and compares by its contents
        self.word_ids = {word: i for i, word in enumerate(ngrams.symbols)}
        self._trees = ngrams, subwords or _NO_SUBWORDS
        self._alphabet = alphabet_of(self._trees[1])
        self._n_columns = sum(int(np.count_nonzero(tree.column >= 0)) for tree in self._trees)

    @classmethod
    def from_names(
        cls, names: list[str], has_subwords: bool, reading: Reading, aliases: list[str]
    ) -> Self:
        """Give columns to distinct names, in their order."""
        ngrams, subwords = {}, {}
        for column, name in enumerate(names):
            is_subword, spelling = parse_name(name) if has_subwords else (False, name)
            if is_subword:
                subwords[tuple(spelling)] = column
            else:
                ngrams[tuple(spelling.split(" "))] = column
        words, characters = (NgramTree.from_ngrams([*t], [*t.values()]) for t in (ngrams, subwords))
        characters.symbols = list(map(escape, characters.symbols))
        own_names = None if aliases == names else aliases
        return cls(words, characters if has_subwords else None, reading, own_names)

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return self.ngrams.to_arrays() | {
            "subwords": self.subwords and self.subwords.to_arrays(),
            "rules": self.reading.rules,
            "form": self.reading.form,
            "aliases": self._aliases,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any], may_be_empty: bool = False) -> Self:
        """Open the saved form. Before format version 3 it had the tree of n-grams alone."""
        subwords = arrays.get("subwords") and NgramTree.from_arrays(arrays["subwords"])
        trees = NgramTree.from_arrays(arrays), subwords or _NO_SUBWORDS
        columns = np.sort(np.concatenate([tree.column[tree.column != -1] for tree in trees]))
        has_each_once = np.array_equal(columns, np.arange(len(columns), dtype=np.int32))
        if not has_each_once or not (len(columns) or may_be_empty):
            raise damaged("its vocabulary does not have each column once")
        reading = Reading(arrays.get("rules", 1), arrays.get("form"))
        return cls(trees[0], subwords, reading, arrays.get("aliases"))

    def select(self, columns: np.ndarray) -> Self:
        """Return the vocabulary of some columns, numbered afresh."""
        new = number_places(columns, len(self))
        subwords = self.subwords and self.subwords.renumber(new)
        return type(self)(self.ngrams.renumber(new), subwords, self.reading)

    @functools.cached_property
    def is_subword(self) -> np.ndarray:
        """Whether each column is a subword's."""
        is_subword, columns = np.zeros(len(self), bool), self._trees[1].column
        is_subword[columns[columns >= 0]] = True
        return is_subword

    def split(self, words: list[str], n_jobs: int | None) -> Splits:
        """Return the columns of the subwords of any words, known or not."""
        return Splits.of(words, self._trees[1], self._alphabet, n_jobs)

    def knows(self, words: list[str]) -> np.ndarray:
        """Tell which words are in an n-gram, or have a subword."""
        is_listed = np.array([word in self.word_ids for word in words], bool)
        return is_listed | (np.diff(self.split(words, 1).offsets) > 0)

    def count(self, tokens: Tokens, n_jobs: int | None, dtype: Any) -> sparse.csr_array:
        """Return how often each n-gram and subword is in each text, with sorted indices."""
        ids, splits = tokens.ids_in(self.word_ids), self.split(tokens.words, n_jobs)
        n_subwords = splits.offsets[1:] - splits.offsets[:-1]

        def count_run(run: tuple[int, int]) -> tuple[np.ndarray, ...]:
            offsets = tokens.offsets[run[0] : run[1] + 1]
            found, words = self.ngrams.find(ids, offsets), tokens.ids[offsets[0] : offsets[-1]]
            room = found.size + (int(n_subwords[words].sum()) if len(splits.columns) else 0)
            room = min(room, len(self) * (len(offsets) - 1))
            counts, indices = np.empty(room, np.uint32), np.empty(room, np.int32)
            ends = np.zeros(len(offsets), np.int64)
            count_columns(found, words, offsets, *splits, len(self), counts, indices, ends)
            narrow = np.min_scalar_type(check_counts(counts[: ends[-1]], dtype))
            return counts[: ends[-1]].astype(narrow), indices[: ends[-1]].copy(), np.diff(ends)

        size = _TOKENS_PER_TASK
        if len(splits.columns):  # a token is then more work, so even few are worth sharing out
            size = min(size, max(size // 16, len(tokens.ids) // 64))
        runs = split_rows(tokens.offsets, size)
        counts, indices, lengths = map(list, zip(*thread_map(count_run, runs, n_jobs), strict=True))
        arrays = join_and_free(indices, np.int32, n_jobs), offsets_of(np.concatenate(lengths))
        return make_csr(join_and_free(counts, dtype, n_jobs), *arrays, len(self))

    def locate(self, tokens: Tokens, n_jobs: int | None) -> np.ndarray:
        """Return the column, or -1, of the word n-gram of each length at each token."""
        find = functools.partial(self.ngrams.find, tokens.ids_in(self.word_ids))
        runs = split_rows(tokens.offsets, _TOKENS_PER_TASK)
        parts = (tokens.offsets[start : stop + 1] for start, stop in runs)
        return np.concatenate(thread_map(find, parts, n_jobs))

    def locate_words(self, words: list[str]) -> np.ndarray:
        """Return the column, or -1, of each word on its own."""
        nodes = np.array([self.word_ids.get(word, -1) for word in words], np.int64)
        columns = np.full(len(words), -1, np.int32)
        columns[nodes >= 0] = self.ngrams.column[nodes[nodes >= 0]]
        return columns

    def names(self) -> np.ndarray:
        """Return the name of every column, as an object array."""
        if self._aliases is not None:
            return np.array(self._aliases, object)
        names = np.empty(len(self), object)
        columns, spellings = self.ngrams.spell_all(" ")
        names[columns] = spellings
        if self.subwords:
            names[columns] = np.array(list(map(name_beside_subwords, spellings)), object)
            columns, spellings = self.subwords.spell_all(" ")
            names[columns] = np.array([_name_subword(own.split(" ")) for own in spellings], object)
        return names

    def name(self, column: int) -> str:
        """Return the name of one column."""
        if self._aliases is not None:
            return self._aliases[column]
        symbols = self._trees[int(self.is_subword[column])].spell(self._node_of[column])
        if self.is_subword[column]:
            return _name_subword(symbols)
        return name_beside_subwords(" ".join(symbols)) if self.subwords else " ".join(symbols)

    @functools.cached_property
    def _node_of(self) -> np.ndarray:
        """The node of each column, in its own tree."""
        nodes = np.empty(len(self), np.int32)
        for tree in self._trees:
            nodes[tree.column[tree.column >= 0]] = np.flatnonzero(tree.column >= 0)
        return nodes

    @functools.cached_property
    def _index(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names())}

    def __getitem__(self, name: str) -> int:
        # The search below spares the index, but whoever has iterated has built that already.
        if "_index" in vars(self) or self._aliases or (self.subwords and PREFIX in str(name)):
            return self._index[name]
        words = name.split(" ") if isinstance(name, str) else []
        if 1 <= len(words) <= self.ngrams.longest:
            ids = np.array([self.word_ids.get(word, -1) for word in words], np.int32)
            column = self.ngrams.find(ids, np.array([0, len(ids)]))[0, len(ids) - 1]
            if column >= 0:
                return int(column)
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._index)

    def __len__(self) -> int:
        return self._n_columns

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        # Copied or pickled on its own it is a dict, which names no private class.
        return dict, (list(self.items()),)

    def __repr__(self) -> str:
        return f"<vocabulary of {len(self):,} n-grams>"


def _name_subword(symbols: list[str]) -> str:
    return name_subword("".join(" " if len(symbol) > 1 else symbol for symbol in symbols))


def check_counts(counts: np.ndarray, dtype: Any) -> int:
    """Return the largest count, unless it would wrap around in `dtype`."""
    largest = int(counts.max(initial=0))
    if np.issubdtype(dtype, np.integer) and largest > np.iinfo(dtype).max:
        raise ValueError(
            f"An n-gram occurs {largest} times in one text, which dtype="
            f"{np.dtype(dtype).name} cannot hold. Use a wider dtype, or binary=True."
        )
    return largest
