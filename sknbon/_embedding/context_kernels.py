"""List the (n-gram, context) pairs of CGNR, and sort them into tiles."""

import numpy as np

from sknbon._runtime.jit import kernel
from sknbon._runtime.random import random_below

KEEP_ALWAYS = 2**24


@kernel("pairs")
def list_pairs(
    columns: np.ndarray,
    segments: np.ndarray,
    thresholds: np.ndarray,
    window: int,
    seed: int,
    pairs: np.ndarray,
) -> int:
    """Write the pairs of the n-grams that start in `segments`; return how many.

    `columns` is (n_tokens, longest), and `segments` has rows of (start, stop, start of
    the text, stop of the text). An occurrence of n-gram g is kept with the chance
    ``thresholds[g] / KEEP_ALWAYS``. Its contexts are the other kept occurrences that
    lie within a reach of it, drawn from 1 to `window` tokens.

    The position is the inner loop. Else one n-gram would fill a run of pairs that share
    their negatives, and so many like steps at once can make training diverge.
    """
    longest = columns.shape[1]
    n_pairs = 0
    for s in range(len(segments)):
        start, stop = segments[s, 0], segments[s, 1]
        low = max(segments[s, 2], start - window)
        high = min(segments[s, 3], stop + window + longest)
        reach = np.empty(stop - start, np.int64)
        kept = np.empty((high - low, longest), np.int32)
        for i in range(low, high):
            for n in range(longest):
                g = columns[i, n]
                draw = random_below(KEEP_ALWAYS, seed, i * longest + n)
                kept[i - low, n] = g if g >= 0 and draw < thresholds[g] else -1
        for i in range(start, stop):
            reach[i - start] = 1 + random_below(window, seed + 1, i)
        for n in range(longest):
            for m in range(longest):
                for t in range(-window, window + n - m + 1):
                    if t == 0 and m == n:
                        continue
                    distance = max(-t, t + m - n)
                    for i in range(max(start, low - t), min(stop, high - t)):
                        g, c = kept[i - low, n], kept[i + t - low, m]
                        pairs[n_pairs, 0], pairs[n_pairs, 1] = g, c
                        n_pairs += (g >= 0) & (c >= 0) & (distance <= reach[i - start])
    return n_pairs


@kernel("tiled", "ends")
def sort_into_tiles(
    pairs: np.ndarray, block: np.ndarray, n_blocks: int, tiled: np.ndarray, ends: np.ndarray
) -> None:
    """Counting-sort `pairs` by (context's block, n-gram's block); note where tiles end."""
    for p in range(len(pairs)):
        ends[block[pairs[p, 1]] * n_blocks + block[pairs[p, 0]] + 1] += 1
    for i in range(1, len(ends)):
        ends[i] += ends[i - 1]
    for p in range(len(pairs)):
        i = block[pairs[p, 1]] * n_blocks + block[pairs[p, 0]]
        tiled[ends[i], 0] = pairs[p, 0]
        tiled[ends[i], 1] = pairs[p, 1]
        ends[i] += 1
