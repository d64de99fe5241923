"""A fitted vocabulary of n-grams, held in arrays."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from scipy import sparse

from sknbon._bag.counting_kernels import find_ngrams
from sknbon._runtime.arrays import offsets_of, split_rows
from sknbon._runtime.estimator import damaged, require_array
from sknbon._runtime.sparse import make_csr
from sknbon._runtime.threads import thread_map
from sknbon._text.tokens import Reading, Tokens

_TOKENS_PER_TASK = 2**16


class NgramVocabulary(Mapping[str, int]):
    """A read-only mapping from n-grams, as words joined by spaces, to columns.

    N-grams are the nodes of a tree. Node i is node ``prefix[i]`` followed by word
    ``last_word[i]``, and nodes are sorted by those two. So the words come first, with
    prefix -1 and their own id, and a node's children lie together, ready for a binary
    search. A node that is only a part of longer n-grams has ``column[i] == -1``.

    `reading` is how its fit read texts. A given vocabulary may have `aliases`: the user's
    own name for each column, such as "C++" for the n-gram "c + +".
    """

    def __init__(
        self,
        words: list[str],
        prefix: np.ndarray,
        last_word: np.ndarray,
        column: np.ndarray,
        reading: Reading,
        aliases: list[str] | None = None,
    ) -> None:
        self.reading, self._aliases = reading, aliases
        self._words = words
        self._prefix = prefix
        self._last_word = last_word
        self._column = column
        self.word_ids = {word: i for i, word in enumerate(words)}
        self._first_child = np.cumsum(np.bincount(prefix + 1, minlength=len(prefix) + 1))
        self._n_columns = int(np.count_nonzero(column >= 0))
        self.longest = len(self._words_of(len(prefix) - 1))

    @classmethod
    def from_tree(
        cls,
        words: list[str],
        prefix: np.ndarray,
        last_word: np.ndarray,
        chosen: np.ndarray,
        reading: Reading,
        aliases: list[str] | None = None,
    ) -> Self:
        """Give columns to the `chosen` nodes, and drop all that they do not need."""
        column = np.full(len(prefix), -1, np.int32)
        column[chosen] = np.arange(len(chosen))
        needed = np.zeros(len(prefix), bool)
        while len(chosen):
            needed[chosen] = needed[last_word[chosen]] = True
            chosen = prefix[chosen]
            chosen = chosen[chosen >= 0]
        new_id = np.append(np.cumsum(needed) - 1, -1).astype(np.int32)  # -1 stays -1
        words = [words[i] for i in np.flatnonzero(needed[: len(words)])]
        return cls(
            words,
            new_id[prefix[needed]],
            new_id[last_word[needed]],
            column[needed],
            reading,
            aliases,
        )

    @classmethod
    def from_names(cls, names: list[str], reading: Reading, aliases: list[str]) -> Self:
        """Give columns to distinct n-grams, in the order of their names."""
        ngrams = [tuple(name.split(" ")) for name in names]
        parts = {ngram[: i + 1] for ngram in ngrams for i in range(len(ngram))}
        words = sorted({part[-1] for part in parts})
        parts.update((word,) for word in words)
        nodes = {part: i for i, part in enumerate(sorted(parts, key=lambda p: (len(p), p)))}
        prefix = np.array([nodes.get(part[:-1], -1) for part in nodes])
        last_word = np.array([nodes[part[-1:]] for part in nodes])
        chosen = np.array([nodes[ngram] for ngram in ngrams])
        return cls.from_tree(
            words, prefix, last_word, chosen, reading, None if aliases == names else aliases
        )

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form. The words are UTF-8, joined by spaces."""
        words = " ".join(self._words).encode("utf-8", "surrogatepass")
        return {
            "words": np.frombuffer(words, np.uint8),
            "prefix": self._prefix,
            "last_word": self._last_word,
            "column": self._column,
            "rules": self.reading.rules,
            "form": self.reading.form,
            "aliases": self._aliases,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Self:
        """Open the saved form."""
        words = arrays["words"].tobytes().decode("utf-8", "surrogatepass").split(" ")
        tree = arrays["prefix"], arrays["last_word"], arrays["column"]
        _check_tree(len(words), *tree)
        # Before format version 3 there was one version of the rules, and the form was not kept.
        reading = Reading(arrays.get("rules", 1), arrays.get("form"))
        return cls(words, *tree, reading, arrays.get("aliases"))

    def has_same_columns(self, other: Self) -> bool:
        """Compare with another vocabulary, far quicker than ``==``, which builds every name."""
        mine, theirs = self.to_arrays(), other.to_arrays()
        return all(np.array_equal(mine[name], theirs[name]) for name in mine)

    def select(self, columns: np.ndarray) -> Self:
        """Return the vocabulary of some columns, numbered afresh."""
        tree = self._words, self._prefix, self._last_word
        return self.from_tree(*tree, self._node_of[columns], self.reading)

    def count(self, tokens: Tokens, n_jobs: int | None, dtype: Any) -> sparse.csr_array:
        """Return how often each n-gram is in each text, with sorted indices."""
        ids = tokens.ids_in(self.word_ids)

        def count_run(run: tuple[int, int]) -> tuple[np.ndarray, ...]:
            offsets = tokens.offsets[run[0] : run[1] + 1]
            columns = self._find(ids, offsets)
            rows = np.arange(len(offsets)) << 32
            keys = np.repeat(rows[:-1], np.diff(offsets))[:, np.newaxis] + columns
            keys, counts = np.unique(keys[columns >= 0], return_counts=True)
            lengths = np.diff(np.searchsorted(keys, rows))
            counts = counts.astype(np.min_scalar_type(counts.max(initial=0)))
            return counts, keys.astype(np.int32), lengths

        parts = thread_map(count_run, split_rows(tokens.offsets, _TOKENS_PER_TASK), n_jobs)
        counts, indices, lengths = map(np.concatenate, zip(*parts, strict=True))
        del parts
        return make_csr(_convert(counts, dtype), indices, offsets_of(lengths), len(self))

    def locate(self, tokens: Tokens, n_jobs: int | None) -> np.ndarray:
        """Return the column, or -1, of the n-gram of each length at each token."""
        ids = tokens.ids_in(self.word_ids)
        runs = split_rows(tokens.offsets, _TOKENS_PER_TASK)
        parts = (tokens.offsets[start : stop + 1] for start, stop in runs)
        return np.concatenate(thread_map(functools.partial(self._find, ids), parts, n_jobs))

    def locate_words(self, words: list[str]) -> np.ndarray:
        """Return the column, or -1, of each word on its own."""
        nodes = np.array([self.word_ids.get(word, -1) for word in words], np.int64)
        return np.where(nodes >= 0, self._column[nodes], -1).astype(np.int32)

    def _find(self, ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        columns = np.full((offsets[-1] - offsets[0], self.longest), -1, np.int32)
        find_ngrams(ids, offsets, self._first_child, self._last_word, self._column, columns)
        return columns

    def names(self) -> np.ndarray:
        """Return the name of every column, as an object array."""
        if self._aliases is not None:
            return np.array(self._aliases, object)
        names = list(self._words)
        longer = slice(len(names), None)
        for prefix, word in zip(
            self._prefix[longer].tolist(), self._last_word[longer].tolist(), strict=True
        ):
            names.append(f"{names[prefix]} {names[word]}")
        return np.array(names, object)[self._node_of]

    def name(self, column: int) -> str:
        """Return the name of one column."""
        return " ".join(self._words_of(self._node_of[column]))

    @functools.cached_property
    def _node_of(self) -> np.ndarray:
        """The node of each column."""
        return np.argsort(self._column)[len(self._column) - len(self) :]

    @functools.cached_property
    def _index(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names())}

    def _words_of(self, node: int) -> list[str]:
        words = []
        while node >= 0:
            words.append(self._words[self._last_word[node]])
            node = self._prefix[node]
        return words[::-1]

    def __getitem__(self, name: str) -> int:
        # Whoever has iterated is likely to look up every name.
        if "_index" in vars(self) or self._aliases is not None:
            return self._index[name]
        words = name.split(" ") if isinstance(name, str) else []
        if 1 <= len(words) <= self.longest:
            ids = np.array([self.word_ids.get(word, -1) for word in words], np.int32)
            column = self._find(ids, np.array([0, len(ids)]))[0, len(ids) - 1]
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


def _check_tree(
    n_words: int, prefix: np.ndarray, last_word: np.ndarray, column: np.ndarray
) -> None:
    """Refuse saved arrays that would lead a search out of bounds, or round in circles."""
    require_array("the vocabulary's prefix", prefix, (None,), [np.int32])
    require_array("the vocabulary's last_word", last_word, prefix.shape, [np.int32])
    require_array("the vocabulary's column", column, prefix.shape, [np.int32])
    nodes, columns = np.arange(len(prefix), dtype=np.int32), np.sort(column[column != -1])
    if not (
        np.array_equal(last_word[prefix < 0], np.arange(n_words))
        and prefix[0] == -1
        and (prefix[:-1] <= prefix[1:]).all()
        and (prefix < nodes).all()
        and 0 <= last_word.min() <= last_word.max() < n_words
        and np.array_equal(columns, nodes[: len(columns)])
    ):
        raise damaged("its vocabulary is not a tree of n-grams")


def _convert(counts: np.ndarray, dtype: Any) -> np.ndarray:
    """Convert counts to `dtype`, unless one would wrap around."""
    if np.issubdtype(dtype, np.integer) and counts.max(initial=0) > np.iinfo(dtype).max:
        raise ValueError(
            f"An n-gram occurs {counts.max()} times in one text, which dtype="
            f"{np.dtype(dtype).name} cannot hold. Use a wider dtype, or binary=True."
        )
    return counts.astype(dtype)
