"""Loops over word ids and the n-gram tree, which `NgramVocabulary` describes."""

import numpy as np

from sknbon._runtime.jit import kernel

_BATCH = 256


@kernel("found", "regrouped", "tally")
def extend_ngrams(
    ids: np.ndarray,
    text_of: np.ndarray,
    starts: np.ndarray,
    bounds: np.ndarray,
    length: int,
    min_df: int,
    found: np.ndarray,
    regrouped: np.ndarray,
    tally: np.ndarray,
) -> tuple[int, int]:
    """Count the words that follow each of some n-grams of `length` words.

    N-gram g occurs at ``starts[bounds[g] : bounds[g + 1]]``, in rising order, in `ids`
    and `text_of`, which are (n_tokens,). Taking one n-gram at a time needs no hash
    table: `tally`, (n_words, 4) and zero between n-grams, is indexed by the next word.

    Each longer n-gram that is in `min_df` texts gets a row (g, word, texts,
    occurrences) of `found`, and its starts are appended to `regrouped`. Returns the
    lengths used of both.
    """
    texts, occurrences, last_text, cursor = 0, 1, 2, 3
    n_found = n_starts = 0
    following = np.empty(bounds[-1] - bounds[0], np.int32)
    seen = np.empty(len(tally), np.int32)
    for g in range(len(bounds) - 1):
        first = bounds[g]
        n_seen = 0
        for k in range(first, bounds[g + 1]):
            text, end = text_of[starts[k]], starts[k] + length
            word = ids[end] if end < len(ids) and text_of[end] == text else -1
            following[k - first] = word
            if word < 0:
                continue
            is_new = tally[word, occurrences] == 0
            if is_new:
                seen[n_seen] = word
                n_seen += 1
            tally[word, texts] += is_new or tally[word, last_text] != text
            tally[word, occurrences] += 1
            tally[word, last_text] = text
        for word in seen[:n_seen]:
            if tally[word, texts] >= min_df:
                found[n_found, 0] = g
                found[n_found, 1] = word
                found[n_found, 2] = tally[word, texts]
                found[n_found, 3] = tally[word, occurrences]
                n_found += 1
                tally[word, cursor] = n_starts
                n_starts += tally[word, occurrences]
        for k in range(first, bounds[g + 1]):
            word = following[k - first]
            if word >= 0 and tally[word, texts] >= min_df:
                regrouped[tally[word, cursor]] = starts[k]
                tally[word, cursor] += 1
        for word in seen[:n_seen]:
            tally[word, texts] = tally[word, occurrences] = 0
    return n_found, n_starts


@kernel("order")
def sort_nodes(prefix: np.ndarray, order: np.ndarray) -> None:
    """Write the nodes to `order` alphabetically: each one, then all that extend it."""
    # Both arrays have a last entry for the root, which is prefix -1.
    size = np.ones(len(prefix) + 1, np.int64)
    next_rank = np.zeros(len(prefix) + 1, np.int64)
    for node in range(len(prefix) - 1, -1, -1):
        size[prefix[node]] += size[node]
    for node in range(len(prefix)):
        rank = next_rank[prefix[node]]
        order[rank] = node
        next_rank[node] = rank + 1
        next_rank[prefix[node]] += size[node]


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
                words = ids[first + length : min(first + length + _BATCH, stop)]
                n_active = np.uint64(0)
                for i in range(len(words)):
                    if length == 0:
                        low, n = words[i], np.int64(words[i] >= 0)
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
                        is_above = last_word[node[j] + half] <= words[j]
                        node[j] += half * is_above
                        width[j] -= half
                        active[n_active] = j
                        n_active += np.uint64(width[j] > 1)
                for i in range(len(words)):
                    width[i] &= last_word[node[i]] == words[i]
                    columns[first + i - offsets[0], length] = (column[node[i]] + 1) * width[i] - 1
