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

from sknbon._linear.features import Features
from sknbon._linear.shards import Shards
from sknbon._linear.solver_kernels import (
    add_duals,
    add_presence,
    add_squares,
    descend,
    sum_rows,
    turn_presence_into_variances,
)
from sknbon._runtime.arrays import padded_zeros, pieces_of
from sknbon._runtime.random import draw_seed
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
    is_subwords: bool = False  # whether it leaves out the other features of texts


class Rows(NamedTuple):
    """The problems' arrays for the rows of one part, each (n_rows, COLUMNS), and their duals."""

    targets: np.ndarray
    ridges: np.ndarray
    curvatures: np.ndarray
    duals: np.ndarray
    slack: np.ndarray  # (n_rows,)


@dataclass(frozen=True)
class Solution:
    """The result of up to `COLUMNS` problems, as handles."""

    shards: Shards
    table: Any
    rows: list[Any]

    def weights(self) -> np.ndarray:
        """Return a column of weights for each problem. The last row has the intercepts."""
        return self.shards.get([self.table])[0][:, :COLUMNS]

    def duals(self) -> np.ndarray:
        """Return the (n_texts, COLUMNS) duals."""
        shards, duals = self.shards, np.empty((self.shards.n_rows, COLUMNS), np.float32)
        for own, found in zip(
            shards.rows, shards.get([shards.call(_duals_of, own) for own in self.rows]), strict=True
        ):
            duals[own] = found
        return duals

    def score(self, rows: np.ndarray) -> np.ndarray:
        """Return the (len(rows), COLUMNS) scores of some training texts."""
        return self.shards.map_rows(_sum_rows, rows, self.table)


class Solver:
    """A solver never changes, so a solution is a pure function of its problems and seed.

    An epoch takes the table of weights to each part in turn, so it is the same descent whether
    the parts are one or many. It ends when the typical step moves a score by under `tolerance`.

    A naive Bayes prior variance is the squared log-count ratio times the feature's factor. The
    last features have no factor, and a variance of 1 under either prior, as the intercept has.
    `is_subword` marks those of the others that some problems are limited to.
    """

    def __init__(
        self,
        shards: Shards,
        factors: np.ndarray,
        is_hinge: bool,
        tolerance: float,
        is_subword: np.ndarray | None = None,
    ) -> None:
        self._shards, self._is_hinge, self._tolerance = shards, is_hinge, tolerance
        energy = np.sum(shards.map(sum_squares), axis=0)[: len(factors)]
        shares = (energy / (energy.sum() or 1)).astype(np.float32)  # of the squared values
        self._prior = shards.share((factors.astype(np.float32), shares, is_subword))

    def solve(
        self, problems: Sequence[Problem], seed: int, is_stopping: Callable[[], bool]
    ) -> Solution:
        """Solve up to `COLUMNS` problems, unless told to stop first."""
        shards, table, rows = self._shards, self._start(problems), []
        targets, costs, starts = (
            self._stack(problems, own) for own in ("targets", "costs", "start")
        )
        for part, own in zip(shards.parts, shards.rows, strict=True):
            table, state = shards.update(
                _set_out, part, (table,), targets[own], costs[own], starts[own]
            )
            rows.append(state)
        del targets, costs, starts
        step, generator = np.inf, np.random.default_rng(seed)
        for _ in range(_MOST_EPOCHS):
            # A text far beyond its margins waits, until the others seem to have settled.
            slack, moves = np.inf if step < self._tolerance else step / 2, []
            for i in generator.permutation(len(rows)):
                if is_stopping():
                    return Solution(shards, table, rows)
                settings = slack, self._is_hinge, self._tolerance / 2, draw_seed(generator)
                table, rows[i], moved = shards.update(
                    _sweep, shards.parts[i], (table, rows[i]), *settings
                )
                moves.append(moved)
            total, n_steps, n_waiting = np.sum(shards.get(moves), axis=0)
            step = (total / max(1, n_steps)) ** 0.5
            if step < self._tolerance and not n_waiting:
                break
        return Solution(shards, table, rows)

    def _start(self, problems: Sequence[Problem]) -> Any:
        """Return a table with weights of 0, and the problems' prior variances."""
        shards, signed = self._shards, self._stack(problems, "presence")
        table, sizes = (
            shards.call(padded_zeros, shards.n_features + 1, 2 * COLUMNS, near=shards.parts[0]),
            [],
        )
        for part, own in zip(shards.parts, shards.rows, strict=True) if signed.any() else ():
            table, size = shards.update(_add_presence, part, (table,), signed[own])
            sizes.append(size)
        kinds = [(own.presence is not None, own.alpha, own.is_subwords) for own in problems]
        kinds += [(False, 1.0, False)] * (COLUMNS - len(kinds))
        total = sum(shards.get(sizes), np.zeros(2 * COLUMNS))
        return shards.update(_set_variances, self._prior, (table,), kinds, total)[0]

    def _stack(self, problems: Sequence[Problem], name: str) -> np.ndarray:
        stacked = np.zeros((self._shards.n_rows, COLUMNS), np.float32)
        for i, problem in enumerate(problems):
            if (column := getattr(problem, name)) is not None:
                stacked[:, i] = column
        return stacked


def sum_squares(features: Features) -> np.ndarray:
    """Return the sum of each feature's squared values."""
    energy = np.zeros(features.n_features + 1, np.float32)
    for indices, values in zip(
        pieces_of(features.indices), pieces_of(features.values), strict=True
    ):
        add_squares(indices, values, energy)
    return energy


def _add_presence(features: Features, table: np.ndarray, signed: np.ndarray) -> np.ndarray:
    """Return too the sum of what is added to each column of the table."""
    weights = np.maximum(np.hstack([signed, -signed]), 0)
    for rows in _cut(features, np.arange(len(weights))):
        add_presence(features.offsets, features.indices, rows, weights, table)
    return np.einsum("t,tc->c", np.diff(features.offsets) - 1.0, weights)


def _set_variances(prior: Any, table: np.ndarray, kinds: list[Any], sizes: np.ndarray) -> None:
    (factors, energy, is_subword), n_ngrams = prior, len(prior[0])
    is_naive_bayes, alphas, are_subwords = map(np.array, zip(*kinds, strict=True))
    sizes = sizes + np.tile(alphas, 2) * (len(table) - 1)
    log_sizes = np.log(sizes[:COLUMNS] / sizes[COLUMNS:]).astype(np.float32)
    are_subwords &= is_subword is not None
    is_used = np.zeros(0, bool) if is_subword is None else is_subword
    settings: Any = is_naive_bayes, alphas.astype(np.float32), log_sizes, are_subwords, is_used
    turn_presence_into_variances(*settings, factors, energy, np.zeros(COLUMNS), table[:n_ngrams])  # type: ignore[call-arg]
    table[n_ngrams:, :COLUMNS], table[n_ngrams:, COLUMNS:] = 0, 1


def _set_out(
    features: Features,
    table: np.ndarray,
    targets: np.ndarray,
    costs: np.ndarray,
    starts: np.ndarray,
) -> Rows:
    """Add to the table the weights that the `starts` stand for."""
    is_used = costs > 1e-20
    ridges = np.divide(0.5, costs, out=np.zeros_like(costs), where=is_used)
    variances = _sum_rows(features, np.arange(len(costs)), table, of_variances=True)
    duals = starts * is_used
    if len(started := np.flatnonzero(duals.any(axis=1))):
        for rows in _cut(features, started):
            add_duals(features.offsets, features.indices, features.values, rows, duals, table)
    return Rows(
        targets, ridges, (variances + ridges) * is_used, duals, np.zeros(len(costs), np.float32)
    )


def _sweep(
    features: Features,
    table: np.ndarray,
    state: Rows,
    most_slack: float,
    is_hinge: bool,
    least_step: float,
    seed: int,
) -> np.ndarray:
    """Visit a part's rows. Return the steps' sum of squares, their number, and the rows left."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(state.slack <= most_slack))
    arrays: Any = *state[:3], is_hinge, least_step, table, *state[3:]
    moves = [descend(*features[:3], own, *arrays) for own in _cut(features, rows)]  # type: ignore[call-arg]
    return np.append(np.sum(moves, axis=0), features.n_rows - len(rows))


def _duals_of(rows: Rows) -> np.ndarray:
    return rows.duals


def _cut(features: Features, rows: np.ndarray) -> list[np.ndarray]:
    n_runs = 1 + len(features.values) // _VALUES_PER_CALL
    return np.array_split(rows, n_runs) if n_runs > 1 else [rows]


def _sum_rows(
    features: Features, rows: np.ndarray, table: np.ndarray, of_variances: bool = False
) -> np.ndarray:
    sums = np.empty((len(rows), COLUMNS), np.float32)
    sum_rows(features.offsets, features.indices, features.values, rows, table, of_variances, sums)
    return sums
