"""The solver against scikit-learn's, on the same objectives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from sknbon._linear import solver
from sknbon._linear.features import Features
from sknbon._linear.shards import Shards
from sknbon._linear.solver import Problem, Solver

rng = np.random.default_rng(0)
X = sparse.csr_array(rng.random((200, 60), np.float32) * (rng.random((200, 60)) < 0.1))
SHARDS = Shards.of(Features.of(X), 1)
FEATURES = SHARDS.parts[0].tocsr()  # rounded, and with the intercept's
X = FEATURES[:, :-1]
NUMBERS = X @ rng.normal(size=(60, 8)) + rng.normal(size=(200, 8)) / 2
FACTORS, COSTS = (
    rng.uniform(0.5, 2, 60),
    rng.uniform(0.1, 1, (200, 8)) * (rng.random((200, 8)) < 0.8),
)


def variances_of(presence, alpha):
    """The definition, in NumPy."""
    if presence is None:
        return np.append(np.ones(60), 1)
    inside, outside = (np.maximum(sign * presence, 0) @ (X > 0) + alpha for sign in (1, -1))
    squares = np.log(inside / inside.sum() / (outside / outside.sum())) ** 2 * FACTORS
    return np.append(squares / np.average(squares, weights=(X * X).sum(axis=0)), 1)


def problems(is_hinge):
    targets = np.sign(NUMBERS) if is_hinge else NUMBERS
    presence = np.sign(NUMBERS) * COSTS
    return [
        Problem(targets[:, i], COSTS[:, i], presence[:, i] if i % 2 else None, (1 + i) / 4)
        for i in range(8)
    ]


@pytest.mark.parametrize("is_hinge", [True, False])
def test_the_weights_are_scikit_learns(is_hinge):
    given = problems(is_hinge)
    solution = Solver(SHARDS, FACTORS, is_hinge, 1e-5).solve(given, 0, lambda: False)
    for i, (targets, costs, presence, alpha, *_) in enumerate(given):
        # A prior variance of v is a feature that is sqrt(v) times as large.
        scales, used = np.sqrt(variances_of(presence, alpha)), costs > 0
        if is_hinge:
            peer = LinearSVC(C=1, fit_intercept=False, dual=False, tol=1e-9)
        else:
            peer = Ridge(alpha=0.5, fit_intercept=False)
        peer.fit((FEATURES.toarray() * scales)[used], targets[used], costs[used])
        assert_allclose(solution.weights()[:, i], peer.coef_.ravel() * scales, atol=1e-3)
        assert_allclose(
            solution.score(np.arange(200))[:, i], FEATURES @ solution.weights()[:, i], atol=1e-5
        )


def test_a_text_without_a_cost_has_no_effect():
    solver, (targets, costs, presence, *_) = (
        Solver(SHARDS, FACTORS, True, 0.01),
        problems(True)[1],
    )
    flipped = Problem(np.where(costs > 0, targets, -targets), costs, presence)
    solution = solver.solve([Problem(targets, costs, presence), flipped], 0, lambda: False)
    assert_array_equal(solution.weights()[:, 0], solution.weights()[:, 1])
    assert solution.weights()[:, 0].any()


def test_a_solver_that_is_told_to_stop_takes_no_step():
    solution = Solver(SHARDS, FACTORS, True, 0.01).solve(problems(True), 0, lambda: True)
    assert not solution.weights()[:, 0].any()


def test_a_start_changes_the_way_and_not_the_result(monkeypatch):
    solver, given = Solver(SHARDS, FACTORS, True, 1e-5), problems(True)
    cold = solver.solve(given, 0, lambda: False)
    monkeypatch.setattr("sknbon._linear.solver._MOST_EPOCHS", 1)
    started = [own._replace(start=cold.duals()[:, i]) for i, own in enumerate(given)]
    assert_allclose(solver.solve(started, 1, lambda: False).table, cold.table, atol=1e-3)
    assert abs(solver.solve(given, 1, lambda: False).table - cold.table).max() > 0.1


def test_texts_that_no_problem_uses_do_not_hold_up_the_end(monkeypatch):
    sweeps, sweep = [], solver._sweep
    monkeypatch.setattr(solver, "_sweep", lambda *more: sweeps.append(0) or sweep(*more))
    Solver(SHARDS, FACTORS, True, 0.05).solve(problems(True)[:1], 0, lambda: False)
    assert len(sweeps) < 15
