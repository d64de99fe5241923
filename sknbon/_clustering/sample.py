"""Sample: the distinct texts that clusters are learnt from, so that any pile takes bounded work."""

from typing import NamedTuple, Self

import numpy as np

from sknbon._bag.sharing import Census
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._blend.survey import find_copies
from sknbon._frames.records import Records
from sknbon._supervised.copies import first_copies

MOST_TEXTS = 20_000


class Sample(NamedTuple):
    """The texts are in random order, and none is empty."""

    records: Records
    rows: np.ndarray  # their positions in the pile
    n_copies: np.ndarray  # of each, among the rows that were drawn
    sources: np.ndarray

    @classmethod
    def draw(cls, records: Records, digests: np.ndarray, generator: np.random.Generator) -> Self:
        """Draw rows until enough are distinct, so that a much repeated text is not missed."""
        drawn = generator.permutation(np.flatnonzero(np.diff(records.joined.tokens.offsets)))
        firsts = first_copies(digests[drawn])
        n_distinct = np.cumsum(firsts == np.arange(len(drawn)))
        places, n_copies = np.unique(firsts[n_distinct <= MOST_TEXTS], return_counts=True)
        chosen = records.select(drawn[places])
        return cls(chosen, drawn[places], n_copies, find_copies(chosen).sources)

    def find_shared(self, vocabulary: NgramVocabulary) -> np.ndarray:
        """Tell which features two sources have."""
        counts = self.records.joined.count(vocabulary)
        census = Census(len(vocabulary))
        census.add_rows(counts.indptr, counts.indices, self.sources)
        return census.is_shared
