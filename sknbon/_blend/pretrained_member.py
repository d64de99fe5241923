"""The member that reads pretrained vectors: an encoder's, or those in a column of a frame."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from sknbon._blend.dense import DenseMember, DenseModel
from sknbon._blend.members import Scorer, Task, register
from sknbon._frames.records import Records, RowTerms
from sknbon._runtime.estimator import require_array
from sknbon._runtime.progress import Advance
from sknbon._text.characters import is_punctuation

ENCODER = "(encoder)"  # the name of its term in an explanation


@register
@dataclass(frozen=True)
class PretrainedModel(DenseModel):
    """A head on vectors less their `mean`."""

    kind: ClassVar = "pretrained"

    mean: np.ndarray
    column: int | None  # among those of vectors; None for the encoder

    def embed(self, records: Records) -> np.ndarray:
        vectors = vectors_of(records, self.column)
        if vectors is None:  # the texts are blank
            return np.zeros((len(records), len(self.mean)), np.float32)
        return vectors - self.mean

    def knows(self, words: list[str], field: int) -> np.ndarray:
        """Tell which words an encoder can make anything of."""
        return np.array([self.column is None and not is_punctuation(own) for own in words], bool)

    def terms(self, records: Records, outputs: np.ndarray) -> list[RowTerms]:
        """Return one score of each row as a whole."""
        source = ENCODER if self.column is None else len(records.columns) + self.column
        terms = (self.embed(records) * self.coefficients.T[outputs]).sum(axis=1, dtype=np.float64)
        return [RowTerms([], {source: term}) for term in terms.tolist()]

    def prune(self, max_features: int) -> Self:
        """Return the model, which has no n-grams."""
        return self

    def to_arrays(self) -> dict[str, Any]:
        """Return the saved form."""
        return {"weights": self.coefficients, "mean": self.mean, "column": self.column}

    @classmethod
    def from_arrays(cls, saved: dict[str, Any]) -> Self:
        """Open the saved form."""
        require_array("a head's weights", saved["weights"], (np.size(saved["mean"]), None))
        return cls(saved["weights"], saved["mean"], saved["column"])


class PretrainedMember(DenseMember):
    """Heads at a low and a high cost, and the class means. Guessed labels get only one of them."""

    effort = 0.5

    def __init__(self, task: Task, column: int | None) -> None:
        self._column, self.has_means = column, task.targets.is_exclusive
        self.costs, self.shares = (0.3, 3.0), (1.0, 0.5)
        if task.fold_targets:
            self.costs, self.shares = ((), ()) if self.has_means else ((0.1,), (1.0,))
        self.shares += (2.0 if task.fold_targets else 1.5,) * self.has_means
        super().__init__(task)

    def _embed(self, advance: Advance) -> np.ndarray:
        vectors = vectors_of(self._task.records, self._column)
        assert vectors is not None
        self._mean = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        centred = vectors - self._mean
        squares = np.einsum("ij,ij->", centred, centred, dtype=np.float64)
        self._length = np.float32((squares / len(centred)) ** 0.5 or 1)
        centred /= self._length
        return centred

    def _scorer(self, coefficients: np.ndarray) -> Scorer:
        return PretrainedModel(coefficients / self._length, self._mean, self._column)


def vectors_of(records: Records, column: int | None) -> np.ndarray | None:
    """Return the vectors in a column, or the encoder's."""
    return records.encoded if column is None else records.vectors[column]
