"""The member that learns from unlabeled texts: a linear model of a small TGNR's vectors."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from sknbon._bag.records import Records
from sknbon._bag.table import Table
from sknbon._bag.terms import Terms
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._blend.members import Member, Scorer, Task
from sknbon._embedding.embedding import Embedding
from sknbon._embedding.tgnr import TGNRVectorizer
from sknbon._linear.training import Kind, LinearTraining
from sknbon._runtime.estimator import require_array
from sknbon._runtime.progress import Advance, watch_epochs
from sknbon._supervised.splits import Fold
from sknbon._supervised.targets import NumberTargets


@dataclass(frozen=True)
class VectorModel:
    """A score is the product of a text's vector with a column of `coefficients`."""

    vocabulary: NgramVocabulary
    embedding: Embedding
    coefficients: np.ndarray  # (n_components, n_outputs)

    @property
    def n_outputs(self) -> int:
        """The number of scores for a text."""
        return self.coefficients.shape[1]

    def score(self, records: Records) -> np.ndarray:
        """Return the (n_rows, n_outputs) scores."""
        embedding = dataclasses.replace(self.embedding, n_jobs=records.joined.n_jobs)
        vectors = embedding.embed(records.joined.count(self.vocabulary))
        return sparse.csr_array(vectors) @ self.coefficients  # BLAS's sums depend on the batch

    def terms(self, record: Records, output: int) -> list[Terms]:
        """Share out one row's score among the n-grams of each field."""
        text, slopes = record.joined, self.coefficients[:, output]
        own, shift = self.embedding.pull_back(text.count(self.vocabulary), slopes)
        return record.split_terms(Terms.of_ngrams(self.vocabulary, text.tokens, own, shift))

    def prune(self, max_features: int) -> Self:
        """Return the model of the n-grams whose weighted vectors are longest."""
        rows, table = self.embedding.compress(np.int8, max_features)
        embedding = self.embedding.with_rows(rows, table)
        return type(self)(self.vocabulary.select(rows), embedding, self.coefficients)

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {
            "vocabulary": self.vocabulary.to_arrays(),
            "vectors": self.embedding.table.values,
            "scales": self.embedding.table.scales,
            "ngram_weights": self.embedding.weights,
            "mean": self.embedding.mean,
            "coefficients": self.coefficients,
        }

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        vocabulary = NgramVocabulary.from_arrays(saved["vocabulary"])
        table = Table(saved["vectors"], saved["scales"])
        embedding = Embedding(table, saved["ngram_weights"], saved["mean"], True, 1).check(
            len(vocabulary)
        )
        require_array("the coefficients", saved["coefficients"], (table.values.shape[1], None))
        return cls(vocabulary, embedding, saved["coefficients"])


class VectorMember(Member):
    """The vectors of `vectorizer`, which is fitted once, under a linear model for each fold."""

    shares = (0.5,)
    effort = 4.0
    n_free_folds = 4

    def __init__(self, task: Task, vectorizer: TGNRVectorizer) -> None:
        self._task, self._vectorizer = task, vectorizer

    def validate(self, folds: list[Fold], advance: Advance) -> np.ndarray:
        _, targets, _, unlabeled, generator = self._task
        documents, tgnr = self._task.documents, self._vectorizer
        with watch_epochs(lambda loss: advance(1 / tgnr.n_epochs_)):
            vectors = np.asarray(tgnr.fit_transform(documents, targets.labels, None, unlabeled))
        kind = Kind(0.3 if isinstance(targets, NumberTargets) else 1.0)
        features, ones = [sparse.csr_array(vectors)], np.ones(len(vectors))
        self._training = LinearTraining(
            features, np.ones(vectors.shape[1]), targets, ones, [kind], generator, documents.n_jobs
        )
        return self._training.validate(folds, lambda fraction: None)

    def finish(self, weights: np.ndarray, advance: Advance) -> tuple[Scorer, np.ndarray]:
        table, intercept = self._training.finish(weights, advance)
        small = self._vectorizer.compress("int8")
        return VectorModel(small.vocabulary_, Embedding.of(small), table.toarray()), intercept
