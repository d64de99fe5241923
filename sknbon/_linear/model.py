"""LinearModel: the fitted state of the linear members, folded into one table."""

import functools
import itertools
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from sknbon._bag.documents import Documents
from sknbon._bag.terms import Place, Terms
from sknbon._linear.feature_kernels import add_scores
from sknbon._linear.features import Block
from sknbon._linear.views import place_of_words, view
from sknbon._runtime.estimator import damaged, require_array
from sknbon._runtime.sparse import make_csr
from sknbon._runtime.threads import thread_map

_TOKENS_FOR_THREADS = 2000


@dataclass(frozen=True)
class LinearModel:
    """A score is the product of a text's features with a column of `table`."""

    blocks: list[Block]
    table: sparse.csr_array  # (n_features, n_outputs), with the blocks' features in turn

    @property
    def n_outputs(self) -> int:
        """The number of scores for a text."""
        return int(self.table.shape[1])

    def score(self, documents: Documents) -> np.ndarray:
        """Return the (n_texts, n_outputs) scores."""
        firsts = itertools.accumulate((len(block.idf) for block in self.blocks), initial=0)
        n_jobs = documents.n_jobs if documents.n_tokens > _TOKENS_FOR_THREADS else 1
        parts = zip(self.blocks, firsts, strict=False)
        scores = thread_map(lambda part: self._score_block(documents, *part), parts, n_jobs)
        return functools.reduce(np.add, scores)

    def _score_block(self, documents: Documents, block: Block, first: int) -> np.ndarray:
        scores = np.zeros((len(documents), self.n_outputs), np.float32)
        weights = self.table.data, self.table.indices, self.table.indptr[first:]

        def add(run: slice, counts: np.ndarray, indices: np.ndarray, offsets: np.ndarray) -> None:
            values = block.weigh(counts, indices, offsets)
            add_scores(values, indices, offsets, *weights, scores[run])

        block.vocabulary.map_counts(add, view(documents.tokens, block.view), documents.n_jobs)
        return scores

    def terms(self, text: Documents, output: int) -> Terms:
        """Share out one text's score among its word n-grams, whatever the view."""
        by_place: dict[Place, float] = defaultdict(float)
        first = 0
        for block in self.blocks:
            tokens = view(text.tokens, block.view)
            row = block.vocabulary.count(tokens, 1, np.uint32)
            weights = self.table[first + row.indices][:, [output]].toarray()[:, 0]
            own = np.zeros(len(block.idf))
            own[row.indices] = block.weigh(row.data, row.indices, row.indptr) * weights
            for places, term in Terms.of_ngrams(block.vocabulary, tokens, own).features.items():
                for place in places:
                    by_place[place_of_words(place, block.view, text.n_tokens)] += term / len(places)
            first += len(block.idf)
        features: dict[tuple[Place, ...], float] = {(own,): term for own, term in by_place.items()}
        return Terms(features).by_ngram(text.tokens)

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {
            "blocks": [block.to_arrays() for block in self.blocks],
            "weights": self.table.data,
            "outputs": self.table.indices,
            "offsets": self.table.indptr,
            "n_outputs": self.n_outputs,
        }

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form, unless it would lead a kernel out of bounds."""
        blocks = list(map(Block.from_arrays, saved["blocks"]))
        weights, outputs, offsets = saved["weights"], saved["outputs"], saved["offsets"]
        require_array("the table's offsets", offsets, (sum(len(b.idf) for b in blocks) + 1,))
        require_array("the table's weights", weights, (offsets[-1],), [np.float32])
        require_array("the table's outputs", outputs, (offsets[-1],))
        is_inside = 0 <= outputs.min(initial=0) <= outputs.max(initial=0) < saved["n_outputs"]
        if offsets[0] != 0 or (offsets[:-1] > offsets[1:]).any() or not is_inside:
            raise damaged("its table of weights is malformed")
        return cls(blocks, make_csr(weights, outputs, offsets, saved["n_outputs"]))
