"""LinearModel: the fitted state of the linear members, folded into one table."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from sknbon._bag.terms import Terms
from sknbon._frames.records import Records, RowTerms
from sknbon._linear.featurizer import Featurizer, cut_rows
from sknbon._linear.terms import find_terms
from sknbon._linear.views import PLAIN, VIEWS
from sknbon._linear.weights import Weights
from sknbon._runtime.estimator import damaged, require_array
from sknbon._runtime.packing import round_to_int8
from sknbon._runtime.sparse import make_csr
from sknbon._runtime.threads import thread_map
from sknbon._text.tokens import UNKNOWN, Tokens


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
        fields, weights = self.featurizer.read(records).values(), self._weights
        scores = np.zeros((len(records), self.n_outputs), np.float32)

        def add_run(run: tuple[int, int]) -> None:
            for texts in fields:
                scores[slice(*run)] += weights.multiply(*texts.weigh(*run))

        thread_map(add_run, cut_rows(records), records.fields[0].n_jobs)
        return sum(self._score_columns(records), scores)

    @functools.cached_property
    def _weights(self) -> Weights:
        return Weights(self.table)

    def _score_columns(self, records: Records) -> Iterator[np.ndarray]:
        for features, own in self.featurizer.columns(records):
            yield (features @ self.table[own]).toarray()

    def knows(self, tokens: Tokens, field: int) -> np.ndarray:
        """Tell which tokens are in its vocabulary, or start an n-gram, or have a subword."""
        is_known = np.zeros(len(tokens.ids), bool)
        if field not in self.featurizer.fields:
            return is_known
        if vocabulary := self.featurizer.vocabularies.get(field):
            is_known = tokens.ids_in(vocabulary.word_ids) != UNKNOWN
        texts = self.featurizer.read_field(tokens, field)
        views = (name for name in texts.features.ngram_lengths if VIEWS[name] is PLAIN)
        for own in texts.locate_subwords(), *map(texts.locate_ngrams, views):
            is_known[tokens.offsets[own.rows] + own.starts] = True
        return is_known

    def terms(self, records: Records, outputs: np.ndarray) -> list[RowTerms]:
        """Share out one score of each row among its word n-grams, whatever the view."""
        found = [RowTerms([Terms({}) for _ in records.fields], {}) for _ in outputs]
        for field, texts in self.featurizer.read(records).items():
            products = self._products(*texts.weigh(0, len(records)), outputs)
            for row, start, stop, term in find_terms(texts, products):
                found[row].fields[field].features[(start, stop),] = term
        for column, scores in enumerate(self._score_columns(records)):
            for row, output in enumerate(outputs):
                found[row].wholes[column] = float(scores[row, output])
        return found

    def _products(
        self, values: np.ndarray, indices: np.ndarray, offsets: np.ndarray, outputs: np.ndarray
    ) -> sparse.csr_array:
        """Return CSR rows of features times their weights, for one output of each row."""
        if len(values):
            values *= self.table[indices, outputs.repeat(np.diff(offsets))]
        return make_csr(values, indices, offsets, self.featurizer.n_features).sorted_indices()

    def plus(self, other: Self) -> Self:
        """Return the sum with a model of other views, and of no column but the texts."""
        assert not len(other.featurizer.column_scales)
        parts = [
            (block, model.table[first : first + len(block.idf)])
            for model in (self, other)
            for block, first in zip(model.featurizer.blocks, model.featurizer.firsts, strict=False)
        ]
        blocks, tables = zip(*sorted(parts, key=lambda part: part[0].field), strict=True)
        table = sparse.vstack([*tables, self.table[self.featurizer.firsts[-1] :]], format="csr")
        return type(self)(Featurizer(list(blocks), self.featurizer.column_scales), table)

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
