"""Tune the encoder for each fold, see whether the held-out rows gain, and average the tunings.

Their mean scores as well as one more tuning on all the rows would.
"""

from typing import NamedTuple

import numpy as np

from sknbon._blend.fold_vectors import FoldVectors
from sknbon._blend.folds import choose_folds, find_fair, has_estimate
from sknbon._blend.members import Recipe, Task
from sknbon._blend.plan import Tuning, Validation
from sknbon._blend.training import chance_gain, score_held_out
from sknbon._encoder.changes import Changes
from sknbon._encoder.encoder import Encoder
from sknbon._encoder.tuning import TuningRows, prepare_texts, tune
from sknbon._runtime.progress import Advance, part_of
from sknbon._runtime.random import draw_seed

_EFFORT_OF_ENCODING = 0.1  # its part of the progress bar

# Of the frozen encoder's loss. The mean of the tunings beats each one that is judged, and the
# more so the more there is to learn.
_ALLOWED_EXCESS = 0.06


class Tuned(NamedTuple):
    """What the tunings have changed, and the vectors that they give the labelled rows."""

    final: Changes
    by_fold: list[Changes]
    vectors: np.ndarray  # by the final encoder
    folds: FoldVectors


def tune_encoder(
    task: Task, encoder: Encoder, plan: Tuning, validation: Validation, advance: Advance
) -> Tuned | None:
    """Return None if the encoder should stay frozen. The task has its frozen vectors."""
    # With random numbers of its own, a tuning that is dropped leaves no trace in the model.
    task = task._replace(generator=task.generator.spawn(1)[0])
    folds = choose_folds(task.folds, validation)
    is_fair = find_fair(folds, task.targets.labels, task.targets.is_exclusive)
    if not has_estimate(is_fair):
        return None
    task = task.running(folds)

    texts = task.records.read_strings()
    examples = _make_rows(task, *prepare_texts(encoder, texts))
    step = part_of(advance, (1 - _EFFORT_OF_ENCODING) / len(folds))
    by_fold = [
        tune(encoder, examples.select(fold.known), plan.schedule, draw_seed(task.generator), step)
        for fold in folds
    ]

    step = part_of(advance, _EFFORT_OF_ENCODING / (1 + len(folds)))
    judges = np.full(len(texts), -1)
    for i, whole in enumerate(task.folds[: len(folds)]):  # a lesson may score only some of its rows
        judges[whole.held_out] = i
    vectors = FoldVectors([own.apply(encoder).encode(texts, step) for own in by_fold], judges)

    tuned_loss = _loss(task._replace(tuned=vectors), plan.tuned_blend, validation)
    frozen_loss = _loss(task, plan.frozen_blend, validation)
    allowance = min(_ALLOWED_EXCESS * frozen_loss, chance_gain(int(is_fair.sum())))
    if tuned_loss > frozen_loss + allowance:
        return None
    final = Changes.average(by_fold)
    return Tuned(final, by_fold, final.apply(encoder).encode(texts, step), vectors)


def _make_rows(task: Task, texts: np.ndarray, lengths: np.ndarray) -> TuningRows:
    assert task.records.encoded is not None
    shares, weights = task.targets.as_shares()
    return TuningRows(
        texts=texts,
        lengths=lengths,
        frozen=task.records.encoded,
        shares=shares,
        strata=task.targets.labels.strata(),
        weights=weights,
    )


def _loss(task: Task, recipes: tuple[Recipe, ...], validation: Validation) -> float:
    """Return the negative log-likelihood of the held-out rows under a blend."""
    members = [recipe.start(task) for recipe in recipes]
    held_out = score_held_out(task, members, validation, lambda fraction: None)
    return held_out.evidence().loss(held_out.scores[held_out.is_fair])[0]
