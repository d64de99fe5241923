"""Train and apply one part of a region embedding.

`columns`, (n_tokens, 3), has the row in `table` of the n-gram of each length at each token, or
-1. The region of a token reaches `radius` tokens to each side, within its text. Its vector is
``u = h / sqrt(1 + h @ h)``, where h is the rectified sum of the rows of the n-grams inside it.
Tables are float32, from `padded_zeros`.
"""

import numpy as np

from sknbon._runtime.jit import helper, kernel
from sknbon._runtime.random import random_below
from sknbon._runtime.simd import (
    LANES,
    add,
    fma,
    if_greater,
    load,
    multiply,
    prefetch,
    splat,
    store,
    total,
)

CONTEXT = 5  # words to predict on each side; also the tokens from one trained region to the next
_NEGATIVES_PER_WORD, _NEGATIVE_WEIGHT = 2, np.float32(0.5)
_REGIONS_PER_DRAW = 4  # share their negatives, whose rows then stay in the cache


@helper
def _fetch(table: np.ndarray, row: int) -> None:
    for j in range(0, table.shape[1], LANES):
        prefetch(table, max(row, 0), j)


@helper
def _embed(
    columns: np.ndarray,
    low: int,
    high: int,
    table: np.ndarray,
    rows: np.ndarray,
    u: np.ndarray,
    i: int,
) -> tuple[int, np.float32]:
    """Write the vector of the region [low, high) to ``u[i]``, and its n-grams to `rows`.

    Return their number, and ``1 / sqrt(1 + h @ h)``.
    """
    n_rows = 0
    for token in range(low, high):
        for extra in range(min(columns.shape[1], high - token)):
            rows[n_rows] = columns[token, extra]
            n_rows += columns[token, extra] >= 0
    zero = squares = splat(0.0)
    for j in range(0, table.shape[1], LANES):
        h = zero
        for k in range(n_rows):
            h = add(h, load(table, rows[k], j))
        h = if_greater(h, zero, h, zero)
        squares = fma(h, h, squares)
        store(u, i, j, h)
    inverse = np.float32(1) / np.sqrt(np.float32(1) + total(squares))
    for j in range(0, table.shape[1], LANES):
        store(u, i, j, multiply(load(u, i, j), splat(inverse)))
    return n_rows, inverse


@helper
def _dot(one: np.ndarray, i: int, other: np.ndarray, k: int) -> np.float32:
    sums = splat(0.0)
    for j in range(0, one.shape[1], LANES):
        sums = fma(load(one, i, j), load(other, k, j), sums)
    return total(sums)


@kernel("vectors")
def embed_regions(
    columns: np.ndarray,
    offsets: np.ndarray,
    first: int,
    radius: int,
    table: np.ndarray,
    vectors: np.ndarray,
) -> None:
    """Write the vectors of the regions of ``len(vectors)`` tokens, from token `first` on."""
    rows = np.empty((2 * radius + 1) * columns.shape[1] + 1, np.int32)
    low, high = 0, len(offsets) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if offsets[middle] <= first else (low, middle)
    text = low
    for token in range(first, first + len(vectors)):
        while offsets[text + 1] <= token:
            text += 1
        for extra in range(columns.shape[1]):
            _fetch(table, columns[min(token + radius + 3, len(columns) - 1), extra])
        start, stop = max(token - radius, offsets[text]), min(token + radius + 1, offsets[text + 1])
        _embed(columns, start, stop, table, rows, vectors, token - first)


@kernel("table", "history", "outputs", "output_history")
def train_regions(
    columns: np.ndarray,
    targets: np.ndarray,
    segments: np.ndarray,
    noise: np.ndarray,
    radius: int,
    rate: float,
    seed: int,
    table: np.ndarray,
    history: np.ndarray,
    outputs: np.ndarray,
    output_history: np.ndarray,
) -> None:
    """Train every fifth region of some `segments` to predict the words on both its sides.

    A segment is (start, stop, start of its text, stop of its text). `targets` has each token's
    word, or -1 if that is not predicted; `noise` has words by their frequency. Word w has the
    rows 2w and 2w + 1 of `outputs`, for the left and the right. The loss is the squared error,
    and the step row-wise AdaGrad's, whose sums of squares are the two histories.
    """
    width, zero = table.shape[1], splat(0.0)
    rows = np.empty((2 * radius + 1) * columns.shape[1] + 1, np.int32)
    work, u, gradient = np.empty((2, width), np.float32), 0, 1
    drawn, n_regions = np.empty(2 * CONTEXT * _NEGATIVES_PER_WORD, np.int32), 0
    for s in range(len(segments)):
        begin, end = segments[s, 2], segments[s, 3]
        for centre in range(
            segments[s, 0] + random_below(CONTEXT, seed, s), segments[s, 1], CONTEXT
        ):
            if n_regions % _REGIONS_PER_DRAW == 0:
                for k in range(len(drawn)):
                    drawn[k] = noise[random_below(len(noise), seed + 1, n_regions * len(drawn) + k)]
            n_regions += 1
            low, high = max(centre - radius, begin), min(centre + radius + 1, end)
            for token in range(high, min(high + CONTEXT, end)):  # for now, and for the next region
                _fetch(outputs, 2 * targets[token] + 1)
                _fetch(outputs, 2 * targets[token - high + low])
                for extra in range(columns.shape[1]):
                    _fetch(table, columns[token, extra])
            n_rows, inverse = _embed(columns, low, high, table, rows, work, u)
            mean_square, n_drawn = _dot(work, u, work, u) / np.float32(width), 0
            work[gradient] = 0
            for k in range(2 * CONTEXT):
                side = k // CONTEXT
                token = high + k - CONTEXT if side else low - 1 - k
                if not begin <= token < end or targets[token] < 0:
                    continue
                for n in range(1 + _NEGATIVES_PER_WORD):
                    row = 2 * (drawn[n_drawn + n - 1] if n else targets[token]) + side
                    score = _dot(work, u, outputs, row)
                    error = _NEGATIVE_WEIGHT * score if n else score - np.float32(1)
                    output_history[row] += error * error * mean_square
                    step = splat(-np.float32(rate) * error / np.sqrt(output_history[row]))
                    for j in range(0, width, LANES):
                        own = load(outputs, row, j)
                        store(work, gradient, j, fma(splat(error), own, load(work, gradient, j)))
                        store(outputs, row, j, fma(step, load(work, u, j), own))
                n_drawn += _NEGATIVES_PER_WORD
            pull = splat(-_dot(work, u, work, gradient))  # through the norm, then the rectifier
            for j in range(0, width, LANES):
                own = multiply(fma(pull, load(work, u, j), load(work, gradient, j)), splat(inverse))
                store(work, gradient, j, if_greater(load(work, u, j), zero, own, zero))
            mean_square = _dot(work, gradient, work, gradient) / np.float32(width)
            for row in rows[:n_rows]:
                history[row] += mean_square
                step = splat(-np.float32(rate) / np.sqrt(history[row]))
                for j in range(0, width, LANES):
                    store(table, row, j, fma(step, load(work, gradient, j), load(table, row, j)))
