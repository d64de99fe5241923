"""A linear head on dense vectors, whatever their source."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sknbon._blend.members import Member, Scorer, Task
from sknbon._frames.records import Records
from sknbon._linear.jobs import Kind
from sknbon._linear.training import LinearTraining
from sknbon._runtime.progress import Advance
from sknbon._supervised.splits import Fold
from sknbon._supervised.targets import NumberTargets


@dataclass(frozen=True)
class DenseModel(ABC):
    """A score is the product of a row's vector with a column of `coefficients`."""

    coefficients: np.ndarray  # (n_components, n_outputs)

    @abstractmethod
    def embed(self, records: Records) -> np.ndarray:
        """Return the float32 vector of each row."""

    @property
    def n_outputs(self) -> int:
        """The number of scores for a text."""
        return self.coefficients.shape[1]

    def score(self, records: Records) -> np.ndarray:
        """Return the (n_rows, n_outputs) scores. BLAS's sums would depend on the batch."""
        return sparse.csr_array(self.embed(records)) @ self.coefficients


class DenseMember(Member):
    """Vectors that are made once, under a linear model for each fold."""

    shares = (0.5,)
    n_free_folds = 4

    def __init__(self, task: Task) -> None:
        self._task = task

    @abstractmethod
    def _embed(self, advance: Advance) -> np.ndarray:
        """Return the float32 vector of each training row."""

    @abstractmethod
    def _scorer(self, coefficients: np.ndarray) -> Scorer:
        """Return the fitted state, given that of the head."""

    def validate(self, folds: list[Fold], advance: Advance) -> np.ndarray:
        task, vectors = self._task, self._embed(advance)
        kind = Kind(0.3 if isinstance(task.targets, NumberTargets) else 1.0)
        settings = np.ones(len(vectors)), [kind], task.generator, task.documents.n_jobs
        features = [sparse.csr_array(vectors)]
        self._training = LinearTraining(features, np.ones(0), task.targets, *settings)
        return self._training.validate(folds, lambda fraction: None)

    def finish(self, weights: np.ndarray, advance: Advance) -> tuple[Scorer, np.ndarray]:
        table, intercept = self._training.finish(weights, advance)
        return self._scorer(table.toarray()), intercept
