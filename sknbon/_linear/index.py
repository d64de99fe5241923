"""FeatureIndex: all the features of one text field, found by hashing.

It is built from the blocks' vocabularies when it is first needed, and is never saved.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sknbon._bag.subwords import LONGEST_WORD, alphabet_of
from sknbon._bag.tree import NgramTree
from sknbon._linear.blocks import Block
from sknbon._linear.feature_kernels import (
    CUTS,
    N_SUBWORDS,
    PART,
    enter_tree,
    read_words,
    weigh_texts,
)
from sknbon._linear.views import MARKS, VIEWS, WHOLE_WORD
from sknbon._runtime.simd import HALF
from sknbon._text.tokens import Tokens

_SLOTS_PER_FEATURE = 3


class FeatureIndex:
    """A hash table of the features of some blocks, each given with its first feature.

    `idf` is 0 and then that of all fields' features. Only one of the blocks may have subwords.
    """

    def __init__(self, blocks: Sequence[tuple[Block, int]], idf: np.ndarray) -> None:
        slots = np.zeros(_SLOTS_PER_FEATURE * sum(len(own.idf) for own, _ in blocks), np.uint64)
        n_bits, parts = len(idf).bit_length(), list[tuple[float, ...]]()
        self.spare_zeros: list[np.ndarray] = []  # as many as threads have needed at once
        self.ngrams_per_token = self.subwords_per_character = 0
        self.arrays = slots, np.uint64(n_bits), np.ones(1, PART), idf  # enough to hash symbols

        def enter(tree: NgramTree, symbols: np.ndarray, first: int) -> tuple[int, int]:
            keys = np.empty(len(tree.prefix), np.uint64)
            enter_tree(
                tree.prefix, tree.last, tree.column, symbols, len(parts), first, n_bits, keys, slots
            )
            return len(tree.spell(int(np.argmax(tree.column >= 0)))), tree.longest

        for block, first in blocks:
            if (tree := block.vocabulary.subwords) and tree.longest:
                shortest, longest = enter(tree, alphabet_of(tree).astype(np.uint64), first)
                parts.append((0, 0, 0, 0, shortest, longest, block.length, 0, 0, 0))
                self.subwords_per_character += longest - shortest + 1
        for block, first in blocks:
            if (tree := block.vocabulary.ngrams).longest:
                hashes = self.read_words([*tree.symbols, *MARKS])[0][:, CUTS.index(WHOLE_WORD)]
                shortest, longest = enter(tree, hashes, first)
                cuts, has_marks = VIEWS[block.view]
                marks = hashes[-2:].tolist() if has_marks else (0, 0)
                weighting = block.length, block.unseen_idf, *block.ngram_range
                column = CUTS.index(cuts[0])
                parts.append((column, len(cuts), *marks, shortest, longest, *weighting))
                self.ngrams_per_token += len(cuts) * (longest - shortest + 1)
        self.arrays = slots, np.uint64(n_bits), np.array(parts, PART), idf

    def take_zeros(self) -> np.ndarray:
        """Return a count of 0 for each feature. New ones would slow a single text."""
        try:
            return self.spare_zeros.pop()
        except IndexError:
            return np.zeros(len(self.arrays[-1]), np.uint32)

    def read_words(self, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return a row for each word, with the hashes of its symbols; and their subwords."""
        spelling = " ".join([*words, ""]).encode("utf-32-le", "surrogatepass")
        points, rows = (
            np.frombuffer(spelling, "<u4"),
            np.empty((len(words), N_SUBWORDS + 1), np.uint64),
        )
        subwords = np.empty(
            self.subwords_per_character * (len(points) + len(words)) + HALF, np.uint64
        )
        read_words(self.arrays, points, np.empty(LONGEST_WORD + 2, np.uint64), rows, subwords)
        return rows, subwords


class IndexedTexts(NamedTuple):
    """Texts whose words have been looked up, so that any run of them can be weighed."""

    features: FeatureIndex
    tokens: Tokens
    words: np.ndarray
    subwords: np.ndarray

    @classmethod
    def of(cls, index: FeatureIndex, tokens: Tokens) -> Self:
        """Look up the words."""
        return cls(index, tokens, *index.read_words(tokens.words))

    def count_room(self, start: int, stop: int) -> int:
        """Return at least the number of n-grams and subwords in a run of the texts."""
        index, offsets = self.features, self.tokens.offsets
        ids = self.tokens.ids[offsets[start] : offsets[stop]]
        n_ngrams = index.ngrams_per_token * (len(ids) + len(MARKS) * (stop - start))
        n_subwords = int(np.add.reduce(self.words[:, N_SUBWORDS][ids]))
        return n_ngrams + n_subwords

    def weigh(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the CSR values, indices and offsets of a run. The indices are not sorted."""
        index, offsets, room = (
            self.features,
            self.tokens.offsets[start : stop + 1],
            self.count_room(start, stop),
        )
        n_tokens = int(offsets[-1] - offsets[0]) + len(MARKS)
        values, indices = np.empty(room, np.float32), np.empty(room, np.int32)
        ends, counts = np.empty(len(offsets), np.int64), index.take_zeros()
        weigh_texts(
            index.arrays,
            self.words,
            self.subwords,
            self.tokens.ids,
            offsets,
            np.empty(2 * n_tokens, np.uint64),
            np.empty(room + HALF, np.uint64),
            counts,
            values,
            indices,
            ends,
        )
        index.spare_zeros.append(counts)
        return values[: ends[-1]], indices[: ends[-1]], ends
