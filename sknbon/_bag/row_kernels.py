"""Turn the n-grams and subwords at a text's tokens into a row of counts."""

import numpy as np

from sknbon._runtime.jit import helper, kernel
from sknbon._runtime.simd import count_ones

_ONE, _SIX, _LOW = np.uint64(1), np.uint64(6), np.uint64(63)


@helper
def _bit(position: np.uint64) -> np.uint64:
    return _ONE << (position & _LOW)


@helper
def _lowest(bits: np.uint64) -> np.uint64:
    """Return the position of the lowest bit that is set."""
    return count_ones(~bits & (bits - _ONE))


@kernel("counts", "indices", "ends")
def count_columns(
    found: np.ndarray,
    words: np.ndarray,
    offsets: np.ndarray,
    subwords: np.ndarray,
    subword_offsets: np.ndarray,
    n_columns: int,
    counts: np.ndarray,
    indices: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Write the sorted CSR rows of a run of texts.

    `found`, (n_tokens, longest), has the columns of the n-grams at the run's tokens, or -1.
    `words` has each token's word, whose subwords the two arrays of `Splits` give.

    Nothing is sorted. A text's columns are set in a bitmap, which is read out in order; a
    second bitmap tells which of its words are in use. A column's place in the row is then
    the place of its word's first column, plus the bits below its own.
    """
    bits = np.zeros(n_columns // 64 + 1, np.uint64)
    in_use = np.zeros(len(bits) // 64 + 1, np.uint64)
    first_place, columns = np.empty(len(bits), np.uint64), np.empty(0, np.uint32)
    place = np.uint64(0)
    for text in range(len(offsets) - 1):
        tokens = range(offsets[text] - offsets[0], offsets[text + 1] - offsets[0])
        room, n = len(tokens) * found.shape[1] + 1, np.uint64(0)
        for token in tokens:
            room += subword_offsets[words[token] + 1] - subword_offsets[words[token]]
        if room > len(columns):
            columns = np.empty(2 * room, np.uint32)
        for token in tokens:
            for length in range(found.shape[1]):
                columns[n] = found[token, length]
                n += np.uint64(found[token, length] >= 0)
            for k in range(subword_offsets[words[token]], subword_offsets[words[token] + 1]):
                columns[n] = subwords[np.uint64(k)]
                n += _ONE
        for k in range(n):
            column = np.uint64(columns[k])
            bits[column >> _SIX] |= _bit(column)
            in_use[column >> _SIX >> _SIX] |= _bit(column >> _SIX)
        start = place
        for group in range(len(in_use)):
            while in_use[group]:
                word = np.uint64(group) << _SIX | _lowest(in_use[group])
                in_use[group] &= in_use[group] - _ONE
                first_place[word], left = place, bits[word]
                while left:
                    indices[place], counts[place] = word << _SIX | _lowest(left), 0
                    left &= left - _ONE
                    place += _ONE
        for k in range(n):
            column = np.uint64(columns[k])
            below = bits[column >> _SIX] & (_bit(column) - _ONE)
            counts[first_place[column >> _SIX] + count_ones(below)] += 1
        for k in range(start, place):
            bits[np.uint64(indices[k]) >> _SIX] = 0
        ends[text + 1] = place


@kernel("word_seen_in", "seen_in", "n_texts")
def count_texts_with_subwords(
    words: np.ndarray,
    offsets: np.ndarray,
    subwords: np.ndarray,
    subword_offsets: np.ndarray,
    word_seen_in: np.ndarray,
    seen_in: np.ndarray,
    n_texts: np.ndarray,
) -> None:
    """Add to `n_texts` the texts of a run that hold each subword. `words` is of all texts.

    The last text that held each word, and each subword, starts as 0.
    """
    for text in range(1, len(offsets)):
        for token in range(offsets[text - 1], offsets[text]):
            word = words[token]
            if word_seen_in[word] != text:
                word_seen_in[word] = text
                for k in range(subword_offsets[word], subword_offsets[word + 1]):
                    column = np.uint32(subwords[np.uint64(k)])
                    n_texts[column] += seen_in[column] != text
                    seen_in[column] = text
