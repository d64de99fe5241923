"""Let a blend, the *teacher*, label the pool, so that other models can learn from it.

Each fold has a teacher of its own, which is fitted and weighed on the fold's known rows alone.
So a held-out label judges a student that nothing has told it to.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from sknbon._blend.folds import choose_folds, is_wide
from sknbon._blend.members import SCORES_AT_ONCE, Member, Task
from sknbon._blend.pool import Pool
from sknbon._blend.pretrained_member import PretrainedModel
from sknbon._blend.training import train_blend
from sknbon._runtime.progress import Advance, part_of
from sknbon._supervised.decisions import to_probabilities
from sknbon._supervised.splits import Fold
from sknbon._supervised.targets import NumberTargets, Targets

_REAL_WEIGHT = 4.0  # of a label, against a guess
_N_BALANCINGS = 20
_USUAL_SPREAD = 2.5  # of calibrated scores


def teach(
    task: Task,
    pool: Pool,
    folds: list[Fold],
    choose_teacher: Callable[[Task], list[Member]],
    advance: Advance,
) -> Task:
    """Return the task of the labelled rows and then the pool's, with guesses for their labels."""
    task, n_guessed = task._replace(records=task.records.without_vectors()), len(pool.records)
    lessons = []
    for known in [np.arange(len(task.records)), *(fold.known for fold in folds)]:
        own, step = task.select(known), part_of(advance, 1 / (1 + len(folds)))
        can_teach = bool(own.folds and own.documents.n_tokens)
        if can_teach:
            guesses = _guess(own, choose_teacher(own), pool, step)
        else:  # as where one group has all the rows
            guesses = _decide(task.targets, np.zeros((1, len(task.targets.labels.classes))))[
                [0] * n_guessed
            ]
        weights = np.append(
            _REAL_WEIGHT * task.targets.labels.weights, np.full(n_guessed, can_teach)
        )
        lessons.append(task.targets.followed_by(guesses, weights / weights.mean()))
    return task._replace(
        records=task.records.followed_by(pool.records),
        targets=lessons[0],
        digests=np.append(task.digests, np.arange(n_guessed, dtype=np.uint64)),
        fold_targets=lessons[1:],
    )


def _guess(task: Task, members: list[Member], pool: Pool, advance: Advance) -> Any:
    """Train a teacher, and return its answers for the pool."""
    targets, labels, n_rows = task.targets, task.targets.labels, len(pool.records)
    folds = choose_folds(task.folds, targets, n_free=1)
    scorers, intercept, held_out = train_blend(task, members, folds, advance)
    cut = held_out.find_cuts(labels) if labels.is_multilabel else 0.0
    n_runs = 1 + is_wide(targets) * n_rows * targets.n_outputs // SCORES_AT_ONCE
    runs = np.array_split(np.arange(n_rows), n_runs)
    guesses = []
    for rows in runs:
        records = pool.records if len(runs) == 1 else pool.records.select(rows)
        values = sum(own.score(records) for own in scorers) + intercept - cut
        if targets.is_exclusive and not held_out.is_fair.any():  # nothing has set their scale
            values *= _USUAL_SPREAD / max(values.std(), 1e-6)
        if not isinstance(targets, NumberTargets):
            values = to_probabilities(values, labels.is_multilabel).astype(np.float32)
        if targets.is_exclusive and len(runs) == 1:
            values = _balance(values, labels.memberships().sum(axis=1), len(labels.y))
        # An encoder that the blend has dropped knows nothing of these texts' neighbours either.
        if len(runs) == 1 and any(isinstance(own, PretrainedModel) for own in scorers):
            values = pool.spread(values)
        guesses.append(_decide(targets, values))
    return sparse.vstack(guesses, "csr") if labels.is_multilabel else np.concatenate(guesses)


def _balance(probabilities: np.ndarray, masses: np.ndarray, n_labels: int) -> np.ndarray:
    """Move the classes' shares of the pool toward those of the labels, by Sinkhorn's scaling.

    With one label a class, the teacher's shares are mostly its bias. With more they are mostly
    the pool's own, which need not be those of the labels, so they are moved less.
    """
    factors = np.ones(len(masses), np.float32)
    for _ in range(_N_BALANCINGS):
        totals = np.einsum("tc,c->t", probabilities, factors) + 1e-20
        found = np.einsum("tc,t->c", probabilities, 1 / totals) / len(totals)
        factors = (masses / masses.sum() / (found + 1e-9)).astype(np.float32)
    scaled = probabilities * factors ** min(1, np.count_nonzero(masses) / n_labels)
    return scaled / (scaled.sum(axis=1, keepdims=True) + 1e-20)


def _decide(targets: Targets, values: np.ndarray) -> Any:
    """Turn probabilities, or numbers, into the guesses of `Targets.followed_by`."""
    if targets.labels.is_multilabel:
        return sparse.csr_array(values > 0.5)
    if not targets.is_exclusive:
        return values[:, 0]
    best_two = np.argpartition(-values, 1, axis=1)[:, :2]
    return np.column_stack([best_two, -np.diff(np.take_along_axis(values, best_two, axis=1))])
