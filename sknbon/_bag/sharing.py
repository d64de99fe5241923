"""Which features are *shared*: held by two texts that are not copies or near-copies of each other.

A text's *source* is a number that it has in common with those. Near-copies are sought only within
a *scope*, such as one partition of a cluster, whose number is in the source's upper bits. So only
two sources of one scope prove anything.
"""

import numpy as np

from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._runtime.arrays import split_rows
from sknbon._runtime.jit import kernel
from sknbon._text.tokens import Tokens

SCOPE_SHIFT = 32

_UNSEEN = -1
_SHARED = -2
_VALUES_PER_CALL = 2**24  # so that Ctrl-C is answered soon
_TOKENS_AT_ONCE = 2**21


class Census:
    """Takes in rows of features, the rows of a scope together."""

    def __init__(self, n_features: int) -> None:
        self._last_sources = np.full(n_features, _UNSEEN, np.int64)

    @property
    def is_shared(self) -> np.ndarray:
        """Whether two sources have had each feature."""
        return self._last_sources == _SHARED

    def add_rows(self, offsets: np.ndarray, indices: np.ndarray, sources: np.ndarray) -> None:
        """Take in the arrays of a CSR matrix."""
        offsets = offsets.astype(np.int64, copy=False)
        for start, stop in split_rows(offsets, _VALUES_PER_CALL):
            _mark(offsets[start : stop + 1], indices, sources[start:stop], self._last_sources)

    def add_texts(
        self, vocabulary: NgramVocabulary, tokens: Tokens, sources: np.ndarray, n_jobs: int | None
    ) -> None:
        """Take in the n-grams and subwords of some texts."""
        for start, stop in split_rows(tokens.offsets, _TOKENS_AT_ONCE):
            counts = vocabulary.count(tokens.select(np.arange(start, stop)), n_jobs, bool)
            self.add_rows(counts.indptr, counts.indices, sources[start:stop])


@kernel("last_sources")
def _mark(
    offsets: np.ndarray, indices: np.ndarray, sources: np.ndarray, last_sources: np.ndarray
) -> None:
    """`last_sources` has for each feature the last source that held it, or one of two marks."""
    for row in range(len(sources)):
        source = sources[row]
        for k in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            feature = np.uint32(indices[k])
            last = last_sources[feature]
            is_second = (last != source) & (last >> SCOPE_SHIFT == source >> SCOPE_SHIFT)
            last_sources[feature] = _SHARED if is_second | (last == _SHARED) else source
