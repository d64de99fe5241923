"""Train several kinds of linear model on the same features: on folds, and then as one sum."""

import itertools
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from scipy import sparse

from sknbon._linear.jobs import Job, Kind, Lesson, Output, join_outputs, pose, sum_kinds
from sknbon._linear.shards import Shards
from sknbon._linear.solver import COLUMNS, Solution, Solver
from sknbon._runtime.arrays import offsets_of
from sknbon._runtime.memory import require_memory
from sknbon._runtime.progress import Advance
from sknbon._runtime.random import draw_seed
from sknbon._supervised.targets import NumberTargets, Targets

R = TypeVar("R")

_TOLERANCE, _TOLERANCE_FOR_NUMBERS = 0.06, 0.03
_MOST_DUALS = 2**25  # that are kept for the final fit to start from
_MOST_WEIGHTS = 2**25  # with very many outputs, each keeps only its largest


class LinearTraining:
    """Models of each of `kinds`, for all the outputs of some targets.

    `factors` multiply the first features' naive Bayes variances, and `counts` says how much each
    text counts toward their ratios. `is_subword` is for the kinds that read only those features.
    """

    def __init__(
        self,
        shards: Shards,
        factors: np.ndarray,
        targets: Targets,
        counts: np.ndarray,
        kinds: Sequence[Kind],
        generator: np.random.Generator,
        is_subword: np.ndarray | None = None,
    ) -> None:
        self._shards, self._n_texts, self._n_features = shards, shards.n_rows, shards.n_features
        is_hinge = not isinstance(targets, NumberTargets)
        self._solver = Solver(
            shards,
            factors,
            is_hinge,
            _TOLERANCE if is_hinge else _TOLERANCE_FOR_NUMBERS,
            is_subword,
        )
        self._targets, self._counts, self._kinds = targets, counts, kinds
        self._seed = draw_seed(generator)
        self._starts: dict[tuple[Kind, int], np.ndarray] = {}  # the first fold's duals

    def validate(self, lessons: Sequence[Lesson], advance: Advance) -> np.ndarray:
        """Return the (n_kinds, n_held_out, n_outputs) scores of each fold's held-out rows."""
        folds, targets = zip(*lessons, strict=True)
        shape = len(self._kinds), len(folds), self._targets.n_outputs
        masks = [np.bincount(fold.known, minlength=self._n_texts) > 0 for fold in folds]
        rows = np.concatenate([fold.held_out for fold in folds])
        bounds = offsets_of([len(fold.held_out) for fold in folds])
        scores, cells = np.empty((shape[0], len(rows), shape[2]), np.float32), [*np.ndindex(shape)]

        def record(own: slice, solution: Solution) -> None:
            first, last = (pick(fold for _, fold, _ in cells[own]) for pick in (min, max))
            found = solution.score(rows[bounds[first] : bounds[last + 1]])
            keeps_duals = first == 0 and shape[0] * shape[2] * self._n_texts <= _MOST_DUALS
            duals = solution.duals() if keeps_duals else None
            for i, (kind, fold, output) in enumerate(cells[own]):
                start, stop = bounds[fold : fold + 2]
                scores[kind, start:stop, output] = found[start - bounds[first] :][: stop - start, i]
                if fold == 0 and duals is not None:
                    self._starts[self._kinds[kind], output] = duals[:, i].copy()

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
            table, firsts = solution.weights(), range(0, len(jobs[own]), len(kinds))
            return [sum_kinds(table[:, first:], weights[weights != 0], most) for first in firsts]

        found = self._solve(jobs, COLUMNS - COLUMNS % len(kinds), add_up, advance)
        return join_outputs(itertools.chain.from_iterable(found), self._n_features)

    def _solve(
        self, jobs: list[Job], size: int, use: Callable[[slice, Solution], R], advance: Advance
    ) -> list[R]:
        """Solve the jobs, `size` at a time, and use up each solution."""
        runs = [slice(first, first + size) for first in range(0, len(jobs), size)]
        with self._shards.workers() as workers:
            require_memory(
                4 * 2 * COLUMNS * self._n_features * min(workers.n_threads, len(runs)),
                f"Training on {self._n_features:,} features",
                "Lower n_jobs, shorten ngram_range, or pass char_ngram_range=None.",
            )

            def solve(run: slice) -> R:
                problems = [pose(job, self._counts) for job in jobs[run]]
                solution = self._solver.solve(problems, self._seed, lambda: workers.is_stopping)
                advance(1 / len(runs))
                return use(run, solution)

            return workers.map(solve, runs)
