"""Solve many linear problems on the same features: classes, folds, priors and costs.

Problem c has a weight w_f for each feature, of prior variance v_f, and minimises::

    sum(w_f ** 2 / v_f) / 2 + sum(cost_i * loss(w @ x_i, target_i))

The loss is the squared error; or in a hinge problem, for targets of -1 and 1, the squared hinge.
With all variances at 1, those are the objectives of ``LinearSVC`` and of ``Ridge``.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sknbon._linear.solver_kernels import (
    add_duals,
    add_presence,
    descend,
    sum_rows,
    turn_presence_into_variances,
)
from sknbon._runtime.arrays import padded_zeros, pieces_of
from sknbon._runtime.simd import HALF

COLUMNS = HALF  # problems that are solved together

_VALUES_PER_CALL = 2**24  # so that Ctrl-C is answered soon
_MOST_EPOCHS = 60


class Problem(NamedTuple):
    """One column. Each array has a number for each text."""

    targets: np.ndarray
    costs: np.ndarray  # 0 leaves a text out
    # For a naive Bayes prior: how much the text counts inside the class, or if negative outside.
    presence: np.ndarray | None = None
    alpha: float = 1.0  # the smoothing of that prior's log-count ratios
    start: np.ndarray | None = None  # the duals of a similar problem, which save steps
    is_used: np.ndarray | None = None  # the first features that it may use; by default, all


@dataclass(frozen=True)
class Solution:
    """The result of up to `COLUMNS` problems."""

    features: sparse.csr_array
    table: np.ndarray
    duals: np.ndarray  # (n_texts, COLUMNS)

    def weights(self, column: int) -> np.ndarray:
        """Return one problem's weights. The last is its intercept."""
        return self.table[:, column]

    def score(self, rows: np.ndarray) -> np.ndarray:
        """Return the (len(rows), COLUMNS) scores of some training texts."""
        return _sum_rows(self.features, rows, self.table, of_variances=False)


class Solver:
    """Float32 features, whose last column is 1 in every row. A solver never changes.

    So a solution is a pure function of its problems and seed, whichever thread finds it.

    A naive Bayes prior variance is the squared log-count ratio times the feature's factor. The
    last features have no factor, and a variance of 1 under either prior, as the intercept has.
    Descent ends when the typical step moves a score by less than `tolerance`.
    """

    def __init__(
        self, features: sparse.csr_array, factors: np.ndarray, is_hinge: bool, tolerance: float
    ) -> None:
        self._features, self._n_ngrams = features, len(factors)
        self._factors = np.pad(factors, (0, features.shape[1] - len(factors))).astype(np.float32)
        self._is_hinge, self._tolerance = is_hinge, tolerance
        energy = np.zeros(features.shape[1], np.float32)
        for columns, values in zip(
            pieces_of(features.indices), pieces_of(features.data), strict=True
        ):
            np.add.at(energy, columns, values * values)
        energy[len(factors) :] = 0
        self._energy = energy / (energy.sum() or 1)  # each feature's share of the squared values

    def solve(
        self, problems: Sequence[Problem], seed: int, is_stopping: Callable[[], bool]
    ) -> Solution:
        """Solve up to `COLUMNS` problems, unless told to stop first."""
        features, generator = self._features, np.random.default_rng(seed)
        table = self._start(problems)
        targets = self._stack([problem.targets for problem in problems])
        costs = self._stack([problem.costs for problem in problems])
        everything = np.arange(features.shape[0])
        is_used = costs > 1e-20
        ridges = np.divide(0.5, costs, out=np.zeros_like(costs), where=is_used)
        curvatures = (_sum_rows(features, everything, table, of_variances=True) + ridges) * is_used
        arrays = features.indptr, features.indices, features.data
        duals = self._stack([0 if own.start is None else own.start for own in problems]) * is_used
        if len(started := np.flatnonzero(duals.any(axis=1))):
            for part in self._cut(started):
                add_duals(*arrays, part, duals, table)
        loss: Any = targets, ridges, curvatures, self._is_hinge, self._tolerance / 2
        state: Any = table, duals, (slack := np.zeros(len(costs), np.float32))
        step = np.inf
        for _ in range(_MOST_EPOCHS):
            # A text far beyond its margins waits, until the others seem to have settled.
            is_last = step < self._tolerance
            rows = everything if is_last else np.flatnonzero(slack < step / 2)
            total = n_steps = 0.0
            for part in self._cut(generator.permutation(rows)):
                if is_stopping():
                    return Solution(features, table, duals)
                moved = descend(*arrays, part, *loss, *state)
                total, n_steps = total + moved[0], n_steps + moved[1]
            step = (total / max(1, n_steps)) ** 0.5
            if step < self._tolerance and len(rows) == len(everything):
                break
        return Solution(features, table, duals)

    def _start(self, problems: Sequence[Problem]) -> np.ndarray:
        """Return a table with weights of 0, and the problems' prior variances."""
        features = self._features
        table = padded_zeros(features.shape[1], 2 * COLUMNS)
        is_naive_bayes = np.zeros(COLUMNS, bool)
        is_naive_bayes[: len(problems)] = [own.presence is not None for own in problems]
        if is_naive_bayes.any():
            signed = self._stack([0 if own.presence is None else own.presence for own in problems])
            weights = np.maximum(np.hstack([signed, -signed]), 0)
            for rows in self._cut(np.arange(len(weights))):
                add_presence(features.indptr, features.indices, rows, weights, table)
            sizes = np.einsum("t,tc->c", np.diff(features.indptr) - 1.0, weights)
            alphas = np.ones(COLUMNS, np.float32)
            alphas[: len(problems)] = [own.alpha for own in problems]
            sizes += np.tile(alphas, 2) * (len(table) - 1)
            log_sizes = np.log(sizes[:COLUMNS] / sizes[COLUMNS:]).astype(np.float32)
            turn_presence_into_variances(
                is_naive_bayes, alphas, log_sizes, self._factors, self._energy, table
            )
        else:
            table[:, COLUMNS:] = 1
        for column, problem in enumerate(problems, COLUMNS):
            if problem.is_used is not None:  # those that are left get the variance of them all
                own = table[: self._n_ngrams, column] * problem.is_used
                mean = np.einsum("f,f->", own, self._energy[: self._n_ngrams])
                table[: self._n_ngrams, column] = own / max(mean, 1e-6)
        table[self._n_ngrams :, COLUMNS:] = 1
        return table

    def _stack(self, columns: list[np.ndarray | int]) -> np.ndarray:
        stacked = np.zeros((self._features.shape[0], COLUMNS), np.float32)
        for i, column in enumerate(columns):
            stacked[:, i] = column
        return stacked

    def _cut(self, rows: np.ndarray) -> list[np.ndarray]:
        return np.array_split(rows, 1 + self._features.nnz // _VALUES_PER_CALL)


def _sum_rows(
    features: sparse.csr_array, rows: np.ndarray, table: np.ndarray, of_variances: bool
) -> np.ndarray:
    sums = np.empty((len(rows), COLUMNS), np.float32)
    sum_rows(features.indptr, features.indices, features.data, rows, table, of_variances, sums)
    return sums
