"""What each place in a batch of texts adds to a linear model's scores."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from sknbon._linear.index import IndexedTexts


def find_terms(
    texts: IndexedTexts, products: sparse.csr_array
) -> Iterator[tuple[int, int, int, float]]:
    """Yield (text, first word, the word after the last, term), for one output of each text.

    `products` has each feature's term. That is shared out evenly among the feature's
    occurrences, and the term of a subword goes to its word.
    """
    found = [*map(texts.locate_ngrams, texts.features.ngram_lengths), texts.locate_subwords()]
    features, rows, starts, stops = map(np.concatenate, zip(*found, strict=True))
    if not len(features):
        return
    _, cells, counts = np.unique(
        rows * products.shape[1] + features, return_inverse=True, return_counts=True
    )
    terms = products[rows, features].astype(np.float64) / counts[cells]
    shape = products.shape[0], starts.max() + 1, stops.max() + 1
    places, owners = np.unique(
        np.ravel_multi_index((rows, starts, stops), shape), return_inverse=True
    )
    columns = *np.unravel_index(places, shape), np.bincount(owners, terms)
    yield from zip(*(own.tolist() for own in columns), strict=True)
