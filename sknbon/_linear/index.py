"""FeatureIndex: all the features of one text field, found by hashing.

It is built from the blocks' keys when it is first needed, and is never saved.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sknbon._bag.subwords import LONGEST_WORD
from sknbon._linear.blocks import Block
from sknbon._linear.feature_kernels import (
    CUTS,
    FIRST_SUBWORD,
    N_SUBWORDS,
    PART,
    enter_keys,
    look_up_keys,
    read_words,
    weigh_texts,
)
from sknbon._linear.keys import SUBWORDS, extend, hash_symbols, seed_of
from sknbon._linear.views import MARKS, VIEWS, places_of_words, view
from sknbon._runtime.arrays import offsets_of
from sknbon._runtime.simd import HALF
from sknbon._text.tokens import Tokens

_SLOTS_PER_FEATURE = 3


class Occurrences(NamedTuple):
    """Features in texts. Each covers the words of its row from a start to before a stop."""

    features: np.ndarray
    rows: np.ndarray
    starts: np.ndarray
    stops: np.ndarray


class FeatureIndex:
    """A hash table of the features of some blocks, each given with its first feature.

    `idf` is 0 and then that of all fields' features. Only one of the blocks may have subwords.
    """

    def __init__(self, blocks: Sequence[tuple[Block, int]], idf: np.ndarray) -> None:
        slots = np.zeros(_SLOTS_PER_FEATURE * sum(len(own.idf) for own, _ in blocks), np.uint64)
        n_bits = len(idf).bit_length()
        for block, first in blocks:
            enter_keys(block.find_keys(), first, n_bits, slots)
        self.ngram_lengths = {own.view: own.ngram_lengths for own, _ in blocks if own.ngram_lengths}
        parts = np.concatenate(
            [_subword_part(own) for own, _ in blocks if own.subword_lengths]
            + [_ngram_part(own) for own, _ in blocks if own.ngram_lengths]
        )
        n_lengths = parts["longest"] - parts["shortest"] + 1
        self.ngrams_per_token = int(n_lengths @ parts["width"])
        self.subwords_per_character = int(n_lengths[parts["width"] == 0].sum())
        self.arrays = slots, np.uint64(n_bits), parts, idf
        self.spare_zeros: list[np.ndarray] = []  # as many as threads have needed at once

    def look_up(self, keys: np.ndarray) -> np.ndarray:
        """Return the feature that has each key, or -1."""
        found = keys.copy()
        look_up_keys(*self.arrays[:2], found)
        return found.astype(np.int64) - 1

    def take_zeros(self) -> np.ndarray:
        """Return a count of 0 for each feature. New ones would slow a single text."""
        try:
            return self.spare_zeros.pop()
        except IndexError:
            return np.zeros(len(self.arrays[-1]), np.uint32)

    def read_words(self, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return a row for each word, with the hashes of its symbols; and their subwords."""
        spelling = " ".join([*words, ""]).encode("utf-32-le", "surrogatepass")
        points = np.frombuffer(spelling, "<u4")
        rows = np.empty((len(words), N_SUBWORDS + 1), np.uint64)
        subwords = np.empty(
            self.subwords_per_character * (len(points) + len(words)) + HALF, np.uint64
        )
        read_words(self.arrays, points, np.empty(LONGEST_WORD + 2, np.uint64), rows, subwords)
        return rows, subwords


def _subword_part(block: Block) -> np.ndarray:
    assert block.subword_lengths
    part = np.zeros(1, PART)
    part["seed"] = seed_of(SUBWORDS)
    part["shortest"], part["longest"] = block.subword_lengths
    part["length"] = block.length
    part["unseen_idf"] = block.unseen_subword_idf
    return part


def _ngram_part(block: Block) -> np.ndarray:
    assert block.ngram_lengths
    cuts, has_marks = VIEWS[block.view]
    part = np.zeros(1, PART)
    part["seed"] = seed_of(block.view)
    part["column"] = CUTS.index(cuts[0])
    part["width"] = len(cuts)
    if has_marks:
        part["opening"], part["closing"] = hash_symbols(MARKS)
    part["shortest"], part["longest"] = block.ngram_lengths
    part["length"] = block.length
    part["unseen_idf"] = block.unseen_idf
    part["shortest_unseen"], part["longest_unseen"] = block.ngram_range
    return part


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

    def locate_ngrams(self, name: str) -> Occurrences:
        """Find those of one view, which the index must have."""
        shortest, longest = self.features.ngram_lengths[name]
        seen = view(self.tokens, name)
        symbols = hash_symbols(seen.words)[seen.ids]
        row_of = np.arange(len(seen)).repeat(np.diff(seen.offsets))
        firsts = np.arange(len(symbols))
        keys = np.full(len(symbols), seed_of(name))
        found = []
        for length in range(1, longest + 1):
            fits = firsts + length <= seen.offsets[row_of[firsts] + 1]
            firsts = firsts[fits]
            keys = extend(keys[fits], symbols[firsts + length - 1])
            if length >= shortest:
                found.append((self.features.look_up(keys), firsts, np.full(len(firsts), length)))
        features, firsts, lengths = map(np.concatenate, zip(*found, strict=True))
        features, firsts, lengths = (own[features >= 0] for own in (features, firsts, lengths))
        rows = row_of[firsts]
        starts = firsts - seen.offsets[rows]
        n_words = np.diff(self.tokens.offsets)[rows]
        return Occurrences(
            features, rows, *places_of_words(starts, starts + lengths, name, n_words)
        )

    def locate_subwords(self) -> Occurrences:
        """Find the subwords. Each covers its word."""
        ids, offsets = self.tokens.ids, self.tokens.offsets
        firsts, sizes = self.words[ids][:, [FIRST_SUBWORD, N_SUBWORDS]].astype(np.int64).T
        tokens = np.arange(len(ids)).repeat(sizes)
        places = np.arange(len(tokens)) + (firsts - offsets_of(sizes)[:-1])[tokens]
        features = self.subwords[places].astype(np.int64) - 1
        tokens = tokens[features >= 0]
        rows = np.searchsorted(offsets, tokens, "right") - 1
        starts = tokens - offsets[rows]
        return Occurrences(features[features >= 0], rows, starts, starts + 1)

    def count_room(self, start: int, stop: int) -> int:
        """Return at least the number of n-grams and subwords in a run of the texts."""
        index, offsets = self.features, self.tokens.offsets
        ids = self.tokens.ids[offsets[start] : offsets[stop]]
        n_ngrams = index.ngrams_per_token * (len(ids) + len(MARKS) * (stop - start))
        n_subwords = int(np.add.reduce(self.words[:, N_SUBWORDS][ids]))
        return n_ngrams + n_subwords

    def weigh(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the CSR values, indices and offsets of a run. The indices are not sorted."""
        index = self.features
        offsets = self.tokens.offsets[start : stop + 1]
        room = self.count_room(start, stop)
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
