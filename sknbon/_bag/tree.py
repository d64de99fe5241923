"""A set of n-grams of any kind of symbol, words or characters, held in arrays."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from sknbon._bag.counting_kernels import find_ngrams
from sknbon._runtime.estimator import damaged, require_array


class NgramTree:
    """N-grams as the nodes of a tree, some of which have a column.

    Node i is node ``prefix[i]`` followed by symbol ``last[i]``, and nodes are sorted by those
    two. So the symbols come first, with prefix -1 and their own id, and a node's children lie
    together, ready for a binary search. A node that is only a part of longer n-grams has
    ``column[i] == -1``. A tree may be empty.
    """

    def __init__(
        self, symbols: list[str], prefix: np.ndarray, last: np.ndarray, column: np.ndarray
    ) -> None:
        self.symbols, self.prefix, self.last, self.column = symbols, prefix, last, column
        self._first_child = np.cumsum(np.bincount(prefix + 1, minlength=len(prefix) + 1))
        self.longest = len(self.spell(len(prefix) - 1))

    @classmethod
    def pruned(
        cls, symbols: list[str], prefix: np.ndarray, last: np.ndarray, column: np.ndarray
    ) -> Self:
        """Return a tree without the nodes and symbols that no column needs."""
        needed, nodes = np.zeros(len(prefix), bool), np.flatnonzero(column >= 0)
        while len(nodes):
            needed[nodes] = needed[last[nodes]] = True
            nodes = prefix[nodes]
            nodes = nodes[nodes >= 0]
        new_id = np.append(np.cumsum(needed) - 1, -1).astype(np.int32)  # -1 stays -1
        symbols = [symbols[i] for i in np.flatnonzero(needed[: len(symbols)]).tolist()]
        arrays = new_id[prefix[needed]], new_id[last[needed]], column[needed].astype(np.int32)
        return cls(symbols, *arrays)

    @classmethod
    def from_ngrams(cls, ngrams: Sequence[tuple[str, ...]], columns: Sequence[int]) -> Self:
        """Give these columns to distinct n-grams."""
        parts = {ngram[: i + 1] for ngram in ngrams for i in range(len(ngram))}
        symbols = sorted({part[-1] for part in parts})
        parts.update((symbol,) for symbol in symbols)
        nodes = {part: i for i, part in enumerate(sorted(parts, key=lambda p: (len(p), p)))}
        prefix = np.array([nodes.get(part[:-1], -1) for part in nodes], np.int32)
        last = np.array([nodes[part[-1:]] for part in nodes], np.int32)
        column = np.full(len(nodes), -1, np.int32)
        column[[nodes[ngram] for ngram in ngrams]] = columns
        return cls(symbols, prefix, last, column)

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form. The symbols, which hold no space, are UTF-8 joined by spaces."""
        symbols = " ".join(self.symbols).encode("utf-8", "surrogatepass")
        return {
            "words": np.frombuffer(symbols, np.uint8),
            "prefix": self.prefix,
            "last_word": self.last,
            "column": self.column,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Self:
        """Open the saved form, unless it would lead a search out of bounds or round in circles."""
        prefix, last, column = arrays["prefix"], arrays["last_word"], arrays["column"]
        if not any(map(np.size, (arrays["words"], prefix, last, column))):
            return cls.from_ngrams([], [])
        symbols = arrays["words"].tobytes().decode("utf-8", "surrogatepass").split(" ")
        require_array("the vocabulary's prefix", prefix, (None,), [np.int32])
        require_array("the vocabulary's last_word", last, prefix.shape, [np.int32])
        require_array("the vocabulary's column", column, prefix.shape, [np.int32])
        if not (
            np.array_equal(last[prefix < 0], np.arange(len(symbols)))
            and prefix[0] == -1
            and (prefix[:-1] <= prefix[1:]).all()
            and (prefix < np.arange(len(prefix), dtype=np.int32)).all()
            and 0 <= last.min() <= last.max() < len(symbols)
        ):
            raise damaged("its vocabulary is not a tree of n-grams")
        return cls(symbols, prefix, last, column)

    def renumber(self, new_columns: np.ndarray) -> Self:
        """Return the tree in which column c is ``new_columns[c]``, or is gone if that is -1."""
        column = np.append(new_columns, -1)[self.column]
        return self.pruned(self.symbols, self.prefix, self.last, column)

    def find(self, ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Return the column, or -1, of the n-gram of each length at each symbol of some rows.

        Row i is ``ids[offsets[i] : offsets[i + 1]]``, where -1 is an unknown symbol.
        """
        columns = np.full((offsets[-1] - offsets[0], self.longest), -1, np.int32)
        find_ngrams(ids, offsets, self._first_child, self.last, self.column, columns)
        return columns

    def levels(self) -> Iterator[slice]:
        """Yield the nodes of one symbol, then those of two, and so on."""
        stop = 0
        for _ in range(self.longest):
            start, stop = stop, int(self._first_child[stop])
            yield slice(start, stop)

    def spell(self, node: int) -> list[str]:
        """Return the symbols of one node."""
        symbols = []
        while node >= 0:
            symbols.append(self.symbols[self.last[node]])
            node = self.prefix[node]
        return symbols[::-1]

    def spell_all(self, separator: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns, and an object array of their joined symbols."""
        names, longer = list(self.symbols), slice(len(self.symbols), None)
        for prefix, last in zip(
            self.prefix[longer].tolist(), self.last[longer].tolist(), strict=True
        ):
            names.append(f"{names[prefix]}{separator}{names[last]}")
        has_column = self.column >= 0
        return self.column[has_column], np.array(names, object)[has_column]
