"""Embedding: the fitted state of a vectorizer."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from sknbon._bag.table import Table
from sknbon._embedding.centring import center_rows, normalize_rows
from sknbon._runtime.estimator import require_array


@dataclass(frozen=True)
class Embedding:
    """A text's vector is the weighted sum of its n-grams' rows, normalised and centred."""

    table: Table
    weights: np.ndarray | None
    mean: np.ndarray | None
    is_normalized: bool
    n_jobs: int | None

    @classmethod
    def of(cls, vectorizer: Any) -> Self:
        """Gather the attributes of a fitted vectorizer, once they are seen to fit each other."""
        has_names = hasattr(vectorizer, "vocabulary_")
        n_rows = len(vectorizer.vocabulary_ if has_names else vectorizer.columns_)
        table = Table(vectorizer.ngram_vectors_, vectorizer.ngram_scales_)
        arrays = table, vectorizer.ngram_weights_, vectorizer.mean_
        return cls(*arrays, bool(vectorizer.norm), vectorizer.n_jobs).check(n_rows)

    def check(self, n_rows: int) -> Self:
        """Return the embedding, if its arrays fit each other and this number of n-grams."""
        self.table.check(n_rows)
        if self.weights is not None:
            require_array("ngram_weights_", self.weights, (n_rows,))
        if self.mean is not None:
            require_array("mean_", self.mean, self.table.values.shape[1:])
        return self

    def embed(self, counts: sparse.csr_array) -> np.ndarray:
        """Return the vector of each row of counts."""
        return self.center(self.sum(counts))

    def sum(self, counts: sparse.csr_array) -> np.ndarray:
        """Return the vectors as they are before centring."""
        return self.normalize(self.table.sum_rows(counts, self.weights, self.n_jobs))

    def normalize(self, vectors: np.ndarray) -> np.ndarray:
        """Scale plain sums as `sum` does, in place."""
        if not np.isfinite(vectors).all():
            raise ValueError(
                "A text vector overflows float32. Lower learning_rate, or scale the counts down."
            )
        if self.is_normalized:
            normalize_rows(vectors)
        return vectors

    def center(self, vectors: np.ndarray) -> np.ndarray:
        """Finish the result of `sum`, in place."""
        if self.mean is not None:
            center_rows(vectors, self.mean)
            if self.is_normalized:
                normalize_rows(vectors)
        return vectors

    def compress(self, dtype: Any, max_features: int | None) -> tuple[np.ndarray, Table]:
        """Return the rows whose weighted vectors are longest, and a table of them in `dtype`."""
        rows = np.arange(len(self.table.values))
        if max_features is not None and max_features < len(rows):
            lengths = self.table.lengths() * (1 if self.weights is None else self.weights)
            rows = np.sort(np.argsort(-lengths, kind="stable")[:max_features])
        return rows, self.table.compress(rows, dtype)

    def with_rows(self, rows: np.ndarray, table: Table) -> Self:
        """Return the embedding of only these rows, with `table` for them."""
        weights = None if self.weights is None else self.weights[rows]
        mean = None if self.mean is None else np.array(self.mean)  # it may be in a file
        return replace(self, table=table, weights=weights, mean=mean)

    def pull_back(self, counts: sparse.csr_array, slopes: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the slope of each of one text's counts, given those of its vector.

        The second result is what centring adds to the score.
        """
        own = np.zeros(counts.shape[1])
        [vector] = self.table.sum_rows(counts, self.weights, 1).astype(np.float64)
        if not vector.any():  # it is neither scaled nor centred
            return own, 0.0
        scale, shift = 1 / np.linalg.norm(vector) if self.is_normalized else 1.0, 0.0
        if self.mean is not None:
            centred = (scale * vector).astype(np.float32) - self.mean
            second = 1 / np.linalg.norm(centred) if self.is_normalized and centred.any() else 1.0
            scale, shift = scale * second, -second * (self.mean @ slopes)
        for run in self.table.runs(counts.nnz):
            columns = counts.indices[run]
            own[columns] = scale * (self.table.rows(columns) @ slopes)
        return own if self.weights is None else own * self.weights, float(shift)
