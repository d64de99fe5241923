"""LinearModel: the fitted state of the linear members, folded into one table."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from sknbon._bag.documents import Documents
from sknbon._bag.records import Records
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
    # (n_features, n_outputs): the blocks' features in turn, then those of any other columns
    table: sparse.csr_array

    @property
    def n_outputs(self) -> int:
        """The number of scores for a text."""
        return int(self.table.shape[1])

    @functools.cached_property
    def firsts(self) -> list[int]:
        """The first row of each block in the table, and then that of the other columns."""
        return list(itertools.accumulate((len(block.idf) for block in self.blocks), initial=0))

    def score(self, records: Records) -> np.ndarray:
        """Return the (n_rows, n_outputs) scores."""
        is_large = sum(field.n_tokens for field in records.fields) > _TOKENS_FOR_THREADS
        scores = thread_map(
            lambda part: self._score_block(records.fields[part[0].field], *part),
            zip(self.blocks, self.firsts, strict=False),
            records.fields[0].n_jobs if is_large else 1,
        )
        return functools.reduce(np.add, [*scores, *self.score_columns(records)])

    def score_columns(self, records: Records) -> Iterator[np.ndarray]:
        """Yield what each column that is not text adds to the scores."""
        first = self.firsts[-1]
        for column in records.columns:
            yield (column @ self.table[first : first + column.shape[1]]).toarray()
            first += column.shape[1]

    def _score_block(self, documents: Documents, block: Block, first: int) -> np.ndarray:
        scores = np.zeros((len(documents), self.n_outputs), np.float32)
        weights = self.table.data, self.table.indices, self.table.indptr[first:]

        def add(run: slice, counts: np.ndarray, indices: np.ndarray, offsets: np.ndarray) -> None:
            values = block.weigh(counts, indices, offsets)
            add_scores(values, indices, offsets, *weights, scores[run])

        block.vocabulary.map_counts(add, view(documents.tokens, block.view), documents.n_jobs)
        return scores

    def terms(self, record: Records, output: int) -> list[Terms]:
        """Share out what each field of one row adds among its word n-grams, whatever the view."""
        by_place: list[dict[tuple[Place, ...], float]] = [defaultdict(float) for _ in record.fields]
        for block, first in zip(self.blocks, self.firsts, strict=False):
            text = record.fields[block.field]
            tokens = view(text.tokens, block.view)
            row = block.vocabulary.count(tokens, 1, np.uint32)
            weights = self.table[first + row.indices][:, [output]].toarray()[:, 0]
            own = np.zeros(len(block.idf))
            own[row.indices] = block.weigh(row.data, row.indices, row.indptr) * weights
            for places, term in Terms.of_ngrams(block.vocabulary, tokens, own).features.items():
                for place in places:
                    words = place_of_words(place, block.view, text.n_tokens)
                    by_place[block.field][words,] += term / len(places)
        return list(map(Terms, by_place))

    def prune(self, max_features: int) -> Self:
        """Return the model of the n-grams and subwords that move the scores most."""
        if (n_text := self.firsts[-1]) <= max_features:
            return self
        energy = np.concatenate([block.energy for block in self.blocks])
        strengths = self.table[:n_text].power(2).sum(axis=1) * energy
        is_kept = np.zeros(n_text, bool)
        is_kept[np.argsort(-strengths, kind="stable")[:max_features]] = True
        blocks, tables = [], []
        for block, (first, stop) in zip(self.blocks, itertools.pairwise(self.firsts), strict=True):
            if len(columns := np.flatnonzero(is_kept[first:stop])):
                block, factors = block.select(columns)
                blocks.append(block)
                tables.append(sparse.diags_array(factors) @ self.table[first + columns])
        table = sparse.vstack([*tables, self.table[n_text:]], format="csr", dtype=np.float32)
        table.sort_indices()
        return type(self)(blocks, table)

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {
            "blocks": [block.to_arrays() for block in self.blocks],
            "weights": self.table.data,
            "outputs": self.table.indices,
            "offsets": self.table.indptr,
            "n_outputs": self.n_outputs,
            "n_column_features": self.table.shape[0] - self.firsts[-1],
        }

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form, unless it would lead a kernel out of bounds."""
        blocks = list(map(Block.from_arrays, saved["blocks"]))
        weights, outputs, offsets = saved["weights"], saved["outputs"], saved["offsets"]
        n_features = sum(len(block.idf) for block in blocks) + saved["n_column_features"]
        require_array("the table's offsets", offsets, (n_features + 1,))
        require_array("the table's weights", weights, (offsets[-1],), [np.float32])
        require_array("the table's outputs", outputs, (offsets[-1],))
        is_inside = 0 <= outputs.min(initial=0) <= outputs.max(initial=0) < saved["n_outputs"]
        is_inside &= saved["n_column_features"] >= 0
        if offsets[0] != 0 or (offsets[:-1] > offsets[1:]).any() or not is_inside:
            raise damaged("its table of weights is malformed")
        return cls(blocks, make_csr(weights, outputs, offsets, saved["n_outputs"]))
