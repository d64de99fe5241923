"""Train a blend: score held-out texts, weigh the members by them, and train on all."""

from typing import NamedTuple

import numpy as np

from sknbon._blend.folds import find_fair
from sknbon._blend.members import Member, Scorer, Task
from sknbon._runtime.arrays import offsets_of
from sknbon._runtime.progress import Advance, part_of
from sknbon._supervised.calibration import Mix, fit_mix
from sknbon._supervised.splits import Fold
from sknbon._supervised.targets import Targets

_LEAST_SHARE = 0.03  # of the blend, under which a model is not worth its training

# Trained on all the texts, the models give larger scores than their gain in accuracy warrants.
_FINAL_FACTOR = 0.92


class HeldOut(NamedTuple):
    """The blend's scores for texts that its members had not seen."""

    rows: np.ndarray
    scores: np.ndarray
    is_fair: np.ndarray  # from `find_fair`


def train_blend(
    task: Task, members: list[Member], folds: list[Fold], advance: Advance
) -> tuple[list[Scorer], np.ndarray, HeldOut]:
    """Return the scorers and the intercept of a blend. The first member is always kept."""
    effort = sum(member.effort for member in members)
    steps = [part_of(advance, member.effort / effort) for member in members]
    scores = np.concatenate(
        [own.validate(folds, part_of(step, 0.7)) for own, step in zip(members, steps, strict=True)]
    )
    rows = np.concatenate([fold.held_out for fold in folds])
    bounds = offsets_of([len(member.shares) for member in members])
    # A text whose class its fold never saw says nothing of a fit that has seen all classes.
    is_fair = find_fair(folds, task.targets.labels, task.targets.is_exclusive)
    shares = np.concatenate([own.shares for own in members])
    mix = _weigh_models(task.targets, rows[is_fair], scores[:, is_fair], shares, bounds[1])
    factor = _FINAL_FACTOR if task.targets.is_exclusive else 1.0
    scorers, intercept = [], factor * mix.intercept.astype(np.float64)
    for member, weights, step in zip(
        members, np.split(factor * mix.weights, bounds[1:-1]), steps, strict=True
    ):
        if weights.any():
            scorer, own_intercept = member.finish(weights, part_of(step, 0.3))
            scorers.append(scorer)
            intercept += own_intercept
    return scorers, intercept, HeldOut(rows, mix.apply(scores).astype(np.float64), is_fair)


def _weigh_models(
    targets: Targets, rows: np.ndarray, scores: np.ndarray, shares: np.ndarray, n_first: int
) -> Mix:
    """Fit the blend, drop the models that hardly count, and fit it again."""
    mix = fit_mix(scores, rows, targets, shares)
    is_kept = mix.weights >= _LEAST_SHARE * mix.weights.sum()
    is_kept[mix.weights[:n_first].argmax()] = True
    if is_kept.all():
        return mix
    kept, weights = fit_mix(scores[is_kept], rows, targets, shares[is_kept]), 0 * mix.weights
    weights[is_kept] = kept.weights
    return Mix(weights, kept.intercept)
