"""Train a blend: score held-out texts, weigh the members by them, and train on all."""

import math

import numpy as np

from sknbon._blend.folds import find_fair, is_wide
from sknbon._blend.held_out import HeldOut
from sknbon._blend.members import SCORES_AT_ONCE, Member, Scorer, Task
from sknbon._runtime.arrays import offsets_of
from sknbon._runtime.progress import Advance, part_of
from sknbon._supervised.calibration import Evidence, Mix, fit_mix
from sknbon._supervised.candidates import Candidates, choose_candidates
from sknbon._supervised.splits import Fold
from sknbon._supervised.targets import ClassTargets

_LEAST_SHARE = 0.03  # of the blend, under which a model is not worth its training

# Trained on all the texts, the models give larger scores than their gain in accuracy warrants.
_FINAL_FACTOR = 0.92


def train_blend(
    task: Task, members: list[Member], folds: list[Fold], advance: Advance
) -> tuple[list[Scorer], np.ndarray, HeldOut]:
    """Return the scorers and the intercept of a blend. The first member is always kept."""
    effort = sum(member.effort for member in members)
    steps = [part_of(advance, member.effort / effort) for member in members]
    targets, rows = task.targets, np.concatenate([fold.held_out for fold in folds])
    # A text whose class its fold never saw says nothing of a fit that has seen all classes.
    is_fair, candidates = find_fair(folds, targets.labels, targets.is_exclusive), None
    validations = [part_of(step, 0.7) for step in steps]
    if is_wide(targets):
        scores, candidates = _validate_candidates(task, members, folds, validations)
        evidence = candidates.evidence(is_fair)
    else:
        pairs = zip(members, validations, strict=True)
        scores = np.concatenate([own.validate(folds, step) for own, step in pairs])
        evidence = Evidence.of(targets, rows[is_fair])
    bounds = offsets_of([len(member.shares) for member in members])
    shares = np.concatenate([own.shares for own in members])
    on_trial = np.repeat([own.is_on_trial for own in members], np.diff(bounds))
    mix = _weigh_models(scores[:, is_fair], evidence, shares, bounds[1], on_trial)
    factor, doubt = _FINAL_FACTOR if targets.is_exclusive and not candidates else 1.0, 0.0
    if candidates:
        sharpness, shift, doubt = candidates.fit_top(mix.apply(scores).astype(np.float64), is_fair)
        mix = Mix(np.float32(sharpness) * mix.weights, sharpness * mix.intercept + shift)
    shifts = np.full(targets.n_outputs, mix.intercept[0]) if candidates else mix.intercept
    scorers, intercept = [], factor * shifts.astype(np.float64)
    for member, weights, step in zip(
        members, np.split(factor * mix.weights, bounds[1:-1]), steps, strict=True
    ):
        if weights.any():
            scorer, own_intercept = member.finish(weights, part_of(step, 0.3))
            scorers.append(scorer)
            intercept += own_intercept
    return (
        scorers,
        intercept,
        HeldOut(rows, mix.apply(scores).astype(np.float64), is_fair, candidates, doubt),
    )


def _validate_candidates(
    task: Task, members: list[Member], folds: list[Fold], steps: list[Advance]
) -> tuple[np.ndarray, Candidates]:
    """Score the held-out rows a few at a time, and keep only their candidates' scores."""
    targets, kept, outputs = task.targets, [], []
    assert isinstance(targets, ClassTargets)
    shares = np.concatenate([own.shares for own in members])
    for i, fold in enumerate(folds):
        pairs = zip(members, steps, strict=True)
        models = [own.hold_out(i, fold, part_of(step, 1 / len(folds))) for own, step in pairs]
        n_runs = min(
            len(fold.held_out), 1 + len(fold.held_out) * targets.n_outputs // SCORES_AT_ONCE
        )
        for rows in np.array_split(fold.held_out, n_runs):
            scores = np.array([score(rows) for score in models])
            total = np.einsum("m,mto->to", shares, scores)
            outputs.append(choose_candidates(total, targets.labels[rows], task.generator))
            kept.append(np.take_along_axis(scores, outputs[-1][np.newaxis], axis=2))
    rows = np.concatenate([fold.held_out for fold in folds])
    return np.concatenate(kept, axis=1), Candidates.of(np.concatenate(outputs), targets, rows)


def _weigh_models(
    scores: np.ndarray, evidence: Evidence, shares: np.ndarray, n_first: int, on_trial: np.ndarray
) -> Mix:
    """Fit the blend, drop the models that hardly count, and fit it again.

    Those `on_trial` must together lower the loss by more than chance might.
    """

    def fit(is_kept: np.ndarray) -> Mix:
        own, weights = (
            scores if is_kept.all() else scores[is_kept],
            np.zeros(len(shares), np.float32),
        )
        weights[is_kept], intercept = fit_mix(own, evidence, shares[is_kept])
        return Mix(weights, intercept)

    mix = fit(np.ones(len(shares), bool))
    if on_trial.any():
        without = fit(~on_trial)
        old, new = (evidence.loss(own.apply(scores))[0] for own in (without, mix))
        mix = mix if old - new > _chance_gain(scores.shape[1]) else without
    is_kept = mix.weights >= _LEAST_SHARE * mix.weights.sum()
    is_kept[mix.weights[:n_first].argmax()] = True
    return mix if is_kept[mix.weights > 0].all() else fit(is_kept)


def _chance_gain(n_rows: int) -> float:
    """Return the fall in the summed loss that proves nothing: BIC's price of two parameters."""
    return math.log(2 + n_rows)
