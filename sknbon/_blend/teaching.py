"""Let a blend, the *teacher*, label the pool, so that other models can learn from it.

Each fold has a teacher of its own, which is fitted and weighed on the fold's known rows alone.
So a held-out label judges a student that nothing has told it to. With a tuned encoder, the few
weights of a fold's teacher come from the other folds' encoders, as its own knows its rows by heart.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from sknbon._blend.folds import choose_folds
from sknbon._blend.members import Task
from sknbon._blend.plan import Teaching
from sknbon._blend.pool import Pool
from sknbon._blend.pretrained_member import reads_encoder
from sknbon._blend.training import train_blend
from sknbon._blend.votes import Votes, balance
from sknbon._linear.jobs import Lesson
from sknbon._runtime.progress import Advance, part_of
from sknbon._runtime.sparse import spread_out
from sknbon._supervised.best import best_outputs
from sknbon._supervised.splits import Fold
from sknbon._supervised.targets import Targets

_REAL_WEIGHT = 4.0  # of a label, against a guess
_USUAL_SPREAD = 2.5  # of calibrated scores, for a teacher whose scale no held-out row has set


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
    by_lesson = []
    for fold, _ in task.lessons:
        own_pool = pool.as_seen_by(task.tuned.judge_of(fold)) if task.tuned else pool
        by_lesson.append(_guess(task.as_seen_in(fold).select(fold.known), own_pool, plan, step))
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
        tuned=task.tuned and task.tuned.followed_by(pool.tuned),
    )


def _guess(task: Task, pool: Pool, plan: Teaching, advance: Advance) -> Guess:
    """Train a teacher, and return its answers for the pool."""
    targets = task.targets
    labels = targets.labels
    if not task.folds or not task.documents.n_tokens:  # as where one group has all the rows
        outputs = np.tile([0, 1], (len(pool.records), 1))
        return Guess(_decide(targets, Votes(outputs, np.zeros(outputs.shape))), weight=0.0)
    task = task.running(choose_folds(task.folds, plan.validation))
    members = [recipe.start(task) for recipe in plan.teacher]
    teacher, held_out = train_blend(task, members, plan.validation, advance)
    cuts = held_out.find_cuts() if labels.is_multilabel else 0.0

    votes = Votes.of(teacher, pool.records, cuts, targets.is_exclusive and labels.is_binary)
    if labels.is_multilabel:
        votes = votes._replace(values=expit(votes.values))
    elif targets.is_exclusive:
        scale = 1.0 if held_out.is_fair.any() else _USUAL_SPREAD / max(votes.spread, 1e-6)
        votes = votes._replace(values=softmax(scale * votes.values, axis=1))
        votes = balance(votes, labels.memberships().sum(axis=1), len(labels.y))
    # An encoder that the blend has dropped knows nothing of these texts' neighbours either.
    if reads_encoder(teacher.scorers):
        votes = pool.spread(votes)
    return Guess(_decide(targets, votes))


def _decide(targets: Targets, votes: Votes) -> Any:
    """Turn probabilities, or numbers, into the guesses of `Targets.followed_by`."""
    if targets.labels.is_multilabel:
        applies = spread_out(votes.outputs, votes.values > 0.5, targets.n_outputs)
        applies.eliminate_zeros()
        return applies
    if not targets.is_exclusive:
        return votes.values[:, 0]
    best_two = best_outputs(votes.values, 2)
    gaps = -np.diff(np.take_along_axis(votes.values, best_two, axis=1))
    return np.column_stack([np.take_along_axis(votes.outputs, best_two, axis=1), gaps])
