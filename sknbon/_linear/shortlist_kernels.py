"""Train one class at a time on its shortlist of texts, and find each text's best classes.

`offsets`, `indices` and `values` are those of `Features`. The intercept is fixed, so the last
value of a row is left out.
"""

import numpy as np

from sknbon._linear.features import expand
from sknbon._runtime.jit import helper, kernel
from sknbon._runtime.random import random_below
from sknbon._supervised.best import find_best

_MOST_EPOCHS = 20
_TOLERANCE = 0.1  # of the typical step, in units of the score
_SAFE_MARGIN = 1.15  # beyond which a text is visited no more


@kernel("duals", "scores", "features", "weights", "sizes")
def solve_classes(
    offsets: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    frequency: np.ndarray,
    idf: np.ndarray,
    bounds: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    costs: np.ndarray,
    seeds: np.ndarray,
    kinds: np.ndarray,
    intercept: float,
    least_weight: float,
    duals: np.ndarray,
    scores: np.ndarray,
    features: np.ndarray,
    weights: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Solve each class under two priors, an even one and a naive Bayes one, and add them up.

    Class c has the *pairs* from ``bounds[c]`` to ``bounds[c + 1]``. A pair has a row, a target, a
    cost, two `duals` and two `scores`; the last are written only where the cost is 0. `kinds` has
    each prior's cost and share. `frequency` is the number of texts with each feature.

    A class's rows are first copied with their features numbered afresh, so that its weights fit
    in the cache. Its ``sizes[c]`` weights whose product with the idf reaches `least_weight` go to
    `weights` and `features`.
    """
    numbers, n_written = np.zeros(len(frequency), np.uint32), 0  # a feature's new number, plus 1
    for c in range(len(sizes)):
        own, room = slice(bounds[c], bounds[c + 1]), 0
        for row in rows[own]:
            room += offsets[row + 1] - offsets[row]
        starts = np.zeros(bounds[c + 1] - bounds[c] + 1, np.uint64)
        columns, numbered = np.empty(room, np.uint32), features[n_written:]
        copied, n_features = np.empty(room, np.float32), np.uint32(0)
        for i, row in enumerate(rows[own]):
            at = starts[i]
            for k in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1] - 1)):
                feature = np.uint32(indices[k])
                numbered[n_features] = feature
                n_features += np.uint32(numbers[feature] == 0)
                numbers[feature] = numbers[feature] if numbers[feature] else n_features
                columns[at], copied[at] = numbers[feature] - 1, expand(values[k])
                at += np.uint64(1)
            starts[i + 1] = at
        total, variances = np.zeros(n_features, np.float32), np.ones(n_features, np.float32)
        for kind in range(2):
            if kind:
                is_member = (targets[own] > 0) & (costs[own] > 0)
                _favour_members(
                    starts, columns, copied, is_member, numbered, frequency, idf, variances
                )
            found = np.zeros(n_features, np.float32)
            problem = targets[own], costs[own] * kinds[kind, 0], variances, np.float32(intercept)
            _descend(
                starts,
                columns,
                copied,
                problem,
                seeds[c],
                duals[kind, own],
                scores[kind, own],
                found,
            )
            for j in range(n_features):
                total[j] += kinds[kind, 1] * found[j]
        for j in range(n_features):
            feature = numbered[j]
            numbers[feature], features[n_written], weights[n_written] = 0, feature, total[j]
            is_kept = abs(total[j]) * idf[feature] >= least_weight
            n_written, sizes[c] = n_written + is_kept, sizes[c] + is_kept


@helper
def _favour_members(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    is_member: np.ndarray,
    features: np.ndarray,
    frequency: np.ndarray,
    idf: np.ndarray,
    variances: np.ndarray,
) -> None:
    """Write naive Bayes variances, with a mean of 1 over the members, and 0 for what they lack."""
    counts, energy = np.zeros(len(variances), np.float32), np.zeros(len(variances), np.float32)
    n_members, n_texts, plain, scaled = 0, frequency[len(frequency) - 1], 0.0, 1e-9
    for i in range(len(is_member)):
        if is_member[i]:
            n_members += 1
            for k in range(starts[i], starts[i + 1]):
                counts[columns[k]] += 1
                energy[columns[k]] += values[k] * values[k]
    for j in range(len(variances)):
        variances[j] = 0
        if counts[j]:
            outside = (frequency[features[j]] - counts[j] + 1) / n_texts
            ratio = np.log((counts[j] + 1) / (n_members + 1) / outside)
            variances[j] = ratio * ratio / idf[features[j]]
            plain, scaled = plain + energy[j], scaled + energy[j] * variances[j]
    for j in range(len(variances)):
        variances[j] *= plain / scaled


@helper
def _descend(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    problem: tuple,
    seed: int,
    duals: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Minimise the objective of `solver`, from the given duals."""
    targets, costs, variances, intercept = problem
    order, curvatures, n_active = np.empty(len(duals), np.int64), np.zeros(len(duals)), 0
    for i in range(len(duals)):
        order[n_active], n_active = i, n_active + (costs[i] > 0)
        if duals[i]:
            for k in range(starts[i], starts[i + 1]):
                weights[columns[k]] += duals[i] * values[k] * variances[columns[k]]
    for epoch in range(_MOST_EPOCHS):
        total, n_steps, n_kept = 0.0, 0, 0
        for place in range(n_active):
            other = place + random_below(n_active - place, seed + epoch, place)
            i, order[other] = order[other], order[place]
            score, ridge = intercept + _dot(starts, columns, values, i, weights), 0.5 / costs[i]
            gradient = targets[i] - score - ridge * duals[i]
            is_hinge = abs(targets[i]) == 1
            is_idle = is_hinge and duals[i] == 0 and gradient * targets[i] <= 0
            order[n_kept] = i
            n_kept += not (is_idle and epoch > 0 and score * targets[i] > _SAFE_MARGIN)
            if is_idle:
                continue
            if not curvatures[i]:
                curvatures[i] = ridge
                for k in range(starts[i], starts[i + 1]):
                    curvatures[i] += values[k] * values[k] * variances[columns[k]]
            new = duals[i] + gradient / curvatures[i]
            new = 0.0 if is_hinge and new * targets[i] < 0 else new
            step, duals[i] = np.float32(new - duals[i]), new
            total, n_steps = total + (step * curvatures[i]) ** 2, n_steps + 1
            for k in range(starts[i], starts[i + 1]):
                weights[columns[k]] += step * values[k] * variances[columns[k]]
        n_active = n_kept
        if total <= _TOLERANCE**2 * n_steps:
            break
    for i in range(len(duals)):
        if not costs[i] > 0:
            scores[i] = _dot(starts, columns, values, i, weights)


@helper
def _dot(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, row: int, weights: np.ndarray
) -> np.float32:
    a = b = c = d = np.float32(0)  # four sums, so that none waits for another
    for k in range(starts[row], starts[row + 1]):
        a, b, c, d = b, c, d, a + weights[columns[k]] * values[k]
    return a + b + c + d


@kernel("is_kept")
def keep_largest(offsets: np.ndarray, weights: np.ndarray, most: int, is_kept: np.ndarray) -> None:
    """Mark the `most` largest weights in each row of a CSR table."""
    places, largest = np.empty(most, np.int32), np.empty(most, np.float32)
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        is_kept[start:stop] = stop - start <= most
        if stop - start > most:
            find_best(weights[start:stop], places, largest)
            for place in places:
                is_kept[start + place] = True


@kernel("best", "best_scores")
def search(
    offsets: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    outputs: np.ndarray,
    weight_offsets: np.ndarray,
    n_outputs: int,
    best: np.ndarray,
    best_scores: np.ndarray,
) -> None:
    """Write the (len(rows), k) best outputs of a CSR table for some rows, and their scores."""
    scores = np.empty(n_outputs, np.float32)
    for i, row in enumerate(rows):
        scores[:] = 0
        for k in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1] - 1)):
            feature, value = np.uint64(indices[k]), expand(values[k])
            stop = np.uint64(weight_offsets[feature + np.uint64(1)])
            for j in range(np.uint64(weight_offsets[feature]), stop):
                scores[np.uint32(outputs[j])] += value * weights[j]
        find_best(scores, best[i], best_scores[i])
