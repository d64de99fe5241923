"""The filters' responses to side inputs, and the steps on their weights.

`weights` is some slabs of a branch's `Network.side`. Responses and their gradients are
(those slabs, the tokens of a batch, SLAB). A word's subwords are summed once for the batch.
"""

from typing import NamedTuple, Self

import numpy as np

from sknbon._cnn.backends.cpu.adagrad import step_row
from sknbon._cnn.backends.cpu.branch import Branch
from sknbon._cnn.network.layout import SLAB
from sknbon._cnn.network.regions import SideInputs
from sknbon._runtime.jit import kernel
from sknbon._runtime.simd import (
    add,
    fma,
    load_row,
    multiply,
    prefetch_row,
    splat_wide,
    store_row,
    total,
)

_AHEAD = 8  # rows between a prefetch and its use


class SideBatch(NamedTuple):
    """The side inputs of a batch, by subword: a row of weights is then fetched once, in order."""

    tokens: np.ndarray  # the position of each of its tokens among those of all texts
    words: np.ndarray  # each token's number among its distinct words
    factors: np.ndarray  # on each word's subwords
    rows: np.ndarray  # of the weights: the subwords that it holds
    offsets: np.ndarray  # row i is in the words ``holders[offsets[i] : offsets[i + 1]]``
    holders: np.ndarray

    @classmethod
    def of(cls, side: SideInputs, tokens: np.ndarray, n_subwords: int) -> Self:
        """Gather the inputs of some tokens."""
        spellings, words = np.unique(side.spellings[tokens], return_inverse=True)
        lengths = side.offsets[spellings + 1] - side.offsets[spellings]
        ends, holders = np.zeros(n_subwords + 1, np.uint32), np.empty(lengths.sum(), np.uint32)
        _sort_by_subword(spellings, side.offsets, side.subwords, ends, holders)
        rows = np.flatnonzero(np.diff(ends[:-1], prepend=np.uint32(0)))
        factors = (2 / np.sqrt(np.maximum(lengths, 1))).astype(np.float32)
        return cls(tokens, words, factors, rows, np.append(np.uint32(0), ends[rows]), holders)


@kernel("ends", "holders")
def _sort_by_subword(
    spellings: np.ndarray,
    offsets: np.ndarray,
    subwords: np.ndarray,
    ends: np.ndarray,
    holders: np.ndarray,
) -> None:
    """Counting-sort the words by their subwords, and note where each subword's words end."""
    for spelling in spellings:
        for subword in subwords[offsets[spelling] : offsets[spelling + 1]]:
            ends[subword + 1] += 1
    for i in range(1, len(ends)):
        ends[i] += ends[i - 1]
    for word, spelling in enumerate(spellings):
        for subword in subwords[offsets[spelling] : offsets[spelling + 1]]:
            holders[ends[subword]] = word
            ends[subword] += 1


@kernel("sums", "responses")
def respond_to_subwords(
    weights: np.ndarray, batch: SideBatch, sums: np.ndarray, responses: np.ndarray
) -> None:
    """Write each token's response to its subwords. `sums` is room for a row for each word."""
    _, words, factors, rows, offsets, holders = batch
    for slab in range(len(weights)):
        table, own = weights[slab], responses[slab]
        for word in range(len(factors)):
            store_row(sums, word, splat_wide(0.0))
        for i, row in enumerate(rows):
            prefetch_row(table, rows[min(i + _AHEAD, len(rows) - 1)])
            value = load_row(table, row)
            for k in range(offsets[i], offsets[i + 1]):
                store_row(sums, holders[k], add(load_row(sums, holders[k]), value))
        for token, word in enumerate(words):
            store_row(own, token, multiply(load_row(sums, word), splat_wide(factors[word])))


@kernel("side_gradients")
def credit_winners(
    branch: Branch, gradients: np.ndarray, winners: np.ndarray, side_gradients: np.ndarray
) -> None:
    """Under max pooling, add each filter's gradient to the tokens of its winning region."""
    size, n_units, places = branch.size, branch.n_units, branch.places
    low, high = (0, size) if branch.is_bow else ((size - 1) // 2, (size + 1) // 2)
    for slab in range(len(gradients)):
        for cell in range(len(branch.rows) * n_units):
            first, stop = places[cell // n_units], places[cell // n_units + 1]
            for column in range(SLAB):
                start = first + winners[slab, cell, column]
                for token in range(max(start + low, first), min(start + high, stop)):
                    side_gradients[slab, np.uint64(token), column] += gradients[slab, cell, column]


@kernel("weights", "history", "sums")
def descend_subwords(
    weights: np.ndarray,
    history: np.ndarray,
    batch: SideBatch,
    gradients: np.ndarray,
    rate: float,
    sums: np.ndarray,
) -> None:
    """Take a step on the rows of the batch's subwords. `sums` is as for the responses."""
    _, words, factors, rows, offsets, holders = batch
    for slab in range(len(weights)):
        table, own, own_history = weights[slab], gradients[slab], history[slab]
        for word in range(len(factors)):
            store_row(sums, word, splat_wide(0.0))
        for token, word in enumerate(words):
            store_row(
                sums,
                word,
                fma(splat_wide(factors[word]), load_row(own, token), load_row(sums, word)),
            )
        for i, row in enumerate(rows):
            prefetch_row(table, rows[min(i + _AHEAD, len(rows) - 1)])
            gradient = splat_wide(0.0)
            for k in range(offsets[i], offsets[i + 1]):
                gradient = add(gradient, load_row(sums, holders[k]))
            step_row(table, own_history, row, gradient, rate)


@kernel("weights", "history")
def descend_components(
    weights: np.ndarray,
    history: np.ndarray,
    regions: np.ndarray,
    tokens: np.ndarray,
    unit: float,
    gradients: np.ndarray,
    rate: float,
) -> None:
    """Take a step on the last rows, those of the region vectors' components.

    Under max pooling few gradients are not zero, so each adds its token's vector to the sum
    of its own filter.
    """
    n_components = regions.shape[1]
    by_filter, gradient = (
        np.empty((SLAB, n_components), np.float32),
        np.empty((1, SLAB), np.float32),
    )
    for slab in range(len(weights)):
        own = gradients[slab]
        by_filter[:] = 0
        for place, token in enumerate(tokens):
            if total(multiply(load_row(own, place), load_row(own, place))) > 0:
                vector = regions[token]
                for column in range(SLAB):
                    factor = own[place, column]
                    if factor != 0:
                        sums = by_filter[column]
                        for k in range(n_components):
                            sums[k] += factor * np.float32(vector[k])
        for k in range(n_components):
            for column in range(SLAB):
                gradient[0, column] = np.float32(unit) * by_filter[column, k]
            row = weights.shape[1] - n_components + k
            step_row(weights[slab], history[slab], row, load_row(gradient, 0), rate)
