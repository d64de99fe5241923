"""Train a blend: score held-out texts, weigh the members by them, and train on all."""

import math

import numpy as np

from sknbon._blend.blend import Blend
from sknbon._blend.held_out import AllScores, CandidateScores, HeldOut
from sknbon._blend.members import Member, Task, score_together
from sknbon._blend.plan import Validation
from sknbon._runtime.arrays import offsets_of
from sknbon._runtime.progress import Advance, part_of
from sknbon._supervised.calibration import Mix, fit_mix

_LEAST_SHARE = 0.03  # of the blend, under which a model is not worth its training
_EFFORT_OF_FOLDS = 0.7  # their part of a member's progress


def train_blend(
    task: Task, members: list[Member], validation: Validation, advance: Advance
) -> tuple[Blend, HeldOut]:
    """Return a blend of some of the members. The first one is always kept."""
    held_out = score_held_out(task, members, validation, part_of(advance, _EFFORT_OF_FOLDS))
    if validation.fits_doubt:
        held_out = held_out.with_doubt()

    steps = _share_out(part_of(advance, 1 - _EFFORT_OF_FOLDS), members)
    weights, intercept = held_out.final_mix()
    bounds = offsets_of([len(member.shares) for member in members])
    scorers = []
    for member, own, step in zip(members, np.split(weights, bounds[1:-1]), steps, strict=True):
        if own.any():
            scorer, own_intercept = member.finish(own, step)
            if scorer is not None:
                scorers.append(scorer)
            intercept += own_intercept
    return Blend(scorers, intercept), held_out


def score_held_out(
    task: Task, members: list[Member], validation: Validation, advance: Advance
) -> HeldOut:
    """Train the members on the folds, and return their weighted scores of the held-out rows."""
    steps = _share_out(advance, members)
    by_member = [member.hold_out(step) for member, step in zip(members, steps, strict=True)]
    by_fold = map(score_together, zip(*by_member, strict=True))
    shares = np.concatenate([member.shares for member in members])
    kind = AllScores if validation.keeps_all_scores else CandidateScores
    held_out = kind.collect(task, by_fold, shares)
    del by_member, by_fold  # with the last fold's models
    return held_out.calibrated(_weigh_models(held_out, members))


def _share_out(advance: Advance, members: list[Member]) -> list[Advance]:
    effort = sum(member.effort for member in members)
    return [part_of(advance, member.effort / effort) for member in members]


def _weigh_models(held_out: HeldOut, members: list[Member]) -> Mix:
    """Fit the blend, drop the models that hardly count, and fit it again.

    Those on trial must together lower the loss by more than chance might.
    """
    scores = held_out.by_model[:, held_out.is_fair]
    evidence = held_out.evidence()
    shares = np.concatenate([member.shares for member in members])
    is_on_trial = np.array([member.is_on_trial for member in members for _ in member.shares])

    def fit(is_kept: np.ndarray) -> Mix:
        weights = np.zeros(len(shares), np.float32)
        kept = scores if is_kept.all() else scores[is_kept]
        weights[is_kept], intercept = fit_mix(kept, evidence, shares[is_kept])
        return Mix(weights, intercept)

    def loss(mix: Mix) -> float:
        return evidence.loss(mix.apply(scores))[0]

    mix = fit(np.ones(len(shares), bool))
    if is_on_trial.any():
        without = fit(~is_on_trial)
        if loss(without) - loss(mix) <= chance_gain(scores.shape[1]):
            mix = without
    is_kept = mix.weights >= _LEAST_SHARE * mix.weights.sum()
    is_kept[mix.weights[: len(members[0].shares)].argmax()] = True
    return mix if is_kept[mix.weights > 0].all() else fit(is_kept)


def chance_gain(n_rows: int) -> float:
    """Return the fall in the summed loss that proves nothing: BIC's price of two parameters."""
    return math.log(2 + n_rows)
