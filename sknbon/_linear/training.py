"""Train several kinds of linear model on the same features: on folds, and then as one sum."""

import itertools
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from scipy import sparse

from sknbon._linear.jobs import Job, Kind, Output, join_outputs, pose, sum_kinds
from sknbon._linear.solver import COLUMNS, Solution, Solver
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
_MOST_DUALS = 2**25  # that are kept for the final fit to start from
_MOST_WEIGHTS = 2**25  # with very many outputs, each keeps only its largest


class LinearTraining:
    """Models of each of `kinds`, for all the outputs of some targets.

    `factors` multiply the first features' naive Bayes variances, and `counts` says how much each
    text counts toward their ratios. `is_subword` is for the kinds that read only those features.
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
        is_subword: np.ndarray | None = None,
    ) -> None:
        self._n_texts, self._n_features = len(counts), sum(own.shape[1] for own in features)
        constant = make_csr(
            np.ones(len(counts), np.float32), np.zeros(len(counts)), np.arange(len(counts) + 1), 1
        )
        joined = sparse.hstack([*features, constant], format="csr")
        self._solver = Solver(joined, factors, not isinstance(targets, NumberTargets), _TOLERANCE)
        self._targets, self._counts, self._kinds = targets, counts, kinds
        self._seed, self._n_jobs, self._is_subword = draw_seed(generator), n_jobs, is_subword
        self._starts: dict[tuple[Kind, int], np.ndarray] = {}  # the first fold's duals

    def validate(
        self, folds: Sequence[Fold], advance: Advance, targets: Sequence[Targets] = ()
    ) -> np.ndarray:
        """Return the (n_kinds, n_held_out, n_outputs) scores of each fold's held-out rows.

        Each fold may have `targets` of its own.
        """
        targets = targets or [self._targets] * len(folds)
        shape = len(self._kinds), len(folds), self._targets.n_outputs
        masks = [np.bincount(fold.known, minlength=self._n_texts) > 0 for fold in folds]
        rows = np.concatenate([fold.held_out for fold in folds])
        bounds = offsets_of([len(fold.held_out) for fold in folds])
        scores, cells = np.empty((shape[0], len(rows), shape[2]), np.float32), [*np.ndindex(shape)]

        def record(own: slice, solution: Solution) -> None:
            first, last = (pick(fold for _, fold, _ in cells[own]) for pick in (min, max))
            found = solution.score(rows[bounds[first] : bounds[last + 1]])
            for i, (kind, fold, output) in enumerate(cells[own]):
                start, stop = bounds[fold : fold + 2]
                scores[kind, start:stop, output] = found[start - bounds[first] :][: stop - start, i]
                if fold == 0 and shape[0] * shape[2] * self._n_texts <= _MOST_DUALS:
                    self._starts[self._kinds[kind], output] = solution.duals[:, i].copy()

        jobs = [Job(self._kinds[kind], targets[i], output, masks[i]) for kind, i, output in cells]
        self._solve(jobs, COLUMNS, record, advance)
        return scores

    def finish(self, weights: np.ndarray, advance: Advance) -> tuple[sparse.csr_array, np.ndarray]:
        """Train on all texts. Return the weighted sum of the kinds: its table and its intercept."""
        kinds, n_outputs = list(itertools.compress(self._kinds, weights)), self._targets.n_outputs
        everything, most = np.ones(self._n_texts, bool), _MOST_WEIGHTS // n_outputs
        jobs = [
            Job(kind, self._targets, output, everything, self._starts.get((kind, output)))
            for output in range(n_outputs)
            for kind in kinds
        ]

        def add_up(own: slice, solution: Solution) -> list[Output]:
            firsts = range(0, len(jobs[own]), len(kinds))
            return [sum_kinds(solution, first, weights[weights != 0], most) for first in firsts]

        found = self._solve(jobs, COLUMNS - COLUMNS % len(kinds), add_up, advance)
        return join_outputs(itertools.chain.from_iterable(found), self._n_features)

    def _solve(
        self, jobs: list[Job], size: int, use: Callable[[slice, Solution], R], advance: Advance
    ) -> list[R]:
        """Solve the jobs, `size` at a time, and use up each solution."""
        runs = [slice(first, first + size) for first in range(0, len(jobs), size)]
        with Workers(self._n_jobs) as workers:
            require_memory(
                4 * 2 * COLUMNS * self._n_features * min(workers.n_threads, len(runs)),
                f"Training on {self._n_features:,} features",
                "Lower n_jobs, shorten ngram_range, or pass char_ngram_range=None.",
            )

            def solve(run: slice) -> R:
                problems = [pose(job, self._counts, self._is_subword) for job in jobs[run]]
                solution = self._solver.solve(problems, self._seed, lambda: workers.is_stopping)
                advance(1 / len(runs))
                return use(run, solution)

            return workers.map(solve, runs)
