"""Loops over word ids and the n-gram tree, which `NgramTree` describes."""

import numpy as np

from sknbon._runtime.jit import helper, kernel
from sknbon._runtime.simd import HALF, any_within, load_half, prefetch

_BATCH = 256
_PREFETCH_DISTANCE = 16


@kernel("places", "scratch", "postings")
def tally_ngrams(
    ids: np.ndarray,
    offsets: np.ndarray,
    first_word: int,
    stop_word: int,
    longest: int,
    min_df: int,
    places: np.ndarray,
    scratch: np.ndarray,
    postings: np.ndarray,
) -> np.ndarray:
    """Return the tally, as `counting` defines it, of the n-grams that start in a range.

    The walk is depth first. An n-gram owns a run of `places`, whose rows are (text,
    start), and sorts it by the next word into the runs of its extensions. Taking one
    n-gram at a time needs no hash table: `scratch`, (n_words, 4) and zero between
    n-grams, is indexed by the next word. `places` has a row for each token in the range,
    and one to spare. No n-gram is in more texts than its prefix, so only those that reach
    `min_df` are extended.

    Unless it is empty, `postings` gets a row (text, occurrences) for each text of each n-gram
    in turn. It has `longest` rows for each place.
    """
    texts, occurrences, last_text, cursor = 0, 1, 2, 3
    n_places = _find_places(ids, offsets, first_word, stop_word, places)
    rows, n_rows = np.empty((n_places + 1, 4), np.int64), 0
    following, seen = np.empty(n_places, np.int32), np.empty(len(scratch), np.int32)
    spare = np.empty(places.shape, places.dtype)
    waiting, n_waiting, n_postings = np.empty((n_places + 1, 5), np.int64), 1, 0  # a stack
    waiting[0, 0], waiting[0, 3], waiting[0, 4] = 0, 0, n_places  # the empty n-gram
    while n_waiting:
        n_waiting -= 1
        length, low, high = waiting[n_waiting, 0], waiting[n_waiting, 3], waiting[n_waiting, 4]
        if n_rows == len(rows):
            rows = _enlarged(rows)
        rows[n_rows, 0], rows[n_rows, 1] = length, waiting[n_waiting, 1]
        rows[n_rows, 2], rows[n_rows, 3] = waiting[n_waiting, 2], high - low
        n_rows += 1
        if length and len(postings):
            n_postings = _post(places, low, high, postings, n_postings)
        if length == longest:
            continue
        n_seen = n_frequent = 0
        for k in range(low, high):
            prefetch(ids, 0, places[min(k + _PREFETCH_DISTANCE, high - 1), 1])
            text, end = places[k, 0], places[k, 1] + length
            following[k] = word = ids[end] if end < offsets[text + 1] else -1
            if word >= 0:
                is_new = scratch[word, occurrences] == 0
                if is_new:
                    seen[n_seen] = word
                    n_seen += 1
                scratch[word, texts] += is_new or scratch[word, last_text] != text
                scratch[word, occurrences] += 1
                scratch[word, last_text] = text
        for k in range(n_seen):
            word = seen[k]
            if scratch[word, texts] >= min_df:
                seen[n_frequent] = word
                n_frequent += 1
            else:
                scratch[word, texts] = scratch[word, occurrences] = 0
        _sort_falling(seen, n_frequent)  # so that the first word is the first off the stack
        used = low
        for k in range(n_frequent):
            word = seen[k]
            waiting[n_waiting, 0], waiting[n_waiting, 1] = length + 1, word
            waiting[n_waiting, 2], waiting[n_waiting, 3] = scratch[word, texts], used
            scratch[word, cursor] = used
            waiting[n_waiting, 4] = used = used + scratch[word, occurrences]
            n_waiting += 1
        if length + 1 < longest or len(postings):
            for k in range(low, high):
                word = following[k]
                if word >= 0 and scratch[word, texts]:
                    to = scratch[word, cursor]
                    spare[to, 0], spare[to, 1] = places[k, 0], places[k, 1]
                    scratch[word, cursor] += 1
            for k in range(low, used):
                places[k, 0], places[k, 1] = spare[k, 0], spare[k, 1]
        for k in range(n_frequent):
            scratch[seen[k], texts] = scratch[seen[k], occurrences] = 0
    return rows[1:n_rows]


@helper
def _post(places: np.ndarray, low: int, high: int, postings: np.ndarray, n_postings: int) -> int:
    """Add the postings of a run of places, which is in the order of the texts."""
    last, count, at = -1, 0, n_postings - 1
    for k in range(np.uint64(low), np.uint64(high)):
        is_new, last = places[k, 0] != last, places[k, 0]
        at, count = at + is_new, 1 if is_new else count + 1
        postings[np.uint64(at), 0], postings[np.uint64(at), 1] = last, count
    return at + 1


@helper
def _find_places(
    ids: np.ndarray, offsets: np.ndarray, first_word: int, stop_word: int, places: np.ndarray
) -> int:
    """Write the (text, position) of each token in a range of words, and return their number.

    Every range reads all the ids, so they are tested eight at a time.
    """
    n_places = text = 0
    width, stop = np.uint32(stop_word - first_word), np.uint64(len(ids))
    for first in range(np.uint64(0), stop, np.uint64(HALF)):
        if first + HALF > stop or any_within(load_half(ids, 0, first), first_word, width):
            for k in range(first, min(first + np.uint64(HALF), stop)):
                places[np.uint64(n_places), 1] = k
                n_places += int(np.uint32(ids[k] - first_word) < width)
    for k in range(n_places):
        while offsets[text + 1] <= places[k, 1]:
            text += 1
        places[k, 0] = text
    return n_places


@helper
def _enlarged(rows: np.ndarray) -> np.ndarray:
    larger = np.empty((2 * len(rows), rows.shape[1]), rows.dtype)
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            larger[i, j] = rows[i, j]
    return larger


@helper
def _sort_falling(values: np.ndarray, n: int) -> None:
    """Shell-sort the first `n`. numba's own sort compiles for seconds, and allocates."""
    gap = n
    while gap > 1:
        gap = max(1, gap * 5 // 11)
        for i in range(gap, n):
            value, j = values[i], i
            while j >= gap and values[j - gap] < value:
                values[j] = values[j - gap]
                j -= gap
            values[j] = value


@kernel("merged")
def merge_rows(one: np.ndarray, other: np.ndarray, merged: np.ndarray) -> int:
    """Write the sum of two tallies to `merged`, and return its length.

    Of the two next rows, the longer comes first: it extends a row that is written, which
    the shorter has left behind. Rows of one length have the same prefix.
    """
    i = j = n = 0
    while i < len(one) or j < len(other):
        mine = (-one[i, 0], one[i, 1]) if i < len(one) else (0, 0)
        theirs = (-other[j, 0], other[j, 1]) if j < len(other) else (0, 0)
        for k in range(4):
            merged[n, k] = one[i, k] if mine <= theirs else other[j, k]
        if mine == theirs:
            merged[n, 2] += other[j, 2]
            merged[n, 3] += other[j, 3]
        i += mine <= theirs
        j += theirs <= mine
        n += 1
    return n


@kernel("next_node", "node", "prefix", "last_word")
def link_rows(
    rows: np.ndarray,
    next_node: np.ndarray,
    node: np.ndarray,
    prefix: np.ndarray,
    last_word: np.ndarray,
) -> None:
    """Give each row of a tally the next node of its length, and link that to its prefix."""
    latest = np.empty(len(next_node), np.int32)  # the node of the last row of each length
    for row in range(len(rows)):
        length, own = rows[row, 0], np.int64(rows[row, 1])
        if length > 1:
            own = next_node[length]
            next_node[length] += 1
            prefix[own], last_word[own] = latest[length - 1], rows[row, 1]
        node[row] = latest[length] = own


@kernel("columns")
def find_ngrams(
    ids: np.ndarray,
    offsets: np.ndarray,
    first_child: np.ndarray,
    last_word: np.ndarray,
    column: np.ndarray,
    columns: np.ndarray,
) -> None:
    """Write the column of the n-gram of each length that starts at each token.

    `columns` is (the tokens that `offsets` spans, longest n-gram), and -1 on entry.
    The binary searches of a batch of tokens advance together, without branches, so
    that their cache misses overlap.
    """
    node = np.empty(_BATCH, np.uint32)  # unsigned indices spare the test for wrap-around
    width = np.empty(_BATCH, np.uint32)  # of the range still to search; 0 after a miss
    active = np.empty(_BATCH, np.uint32)
    for text in range(len(offsets) - 1):
        stop = offsets[text + 1]
        for first in range(offsets[text], stop, _BATCH):
            for length in range(columns.shape[1]):
                at, n_words = np.uint64(first + length), min(_BATCH, stop - first - length)
                n_active = np.uint64(0)
                for i in range(n_words):
                    if length == 0:
                        low, n = ids[at + np.uint32(i)], np.int64(ids[at + np.uint32(i)] >= 0)
                    else:
                        low = first_child[node[i]]
                        n = (first_child[node[i] + np.uint32(1)] - low) * width[i]
                    node[i], width[i] = low * (n > 0), n
                    active[n_active] = i
                    n_active += np.uint64(n > 1)
                while n_active:
                    n_searched, n_active = n_active, np.uint64(0)
                    for k in range(n_searched):
                        j = active[k]
                        half = width[j] >> np.uint32(1)
                        is_above = last_word[node[j] + half] <= ids[at + j]
                        node[j] += half * is_above
                        width[j] -= half
                        active[n_active] = j
                        n_active += np.uint64(width[j] > 1)
                for i in range(n_words):
                    width[i] &= last_word[node[i]] == ids[at + np.uint32(i)]
                    columns[first + i - offsets[0], length] = (column[node[i]] + 1) * width[i] - 1
