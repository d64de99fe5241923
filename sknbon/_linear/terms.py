"""What each place in a batch of texts adds to a linear model's scores."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from sknbon._bag.documents import Documents
from sknbon._linear.blocks import Block
from sknbon._linear.views import places_of_words, view
from sknbon._runtime.arrays import items_of_rows


def find_terms(
    block: Block, texts: Documents, products: sparse.csr_array, first: int
) -> Iterator[tuple[int, int, int, float]]:
    """Yield (text, first word, the word after the last, term), for one output of each text.

    `products` has each feature's term, and the block's start in column `first`. A term is shared
    out evenly among its feature's occurrences, and that of a subword goes to its word.
    """
    vocabulary, tokens = block.vocabulary, view(texts.tokens, block.view)
    counts, n_words = vocabulary.count(tokens, 1, np.uint32), np.diff(texts.tokens.offsets)
    if not counts.nnz:
        return
    rows = np.arange(len(texts)).repeat(np.diff(counts.indptr))
    terms = products[rows, first + counts.indices] / counts.data
    keys = rows * len(vocabulary) + counts.indices
    text_of = np.arange(len(texts)).repeat(np.diff(tokens.offsets))

    def look_up(symbols: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return terms[np.searchsorted(keys, text_of[symbols] * len(vocabulary) + columns)]

    ngrams = vocabulary.locate(tokens, 1)
    is_found = np.pad(ngrams >= 0, [(0, 0), (0, ngrams.shape[1] == 0)])
    sums = np.zeros(is_found.shape)
    sums[is_found] = look_up(is_found.nonzero()[0], ngrams[ngrams >= 0])
    subwords, offsets = vocabulary.split(tokens.words, 1)
    places, bounds = items_of_rows(offsets, tokens.ids)
    symbols = np.arange(len(tokens.ids)).repeat(np.diff(bounds))
    sums[:, 0] += np.bincount(symbols, look_up(symbols, subwords[places]), len(sums))
    is_found[symbols, 0] = True
    symbols, extra = is_found.nonzero()
    rows = text_of[symbols]
    starts = symbols - tokens.offsets[rows]
    words = places_of_words(starts, starts + extra + 1, block.view, n_words[rows])
    yield from zip(*(own.tolist() for own in (rows, *words, sums[is_found])), strict=True)
