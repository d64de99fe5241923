"""LinearModel: the fitted state of the linear members, folded into one table."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from sknbon._bag.documents import Documents
from sknbon._bag.terms import Terms
from sknbon._frames.records import Records, RowTerms
from sknbon._linear.blocks import Block
from sknbon._linear.feature_kernels import add_scores
from sknbon._linear.featurizer import Featurizer
from sknbon._linear.terms import find_terms
from sknbon._runtime.estimator import damaged, require_array
from sknbon._runtime.packing import round_to_int8
from sknbon._runtime.sparse import make_csr
from sknbon._runtime.threads import thread_map

_TOKENS_FOR_THREADS = 2000


@dataclass(frozen=True)
class LinearModel:
    """A score is the product of a text's features with a column of `table`."""

    kind: ClassVar = "linear"

    featurizer: Featurizer
    table: sparse.csr_array  # (n_features, n_outputs)

    @property
    def n_outputs(self) -> int:
        """The number of scores for a text."""
        return int(self.table.shape[1])

    def score(self, records: Records) -> np.ndarray:
        """Return the (n_rows, n_outputs) scores."""
        is_large = sum(field.n_tokens for field in records.fields) > _TOKENS_FOR_THREADS
        scores = thread_map(
            lambda part: self._score_block(records.fields[part[0].field], *part),
            zip(self.featurizer.blocks, self.featurizer.firsts, strict=False),
            records.fields[0].n_jobs if is_large else 1,
        )
        return functools.reduce(np.add, [*scores, *self._score_columns(records)])

    def _score_columns(self, records: Records) -> Iterator[np.ndarray]:
        for features, own in self.featurizer.columns(records):
            yield (features @ self.table[own]).toarray()

    def _score_block(self, texts: Documents, block: Block, first: int) -> np.ndarray:
        scores = np.zeros((len(texts), self.n_outputs), np.float32)
        weights: Any = self.table.data, self.table.indices, self.table.indptr[first:]
        block.map_values(lambda run, *rows: add_scores(*rows, *weights, scores[run]), texts)  # type: ignore[call-arg]
        return scores

    def knows(self, words: list[str], field: int) -> np.ndarray:
        """Tell which words it has features for."""
        vocabulary = self.featurizer.vocabularies.get(field)
        return np.zeros(len(words), bool) if vocabulary is None else vocabulary.knows(words)

    def terms(self, records: Records, outputs: np.ndarray) -> list[RowTerms]:
        """Share out one score of each row among its word n-grams, whatever the view."""
        found = [RowTerms([Terms({}) for _ in records.fields], {}) for _ in outputs]
        for block, first in zip(self.featurizer.blocks, self.featurizer.firsts, strict=False):
            texts = records.fields[block.field]
            for row, start, stop, term in find_terms(block, texts, self.table, first, outputs):
                own, places = found[row].fields[block.field].features, ((start, stop),)
                own[places] = own.get(places, 0.0) + term
        for column, scores in enumerate(self._score_columns(records)):
            for row, output in enumerate(outputs):
                found[row].wholes[column] = float(scores[row, output])
        return found

    def prune(self, max_features: int) -> Self:
        """Return the model of the n-grams and subwords that move the scores most."""
        if (n_text := self.featurizer.firsts[-1]) <= max_features:
            return self
        energy = np.concatenate([block.energy for block in self.featurizer.blocks])
        strengths = self.table[:n_text].power(2).sum(axis=1) * energy
        is_kept = np.zeros(n_text, bool)
        is_kept[np.argsort(-strengths, kind="stable")[:max_features]] = True
        featurizer, factors = self.featurizer.select(is_kept)
        kept = sparse.diags_array(factors) @ self.table[np.flatnonzero(is_kept)]
        table = sparse.vstack([kept, self.table[n_text:]], format="csr", dtype=np.float32)
        table.sort_indices()
        return type(self)(featurizer, table)

    def for_int8(self) -> Self:
        """Return the model without the weights that int8 would round to 0."""
        table = self.table.copy()
        table.data[round_to_int8(table.data)[0] == 0] = 0
        table.eliminate_zeros()
        return type(self)(self.featurizer, table)

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return self.featurizer.to_arrays() | {
            "weights": self.table.data,
            "outputs": self.table.indices,
            "offsets": self.table.indptr,
            "n_outputs": self.n_outputs,
        }

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form, unless it would lead a kernel out of bounds."""
        featurizer = Featurizer.from_arrays(saved)
        weights, outputs, offsets = saved["weights"], saved["outputs"], saved["offsets"]
        require_array("the table's offsets", offsets, (featurizer.n_features + 1,))
        require_array("the table's weights", weights, (offsets[-1],), [np.float32])
        require_array("the table's outputs", outputs, (offsets[-1],))
        is_inside = 0 <= outputs.min(initial=0) <= outputs.max(initial=0) < saved["n_outputs"]
        if offsets[0] != 0 or (offsets[:-1] > offsets[1:]).any() or not is_inside:
            raise damaged("its table of weights is malformed")
        return cls(featurizer, make_csr(weights, outputs, offsets, saved["n_outputs"]))
