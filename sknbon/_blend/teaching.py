"""Let a blend, the *teacher*, label the pool, so that other models can learn from it.

Each fold has a teacher of its own, which is fitted and weighed on the fold's known rows alone.
So a held-out label judges a student that nothing has told it to.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sknbon._blend.blend import SCORES_AT_ONCE
from sknbon._blend.folds import choose_folds
from sknbon._blend.members import Task
from sknbon._blend.plan import Teaching
from sknbon._blend.pool import Pool
from sknbon._blend.pretrained_member import reads_encoder
from sknbon._blend.training import train_blend
from sknbon._linear.jobs import Lesson
from sknbon._runtime.progress import Advance, part_of
from sknbon._runtime.sparse import stack
from sknbon._supervised.decisions import to_probabilities
from sknbon._supervised.splits import Fold
from sknbon._supervised.targets import NumberTargets, Targets

_REAL_WEIGHT = 4.0  # of a label, against a guess
_N_BALANCINGS = 20
_USUAL_SPREAD = 2.5  # of calibrated scores


class Guess(NamedTuple):
    """One teacher's answers for the pool, in the form that `Targets.followed_by` takes."""

    answers: Any
    weight: float = 1.0  # 0 if there was nothing to train a teacher on


class Guesses(NamedTuple):
    """What the teachers make of the pool."""

    final: Guess  # by the one that knows all the labels
    by_lesson: list[Guess]


def guess_pool(task: Task, pool: Pool, plan: Teaching, advance: Advance) -> Guesses:
    """Train a teacher on all the rows, and one on each lesson's known rows, and let each guess."""
    task = task._replace(records=task.records.without_vectors())
    step = part_of(advance, 1 / (1 + len(task.lessons)))
    final = _guess(task.select(np.arange(len(task.records))), pool, plan, step)
    by_lesson = [_guess(task.select(own.fold.known), pool, plan, step) for own in task.lessons]
    return Guesses(final, by_lesson)


def add_guesses(task: Task, pool: Pool, guesses: Guesses) -> Task:
    """Return the students' task: the labelled rows, and then the pool's with guessed labels."""
    assert task.sources is not None
    n_guessed = len(pool.records)
    guessed = len(task.records) + np.arange(n_guessed)

    def targets_with(guess: Guess) -> Targets:
        real_weights = _REAL_WEIGHT * task.targets.labels.weights
        weights = np.append(real_weights, np.full(n_guessed, guess.weight))
        return task.targets.followed_by(guess.answers, weights / weights.mean())

    lessons = [
        Lesson(Fold(np.append(fold.known, guessed), fold.held_out), targets_with(guess))
        for (fold, _), guess in zip(task.lessons, guesses.by_lesson, strict=True)
    ]
    return task._replace(
        records=task.records.followed_by(pool.records),
        targets=targets_with(guesses.final),
        digests=np.append(task.digests, np.arange(n_guessed, dtype=np.uint64)),
        sources=task.sources._replace(rows=np.append(task.sources.rows, pool.sources)),
        lessons=lessons,
    )


def _guess(task: Task, pool: Pool, plan: Teaching, advance: Advance) -> Guess:
    """Train a teacher, and return its answers for the pool."""
    targets = task.targets
    labels = targets.labels
    if not task.folds or not task.documents.n_tokens:  # as where one group has all the rows
        nothing = _decide(targets, np.zeros((1, len(labels.classes))))
        return Guess(nothing[[0] * len(pool.records)], weight=0.0)
    task = task.running(choose_folds(task.folds, plan.validation))
    members = [recipe.start(task) for recipe in plan.teacher]
    teacher, held_out = train_blend(task, members, plan.validation, advance)
    cuts = held_out.find_cuts() if labels.is_multilabel else 0.0

    def to_values(scores: np.ndarray) -> np.ndarray:
        if isinstance(targets, NumberTargets):
            return scores
        if targets.is_exclusive and not held_out.is_fair.any():  # nothing has set their scale
            scores = scores * (_USUAL_SPREAD / max(scores.std(), 1e-6))
        return to_probabilities(scores - cuts, labels.is_multilabel).astype(np.float32)

    n_scores = len(pool.records) * targets.n_outputs
    if not plan.validation.keeps_all_scores and n_scores >= SCORES_AT_ONCE:
        parts = teacher.map_batches(pool.records, lambda _, own: _decide(targets, to_values(own)))
        return Guess(stack(parts))
    values = to_values(teacher.score(pool.records))
    if targets.is_exclusive:
        values = _balance(values, labels.memberships().sum(axis=1), len(labels.y))
    # An encoder that the blend has dropped knows nothing of these texts' neighbours either.
    if reads_encoder(teacher.scorers):
        values = pool.spread(values)
    return Guess(_decide(targets, values))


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
