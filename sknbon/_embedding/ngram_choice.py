"""The n-gram parameters of a vectorizer, and the rule for ``min_df="auto"``."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from sknbon._bag.bags import count_texts
from sknbon._bag.documents import BaseDocuments
from sknbon._bag.selection import Lengths, Selection, check_limits
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._runtime.parameters import require


@dataclass(frozen=True)
class NgramChoice:
    """Which n-grams get a vector."""

    lengths: Lengths
    min_df: float | str
    max_df: float
    max_features: int | None
    long_text: float = math.inf  # texts of this many n-grams on average have "auto" be 2

    @classmethod
    def of(cls, vectorizer: Any) -> Self:
        """Check and gather the parameters."""
        min_df = vectorizer.min_df
        if isinstance(min_df, str):
            require(min_df == "auto", "min_df", min_df, "'auto', a number of texts or a share")
        check_limits(1 if min_df == "auto" else min_df, vectorizer.max_df, vectorizer.max_features)
        return cls(Lengths.of(vectorizer), min_df, vectorizer.max_df, vectorizer.max_features)

    def in_texts(self, documents: BaseDocuments) -> tuple[NgramVocabulary, int]:
        """Return the chosen n-grams, and the resolved `min_df`."""
        n_lengths = self.lengths.words[1] - self.lengths.words[0] + 1
        selection = self._resolve(len(documents), documents.n_tokens * n_lengths)
        return documents.learn_to_count(self.lengths, selection), selection.min_df

    def in_counts(self, counts: sparse.csr_array) -> tuple[np.ndarray, int]:
        """Return the chosen columns, and the resolved `min_df`."""
        selection = self._resolve(counts.shape[0], counts.nnz)
        totals = np.bincount(counts.indices, abs(counts.data), counts.shape[1])
        return selection.choose(count_texts(counts), totals), selection.min_df

    def _resolve(self, n_texts: int, n_occurrences: int) -> Selection:
        min_df = self.min_df
        if min_df == "auto":
            # The n-grams of one text alone help a small corpus, and swamp a large one.
            is_large = n_occurrences >= min(1_000_000, self.long_text * n_texts)
            min_df = 2 if n_texts >= 100 and is_large else 1
        return Selection.resolve(min_df, self.max_df, self.max_features, n_texts)
