"""From words to features, through one hash table. `FeatureIndex` describes the arrays.

A slot holds the low bits of a feature's key, and under those the feature's number plus 1; the key's
high bits choose the slot. So an unseen n-gram passes for a feature about once in 10**13 look-ups,
with a million features.

Lists of features number them from 1, and keep a 0 for each unknown n-gram. Closing those gaps at
once would make each look-up wait for the last.
"""

import numpy as np

from sknbon._bag.subwords import AFTER, BEFORE, LONGEST_WORD
from sknbon._linear.keys import extend, finish_symbol, hash_character
from sknbon._linear.views import HYPHEN, VIEWS
from sknbon._runtime.jit import helper, kernel
from sknbon._runtime.simd import HALF, load_half, prefetch, store

# The columns of `words`: the hash of each of these cuts of a word, and the place of its subwords.
CUTS = list(dict.fromkeys(cut for view in VIEWS.values() for cut in view.cuts))
FIRST_SUBWORD = len(CUTS)
N_SUBWORDS = len(CUTS) + 1

_CUTS = np.array([(cut.length or 2**62, cut.is_from_end, cut.has_hyphen) for cut in CUTS], np.int64)

# The n-grams of a block, or its subwords: the features that have a `length` together.
PART = np.dtype(
    [
        ("seed", np.uint64),
        ("column", np.int64),  # the first of a word's symbols
        ("width", np.int64),  # their number; 0 for subwords
        ("opening", np.uint64),  # the hashes of a text's two marks, or 0
        ("closing", np.uint64),
        ("shortest", np.int64),
        ("longest", np.int64),
        ("length", np.float32),
        ("unseen_idf", np.float32),  # as in `Block`, for n-grams of these lengths
        ("shortest_unseen", np.int64),
        ("longest_unseen", np.int64),
    ]
)

_DAMPED = np.append(0, 1 + np.log(np.arange(1, 65))).astype(np.float32)  # for each count
_COPIED = np.uint64(HALF)  # subwords at once, so lists of them have as many to spare
_ONE = np.uint64(1)
_32 = np.uint64(32)
_BEFORE, _AFTER, _HYPHEN, _BLANK, _BACKSLASH = (
    np.uint64(ord(c)) for c in (BEFORE, AFTER, HYPHEN, " ", "\\")
)
_ESCAPED_BLANK, _ESCAPED_BACKSLASH = (
    int.from_bytes(own.encode("utf-16-be")) for own in ("x20", "x5c")
)


@helper
def _find_slot(slots: np.ndarray, n_bits: np.uint64, key: np.uint64) -> np.uint64:
    """Return the slot that has a key, or the empty one where it would be."""
    size = np.uint64(len(slots))
    slot = (key >> _32) * size >> _32
    while (slots[slot] != 0) & ((slots[slot] ^ key << n_bits) >> n_bits != 0):
        slot = (slot + _ONE) * np.uint64(slot + _ONE < size)
    return slot


@helper
def _find_ngrams(
    slots: np.ndarray,
    n_bits: np.uint64,
    parts: np.ndarray,
    number: int | np.int64,
    symbols: np.ndarray,
    n_symbols: int | np.int64,
    found: np.ndarray,
    start: np.uint64,
) -> np.uint64:
    """Write the features of a part among some symbols to ``found[start:]``, and return the end.

    All the keys are listed first, so that the cache misses of their slots overlap.
    """
    shortest, longest, stop = parts[number].shortest, parts[number].longest, start
    for first in range(n_symbols):
        key = parts[number].seed
        for length in range(min(longest, n_symbols - first)):
            found[stop] = key = extend(key, symbols[np.uint64(first + length)])
            prefetch(slots, 0, (key >> _32) * np.uint64(len(slots)) >> _32)
            stop += np.uint64(length + 1 >= shortest)
    for k in range(start, stop):
        found[k] = slots[_find_slot(slots, n_bits, found[k])] & (_ONE << n_bits) - _ONE
    return stop


@helper
def _hash_symbol(points: np.ndarray, start: np.int64, stop: np.int64, cut: int) -> np.uint64:
    """Return the hash of what one of `CUTS` makes of the word ``points[start:stop]``."""
    length = min(_CUTS[cut, 0], stop - start)
    is_from_end = _CUTS[cut, 1] != 0
    has_hyphen = _CUTS[cut, 2] != 0
    first = stop - length if is_from_end else start
    total = position = np.uint64(0)
    if has_hyphen and is_from_end:
        position += _ONE
        total += hash_character(_HYPHEN, position)
    for k in range(np.uint64(first), np.uint64(first + length)):
        position += _ONE
        total += hash_character(np.uint64(points[k]), position)
    if has_hyphen and not is_from_end:
        total += hash_character(_HYPHEN, position + _ONE)
    return finish_symbol(total)


@kernel("slots")
def enter_keys(keys: np.ndarray, first_feature: int, n_bits: int, slots: np.ndarray) -> None:
    """Put a run of features in the table."""
    for i, key in enumerate(keys):
        entry = key << np.uint64(n_bits) | np.uint64(first_feature + i + 1)
        slots[_find_slot(slots, np.uint64(n_bits), key)] = entry


@kernel("keys")
def look_up_keys(slots: np.ndarray, n_bits: np.uint64, keys: np.ndarray) -> None:
    """Turn keys into a list of features."""
    for i, key in enumerate(keys):
        keys[i] = slots[_find_slot(slots, n_bits, key)] & (_ONE << n_bits) - _ONE


@kernel("symbols", "words", "subwords")
def read_words(
    index: tuple, points: np.ndarray, symbols: np.ndarray, words: np.ndarray, subwords: np.ndarray
) -> None:
    """Fill `words`, given their escaped code points with a space after each, and list `subwords`.

    Those are of the index's first part, if it is one of subwords. `symbols` is room for a word.
    """
    slots, n_bits, parts, _ = index
    start, end = np.int64(0), np.uint64(0)
    for word in range(len(words)):
        stop = start
        while points[stop] != _BLANK:
            stop += 1
        for cut in range(len(_CUTS)):
            words[word, cut] = _hash_symbol(points, start, stop, cut)
        words[word, FIRST_SUBWORD] = first = end
        if parts[0].width == 0:
            symbols[0], n = _BEFORE, np.int64(1)
            while start < stop and n <= LONGEST_WORD:
                symbols[n] = points[start]
                if symbols[n] == _BACKSLASH and start + 3 < stop:
                    code = points[start + 1] << 32 | points[start + 2] << 16 | points[start + 3]
                    if (code == _ESCAPED_BLANK) | (code == _ESCAPED_BACKSLASH):
                        symbols[n] = _BLANK if code == _ESCAPED_BLANK else _BACKSLASH
                        start += 3
                start, n = start + 1, n + 1
            symbols[n] = _AFTER
            end = _find_ngrams(slots, n_bits, parts, np.int64(0), symbols, n + 1, subwords, end)
        words[word, N_SUBWORDS], start = end - first, stop + 1


@kernel("symbols", "found", "counts", "values", "indices", "ends")
def weigh_texts(
    index: tuple,
    words: np.ndarray,
    subwords: np.ndarray,
    ids: np.ndarray,
    offsets: np.ndarray,
    symbols: np.ndarray,
    found: np.ndarray,
    counts: np.ndarray,
    values: np.ndarray,
    indices: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Write the sublinear TF-IDF of a run of texts as CSR rows, in order of appearance.

    `symbols` and `found` are room for one text. `counts`, of each feature, is 0 before and after.
    """
    slots, n_bits, parts, idf = index
    at = ends[0] = zero = np.uint64(0)
    for text in range(len(offsets) - 1):
        for number in range(len(parts)):
            part, n_found, n = parts[number], zero, np.int64(parts[number].opening != 0)
            symbols[0] = part.opening
            for token in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
                word = np.uint64(ids[token])
                if part.width:  # the second symbol stays only if a word has two
                    symbols[np.uint64(n)] = words[word, np.uint64(part.column)]
                    symbols[np.uint64(n + 1)] = words[word, np.uint64(part.column + 1)]
                    n += part.width
                else:
                    first, size = words[word, FIRST_SUBWORD], words[word, N_SUBWORDS]
                    for k in range(zero, size, _COPIED):
                        store(found, 0, n_found + k, load_half(subwords, 0, first + k))
                    n_found += size
            symbols[n], n = part.closing, n + (part.closing != 0)
            n_found = _find_ngrams(slots, n_bits, parts, number, symbols, n, found, n_found)
            for k in range(n_found):
                counts[found[k]] += np.uint32(1)

            n_lengths = max(min(part.longest_unseen, n) - part.shortest_unseen + 1, 0)
            n_ngrams = n_lengths * (2 * (n - part.shortest_unseen) + 3 - n_lengths) // 2
            n_ngrams = n_ngrams if part.width else np.int64(n_found)
            n_unseen = n_ngrams - np.int64(n_found - counts[0])
            counts[0] = 0
            square, start = np.float32(n_unseen) * part.unseen_idf * part.unseen_idf, at
            for k in range(n_found):  # a repeat finds a count of 0, and gets no value
                count, counts[found[k]] = counts[found[k]], 0
                damped = _DAMPED[count] if count < len(_DAMPED) else np.float32(1 + np.log(count))
                values[start + k] = value = damped * idf[found[k]]
                square += value * value
            scale = part.length / np.sqrt(square)
            for k in range(n_found):
                value = values[start + k]
                indices[at], values[at] = found[k] - _ONE, value * scale
                at += np.uint64(value != 0)
        ends[text + 1] = at
