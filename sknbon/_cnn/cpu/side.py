"""The filters' responses to side inputs, and the steps on their weights.

`weights` is some slabs of a branch's `Network.side`. Responses and their gradients are
(those slabs, the tokens of a batch, SLAB). A word's subwords are summed once for the batch.
"""

from typing import NamedTuple, Self

import numpy as np

from sknbon._cnn.cpu.adagrad import step_row
from sknbon._cnn.cpu.convolution import Branch
from sknbon._cnn.network import SLAB
from sknbon._cnn.regions import SideInputs
from sknbon._runtime.arrays import items_of_rows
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
    """The side inputs of a batch, over only the words and subwords that it holds."""

    tokens: np.ndarray  # the position of each of its tokens among those of all texts
    words: np.ndarray  # each token's number among its distinct words
    offsets: np.ndarray  # word w has the ``subwords[offsets[w] : offsets[w + 1]]``
    subwords: np.ndarray  # positions in `rows`
    rows: np.ndarray  # of the weights

    @classmethod
    def of(cls, side: SideInputs, tokens: np.ndarray) -> Self:
        """Gather the inputs of some tokens."""
        spellings, words = _renumber(side.spellings[tokens], len(side.offsets))
        places, offsets = items_of_rows(side.offsets, spellings)
        found = side.subwords[places]
        rows, subwords = _renumber(found, found.max(initial=0) + 1)
        return cls(tokens, words, offsets, subwords, rows)


def _renumber(values: np.ndarray, n_values: int) -> tuple[np.ndarray, np.ndarray]:
    """Return ``np.unique(values, return_inverse=True)``, without sorting."""
    is_present, numbers = np.zeros(n_values, bool), np.empty(n_values, np.int64)
    is_present[values] = True
    distinct = np.flatnonzero(is_present)
    numbers[distinct] = np.arange(len(distinct))
    return distinct, numbers[values]


@kernel("responses")
def respond_to_subwords(weights: np.ndarray, batch: SideBatch, responses: np.ndarray) -> None:
    """Write each token's response to its subwords."""
    _, words, offsets, subwords, rows = batch
    sums = np.empty((len(offsets) - 1, SLAB), np.float32)
    for slab in range(len(weights)):
        table, own = weights[slab], responses[slab]
        for word in range(len(sums)):
            value = splat_wide(0.0)
            for k in range(offsets[word], offsets[word + 1]):
                prefetch_row(table, rows[subwords[min(k + _AHEAD, len(subwords) - 1)]])
                value = add(value, load_row(table, rows[subwords[k]]))
            factor = 2 / np.sqrt(max(1, offsets[word + 1] - offsets[word]))
            store_row(sums, word, multiply(value, splat_wide(factor)))
        for token, word in enumerate(words):
            store_row(own, token, load_row(sums, word))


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


@kernel("weights", "history")
def descend_subwords(
    weights: np.ndarray, history: np.ndarray, batch: SideBatch, gradients: np.ndarray, rate: float
) -> None:
    """Take a step on the rows of the batch's subwords."""
    _, words, offsets, subwords, rows = batch
    by_word = np.zeros((len(offsets) - 1, SLAB), np.float32)
    by_row, zero = np.zeros((len(rows), SLAB), np.float32), splat_wide(0.0)
    for slab in range(len(weights)):
        table, own, own_history = weights[slab], gradients[slab], history[slab]
        for token, word in enumerate(words):
            store_row(by_word, word, add(load_row(by_word, word), load_row(own, token)))
        for word in range(len(by_word)):
            factor = splat_wide(2 / np.sqrt(max(1, offsets[word + 1] - offsets[word])))
            gradient = load_row(by_word, word)
            for k in range(offsets[word], offsets[word + 1]):
                store_row(by_row, subwords[k], fma(factor, gradient, load_row(by_row, subwords[k])))
            store_row(by_word, word, zero)
        for k, row in enumerate(rows):
            prefetch_row(table, rows[min(k + _AHEAD, len(rows) - 1)])
            step_row(table, own_history, row, load_row(by_row, k), rate)
            store_row(by_row, k, zero)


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
