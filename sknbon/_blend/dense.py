"""Linear heads on dense vectors, whatever their source."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from scipy import sparse

from sknbon._blend.folds import is_wide
from sknbon._blend.members import Member, Scorer, Task
from sknbon._frames.records import Records
from sknbon._linear.features import Features
from sknbon._linear.jobs import Kind
from sknbon._linear.shards import Shards
from sknbon._linear.training import LinearTraining
from sknbon._runtime.progress import Advance
from sknbon._runtime.sparse import as_full_csr
from sknbon._supervised.splits import Fold
from sknbon._supervised.targets import NumberTargets, Targets

_LEAST_SPREAD = 1e-4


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
        return as_full_csr(self.embed(records)) @ self.coefficients


class DenseMember(Member):
    """Vectors that are made once, under an SVM or a ridge regression for each of `costs`.

    With `has_means`, one more model scores a class by its mean vector. With very many classes, it
    is the only one.
    """

    shares: tuple[float, ...] = (0.5,)
    costs: tuple[float, ...] = (1.0,)
    has_means = False

    def __init__(self, task: Task) -> None:
        self._task, self._vectors = task, cast(Any, None)
        if is_wide(task.targets):
            self.costs, self.has_means, self.shares = (), True, (sum(self.shares),)

    @abstractmethod
    def _embed(self, advance: Advance) -> np.ndarray:
        """Return the float32 vector of each training row. They are about 1 long."""

    @abstractmethod
    def _scorer(self, coefficients: np.ndarray) -> Scorer:
        """Return the fitted state, given that of the head."""

    def validate(self, folds: list[Fold], advance: Advance) -> np.ndarray:
        task, scores = self._task, list[np.ndarray]()
        self._vectors = self._embed(advance)
        if self.costs:
            kinds = [
                Kind(own * (0.3 if isinstance(task.targets, NumberTargets) else 1))
                for own in self.costs
            ]
            settings = np.ones(len(task.records)), kinds, task.generator
            features = Shards.of(Features.of(as_full_csr(self._vectors)), task.documents.n_jobs)
            self._training = LinearTraining(features, np.ones(0), task.targets, *settings)
            scores.extend(
                self._training.validate(
                    list(map(task.lesson, range(len(folds)), folds)), lambda fraction: None
                )
            )
        if self.has_means:
            by_fold = (self.hold_out(i, own, advance)(own.held_out) for i, own in enumerate(folds))
            scores.append(np.concatenate(list(by_fold)))
        return np.array(scores, np.float32)

    def hold_out(
        self, number: int, fold: Fold, advance: Advance
    ) -> Callable[[np.ndarray], np.ndarray]:
        vectors = self._vectors = self._embed(advance) if self._vectors is None else self._vectors
        (known, _), targets = self._task.lesson(number, fold)
        coefficients, intercept = fit_means(vectors, targets, known)
        return lambda rows: as_full_csr(vectors[rows]) @ coefficients + intercept

    def finish(self, weights: np.ndarray, advance: Advance) -> tuple[Scorer, np.ndarray]:
        heads, targets = [], self._task.targets
        if (own := weights[: len(self.costs)]).any():
            table, intercept = self._training.finish(own, advance)
            heads.append((table.toarray(), intercept))
        if self.has_means:
            means = fit_means(self._vectors, targets, np.arange(len(self._vectors)))
            heads.append((weights[-1] * means[0], weights[-1] * means[1]))
        coefficients, intercept = np.sum([a for a, _ in heads], 0), np.sum([b for _, b in heads], 0)
        return self._scorer(coefficients.astype(np.float32)), intercept


def fit_means(
    vectors: np.ndarray, targets: Targets, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients and the intercept under which the nearest class mean wins.

    It has no weight to fit to noise, so it is the best head for very few or guessed labels.
    """
    memberships = targets.labels.known_only(rows).memberships().astype(np.float32)
    masses = memberships.sum(axis=1)
    means = (sparse.diags_array(1 / np.where(masses, masses, 1)) @ memberships @ vectors).T
    squares = np.einsum("dc,dc->c", means, means)
    unit = max(np.average(squares, weights=masses + 1e-9), _LEAST_SPREAD) ** 0.5
    coefficients, intercept = (
        np.ascontiguousarray(means / unit, np.float32),
        np.where(masses, -squares / unit / 2, -unit),
    )
    if targets.labels.is_binary:
        return np.diff(coefficients) / 2, np.diff(intercept) / 2
    return coefficients, intercept
