"""Train several kinds of linear model on the same features: on folds, and then as one sum."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from sknbon._linear.solver import COLUMNS, Problem, Solution, Solver
from sknbon._runtime.arrays import offsets_of
from sknbon._runtime.memory import require_memory
from sknbon._runtime.progress import Advance
from sknbon._runtime.random import draw_seed
from sknbon._runtime.sparse import make_csr
from sknbon._runtime.threads import Workers
from sknbon._supervised.splits import Fold
from sknbon._supervised.targets import NumberTargets, Targets

R = TypeVar("R")

_TOLERANCE = 0.06
_MOST_WEIGHTS = 2**25  # with very many outputs, each keeps only its largest


class Kind(NamedTuple):
    """A kind of model. Its weights' prior variances are naive Bayes ratios, or are all equal."""

    cost: float  # the C of an SVM: less is more regularised
    alpha: float | None = None  # the smoothing of the ratios, if there are any


class _Column(NamedTuple):
    kind: int
    fold: int
    output: int


class LinearTraining:
    """Models of each of `kinds`, for all the outputs of some targets.

    `factors` multiply the first features' naive Bayes variances, and `counts` says how much each
    text counts toward their ratios.
    """

    def __init__(
        self,
        features: Sequence[sparse.csr_array],
        factors: np.ndarray,
        targets: Targets,
        counts: np.ndarray,
        kinds: Sequence[Kind],
        generator: np.random.Generator,
        n_jobs: int | None,
    ) -> None:
        self._n_texts, self._n_features = len(counts), sum(own.shape[1] for own in features)
        constant = make_csr(
            np.ones(len(counts), np.float32), np.zeros(len(counts)), np.arange(len(counts) + 1), 1
        )
        joined = sparse.hstack([*features, constant], format="csr")
        self._solver = Solver(joined, factors, not isinstance(targets, NumberTargets), _TOLERANCE)
        self._targets, self._counts, self._kinds = targets, counts, kinds
        self._seed, self._n_jobs = draw_seed(generator), n_jobs

    def validate(self, folds: Sequence[Fold], advance: Advance) -> np.ndarray:
        """Return the (n_kinds, n_held_out, n_outputs) scores of each fold's held-out rows."""
        shape = len(self._kinds), len(folds), self._targets.n_outputs
        rows = np.concatenate([fold.held_out for fold in folds])
        bounds = offsets_of([len(fold.held_out) for fold in folds])
        scores = np.empty((shape[0], len(rows), shape[2]), np.float32)

        def record(columns: list[_Column], solution: Solution) -> None:
            first, last = (pick(column.fold for column in columns) for pick in (min, max))
            found = solution.score(rows[bounds[first] : bounds[last + 1]])
            for i, (kind, fold, output) in enumerate(columns):
                start, stop = bounds[fold : fold + 2]
                scores[kind, start:stop, output] = found[start - bounds[first] :][: stop - start, i]

        columns = list(itertools.starmap(_Column, np.ndindex(shape)))
        groups = [columns[i : i + COLUMNS] for i in range(0, len(columns), COLUMNS)]
        self._solve(groups, [fold.known for fold in folds], record, advance)
        return scores

    def finish(self, weights: np.ndarray, advance: Advance) -> tuple[sparse.csr_array, np.ndarray]:
        """Train on all texts. Return the weighted sum of the kinds: its table and its intercept."""
        kinds, n_outputs = np.flatnonzero(weights).tolist(), self._targets.n_outputs
        most, size = _MOST_WEIGHTS // n_outputs, COLUMNS // len(kinds)

        def add_up(columns: list[_Column], solution: Solution) -> list[Any]:
            sums = []
            for first in range(0, len(columns), len(kinds)):
                own = np.zeros(self._n_features + 1, np.float32)
                for i, kind in enumerate(kinds, first):
                    own += weights[kind] * solution.weights(i)
                rows = np.flatnonzero(own[:-1]).astype(np.int32)
                if len(rows) > most:
                    rows = np.sort(rows[np.argpartition(-abs(own[rows]), most)[:most]])
                sums.append((own[rows], rows, own[-1:].copy()))
            return sums

        groups = [
            [
                _Column(kind, 0, output)
                for output in range(n_outputs)[i : i + size]
                for kind in kinds
            ]
            for i in range(0, n_outputs, size)
        ]
        found = self._solve(groups, [np.arange(self._n_texts)], add_up, advance)
        values, rows, intercepts = zip(*itertools.chain.from_iterable(found), strict=True)
        offsets = offsets_of(list(map(len, rows)))
        by_output = make_csr(
            np.concatenate(values), np.concatenate(rows), offsets, self._n_features
        )
        return by_output.T.tocsr(), np.concatenate(intercepts)

    def _solve(
        self,
        groups: list[list[_Column]],
        known: list[np.ndarray],
        use: Callable[[list[_Column], Solution], R],
        advance: Advance,
    ) -> list[R]:
        """Solve each group of columns, whose folds have these `known` rows, and use it up."""
        masks = [np.bincount(rows, minlength=self._n_texts) > 0 for rows in known]

        def problem(column: _Column) -> Problem:
            kind, is_known = self._kinds[column.kind], masks[column.fold]
            targets, weights = self._targets.column(column.output)
            costs = kind.cost * weights * is_known
            if kind.alpha is None:
                return Problem(targets, costs)
            is_inside = self._targets.labels.has_output(column.output)
            presence = np.where(is_inside, self._counts, -self._counts) * is_known
            return Problem(targets, costs, presence, kind.alpha)

        with Workers(self._n_jobs) as workers:
            require_memory(
                4 * 2 * COLUMNS * self._n_features * min(workers.n_threads, len(groups)),
                f"Training on {self._n_features:,} features",
                "Lower n_jobs, shorten ngram_range, or pass char_ngram_range=None.",
            )

            def solve(columns: list[_Column]) -> R:
                problems = list(map(problem, columns))
                solution = self._solver.solve(problems, self._seed, lambda: workers.is_stopping)
                advance(1 / len(groups))
                return use(columns, solution)

            return workers.map(solve, groups)
